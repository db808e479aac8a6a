"""The multigrid hierarchy: a chain of ever smaller graphs, whose cycle approximates the Laplacian's inverse.

A cycle is a fixed, linear, symmetric and positive map built from L alone, as the certificates require.
"""

import os
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from cheeger.graph.contract import contract
from cheeger.graph.csr import INDEX, Csr
from cheeger.linalg.aggregation import aggregate
from cheeger.linalg.dense import factorize, substitute
from cheeger.linalg.elimination import MAX_DEGREE, eliminate, extend, reduce
from cheeger.linalg.lanes import Width, aligned_empty, rows, width_of, zero
from cheeger.linalg.laplacian import subtract_product
from cheeger.linalg.smoother import pull_across, relax, smoothing_ranges, triangle
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import checkpoint, pieces, run_all, run_pieces

Preconditioner = Callable[[np.ndarray, np.ndarray], None]  # Reads the first n x width array and fills the second.
Level: TypeAlias = "Coarsest | Eliminating | Aggregating"

COARSEST_SIZE = int(os.environ.get("COARSEST", 80))
_WORTH_ELIMINATING = float(os.environ.get("WORTH", 0.2))  # Share of the vertices that have few neighbours.
_VISIT_TWICE_BELOW = float(os.environ.get("TWICE", 0.4))  # Share of the finer level's work.
# A piecewise constant vector has about twice the energy of the smooth one that it stands for, so its correction is
# too short. Any factor under 2 keeps the cycle positive, provided that levels visited once are not scaled.
_OVERCORRECTION = float(os.environ.get("OMEGA", 1.7))


def hierarchy(csr: Csr, just_eliminated: bool = False) -> Level:
    """Build the levels under any graph, connected or not."""
    checkpoint()
    if csr.n <= COARSEST_SIZE:
        return Coarsest(csr)
    if not just_eliminated and np.count_nonzero(np.diff(csr.indptr) <= MAX_DEGREE) > _WORTH_ELIMINATING * csr.n:
        return Eliminating(csr)
    return Aggregating(csr)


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
        self.factor, reduced, self._lumped_mass = eliminate(csr)
        self.coarser = hierarchy(reduced, just_eliminated=True)

    def cycle(self, width: Width) -> Preconditioner:
        return self.around(self.coarser.cycle(width), width)

    def around(self, solve_reduced: Preconditioner, width: Width) -> Preconditioner:
        """Return a solver for this level that is as accurate as the given one is for the next."""
        reduced_b, reduced_x = (aligned_empty(self.coarser.csr.n, len(width)) for _ in range(2))

        def apply(b: np.ndarray, x: np.ndarray) -> None:
            x[:] = b
            reduce(self.factor, x, reduced_b, width)
            solve_reduced(reduced_b, reduced_x)
            extend(self.factor, x, reduced_x, width)

        return apply

    def interpolate(self, coarse: np.ndarray, fine: np.ndarray) -> None:
        fine[:] = 0
        extend(self.factor, fine, coarse, width_of(fine))

    def stiffness(self) -> np.ndarray:
        """Return the Rayleigh quotient, roughly, of each vector that the coarser level cannot represent."""
        return 1 / (self.factor.shares[:, 0] * self._lumped_mass)

    def hidden_vectors(self, which: np.ndarray, fine: np.ndarray) -> None:
        """Fill the columns of `fine` with the vectors behind the entries `which` of `stiffness()`."""
        fine[:] = 0
        fine[self.factor.vertices[which, 0], np.arange(len(which))] = 1 / self.factor.shares[which, 0]
        extend(self.factor, fine, np.zeros((self.coarser.csr.n, fine.shape[1])), width_of(fine))


class Aggregating:
    """A level that smooths the error and leaves the rest to its contraction."""

    def __init__(self, csr: Csr) -> None:
        self.csr = csr
        groups, count = aggregate(csr)
        self._groups = groups.view(INDEX)
        self._pieces = run_all(lambda span: triangle(csr, *span), smoothing_ranges(csr))
        self.coarser = hierarchy(contract(csr, groups, count))
        below = self.coarser.coarser if isinstance(self.coarser, Eliminating) else self.coarser
        self._exact_below = isinstance(below, Coarsest)
        self._twice = self._exact_below or below.csr.arcs + below.csr.n < _VISIT_TWICE_BELOW * (csr.arcs + csr.n)

    def cycle(self, width: Width) -> Preconditioner:
        coarse_b, coarse_x = (aligned_empty(self.coarser.csr.n, len(width)) for _ in range(2))
        spill, parts, groups = aligned_empty(self.csr.n, len(width)), self._pieces, self._groups
        spans, scale = [(part.start, part.stop) for part in parts], _OVERCORRECTION if self._twice else 1.0
        if not self._twice or self._exact_below:
            solve_coarse = self.coarser.cycle(width)
        elif isinstance(self.coarser, Eliminating):
            solve_coarse = self.coarser.around(_two_cycles(self.coarser.coarser, width), width)
        else:
            solve_coarse = _two_cycles(self.coarser, width)

        def apply_serially(b: np.ndarray, x: np.ndarray) -> None:
            relax(parts[0], True, b, x, spill, width)
            _restrict(groups, spill, coarse_b, width)
            solve_coarse(coarse_b, coarse_x)
            _correct(0, len(x), groups, scale, coarse_x, x, b, spill, width)
            relax(parts[0], False, spill, x, spill, width)

        def apply_in_parallel(b: np.ndarray, x: np.ndarray) -> None:
            run_all(lambda part: relax(part, True, b, x, spill, width), parts)
            run_all(lambda part: pull_across(part, x, spill, width), parts)
            _restrict(groups, spill, coarse_b, width)
            solve_coarse(coarse_b, coarse_x)
            run_pieces(spans, _correct, groups, scale, coarse_x, x, b, spill, width)
            run_all(lambda part: pull_across(part, x, spill, width), parts)
            run_all(lambda part: relax(part, False, spill, x, spill, width), parts)

        return apply_serially if len(parts) == 1 else apply_in_parallel

    def interpolate(self, coarse: np.ndarray, fine: np.ndarray) -> None:
        np.take(coarse, self._groups, axis=0, out=fine, mode="clip")

    def stiffness(self) -> np.ndarray:
        """Return the Rayleigh quotient of each single vertex, which the coarser level cannot represent."""
        return 1 / (np.concatenate([part.inverse_degrees for part in self._pieces]) * self.csr.mass)

    def hidden_vectors(self, which: np.ndarray, fine: np.ndarray) -> None:
        """Fill the columns of `fine` with the vectors behind the entries `which` of `stiffness()`."""
        fine[:] = 0
        fine[which, np.arange(len(which))] = 1


def _two_cycles(level: Level, width: Width) -> Preconditioner:
    """The result overwrites its right-hand side."""
    cycle, second, spans = level.cycle(width), aligned_empty(level.csr.n, len(width)), pieces(level.csr.indptr)

    def apply(b: np.ndarray, x: np.ndarray) -> None:
        cycle(b, x)
        run_pieces(spans, subtract_product, level.csr, x, b, width)
        cycle(b, second)
        x += second

    return apply


def diagonal(csr: Csr) -> Preconditioner:
    """Jacobi's preconditioner, which is all that a well-connected graph needs."""
    degrees = csr.degrees()
    inverse = np.divide(1, degrees, out=np.zeros(csr.n), where=degrees > 0)[:, None]

    def apply(b: np.ndarray, x: np.ndarray) -> None:
        np.multiply(b, inverse, out=x)

    return apply


@kernel
def _restrict(groups: np.ndarray, fine: np.ndarray, coarse: np.ndarray, width: Width) -> None:
    residual, total = rows(fine, width), rows(coarse, width)
    for group in range(len(coarse)):
        total[group] = zero(width)
    for u in range(len(groups)):
        total[groups[u]] += residual[u]


@kernel
def _correct(
    start: int, stop: int, groups: np.ndarray, scale: float, coarse: np.ndarray, solution: np.ndarray,
    right_side: np.ndarray, spill: np.ndarray, width: Width,
) -> None:  # fmt: skip
    """Add the coarse correction, and ready `spill` for the backward pass."""
    correction, x, b, pull = rows(coarse, width), rows(solution, width), rows(right_side, width), rows(spill, width)
    for u in range(np.uint32(start), np.uint32(stop)):
        x[u] += scale * correction[groups[u]]
        pull[u] = b[u]
