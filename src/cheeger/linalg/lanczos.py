"""Lanczos' method for λ2. On a well-connected graph no preconditioner helps, and nothing needs fewer products."""

import numpy as np
from scipy.linalg import lapack

from cheeger.graph.csr import Csr
from cheeger.linalg.lanes import ONE, rows
from cheeger.linalg.laplacian import centered, laplacian_row
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import checkpoint, even_pieces, pieces, run_pieces

_CHECK_EVERY = 3
_MOST_STEPS = 5000


def lanczos(csr: Csr, start: np.ndarray, tol: float, floor: float) -> tuple[np.ndarray, bool]:
    """Return an approximate Fiedler vector, and whether its eigenvalue reached `tol`.

    It gives up as soon as it knows that λ2 is under `floor`. The basis is kept in single precision, which is ample for
    the final sum, and a basis that outgrows its memory restarts from the best vector.
    """
    longest = max(48, min(1000, max(6 * csr.arcs, 200_000_000) // csr.n))
    basis, vector = np.empty((longest, csr.n), np.float32), start
    for _ in range(_MOST_STEPS // longest):
        weights, value, converged = _run(csr, vector, basis, tol, floor)
        vector = (weights.astype(np.float32) @ basis[: len(weights)]) / np.sqrt(csr.mass)
        if converged or value < floor:
            break
    return centered(vector, csr.mass), converged and value >= floor


def _run(csr: Csr, start: np.ndarray, basis: np.ndarray, tol: float, floor: float) -> tuple[np.ndarray, float, bool]:
    edge_spans, vertex_spans, total_mass = pieces(csr.indptr), even_pieces(csr.n), csr.mass.sum()
    current, other = centered(start, csr.mass), np.zeros(csr.n)
    length, previous_length, drift = float(np.sqrt(csr.mass @ current**2)), 1.0, 0.0
    diagonal, beside, history = np.empty(len(basis)), np.empty(len(basis)), []
    for step in range(len(basis)):
        checkpoint()
        # The vectors stay unnormalised; each kernel applies the scale that the last one measured.
        sums = run_pieces(edge_spans, _multiply, csr, current, 1 / length, other, length / previous_length, basis[step])
        diagonal[step], mean = sum(part[0] for part in sums), sum(part[1] for part in sums) / total_mass
        mean -= diagonal[step] / length * drift
        sums = run_pieces(vertex_spans, _orthogonalize, csr.mass, current, diagonal[step] / length, mean, other)
        square, drift = sum(part[0] for part in sums), sum(part[1] for part in sums) / total_mass
        current, other, previous_length, length = other, current, length, float(np.sqrt(square))
        beside[step], exhausted = length, length < 1e-7 * diagonal[0]
        if exhausted or (step + 1) % _CHECK_EVERY == 0 or step + 1 == len(basis):
            value, weights = _lowest(diagonal[: step + 1], beside[:step])
            history.append(value)
            # Ritz values pause before each new descent, so the last quarter of the run must have been still, and
            # the residual must be too small to hide a lower eigenvalue further away than that.
            settled = step >= 15 and history[len(history) * 3 // 4 - 1] - value <= tol * value
            converged = exhausted or (settled and length * abs(weights[-1]) <= max(10 * tol, tol**0.5 / 30) * value)
            if converged or value < floor:
                break
    return weights, value, converged


def _lowest(diagonal: np.ndarray, beside: np.ndarray) -> tuple[float, np.ndarray]:
    if len(diagonal) == 1:
        return diagonal[0], np.ones(1)
    _, values, blocks, splits, _ = lapack.dstebz(diagonal, beside, 2, 0.0, 0.0, 1, 1, 0.0, "B")
    return values[0], lapack.dstein(diagonal, beside, values[:1], blocks, splits)[0][:, 0]


@kernel
def _multiply(
    start: int,
    stop: int,
    csr: Csr,
    current: np.ndarray,
    scale: float,
    other: np.ndarray,
    memory: float,
    kept: np.ndarray,
) -> tuple[float, float]:
    x, energy, moment = rows(current, ONE), 0.0, 0.0
    for u in range(np.uint32(start), np.uint32(stop)):
        own = scale * x[u]
        kept[u] = own * np.sqrt(csr.mass[u])  # At most 1, where x itself could overflow single precision.
        weighted = scale * laplacian_row(csr, x, u, ONE) - memory * csr.mass[u] * other[u]
        other[u] = weighted / csr.mass[u]
        energy += own * weighted
        moment += weighted
    return energy, moment


@kernel
def _orthogonalize(
    start: int, stop: int, mass: np.ndarray, current: np.ndarray, overlap: float, mean: float, other: np.ndarray
) -> tuple[float, float]:
    square = moment = 0.0
    for u in range(np.uint32(start), np.uint32(stop)):
        other[u] = value = other[u] - overlap * current[u] - mean
        square += mass[u] * value * value
        moment += mass[u] * value
    return square, moment
