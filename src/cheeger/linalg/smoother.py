"""Symmetric Gauss-Seidel on the lower triangle alone, in pieces that run in parallel.

An edge between two pieces is relaxed as in Jacobi's method. The cycle stays symmetric and positive semidefinite, because
the splitting's M + M' - L is then D plus those edges' weights, which is diagonally dominant.
"""

from typing import NamedTuple

import numpy as np

from cheeger.graph.csr import INDEX, Csr
from cheeger.linalg.lanes import Width, rows, zero
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import pieces


class Triangle(NamedTuple):
    """The rows `start:stop` of a graph: their edges to earlier rows of the piece, and a list of those that leave it."""

    start: int
    stop: int
    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    inverse_degrees: np.ndarray
    crossing_ends: np.ndarray
    crossing_weights: np.ndarray


def smoothing_ranges(csr: Csr) -> list[tuple[int, int]]:
    """Fewer pieces than other kernels use: every edge between two of them weakens the smoother."""
    return pieces(csr.indptr, most=2 if csr.arcs < 20_000_000 else 8)


def triangle(csr: Csr, start: int, stop: int) -> Triangle:
    arcs = int(csr.indptr[stop] - csr.indptr[start])
    inner, crossing = arcs // 2 + 1, (arcs if stop - start < csr.n else 0) + 1
    out = Triangle(
        start, stop, np.zeros(stop - start + 1, INDEX), np.empty(inner, INDEX), np.empty(inner), np.empty(stop - start),
        np.empty((crossing, 2), INDEX), np.empty(crossing),
    )  # fmt: skip
    crossing = _fill_triangle(csr, out)
    return out._replace(crossing_ends=out.crossing_ends[:crossing], crossing_weights=out.crossing_weights[:crossing])


@kernel
def _fill_triangle(csr: Csr, out: Triangle) -> int:
    indptr, indices, weights, _ = csr
    start, stop, out_indptr, out_indices, out_weights, inverse_degrees, crossing_ends, crossing_weights = out
    inner = crossing = 0
    for u in range(start, stop):
        degree = 0.0
        for arc in range(indptr[u], indptr[u + 1]):
            v, weight = indices[arc], weights[arc]
            degree += weight
            out_indices[inner], out_weights[inner] = v, weight
            inner += (start <= v) & (v < u)
            crossing_ends[crossing, 0], crossing_ends[crossing, 1], crossing_weights[crossing] = u, v, weight
            crossing += (v < start) | (v >= stop)
        out_indptr[u - start + 1] = inner
        inverse_degrees[u - start] = 1 / degree if degree > 0 else 0.0
    return crossing


@kernel
def relax(
    piece: Triangle, forward: bool, right_side: np.ndarray, solution: np.ndarray, spill: np.ndarray, width: Width
) -> None:
    """Make one pass, in which each updated vertex also adds its pull on its earlier neighbours to `spill`.

    Forward, the pass starts from zero and `spill` ends as the residual. Backward, `spill` is also the right-hand side,
    so each vertex meets the new values of its later neighbours.
    """
    start, stop, indptr, indices, weights, inverse_degrees, _, _ = piece
    b, x, pull = rows(right_side, width), rows(solution, width), rows(spill, width)
    for step in range(stop - start):
        row = np.uint32(step if forward else stop - start - 1 - step)
        u, first, last = start + row, indptr[row], indptr[row + 1]
        value = b[u]
        for arc in range(first, last):
            value += weights[arc] * x[indices[arc]]
        value *= inverse_degrees[row]
        x[u], pull[u] = value, zero(width)
        for arc in range(first, last):
            pull[indices[arc]] += weights[arc] * value


@kernel
def pull_across(piece: Triangle, solution: np.ndarray, spill: np.ndarray, width: Width) -> None:
    """Add the pull of the other pieces' vertices to `spill`."""
    x, pull, ends, weights = rows(solution, width), rows(spill, width), piece.crossing_ends, piece.crossing_weights
    for edge in range(len(weights)):
        pull[ends[edge, 0]] += weights[edge] * x[ends[edge, 1]]
