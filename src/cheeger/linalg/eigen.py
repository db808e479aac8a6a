"""The lowest eigenpairs of a connected graph: LOBPCG from a random start, and the rule that stops it.

A start interpolated from the coarser levels would save two steps, but it can lack an eigenvector that lives on a small
appendage, and the iteration then settles on the wrong eigenvalue with a small residual.
"""

from typing import NamedTuple

import numpy as np

from cheeger.errors import ConvergenceError
from cheeger.graph.csr import Csr
from cheeger.linalg.lanes import width_of
from cheeger.linalg.lobpcg import WIDEST_SPREAD, Lobpcg
from cheeger.linalg.multigrid import Eliminating, Level, Preconditioner

_MOST_STEPS = 3000
_LONG_RUN = 60  # Steps.
_WORTH_REDUCING = 0.45
_SAFETY = 2.0
_NARROWEST_SPREAD = 1e3
_ROUNDING = 1e-14
_ROUNDING_ENERGY = 1e-30  # No vector of doubles has a Rayleigh quotient that is surer than this.


class Eigenpairs(NamedTuple):
    """Ascending values from λ2 on, M-orthonormal vectors as columns, and the M^-1 norms of Lx - λMx."""

    values: np.ndarray
    vectors: np.ndarray
    residuals: np.ndarray


def multilevel_eigenpairs(
    level: Level, count: int, tol: float, rng: np.random.Generator, hint: np.ndarray | None = None
) -> Eigenpairs:
    """Return `count` eigenpairs. The columns of `hint` join the start."""
    run = Lobpcg(level.csr, count)
    precondition = level.cycle(width_of(run.vectors))
    if not (isinstance(level, Eliminating) and _start_from_reduction(run, level, count, tol, rng)):
        run.absorb_noise(precondition, rng)
    if hint is not None:
        run.absorb(hint)
    return completed(converge(run, precondition, count, tol), level.csr, precondition, count, tol, rng)


def completed(
    found: Eigenpairs, csr: Csr, precondition: Preconditioner, count: int, tol: float, rng: np.random.Generator
) -> Eigenpairs:
    """Extend `found` to `count` eigenpairs, by those that are so much larger that they must be sought apart."""
    while (resolved := len(found.values)) < count:
        deflation = _Deflation(precondition, csr, found.vectors)
        run = Lobpcg(csr, count, deflation.project)
        run.absorb_noise(deflation.precondition, rng)
        rest = converge(run, deflation.precondition, count - resolved, tol)
        found = Eigenpairs(*(np.concatenate(pair, axis=-1) for pair in zip(found, rest, strict=True)))
        order = np.argsort(found.values, kind="stable")
        found = Eigenpairs(*(array[..., order] for array in found))
    return found


def converge(run: Lobpcg, precondition: Preconditioner, count: int, tol: float) -> Eigenpairs:
    """Step until the first `count` values, or as many as can be resolved together, are within `tol` of eigenvalues."""
    previous_error = np.inf
    history = []
    noise = _ROUNDING_ENERGY * float((run.csr.degrees() / run.csr.mass).max())
    for _ in range(_MOST_STEPS):
        error, resolved = _step(run, precondition, count, tol)
        history.append(run.values[:count])
        expected_error = error * min(1.0, max(0.25, error / previous_error))
        if expected_error * _SAFETY <= max(tol, noise / run.values[0]) or _settled(history, error, tol):
            drifts, masses, squares = run.find_residuals()[:, :resolved]
            values = np.maximum.accumulate(run.values[:resolved] + drifts / masses)
            return Eigenpairs(values, run.columns(masses**-0.5), np.sqrt(squares / masses))
        previous_error = error
    raise ConvergenceError(f"the eigenvalues reached a relative error of {error:.1g}, not {tol:.1g}; raise tol")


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
    spread = min(WIDEST_SPREAD, max(_NARROWEST_SPREAD, tol / _ROUNDING))
    resolved = min(count, int(np.count_nonzero(after[:known] <= spread * after[0])))
    shown = np.maximum(np.abs(alignments[:known]), np.abs(1 - after[:known] / before[:known]))
    gaps = 1 - after[:known] / after[-1] * (1 + min(shown[-1], 1.0) ** 0.5 / 2)
    errors = shown / np.maximum(gaps, np.sqrt(shown) + 1e-300)
    # A guard vector just above the last value may yet overtake it.
    lead = np.maximum(after[:known] / after[resolved - 1] - 1, 0)
    return float((errors - lead)[(lead < gaps / 10) | (np.arange(known) < resolved)].max()), resolved


def _start_from_reduction(run: Lobpcg, level: Eliminating, count: int, tol: float, rng: np.random.Generator) -> bool:
    """On roads and the like, take most steps on the junctions, if the chains between can hide no low eigenvector."""
    reduced, size = level.coarser.csr, len(run.values)
    if not 4 * size < reduced.n < _WORTH_REDUCING * level.csr.n or reduced.arcs > _WORTH_REDUCING * level.csr.arcs:
        return False
    coarse, floor = Lobpcg(reduced, count), level.eliminated_floor()
    precondition = level.coarser.cycle(width_of(run.vectors))
    coarse.absorb_noise(precondition, rng)
    for _ in range(30):
        error, _ = _step(coarse, precondition, count, tol)
        if (last := coarse.values[count - 1]) > min(floor, WIDEST_SPREAD * coarse.values[0]):
            return False
        # The reduction shifts a value by up to this share of itself, which must not carry one past the guard vectors.
        distortion, gap = last / floor, 1 - last / coarse.values[-1]
        if error <= max(tol, distortion**2 / 10):
            break
    if distortion > gap:
        return False
    for source, target in zip(coarse.vectors, run.directions, strict=True):
        level.interpolate(source, target)
    run.absorb_directions()
    return True


class _Deflation:
    """Keeps a search M-orthogonal to the constant and to the columns of `locked`."""

    def __init__(self, precondition: Preconditioner, csr: Csr, locked: np.ndarray) -> None:
        self._precondition = precondition
        self._mass = csr.mass
        self._locked = locked
        self._weighted = csr.mass[:, None] * locked

    def precondition(self, b: np.ndarray, x: np.ndarray) -> None:
        self._precondition(b - self._weighted @ (self._locked.T @ b), x)
        self.project(x)

    def project(self, x: np.ndarray) -> None:
        for _ in range(2):  # The second pass removes what rounding left of a large component.
            x -= (self._mass @ x) / self._mass.sum() + self._locked @ (self._weighted.T @ x)
