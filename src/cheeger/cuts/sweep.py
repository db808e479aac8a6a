"""The sweep: the best cut between the low and the high entries of a vector."""

import math

import numpy as np

from cheeger.graph.blocks import Blocks, block_pieces, block_view, group_by, single_block
from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.runtime.jit import inlined, kernel, signed, subroutine
from cheeger.runtime.threads import interruptibly, pieces, run_pieces

_MOST_DOUBT = 2.0**13  # Keeps each cut's relative error under 1e-12.


def sweep(csr: Csr, vector: np.ndarray, balance: float = 0.0) -> tuple[np.ndarray, float]:
    """Return the lighter side of the best threshold cut and its conductance, which is at most sqrt(2 R(vector)).

    Each side must hold at least `balance` of the mass. If no threshold does, the conductance is infinite.
    """
    side, conductances = sweep_blocks(
        single_block(csr), vector, np.array([balance * csr.mass.sum() if balance else 0.0])
    )
    return side, float(conductances[0])


def sweep_blocks(blocks: Blocks, vector: np.ndarray, floors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sweep every block by its rows of `vector`, for a cut whose sides have at least the block's floor of mass.

    Return one mask over all rows, and a conductance per block.
    """
    side, conductances = np.zeros(blocks.csr.n, bool), np.empty(blocks.count)
    arguments = blocks.csr, blocks.offsets, _ascending_rows(blocks, vector), floors, side, conductances
    scratch = np.empty(blocks.csr.n, INDEX), np.empty((2, blocks.csr.n))
    if blocks.count == 1:
        interruptibly(blocks.csr.arcs, _sweep_blocks, 0, 1, *arguments, *scratch)
    else:
        run_pieces(pieces(blocks.csr.indptr[blocks.offsets]), _sweep_blocks, *arguments, *scratch)
    return side, conductances


def sweep_profile(csr: Csr, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the vertices by ascending `vector`, and the cut weight and mass of each proper prefix."""
    order, totals = np.argsort(vector).astype(INDEX), np.empty((2, csr.n))
    _prefix_cuts(csr, order, 0, np.empty(csr.n, INDEX), totals[0], totals[1])
    return order, totals[0, :-1], np.cumsum(csr.mass[order])[:-1]


def _ascending_rows(blocks: Blocks, vector: np.ndarray) -> np.ndarray:
    order = np.argsort(vector).astype(INDEX)
    if blocks.count == 1:
        return order
    return group_by(np.repeat(np.arange(blocks.count, dtype=LABEL), blocks.sizes), blocks.count, order)[1]


@kernel
def _prefix_cuts(csr: Csr, order: np.ndarray, first: int, rank: np.ndarray, cuts: np.ndarray, rest: np.ndarray) -> None:
    """For the prefix that ends at each place of `order - first`, fill in its cut weight and the mass after it."""
    for place in range(len(order)):
        rank[order[place] - first] = place
    if not _running_cuts(csr, order, first, rank, cuts):
        _positive_cuts(csr, order, first, rank, cuts, rest)
    remaining = 0.0
    for place in range(len(order) - 1, -1, -1):
        rest[place] = remaining
        remaining += csr.mass[order[place] - first]


@subroutine
def _running_cuts(csr: Csr, order: np.ndarray, first: int, rank: np.ndarray, cuts: np.ndarray) -> bool:
    """Find the cuts in one pass, by a compensated sum that edges enter and leave. Return whether that was accurate.

    It is not if a cut is under about 1e-20 of the weight that has passed through the sum.
    """
    indptr, indices, weights, _ = csr
    cut = 0.0
    lost = 0.0  # What rounding has taken from `cut`.
    doubt = 0.0  # Times 2^-53, a bound on the rounding of `lost` itself.
    for place in range(len(order) - 1):
        u = order[place] - first
        for arc in range(indptr[u], indptr[u + 1]):
            change = weights[arc] * (2 * (rank[indices[arc]] > place) - 1)
            total = cut + change
            absorbed = total - cut
            lost += (cut - (total - absorbed)) + (change - absorbed)
            doubt += abs(lost)
            cut = total
        cuts[place] = cut + lost
        if doubt > _MOST_DOUBT * cuts[place]:
            return False
    return True


@subroutine
def _positive_cuts(
    csr: Csr, order: np.ndarray, first: int, rank: np.ndarray, cuts: np.ndarray, by_level: np.ndarray
) -> None:
    """Find the cuts in two passes, by sums of positive terms alone. `by_level` is scratch space.

    Halve the order again and again. An edge's level is that of the first halving which parts its ends. A pass from
    either direction carries the edge from its end up to that halving, where all edges of the level are dropped at once.
    """
    indptr, indices, weights, _ = csr
    last = len(order) - 1
    levels = _level(0, last) + 1
    for place in range(last):
        cuts[place] = 0.0
    for start, step in ((0, 1), (last, -1)):
        for level in range(levels):
            by_level[level] = 0.0
        for place in range(start, last - start, step):
            u = order[place] - first
            for arc in range(indptr[u], indptr[u + 1]):
                other = signed(rank[indices[arc]])
                if (other - place) * step > 0:
                    by_level[_level(place, other)] += weights[arc]
            halving = _level(place, place + step)
            for level in range(halving + (step < 0), levels):  # At the halving itself, only the first pass counts it.
                cuts[min(place, place + step)] += by_level[level]
            by_level[halving] = 0.0


@inlined
def _level(place: int, other: int) -> int:
    """Return the highest bit in which two places differ."""
    return math.frexp(float(place ^ other))[1] - 1


@subroutine
def side_conductance(csr: Csr, side: np.ndarray) -> float:
    """Return the conductance of the mask `side`, and flip the mask if it is the heavier side."""
    indptr, indices, weights, mass = csr
    cut = inside = outside = 0.0
    for u in range(len(mass)):
        if side[u]:
            inside += mass[u]
            for arc in range(indptr[u], indptr[u + 1]):
                cut += weights[arc] * (not side[indices[arc]])
        else:
            outside += mass[u]
    if inside > outside:
        for u in range(len(mass)):
            side[u] = not side[u]
    return cut / min(inside, outside) if min(inside, outside) > 0 else np.inf


@kernel
def _sweep_blocks(
    start: int, stop: int, csr: Csr, offsets: np.ndarray, order: np.ndarray, floors: np.ndarray, side: np.ndarray,
    conductances: np.ndarray, rank: np.ndarray, totals: np.ndarray,
) -> None:  # fmt: skip
    for block in range(start, stop):
        first, last = offsets[block], offsets[block + 1]
        graph, cuts, rest = block_view(csr, first, last), totals[0, first:last], totals[1, first:last]
        _prefix_cuts(graph, order[first:last], first, rank[first:last], cuts, rest)
        best, best_size, passed = np.inf, 0, 0.0
        for place in range(last - first - 1):
            passed += csr.mass[order[first + place]]
            lighter = min(passed, rest[place])
            if lighter >= floors[block] and lighter > 0 and cuts[place] / lighter < best:
                best, best_size = cuts[place] / lighter, place + 1
        for place in range(best_size):
            side[order[first + place]] = True
        conductances[block] = side_conductance(graph, side[first:last])


def measure_sides(blocks: Blocks, side: np.ndarray, floors: np.ndarray | None = None) -> np.ndarray:
    """Return the conductance of each block's cut, and flip `side` to the lighter one.

    It is infinite if a side is empty or has less than the block's floor of mass, and 0 if no edge is cut.
    """
    conductances = np.empty(blocks.count)
    arguments = blocks.csr, blocks.offsets, np.zeros(blocks.count) if floors is None else floors, side, conductances
    run_pieces(block_pieces(blocks), _measure_sides, *arguments)
    return conductances


@kernel
def _measure_sides(
    start: int, stop: int, csr: Csr, offsets: np.ndarray, floors: np.ndarray, side: np.ndarray, conductances: np.ndarray
) -> None:
    for block in range(start, stop):
        first, last = offsets[block], offsets[block + 1]
        conductance = side_conductance(block_view(csr, first, last), side[first:last])
        size = 0
        mass = 0.0
        for u in range(first, last):
            size += side[u]
            mass += csr.mass[u] * side[u]
        proper = 0 < size < last - first and mass >= floors[block]
        conductances[block] = (conductance if mass > 0 else 0.0) if proper else np.inf
