"""Solving a `System`: the cheapest method first, and the true residual decides whether a dearer one must follow."""

from collections.abc import Iterator

import numpy as np

from cheeger.errors import ConvergenceError
from cheeger.linalg.cg import RUNNING, ConjugateGradients, Equation
from cheeger.linalg.dense import UNIT_ROUNDOFF
from cheeger.linalg.lanes import DOUBLE, NARROW_PANEL, ONE, SINGLE, WIDE_PANEL, Precision, Width, aligned_empty
from cheeger.linalg.multigrid import Coarsest, Eliminating, jacobi
from cheeger.linalg.panels import Preconditioner, column_norms, copy
from cheeger.linalg.system import Grounded, System
from cheeger.runtime.lazy import lazy_property
from cheeger.runtime.limits import require_memory

_BYTES_PER_ENTRY = 60  # Of a panel, in all the arrays of an iteration.
_MARGIN = 0.9  # Of the goal: the true residual differs a little from the one that the iteration knows.
_SINGLE_REDUCTION = 1e-4  # What single precision gains before the residual must be computed afresh.
_MOST_STEPS = {SINGLE: 200, DOUBLE: 2000}
_JACOBI_STEPS = 80  # About the cost of building a hierarchy and solving with it.
_JACOBI_BATCH = 4  # Steps between looks at the rate of progress.


class Refinement:
    """Solves (L - shift M) x = b for one panel after another. Fill `b`, which must be balanced, and call `solve`.

    A shift must be under λ2, on a connected graph. With one, x has no mean by mass.
    """

    def __init__(self, system: System, columns: int, shift: float = 0.0, *, may_leak: bool = True) -> None:
        lanes = 1 if columns == 1 else NARROW_PANEL if columns <= NARROW_PANEL else WIDE_PANEL
        require_memory(_BYTES_PER_ENTRY * lanes * system.csr.n, f"solving on {system.csr.n:,} vertices")
        self.b = aligned_empty(system.csr.n, lanes)
        self._system = system
        self._equation = Equation(system.levels.laplacian, system.norm_weights, shift)
        self._residual = aligned_empty(*self.b.shape)
        self._may_leak = may_leak and not shift
        self._methods = _methods(system, self._equation, ONE * lanes)
        self._method = next(self._methods)

    def sizes(self) -> np.ndarray:
        """Return the norms of the columns of `b`."""
        return column_norms(self._equation.norm_weights, self.b)

    def solve(self, goals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return x and the norms of its true residuals, which are at most `goals` unless rounding prevents it.

        The next call may overwrite x.
        """
        with np.errstate(over="ignore", invalid="ignore"):  # Faint edges can give an attempt any size.
            x, norms = self._refine(goals)
            if self._may_leak and not (norms <= goals).all():
                leaky = self._solve_with_leak(goals)
                return _better(x, norms, leaky, self._finish(leaky))
        return x, norms

    def _refine(self, goals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        best = None
        norms = np.full(len(goals), np.inf)
        residual = self.b
        while True:
            x, finished = self._method.solve(residual, _MARGIN * goals)
            if not finished and self._change_method():
                continue
            if best is not None:
                x += best
            reached = self._finish(x)
            if (reached <= goals).all():
                return x, reached
            progress = finished and ((norms <= goals) | (reached < norms / 2)).all()
            if best is None:
                best = np.zeros_like(x)
                norms = self.sizes()
            best, norms = _better(best, norms, x, reached)
            if (norms <= goals).all() or not (progress or self._change_method()):
                return best, norms
            residual = self._residual
            self._equation.residual(self.b, best, residual).run()

    def _change_method(self) -> bool:
        following = next(self._methods, None)
        self._method = following or self._method
        return following is not None

    def _finish(self, x: np.ndarray) -> np.ndarray:
        """Anchor x, and return its residuals' norms after that, since a huge mean wipes out the rest."""
        if self._equation.shift:
            laplacian = self._equation.laplacian
            x -= laplacian.csr.mass @ x / laplacian.total_mass
        else:
            self._system.anchor(x)
        self._equation.residual(self.b, x, self._residual).run()
        return column_norms(self._equation.norm_weights, self._residual)

    def _solve_with_leak(self, goals: np.ndarray) -> np.ndarray:
        """Tiny eigenvalues can magnify the rounding of b past any use.

        A leak at every vertex, as small as rounding, caps that and barely changes the residual.
        """
        self._leaky.b[:-1] = self.b
        self._leaky.b[-1] = -self.b.sum(axis=0)
        return self._leaky.solve(goals / 2)[0][:-1]

    @lazy_property
    def _leaky(self) -> "Refinement":
        laplacian = self._equation.laplacian
        heaviest = np.full(laplacian.n, laplacian.degrees.max())
        system = Grounded(self._system, UNIT_ROUNDOFF * heaviest)
        return Refinement(system, self.b.shape[1], may_leak=False)


def solve_vector(system: System, b: np.ndarray, rtol: float, shift: float = 0.0) -> np.ndarray:
    """Return x with |b - (L - shift M) x| <= rtol |b|, on a system that holds no vertex fixed."""
    refinement = Refinement(system, 1, shift, may_leak=False)
    refinement.b[: len(b), 0] = b.take(system.vertices)
    system.balance(refinement.b)
    size = refinement.sizes()
    x, reached = refinement.solve(rtol * size)
    if not reached[0] <= rtol * size[0]:
        raise stalled(reached[0] / size[0], rtol)
    solution = np.empty(len(b))
    solution[system.vertices] = x[: len(b), 0]
    return solution


def stalled(reached: float, rtol: float) -> ConvergenceError:
    return ConvergenceError(
        f"the relative residual stalls at {reached:.1g}, above rtol = {rtol:.1g}: rounding the solution to "
        "double precision leaves about that much; raise rtol"
    )


def _better(
    x: np.ndarray, norms: np.ndarray, other: np.ndarray, other_norms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    take = other_norms < norms
    return np.where(take, other, x), np.where(take, other_norms, norms)


class _Iterative:
    """Conjugate gradients. In single precision they go on from a fresh residual now and then."""

    def __init__(self, equation: Equation, precondition: Preconditioner, precision: Precision, width: Width) -> None:
        self._run = ConjugateGradients(equation, precondition, precision, width)
        self._precision = precision

    def solve(self, b: np.ndarray, goals: np.ndarray) -> tuple[np.ndarray, bool]:
        """Return x, and whether the iteration believes that it has reached the goals."""
        run = self._run
        run.start(b)
        while True:
            before = run.norms.copy()
            stage = goals if self._precision is DOUBLE else np.maximum(goals, _SINGLE_REDUCTION * before)
            stage = np.where(stage <= 3 * goals, goals, stage)  # So little more is not worth another stage.
            self._iterate(stage, goals)
            if (run.norms <= goals).all() or not (run.norms <= stage).all():
                return run.x, bool((run.norms <= goals).all())
            run.refresh(b)
            if not (run.norms <= np.maximum(goals, before / 10)).all():
                return run.x, False

    def _iterate(self, stage: np.ndarray, goals: np.ndarray) -> None:
        self._run.iterate(stage, _MOST_STEPS[self._precision])


class _Jacobi(_Iterative):
    """It stops early if the recent rate of progress would make a hierarchy cheaper."""

    def _iterate(self, stage: np.ndarray, goals: np.ndarray) -> None:
        run = self._run
        tiny = np.finfo(float).tiny
        distances = [np.max(run.norms / (goals + tiny))]
        while ((run.states == RUNNING) & (run.norms > stage)).any() and len(
            distances
        ) * _JACOBI_BATCH < 3 * _JACOBI_STEPS:
            run.iterate(stage, _JACOBI_BATCH)
            distances.append(min(np.max(run.norms / (goals + tiny)), distances[-1]))
            if batches := (len(distances) - 1) // 2:
                rate = (distances[-1] / distances[-1 - batches]) ** (1 / (batches * _JACOBI_BATCH))
                if distances[-1] * rate**_JACOBI_STEPS > 1:
                    return


class _Reduced:
    """Iterates on what an exact elimination leaves, which is smaller and has the same residual."""

    def __init__(self, level: Eliminating, equation: Equation, precision: Precision, width: Width) -> None:
        coarser = level.coarser
        reduced = Equation(coarser.laplacian, equation.norm_weights.take(level.factor.kept))
        self._factor = level.factor
        self._x = aligned_empty(level.laplacian.n, len(width))
        self._reduced_b = aligned_empty(coarser.laplacian.n, len(width))
        self._inner = (
            _Iterative(reduced, coarser.cycle(precision, width), precision, width) if coarser.laplacian.n else None
        )

    def solve(self, b: np.ndarray, goals: np.ndarray) -> tuple[np.ndarray, bool]:
        (copy(b, self._x) + self._factor.reduce(self._x, self._reduced_b)).run()
        reduced_x, finished = self._inner.solve(self._reduced_b, goals) if self._inner else (self._reduced_b, True)
        self._factor.extend(self._x, reduced_x).run()
        return self._x, finished


def _methods(system: System, equation: Equation, width: Width) -> Iterator[_Iterative | _Reduced]:
    """Yield the methods from the cheapest to the surest."""
    laplacian = equation.laplacian
    if system.shallow:
        yield _Jacobi(equation, jacobi(laplacian, laplacian.precision), laplacian.precision, width)
    top = system.levels.top
    for precision in dict.fromkeys([DOUBLE if isinstance(top, Coarsest) else laplacian.precision, DOUBLE]):
        if isinstance(top, Eliminating) and not equation.shift:
            yield _Reduced(top, equation, precision, width)
        else:
            yield _Iterative(equation, top.cycle(precision, width), precision, width)
