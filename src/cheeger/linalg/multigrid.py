"""The multigrid hierarchy: a chain of ever smaller graphs, whose cycle approximates the Laplacian's inverse.

A cycle is a fixed, linear, symmetric and positive map built from L alone, as the certificates require. It smooths by
damped Jacobi steps: Gauss-Seidel saves a sixth of the iterations but costs twice as much and does not run in parallel.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from cheeger.graph.blocks import renumbered
from cheeger.graph.contract import contract
from cheeger.graph.csr import INDEX, Csr
from cheeger.linalg.aggregation import aggregate
from cheeger.linalg.dense import factorize, substitute
from cheeger.linalg.elimination import MAX_DEGREE, eliminate, extend, reduce
from cheeger.linalg.lanes import ONE, Width, aligned_empty, rows, width_of, zero
from cheeger.linalg.laplacian import laplacian_row, subtract_product
from cheeger.linalg.ordering import grouped_by_degree, inverse
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import checkpoint, even_pieces, pieces, run_pieces

Preconditioner = Callable[[np.ndarray, np.ndarray], None]  # Reads the first n x width array and fills the second.
Level: TypeAlias = "Coarsest | Eliminating | Aggregating"

COARSEST_SIZE = 100
_WORTH_ELIMINATING = 0.2  # Share of the vertices that have few neighbours.
_VISIT_TWICE_BELOW = 0.44  # Share of the finer level's work.
_NEARLY_ALL = 0.999  # Share of the mass.
_DAMPING = 0.85  # D^-1 L reaches 2, so anything under 1 keeps the cycle positive.
# A piecewise constant vector has about twice the energy of the smooth one that it stands for, so its correction is
# too short. Any factor under 2 keeps the cycle positive, provided that levels visited once are not scaled.
_OVERCORRECTION = 1.7


def hierarchy(csr: Csr, just_eliminated: bool = False) -> Level:
    """Build the levels under any graph, connected or not."""
    checkpoint()
    if csr.n <= COARSEST_SIZE:
        return Coarsest(csr)
    if not just_eliminated and worth_eliminating(csr):
        return Eliminating(csr)
    return Aggregating(csr)


def worth_eliminating(csr: Csr) -> bool:
    return bool(np.count_nonzero(np.diff(csr.indptr) <= MAX_DEGREE) > _WORTH_ELIMINATING * csr.n)


class Coarsest:
    """A level that is solved exactly."""

    def __init__(self, csr: Csr) -> None:
        self.csr, self._factor = csr, np.empty(csr.n**2)
        self._ground = factorize(csr, self._factor)

    def cycle(self, width: Width) -> Preconditioner:
        def apply(b: np.ndarray, x: np.ndarray) -> None:
            x[:] = b
            if len(x):
                substitute(self._factor, self._ground, x, width)

        return apply


class Eliminating:
    """A level that passes its problem, exactly, to the vertices with more than three neighbours."""

    def __init__(self, csr: Csr) -> None:
        self.csr = csr
        self._factor, reduced = eliminate(csr)
        if (order := grouped_by_degree(reduced)) is not None:
            self._factor, reduced = self._factor._replace(kept=self._factor.kept[order]), renumbered(reduced, order)
        self.coarser = hierarchy(reduced, just_eliminated=True)

    def cycle(self, width: Width) -> Preconditioner:
        return self.around(self.coarser.cycle(width), width)

    def around(self, solve_reduced: Preconditioner, width: Width) -> Preconditioner:
        """Return a solver for this level that is as accurate as the given one is for the next."""
        reduced_b, reduced_x = (aligned_empty(self.coarser.csr.n, len(width)) for _ in range(2))

        def apply(b: np.ndarray, x: np.ndarray) -> None:
            x[:] = b
            reduce(self._factor, x, reduced_b, width)
            solve_reduced(reduced_b, reduced_x)
            extend(self._factor, x, reduced_x, width)

        return apply

    def interpolate(self, coarse: np.ndarray, fine: np.ndarray) -> None:
        fine[:] = 0
        extend(self._factor, fine, coarse, width_of(fine))

    def eliminated_floor(self) -> float:
        """Return a lower bound on the Rayleigh quotient of any vector that is zero on the vertices that remain.

        It is the inverse of the longest time that a random walk expects to take to reach them.
        """
        times, reduced = self.csr.mass[:, None].copy(), np.empty((self.coarser.csr.n, 1))
        reduce(self._factor, times, reduced, ONE)
        extend(self._factor, times, np.zeros_like(reduced), ONE)
        return 1 / times.max()


class Aggregating:
    """A level that smooths the error and leaves the rest to its contraction."""

    def __init__(self, csr: Csr) -> None:
        self.csr = csr
        groups, count, degrees = aggregate(csr)
        self._groups, self._steps = groups.view(INDEX), _DAMPING * reciprocal(degrees)
        # A vertex with nearly all the mass is the ground. Its faint edges would magnify its residual's rounding.
        self._steps[csr.mass > _NEARLY_ALL * csr.mass.sum()] = 0.0
        coarse = contract(csr, groups, count)
        if (order := grouped_by_degree(coarse)) is not None:
            self._groups, coarse = inverse(order)[groups], renumbered(coarse, order)
        self.coarser = hierarchy(coarse)
        below = self.coarser.coarser if isinstance(self.coarser, Eliminating) else self.coarser
        self._exact_below = isinstance(below, Coarsest)
        self._twice = below.csr.arcs + below.csr.n < _VISIT_TWICE_BELOW * (csr.arcs + csr.n)

    def cycle(self, width: Width) -> Preconditioner:
        csr, groups, steps, smoothed = self.csr, self._groups, self._steps, aligned_empty(self.csr.n, len(width))
        coarse_b, coarse_x = (aligned_empty(self.coarser.csr.n, len(width)) for _ in range(2))
        edge_spans, vertex_spans = pieces(csr.indptr), even_pieces(csr.n, len(width))
        scale = _OVERCORRECTION if self._twice or self._exact_below else 1.0
        if not self._twice or self._exact_below:
            solve_coarse = self.coarser.cycle(width)
        elif isinstance(self.coarser, Eliminating):
            solve_coarse = self.coarser.around(_two_cycles(self.coarser.coarser, width), width)
        else:
            solve_coarse = _two_cycles(self.coarser, width)

        def apply(b: np.ndarray, x: np.ndarray) -> None:
            run_pieces(vertex_spans, _scale, steps, b, smoothed, width)
            run_pieces(edge_spans, subtract_product, csr, b, smoothed, x, width)
            _restrict(groups, x, coarse_b, width)
            solve_coarse(coarse_b, coarse_x)
            run_pieces(vertex_spans, _correct, groups, scale, coarse_x, smoothed, width)
            run_pieces(edge_spans, _relax, csr, steps, b, smoothed, x, width)

        return apply


def _two_cycles(level: Level, width: Width) -> Preconditioner:
    """The result overwrites its right-hand side."""
    cycle, second, spans = level.cycle(width), aligned_empty(level.csr.n, len(width)), pieces(level.csr.indptr)

    def apply(b: np.ndarray, x: np.ndarray) -> None:
        cycle(b, x)
        run_pieces(spans, subtract_product, level.csr, b, x, b, width)
        cycle(b, second)
        x += second

    return apply


def diagonal(degrees: np.ndarray) -> Preconditioner:
    """Jacobi's preconditioner, which is all that a well-connected graph needs."""
    steps, spans = reciprocal(degrees), even_pieces(len(degrees))

    def apply(b: np.ndarray, x: np.ndarray) -> None:
        run_pieces(spans, _scale, steps, b, x, width_of(x))

    return apply


def reciprocal(degrees: np.ndarray) -> np.ndarray:
    return np.divide(1, degrees, out=np.zeros(len(degrees)), where=degrees > 0)


@kernel
def _scale(start: int, stop: int, steps: np.ndarray, right_side: np.ndarray, result: np.ndarray, width: Width) -> None:
    b, x = rows(right_side, width), rows(result, width)
    for u in range(np.uint32(start), np.uint32(stop)):
        x[u] = steps[u] * b[u]


@kernel
def _restrict(groups: np.ndarray, fine: np.ndarray, coarse: np.ndarray, width: Width) -> None:
    residual, total = rows(fine, width), rows(coarse, width)
    for group in range(len(coarse)):
        total[group] = zero(width)
    for u in range(len(groups)):
        total[groups[u]] += residual[u]


@kernel
def _correct(
    start: int, stop: int, groups: np.ndarray, scale: float, coarse: np.ndarray, fine: np.ndarray, width: Width
) -> None:
    correction, x = rows(coarse, width), rows(fine, width)
    for u in range(np.uint32(start), np.uint32(stop)):
        x[u] += scale * correction[groups[u]]


@kernel
def _relax(
    start: int, stop: int, csr: Csr, steps: np.ndarray, right_side: np.ndarray, guess: np.ndarray, result: np.ndarray,
    width: Width,
) -> None:  # fmt: skip
    b, x, out = rows(right_side, width), rows(guess, width), rows(result, width)
    for u in range(np.uint32(start), np.uint32(stop)):
        out[u] = x[u] + steps[u] * (b[u] - laplacian_row(csr, x, u, width))
