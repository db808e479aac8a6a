"""The multigrid hierarchy: a chain of ever smaller graphs, whose cycle approximates the Laplacian's inverse.

A cycle is a fixed, linear, symmetric and positive map built from L alone, as the certificates require. It smooths by
damped Jacobi steps: Gauss-Seidel saves a sixth of the iterations but costs twice as much and does not run in parallel.
"""

from typing import TypeAlias

import numpy as np

from cheeger.graph.contract import contract
from cheeger.graph.csr import LABEL
from cheeger.linalg.aggregation import aggregate
from cheeger.linalg.dense import factorize, substitute
from cheeger.linalg.elimination import affordable_degree, eliminate
from cheeger.linalg.lanes import DOUBLE, Precision, Width, aligned_empty, rows
from cheeger.linalg.laplacian import Laplacian, Packed, laplacian_row
from cheeger.linalg.ordering import grouped_by_degree, renumbered
from cheeger.linalg.panels import Groups, Preconditioner, converted, copy, scale
from cheeger.runtime.calls import Span
from cheeger.runtime.programs import Program, serial, step
from cheeger.runtime.threads import checkpoint

Level: TypeAlias = "Coarsest | Eliminating | Aggregating"

COARSEST_SIZE = 100
_VISIT_TWICE_BELOW = 0.44  # Share of the finer level's work.
_NEARLY_ALL = 0.999  # Share of the mass.
_DAMPING = 0.85  # D^-1 L reaches 2, so anything under 1 keeps the cycle positive.
# A piecewise constant vector has about twice the energy of the smooth one that it stands for, so its correction is
# too short. Any factor under 2 keeps the cycle positive, provided that levels visited once are not scaled.
_OVERCORRECTION = 1.7


def hierarchy(laplacian: Laplacian, just_eliminated: bool = False) -> Level:
    """Build the levels under any graph, connected or not."""
    checkpoint()
    if laplacian.n <= COARSEST_SIZE:
        return Coarsest(laplacian)
    if not just_eliminated and (most := affordable_degree(laplacian.csr)):
        return Eliminating(laplacian, most)
    return Aggregating(laplacian)


class Coarsest:
    """A level that is solved exactly."""

    def __init__(self, laplacian: Laplacian) -> None:
        self.laplacian = laplacian
        self._factor = np.empty(laplacian.n**2)
        self._ground = factorize(laplacian.csr, self._factor)

    def cycle(self, precision: Precision, width: Width, twice: bool = False) -> Preconditioner:
        factor = converted(self._factor, precision)
        return lambda b, x: copy(b, x) + _solve_exactly(serial(), factor, self._ground, x, width)


class Eliminating:
    """A level that passes its problem, exactly, to the vertices with more than `most` neighbours."""

    def __init__(self, laplacian: Laplacian, most: int) -> None:
        self.laplacian = laplacian
        self.factor, reduced = eliminate(laplacian.csr, most)
        self.coarser = hierarchy(Laplacian(reduced), just_eliminated=True)

    def cycle(self, precision: Precision, width: Width, twice: bool = False) -> Preconditioner:
        factor = self.factor.in_precision(precision)
        reduced_b, reduced_x = _panels(self.coarser, precision, width)
        solve_reduced = self.coarser.cycle(precision, width, twice)(reduced_b, reduced_x)
        return lambda b, x: copy(b, x) + factor.reduce(x, reduced_b) + solve_reduced + factor.extend(x, reduced_x)

    def interpolate(self, coarse: np.ndarray, fine: np.ndarray) -> None:
        fine[:] = 0
        self.factor.in_precision(fine.dtype.type).extend(fine, coarse).run()

    def eliminated_floor(self) -> float:
        """Return a lower bound on the Rayleigh quotient of any vector that is zero on the vertices that remain.

        It is the inverse of the longest time that a random walk expects to take to reach them.
        """
        times = self.laplacian.csr.mass[:, None].copy()
        reduced = np.empty((self.coarser.laplacian.n, 1), DOUBLE)
        (self.factor.reduce(times, reduced) + self.factor.extend(times, np.zeros_like(reduced))).run()
        return 1 / times.max()


class Aggregating:
    """A level that smooths the error and leaves the rest to its contraction."""

    def __init__(self, laplacian: Laplacian) -> None:
        self.laplacian = laplacian
        csr = laplacian.csr
        self._step_lengths = _DAMPING * reciprocal(laplacian.degrees)
        # A vertex with nearly all the mass is the ground. Its faint edges would magnify its residual's rounding.
        self._step_lengths[csr.mass > _NEARLY_ALL * laplacian.total_mass] = 0.0
        labels, count = aggregate(csr, laplacian.scales)
        coarse = contract(csr, labels, count)
        if (order := grouped_by_degree(np.diff(coarse.indptr))) is not None:
            coarse, rank = renumbered(coarse, order)
            labels = rank.view(LABEL).take(labels)
        self._groups = Groups(labels, count)
        self.coarser = hierarchy(Laplacian(coarse))
        below = self.coarser.coarser if isinstance(self.coarser, Eliminating) else self.coarser
        self._twice_below = _work(below) < _VISIT_TWICE_BELOW * _work(self)
        self._overcorrection = _OVERCORRECTION if self._twice_below or isinstance(below, Coarsest) else 1.0

    def cycle(self, precision: Precision, width: Width, twice: bool = False) -> Preconditioner:
        """With `twice`, a second cycle improves on the first."""
        laplacian = self.laplacian
        lengths = converted(self._step_lengths, precision)
        smoothed = aligned_empty(laplacian.n, len(width), dtype=precision)
        coarse_b, coarse_x = _panels(self.coarser, precision, width)
        correct = self.coarser.cycle(precision, width, self._twice_below)(coarse_b, coarse_x)
        correct += self._groups.spread(self._overcorrection, coarse_x, smoothed)

        def relax(b: np.ndarray, guess: np.ndarray, result: np.ndarray) -> Program:
            return _relax(laplacian.spans(b), laplacian.packed(precision), lengths, b, guess, result, width)

        def bind(b: np.ndarray, x: np.ndarray) -> Program:
            improve = laplacian.residual(b, smoothed, x) + self._groups.add_up(x, coarse_b)
            improve += correct + relax(b, smoothed, x)
            once = scale(lengths, b, smoothed) + improve
            return once + relax(b, x, smoothed) + improve if twice else once

        return bind


def jacobi(laplacian: Laplacian, precision: Precision) -> Preconditioner:
    """Return Jacobi's preconditioner, which is all that a well-connected graph needs."""
    factors = converted(reciprocal(laplacian.degrees), precision)
    return lambda b, x: scale(factors, b, x)


def reciprocal(degrees: np.ndarray) -> np.ndarray:
    return np.divide(1, degrees, out=np.zeros(len(degrees)), where=degrees > 0)


def _work(level: Level) -> int:
    return level.laplacian.csr.arcs + level.laplacian.n


def _panels(level: Level, precision: Precision, width: Width) -> list[np.ndarray]:
    """Return room for a level's right-hand side and solution."""
    return [aligned_empty(level.laplacian.n, len(width), dtype=precision) for _ in range(2)]


@step
def _solve_exactly(_: Span, factor: np.ndarray, ground: int, vectors: np.ndarray, width: Width) -> None:
    if len(vectors):
        substitute(factor, ground, vectors, width)


@step
def _relax(
    span: Span,
    graph: Packed,
    lengths: np.ndarray,
    right_side: np.ndarray,
    guess: np.ndarray,
    result: np.ndarray,
    width: Width,
) -> None:
    b = rows(right_side, width)
    x = rows(guess, width)
    out = rows(result, width)
    for u in range(span.start, span.stop):
        out[u] = x[u] + lengths[u] * (b[u] - laplacian_row(graph, x, u))
