"""Decide whether lower bounds hold, for Lx = λMx with L the Laplacian of a loopless matrix and M a diagonal mass.

Cuts and Lx are always sums of terms w (x_u - x_v). As degree minus the rest, a light bridge would be lost in rounding.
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
        while len(waiting):
            clock.check()
            chosen, waiting = np.split(waiting, [1 + np.count_nonzero(np.cumsum(arcs[waiting])[1:] < _BATCH)])
            vertices = np.flatnonzero(np.isin(owners, chosen))
            pieces, levels = np.searchsorted(chosen, owners[vertices]), 2 * bounds[owners[vertices]]
            pencil = _Pencil(edges[vertices][:, vertices], mass[vertices], pieces, levels, clock)
            with contextlib.suppress(FloatingPointError):
                if (witness := pencil.counterexample()) is None:
                    verdicts[chosen] = TRUE
                    continue
                excess = pencil.excess_by_piece(witness)
                refuted = (excess < 0) | (excess == excess.min())
                verdicts[chosen[refuted]], waiting = FALSE, np.append(chosen[~refuted], waiting)
    return verdicts


def check_eigenvalue(
    edges: sp.csr_array, mass: np.ndarray, pieces: np.ndarray, index: int, level: float, clock: Clock
) -> int:
    """Return whether λ_index > level, where `pieces` numbers the components and there are fewer than `index`.

    By Courant and Fischer it does if the quotient exceeds `level` on the complement of any index - 1 vectors. They
    come from a block iteration (LOBPCG), whose Ritz values are upper bounds and so can refute the claim.
    """
    pencil, wanted = _Pencil(edges, mass, pieces, np.full(len(mass), level), clock), index - pieces.max() - 2
    width = min(wanted + 4, len(mass) - pieces.max() - 1)
    require_memory(200 * width * len(mass), "the block iteration")
    vectors = np.random.default_rng().standard_normal((len(mass), width))
    directions, last = np.empty((len(mass), 0)), np.inf
    while True:
        clock.check()
        values, basis = pencil.ritz_pairs(np.hstack([vectors, directions]))
        previous, vectors, values = vectors, basis[:, :width], values[:width]
        # Beside large values eigh cannot tell tiny ones apart, so look at the lowest vectors again on their own.
        if values[wanted] <= level and pencil.ritz_pairs(vectors[:, : wanted + 1])[0].max() <= level:
            return FALSE
        residuals = np.column_stack([pencil.laplacian(x) for x in vectors.T]) - mass[:, None] * vectors * values
        directions = np.column_stack([previous, *map(pencil.precondition, residuals.T)])
        if values[: wanted + 1].sum() > 0.999 * last:
            if (witness := pencil.counterexample(vectors[:, :wanted])) is None:
                return TRUE
            directions = np.column_stack([directions, witness])
        last = values[: wanted + 1].sum()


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
    """L - levels M, on the vectors that are M-orthogonal to the constant of each component in `pieces`."""

    def __init__(
        self, edges: sp.csr_array, mass: np.ndarray, pieces: np.ndarray, levels: np.ndarray, clock: Clock
    ) -> None:
        upper, n = sp.triu(edges).tocoo(), len(mass)
        ends = np.column_stack([upper.row, upper.col]).ravel()
        signs, starts = np.tile([1.0, -1.0], upper.nnz), np.arange(0, len(ends) + 1, 2)
        self.differences, self.weights = sp.csr_array((signs, ends, starts), shape=(upper.nnz, n)), upper.data
        self.edge_pieces, self.pieces = pieces[upper.row], pieces
        self.constants = sp.csc_array((np.bincount(pieces, mass)[pieces] ** -0.5, (np.arange(n), pieces)))
        self.mass, self.shift, self.clock = mass, levels * mass, clock
        # Where the levels are this high and true, the diagonal alone converges within a few hundred steps.
        self.precondition = preconditioner(edges, clock.check, eliminate=levels.min() < 0.02)

    def laplacian(self, x: np.ndarray) -> np.ndarray:
        return self.differences.T @ (self.weights * (self.differences @ x))

    def excess_by_piece(self, x: np.ndarray) -> np.ndarray:
        energy = np.bincount(self.edge_pieces, self.weights * (self.differences @ x) ** 2)
        return energy - np.bincount(self.pieces, self.shift * x * x)

    def ritz_pairs(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        root = np.sqrt(self.mass)[:, None]
        vectors = root * (vectors - self.constants @ (self.constants.T @ (self.mass[:, None] * vectors)))
        basis = scipy.linalg.orth(vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-300), 1e-10) / root
        vectors = basis @ np.linalg.eigh([self.laplacian(x) @ basis for x in basis.T])[1]
        return np.array([self.weights @ (self.differences @ x) ** 2 for x in vectors.T]), vectors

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
