"""The Laplacian, always applied as sums of w (x_u - x_v).

The textbook d x_u - Σ w x_v cancels, which hides any eigenvalue under 1e-16 and would let a false bound through.
"""

from typing import Any

import numpy as np

from cheeger.graph.csr import Csr
from cheeger.linalg.lanes import ONE, Width, rows, zero
from cheeger.runtime.jit import inlined, kernel
from cheeger.runtime.threads import pieces, run_pieces


def apply_laplacian(csr: Csr, x: np.ndarray) -> np.ndarray:
    """Return Lx for one vector."""
    product = np.zeros(csr.n)
    run_pieces(
        pieces(csr.indptr),
        subtract_product,
        csr,
        product[:, None],
        np.negative(x, dtype=float)[:, None],
        product[:, None],
        ONE,
    )
    return product


def energy(csr: Csr, x: np.ndarray) -> float:
    """Return x'Lx as a sum of squares."""
    return float(np.sum(run_pieces(pieces(csr.indptr), _energy, csr, np.require(x, float, ["C", "W"]))))


def centered(x: np.ndarray, mass: np.ndarray) -> np.ndarray:
    return x - (mass @ x) / mass.sum()


def quotient(csr: Csr, x: np.ndarray) -> float:
    """Return the Rayleigh quotient of x, off the constant vector."""
    return energy(csr, x) / float(csr.mass @ centered(x, csr.mass) ** 2)


@inlined
def laplacian_row(csr: Csr, x: Any, u: Any, width: Width) -> Any:
    total, own = zero(width), x[u]
    for arc in range(csr.indptr[u], csr.indptr[u + 1]):
        total += csr.weights[arc] * (own - x[csr.indices[arc]])
    return total


@kernel
def subtract_product(
    start: int, stop: int, csr: Csr, right_side: np.ndarray, vectors: np.ndarray, result: np.ndarray, width: Width
) -> None:
    """Write b - Lx to `result`, which may be b itself."""
    b, x, out = rows(right_side, width), rows(vectors, width), rows(result, width)
    for u in range(np.uint32(start), np.uint32(stop)):
        out[u] = b[u] - laplacian_row(csr, x, u, width)


@kernel
def _energy(start: int, stop: int, csr: Csr, x: np.ndarray) -> float:
    indptr, indices, weights, _ = csr
    total = 0.0
    for u in range(start, stop):
        row = 0.0
        for arc in range(indptr[u], indptr[u + 1]):
            difference = x[u] - x[indices[arc]]
            row += weights[arc] * difference * difference
        total += row
    return total / 2
