"""Dense factorisations of small graphs."""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from cheeger.graph.csr import Csr
from cheeger.linalg.lanes import ONE, Width, rows
from cheeger.runtime.jit import inlined, kernel, signed, subroutine

UNIT_ROUNDOFF = 2.0**-53


@inlined
def _add_multiple(matrix: Any, target: int, source: int, length: int, factor: float) -> None:
    for j in range(length):
        matrix[target + j] += factor * matrix[source + j]


@kernel
def factorize(csr: Csr, storage: np.ndarray) -> int:
    """Eliminate every vertex, last to first, into the first n² numbers of `storage`. Return the ground vertex.

    Each pivot is the sum of the weights that remain (Grassmann, Taksar and Heyman), so nothing is ever subtracted and
    the lightest bridge keeps its relative accuracy. The heaviest vertex swaps places with vertex 0 to be the ground.
    The diagonal ends up with the inverse pivots, 0 for each component's last vertex.
    """
    indptr, indices, weights, mass = csr
    n, factor, ground = len(mass), rows(storage, ONE), 0
    for u in range(n):
        if mass[u] > mass[ground]:
            ground = u
    for entry in range(n * n):
        factor[entry] = 0.0
    for u in range(n):
        row = ground if u == 0 else 0 if u == ground else u
        for arc in range(indptr[u], indptr[u + 1]):
            v = signed(indices[arc])
            factor[row * n + (ground if v == 0 else 0 if v == ground else v)] = weights[arc]
    for u in range(n - 1, -1, -1):
        pivot = 0.0
        for v in range(u):
            pivot += factor[u * n + v]
        inverse = 1 / pivot if pivot > 0 else 0.0
        factor[u * n + u] = inverse
        for v in range(u - 1, -1, -1):
            share = factor[u * n + v] * inverse
            if share > 0:
                _add_multiple(factor, v * n, u * n, v, share)
            factor[u * n + v] = factor[v * n + u] = share
    return ground


@subroutine
def substitute(storage: np.ndarray, ground: int, vectors: np.ndarray, width: Width) -> None:
    """Overwrite b with a solution of Lx = b, given the result of `factorize`."""
    n, factor, x = len(vectors), rows(storage, ONE), rows(vectors, width)
    x[0], x[ground] = x[ground], x[0]
    for u in range(n - 1, -1, -1):
        value = x[u]
        for v in range(u):
            x[v] += factor[u * n + v] * value
        x[u] = factor[u * n + u] * value
    for u in range(n):
        value = x[u]
        for v in range(u + 1, n):
            x[v] += factor[u * n + v] * value
    x[0], x[ground] = x[ground], x[0]


@kernel
def fill_normalized(csr: Csr, storage: np.ndarray) -> None:
    """Write N = M^-1/2 L M^-1/2 into the first n² numbers of `storage`, and M^1/2 into the next n."""
    indptr, indices, weights, mass = csr
    n, matrix = len(mass), rows(storage, ONE)
    for entry in range(n * n):
        matrix[entry] = 0.0
    for u in range(n):
        matrix[n * n + u] = np.sqrt(mass[u])
    for u in range(n):
        for arc in range(indptr[u], indptr[u + 1]):
            matrix[u * n + u] += weights[arc] / mass[u]
            matrix[u * n + indices[arc]] = -weights[arc] / (matrix[n * n + u] * matrix[n * n + indices[arc]])


@kernel
def cholesky_bound(csr: Csr, lower_vectors: np.ndarray, target: float, storage: np.ndarray) -> float:
    """Return a proved lower bound, just under `target`, on eigenvalue number 2 + len(lower_vectors), or else 0.

    It factors N + 2 target VV' - target I, where V holds M^1/2 times the constant and the given M-normalised vectors.
    A change of rank r can lift only r eigenvalues, so V need not be accurate. `storage` takes n² + n numbers.
    """
    fill_normalized(csr, storage)
    n, matrix, total_mass, trace = len(csr.mass), rows(storage, ONE), 0.0, 0.0
    for u in range(n):
        total_mass += csr.mass[u]
    for u in range(n):
        for v in range(u + 1):
            overlap = 1 / total_mass
            for i in range(len(lower_vectors)):
                overlap += lower_vectors[i, u] * lower_vectors[i, v]
            matrix[u * n + v] += 2 * target * (matrix[n * n + u] * overlap * matrix[n * n + v])
        trace += matrix[u * n + u] + target
        matrix[u * n + u] -= target
    for u in range(n - 1, -1, -1):
        if not matrix[u * n + u] > 0:
            return 0.0
        inverse = 1 / matrix[u * n + u]
        for v in range(u):
            _add_multiple(matrix, v * n, u * n, v + 1, -matrix[u * n + v] * inverse)
    # Rounding costs at most about (n + 1) u trace in the factorisation (Rump 2006) and twice that in forming N.
    return max(target - 4 * (n + len(lower_vectors) + 8) * UNIT_ROUNDOFF * trace, 0.0)


def lapack_eigenpairs(csr: Csr, count: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Return eigenvalues 2 to count + 1, their M-orthonormal vectors, and the values' absolute error."""
    n, storage = csr.n, np.empty(csr.n * (csr.n + 1))
    fill_normalized(csr, storage)
    matrix, roots = storage[: n * n].reshape(n, n), storage[n * n :]
    norm = 2 * matrix.diagonal().max()
    matrix += np.outer(roots, roots * (2 * norm / csr.mass.sum()))  # Sends the constant vector to the top.
    if 8 * count < n:
        values, vectors, found, _, failed = lapack.dsyevr(matrix.T, range="I", il=1, iu=count)
    if 8 * count >= n or failed or found < count:  # Asking for a subset can fail inside a cluster of equal values.
        values, vectors = np.linalg.eigh(matrix)
    return values[:count], vectors[:, :count] / roots[:, None], 32 * np.sqrt(n) * UNIT_ROUNDOFF * norm
