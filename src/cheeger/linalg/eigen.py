"""The lowest eigenpairs of a connected graph: a start from the hierarchy, then LOBPCG to the tolerance."""

import os
from typing import NamedTuple

import numpy as np

from cheeger.errors import ConvergenceError
from cheeger.graph.csr import Csr
from cheeger.linalg.dense import lapack_eigenpairs
from cheeger.linalg.lanes import ONE
from cheeger.linalg.lobpcg import WIDEST_SPREAD, Lobpcg, block_shape, fill_block
from cheeger.linalg.multigrid import Aggregating, Coarsest, Eliminating, Level, Preconditioner

_MOST_STEPS = 3000
_COARSE_STEPS = int(os.environ.get("CSTEPS", 1))
V = os.environ.get("V")


class Eigenpairs(NamedTuple):
    """Ascending values from λ2 on, M-orthonormal vectors as columns, and the M^-1 norms of Lx - λMx."""

    values: np.ndarray
    vectors: np.ndarray
    residuals: np.ndarray


def multilevel_eigenpairs(
    level: Level, count: int, tol: float, rng: np.random.Generator, hint: np.ndarray | None = None
) -> Eigenpairs:
    """Return `count` eigenpairs. The columns of `hint` join the start."""
    panels, width = block_shape(count)
    precondition, run = level.cycle(ONE * width), _nested_start(level, count, tol, rng)
    if hint is not None:
        absorb(run, hint)
    found = converge(run, precondition, count, tol, rng)
    while (resolved := len(found.values)) < count:
        # The rest are so much larger that they must be sought apart from those found.
        run, locked = Lobpcg(level.csr, panels, width), found.vectors
        rest = converge(run, _deflated(precondition, level.csr, locked), count - resolved, tol, rng)
        found = Eigenpairs(*(np.concatenate(pair, axis=-1) for pair in zip(found, rest, strict=True)))
    return found


def absorb(run: Lobpcg, columns: np.ndarray) -> None:
    run.directions[:] = 0
    fill_block(run.directions, columns[:, : len(run.values)])
    run.absorb_directions()


def converge(run: Lobpcg, precondition: Preconditioner, count: int, tol: float, rng: np.random.Generator) -> Eigenpairs:
    """Step until the first `count` values, or as many as can be resolved together, are within `tol` of eigenvalues."""
    previous_error = np.inf
    for step in range(_MOST_STEPS):
        if not np.isfinite(run.values[0]):
            rng.standard_normal(out=run.residuals)
            run.residuals *= np.sqrt(run.csr.mass)[:, None]
            run.residuals -= run.csr.mass[:, None] * (run.residuals.sum(axis=1, keepdims=True) / run.csr.mass.sum())
            run.search(precondition)
        run.find_residuals()
        before = run.values
        alignments = run.search(precondition)
        wanted = min(count, np.count_nonzero(run.values <= WIDEST_SPREAD * run.values[0]))
        error = _error(before, run.values, alignments, wanted)
        if V:
            print("   ", run.csr.n, step, f"{error:.1e}", run.values[[0, wanted - 1, -1]])
        if error * min(1.0, max(0.25, error / previous_error)) <= tol:
            return _measured(run, wanted)
        previous_error = error
    raise ConvergenceError(f"the eigenvalues reached a relative error of {error:.1g}, not {tol:.1g}; raise tol")


def _error(before: np.ndarray, after: np.ndarray, alignments: np.ndarray, wanted: int) -> float:
    """Estimate the largest relative error of the values before a step.

    Error along an eigenvector outside the block shows in the residual only in proportion to that eigenvalue's
    distance, for which the block's last value stands in. Without any gap, the error is at most the residual's norm.
    """
    if not np.isfinite(before[:wanted]).all():
        return np.inf
    shown = np.maximum(np.abs(alignments[:wanted]), 1 - after[:wanted] / before[:wanted])
    gaps = 1 - after[:wanted] / after[-1]
    return float((shown / np.maximum(gaps, np.sqrt(shown) + 1e-300)).max())


def _measured(run: Lobpcg, count: int) -> Eigenpairs:
    drifts, masses, squares = run.find_residuals()[:, :count]
    vectors = run.columns(count)
    vectors /= np.sqrt(masses)
    return Eigenpairs(np.maximum.accumulate(run.values[:count] + drifts / masses), vectors, np.sqrt(squares / masses))


def _nested_start(level: Level, count: int, tol: float, rng: np.random.Generator) -> Lobpcg:
    panels, width = block_shape(count)
    size = panels * width
    if isinstance(level, Coarsest) or level.coarser.csr.n <= size:
        run = Lobpcg(level.csr, panels, width)
        if level.csr.n > 4 * size and not isinstance(level, Coarsest):
            absorb(run, rng.standard_normal((level.csr.n, size)))
        else:
            absorb(run, lapack_eigenpairs(level.csr, min(size, level.csr.n - 1))[1])
        return run
    coarse = _nested_start(level.coarser, count, tol, rng)
    if not isinstance(level.coarser, Coarsest):
        precondition = level.coarser.cycle(ONE * width)
        for _ in range(_COARSE_STEPS):
            coarse.step(precondition)
    run = Lobpcg(level.csr, panels, width)
    for source, target in zip(coarse.vectors, run.directions, strict=True):
        level.interpolate(source, target)
    run.absorb_directions()
    _seed_hidden_modes(run, level)
    return run


def _seed_hidden_modes(run: Lobpcg, level: Eliminating | Aggregating) -> None:
    """A low eigenvector that lives on a small appendage has no trace on the coarser level, so offer it directly."""
    stiffness = level.stiffness()
    soft = np.flatnonzero(stiffness < 4 * run.values[-1])
    if len(soft):
        softest, width = soft[np.argsort(stiffness[soft])], run.directions.shape[2]
        for panel, target in enumerate(run.directions):
            level.hidden_vectors(softest[panel * width : (panel + 1) * width], target)
        run.absorb_directions()


def _deflated(precondition: Preconditioner, csr: Csr, locked: np.ndarray) -> Preconditioner:
    weighted = csr.mass[:, None] * locked

    def apply(b: np.ndarray, x: np.ndarray) -> None:
        precondition(b - weighted @ (locked.T @ b), x)
        for _ in range(2):
            x -= (csr.mass @ x) / csr.mass.sum() + locked @ (weighted.T @ x)

    return apply
