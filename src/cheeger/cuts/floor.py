"""The lower bound that comes with a single cut."""

from typing import NamedTuple

import numpy as np

from cheeger.cuts.batch import ENUMERATED_SIZE
from cheeger.cuts.bracket import FAILURE_PROBABILITY, Settings, blank_brackets, bracket, close_gaps
from cheeger.cuts.giants import find_giants, lift_sides
from cheeger.cuts.sweep import measure_sides
from cheeger.cuts.tighten import goal_of
from cheeger.graph.blocks import single_block, subgraph
from cheeger.graph.core import Graph
from cheeger.linalg.engine import Engine, engine_of


class Floor(NamedTuple):
    value: float
    failure: float  # The chance that it is wrong; 0 if it was proved without randomness.
    mask: np.ndarray  # The given cut, or a sparser one that was found on the way.


def conductance_floor(graph: Graph, mask: np.ndarray, seed: int, effort: float, min_side: float = 0.0) -> Floor:
    """Return a certified bound for all cuts whose sides have `min_side` of the volume. `mask` is one of those cuts."""
    active = graph.csr.mass > 0
    whole = single_block(graph.csr if active.all() else subgraph(graph.csr, active))
    if whole.csr.n <= ENUMERATED_SIZE:
        return Floor(float(bracket(whole, Settings(min_side=min_side)).lower[0]), 0.0, mask)
    giants = find_giants(whole, min_side)
    if giants.blocks.count == 0 or giants.blocks.csr.n == 1:
        return Floor(0.0, 0.0, mask)
    engine = engine_of(graph) if giants.blocks.csr is graph.csr else Engine(giants.blocks.csr)
    value, failure = engine.lower_bound(failure=FAILURE_PROBABILITY, seed=seed)

    found = blank_brackets(giants.blocks)
    found.lower[0] = value / 2
    found.side[:] = mask[active][giants.rows]
    found.upper[0] = min(measure_sides(giants.blocks, found.side, giants.floors)[0], 1.0)
    if effort > 0:  # Users of one cut want to know whether it is optimal, so no gap is too small to close.
        goal = goal_of(effort, 1, None)._replace(tolerance=0.0)
        close_gaps(giants.blocks, giants.floors, found.lower.copy(), found, goal, polish=False)
    side = lift_sides(whole, giants, found.side)
    if measure_sides(whole, side)[0] < measure_sides(whole, mask[active])[0]:
        mask = np.zeros(graph.n, bool)
        mask[active] = side
    return Floor(float(found.lower[0] * giants.discounts[0]), 0.0 if found.by_flow[0] else failure, mask)
