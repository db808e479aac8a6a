"""Decide whether lower bounds hold, for Lx = λMx with L the Laplacian of a loopless matrix and M a diagonal mass.

Cuts and Lx are always sums of terms w (x_u - x_v). As degree minus the rest, a light bridge would be lost in rounding.
Iteration only suggests counterexamples. A bound is false only if one of them passes a test that rounding cannot sway.
"""

import contextlib
import time

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from cheeger.runtime.limits import require_memory
from cheeger.verification.preconditioner import preconditioner

FALSE, UNKNOWN, TRUE = -1, 0, 1

ENUMERATED = 16  # Up to this size every cut is tried. Above it, a bound that is not from flows is at most λ2 / 2.
_DENSE = 200
_BATCH = 250_000  # Numbers, or arcs, handled at once.
_MOST_STEPS = 20_000
_MOST_BLOCK_STEPS = 1000
_RESOLVED = 1e-8  # Times the largest eigenvalue: under this, LAPACK's have few digits.
_LOWEST_LEVEL = 1e-26  # Rounding a vector adds about 1e-32 to its Rayleigh quotient.
_RESIDUAL = 1e-13  # A false claim passes a run with probability under this, which leaves room for 10,000 runs.


class Clock:
    def __init__(self, budget: float) -> None:
        self.budget, self.deadline = budget, time.monotonic() + budget

    def check(self) -> None:
        if time.monotonic() >= self.deadline:
            raise TimeoutError

    def excuse(self) -> str:
        if time.monotonic() >= self.deadline:
            return f"because the budget of {self.budget:g} s ran out"
        return "because the checker's precision, memory or flows did not suffice"


def check_conductances(
    edges: sp.csr_array, mass: np.ndarray, sizes: np.ndarray, bounds: np.ndarray, floors: np.ndarray, clock: Clock
) -> np.ndarray:
    """Return a verdict for each bound. `edges` holds connected graphs along its diagonal, by ascending size.

    Where every cut is tried, only those with the graph's floor of mass on each side count.
    """
    verdicts, starts = np.full(len(sizes), UNKNOWN), np.append(0, np.cumsum(sizes))
    with contextlib.suppress(TimeoutError):
        for size in np.unique(sizes[sizes <= _DENSE]).tolist():
            first, last = np.searchsorted(sizes, [size, size + 1])
            for start in range(first, last, count := _BATCH // size**2):
                clock.check()
                batch = slice(start, min(start + count, last))
                rows = slice(starts[batch.start], starts[batch.stop])
                entries, dense = edges[rows].tocoo(), np.zeros((rows.stop - rows.start, size))
                dense[entries.row, (entries.col - rows.start) % size] = entries.data
                arguments = dense.reshape(-1, size, size), mass[rows].reshape(-1, size), bounds[batch]
                if size <= ENUMERATED:
                    verdicts[batch] = _enumerate(*arguments, floors[batch], clock)
                else:
                    verdicts[batch] = _diagonalise(*arguments)
        arcs, owners = np.diff(edges.indptr[starts]), np.repeat(np.arange(len(sizes)), sizes)
        waiting = np.flatnonzero(verdicts == UNKNOWN)
        batches = np.split(waiting, 1 + np.flatnonzero(np.diff(np.cumsum(arcs[waiting]) // _BATCH)))[::-1]
        while batches:
            if len(chosen := batches.pop()) == 0:
                continue
            clock.check()
            vertices = np.flatnonzero(np.isin(owners, chosen))
            pieces, levels = np.searchsorted(chosen, owners[vertices]), 2 * bounds[chosen]
            with contextlib.suppress(FloatingPointError), np.errstate(all="raise", under="ignore"):
                pencil = _Pencil(edges[vertices][:, vertices], mass[vertices], pieces, levels, clock)
                if (witness := pencil.counterexample()) is None:
                    verdicts[chosen] = TRUE
                else:
                    verdicts[chosen[pencil.refuted_pieces(witness)]] = FALSE
            if len(chosen) > 1:  # One graph that is false, or beyond our precision, must not hold up the others.
                batches += np.array_split(chosen[verdicts[chosen] == UNKNOWN], 2)
    return verdicts


@np.errstate(all="raise", under="ignore")
def check_eigenvalue(
    edges: sp.csr_array, mass: np.ndarray, pieces: np.ndarray, index: int, level: float, clock: Clock
) -> int:
    """Return whether λ_index > level, where `pieces` numbers the components and there are fewer than `index`.

    By Courant and Fischer it does if the quotient exceeds `level` on the complement of any index - 1 vectors. They
    come from a block iteration (LOBPCG), whose Ritz values are upper bounds and so can refute the claim.
    """
    zeros = pieces.max() + 1
    pencil = _Pencil(edges, mass, pieces, np.full(zeros, level), clock)
    wanted = index - zeros - 1
    width = min(wanted + 4, len(mass) - zeros)
    require_memory(200 * width * len(mass), "the block iteration")
    vectors = np.random.default_rng().standard_normal((len(mass), width)) / np.sqrt(mass)[:, None]
    directions, last = np.empty((len(mass), 0)), np.inf
    for _ in range(_MOST_BLOCK_STEPS):
        clock.check()
        values, basis = pencil.ritz_pairs(pencil.orthonormal(np.hstack([vectors, directions])))
        previous, vectors, values = vectors, basis[:, :width], values[:width]
        if values[wanted] <= level:
            return FALSE if pencil.largest_quotient(vectors[:, : wanted + 1]) <= level else UNKNOWN
        residuals = np.column_stack([pencil.laplacian(x) for x in vectors.T]) - mass[:, None] * vectors * values
        directions = np.column_stack([previous, *map(pencil.precondition, residuals.T)])
        if values[: wanted + 1].sum() > 0.999 * last:
            if (witness := pencil.counterexample(vectors[:, :wanted])) is None:
                return TRUE
            directions = np.column_stack([directions, witness])
        last = values[: wanted + 1].sum()
    return UNKNOWN


def _enumerate(
    weights: np.ndarray, mass: np.ndarray, bounds: np.ndarray, floors: np.ndarray, clock: Clock
) -> np.ndarray:
    """Try every cut of each graph in a stack."""
    size, holds = mass.shape[1], np.empty(len(bounds), bool)
    inside = (np.arange(1, 2 ** (size - 1)) >> np.arange(size)[:, None] & 1).astype(float)
    u, v = np.triu_indices(size, 1)
    crossing, outside = np.abs(inside[u] - inside[v]), 1 - inside
    for start in range(0, len(bounds), count := 4 * _BATCH >> size):
        clock.check()
        batch = slice(start, start + count)
        smaller = np.minimum(mass[batch] @ inside, mass[batch] @ outside)
        conductances = np.where(smaller >= floors[batch, None], weights[batch, u, v] @ crossing / smaller, np.inf)
        holds[batch] = conductances.min(axis=1) >= bounds[batch]
    return np.where(holds, TRUE, FALSE)


def _diagonalise(weights: np.ndarray, mass: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Compare each bound with λ2 / 2 from LAPACK. Those within its rounding error stay unknown."""
    size, scale = mass.shape[1], mass**-0.5
    laplacians = weights.sum(axis=2)[:, :, None] * np.eye(size) - weights
    slack = np.linalg.eigvalsh(laplacians * scale[:, :, None] * scale[:, None, :])[:, 1] - 2 * bounds
    return np.where(np.abs(slack) > 32 * size * np.finfo(float).eps, np.sign(slack), UNKNOWN)


class _Pencil:
    """L - levels M, on the vectors that are M-orthogonal to the constant of each component in `pieces`.

    Each component has its own level.
    """

    def __init__(
        self, edges: sp.csr_array, mass: np.ndarray, pieces: np.ndarray, levels: np.ndarray, clock: Clock
    ) -> None:
        if levels.min() < _LOWEST_LEVEL:
            raise FloatingPointError("the level is lost in rounding")
        upper, n = sp.triu(edges).tocoo(), len(mass)
        ends = np.column_stack([upper.row, upper.col]).ravel()
        signs, starts = np.tile([1.0, -1.0], upper.nnz), np.arange(0, len(ends) + 1, 2)
        self.differences, self.weights = sp.csr_array((signs, ends, starts), shape=(upper.nnz, n)), upper.data
        self.edge_pieces, self.pieces = pieces[upper.row], pieces
        self.constants = sp.csc_array((np.bincount(pieces, mass)[pieces] ** -0.5, (np.arange(n), pieces)))
        self.mass, self.levels, self.shift, self.clock = mass, levels, levels[pieces] * mass, clock
        # Where the levels are this high and true, the diagonal alone converges within a few hundred steps.
        self.precondition = preconditioner(edges, self.shift, clock.check, eliminate=levels.min() < 0.02)

    def laplacian(self, x: np.ndarray) -> np.ndarray:
        return self.differences.T @ (self.weights * (self.differences @ x))

    def centred(self, vectors: np.ndarray) -> np.ndarray:
        return vectors - self.constants @ (self.constants.T @ (self.mass * vectors.T).T)

    def refuted_pieces(self, x: np.ndarray) -> np.ndarray:
        """Return whether x's Rayleigh quotient on each component is surely under the level."""
        x = self.centred(x)
        energies = np.bincount(self.edge_pieces, self.weights * (self.differences @ x) ** 2)
        squares = np.bincount(self.pieces, self.mass * x * x)
        variances = squares - (self.constants.T @ (self.mass * x)) ** 2
        # If x is constant but for rounding, the variance has cancelled and means nothing.
        return (variances > squares / 2) & (energies < self.levels * variances)

    def largest_quotient(self, vectors: np.ndarray) -> float:
        """Bound the Rayleigh quotient in the span of `vectors`. It is infinite unless they are about orthonormal."""
        gaps = np.sqrt(self.weights)[:, None] * (self.differences @ vectors)
        means = self.constants.T @ (self.mass[:, None] * vectors)
        least_variance = np.linalg.eigvalsh(vectors.T @ (self.mass[:, None] * vectors) - means.T @ means)[0]
        return np.linalg.eigvalsh(gaps.T @ gaps)[-1] / least_variance if least_variance > 0.5 else np.inf

    def orthonormal(self, vectors: np.ndarray) -> np.ndarray:
        """Return an M-orthonormal basis of the centred vectors."""
        root = np.sqrt(self.mass)[:, None]
        vectors = self.centred(vectors)
        lengths = np.maximum(np.abs(root * vectors).max(axis=0), 1e-150)
        # Scaling may have magnified a mean that rounding left behind.
        return scipy.linalg.orth(root * self.centred(vectors / lengths), 1e-10) / root

    def ritz_pairs(self, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the best eigenpairs in the span of an orthonormal basis, ascending."""
        vectors = basis @ np.linalg.eigh([self.laplacian(x) @ basis for x in basis.T])[1]
        values = np.array([self.weights @ (self.differences @ x) ** 2 for x in vectors.T])
        if (tiny := np.count_nonzero(values < _RESOLVED * values.max())) > 1:  # Tell them apart on their own.
            values[:tiny], vectors[:, :tiny] = self.ritz_pairs(vectors[:, :tiny])
        return values, vectors

    def counterexample(self, avoided: np.ndarray | None = None) -> np.ndarray | None:
        """Return an x with x'Lx <= x' levels M x that is also M-orthogonal to `avoided`, or None if there is none.

        This is conjugate gradients from a Gaussian residual. If such an x exists, then as long as every step has
        positive curvature the residual's part along one of them never shrinks, so the run cannot converge.
        """
        bases = [self.constants] if avoided is None else [self.constants, avoided]

        def along(y: np.ndarray) -> np.ndarray:
            return np.sum([basis @ (basis.T @ y) for basis in bases], axis=0)

        residual = np.sqrt(self.mass) * np.random.default_rng().standard_normal(len(self.mass))
        direction, previous = np.zeros(len(self.mass)), 1.0
        for _ in range(_MOST_STEPS):
            self.clock.check()
            residual -= self.mass * along(residual)
            if residual @ (residual / self.mass) <= _RESIDUAL**2:
                return None
            step = self.precondition(residual)
            step -= along(self.mass * step)
            if not 0 < (size := residual @ step) < np.inf:
                break
            direction, previous = step + size / previous * direction, size
            flows = self.weights * (gaps := self.differences @ direction)
            if (curvature := flows @ gaps - direction @ (self.shift * direction)) <= 0:
                return direction
            residual -= size / curvature * (self.differences.T @ flows - self.shift * direction)
        raise FloatingPointError("rounding keeps conjugate gradients from converging")
