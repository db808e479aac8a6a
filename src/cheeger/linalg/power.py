"""The two textbook eigensolvers. They are here to be read and compared; the default is far faster."""

from collections.abc import Callable

import numpy as np
import scipy.linalg

from cheeger.errors import ConvergenceError
from cheeger.linalg.engine import Engine
from cheeger.linalg.laplacian import centered
from cheeger.linalg.ritz import Eigenpairs


def power_method(engine: Engine, count: int, tol: float, seed: int) -> Eigenpairs:
    """Iterate the lazy walk I - N/2. The walk I - N would find λn on a bipartite graph. Takes about log(n)/λ2 steps."""
    mass = engine.csr.mass
    length = 0.5 / (engine.csr.degrees() / mass).max()
    return _iterate(engine, lambda x: x - length * engine.apply(x) / mass, count, tol, seed, rounds=2000, steps=50)


def inverse_power_method(engine: Engine, count: int, tol: float, seed: int) -> Eigenpairs:
    """Iterate the pseudo-inverse, one Laplacian solve a step. Takes about log(n) steps to come within a factor of 2."""
    mass = engine.csr.mass
    return _iterate(engine, lambda x: engine.solve(mass * x, tol**0.5 / 100), count, tol, seed, rounds=2000, steps=1)


def _iterate(
    engine: Engine, step: Callable[[np.ndarray], np.ndarray], count: int, tol: float, seed: int, rounds: int, steps: int
) -> Eigenpairs:
    mass = engine.csr.mass
    vectors = np.random.default_rng(seed).standard_normal((engine.csr.n, min(count + 2, engine.csr.n - 1)))
    for _ in range(rounds):
        for _ in range(steps):
            vectors = np.column_stack([step(centered(x, mass)) for x in vectors.T])
        weighted = np.sqrt(mass)[:, None] * np.c_[np.ones(len(mass)), vectors]
        vectors = np.linalg.qr(weighted)[0][:, 1:] / np.sqrt(mass)[:, None]
        products = np.column_stack([engine.apply(x) for x in vectors.T])
        values, mix = scipy.linalg.eigh(vectors.T @ products)
        vectors, products = vectors @ mix, products @ mix
        residuals = np.sqrt((1 / mass) @ (products - mass[:, None] * vectors * values) ** 2)[:count]
        gaps = np.maximum(values[-1] - values[:count], residuals)
        if (residuals**2 <= tol / 10 * values[:count] * gaps).all():
            return Eigenpairs(values[:count], vectors[:, :count], residuals)
    raise ConvergenceError(f"no convergence in {rounds * steps:,} steps; use the default method, or raise tol")
