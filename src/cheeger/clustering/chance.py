"""Whether a connected graph's clusters could be chance.

Counting is tried first. If the m edges fell at random, a given clustering would cut as few as ours with probability
about exp(-m KL), where KL is the divergence between the share of edges that it cuts and the share expected. Times the
number of such clusterings, that estimates the probability that any does. Counting is too cautious for graphs with hubs
or heavy weights, so where it fails, the graph is rewired at random and both are searched alike.
"""

import math

import numpy as np

from cheeger.graph.blocks import arc_count
from cheeger.graph.csr import INDEX, Csr
from cheeger.multilevel.dendrogram import CUT, MASS, Dendrogram
from cheeger.multilevel.profile import Profile, log_factorial
from cheeger.runtime.hashing import scramble
from cheeger.runtime.jit import driver_subroutine, signed, subroutine

SIGNIFICANT = 3.0  # Of `evidence`: a probability of 5%.
# No bisection of a large random graph of degree 3 is this sparse (Kostochka and Melnikov 1993).
SPARSE = 1 / 15
_NO_WEIGHT = 1e-300  # Kernels take no loops and no zeros, and a loop of this weight changes nothing.


@subroutine
def independent_edges(csr: Csr) -> tuple[float, float]:
    """Return m for a connected graph: the number of equal, random edges that would be as noisy as its weights.

    That is about the number of edges if the graph is sparse and unweighted. It is less if a few weights dominate, and
    more for a dense matrix whose entries are all close to what the degrees predict. Also return the total weight
    in units of the heaviest edge.
    """
    indptr, indices, weights, mass = csr
    volume = 0.0
    for u in range(len(mass)):
        volume += mass[u]
    squares = fourth_powers = 0.0
    total = weight_squares = overlap = heaviest = 0.0
    for u in range(len(mass)):
        share = mass[u] / volume
        squares += share**2
        fourth_powers += share**4
        row_overlap = 0.0
        for arc in range(indptr[u], indptr[u + 1]):
            weight = weights[arc] * (1 / volume)
            total += weight
            heaviest = max(heaviest, weight)
            weight_squares += weight * weight
            row_overlap += weight * mass[indices[arc]]
        overlap += row_overlap / volume * share
    scale = total / (1 - squares)  # The expected weight of a pair is this times the two shares.
    noise = weight_squares - 2 * scale * overlap + scale**2 * (squares**2 - fourth_powers)
    return total**2 / (2 * max(noise, 1e-12 * weight_squares, 1e-300)), total / (2 * heaviest)


@subroutine
def evidence(profile: Profile, steps: int, step: int, edges: float, heavy_edges: float) -> float:
    """Return minus the logarithm of the number of clusterings as good as this step's that a random graph would have."""
    observed = profile.cut[step] / profile.cut[steps - 1]
    expected = profile.apart[step] / profile.apart[steps - 1]
    if not (0 < observed < expected * (1 - 1e-9) and expected < 1):
        return -np.inf
    divergence = observed * math.log(observed / expected) + (1 - observed) * math.log((1 - observed) / (1 - expected))
    orders = log_factorial(profile.counts[step])  # Renumbering the clusters makes no new clustering.
    # However even the other weights are, one edge can bring no more than the surprise of one end among n.
    limit = heavy_edges * (expected - observed) * math.log(profile.counts[steps - 1])
    return min(edges * divergence, limit) - (profile.description[step] - orders)


@subroutine
def sparsest_branch(tree: Dendrogram, start: int, stop: int, volume: float) -> float:
    """Return the least conductance of any cluster in the tree of the component on rows `start:stop`."""
    least = np.inf
    for u in range(start, stop):
        if tree.densities[u] > 0:
            for totals in (tree.guest_totals, tree.host_totals):
                rest = max(volume - totals[u, MASS], tree.between[u])
                least = min(least, max(totals[u, CUT], tree.between[u]) / min(totals[u, MASS], rest))
    return least


@driver_subroutine
def rewired(csr: Csr, seed: int) -> Csr:
    """Return a random graph with the same numbers of neighbours and the same weights. It may have repeated edges.

    Each edge keeps its end with fewer neighbours, and the other ends are shuffled. Shuffling both would tie leaves to
    leaves, and such crumbs would make the random graph look modular.
    """
    n = len(csr.mass)
    arcs = arc_count(csr)
    ends = np.empty((arcs // 2, 2), INDEX)
    weights = np.empty(arcs // 2)
    out = Csr(np.zeros(n + 1, INDEX), np.empty(arcs, INDEX), np.empty(arcs), csr.mass.copy())
    _shuffle_ends(csr, signed(scramble(seed)), ends, weights, out.mass)
    _enter_edges(csr, ends, weights, out)
    return out


@subroutine
def _shuffle_ends(csr: Csr, stream: int, ends: np.ndarray, edge_weights: np.ndarray, loops: np.ndarray) -> None:
    indptr, indices, weights, _ = csr
    edge = 0
    for u in range(len(loops)):
        neighbors = indptr[u + 1] - indptr[u]
        for arc in range(indptr[u], indptr[u + 1]):
            v = signed(indices[arc])
            loops[u] = max(loops[u] - weights[arc], 0.0)
            theirs = indptr[v + 1] - indptr[v]
            if neighbors < theirs or (neighbors == theirs and (u < v) == ((u + v) % 2 == 0)):
                other = scramble(stream + edge) % np.uint64(edge + 1)
                ends[edge, 0] = u
                ends[edge, 1] = ends[other, 1]
                ends[other, 1] = v
                edge_weights[edge] = weights[arc]
                edge += 1


@subroutine
def _enter_edges(csr: Csr, ends: np.ndarray, edge_weights: np.ndarray, out: Csr) -> None:
    """Each row is as long as in `csr`. Its end in `out.indptr` starts at its beginning, and moves up as it fills."""
    for u in range(len(csr.mass)):
        out.indptr[u + 1] = csr.indptr[u] - csr.indptr[0]
    for edge in range(len(edge_weights)):
        for side in range(2):
            u = ends[edge, side]
            v = ends[edge, 1 - side]
            out.indices[out.indptr[u + 1]] = v
            out.weights[out.indptr[u + 1]] = edge_weights[edge] if u != v else _NO_WEIGHT
            out.indptr[u + 1] += 1
            out.mass[u] += edge_weights[edge]
