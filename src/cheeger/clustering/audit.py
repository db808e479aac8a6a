"""Certificates for a clustering made elsewhere."""

from concurrent.futures import Executor
from typing import Any

from cheeger.clustering.assess import assess
from cheeger.clustering.labels import align_labels
from cheeger.clustering.result import Clustering
from cheeger.cuts.bracket import checked_settings
from cheeger.graph.core import as_graph
from cheeger.runtime.arguments import fraction


def audit(
    g: Any,
    labels: Any,
    threshold: float | None = None,
    *,
    partial: bool = False,
    min_side: float = 0.0,
    keep_degrees: bool = False,
    certify: bool = True,
    effort: float = 1.0,
    seed: int = 0,
    executor: Executor | None = None,
) -> Clustering:
    """Bound the inside conductance of each given cluster, find its weakest cut, and give a verdict on it.

    Parameters
    ----------
    g : Graph, or anything that `Graph` accepts
    labels : array in vertex order, mapping from vertex name, list of sets, or the path of a labels file
        The clusters, which are not changed. A vertex that they name and the graph lacks, such as a record without a
        match, is kept: it follows the graph's own vertices in the result, and has no edges.
    threshold : float, optional
        The result's `status` then calls each cluster "certified", "weak" or "undecided". Work on a cluster stops once
        that is decided, so its bounds may be further apart than without a threshold.
    partial : bool
        Whether the labels may leave out vertices that have edges, which are then unassigned, and put a vertex that the
        graph lacks in a cluster with others, which is then disconnected.
    min_side : float
        From 0 to 0.5. Only cuts whose lighter side has this share of the cluster's volume count, in both bounds. So
        a stray vertex cannot hide a real split.
    keep_degrees : bool
        Whether volumes inside a cluster count the edges that leave it too, which is stricter.
    certify : bool
        False skips the lower bounds.
    effort : float
        A multiple of the work spent on bringing the bounds together. 0 gives the eigenvalue bound alone.
    seed : int
    executor : concurrent.futures.Executor, optional
        Shares the clusters among its workers.

    Returns
    -------
    Clustering

    Examples
    --------
    >>> two_triangles = [[0, 1, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0], [1, 1, 0, 1, 0, 0],
    ...                  [0, 0, 1, 0, 1, 1], [0, 0, 0, 1, 0, 1], [0, 0, 0, 1, 1, 0]]
    >>> result = audit(two_triangles, [0] * 6, threshold=0.2)
    >>> result.status.tolist(), result.verdicts.tolist(), result.weakest_cut(0).members.tolist()
    (['weak'], ['splits'], [0, 1, 2])
    """
    threshold = None if threshold is None else fraction(threshold, "threshold", allow_zero=True)
    settings = checked_settings(certify, seed, effort, threshold, min_side)
    graph = as_graph(g)
    aligned = align_labels(graph, labels, partial=partial)
    return assess(
        aligned.graph,
        aligned.labels,
        settings,
        method="audit",
        keep_degrees=keep_degrees,
        cluster_names=aligned.cluster_names,
        notes=aligned.notes,
        details=aligned.details(graph),
        executor=executor,
    )
