"""The main job: k clusters, with certificates."""

from dataclasses import replace
from typing import Any

import numpy as np

from cheeger.clustering.assess import assess
from cheeger.clustering.choose import Choice, choose_k
from cheeger.clustering.minimax import minimax_clusters
from cheeger.clustering.natural import natural_clusters
from cheeger.clustering.result import Clustering
from cheeger.clustering.strays import substantial_components
from cheeger.cuts.bracket import FAILURE_PROBABILITY
from cheeger.graph.blocks import subgraph
from cheeger.graph.core import Graph, as_graph
from cheeger.graph.csr import LABEL, Csr
from cheeger.runtime.arguments import fraction, whole_number
from cheeger.runtime.limits import MAX_CLUSTERS, require_memory
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import serial_blas

DEFAULT_REGULARIZATION = 0.1


@serial_blas()
def partition(
    g: Any, k: int | None = None, regularization: float = DEFAULT_REGULARIZATION, *, certify: bool = True, seed: int = 0
) -> Clustering:
    """Divide a graph into k connected clusters, numbered from the largest, and certify how well each holds together.

    Without k, it is chosen from the graph; `.details["k_choice"]` has the evidence and the runners-up. Isolated
    vertices, and components too small to deserve a cluster, get label -1.

    The sparsest cuts of real networks only trim off crumbs, so by default clusters count by their size, and
    `regularization` sets how small a component or a well-separated piece may be and still be a cluster: a quarter of
    that share of an average cluster's volume. `regularization=0` minimises the worst outside conductance instead,
    whatever the sizes, with the paper's guarantees; `.details["outside_floor"]` then bounds that of any k clusters.

    >>> two_triangles = [[0, 1, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0], [1, 1, 0, 1, 0, 0],
    ...                  [0, 0, 1, 0, 1, 1], [0, 0, 0, 1, 0, 1], [0, 0, 0, 1, 1, 0]]
    >>> result = partition(two_triangles, 2)
    >>> result.labels, result.inside_lower
    (array([0, 0, 0, 1, 1, 1]), array([1., 1.]))
    """
    graph, regularization = as_graph(g), fraction(regularization, "regularization", allow_zero=True)
    usable, notes = int(np.count_nonzero(graph.csr.mass)), []
    details: dict[str, Any] = {}
    if k is not None:
        why = "the number of vertices" + (" that have an edge" if 0 < usable < graph.n else "")
        most = usable or graph.n
        k = whole_number(k, "k", 1, min(most, MAX_CLUSTERS), why if most <= MAX_CLUSTERS else "the limit")
    require_memory(150 * graph.n + 55 * graph.m, f"clustering {graph.m:,} edges")
    labels, cores = np.full(graph.n, -1, LABEL), np.zeros(graph.n, bool)
    if usable == 0:
        return assess(graph, labels, method="partition", certify=certify, notes=["The graph has no edges."])

    announce("Searching for clusters")
    rng, start, floor_failure = np.random.default_rng(seed), None, 0.0
    if k is None:
        kept, choice = _choose(graph, regularization or DEFAULT_REGULARIZATION, rng)
        k, start, details["k_choice"] = choice.k, choice.labels, choice.evidence
        notes.append(choice.explanation)
    else:
        kept = substantial_components(graph, k, regularization)
    inside, csr = _restricted(graph, kept)
    if len(kept) >= k:
        ranks = np.empty(graph.components.count, LABEL)
        ranks[kept] = np.minimum(np.arange(len(kept)), k - 1)
        labels[inside], cores = ranks[graph.components.labels[inside]], inside
        if len(kept) > k:
            notes.append(
                f"The graph has {len(kept):,} substantial components, more than k = {k:,}, so one cluster holds "
                f"{len(kept) - k + 1:,} of them and is not connected."
            )
        if regularization == 0 and certify:
            details["outside_floor"] = 0.0
    elif regularization == 0:
        found = minimax_clusters(csr, k, FAILURE_PROBABILITY / 2, seed)
        labels[inside], cores[inside], floor_failure = found.labels, found.cores, found.eigenvalue.failure
        if certify:
            details["outside_floor"] = floor = found.eigenvalue.value / 2
            notes.append(
                f"In any {k:,} clusters, the worst has an outside conductance of at least {floor * 0.995:.3g} "
                f"(half of λ{found.index}, certified)."
            )
    else:
        labels[inside], cores[inside] = natural_clusters(csr, k, regularization, rng, start)
    if strays := usable - int(np.count_nonzero(inside)):
        count = graph.components.count - (graph.n - usable) - len(kept)
        notes.append(f"Left out as too small for a cluster: {count:,} stray components with {strays:,} vertices.")
    result = assess(
        graph, by_size(labels), method="partition", certify=certify, seed=seed, cores=cores, notes=notes,
        details=details, failure=FAILURE_PROBABILITY - floor_failure,
    )  # fmt: skip
    if floor_failure and certify:
        risk = min(FAILURE_PROBABILITY, result.failure_probability + floor_failure)
        return replace(result, bracket_source=result.brackets._replace(failure_probability=risk))
    return result


def _choose(graph: Graph, regularization: float, rng: np.random.Generator) -> tuple[np.ndarray, Choice]:
    """Return the components to cluster and the choice of k. Each depends on the other, so it may take two rounds."""
    kept = substantial_components(graph, 1, regularization)
    choice = choose_k(_restricted(graph, kept)[1], len(kept), rng)
    if len(more := substantial_components(graph, choice.k, regularization)) > len(kept):
        return more, choose_k(_restricted(graph, more)[1], len(more), rng)
    return kept, choice


def _restricted(graph: Graph, components: np.ndarray) -> tuple[np.ndarray, Csr]:
    chosen = np.zeros(graph.components.count, bool)
    chosen[components] = True
    inside = chosen[graph.components.labels]
    return inside, graph.csr if chosen.all() else subgraph(graph.csr, inside)


def by_size(labels: np.ndarray) -> np.ndarray:
    """Renumber clusters from the largest, equal ones by their first vertex. Unused numbers vanish; -1 stays."""
    sizes = np.bincount(labels + 1)[1:]
    firsts = np.zeros(len(sizes) + 1, np.int64)
    firsts[labels[::-1]] = np.arange(len(labels))[::-1]
    numbers = np.full(len(sizes) + 1, -1, LABEL)
    numbers[np.lexsort((firsts[:-1], -sizes))] = np.arange(len(sizes))
    return numbers[labels]
