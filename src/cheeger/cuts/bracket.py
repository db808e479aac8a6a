"""Lower and upper bounds on the conductance of many graphs at once.

A block's cut depends only on its own arrays and the seed, so blocks can be shared out in any way.
"""

import itertools
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from cheeger.cuts.batch import BATCHED_SIZE, ENUMERATED_SIZE, batch_cost, enumerate_cuts, small_gaps
from cheeger.cuts.sweep import sweep, sweep_blocks
from cheeger.graph.blocks import Blocks, block_components, select_blocks
from cheeger.graph.csr import Csr
from cheeger.linalg.engine import ROUGH_TOL, Engine
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import run_all, serial_blas, thread_count

FAILURE_PROBABILITY = 1e-9
_BATCH_NANOSECONDS = 5e6
_REMOTE_ARCS = 500_000  # Enough work to be worth sending to an executor.


class Brackets(NamedTuple):
    lower: np.ndarray  # Per block: certified, or NaN.
    upper: np.ndarray  # Per block: the conductance of `side`.
    side: np.ndarray  # Per row: on the lighter side of its block's weakest known cut.
    exact: np.ndarray  # Per block: the lower bound used no randomness.
    failure_probability: float  # For all lower bounds together.


@serial_blas()
def bracket(
    blocks: Blocks, *, certify: bool = True, failure: float = FAILURE_PROBABILITY, seed: int = 0,
    threshold: float | None = None, executor: Executor | None = None,
) -> Brackets:  # fmt: skip
    """Bound every block's conductance. A lower bound that can reach `threshold` with more effort does."""
    sizes = blocks.sizes
    risk = failure / max(1, np.count_nonzero(sizes > ENUMERATED_SIZE))
    settings = _Settings(certify, risk, seed, 0.0 if threshold is None else 2 * threshold * (1 + 1e-6))
    if executor is None:
        lower, upper, side, exact = _bracket_here(blocks, settings)
    else:
        lower, upper, side, exact = _bracket_remotely(blocks, settings, executor)
    if not certify:
        return Brackets(np.full(blocks.count, np.nan), upper, side, np.zeros(blocks.count, bool), 0.0)
    return Brackets(lower, upper, side, exact, 0.0 if exact.all() else failure)


class _Settings(NamedTuple):
    certify: bool
    risk: float  # Per block.
    seed: int
    goal: float  # The bound on λ2 that would decide the threshold.


def _bracket_remotely(blocks: Blocks, settings: _Settings, executor: Executor) -> tuple[np.ndarray, ...]:
    work = np.diff(blocks.csr.indptr[blocks.offsets]) + blocks.sizes
    shares = [
        select_blocks(blocks, which) + (which,) for which in _batches(work, np.arange(blocks.count), _REMOTE_ARCS)
    ]
    futures = [executor.submit(_bracket_here, share, settings) for share, _, _ in shares]
    lower, upper = np.empty(blocks.count), np.empty(blocks.count)
    side, exact = np.empty(blocks.csr.n, bool), np.empty(blocks.count, bool)
    for (_, rows, which), future in zip(shares, futures, strict=True):
        lower[which], upper[which], side[rows], exact[which] = future.result()
    return lower, upper, side, exact


@serial_blas()
def _bracket_here(blocks: Blocks, settings: _Settings) -> tuple[np.ndarray, ...]:
    sizes, count = blocks.sizes, blocks.count
    lower, upper, exact = np.ones(count), np.ones(count), np.ones(count, bool)
    side = np.zeros(blocks.csr.n, bool)
    connected = _cut_off_components(blocks, side)
    lower[~connected] = upper[~connected] = 0.0

    tiny = np.flatnonzero(connected & (sizes > 1) & (sizes <= ENUMERATED_SIZE))
    run_all(lambda which: enumerate_cuts(blocks, which, lower, upper, side), _timed_batches(sizes, tiny))

    large = connected & (sizes > BATCHED_SIZE)
    if len(small := np.flatnonzero(connected & (sizes > ENUMERATED_SIZE) & ~large)):
        large[_bracket_small(blocks, small, settings, lower, upper, side)] = True

    work, done = np.diff(blocks.csr.indptr[blocks.offsets]).astype(np.int64), itertools.count()
    queue = np.flatnonzero(large)[np.argsort(-work[large], kind="stable")]

    def bracket_large(i: int) -> None:
        if settings.certify:
            announce("Certifying clusters", next(done) / len(queue))
        lower[i], upper[i], side[blocks.rows(i)], exact[i] = _bracket_large(blocks.block(i), settings)

    # A block that would keep one thread busy long after the others have finished takes all threads instead.
    alone = np.count_nonzero(work[queue] * thread_count() > 1.3 * work[queue].sum())
    for i in queue[:alone]:
        bracket_large(i)
    run_all(bracket_large, queue[alone:])
    return lower, upper, side, exact


def _cut_off_components(blocks: Blocks, side: np.ndarray) -> np.ndarray:
    """Return which blocks are connected. In the others, mark the lighter of the heaviest component and the rest."""
    labels, owners = block_components(blocks)
    connected = np.bincount(owners, minlength=blocks.count) == 1
    if not connected.all():
        masses = np.bincount(labels, blocks.csr.mass)
        by_mass = np.lexsort((masses, owners))
        heaviest = np.zeros(len(masses), bool)
        heaviest[by_mass[np.r_[np.diff(owners[by_mass]) != 0, True]]] = True
        rest_is_lighter = np.bincount(owners, masses * ~heaviest) <= np.bincount(owners, masses * heaviest)
        side[:] = ((heaviest != rest_is_lighter[owners]) & ~connected[owners])[labels]
    return connected


def _bracket_small(
    blocks: Blocks, small: np.ndarray, settings: _Settings, lower: np.ndarray, upper: np.ndarray, side: np.ndarray
) -> np.ndarray:
    """Return the blocks whose λ2 is too tiny for Cholesky."""
    chosen, rows = select_blocks(blocks, small)
    values, proved, vector = np.empty(len(small)), np.empty(len(small)), np.empty(len(rows))
    arguments = 0.0 if settings.certify else np.inf, settings.goal, settings.seed, values, proved, vector
    run_all(lambda which: small_gaps(chosen, which, *arguments), _timed_batches(chosen.sizes, np.arange(len(small))))
    side[rows], upper[small] = sweep_blocks(chosen, vector)
    lower[small] = proved / 2
    return small[~(proved >= 0.9 * values) & settings.certify]


def _bracket_large(csr: Csr, settings: _Settings) -> tuple[float, float, np.ndarray, bool]:
    engine, lower, exact = Engine(csr), np.nan, False
    estimate = engine.eigenpairs(1, ROUGH_TOL, settings.seed)
    if settings.certify:
        bound, estimate = engine.certify(estimate, settings.risk, settings.seed, goal=settings.goal)
        lower, exact = bound.value / 2, bound.failure == 0
    side, upper = sweep(csr, estimate.vectors[:, 0])
    return lower, upper, side, exact


def _timed_batches(sizes: np.ndarray, which: np.ndarray) -> list[np.ndarray]:
    return _batches(batch_cost(sizes), which, _BATCH_NANOSECONDS)


def _batches(costs: np.ndarray, which: np.ndarray, budget: float) -> list[np.ndarray]:
    """Share `which` into batches that cost about `budget`, the costliest first."""
    if len(which) == 0 or costs[which].sum() <= budget:
        return [which] if len(which) else []
    which = which[np.argsort(-costs[which], kind="stable")]
    return np.split(which, np.flatnonzero(np.diff(np.cumsum(costs[which]) // budget)) + 1)
