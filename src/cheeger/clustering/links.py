"""The link that each cluster hangs on: the bottleneck of its maximum spanning tree."""

from typing import NamedTuple

import numpy as np

from cheeger.graph.core import Graph
from cheeger.graph.csr import LABEL, Csr
from cheeger.graph.forest import find_root
from cheeger.runtime.jit import kernel, signed
from cheeger.runtime.threads import interruptibly


class Links(NamedTuple):
    weights: np.ndarray  # Per cluster, in the user's units: 0 if it is disconnected, and NaN for a single vertex.
    ends: np.ndarray  # Per cluster, two vertices: those of such a link, two that no path joins, or -1 twice.


def weakest_links(graph: Graph, labels: np.ndarray, k: int) -> Links:
    """Find the highest weight w such that the edges of at least w keep each cluster connected.

    This is Borůvka's method with a short cut. The heaviest edge out of any piece of a cluster bounds w from above, so
    all edges that reach the least such bound can be contracted at once. Each round at least halves the pieces.
    """
    labels = labels.astype(LABEL)
    sizes = np.bincount(labels + 1, minlength=k + 1)[1:]
    pieces = sizes.copy()
    links = Links(np.full(k, np.inf), np.full((k, 2), -1))
    parents = np.arange(graph.n, dtype=LABEL)
    exits = Links(np.empty(graph.n), np.empty((graph.n, 2), LABEL))
    while (pending := np.append((pieces > 1) & (links.weights > 0), False)[labels]).any():
        vertices = np.flatnonzero(pending)
        exits.weights[:] = 0
        interruptibly(graph.csr.arcs, _lower_bottlenecks, graph.csr, labels, vertices, parents, exits, links)
        interruptibly(graph.csr.arcs, _contract, graph.csr, labels, vertices, links.weights, parents, pieces)
    return Links(np.where(sizes > 1, links.weights * graph.unit, np.nan), np.sort(links.ends, axis=1))


@kernel
def _lower_bottlenecks(
    csr: Csr, labels: np.ndarray, vertices: np.ndarray, parents: np.ndarray, exits: Links, links: Links
) -> None:
    """Find the heaviest edge out of each piece, and for each cluster the lightest of those."""
    indptr, indices, weights, _ = csr
    for u in vertices:
        piece = find_root(parents, u)
        for arc in range(indptr[u], indptr[u + 1]):
            v = signed(indices[arc])
            if weights[arc] > exits.weights[piece] and labels[v] == labels[u] and find_root(parents, v) != piece:
                exits.weights[piece] = weights[arc]
                exits.ends[piece, 0] = u
                exits.ends[piece, 1] = v
    for u in vertices:
        cluster = labels[u]
        if parents[u] == u and exits.weights[u] < links.weights[cluster]:
            links.weights[cluster] = exits.weights[u]
            links.ends[cluster, 0] = exits.ends[u, 0] if exits.weights[u] > 0 else u
            links.ends[cluster, 1] = exits.ends[u, 1]
    for u in vertices:
        # A piece without an exit is a whole component, so no path leads from it to any other piece.
        cluster = labels[u]
        if links.weights[cluster] == 0 and parents[u] == u and u != links.ends[cluster, 0]:
            links.ends[cluster, 1] = u


@kernel
def _contract(
    csr: Csr, labels: np.ndarray, vertices: np.ndarray, least: np.ndarray, parents: np.ndarray, pieces: np.ndarray
) -> None:
    """Join the pieces of each cluster along its edges of weight `least` or more."""
    indptr, indices, weights, _ = csr
    for u in vertices:
        cluster = labels[u]
        for arc in range(indptr[u], indptr[u + 1]):
            v = signed(indices[arc])
            if v < u and weights[arc] >= least[cluster] and labels[v] == cluster:
                first, second = find_root(parents, u), find_root(parents, v)
                parents[max(first, second)] = min(first, second)
                pieces[cluster] -= first != second
