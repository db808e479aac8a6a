"""How good a given cut, clustering or vector is."""

from typing import Any

import numpy as np

from cheeger.graph.core import Graph, as_graph
from cheeger.graph.csr import LABEL, Csr
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import pieces, run_pieces


def conductance(g: Any, members: Any) -> float:
    """Return the weight of the edges that leave `members`, divided by the volume of the smaller side.

    `members` holds vertex names, or one boolean per vertex. Volume is total weighted degree; a self-loop counts once.

    >>> path = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]
    >>> conductance(path, [0, 1])
    0.3333333333333333
    """
    graph = as_graph(g)
    return mask_conductance(graph.csr, proper_mask(graph, members))


def h_value(g: Any, members: Any) -> float:
    """Return h(S) = cut(S) vol(V) / (vol(S) vol(V - S)), which λ2 relaxes. It is 1 to 2 times the conductance."""
    graph = as_graph(g)
    cuts, volumes = part_totals(graph.csr, proper_mask(graph, members), 2)
    return float(cuts[1] / volumes[0] + cuts[1] / volumes[1])


def proper_mask(graph: Graph, members: Any, argument: str = "members") -> np.ndarray:
    """Return the mask of a user's set, or raise `ValueError` if either side of it has no volume."""
    vertices = graph.vertices(members, argument)
    if len(vertices) in (0, graph.n):
        fault = "is empty" if len(vertices) == 0 else "holds every vertex"
        raise ValueError(f"{argument} {fault}; a cut needs vertices on both sides")
    mask = np.zeros(graph.n, bool)
    mask[vertices] = True
    if not 0 < np.count_nonzero(graph.csr.mass[vertices]) < np.count_nonzero(graph.csr.mass):
        raise ValueError(f"one side of {argument} has only isolated vertices; each side needs a vertex with an edge")
    return mask


def mask_conductance(csr: Csr, mask: np.ndarray) -> float:
    """Return the cut over the smaller mass, or infinity if a side has none."""
    cuts, volumes = part_totals(csr, mask, 2)
    return float(cuts[1] / volumes.min()) if volumes.min() > 0 else np.inf


def part_totals(csr: Csr, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the weight that leaves each part and its mass. Both are sums of positive terms, so nothing cancels."""
    labels = labels.astype(LABEL, copy=False)
    cuts, volumes = np.zeros(count), np.zeros(count)
    _add_up_parts(labels, leaks_and_degrees(csr, labels)[0], csr.mass, cuts, volumes)
    return cuts, volumes


def leaks_and_degrees(csr: Csr, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the weight of each vertex's edges to other labels, and of all its edges."""
    leaks, degrees = np.empty(csr.n), np.empty(csr.n)
    run_pieces(pieces(csr.indptr), _measure_leaks, csr, labels.astype(LABEL, copy=False), leaks, degrees)
    return leaks, degrees


@kernel
def _measure_leaks(start: int, stop: int, csr: Csr, labels: np.ndarray, leaks: np.ndarray, degrees: np.ndarray) -> None:
    indptr, indices, weights, _ = csr
    for u in range(np.uint32(start), np.uint32(stop)):
        leak, degree, part = 0.0, 0.0, labels[u]
        for arc in range(indptr[u], indptr[u + 1]):
            leak += weights[arc] * (labels[indices[arc]] != part)
            degree += weights[arc]
        leaks[u], degrees[u] = leak, degree


@kernel
def _add_up_parts(
    labels: np.ndarray, leaving: np.ndarray, mass: np.ndarray, cuts: np.ndarray, volumes: np.ndarray
) -> None:
    for u in range(len(mass)):
        if labels[u] >= 0:
            cuts[labels[u]] += leaving[u]
            volumes[labels[u]] += mass[u]
