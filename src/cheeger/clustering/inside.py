"""What holds each cluster together, in the order of the graph's own vertices."""

from concurrent.futures import Executor

import numpy as np

from cheeger.clustering.verdicts import could_split, needs_sides
from cheeger.cuts.bracket import FAILURE_PROBABILITY, Brackets, Settings, bracket
from cheeger.cuts.branches import Splits, find_splits, weakest_within_sides
from cheeger.graph.blocks import Blocks, split
from cheeger.graph.core import Graph


def inside_bounds(
    graph: Graph,
    labels: np.ndarray,
    keep_degrees: bool,
    settings: Settings,
    failure: float = FAILURE_PROBABILITY,
    executor: Executor | None = None,
) -> Brackets:
    blocks = _clusters(graph, labels, keep_degrees)
    found = bracket(blocks, settings, failure, executor)
    splits = found.splits and found.splits._replace(side=_per_vertex(graph, blocks, found.splits.side))
    return found._replace(side=_per_vertex(graph, blocks, found.side), splits=splits)


def complete_splits(
    graph: Graph, labels: np.ndarray, keep_degrees: bool, known: Splits | None, outside: np.ndarray, lower: np.ndarray
) -> Splits:
    """Seek the splits that are not `known`, and the cuts within their sides, wherever they could change a verdict.

    `lower` has lower bounds on the splits' conductances, or NaN.
    """
    k = len(outside)
    side = np.zeros(graph.n, bool) if known is None else known.side.copy()
    conductance = np.full(k, np.nan) if known is None else known.conductance.copy()

    def some(wanted: np.ndarray) -> Blocks:
        numbers = np.append(np.where(wanted, np.cumsum(wanted) - 1, -1), -1)
        return _clusters(graph, numbers[labels], keep_degrees)

    if (wanted := np.isnan(conductance) & could_split(outside, lower)).any():
        blocks = some(wanted)
        side[blocks.vertices], conductance[wanted], _ = find_splits(blocks)
    within = np.full(k, np.nan)
    if (wanted := needs_sides(outside, conductance)).any():
        blocks = some(wanted)
        within[wanted] = weakest_within_sides(blocks, side[blocks.vertices])
    return Splits(side, conductance, within)


def _clusters(graph: Graph, labels: np.ndarray, keep_degrees: bool) -> Blocks:
    return split(graph.csr, labels, int(labels.max()) + 1, None if keep_degrees else graph.loops)


def _per_vertex(graph: Graph, blocks: Blocks, rows: np.ndarray) -> np.ndarray:
    mask = np.zeros(graph.n, bool)
    mask[blocks.vertices] = rows
    return mask
