"""The lowest eigenpairs of a connected graph: LOBPCG from a random start, and the rule that stops it.

A start interpolated from the coarser levels would save two steps, but it can lack an eigenvector that lives on a small
appendage, and the iteration then settles on the wrong eigenvalue with a small residual.
"""

from typing import NamedTuple

import numpy as np

from cheeger.errors import ConvergenceError
from cheeger.graph.csr import Csr
from cheeger.linalg.dense import lapack_eigenpairs
from cheeger.linalg.lanes import width_of
from cheeger.linalg.lobpcg import WIDEST_SPREAD, Lobpcg
from cheeger.linalg.multigrid import Coarsest, Eliminating, Level, Preconditioner

_MOST_STEPS = 3000
_WORTH_REDUCING = 0.45
_SAFETY = 2.0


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
    if isinstance(level, Coarsest):
        run.absorb(lapack_eigenpairs(level.csr, min(len(run.values), level.csr.n - 1))[1])
    elif not (isinstance(level, Eliminating) and _start_from_reduction(run, level, count, tol, rng)):
        run.absorb_noise(precondition, rng)
    if hint is not None:
        run.absorb(hint)
    found = converge(run, precondition, count, tol)
    while (resolved := len(found.values)) < count:
        # The rest are so much larger that they must be sought apart from those found.
        run, deflated = Lobpcg(level.csr, count), _deflated(precondition, level.csr, found.vectors)
        run.absorb_noise(deflated, rng)
        rest = converge(run, deflated, count - resolved, tol)
        found = Eigenpairs(*(np.concatenate(pair, axis=-1) for pair in zip(found, rest, strict=True)))
    return found


def converge(run: Lobpcg, precondition: Preconditioner, count: int, tol: float) -> Eigenpairs:
    """Step until the first `count` values, or as many as can be resolved together, are within `tol` of eigenvalues."""
    previous_error = np.inf
    for _ in range(_MOST_STEPS):
        error, resolved = _step(run, precondition, count)
        if error * min(1.0, max(0.25, error / previous_error)) * _SAFETY <= tol:
            drifts, masses, squares = run.find_residuals()[:, :resolved]
            values = np.maximum.accumulate(run.values[:resolved] + drifts / masses)
            return Eigenpairs(values, run.columns(masses**-0.5), np.sqrt(squares / masses))
        previous_error = error
    raise ConvergenceError(f"the eigenvalues reached a relative error of {error:.1g}, not {tol:.1g}; raise tol")


def _step(run: Lobpcg, precondition: Preconditioner, count: int) -> tuple[float, int]:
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
    resolved = min(count, int(np.count_nonzero(after[:known] <= WIDEST_SPREAD * after[0])))
    shown = np.maximum(np.abs(alignments[:known]), 1 - after[:known] / before[:known])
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
        error, _ = _step(coarse, precondition, count)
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


def _deflated(precondition: Preconditioner, csr: Csr, locked: np.ndarray) -> Preconditioner:
    weighted = csr.mass[:, None] * locked

    def apply(b: np.ndarray, x: np.ndarray) -> None:
        precondition(b - weighted @ (locked.T @ b), x)
        for _ in range(2):
            x -= (csr.mass @ x) / csr.mass.sum() + locked @ (weighted.T @ x)

    return apply
