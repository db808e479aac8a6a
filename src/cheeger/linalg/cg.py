"""Preconditioned conjugate gradients on L - shift M, off the constant vector. It both solves and certifies.

Each column of a panel is a run of its own. An iteration is one `Program`, whose serial steps do the scalar arithmetic.
"""

from typing import NamedTuple

import numpy as np

from cheeger.linalg.lanes import DOUBLE, Precision, Width, aligned_empty, double_rows, plus, rows, width_of, zero
from cheeger.linalg.laplacian import Laplacian, Packed, laplacian_row
from cheeger.linalg.panels import Preconditioner, copy, projection, take_sums, vertex_spans
from cheeger.runtime.calls import Span
from cheeger.runtime.jit import inlined
from cheeger.runtime.programs import Program, serial, step
from cheeger.runtime.threads import MOST_PIECES

# The states of a column.
RUNNING = 0
CONVERGED = 1  # So far that nothing is left to step along.
NOT_POSITIVE = 2  # `direction` has a Rayleigh quotient of at most the shift.
BROKE_DOWN = 3  # The preconditioner is not positive definite to working precision.

_SUDDEN_DROP = 100  # After it, the sum that rounding has left in the residual is large beside the rest.


class Equation(NamedTuple):
    """The matrix L - shift M, and the weights of the norm in which residuals are measured."""

    laplacian: Laplacian
    norm_weights: np.ndarray
    shift: float = 0.0

    def residual(self, b: np.ndarray, x: np.ndarray, result: np.ndarray) -> Program:
        """Write b - (L - shift M) x to `result`, in double precision up to the final rounding."""
        graph = self.laplacian.packed(DOUBLE)
        return _residual(self.laplacian.spans(x), graph, float(self.shift), b, x, result, width_of(x))


class _Vectors(NamedTuple):
    x: np.ndarray  # Always in double precision.
    residual: np.ndarray
    direction: np.ndarray
    work: np.ndarray  # The preconditioned residual, and then the direction's product.


class _Scalars(NamedTuple):
    """One number for each column."""

    state: np.ndarray
    goal: np.ndarray
    norm: np.ndarray
    alignment: np.ndarray  # r'Zr, or infinity to forget the last direction.
    mean: np.ndarray  # Of Zr, by mass.
    memory: np.ndarray  # The share of the last direction in the next.
    length: np.ndarray
    residual_sum: np.ndarray  # It would be 0 but for rounding.
    drift: np.ndarray  # That sum over the total mass.
    recenter: np.ndarray  # Entry 0 says whether the drift must be removed a second time.


class ConjugateGradients:
    """Runs from x = 0, for as many panels as are given to `start`.

    With `deflate` (M-orthonormal columns, M-orthogonal to the constant) the run stays M-orthogonal to those too.
    """

    def __init__(
        self,
        equation: Equation,
        precondition: Preconditioner,
        precision: Precision,
        width: Width,
        deflate: np.ndarray | None = None,
    ) -> None:
        laplacian = equation.laplacian
        shape = laplacian.n, len(width)
        vectors = _Vectors(aligned_empty(*shape), *(aligned_empty(*shape, dtype=precision) for _ in range(3)))
        scalars = _Scalars(*np.zeros((len(_Scalars._fields), len(width))))
        self.x, self._residual, self.direction, _ = vectors
        self.states = scalars.state
        self.norms = scalars.norm
        self._equation = equation
        self._scalars = scalars

        graph = laplacian.packed(precision)
        total_mass = laplacian.total_mass
        spans = vertex_spans(self.direction, 2)
        sums = np.zeros((MOST_PIECES, 2, len(width)))  # Each piece leaves two sums for the next serial step.
        keep_work = keep_residual = Program()
        if deflate is not None:
            weighted = laplacian.csr.mass[:, None] * deflate
            keep_work = projection(vectors.work, deflate, weighted)
            keep_residual = projection(vectors.residual, weighted, deflate)
        recenter = _recenter(spans, graph.mass, equation.norm_weights, vectors.residual, scalars, sums, width)
        recenter += _measure(serial(), scalars, sums, total_mass, True, False)
        self._clear = _clear(spans, vectors, width)
        self._settle = keep_residual + recenter
        self._iteration = (
            _stop_if_done(serial(), scalars)
            + precondition(vectors.residual, vectors.work)
            + keep_work
            + _align(spans, graph.mass, vectors, sums, width)
            + _choose_direction(serial(), scalars, sums, total_mass)
            + _turn(spans, vectors, scalars, width)
            + _multiply(laplacian.spans(self.direction), graph, precision(equation.shift), vectors, sums, width)
            + _choose_length(serial(), scalars, sums, total_mass)
            + _advance(spans, graph.mass, equation.norm_weights, vectors, scalars, sums, width)
            + _measure(serial(), scalars, sums, total_mass, False, deflate is not None)
            + self._settle
        )

    def start(self, b: np.ndarray) -> None:
        (self._clear + copy(b, self._residual)).run()
        self._scalars.alignment[:] = np.inf
        self._take_residual()

    def refresh(self, b: np.ndarray) -> None:
        """Replace the residual, which is updated by recurrence and gathers rounding, by the true one."""
        expected = self.norms.copy()
        halted = self.states != RUNNING
        self._equation.residual(b, self.x, self._residual).run()
        self._take_residual()
        # The last direction is conjugate only to a residual that has barely changed.
        self._scalars.alignment[halted | ~(self.norms < 1.1 * expected)] = np.inf

    def _take_residual(self) -> None:
        self._scalars.drift[:] = 0
        for _ in range(2):  # The first pass finds the drift, and the second removes it.
            self._scalars.recenter[0] = True
            self._settle.run()
        self.states[:] = RUNNING

    def iterate(self, goals: np.ndarray | float, most_steps: int) -> None:
        """Go on until every column's norm is at most its goal, or the column has failed. `states` tell how."""
        self._scalars.goal[:] = goals
        self._iteration.run(most_steps)


@step
def _stop_if_done(_: Span, scalars: _Scalars) -> bool:
    """Columns that have reached their goal go on with the others, which costs nothing."""
    for lane in range(len(scalars.state)):
        if scalars.state[lane] == RUNNING and not scalars.norm[lane] <= scalars.goal[lane]:
            return False
    return True


@step
def _choose_direction(_: Span, scalars: _Scalars, sums: np.ndarray, total_mass: float) -> None:
    for lane in range(len(scalars.state)):
        alignment, moment = take_sums(sums[:, :, lane])
        scalars.mean[lane] = moment / total_mass
        alignment -= scalars.mean[lane] * scalars.residual_sum[lane]
        if not 0 < alignment < np.inf:
            _halt(scalars, lane, BROKE_DOWN)
            alignment = np.inf
        scalars.memory[lane] = alignment / scalars.alignment[lane] if scalars.state[lane] == RUNNING else 0.0
        scalars.alignment[lane] = alignment


@step
def _choose_length(_: Span, scalars: _Scalars, sums: np.ndarray, total_mass: float) -> None:
    for lane in range(len(scalars.state)):
        curvature, product_sum = take_sums(sums[:, :, lane])
        if not curvature > 0:
            _halt(scalars, lane, NOT_POSITIVE)
        length = scalars.alignment[lane] / curvature if scalars.state[lane] == RUNNING else 0.0
        scalars.length[lane] = length
        scalars.drift[lane] = (scalars.residual_sum[lane] - length * product_sum) / total_mass


@inlined
def _halt(scalars: _Scalars, lane: int, cause: int) -> None:
    if scalars.state[lane] == RUNNING:
        scalars.state[lane] = CONVERGED if scalars.norm[lane] <= scalars.goal[lane] else cause


@step
def _measure(_: Span, scalars: _Scalars, sums: np.ndarray, total_mass: float, again: bool, deflated: bool) -> None:
    if again and not scalars.recenter[0]:
        return
    scalars.recenter[0] = deflated
    for lane in range(len(scalars.state)):
        square, scalars.residual_sum[lane] = take_sums(sums[:, :, lane])
        norm = np.sqrt(square)
        if _SUDDEN_DROP * norm < scalars.norm[lane]:
            scalars.recenter[0] = True
        scalars.norm[lane] = norm
        scalars.drift[lane] = scalars.residual_sum[lane] / total_mass


@step
def _clear(span: Span, vectors: _Vectors, width: Width) -> None:
    x = rows(vectors.x, width)
    direction = rows(vectors.direction, width)
    for u in range(span.start, span.stop):
        x[u] = zero(x)
        direction[u] = zero(direction)


@step
def _align(span: Span, mass: np.ndarray, vectors: _Vectors, sums: np.ndarray, width: Width) -> None:
    r = double_rows(vectors.residual, width)
    z = double_rows(vectors.work, width)
    alignment = moment = zero(r)
    for u in range(span.start, span.stop):
        alignment = plus(alignment, r[u] * z[u])
        moment = plus(moment, mass[u] * z[u])
    totals = rows(sums[span.piece], width)
    totals[0] = alignment
    totals[1] = moment


@step
def _turn(span: Span, vectors: _Vectors, scalars: _Scalars, width: Width) -> None:
    z = rows(vectors.work, width)
    direction = rows(vectors.direction, width)
    mean = rows(scalars.mean, width)[0]
    memory = rows(scalars.memory, width)[0]
    for u in range(span.start, span.stop):
        direction[u] = z[u] - mean + memory * direction[u]


@step
def _multiply(span: Span, graph: Packed, shift: float, vectors: _Vectors, sums: np.ndarray, width: Width) -> None:
    p = rows(vectors.direction, width)
    product = rows(vectors.work, width)
    totals = rows(sums[span.piece], width)
    curvature = total = zero(totals)
    for u in range(span.start, span.stop):
        product[u] = value = laplacian_row(graph, p, u) - shift * graph.mass[u] * p[u]
        curvature += value * double_rows(vectors.direction, width)[u]
        total += value
    totals[0] = curvature
    totals[1] = total


@step
def _advance(
    span: Span,
    mass: np.ndarray,
    norm_weights: np.ndarray,
    vectors: _Vectors,
    scalars: _Scalars,
    sums: np.ndarray,
    width: Width,
) -> None:
    x = rows(vectors.x, width)
    r = double_rows(vectors.residual, width)
    direction = rows(vectors.direction, width)
    product = rows(vectors.work, width)
    length = rows(scalars.length, width)[0]
    drift = rows(scalars.drift, width)[0]
    square = total = zero(x)
    for u in range(span.start, span.stop):
        x[u] += length * direction[u]
        r[u] = r[u] - length * product[u] - drift * mass[u]
        square = plus(square, norm_weights[u] * r[u] * r[u])
        total = plus(total, r[u])
    totals = rows(sums[span.piece], width)
    totals[0] = square
    totals[1] = total


@step
def _recenter(
    span: Span,
    mass: np.ndarray,
    norm_weights: np.ndarray,
    residual: np.ndarray,
    scalars: _Scalars,
    sums: np.ndarray,
    width: Width,
) -> None:
    if not scalars.recenter[0]:
        return
    r = double_rows(residual, width)
    drift = rows(scalars.drift, width)[0]
    square = total = zero(r)
    for u in range(span.start, span.stop):
        r[u] = r[u] - drift * mass[u]
        square = plus(square, norm_weights[u] * r[u] * r[u])
        total = plus(total, r[u])
    totals = rows(sums[span.piece], width)
    totals[0] = square
    totals[1] = total


@step
def _residual(
    span: Span, graph: Packed, shift: float, right_side: np.ndarray, guess: np.ndarray, result: np.ndarray, width: Width
) -> None:
    b = rows(right_side, width)
    x = rows(guess, width)
    out = rows(result, width)
    for u in range(span.start, span.stop):
        out[u] = b[u] - laplacian_row(graph, x, u) + shift * graph.mass[u] * x[u]
