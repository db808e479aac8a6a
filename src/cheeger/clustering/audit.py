"""Certificates for a clustering made elsewhere."""

from concurrent.futures import Executor
from typing import Any

from cheeger.clustering.assess import assess
from cheeger.clustering.labels import align_labels
from cheeger.clustering.result import Clustering
from cheeger.graph.core import as_graph
from cheeger.runtime.arguments import fraction


def audit(
    g: Any, labels: Any, threshold: float | None = None, *, keep_degrees: bool = False, certify: bool = True,
    seed: int = 0, executor: Executor | None = None,
) -> Clustering:  # fmt: skip
    """Bound the inside conductance of each given cluster and find its weakest cut. The clusters are not changed.

    `labels` is an array in vertex order, a mapping from vertex name, a list of sets, or the path of a labels file.
    With a `threshold`, the result's `status` calls each cluster "certified", "weak" or "undecided". With
    `keep_degrees`, volumes inside a cluster count the edges that leave it too, which is stricter. An `executor`
    shares the clusters among its workers.

    >>> two_triangles = [[0, 1, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0], [1, 1, 0, 1, 0, 0],
    ...                  [0, 0, 1, 0, 1, 1], [0, 0, 0, 1, 0, 1], [0, 0, 0, 1, 1, 0]]
    >>> result = audit(two_triangles, [0] * 6, threshold=0.2)
    >>> result.status.tolist(), result.weakest_cut(0).members.tolist()
    (['weak'], [0, 1, 2])
    """
    graph = as_graph(g)
    threshold = None if threshold is None else fraction(threshold, "threshold", allow_zero=True)
    aligned, names, notes = align_labels(graph, labels)
    return assess(
        graph, aligned, method="audit", certify=certify, seed=seed, threshold=threshold, keep_degrees=keep_degrees,
        cluster_names=names, notes=notes, executor=executor,
    )  # fmt: skip
