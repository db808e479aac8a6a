"""The end of an eigensolver's run: its vectors made orthonormal and measured in double precision."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from cheeger.linalg.lanes import DOUBLE, ONE, Width, double_rows, rows, zero
from cheeger.linalg.laplacian import Packed, laplacian_row
from cheeger.linalg.lobpcg import Lobpcg
from cheeger.linalg.panels import vertex_spans
from cheeger.runtime.calls import Span
from cheeger.runtime.programs import step

_MOST_OVERLAP = 1e-3
_PADDING = 16  # Numbers between the rows that different threads write, to keep them off one cache line.


class Eigenpairs(NamedTuple):
    """Ascending values from λ2 on, M-orthonormal vectors as columns, and the M^-1 norms of Lx - λMx."""

    values: np.ndarray
    vectors: np.ndarray
    residuals: np.ndarray


def ritz_pairs(run: Lobpcg, count: int, order: np.ndarray) -> Eigenpairs:
    """Return the run's first `count` vectors, with row i moved to `order[i]`, and their Rayleigh quotients."""
    laplacian = run.laplacian
    panels = run.vectors[: -(-count // len(run.width))]
    size = len(panels) * len(run.width)
    mix = _orthonormalizing_mix(run, panels, count)
    guesses = np.pad(run.values[:count], (0, size - count))
    vectors = np.empty((laplacian.n, count))
    spans = laplacian.spans(panels, 4 * len(panels))
    work = np.zeros((spans.count, 5, size + _PADDING))
    _export(spans, laplacian.packed(DOUBLE), panels, mix, guesses, order, vectors, work, run.width).run()
    errors, squares = work[:, :2, :count].sum(axis=0)
    values = np.maximum.accumulate(guesses[:count] + errors)
    changes = values - guesses[:count]
    return Eigenpairs(values, vectors, np.sqrt(np.maximum(squares - 2 * changes * errors + changes**2, 0)))


def _orthonormalizing_mix(run: Lobpcg, panels: np.ndarray, count: int) -> np.ndarray:
    """Return weights of the vectors, and in a last row of the constant. Each vector gives way only to lower ones."""
    laplacian = run.laplacian
    size = len(panels) * len(run.width)
    spans = vertex_spans(panels, count)
    sums = np.zeros((spans.count, count + 1 + _PADDING, size))
    _mass_products(spans, laplacian.csr.mass, panels, count, sums, run.width).run()
    products = sums[:, : count + 1, :count].sum(axis=0)
    means = products[count] / laplacian.total_mass
    gram = products[:count] - laplacian.total_mass * np.outer(means, means)
    scales = np.sqrt(run.values[:count])
    gram *= scales * scales[:, None]
    if not np.abs(gram - np.eye(count)).max() <= _MOST_OVERLAP:
        raise FloatingPointError("rounding made the eigenvectors dependent")
    mix = np.zeros((count + 1, size))
    mix[:count, :count] = scales[:, None] * lapack.dtrtri(lapack.dpotrf(gram)[0])[0]
    mix[count] = -means @ mix[:count]
    return mix


@step
def _mass_products(
    span: Span, mass: np.ndarray, panels: np.ndarray, count: int, sums: np.ndarray, width: Width
) -> None:
    """Add up X'MX for the first `count` columns, and in the next row 1'MX."""
    lanes = len(width)
    totals = rows(sums[span.piece], width)
    for u in range(span.start, span.stop):
        for panel in range(len(panels)):
            weighted = mass[u] * double_rows(panels[panel], width)[u]
            for column in range(count):
                totals[column * len(panels) + panel] += panels[column // lanes, u, column % lanes] * weighted
            totals[count * len(panels) + panel] += weighted


@step
def _export(
    span: Span,
    graph: Packed,
    panels: np.ndarray,
    mix: np.ndarray,
    values: np.ndarray,
    order: np.ndarray,
    vectors: np.ndarray,
    work: np.ndarray,
    width: Width,
) -> None:
    """Write the mixed vectors. Add x'r and r'M^-1 r to the first two rows of `work`, whose others are scratch."""
    count = vectors.shape[1]
    errors = work[span.piece, 0]
    squares = work[span.piece, 1]
    own = work[span.piece, 2]
    product = work[span.piece, 3]
    result = work[span.piece, 4]
    weights = rows(mix, width)
    for u in range(span.start, span.stop):
        for panel in range(len(panels)):
            given = double_rows(panels[panel], width)
            rows(own, width)[panel] = given[u]
            rows(product, width)[panel] = laplacian_row(graph, given, u)
        for panel in range(len(panels)):
            x = weights[count * len(panels) + panel]
            lx = zero(weights)
            for column in range(count):
                x += rows(own, ONE)[column] * weights[column * len(panels) + panel]
                lx += rows(product, ONE)[column] * weights[column * len(panels) + panel]
            residual = lx - graph.mass[u] * rows(values, width)[panel] * x
            rows(errors, width)[panel] += x * residual
            rows(squares, width)[panel] += (1 / graph.mass[u]) * residual * residual
            rows(result, width)[panel] = x
        for column in range(count):
            vectors[order[u], column] = result[column]
