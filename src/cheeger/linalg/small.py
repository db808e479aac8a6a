"""λ2, its vector and its certificate for a small graph, inside a kernel, so that thousands take one call."""

import numpy as np

from cheeger.graph.csr import Csr
from cheeger.linalg.dense import factorize, substitute
from cheeger.linalg.lanes import ONE
from cheeger.runtime.jit import subroutine

LANCZOS_STEPS = 24
_RESIDUAL = 3e-3
_BISECTIONS = 20
# Past this 1 / λ2, what is left of the start may outweigh the eigenvector's energy. One more solve smooths it away.
_FAINT_INVERSE = 1e6


@subroutine
def small_fiedler(
    csr: Csr, start: np.ndarray, storage: np.ndarray, basis: np.ndarray, recurrence: np.ndarray, vector: np.ndarray
) -> float:
    """Fill `vector` and return an estimate from above of λ2, by Lanczos' method on the exact inverse.

    The graph must be connected. Scratch: n² numbers of `storage`, a LANCZOS_STEPS x n `basis` and a
    4 x LANCZOS_STEPS `recurrence`.
    """
    mass, n, ground = csr.mass, len(csr.mass), factorize(csr, storage)
    diagonal, beside, pivots, mix = recurrence[0], recurrence[1], recurrence[2], recurrence[3]
    total_mass, steps, largest = 0.0, 0, 0.0
    for u in range(n):
        total_mass += mass[u]
        vector[u] = start[u] / np.sqrt(mass[u])
    while True:
        mean = square = 0.0
        for u in range(n):
            mean += mass[u] * vector[u]
        shrink = 1 / largest if steps else 1.0  # The square of 1 / λ2 could overflow.
        for u in range(n):
            vector[u] -= mean / total_mass
            square += mass[u] * (shrink * vector[u]) ** 2
        length = np.sqrt(square) / shrink
        exhausted = steps == min(LANCZOS_STEPS, n - 1) or not length > 1e-9 * largest
        if exhausted or (steps >= 6 and steps % 2 == 0):
            top = _top_eigenpair(diagonal, beside, steps, largest, pivots, mix)
            if exhausted or length * mix[steps - 1] < _RESIDUAL * top:
                break
        beside[steps] = length
        for u in range(n):
            basis[steps, u] = vector[u] / length
            vector[u] = mass[u] * basis[steps, u]
        substitute(storage, ground, vector, ONE)
        for earlier in range(max(steps - 1, 0), steps + 1):
            overlap = 0.0
            for u in range(n):
                overlap += mass[u] * basis[earlier, u] * vector[u]
            for u in range(n):
                vector[u] -= overlap * basis[earlier, u]
            diagonal[steps] = overlap
        largest = max(largest, diagonal[steps])
        steps += 1
    for u in range(n):
        vector[u] = 0.0
        for step in range(steps):
            vector[u] += mix[step] * basis[step, u]
    if top > _FAINT_INVERSE:
        for u in range(n):
            vector[u] *= mass[u] / top
        substitute(storage, ground, vector, ONE)
    return 1 / top


@subroutine
def _top_eigenpair(
    diagonal: np.ndarray, beside: np.ndarray, size: int, largest: float, pivots: np.ndarray, mix: np.ndarray
) -> float:
    """Of a positive definite tridiagonal matrix T: bisect for the least s with s - T definite, then solve with it."""
    low, high = largest, 3.001 * largest
    for attempt in range(_BISECTIONS + 1):
        shift, definite = (low + high) / 2 if attempt < _BISECTIONS else high, True
        for i in range(size):
            pivots[i] = shift - diagonal[i] - (beside[i] * (beside[i] / pivots[i - 1]) if i > 0 else 0.0)
            definite &= pivots[i] > 0
        low, high = (low, shift) if definite else (shift, high)
    for i in range(size):
        mix[i] = 1 + (beside[i] * mix[i - 1] / pivots[i - 1] if i > 0 else 0.0)
    for i in range(size - 1, -1, -1):
        mix[i] = (mix[i] + (beside[i + 1] * mix[i + 1] if i + 1 < size else 0.0)) / pivots[i]
    square = 0.0
    for i in range(size):
        square += (mix[i] * high) ** 2
    for i in range(size):
        mix[i] *= high / np.sqrt(square)
    return high
