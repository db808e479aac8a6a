"""Closing the gap between a block's bounds, by routing flows for as long as that can help."""

from typing import NamedTuple

import numpy as np

from cheeger.cuts.routing import SWEEP, SWEEP_START, route, start_routing_in_driver
from cheeger.cuts.schedule import for_each_batch
from cheeger.cuts.sweep import side_conductance
from cheeger.graph.blocks import Blocks, counted_block_view
from cheeger.runtime.jit import driver
from cheeger.runtime.threads import interruptibly

_MOST_ROUNDS = 96  # At effort 1. Nearly three times as many would narrow the gaps by 4%.
_FEWEST_ROUNDS = 8
_WORK = 1_200_000  # Between those, rounds times the block's size.
_VERTEX_SIZE = 4  # In arcs.
_UNDECIDED = 4  # Times as many rounds for a block that a threshold has not yet decided.
_NANOSECONDS = 12  # Per round and unit of size.
_GOOD_ENOUGH = 0.3  # The relative gap that is not worth the last round. Earlier rounds settle for less, in proportion.
_EFFICIENCY = 0.15  # Of what a root's edges could carry, about what a round gains.
_WARMING_UP = 8  # Rounds before progress is judged.
OPTIMAL = 1e-6  # Bounds that differ by less than this, relatively, have met. The margin for rounding is far less.


class Goal(NamedTuple):
    """When to stop routing."""

    effort: float
    thresholds: np.ndarray  # Stop once a block is proved above its own, or cut below it. NaN for none.
    tolerance: float  # The gap that the last round is not worth.


def goal_of(effort: float, count: int, thresholds: np.ndarray | None) -> Goal:
    if thresholds is not None:
        return Goal(_UNDECIDED * effort, thresholds, 0.0)
    return Goal(effort, np.full(count, np.nan), _GOOD_ENOUGH / max(effort, 1.0))


def round_budget(blocks: Blocks, effort: float) -> np.ndarray:
    """Return the most rounds for each block, which depends on its own size alone."""
    return (effort * np.clip(_WORK / _sizes(blocks), _FEWEST_ROUNDS, _MOST_ROUNDS)).astype(np.int64)


def within_reach(blocks: Blocks, goal: Goal) -> np.ndarray:
    """Return about the highest bound that the rounds could prove for each block.

    A flow must squeeze all the mass through its root's edges, so each round adds at most that root's share of the
    volume to the bound. That rules out large expanders, for which the eigenvalue is the better bound anyway.
    """
    mass, starts = blocks.csr.mass, blocks.offsets[:-1]
    share = np.maximum.reduceat(mass, starts) / np.add.reduceat(mass, starts)
    return _EFFICIENCY * round_budget(blocks, goal.effort) * share


def worth_routing(blocks: Blocks, known: np.ndarray, upper: np.ndarray, goal: Goal) -> np.ndarray:
    """Mark the blocks whose `known` lower bound leaves a gap that flows could narrow."""
    decided = (known >= goal.thresholds) | (upper < goal.thresholds)
    return (within_reach(blocks, goal) > np.fmax(known, goal.thresholds)) & ~decided & (upper > known * (1 + OPTIMAL))


def tighten(
    blocks: Blocks,
    which: np.ndarray,
    floors: np.ndarray,
    known: np.ndarray,
    upper: np.ndarray,
    side: np.ndarray,
    goal: Goal,
) -> np.ndarray:
    """Route in the connected blocks `which`, and return each block's flow bound, or 0.

    A sparser cut found on the way goes into `upper` and `side`. Only cuts whose sides have the block's floor of mass
    count. `known` has the lower bounds to beat.
    """
    proved = np.zeros(blocks.count)
    rounds = round_budget(blocks, goal.effort)
    work = rounds * _sizes(blocks)

    def job(batch: np.ndarray) -> None:
        arguments = blocks, batch, floors, rounds, goal, known, proved, upper, side
        interruptibly(int(work[batch].sum()), _tighten_blocks, *arguments)

    for_each_batch(job, which, _NANOSECONDS * work[which])
    return proved


def _sizes(blocks: Blocks) -> np.ndarray:
    return np.diff(blocks.csr.indptr[blocks.offsets]) + _VERTEX_SIZE * blocks.sizes


@driver
def _tighten_blocks(
    blocks: Blocks,
    which: np.ndarray,
    floors: np.ndarray,
    rounds: np.ndarray,
    goal: Goal,
    known: np.ndarray,
    proved: np.ndarray,
    upper: np.ndarray,
    sides: np.ndarray,
) -> None:
    for block in which:
        start, stop = blocks.offsets[block], blocks.offsets[block + 1]
        csr = counted_block_view(blocks.csr, start, stop)
        network, state = start_routing_in_driver(csr, floors[block])
        threshold = goal.thresholds[block]
        side = np.empty(stop - start, np.bool_)
        for done in range(1, rounds[block] + 1):
            proved[block] = max(proved[block], route(network, state))
            if state.figures[SWEEP] < upper[block] * (1 - OPTIMAL):
                for place in range(len(side)):
                    side[state.order[place]] = place >= state.figures[SWEEP_START]
                conductance = side_conductance(csr, side)
                if conductance < upper[block]:
                    upper[block] = conductance
                    for u in range(len(side)):
                        sides[start + u] = side[u]

            spent = done / rounds[block]
            closed = upper[block] <= max(proved[block], known[block]) * (1 + OPTIMAL + goal.tolerance * spent)
            decided = proved[block] >= threshold or upper[block] < threshold
            # The bound grows no faster than the rounds do.
            wanted = threshold if threshold > 0 else known[block]
            hopeless = done >= _WARMING_UP and 2 * proved[block] < wanted * spent
            if closed or decided or hopeless:
                break
