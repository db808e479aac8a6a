"""LocalSpectral (Mahoney, Orecchia and Vishnoi 2012): the Fiedler problem, made to correlate with a seed vector s.

The optimum is a multiple of (L - gD)^+ Ds for a multiplier g < λ2. The problem is solved exactly in a small subspace,
which grows by one shifted solve at a time. The lower bound comes from the dual and trusts none of those solves.
"""

import contextlib
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cheeger.cuts.measures import proper_mask
from cheeger.errors import ConvergenceError
from cheeger.graph.blocks import components, subgraph
from cheeger.graph.core import Graph, as_graph
from cheeger.linalg.dense import lapack_eigenpairs
from cheeger.linalg.engine import DENSE_SIZE, ROUGH_TOL, Bound, Engine, engine_of
from cheeger.linalg.laplacian import apply_laplacian, centered, energy
from cheeger.linalg.refinement import solve_vector
from cheeger.linalg.system import Grounded, System
from cheeger.runtime.arguments import fraction
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import serial_blas

_MOST_STEPS = 80
_LOWEST_MULTIPLIER = -1e4  # Any multiplier gives a true bound; lower ones would lose it to cancellation.


class DualBound(NamedTuple):
    """Any x with x'Dx = 1, x'D1 = 0 and (x'Ds)² >= κ has x'Lx >= max(floor, intercept + slope κ)."""

    floor: float
    intercept: float
    slope: float
    failure_probability: float

    def at(self, kappa: float) -> float:
        return max(self.floor, self.intercept + self.slope * kappa)


@dataclass(frozen=True, eq=False)
class LocalSpectral:
    """A feasible `vector`, its `value` x'Lx, and a certified `lower_bound` on the value of any feasible vector."""

    vector: np.ndarray
    value: float
    lower_bound: float
    multiplier: float  # λ2 if the constraint is inactive or the seed is orthogonal to λ2's eigenvectors.
    dual: DualBound

    @property
    def failure_probability(self) -> float:
        return self.dual.failure_probability


@dataclass(frozen=True)
class ImprovementBound:
    """How low the conductance of a cut T can be, given its correlation (v_S'D v_T)² with the user's cut S."""

    kappa: float
    dual: DualBound

    @property
    def lower_bound(self) -> float:
        """No cut with a correlation of `kappa` or more has lower conductance."""
        return self.at(self.kappa)

    @property
    def failure_probability(self) -> float:
        return self.dual.failure_probability

    def at(self, correlation: float) -> float:
        """Return the bound for any other correlation. Twice it bounds h(T). It is tightest at `kappa`."""
        return self.dual.at(fraction(correlation, "correlation", allow_zero=True)) / 2


@serial_blas()
def local_spectral(
    g: Any, seeds: Any = None, kappa: float | None = None, *, seed_vector: ArrayLike | None = None, seed: int = 0
) -> LocalSpectral:
    """Minimise x'Lx subject to x'Dx = 1, x'D1 = 0 and (x'Ds)² >= kappa, for kappa from 0 to 1.

    s is the indicator of `seeds`, or else `seed_vector`, centred and scaled to meet the first two constraints. The
    sign makes x'Ds nonnegative, and isolated vertices get 0.

    >>> round(local_spectral([[0, 1, 0], [1, 0, 1], [0, 1, 0]], seeds=[1], kappa=0.25).value, 9)
    1.25
    """
    graph, kappa = as_graph(g), fraction(kappa, "kappa", allow_zero=True)
    active = graph.csr.mass > 0
    problem = _Problem(graph, _seed_values(graph, seeds, seed_vector)[active], seed)
    announce("Solving LocalSpectral")
    x, multiplier = problem.solve(kappa)
    vector, value, dual = np.zeros(graph.n), energy(problem.csr, x), problem.dual(multiplier)
    vector[active] = x / math.sqrt(graph.unit)
    lower = value * (1 - problem.margin) if kappa == 1 else dual.at(kappa)
    return LocalSpectral(vector, value, min(lower, value), multiplier, dual)


def improvement_bound(g: Any, members: Any, kappa: float = 0.5, *, seed: int = 0) -> ImprovementBound:
    """Bound from below the conductance of every cut that resembles `members`.

    Resemblance is the squared correlation of the two indicators when a vertex is drawn by degree: 1 for the same cut,
    and 0 for an independent one.

    >>> path = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]
    >>> round(improvement_bound(path, [0, 1], kappa=1).lower_bound, 4)
    0.3333
    """
    graph, kappa = as_graph(g), fraction(kappa, "kappa", allow_zero=True)
    return ImprovementBound(kappa, local_spectral(graph, proper_mask(graph, members), kappa, seed=seed).dual)


def _seed_values(graph: Graph, seeds: Any, seed_vector: ArrayLike | None) -> np.ndarray:
    if (seeds is None) == (seed_vector is None):
        raise ValueError("give either seeds or seed_vector")
    if seeds is not None:
        mask = proper_mask(graph, seeds, "seeds")
        # Centring the lighter side's indicator cancels nothing.
        return mask * 1.0 if graph.csr.mass @ mask <= graph.csr.mass @ ~mask else ~mask * -1.0
    values = np.asarray(seed_vector, float)
    if values.shape != (graph.n,) or not np.isfinite(values).all():
        raise ValueError(f"seed_vector needs one finite number for each of {graph.n} vertices, got {values.shape}")
    weighed = values[graph.csr.mass > 0]
    if len(weighed) == 0 or weighed.min() == weighed.max():
        raise ValueError("seed_vector is constant on the vertices that have edges; make it larger near the seeds")
    return values / np.abs(weighed).max()


class _Problem:
    """LocalSpectral on the graph without its isolated vertices. Every vector here is centred."""

    def __init__(self, graph: Graph, values: np.ndarray, seed: int) -> None:
        whole = len(values) == graph.n
        self.csr = csr = graph.csr if whole else subgraph(graph.csr, graph.csr.mass > 0)
        self.components = graph.components if whole else components(csr)
        self.engine = None if self.components.count > 1 else engine_of(graph) if whole else Engine(csr)
        self.seed, self.margin = seed, max(1e-11, csr.n * 2.0**-52)
        self.s = self._normalized(centered(values, csr.mass))
        # The subspace's eigenvalues. Their vectors are `basis.T @ rotation`, and a small graph needs no basis.
        self.values = self.rotation = np.empty(0)
        self.basis: np.ndarray | None = None
        self._grounded: tuple[float, Grounded] | None = None

    def solve(self, kappa: float) -> tuple[np.ndarray, float]:
        """Return the optimal vector and its multiplier."""
        csr, s = self.csr, self.s
        if csr.n <= DENSE_SIZE:
            self.values, self.rotation = lapack_eigenpairs(csr, csr.n - 1)[:2]
            return self._best_in_subspace(kappa)
        rows, projected, size, previous = np.empty((_MOST_STEPS, csr.n)), np.zeros((_MOST_STEPS,) * 2), 0, np.inf
        gap, eigenvector = self._lowest_eigenpair()
        fresh = [s, eigenvector]
        for _ in range(_MOST_STEPS - 1):
            for vector in fresh:
                if (direction := self._orthonormalized(vector, rows[:size])) is not None:
                    rows[size], size = direction, size + 1
                    projected[size - 1, :size] = rows[:size] @ apply_laplacian(csr, direction)
            self.basis, (self.values, self.rotation) = rows[:size], np.linalg.eigh(projected[:size, :size])
            x, multiplier = self._best_in_subspace(kappa)
            shift, value = max(multiplier, _LOWEST_MULTIPLIER), energy(csr, x)
            residual = apply_laplacian(csr, x) - shift * csr.mass * x
            residual -= csr.mass * s * (s @ residual)
            accurate = residual @ (residual / csr.mass) <= 1e-10 * value * max(gap / 100, gap - shift)
            # Among crowded eigenvalues, as in an expander, the last digits come too slowly to wait for.
            stalled = value >= previous * (1 - (1e-13 if size < 20 else 1e-7))
            if accurate or stalled or kappa == 1 or (gap == 0 and multiplier >= 0):
                return x, multiplier
            fresh, previous = [self._shifted_solve(residual, min(shift, 0.97 * gap))], value
        raise ConvergenceError(f"LocalSpectral did not converge in {_MOST_STEPS} solves")

    def dual(self, multiplier: float) -> DualBound:
        """By Cauchy-Schwarz, x'Lx >= g + κ/q for every g < λ2, where q = s'D (L - gD)^+ Ds."""
        csr, target, gap = self.csr, self.csr.mass * self.s, self._certified_gap(multiplier)
        shift = min(max(multiplier, _LOWEST_MULTIPLIER), gap.value * (1 - 1e-4))
        if not shift < min(gap.value, self.values[0]):
            return DualBound(gap.value, 0.0, 0.0, gap.failure)
        y = self._vector(self._coefficients() / (self.values - shift))
        residual = target - apply_laplacian(csr, y) + shift * csr.mass * y
        if shift != multiplier and shift > 0 and self.basis is not None:
            y = centered(y + self._shifted_solve(residual, shift, 1e-4), csr.mass)
            residual = target - apply_laplacian(csr, y) + shift * csr.mass * y
        # An upper bound on q for any y, however inaccurate: the last term pays for the residual.
        terms = np.array([2 * (y @ target), -energy(csr, y), shift * (csr.mass @ y**2),
                          2 * (residual @ (residual / csr.mass)) / (gap.value - shift)])  # fmt: skip
        slope = 1 / (terms.sum() + self.margin * np.abs(terms).sum())
        return DualBound(gap.value, shift - self.margin * abs(shift), float(slope), gap.failure)

    def _certified_gap(self, multiplier: float) -> Bound:
        if self.engine is None or (self.basis is not None and multiplier < -self.values[0]):
            return Bound(0.0, 0.0)
        if self.basis is None:
            return self.engine.lower_bound(seed=self.seed, share=1 - 1e-4, tol=1e-6)
        return self.engine.lower_bound(seed=self.seed, share=0.97)

    def _lowest_eigenpair(self) -> tuple[float, np.ndarray]:
        if self.engine is not None:
            values, vectors, _ = self.engine.eigenpairs(1, ROUGH_TOL, self.seed)
            return float(values[0]), vectors[:, 0]
        labels, mass = self.components.labels, self.csr.mass
        means = (np.bincount(labels, mass * self.s) / np.bincount(labels, mass))[labels]
        return 0.0, means if mass @ means**2 > 1e-24 else (labels == 0) * 1.0

    def _best_in_subspace(self, kappa: float) -> tuple[np.ndarray, float]:
        self.values[0] = energy(self.csr, self._vector(np.eye(len(self.values))[0]))  # Accurate even below rounding.
        if kappa == 1:
            return self.s, -math.inf
        weights, distance = _diagonal_solution(self.values, self._coefficients(), kappa)
        lowest = 0.0 if self.engine is None else float(self.values[0])
        return self._normalized(self._vector(weights)), lowest - distance

    def _coefficients(self) -> np.ndarray:
        target = self.csr.mass * self.s
        return (target if self.basis is None else self.basis @ target) @ self.rotation

    def _vector(self, weights: np.ndarray) -> np.ndarray:
        mixed = self.rotation @ weights
        return centered(mixed if self.basis is None else mixed @ self.basis, self.csr.mass)

    def _normalized(self, x: np.ndarray) -> np.ndarray:
        x = centered(x, self.csr.mass)
        return x / math.sqrt(self.csr.mass @ x**2)

    def _orthonormalized(self, x: np.ndarray, basis: np.ndarray) -> np.ndarray | None:
        """Return None if x lies in the span of the constant and the rows of `basis`."""
        if x.min() == x.max():
            return None
        for _ in range(2):
            x = self._normalized(x)
            x -= (basis @ (self.csr.mass * x)) @ basis
            if self.csr.mass @ x**2 < 1e-24:
                return None
        return self._normalized(x)

    def _shifted_solve(self, b: np.ndarray, shift: float, rtol: float = 1e-2) -> np.ndarray:
        """Solve with L - shift D, or for a negative shift with one within a factor of 3, which serves as well."""
        b = b - self.csr.mass * (b.sum() / self.csr.mass.sum())
        if self.engine is not None and shift > -10 * self.values[0]:
            with contextlib.suppress(ConvergenceError):  # As when λ2 is below rounding.
                return self.engine.solve(b, rtol, shift)
        shift = min(shift, -1e-12)
        # A hierarchy for L alone is a poor preconditioner for L + cD, which is the Laplacian of a grounded graph.
        if self._grounded is None or not 1 / 3 < shift / self._grounded[0] < 3:
            self._grounded = shift, Grounded(self.engine or System(self.csr, self.components), -shift * self.csr.mass)
        return solve_vector(self._grounded[1], b, rtol)


def _diagonal_solution(values: np.ndarray, seed: np.ndarray, kappa: float) -> tuple[np.ndarray, float]:
    """Solve the problem in an eigenbasis. Return a multiple of the optimum, and the multiplier's distance under λ2."""
    gaps = values - values[0]
    lowest = gaps <= 1e-14 * values[-1]
    gaps[lowest] = 0.0
    if seed[lowest] @ seed[lowest] < 1e-26:
        # The hard case. In the limit of a vanishing seed along the first eigenvector, the root below solves it too.
        seed = np.r_[1e-13, np.where(lowest, 0.0, seed)[1:]]
    if kappa <= seed[lowest] @ seed[lowest] or lowest.all():
        return seed * lowest, 0.0
    low, high = math.log(1e-40), math.log(1e20)
    for _ in range(12):  # The correlation rises with the distance; each round narrows the range 32-fold.
        trials = np.linspace(low, high, 33)
        solutions = seed / (gaps + np.exp(trials)[:, None])
        first = np.clip(np.count_nonzero((solutions @ seed) ** 2 < kappa * (solutions**2).sum(axis=1)), 1, 32)
        low, high = trials[first - 1], trials[first]
    return solutions[first] * math.exp(high), math.exp(high)
