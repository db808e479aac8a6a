"""Repairing a clustering made elsewhere."""

from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from cheeger.clustering.assess import assess
from cheeger.clustering.decompose import cut_share, parents_of, settled_around_certified, split_until_certified
from cheeger.clustering.labels import align_labels
from cheeger.clustering.moves import settle
from cheeger.clustering.result import Clustering
from cheeger.cuts.bracket import checked_settings
from cheeger.graph.core import as_graph
from cheeger.runtime.arguments import fraction
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import serial_blas


@serial_blas()
def repair(
    g: Any,
    labels: Any,
    phi: float | None = None,
    *,
    partial: bool = False,
    min_side: float = 0.0,
    keep_degrees: bool = False,
    certify: bool = True,
    effort: float = 1.0,
    seed: int = 0,
    executor: Executor | None = None,
) -> Clustering:
    """Improve a clustering by the paper's moves, which never raise the weight that is cut.

    With `phi`, clusters are then split and trimmed until each is certified at `phi` or more, and fragments of one
    cluster merge back where their union still certifies. A cluster that `audit` certifies at `phi` loses no vertex.
    `labels` and the keywords are as in `audit`; unassigned vertices stay so.
    `.details["changes"]` counts what changed, and `.details["parents"]` gives each cluster's original number. The
    largest piece of a cluster keeps its number and name.

    >>> two_triangles = [[0, 1, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0], [1, 1, 0, 1, 0, 0],
    ...                  [0, 0, 1, 0, 1, 1], [0, 0, 0, 1, 0, 1], [0, 0, 0, 1, 1, 0]]
    >>> repair(two_triangles, [0, 0, 1, 1, 1, 1]).labels
    array([0, 0, 0, 1, 1, 1])
    """
    settings = checked_settings(certify, seed, effort, None if phi is None else fraction(phi, "phi"), min_side)
    if phi is not None and not certify:
        raise ValueError("phi is a demand for certificates; drop it, or leave certify on")
    linked = as_graph(g)
    graph, given, names, notes = aligned = align_labels(linked, labels, partial=partial)
    announce("Applying the paper's moves")
    if phi is None:
        settled, cores = settle(graph.csr, given, keep_bulk=True, seed=seed)
        result = assess(
            graph, settled, settings, method="repair", cores=cores, keep_degrees=keep_degrees, executor=executor
        )
    else:
        settled, proved = settled_around_certified(graph, given, settings, keep_degrees, executor)
        result = split_until_certified(graph, settled, np.where(proved, -1, settled), settings, keep_degrees, executor)
    parents = parents_of(result.labels, settled)
    pieces = np.bincount(parents, minlength=len(names))
    changes = {
        "moved_vertices": int(np.count_nonzero(settled != given)),
        "split_clusters": int(np.count_nonzero(pieces > 1)),
        "clusters_before": len(names),
        "clusters_after": result.k,
        "cut_share_before": cut_share(graph, given),
        "cut_share_after": cut_share(graph, result.labels),
    }
    note = (
        "Vertices moved: {moved_vertices:,}. Clusters split: {split_clusters:,} of {clusters_before:,}, which leaves "
        "{clusters_after:,}. Weight between clusters: {cut_share_before:.2%} before, {cut_share_after:.2%} after."
    ).format(**changes)
    details = {"changes": changes, "parents": parents.tolist()} | aligned.details(linked)
    return replace(result, cluster_names=_piece_names(names, parents), notes=(*notes, note), details=details)


def _piece_names(names: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Keep plain numbers; otherwise the further pieces of "B" are "B.2", "B.3" and so on."""
    if names.tolist() == list(range(len(names))):
        return np.arange(len(parents))
    if len(parents) == len(names):
        return names
    given = [str(name) for name in names.tolist()]
    taken, counts, result = set(given), [1] * len(given), list(given)
    for parent in parents[len(given) :].tolist():
        name = given[parent]
        while name in taken:
            counts[parent] += 1
            name = f"{given[parent]}.{counts[parent]}"
        taken.add(name)
        result.append(name)
    return np.array(result, object)
