"""The main job: clusters, with certificates."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cheeger.clustering.assess import assess
from cheeger.clustering.minimax import minimax_clusters
from cheeger.clustering.moves import settle
from cheeger.clustering.numbering import by_size
from cheeger.clustering.reason import explain_default
from cheeger.clustering.result import Clustering
from cheeger.clustering.search import Search
from cheeger.cuts.bracket import FAILURE_PROBABILITY, checked_settings
from cheeger.graph.blocks import subgraph
from cheeger.graph.core import Graph, as_graph
from cheeger.graph.csr import LABEL, Csr
from cheeger.graph.wording import counted
from cheeger.multilevel.louvain import modularity
from cheeger.multilevel.polish import reconnect
from cheeger.runtime.arguments import fraction, positive, whole_number
from cheeger.runtime.limits import MAX_CLUSTERS, require_memory
from cheeger.runtime.threads import serial_blas

DEFAULT_REGULARIZATION = 0.1
_SETTLING_ROUNDS = 3


@dataclass
class _Found:
    labels: np.ndarray
    cores: np.ndarray
    notes: list[str] = field(default_factory=list)
    floor: float | None = None  # Certified: any k clusters have one whose outside conductance is at least this.
    floor_failure: float = 0.0
    floor_note: str = ""


@serial_blas()
def partition(
    g: Any,
    k: int | None = None,
    regularization: float = DEFAULT_REGULARIZATION,
    *,
    resolution: float | None = None,
    certify: bool = True,
    effort: float = 1.0,
    seed: int = 0,
) -> Clustering:
    """Divide a graph into clusters, numbered from the largest, and certify how well each holds together.

    With neither `k` nor `resolution`, the result is the default level of the graph's `hierarchy`, and its summary says
    why. Clusters are connected, unless the graph has more than k substantial components. Isolated vertices, and
    components too small to deserve a cluster, get label -1.

    Parameters
    ----------
    g : Graph, or anything that `Graph` accepts
    k : int, optional
        The number of clusters.
    regularization : float
        Above 0, clusters are sought by modularity, and a component or well-separated piece is too small for a cluster
        if it has under `regularization / 4` of an average cluster's volume. 0 selects another objective: the worst
        outside conductance, whatever the sizes, with the paper's guarantees. `details["outside_floor"]` then bounds
        that of any k clusters.
    resolution : float, optional
        As in Leiden: higher values give more clusters. It cannot be given with `k`.
    certify : bool
        False skips the lower bounds.
    effort : float
        A multiple of the work spent on bringing each cluster's bounds together. 0 gives the eigenvalue bound alone.
    seed : int

    Returns
    -------
    Clustering

    Examples
    --------
    >>> two_triangles = [[0, 1, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0], [1, 1, 0, 1, 0, 0],
    ...                  [0, 0, 1, 0, 1, 1], [0, 0, 0, 1, 0, 1], [0, 0, 0, 1, 1, 0]]
    >>> result = partition(two_triangles)
    >>> result.labels, result.inside_lower
    (array([0, 0, 0, 1, 1, 1]), array([1., 1.]))
    """
    regularization = fraction(regularization, "regularization", allow_zero=True)
    settings = checked_settings(certify, seed, effort)
    resolution = checked_resolution(resolution, k)
    graph = as_graph(g)
    usable = int(np.count_nonzero(graph.csr.mass))
    if k is not None:
        why = "the number of vertices" + (" that have an edge" if 0 < usable < graph.n else "")
        most = usable or graph.n
        k = whole_number(k, "k", 1, min(most, MAX_CLUSTERS), why if most <= MAX_CLUSTERS else "the limit")
    if usable == 0:
        labels = np.full(graph.n, -1, LABEL)
        return assess(graph, labels, settings, method="partition", notes=["The graph has no edges."])

    details: dict[str, Any] = {}
    if k is None:
        search = Search(graph, seed)
        labels = search.default_clusters() if resolution is None else search.clusters_at(resolution)
        labels = by_size(without_strays(graph, labels, (regularization or DEFAULT_REGULARIZATION) / 4))
        count = int(labels.max()) + 1
        found = _settled(graph.csr, labels) if regularization else _minimax(graph, labels >= 0, count, seed)
        if resolution is None:
            note, details["k_choice"] = explain_default(search, count, modularity(graph.csr, found.labels, 1.0))
            found.notes.insert(0, note)
        else:
            details["resolution"] = resolution
        del search  # Certificates need the memory.
    elif regularization:
        labels = by_size(Search(graph, seed).k_clusters(k, regularization / 4))
        found = lumped(graph, labels >= 0, k) or _settled(graph.csr, labels)
    else:
        found = _minimax(graph, graph.csr.mass > 0, k, seed)

    if found.floor is not None and certify:
        details["outside_floor"] = found.floor
        found.notes += filter(None, [found.floor_note])
    strays = (found.labels < 0) & (graph.csr.mass > 0)
    if strays.any():
        stray_components = counted(len(np.unique(graph.components.labels[strays])), "stray component")
        found.notes.append(
            f"Left out as too small for a cluster: {stray_components} with {counted(int(strays.sum()), 'vertex')}."
        )
    result = assess(
        graph,
        by_size(found.labels),
        settings,
        method="partition",
        cores=found.cores,
        notes=found.notes,
        details=details,
        failure=FAILURE_PROBABILITY - found.floor_failure,
    )
    if found.floor_failure and certify:
        risk = min(FAILURE_PROBABILITY, result.failure_probability + found.floor_failure)
        return replace(result, bracket_source=result.brackets._replace(failure_probability=risk))
    return result


def checked_resolution(resolution: float | None, k: int | None) -> float | None:
    if resolution is not None and k is not None:
        raise ValueError("give k or resolution, not both: each decides the number of clusters")
    return None if resolution is None else positive(resolution, "resolution")


def without_strays(graph: Graph, labels: np.ndarray, least_share: float) -> np.ndarray:
    """Unlabel each undivided component that has under this share of an average cluster of the largest component."""
    component_of = graph.components.labels
    volumes = np.bincount(component_of, graph.csr.mass)
    owners = np.full(labels.max() + 2, graph.components.count)
    owners[labels] = component_of
    counts = np.bincount(owners[:-1], minlength=len(volumes) + 1)[:-1]
    largest = volumes.argmax()
    strays = (counts == 1) & (volumes < least_share * volumes[largest] / counts[largest])
    return np.where(strays[component_of], -1, labels)


def _settled(csr: Csr, labels: np.ndarray) -> _Found:
    """Apply the paper's moves, and keep the clusters connected."""
    for _ in range(_SETTLING_ROUNDS):
        moved, cores = settle(csr, labels, sweeps=False)
        labels = reconnect(csr, moved)
        if labels is moved:
            return _Found(labels, cores)
    cores &= labels == moved
    return _Found(labels, cores | ((labels >= 0) & ~np.isin(labels, labels[cores])))


def lumped(graph: Graph, inside: np.ndarray, k: int) -> _Found | None:
    """If k or more components are `inside`, give the k - 1 largest a cluster each, and the rest one between them."""
    component_of = graph.components.labels
    volumes = np.bincount(component_of, graph.csr.mass * inside)
    count = int(np.count_nonzero(volumes))
    if count < k:
        return None
    ranks = np.empty(len(volumes), LABEL)
    ranks[np.argsort(-volumes, kind="stable")] = np.arange(len(volumes))
    found = _Found(np.where(inside, np.minimum(ranks, k - 1)[component_of], -1), inside)
    if count > k:
        found.notes.append(
            f"The graph has {count:,} substantial components, more than k = {k:,}, so one cluster holds "
            f"{count - k + 1:,} of them and is not connected."
        )
    return found


def _minimax(graph: Graph, inside: np.ndarray, k: int, seed: int) -> _Found:
    """Divide the components that are `inside` so that the worst outside conductance is least."""
    if found := lumped(graph, inside, k):
        return replace(found, floor=0.0)
    require_memory(150 * graph.n + 55 * graph.m, f"clustering {graph.m:,} edges")
    csr = graph.csr if inside.all() else subgraph(graph.csr, inside)
    best = minimax_clusters(csr, k, FAILURE_PROBABILITY / 2, seed)
    floor = best.eigenvalue.value / 2
    found = _Found(np.full(graph.n, -1, LABEL), np.zeros(graph.n, bool), [], floor, best.eigenvalue.failure)
    found.labels[inside] = best.labels
    found.cores[inside] = best.cores
    found.floor_note = (
        f"In any {k:,} clusters, the worst has an outside conductance of at least {floor * 0.995:.3g} "
        f"(half of λ{best.index}, certified)."
    )
    return found
