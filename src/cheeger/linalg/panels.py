"""Steps on panels: n x width arrays that hold a few vectors side by side."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from cheeger.graph.blocks import group_by
from cheeger.graph.csr import INDEX
from cheeger.linalg.lanes import ONE, Precision, Width, double_rows, plus, row_cost, rows, width_of, zero
from cheeger.runtime.calls import Span
from cheeger.runtime.jit import inlined
from cheeger.runtime.programs import Program, Spans, edge_spans, serial, step

# Given two panels, it returns the steps that read the first and fill the second.
Preconditioner: TypeAlias = Callable[[np.ndarray, np.ndarray], Program]


def vertex_spans(panel: np.ndarray, passes: float = 1) -> Spans:
    return Spans(panel.shape[-2], passes * row_cost(panel))


def copy(source: np.ndarray, target: np.ndarray) -> Program:
    """Copy between contiguous arrays of any shape and precision."""
    return _copy(Spans(source.size, 0.5), source.reshape(-1), target.reshape(-1))


def converted(array: np.ndarray, precision: Precision) -> np.ndarray:
    if array.dtype == precision:
        return array
    result = np.empty(array.shape, precision)
    copy(array, result).run()
    return result


def scale(factors: np.ndarray, source: np.ndarray, target: np.ndarray) -> Program:
    """Multiply each row by its factor."""
    return _scale(vertex_spans(target), factors, source, target, width_of(target))


def gather(vertices: np.ndarray, whole: np.ndarray, part: np.ndarray) -> Program:
    """Set part = whole[vertices]."""
    return _gather(vertex_spans(part, 2), vertices, whole, part, width_of(part))


def scatter(vertices: np.ndarray, part: np.ndarray, whole: np.ndarray) -> Program:
    """Set whole[vertices] = part."""
    return _scatter(vertex_spans(part, 2), vertices, part, whole, width_of(part))


def column_norms(weights: np.ndarray, panel: np.ndarray) -> np.ndarray:
    """Return the root of each column's weighted sum of squares."""
    spans = vertex_spans(panel)
    squares = np.empty((spans.count, panel.shape[1]))
    _sum_squares(spans, weights, panel, squares, width_of(panel)).run()
    return np.sqrt(squares.sum(axis=0))


def projection(panel: np.ndarray, along: np.ndarray, duals: np.ndarray) -> Program:
    """Subtract along duals' panel, which leaves the panel orthogonal to `duals` if duals' along = I."""
    spans = vertex_spans(panel, along.shape[1])
    overlaps = np.empty((spans.count, along.shape[1], panel.shape[1]))
    width = width_of(panel)
    return (
        _find_overlaps(spans, duals, panel, overlaps, width)
        + _add_to_first(serial(), overlaps.reshape(spans.count, -1))
        + _subtract_multiples(spans, along, overlaps[0], panel, width)
    )


class Groups:
    """A partition of the rows, for sums over each group and for adding to all of its rows."""

    def __init__(self, labels: np.ndarray, count: int) -> None:
        offsets, self._members = group_by(labels, count)
        self._offsets = offsets.astype(INDEX)
        self._labels = labels.view(INDEX)

    def add_up(self, fine: np.ndarray, coarse: np.ndarray) -> Program:
        spans = edge_spans(self._offsets, row_cost(fine))
        return _add_up(spans, self._offsets, self._members, fine, coarse, width_of(fine))

    def spread(self, factor: float, coarse: np.ndarray, fine: np.ndarray) -> Program:
        """Add `factor` times its group's row to each row."""
        return _spread(vertex_spans(fine), self._labels, fine.dtype.type(factor), coarse, fine, width_of(fine))


@inlined
def take_sums(sums: np.ndarray) -> tuple[float, float]:
    """Add up the two numbers that each piece of a step has left in its row, and clear them."""
    first = 0.0
    second = 0.0
    for piece in range(len(sums)):
        first += sums[piece, 0]
        second += sums[piece, 1]
        sums[piece, 0] = sums[piece, 1] = 0.0
    return first, second


@step
def _copy(span: Span, source: np.ndarray, target: np.ndarray) -> None:
    for i in range(span.start, span.stop):
        target[i] = source[i]


@step
def _scale(span: Span, factors: np.ndarray, source: np.ndarray, target: np.ndarray, width: Width) -> None:
    given = rows(source, width)
    out = rows(target, width)
    for u in range(span.start, span.stop):
        out[u] = factors[u] * given[u]


@step
def _gather(span: Span, vertices: np.ndarray, whole: np.ndarray, part: np.ndarray, width: Width) -> None:
    given = rows(whole, width)
    out = rows(part, width)
    for row in range(span.start, span.stop):
        out[row] = given[vertices[row]]


@step
def _scatter(span: Span, vertices: np.ndarray, part: np.ndarray, whole: np.ndarray, width: Width) -> None:
    given = rows(part, width)
    out = rows(whole, width)
    for row in range(span.start, span.stop):
        out[vertices[row]] = given[row]


@step
def _sum_squares(span: Span, weights: np.ndarray, panel: np.ndarray, squares: np.ndarray, width: Width) -> None:
    x = double_rows(panel, width)
    total = zero(x)
    for u in range(span.start, span.stop):
        total = plus(total, weights[u] * x[u] * x[u])
    rows(squares, width)[span.piece] = total


@step
def _find_overlaps(span: Span, duals: np.ndarray, panel: np.ndarray, overlaps: np.ndarray, width: Width) -> None:
    x = double_rows(panel, width)
    totals = rows(overlaps[span.piece], width)
    for column in range(duals.shape[1]):
        totals[column] = zero(totals)
    for u in range(span.start, span.stop):
        own = x[u]
        for column in range(duals.shape[1]):
            totals[column] += duals[u, column] * own


@step
def _add_to_first(_: Span, table: np.ndarray) -> None:
    first = rows(table, ONE)
    for row in range(1, len(table)):
        for column in range(table.shape[1]):
            first[column] += table[row, column]


@step
def _subtract_multiples(span: Span, along: np.ndarray, multiples: np.ndarray, panel: np.ndarray, width: Width) -> None:
    x = double_rows(panel, width)
    factors = rows(multiples, width)
    for u in range(span.start, span.stop):
        total = zero(x)
        for column in range(along.shape[1]):
            total = plus(total, along[u, column] * factors[column])
        x[u] -= total


@step
def _add_up(
    span: Span,
    offsets: np.ndarray,
    members: np.ndarray,
    fine: np.ndarray,
    coarse: np.ndarray,
    width: Width,
) -> None:
    given = rows(fine, width)
    totals = rows(coarse, width)
    for group in range(span.start, span.stop):
        total = zero(totals)
        for place in range(offsets[group], offsets[group + 1]):
            total += given[members[place]]
        totals[group] = total


@step
def _spread(span: Span, labels: np.ndarray, factor: float, coarse: np.ndarray, fine: np.ndarray, width: Width) -> None:
    given = rows(coarse, width)
    x = rows(fine, width)
    for u in range(span.start, span.stop):
        x[u] += factor * given[labels[u]]
