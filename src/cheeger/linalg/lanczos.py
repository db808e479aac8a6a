"""Lanczos' method for λ2. On a well-connected graph no preconditioner helps, and nothing needs fewer products."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from cheeger.linalg.lanes import DOUBLE, ONE, plus, rows
from cheeger.linalg.laplacian import Laplacian, Packed, centered, laplacian_row
from cheeger.linalg.panels import take_sums
from cheeger.runtime.calls import Span
from cheeger.runtime.programs import Spans, edge_spans, serial, step
from cheeger.runtime.threads import MOST_PIECES

_CHECK_EVERY = 3
_LEAST_STEPS = 16
_MOST_STEPS = 5000
_EXHAUSTED = 1e-7  # A new vector this much shorter than the first product is rounding.


class _Recurrence(NamedTuple):
    """The vectors stay unnormalised; each step applies the scale that the last one measured."""

    vectors: np.ndarray  # The last two, which swap roles at each step.
    basis: np.ndarray  # All of them, normalised and times M^1/2, which keeps them within single precision.
    diagonal: np.ndarray
    lengths: np.ndarray  # Of each vector. After the first two, they are the tridiagonal matrix's other entries.
    means: np.ndarray  # Of the current vector and of its product, by mass.
    steps: np.ndarray  # One entry: how many have been taken.
    sums: np.ndarray  # Two for each piece.


def lanczos(laplacian: Laplacian, start: np.ndarray, tol: float, floor: float) -> tuple[np.ndarray, bool]:
    """Return an approximate Fiedler vector, and whether its eigenvalue reached `tol`.

    It gives up as soon as it knows that λ2 is under `floor`. The basis is kept in single precision, which is ample for
    the final sum, and a basis that outgrows its memory restarts from the best vector.
    """
    csr = laplacian.csr
    longest = max(48, min(1000, max(6 * csr.arcs, 200_000_000) // csr.n))
    basis = np.empty((longest, csr.n), np.float32)
    vector = start
    for _ in range(_MOST_STEPS // longest):
        weights, value, converged = _run(laplacian, vector, basis, tol, floor)
        vector = (weights.astype(np.float32) @ basis[: len(weights)]) / np.sqrt(csr.mass)
        if converged or value < floor:
            break
    return centered(vector, csr.mass), converged and value >= floor


def _run(
    laplacian: Laplacian, start: np.ndarray, basis: np.ndarray, tol: float, floor: float
) -> tuple[np.ndarray, float, bool]:
    """Return the lowest Ritz vector's coefficients in the basis, its value, and whether that has converged."""
    graph = laplacian.packed(DOUBLE)
    longest = len(basis)
    state = _Recurrence(
        vectors=np.zeros((2, laplacian.n)),
        basis=basis,
        diagonal=np.empty(longest),
        lengths=np.ones(longest + 2),
        means=np.zeros(2),
        steps=np.zeros(1, np.int64),
        sums=np.zeros((MOST_PIECES, 2)),
    )
    state.vectors[0] = centered(start, graph.mass)
    state.lengths[1] = np.sqrt(graph.mass @ state.vectors[0] ** 2)
    iteration = (
        _multiply(edge_spans(graph.indptr), graph, state)
        + _note_product(serial(), state, laplacian.total_mass)
        + _orthogonalize(Spans(laplacian.n, 3), graph.mass, state)
        + _note_length(serial(), state, laplacian.total_mass)
    )
    history = []
    while True:
        iteration.run(_CHECK_EVERY)
        steps = int(state.steps[0])
        length = state.lengths[steps + 1]
        value, weights = _lowest(state.diagonal[:steps], state.lengths[2 : steps + 1])
        history.append(value)
        # Ritz values pause before each new descent, so the last quarter of the run must have been still, and
        # the residual must be too small to hide a lower eigenvalue further away than that.
        settled = steps >= _LEAST_STEPS and history[len(history) * 3 // 4 - 1] - value <= tol * value
        small_residual = length * abs(weights[-1]) <= max(10 * tol, tol**0.5 / 30) * value
        converged = length < _EXHAUSTED * state.diagonal[0] or (settled and small_residual)
        if converged or value < floor or steps == longest:
            return weights, value, converged


def _lowest(diagonal: np.ndarray, off_diagonal: np.ndarray) -> tuple[float, np.ndarray]:
    if len(diagonal) == 1:
        return diagonal[0], np.ones(1)
    _, values, blocks, splits, _ = lapack.dstebz(diagonal, off_diagonal, 2, 0.0, 0.0, 1, 1, 0.0, "B")
    return values[0], lapack.dstein(diagonal, off_diagonal, values[:1], blocks, splits)[0][:, 0]


@step
def _multiply(span: Span, graph: Packed, state: _Recurrence) -> None:
    """Overwrite the last vector but one with M times the next, which is not yet orthogonal to the current."""
    taken = state.steps[0]
    x = rows(state.vectors[taken % 2], ONE)
    other = rows(state.vectors[1 - taken % 2], ONE)
    scale = 1 / state.lengths[taken + 1]
    memory = state.lengths[taken + 1] / state.lengths[taken]
    energy = 0.0
    moment = 0.0
    for u in range(span.start, span.stop):
        other[u] = weighted = scale * laplacian_row(graph, x, u) - memory * graph.mass[u] * other[u]
        energy += x[u] * weighted
        moment += weighted
    state.sums[span.piece, 0] = scale * energy
    state.sums[span.piece, 1] = moment


@step
def _note_product(_: Span, state: _Recurrence, total_mass: float) -> None:
    state.diagonal[state.steps[0]], moment = take_sums(state.sums)
    state.means[1] = moment / total_mass


@step
def _orthogonalize(span: Span, mass: np.ndarray, state: _Recurrence) -> None:
    taken = state.steps[0]
    x = rows(state.vectors[taken % 2], ONE)
    other = rows(state.vectors[1 - taken % 2], ONE)
    kept = rows(state.basis[taken], ONE)
    scale = 1 / state.lengths[taken + 1]
    overlap = scale * state.diagonal[taken]
    mean = state.means[1] - overlap * state.means[0]
    square = 0.0
    moment = 0.0
    for u in range(span.start, span.stop):
        kept[u] = scale * x[u] * np.sqrt(mass[u])
        other[u] = value = other[u] / mass[u] - overlap * x[u] - mean
        square = plus(square, mass[u] * value * value)
        moment = plus(moment, mass[u] * value)
    state.sums[span.piece, 0] = square
    state.sums[span.piece, 1] = moment


@step
def _note_length(_: Span, state: _Recurrence, total_mass: float) -> bool:
    square, moment = take_sums(state.sums)
    state.steps[0] += 1
    state.lengths[state.steps[0] + 1] = length = np.sqrt(square)
    state.means[0] = moment / total_mass
    return length < _EXHAUSTED * state.diagonal[0] or state.steps[0] == len(state.basis)
