"""An approximate inverse of a Laplacian, by sampled elimination (Kyng and Sachdeva) of independent sets.

It is a product F'DF with F triangular and D positive, so it is positive definite however poor the samples are. Only
the checker's speed depends on their quality.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

_LEAST_PROGRESS = 0.005  # With fewer vertices gone per round the rest is dense, and its diagonal will do.


def preconditioner(
    edges: sp.csr_array, shift: np.ndarray, check_clock: Callable[[], None], eliminate: bool
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a map that is linear, symmetric and positive definite.

    It inverts the Laplacian plus the diagonal `shift`. Without one, rounding would be magnified by 1 / λ2.
    """
    rng, rounds = np.random.default_rng(), []
    while eliminate and edges.nnz:
        check_clock()
        counts = np.diff(edges.indptr)
        rank, least = counts + rng.random(len(counts)), np.zeros(len(counts))
        least[counts > 0] = np.minimum.reduceat(rank[edges.indices], edges.indptr[:-1][counts > 0])
        gone, kept = np.flatnonzero(rank < least), np.flatnonzero(rank >= least)
        if len(gone) <= _LEAST_PROGRESS * np.count_nonzero(counts):
            break
        stars = edges[gone][:, kept]
        pivots = stars.sum(axis=1) + shift[gone]
        stars.data /= np.repeat(pivots, counts[gone])
        rounds.append((gone, kept, stars, stars.T, pivots))
        edges = edges[kept][:, kept] + _sampled_trees(stars, pivots, rng)
        shift = shift[kept] + stars.T @ shift[gone]
    degrees = edges.sum(axis=1) + shift

    def apply(residual: np.ndarray) -> np.ndarray:
        own = []
        for gone, kept, _, transposed, pivots in rounds:
            own.append(residual[gone] / pivots)
            residual = residual[kept] + transposed @ residual[gone]
        solution = residual / degrees
        for gone, kept, stars, _, _ in reversed(rounds):
            coarse, solution = solution, np.empty(len(gone) + len(kept))
            solution[kept], solution[gone] = coarse, own.pop() + stars @ coarse
        return solution

    return apply


def _sampled_trees(stars: sp.csr_array, pivots: np.ndarray, rng: np.random.Generator) -> sp.csr_array:
    """Stand in for the clique that each eliminated vertex leaves: join each neighbour to one heavier neighbour."""
    rows = np.repeat(np.arange(len(pivots)), np.diff(stars.indptr))
    order = np.lexsort((stars.data, rows))
    shares, neighbors, last = stars.data[order], stars.indices[order], stars.indptr[rows + 1] - 1
    running, light = np.cumsum(shares), np.flatnonzero(np.arange(len(rows)) < last)
    heavier = running[last[light]] - running[light]
    heavy = np.searchsorted(running, running[light] + heavier * rng.random(len(light))).clip(light + 1, last[light])
    weights = pivots[rows[light]] * shares[light] * heavier
    trees = sp.csr_array((weights, (neighbors[light], neighbors[heavy])), shape=(stars.shape[1],) * 2)
    return trees + trees.T
