"""One connected graph's solver, eigensolver and certificates, which share a hierarchy."""

from typing import NamedTuple

import numpy as np

from cheeger.errors import ConvergenceError
from cheeger.graph.blocks import Components
from cheeger.graph.core import Graph
from cheeger.graph.csr import Csr
from cheeger.linalg.certificate import SMALLEST_CERTIFIED, refute
from cheeger.linalg.dense import cholesky_bound, lapack_eigenpairs
from cheeger.linalg.eigen import completed, multilevel_eigenpairs, polynomial_eigenpairs
from cheeger.linalg.graded import graded_eigenpairs
from cheeger.linalg.islands import Islands, find_islands
from cheeger.linalg.lanczos import lanczos
from cheeger.linalg.lanes import DOUBLE, ONE
from cheeger.linalg.laplacian import Laplacian, apply_laplacian
from cheeger.linalg.lobpcg import block_shape
from cheeger.linalg.multigrid import jacobi
from cheeger.linalg.refinement import solve_vector
from cheeger.linalg.ritz import Eigenpairs
from cheeger.linalg.system import System
from cheeger.runtime.lazy import lazy_property
from cheeger.runtime.limits import require_memory

DENSE_SIZE = 200  # Up to here LAPACK and Cholesky beat iteration.
DEFAULT_TOL = 1e-5
ROUGH_TOL = 1e-2  # Enough to aim a certificate or to sweep.
WELL_CONNECTED = 0.03  # A normalised λ2 above this needs no hierarchy.
_ATTEMPTS = 8


class Bound(NamedTuple):
    value: float
    failure: float  # The chance that it is wrong; 0 if it was proved without randomness.


class Engine(System):
    """Adds eigenpairs and their certificates to the `System` of a connected graph with at least two vertices."""

    def __init__(self, csr: Csr, found: Components | None = None) -> None:
        super().__init__(csr, found)
        self._known: dict[tuple[int, float, int], Eigenpairs] = {}

    def apply(self, x: np.ndarray) -> np.ndarray:
        """Return Lx."""
        return apply_laplacian(self.csr, x)

    def solve(self, b: np.ndarray, rtol: float, shift: float = 0.0) -> np.ndarray:
        """Return x with |b - (L - shift M) x| <= rtol |b|. b must sum to zero, and the shift must be under λ2."""
        return solve_vector(self, b, rtol, shift)

    def eigenpairs(self, count: int, tol: float = DEFAULT_TOL, seed: int = 0) -> Eigenpairs:
        """Return eigenpairs 2 to count + 1, each value within `tol` of the truth, relatively. Do not write to them."""
        known, key = self._known, (count, tol, seed)
        if key not in known:
            # The last two requests are kept, in a new dictionary because another thread may be reading the old one.
            found = self._find_eigenpairs(count, tol, np.random.default_rng(seed))
            self._known = known = dict([*known.items(), (key, found)][-2:])
        return known[key]

    def lower_bound(
        self, index: int = 2, *, failure: float = 1e-9, seed: int = 0, share: float = 0.9, tol: float = ROUGH_TOL
    ) -> Bound:
        """Prove that eigenvalue number `index` exceeds `share` of its estimate to `tol`."""
        return self.certify(self.eigenpairs(index - 1, tol, seed), failure, seed, share)[0]

    def certify(
        self, estimate: Eigenpairs, failure: float, seed: int, share: float = 0.9, goal: float = 0.0
    ) -> tuple[Bound, Eigenpairs]:
        """Bound the last eigenvalue of `estimate` from below, by `goal` if that is higher and within reach.

        A refuted bound hands its vector to the eigensolver, so the estimate that is returned may be a better one.
        """
        rng, count = np.random.default_rng([seed, 1]), len(estimate.values)
        for attempt in range(_ATTEMPTS):
            value, below = float(estimate.values[-1]), estimate.vectors[:, :-1]
            target = goal if share * value < goal < 0.999 * value else share * value
            if self.csr.n <= DENSE_SIZE:
                storage = np.empty(self.csr.n * (self.csr.n + 1))
                proved = cholesky_bound(self.csr, below.T.copy(), max(target, 0.99 * value), storage)
                if proved >= target:
                    return Bound(proved, 0.0), estimate
            if target < SMALLEST_CERTIFIED:
                break
            try:
                witness = self._refute(target, below, failure / 2 ** (attempt + 1), rng, value)
            except (FloatingPointError, ConvergenceError):
                share, goal = share * 0.9, 0.0
                continue
            if witness is None:
                return Bound(target, failure), estimate
            estimate = self._find_eigenpairs(count, ROUGH_TOL / 10 ** (attempt + 1), rng, np.c_[witness, below])
        return Bound(0.0, 0.0), estimate

    def _refute(
        self, target: float, below: np.ndarray, failure: float, rng: np.random.Generator, value: float
    ) -> np.ndarray | None:
        if self._islands is not None:
            return refute(Laplacian(self.csr), self._islands.cycle(ONE), target, below, failure, rng)
        levels = self.levels
        if self.shallow and value > WELL_CONNECTED * levels.laplacian.stiffness:
            precondition = jacobi(levels.laplacian, DOUBLE)
        else:
            precondition = levels.top.cycle(DOUBLE, ONE)
        witness = refute(levels.laplacian, precondition, target, levels.inward(below), failure, rng)
        return None if witness is None else levels.outward(witness)

    @lazy_property
    def _islands(self) -> Islands | None:
        laplacian = self.levels.laplacian
        lightest = 1.0 if laplacian.unweighted else float(self.csr.weights.min())
        return find_islands(self.csr, laplacian.stiffness, lightest)

    def _find_eigenpairs(
        self, count: int, tol: float, rng: np.random.Generator, hint: np.ndarray | None = None
    ) -> Eigenpairs:
        n, (panels, width) = self.csr.n, block_shape(count)
        only_dense = n <= DENSE_SIZE or 3 * panels * width >= n
        if only_dense or (n <= 5000 and 12 * count >= n):
            require_memory(32 * n * n, f"{count + 1:,} eigenvectors of {n:,} vertices", "ask for fewer")
            values, vectors, error = lapack_eigenpairs(self.csr, count)
            if error <= tol * values[0]:
                return Eigenpairs(values, vectors, np.full(count, error))
        if only_dense:
            require_memory(64 * n * n, f"{count + 1:,} eigenvectors of {n:,} vertices", "ask for fewer")
            return self._with_residuals(*graded_eigenpairs(self.csr, count))
        require_memory(8 * n * (8 * panels * width), f"{count + 1:,} eigenvectors of {n:,} vertices", "ask for fewer")
        try:
            if self._islands is not None:
                return self._across_islands(self._islands, count, tol, rng)
            if self.shallow and hint is None:
                found = self._without_hierarchy(count, tol, rng)
                if found is not None:
                    return found
            return multilevel_eigenpairs(self.levels, count, tol, rng, hint)
        except FloatingPointError as error:
            raise ConvergenceError(f"{error}; the weights span too many orders of magnitude") from None

    def _across_islands(self, islands: Islands, count: int, tol: float, rng: np.random.Generator) -> Eigenpairs:
        """The lowest eigenvectors are constant on each island. Any others are sought in their complement."""
        between = Engine(islands.contracted)._find_eigenpairs(min(count, islands.contracted.n - 1), tol, rng)
        found = self._with_residuals(between.values * islands.unit, between.vectors[islands.labels])
        if len(found.values) == count:
            return found
        return completed(found, Laplacian(self.csr), lambda run: islands.cycle(run.width), count, tol, rng)

    def _with_residuals(self, values: np.ndarray, vectors: np.ndarray) -> Eigenpairs:
        mass = self.csr.mass
        residuals = [
            np.linalg.norm((self.apply(vector) - value * mass * vector) / np.sqrt(mass))
            for value, vector in zip(values, vectors.T, strict=True)
        ]
        return Eigenpairs(values, vectors, np.array(residuals))

    def _without_hierarchy(self, count: int, tol: float, rng: np.random.Generator) -> Eigenpairs | None:
        """Return None as soon as the graph shows a small eigenvalue."""
        levels = self.levels
        laplacian = levels.laplacian
        mass = laplacian.csr.mass
        start = levels.inward(rng.standard_normal(laplacian.n)) / np.sqrt(mass)
        vector, converged = lanczos(laplacian, start, tol if count == 1 else 0.3, WELL_CONNECTED * laplacian.stiffness)
        if not converged:
            return None
        if count > 1 or tol <= 1e-11:
            return polynomial_eigenpairs(levels, count, tol, rng)
        vector /= np.sqrt(mass @ vector**2)
        product = laplacian.apply(vector)
        value = float(vector @ product)
        residual = np.sqrt(((product - value * mass * vector) ** 2 / mass).sum())
        return Eigenpairs(np.array([value]), levels.outward(vector)[:, None], np.array([residual]))


def engine_of(graph: Graph) -> Engine:
    """Return the engine of a connected graph, which lives as long as the graph does."""
    return graph.derived("engine", lambda: Engine(graph.csr, graph.components))
