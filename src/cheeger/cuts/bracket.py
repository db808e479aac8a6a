"""Lower and upper bounds on the conductance of many graphs at once.

A block's bounds depend only on its own arrays and the settings, so blocks can be shared out in any way.
"""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from cheeger.cuts.batch import BATCHED_SIZE, ENUMERATED_SIZE, batch_cost, enumerate_cuts, small_gaps
from cheeger.cuts.branches import Splits, branch_cuts, find_splits
from cheeger.cuts.giants import Giants, find_giants, lift_sides
from cheeger.cuts.polish import polished_sides
from cheeger.cuts.schedule import for_each_batch, for_each_block, remotely
from cheeger.cuts.sweep import measure_sides, sweep_blocks
from cheeger.cuts.tighten import Goal, goal_of, tighten, worth_routing
from cheeger.graph.blocks import Blocks, select_blocks, single_block
from cheeger.linalg.engine import ROUGH_TOL, Engine
from cheeger.runtime.arguments import effort_level, fraction
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import serial_blas

FAILURE_PROBABILITY = 1e-9
_SPLIT_AT_ONCE = 50_000  # Arcs.
_PROVABLE = 0.9  # Of an eigenvalue's estimate: what a certificate reaches when it has no threshold to aim at.


class Brackets(NamedTuple):
    lower: np.ndarray  # Per block: certified, or NaN.
    upper: np.ndarray  # Per block: the conductance of `side`, or 1 if that is empty.
    side: np.ndarray  # Per row: on the lighter side of its block's weakest known cut.
    exact: np.ndarray  # Per block: the lower bound used no randomness.
    by_flow: np.ndarray  # Per block: the lower bound comes from flows.
    failure_probability: float = 0.0  # For all lower bounds together.
    splits: Splits | None = None


class Settings(NamedTuple):
    """What to find out about each block."""

    certify: bool = True
    seed: int = 0
    effort: float = 0.0  # A multiple of the usual work on flows and better cuts.
    threshold: float | None = None  # Work stops once a block is known to be above or below it.
    min_side: float = 0.0  # Only cuts whose lighter side has this share of the block's mass count.
    splits: bool = False  # Whether to find those too.

    @property
    def phi(self) -> float:
        """The threshold, or 0."""
        return self.threshold or 0.0


def checked_settings(
    certify: bool, seed: int, effort: float, threshold: float | None = None, min_side: float = 0.0
) -> Settings:
    """Return the settings that a user asked for, or raise `ValueError` if `effort` or `min_side` is out of range."""
    return Settings(
        certify, seed, effort_level(effort), threshold, fraction(min_side, "min_side", 0.5, allow_zero=True)
    )


def bracket(
    blocks: Blocks, settings: Settings, failure: float = FAILURE_PROBABILITY, executor: Executor | None = None
) -> Brackets:
    """Bound every block's conductance, by the best of enumeration, eigenvalue and flow."""
    risk = failure / max(1, int(np.count_nonzero(blocks.sizes > ENUMERATED_SIZE)))
    if executor is None:
        found = _bracket(blocks, settings, risk)
    else:
        found = blank_brackets(blocks)
        splits = Splits(found.side.copy(), found.upper.copy())
        for which, rows, part in remotely(executor, _bracket, blocks, settings, risk):
            _enter(found, which, rows, part)
            if settings.splits:
                splits.side[rows] = part.splits.side
                splits.conductance[which] = part.splits.conductance
        found = found._replace(splits=splits if settings.splits else None)
    if not settings.certify:
        nothing = np.zeros(blocks.count, bool)
        return found._replace(lower=np.full(blocks.count, np.nan), exact=nothing, by_flow=nothing)
    return found._replace(failure_probability=0.0 if found.exact.all() else failure)


def forecast(blocks: Blocks, settings: Settings) -> Brackets:
    """Like `bracket` with a threshold, but eigenvalues are only estimated, and a little low."""
    return _bracket(blocks, settings._replace(certify=False), 0.0)


def blank_brackets(blocks: Blocks) -> Brackets:
    count = blocks.count
    return Brackets(
        np.ones(count), np.ones(count), np.zeros(blocks.csr.n, bool), np.ones(count, bool), np.zeros(count, bool)
    )


def _enter(found: Brackets, which: np.ndarray, rows: np.ndarray, part: Brackets) -> None:
    found.lower[which] = part.lower
    found.upper[which] = part.upper
    found.side[rows] = part.side
    found.exact[which] = part.exact
    found.by_flow[which] = part.by_flow


@serial_blas()
def _bracket(blocks: Blocks, settings: Settings, risk: float) -> Brackets:
    """`risk` is the chance of a false bound that each block may take."""
    found = blank_brackets(blocks)
    splits = find_splits(blocks, _worth_splitting_now(blocks, settings)) if settings.splits else None
    if blocks.count == 0:
        return found._replace(splits=splits)
    giants = find_giants(blocks, settings.min_side)
    found.lower[:] = 0.0
    if giants.blocks.count:
        hint = None if splits is None else splits.side[giants.rows]
        _enter(found, giants.owners, giants.rows, _bracket_giants(giants, hint, settings, risk))
    if giants.blocks is not blocks:
        found.lower[giants.owners] *= giants.discounts
        found.side[:] = lift_sides(blocks, giants, found.side[giants.rows])
        found.upper[:] = np.minimum(measure_sides(blocks, found.side), 1)
    found.lower[:] = np.minimum(found.lower, found.upper)
    return found._replace(splits=splits)


def _worth_splitting_now(blocks: Blocks, settings: Settings) -> np.ndarray:
    """Mark the blocks whose split may cheaply improve the upper bound. The others wait until a verdict needs them."""
    arcs = np.diff(blocks.csr.indptr[blocks.offsets])
    return (blocks.sizes > ENUMERATED_SIZE) & (arcs <= _SPLIT_AT_ONCE) & (settings.effort > 0)


def _bracket_giants(giants: Giants, hint: np.ndarray | None, settings: Settings, risk: float) -> Brackets:
    blocks, floors = giants.blocks, giants.floors
    found, sizes = blank_brackets(blocks), blocks.sizes
    tiny = np.flatnonzero((sizes > 1) & (sizes <= ENUMERATED_SIZE))
    for_each_batch(lambda which: enumerate_cuts(blocks, which, floors, *found[:3]), tiny, batch_cost(sizes[tiny]))
    if len(which := np.flatnonzero(sizes > ENUMERATED_SIZE)):
        chosen, rows = select_blocks(blocks, which)
        # A giant must clear the threshold by what its strays will cost.
        thresholds = settings.phi / np.maximum(giants.discounts[which], 1e-300)
        part, expected = _by_eigenvalues(chosen, floors[which], thresholds, settings, risk)
        if hint is not None:
            _adopt(chosen, floors[which], hint[rows], part)
        if settings.min_side > 0:
            _adopt(chosen, floors[which], branch_cuts(chosen, floors[which]), part)
        if settings.effort > 0:
            known = expected if settings.threshold is None else part.lower
            goal = goal_of(settings.effort, chosen.count, None if settings.threshold is None else thresholds)
            close_gaps(chosen, floors[which], known, part, goal)
        _enter(found, which, rows, part)
    return found


def close_gaps(
    blocks: Blocks,
    floors: np.ndarray,
    known: np.ndarray,
    found: Brackets,
    goal: Goal,
    polish: bool = True,
) -> None:
    """Improve the cuts and lower bounds of connected blocks, in place. `known` has the lower bounds to beat."""

    def improve(which: np.ndarray) -> None:
        if polish and len(which):
            _adopt(blocks, floors, polished_sides(blocks, which, found.side), found)

    improve(np.flatnonzero(worth_routing(blocks, known, found.upper, goal) & (found.upper < 1)))
    before = found.upper.copy()
    announce("Routing flows")
    which = np.flatnonzero(worth_routing(blocks, known, found.upper, goal))
    proved = tighten(blocks, which, floors, known, found.upper, found.side, goal)
    improve(
        np.flatnonzero((found.upper < before) & worth_routing(blocks, np.maximum(known, proved), found.upper, goal))
    )
    found.by_flow[:] = proved > found.lower
    found.exact[:] |= found.by_flow
    found.lower[:] = np.maximum(found.lower, proved)


def _adopt(blocks: Blocks, floors: np.ndarray, side: np.ndarray, found: Brackets) -> None:
    """Take each of these cuts that counts and is sparser than the known one."""
    conductances = measure_sides(blocks, side, floors)
    better = conductances < found.upper
    found.upper[better] = conductances[better]
    np.copyto(found.side, side, where=np.repeat(better, blocks.sizes))


def _by_eigenvalues(
    blocks: Blocks, floors: np.ndarray, thresholds: np.ndarray, settings: Settings, risk: float
) -> tuple[Brackets, np.ndarray]:
    """Return half of λ2 and the Fiedler vector's sweep cut. Also return the bound that the estimate promises.

    A bound that can reach its threshold with a sharper certificate does. Without certificates, it is an estimate.
    """
    found = blank_brackets(blocks)
    goals = 2 * thresholds * (1 + 1e-6)
    estimates = np.empty(blocks.count)
    large = blocks.sizes > BATCHED_SIZE
    if len(small := np.flatnonzero(~large)):
        chosen, rows = select_blocks(blocks, small)
        values, proved, vector = np.empty(len(small)), np.zeros(len(small)), np.empty(len(rows))
        arguments = settings.certify, goals[small], settings.seed, values, proved, vector
        for_each_batch(
            lambda which: small_gaps(chosen, which, *arguments), np.arange(len(small)), batch_cost(chosen.sizes)
        )
        found.side[rows], found.upper[small] = sweep_blocks(chosen, vector, floors[small])
        found.lower[small] = proved / 2
        estimates[small] = values / 2
        # Cholesky fails if λ2 is tiny or was overestimated.
        large[small] = ~(proved >= _PROVABLE * values) & settings.certify

    def bracket_large(i: int) -> None:
        csr = blocks.block(i)
        engine = Engine(csr)
        estimate = engine.eigenpairs(1, ROUGH_TOL, settings.seed)
        if settings.certify:
            bound, estimate = engine.certify(estimate, risk, settings.seed, goal=goals[i])
            found.lower[i] = bound.value / 2
            found.exact[i] = bound.failure == 0
        estimates[i] = estimate.values[0] / 2
        side, upper = sweep_blocks(single_block(csr), estimate.vectors[:, 0], floors[i : i + 1])
        found.side[blocks.rows(i)] = side
        found.upper[i] = upper[0]

    for_each_block(bracket_large, blocks, np.flatnonzero(large), "Certifying clusters" if settings.certify else None)
    found.upper[:] = np.minimum(found.upper, 1)
    if not settings.certify:
        found.lower[:] = estimates * (1 - 2 * ROUGH_TOL)
    return found, _PROVABLE * estimates
