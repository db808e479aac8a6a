"""Bounds for small blocks, thousands to a kernel call: exact for the tiny ones, by Cholesky for the rest."""

import numpy as np

from cheeger.cuts.sweep import side_conductance
from cheeger.graph.blocks import Blocks, block_view
from cheeger.graph.csr import Csr
from cheeger.linalg.dense import cholesky_bound
from cheeger.linalg.lanes import ONE, rows
from cheeger.linalg.small import LANCZOS_STEPS, small_fiedler
from cheeger.runtime.jit import kernel, subroutine

ENUMERATED_SIZE = 14
BATCHED_SIZE = 320
_EXACT_GRID = 2.0**24  # Sums of small multiples of its inverse have no rounding error.


def batch_cost(sizes: np.ndarray) -> np.ndarray:
    """Return rough nanoseconds per block."""
    return 200 + np.where(sizes <= ENUMERATED_SIZE, 2.0 ** np.minimum(sizes, 20), sizes**2 * (20 + sizes / 12))


def enumerate_cuts(
    blocks: Blocks, which: np.ndarray, floors: np.ndarray, lower: np.ndarray, upper: np.ndarray, side: np.ndarray
) -> None:
    """Try every cut of the connected blocks `which` whose sides have the block's floor of mass, if any do."""
    _enumerate(blocks.csr, blocks.offsets, which, floors, np.empty((3, 1 << ENUMERATED_SIZE)), lower, upper, side)


def small_gaps(
    blocks: Blocks, which: np.ndarray, certify: bool, goals: np.ndarray, seed: int, values: np.ndarray,
    proved: np.ndarray, vector: np.ndarray,
) -> None:  # fmt: skip
    """For the connected blocks `which`, fill in λ2's estimate and vector, and a proved bound or else 0."""
    n = int((blocks.offsets[which + 1] - blocks.offsets[which]).max())
    scratch = np.empty(n * (n + 1)), np.empty((LANCZOS_STEPS, n)), np.empty((4, LANCZOS_STEPS))
    start = np.random.default_rng(seed).standard_normal(n)
    _small_gaps(blocks.csr, blocks.offsets, which, certify, goals, start, *scratch, values, proved, vector)


@kernel
def _small_gaps(
    csr: Csr, offsets: np.ndarray, which: np.ndarray, certify: bool, goals: np.ndarray, start: np.ndarray,
    storage: np.ndarray, basis: np.ndarray, recurrence: np.ndarray, values: np.ndarray, proved: np.ndarray,
    vector: np.ndarray,
) -> None:  # fmt: skip
    for block in which:
        graph = block_view(csr, offsets[block], offsets[block + 1])
        value = small_fiedler(graph, start, storage, basis, recurrence, vector[offsets[block] : offsets[block + 1]])
        values[block] = value
        if certify:
            target = goals[block] if 0.99 * value < goals[block] < value else 0.99 * value
            proved[block] = cholesky_bound(graph, basis[:0], target, storage)
            if proved[block] == 0:
                proved[block] = cholesky_bound(graph, basis[:0], 0.91 * value, storage)


@kernel
def _enumerate(
    csr: Csr, offsets: np.ndarray, which: np.ndarray, floors: np.ndarray, tables: np.ndarray, lower: np.ndarray,
    upper: np.ndarray, side: np.ndarray,
) -> None:  # fmt: skip
    for block in which:
        first, last = offsets[block], offsets[block + 1]
        graph = block_view(csr, first, last)
        best = _sparsest_subset(graph, floors[block], tables)
        if best == 0:
            continue
        for u in range(last - first):
            side[first + u] = best >> u & 1
        upper[block], rounded = side_conductance(graph, side[first:last]), False
        for u in range(first, last):
            rounded |= csr.mass[u] * _EXACT_GRID != np.floor(csr.mass[u] * _EXACT_GRID) or csr.mass[u] > _EXACT_GRID
            for arc in range(csr.indptr[u], csr.indptr[u + 1]):
                rounded |= csr.weights[arc] * _EXACT_GRID != np.floor(csr.weights[arc] * _EXACT_GRID)
        lower[block] = upper[block] * (1 - 1e-13 * rounded)


@subroutine
def _sparsest_subset(csr: Csr, floor: float, tables: np.ndarray) -> int:
    """Return the bits of the best set without the last vertex, or 0. Tables double with each vertex, by adding."""
    indptr, indices, weights, mass = csr
    n, cuts, volumes, pull = len(mass), rows(tables[0], ONE), rows(tables[1], ONE), rows(tables[2], ONE)
    cuts[0] = volumes[0] = pull[0] = 0.0
    for u in range(n):
        sets = 1 << u
        for v in range(u):
            weight = 0.0
            for arc in range(indptr[u], indptr[u + 1]):
                weight += weights[arc] * (indices[arc] == v)
            for subset in range(1 << v):
                pull[(1 << v) + subset] = pull[subset] + weight
        if u < n - 1:
            own = mass[u]
            for subset in range(sets):
                cuts[sets + subset] = cuts[subset] + pull[sets - 1 - subset]
                volumes[sets + subset] = volumes[subset] + own
        for subset in range(sets):
            cuts[subset] += pull[subset]
    sets, last, best, least = 1 << (n - 1), mass[n - 1], 0, np.inf
    for subset in range(1, sets):
        lighter = min(volumes[subset], volumes[sets - 1 - subset] + last)
        if lighter >= floor and cuts[subset] < least * lighter:
            best, least = subset, cuts[subset] / lighter
    return best
