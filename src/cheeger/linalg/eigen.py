"""The lowest eigenpairs of a connected graph: LOBPCG from a random start, and the rule that stops it.

A start interpolated from the coarser levels would save two steps, but it can lack an eigenvector that lives on a small
appendage, and the iteration then settles on the wrong eigenvalue with a small residual.
"""

import contextlib
from collections.abc import Callable

import numpy as np

from cheeger.errors import ConvergenceError
from cheeger.graph.csr import INDEX
from cheeger.linalg.chebyshev import chebyshev
from cheeger.linalg.lanes import DOUBLE, SINGLE
from cheeger.linalg.laplacian import Laplacian
from cheeger.linalg.levels import Levels
from cheeger.linalg.lobpcg import Lobpcg
from cheeger.linalg.multigrid import Eliminating
from cheeger.linalg.panels import Preconditioner, copy, projection
from cheeger.linalg.ritz import Eigenpairs, ritz_pairs
from cheeger.runtime.programs import Program

_MOST_STEPS = 3000
_MOST_SINGLE_STEPS = 300
_TIGHTEST_SINGLE = 4e-6  # The least `tol` that single precision can vouch for.
_MOST_DRIFT = 0.2  # Of `tol`: how far values in single precision may be from the vectors' own.
_MOST_RISE = 2e-5  # Relative. In single precision, values wander by less until the search breaks down.
_USEFUL_START = 1e-2  # A relative error.
_LONG_RUN = 60  # Steps.
_WORTH_REDUCING = 0.45
_SAFETY = 2.0
_NARROWEST_SPREAD = 1e3


def multilevel_eigenpairs(
    levels: Levels, count: int, tol: float, rng: np.random.Generator, hint: np.ndarray | None = None
) -> Eigenpairs:
    """Return `count` eigenpairs, with the cycle as the preconditioner. The columns of `hint` join the start."""
    top = levels.top

    def cycle(run: Lobpcg) -> Preconditioner:
        return top.cycle(run.precision, run.width)

    def start(run: Lobpcg, precondition: Preconditioner) -> None:
        if not (isinstance(top, Eliminating) and _start_from_reduction(run, top, count, tol, rng)):
            run.absorb_noise(precondition, rng)
        if hint is not None:
            run.absorb(levels.inward(hint))

    found = _in_rising_precision(levels, cycle, start, count, tol)
    if len(found.values) == count:
        return found
    found = found._replace(vectors=levels.inward(found.vectors))
    found = completed(found, levels.laplacian, cycle, count, tol, rng)
    return found._replace(vectors=levels.outward(found.vectors))


def polynomial_eigenpairs(levels: Levels, count: int, tol: float, rng: np.random.Generator) -> Eigenpairs:
    """Return `count` eigenpairs of a well-connected graph, without a hierarchy."""
    return _in_rising_precision(
        levels, chebyshev, lambda run, polynomial: run.absorb_noise(polynomial, rng), count, tol
    )


def _in_rising_precision(
    levels: Levels,
    preconditioner: Callable[[Lobpcg], Preconditioner],
    start: Callable[[Lobpcg, Preconditioner], None],
    count: int,
    tol: float,
) -> Eigenpairs:
    """Run in single precision, which halves the memory to read. Go on in double unless that has been enough."""
    laplacian = levels.laplacian
    rough = None
    if laplacian.precision is SINGLE:
        with contextlib.suppress(FloatingPointError, ConvergenceError):
            run = Lobpcg(laplacian, count, SINGLE)
            start(run, precondition := preconditioner(run))
            resolved = _converge(run, precondition, count, max(tol, _TIGHTEST_SINGLE))
            # Otherwise rounding may have crowded eigenvectors out of the block, and only a new start has them.
            if resolved == count and _rounding_error(run) < _USEFUL_START:
                rough = run.vectors
                if tol >= max(_TIGHTEST_SINGLE, _rounding_error(run)):
                    found = ritz_pairs(run, count, levels.order)
                    if np.allclose(found.values, run.values[:count], rtol=_MOST_DRIFT * tol, atol=0):
                        return found
    run = Lobpcg(laplacian, count, DOUBLE)
    precondition = preconditioner(run)
    if rough is None:
        start(run, precondition)
    else:
        copy(rough, run.directions).run()
        run.absorb_directions()
        for _ in range(2):  # Errors are underestimated until the search has a last step to build on.
            _step(run, precondition, count, tol)
    return ritz_pairs(run, _converge(run, precondition, count, tol), levels.order)


def completed(
    found: Eigenpairs,
    laplacian: Laplacian,
    preconditioner: Callable[[Lobpcg], Preconditioner],
    count: int,
    tol: float,
    rng: np.random.Generator,
) -> Eigenpairs:
    """Extend `found` to `count` eigenpairs, by those that are so much larger that they must be sought apart."""
    while (resolved := len(found.values)) < count:
        deflation = _Deflation(laplacian, found.vectors)
        run = Lobpcg(laplacian, count, DOUBLE, deflation.project)
        precondition = deflation.around(preconditioner(run))
        run.absorb_noise(precondition, rng)
        rest = ritz_pairs(run, _converge(run, precondition, count - resolved, tol), np.arange(laplacian.n, dtype=INDEX))
        found = Eigenpairs(*(np.concatenate(pair, axis=-1) for pair in zip(found, rest, strict=True)))
        order = np.argsort(found.values, kind="stable")
        found = Eigenpairs(*(array[..., order] for array in found))
    return found


def _converge(run: Lobpcg, precondition: Preconditioner, count: int, tol: float) -> int:
    """Step until the first `count` values are within `tol` of eigenvalues, or as near as rounding allows.

    Return how many values that holds for, which is fewer if they are too far apart to be resolved together.
    """
    previous_error = np.inf
    history = []
    for _ in range(_MOST_STEPS if run.precision is DOUBLE else _MOST_SINGLE_STEPS):
        error, resolved = _step(run, precondition, count, tol)
        history.append(run.values[:count])
        expected_error = error * min(1.0, max(0.25, error / previous_error))
        if expected_error * _SAFETY <= max(tol, _rounding_error(run)) or _settled(history, error, tol):
            return resolved
        if run.precision is SINGLE and len(history) > 1 and (history[-1] > (1 + _MOST_RISE) * history[-2]).any():
            raise FloatingPointError("a value rose, which only rounding can cause")
        previous_error = error
    raise ConvergenceError(f"the eigenvalues reached a relative error of {error:.1g}, not {tol:.1g}; raise tol")


def _rounding_error(run: Lobpcg) -> float:
    """Return the relative error of the lowest value that storing its vector may cause."""
    return run.rounding.energy * run.laplacian.stiffness / run.values[0]


def _settled(history: list[np.ndarray], error: float, tol: float) -> bool:
    """Whether a long run's values have been still for its second half, with residuals that can hide little.

    Where eigenvalues crowd together, as a wheel's do, the values are right long before the vectors separate, and the
    steps that separating takes grow with the graph.
    """
    if len(history) < _LONG_RUN or error > tol**0.5 / 5:
        return False
    return bool((history[len(history) // 2] <= (1 + tol) * history[-1]).all())


def _step(run: Lobpcg, precondition: Preconditioner, count: int, tol: float) -> tuple[float, int]:
    """Take a step. Return the largest relative error of the values before it, and how many values that covers.

    Error along an eigenvector outside the block shows in the residual only in proportion to that eigenvalue's
    distance, for which the block's last value stands in. Without any gap, the error is at most the residual's norm.
    """
    run.find_residuals()
    before = run.values
    alignments, after = run.search(precondition), run.values
    known = int(np.count_nonzero(np.isfinite(after)))
    if known == 0:
        raise FloatingPointError("the eigensolver lost its vectors")
    # Rounding errs by a share of the largest 1 / λ, so a tighter tolerance holds for a narrower range of values.
    spread = min(run.rounding.widest_spread, max(_NARROWEST_SPREAD, tol / run.rounding.per_spread))
    resolved = min(count, int(np.count_nonzero(after[:known] <= spread * after[0])))
    shown = np.maximum(np.abs(alignments[:known]), np.abs(1 - after[:known] / before[:known]))
    gaps = 1 - after[:known] / after[-1] * (1 + min(shown[-1], 1.0) ** 0.5 / 2)
    errors = shown / np.maximum(gaps, np.sqrt(shown) + 1e-300)
    # A guard vector just above the last value may yet overtake it.
    lead = np.maximum(after[:known] / after[resolved - 1] - 1, 0)
    return float((errors - lead)[(lead < gaps / 10) | (np.arange(known) < resolved)].max()), resolved


def _start_from_reduction(run: Lobpcg, level: Eliminating, count: int, tol: float, rng: np.random.Generator) -> bool:
    """On roads and the like, take most steps on the junctions, if the chains between can hide no low eigenvector."""
    whole = level.laplacian.csr
    reduced = level.coarser.laplacian
    if (
        not 4 * len(run.values) < reduced.n < _WORTH_REDUCING * whole.n
        or reduced.csr.arcs > _WORTH_REDUCING * whole.arcs
    ):
        return False
    coarse = Lobpcg(reduced, count, run.precision)
    floor = level.eliminated_floor()
    precondition = level.coarser.cycle(run.precision, run.width)
    coarse.absorb_noise(precondition, rng)
    for _ in range(30):
        error, _ = _step(coarse, precondition, count, tol)
        if (last := coarse.values[count - 1]) > min(floor, run.rounding.widest_spread * coarse.values[0]):
            return False
        # The reduction shifts a value by up to this share of itself, which must not carry one past the guard vectors.
        distortion, gap = last / floor, 1 - last / coarse.values[-1]
        if error <= max(tol, distortion**2 / 10, _rounding_error(coarse)):
            break
    if distortion > gap:
        return False
    for source, target in zip(coarse.vectors, run.directions, strict=True):
        level.interpolate(source, target)
    run.absorb_directions()
    return True


class _Deflation:
    """Keeps a search M-orthogonal to the constant and to the columns of `locked`."""

    def __init__(self, laplacian: Laplacian, locked: np.ndarray) -> None:
        constant = np.full(laplacian.n, laplacian.total_mass**-0.5)
        self._locked = np.ascontiguousarray(np.column_stack([constant, locked]))
        self._weighted = laplacian.csr.mass[:, None] * self._locked

    def around(self, precondition: Preconditioner) -> Preconditioner:
        """The result overwrites its right-hand side, with one that has the same products with all that is sought."""
        return lambda b, x: projection(b, self._weighted, self._locked) + precondition(b, x) + self.project(x)

    def project(self, x: np.ndarray) -> Program:
        once = projection(x, self._locked, self._weighted)
        return once + once  # The second pass removes what rounding left of a large component.
