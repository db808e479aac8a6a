"""What holds each cluster together, in the order of the graph's own vertices."""

from concurrent.futures import Executor

import numpy as np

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


def inside_splits(graph: Graph, labels: np.ndarray, keep_degrees: bool) -> Splits:
    blocks = _clusters(graph, labels, keep_degrees)
    splits = find_splits(blocks)
    return splits._replace(side=_per_vertex(graph, blocks, splits.side))


def within_sides(
    graph: Graph, labels: np.ndarray, keep_degrees: bool, side: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Return `weakest_within_sides` for the clusters marked in `wanted`, and NaN for the others."""
    within = np.full(len(wanted), np.nan)
    if wanted.any():
        numbers = np.append(np.where(wanted, np.cumsum(wanted) - 1, -1), -1)
        blocks = _clusters(graph, numbers[labels], keep_degrees)
        within[wanted] = weakest_within_sides(blocks, side[blocks.vertices])
    return within


def _clusters(graph: Graph, labels: np.ndarray, keep_degrees: bool) -> Blocks:
    return split(graph.csr, labels, int(labels.max()) + 1, None if keep_degrees else graph.loops)


def _per_vertex(graph: Graph, blocks: Blocks, rows: np.ndarray) -> np.ndarray:
    mask = np.zeros(graph.n, bool)
    mask[blocks.vertices] = rows
    return mask
