"""Lower and upper bounds on the conductance of many graphs at once.

A block's cut depends only on its own arrays and the seed, so blocks can be shared out in any way.
"""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from cheeger.cuts.batch import BATCHED_SIZE, ENUMERATED_SIZE, enumerate_cuts, small_gaps
from cheeger.cuts.schedule import for_each_batch, for_each_block, remotely
from cheeger.cuts.sweep import sweep, sweep_blocks
from cheeger.graph.blocks import Blocks, block_components, select_blocks
from cheeger.graph.csr import Csr
from cheeger.linalg.engine import ROUGH_TOL, Engine
from cheeger.runtime.threads import serial_blas

FAILURE_PROBABILITY = 1e-9


class Brackets(NamedTuple):
    lower: np.ndarray  # Per block: certified, or NaN.
    upper: np.ndarray  # Per block: the conductance of `side`.
    side: np.ndarray  # Per row: on the lighter side of its block's weakest known cut.
    exact: np.ndarray  # Per block: the lower bound used no randomness.
    failure_probability: float  # For all lower bounds together.


class _Settings(NamedTuple):
    certify: bool
    seed: int
    risk: float = 0.0  # Per block.
    goal: float = 0.0  # The bound on λ2 that would decide a threshold.


def bracket(
    blocks: Blocks, *, certify: bool = True, failure: float = FAILURE_PROBABILITY, seed: int = 0,
    threshold: float | None = None, executor: Executor | None = None,
) -> Brackets:  # fmt: skip
    """Bound every block's conductance. A lower bound that can reach `threshold` with more effort does."""
    risk = failure / max(1, int(np.count_nonzero(blocks.sizes > ENUMERATED_SIZE)))
    settings = _Settings(certify, seed, risk, 2 * (threshold or 0.0) * (1 + 1e-6))
    if executor is None:
        found = _bracket(blocks, settings)
    else:
        found = _blank(blocks)
        for which, rows, part in remotely(executor, _bracket, blocks, settings):
            found.lower[which], found.upper[which], found.side[rows], found.exact[which], _ = part
    if not certify:
        return found._replace(lower=np.full(blocks.count, np.nan), exact=np.zeros(blocks.count, bool))
    return found._replace(failure_probability=0.0 if found.exact.all() else failure)


def forecast(blocks: Blocks, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the best lower bound that `bracket` could prove for each block, unproved, and the weakest cuts."""
    found = _bracket(blocks, _Settings(False, seed))
    return found.lower * np.where(blocks.sizes > ENUMERATED_SIZE, 1 - 2 * ROUGH_TOL, 1), found.side


def _blank(blocks: Blocks) -> Brackets:
    return Brackets(
        np.ones(blocks.count), np.ones(blocks.count), np.zeros(blocks.csr.n, bool), np.ones(blocks.count, bool), 0.0
    )


@serial_blas()
def _bracket(blocks: Blocks, settings: _Settings) -> Brackets:
    """Without certificates, `lower` holds estimates of λ2 / 2."""
    found, sizes = _blank(blocks), blocks.sizes
    connected = _cut_off_components(blocks, found.side)
    found.lower[~connected] = found.upper[~connected] = 0.0

    tiny = np.flatnonzero(connected & (sizes > 1) & (sizes <= ENUMERATED_SIZE))
    for_each_batch(lambda which: enumerate_cuts(blocks, which, *found[:3]), blocks, tiny)

    large = connected & (sizes > BATCHED_SIZE)
    if len(small := np.flatnonzero(connected & (sizes > ENUMERATED_SIZE) & ~large)):
        large[_bracket_small(blocks, small, settings, found)] = True

    def bracket_large(i: int) -> None:
        bounds = _bracket_large(blocks.block(i), settings)
        found.lower[i], found.upper[i], found.side[blocks.rows(i)], found.exact[i] = bounds

    for_each_block(bracket_large, blocks, np.flatnonzero(large), "Certifying clusters" if settings.certify else None)
    return found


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


def _bracket_small(blocks: Blocks, small: np.ndarray, settings: _Settings, found: Brackets) -> np.ndarray:
    """Return the blocks that Cholesky could not settle, because λ2 is tiny or was overestimated."""
    chosen, rows = select_blocks(blocks, small)
    values, proved, vector = np.empty(len(small)), np.zeros(len(small)), np.empty(len(rows))
    arguments = settings.certify, settings.goal, settings.seed, values, proved, vector
    for_each_batch(lambda which: small_gaps(chosen, which, *arguments), chosen, np.arange(len(small)))
    found.side[rows], found.upper[small] = sweep_blocks(chosen, vector)
    found.lower[small] = (proved if settings.certify else values) / 2
    return small[~(proved >= 0.9 * values) & settings.certify]


def _bracket_large(csr: Csr, settings: _Settings) -> tuple[float, float, np.ndarray, bool]:
    engine = Engine(csr)
    estimate = engine.eigenpairs(1, ROUGH_TOL, settings.seed)
    gap, failure = float(estimate.values[0]), 1.0
    if settings.certify:
        (gap, failure), estimate = engine.certify(estimate, settings.risk, settings.seed, goal=settings.goal)
    side, upper = sweep(csr, estimate.vectors[:, 0])
    return gap / 2, upper, side, failure == 0
