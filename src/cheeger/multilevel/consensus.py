"""A clustering of high modularity that hardly depends on the seed.

Vertices that several Louvain runs all put together form a core group. The groups are contracted and searched again,
until the runs agree (Ovelgönne and Geyer-Schulz 2013). Each block is searched as if it were alone.

On a graph that looks like a tree, every other run is hasty: it turns to relaxation a level sooner, and searches at a
discount. Those runs find large faint clusters, and the others find small ones.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from cheeger.graph.blocks import Blocks, arc_count, block_pieces, counted_block_view, grouped
from cheeger.graph.contract import contracted
from cheeger.graph.csr import LABEL, Csr
from cheeger.multilevel.labels import project, renumber
from cheeger.multilevel.louvain import PATIENT, louvain, modularity, move_vertices
from cheeger.runtime.hashing import scramble
from cheeger.runtime.jit import driver, driver_subroutine, inlined, kernel, signed, subroutine
from cheeger.runtime.threads import interruptibly, run_all, run_pieces, thread_count, thread_limit

FRUGAL_ARCS = 100_000_000  # Above this, memory counts for more than time: each run holds two copies of the edges.
# In a sparse random graph at resolution 1, ten chance clusters have more modularity than two or three planted ones.
TREE_LIKE_DISCOUNT = 0.8
_MOST_RUNS = 16  # More bring little further agreement between seeds.
_BUDGET = 600_000  # Size times runs in the first round. Larger graphs get two runs, and more once contracted.
_LATER_ROUNDS = 16  # They get so much less of it, since they have one thread and matter less.
_RUN_COST = 8  # Passes over the edges.
_STALLED = 0.9  # A round that keeps more than this share of the vertices is the last.


class _FirstRound(NamedTuple):
    runs: np.ndarray  # Block i's runs lie one after another in `runs[starts[i]:starts[i + 1]]`.
    starts: np.ndarray
    densities: np.ndarray  # Per block: that of its hasty runs, after any discount.


def consensus(
    blocks: Blocks, densities: np.ndarray, seed: int, budget: int = _BUDGET, discount: float = 1.0
) -> np.ndarray:
    """Return a label for each row, with no number unused.

    Block i is searched at `densities[i]` (see `louvain`), or if it looks like a tree and that scores higher, at this
    `discount`. A `budget` of 0 asks for a single run.
    """
    csr, offsets = blocks.csr, blocks.offsets
    counts = np.empty(blocks.count, np.int64)
    _plan_runs(csr, offsets, budget, counts)
    starts = np.r_[0, np.cumsum(counts * blocks.sizes)]
    round_ = _FirstRound(np.empty(starts[-1], LABEL), starts, densities.copy())
    ranges = block_pieces(blocks, _RUN_COST)

    def search(job: tuple[int, int, int]) -> None:
        interruptibly(_RUN_COST * csr.arcs, _run_blocks, *job, csr, offsets, densities, discount, seed, round_)

    with thread_limit(1 if csr.arcs > FRUGAL_ARCS else thread_count()):
        run_all(search, [(*piece, run) for piece in ranges for run in range(counts[slice(*piece)].max())])
    labels = np.empty(csr.n, LABEL)
    arguments = csr, offsets, densities, seed, budget // _LATER_ROUNDS, round_, labels
    run_pieces(ranges, partial(interruptibly, _RUN_COST * csr.arcs, _combine_blocks), *arguments)
    renumber(labels)
    return labels


@inlined
def _run_count(n: int, arcs: int, budget: int) -> int:
    """An even number, so that two threads finish together. A tiny graph has few answers to choose from."""
    if budget == 0:
        return 1
    return 2 * max(1, min(_MOST_RUNS, n // 2, budget // (arcs + 2 * n)) // 2)


@kernel
def _plan_runs(csr: Csr, offsets: np.ndarray, budget: int, counts: np.ndarray) -> None:
    for block in range(len(counts)):
        start, stop = offsets[block], offsets[block + 1]
        counts[block] = _run_count(stop - start, signed(csr.indptr[stop]) - signed(csr.indptr[start]), budget)


@inlined
def _run_seed(seed: int, round_: int, run: int) -> int:
    return signed(scramble(signed(scramble(seed)) + round_ * _MOST_RUNS + run))


@driver
def _run_blocks(
    first: int,
    last: int,
    run: int,
    csr: Csr,
    offsets: np.ndarray,
    densities: np.ndarray,
    discount: float,
    seed: int,
    round_: _FirstRound,
) -> None:
    for block in range(first, last):
        view = counted_block_view(csr, offsets[block], offsets[block + 1])
        place = round_.starts[block] + run * len(view.mass)
        if place < round_.starts[block + 1]:
            hasty = run % 2
            labels, density = louvain(
                view, densities[block], _run_seed(seed, 0, run), PATIENT - hasty, discount if hasty else 1.0
            )
            _copy(labels, round_.runs[place:], signed(0))
            if run == 1:
                round_.densities[block] = density


@driver
def _combine_blocks(
    first: int,
    last: int,
    csr: Csr,
    offsets: np.ndarray,
    densities: np.ndarray,
    seed: int,
    budget: int,
    round_: _FirstRound,
    labels: np.ndarray,
) -> None:
    for block in range(first, last):
        view = counted_block_view(csr, offsets[block], offsets[block + 1])
        runs = round_.runs[round_.starts[block] : round_.starts[block + 1]]
        found = _combine(view, densities[block], seed, budget, runs)
        if round_.densities[block] < densities[block]:
            found = _best_of(view, round_.densities[block], found, runs)
        _copy(found, labels[offsets[block] :], offsets[block])


@driver_subroutine
def _best_of(csr: Csr, density: float, labels: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Return `labels`, or the run that scores highest at this density if one beats them."""
    resolution = density * csr.mass.sum()
    highest = modularity(csr, labels, resolution)
    for run in runs.reshape(-1, len(labels)):
        score = modularity(csr, run, resolution)
        if score > highest:
            labels = run
            highest = score
    return labels


@driver_subroutine
def _combine(csr: Csr, density: float, seed: int, budget: int, runs: np.ndarray) -> np.ndarray:
    """Given the first round's runs, make the other rounds, and carry the last one's answer back."""
    graphs = [csr]
    groups = [_core_groups(runs, len(csr.mass))]
    while True:
        count = renumber(groups[-1])
        if count > _STALLED * len(groups[-1]):
            break
        coarse = contracted(graphs[-1], groups[-1], count)
        run_count = _run_count(count, arc_count(coarse), budget)
        runs = np.empty(run_count * count, LABEL)
        for run in range(run_count):
            labels = louvain(coarse, density, _run_seed(seed, len(graphs), run), PATIENT - run % 2, 1.0)[0]
            _copy(labels, runs[run * count :], signed(0))
        graphs.append(coarse)
        groups.append(_core_groups(runs, count))
    _copy(runs[: len(groups[-1])], groups[-1], signed(0))
    for level in range(len(graphs) - 2, -1, -1):
        project(groups[level], groups[level + 1])
        move_vertices(graphs[level], density, groups[level], seed)
    return groups[0]


@driver_subroutine
def _core_groups(runs: np.ndarray, n: int) -> np.ndarray:
    """Return the labels under which two vertices are together only if they are in every run."""
    groups = np.zeros(n, LABEL)
    count = signed(1)
    for start in range(0, len(runs), n):
        members = grouped(groups, count)[1]
        count = _intersect(groups, members, runs[start : start + n], np.zeros(n, LABEL))
    return groups


@subroutine
def _intersect(groups: np.ndarray, members: np.ndarray, labels: np.ndarray, latest: np.ndarray) -> int:
    """Divide the groups by `labels`, in place. `latest` counts up to the newest group that each label has."""
    count = made_before = 0
    current = groups[members[0]]
    for u in members:
        if groups[u] != current:
            current = groups[u]
            made_before = count
        if latest[labels[u]] <= made_before:
            count += 1
            latest[labels[u]] = count
        groups[u] = latest[labels[u]] - 1
    return count


@subroutine
def _copy(labels: np.ndarray, target: np.ndarray, shift: int) -> None:
    for u in range(len(labels)):
        target[u] = labels[u] + shift
