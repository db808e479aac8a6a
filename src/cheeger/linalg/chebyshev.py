"""A polynomial preconditioner for blocks of eigenvectors of a well-connected graph."""

import os

import numpy as np

from cheeger.graph.csr import Csr
from cheeger.linalg.lanes import Width, aligned_empty, rows, width_of
from cheeger.linalg.laplacian import laplacian_row
from cheeger.linalg.lobpcg import Lobpcg
from cheeger.linalg.multigrid import Preconditioner
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import checkpoint, pieces, run_pieces

_MOST_DEGREE = int(os.environ.get("DEG", 12))
_GAIN = float(os.environ.get("GAIN", 1.5))


def chebyshev(run: Lobpcg, count: int) -> Preconditioner:
    """Approximate (L - λ2 M)^-1 on the part of the spectrum above the run's current values.

    Each product costs far less than a Rayleigh-Ritz step, and does nearly as much for convergence.
    """
    csr, degrees = run.csr, run.csr.degrees()
    inverse_degrees, spans = 1 / degrees, pieces(csr.indptr, 2)
    other, softest = aligned_empty(*run.vectors.shape[1:]), float((degrees / csr.mass).min())

    def apply(b: np.ndarray, x: np.ndarray) -> None:
        finite = run.values[np.isfinite(run.values)]
        shift = float(finite[0]) if len(finite) and finite[0] < softest else 0.0
        low = max((min(finite[-1], softest) - shift) / softest if len(finite) else 0.5, (_GAIN / _MOST_DEGREE) ** 2 / 2)
        degree, center, radius = int(np.ceil(_GAIN / np.sqrt(2 * low))), (2 + low) / 2, (2 - low) / 2
        current, previous = (x, other) if degree % 2 == 0 else (other, x)
        np.multiply(b, inverse_degrees[:, None] / center, out=current)
        previous[:], weight = 0, 2.0
        for _ in range(degree):
            checkpoint()
            weight = 1 / (1 - weight * (radius / center) ** 2 / 4)
            run_pieces(spans, _step, csr, inverse_degrees, shift, weight, 1 / center, b, current, previous, width_of(x))
            current, previous = previous, current

    return apply


@kernel
def _step(
    start: int, stop: int, csr: Csr, inverse_degrees: np.ndarray, shift: float, weight: float, length: float,
    right_side: np.ndarray, current: np.ndarray, previous: np.ndarray, width: Width,
) -> None:  # fmt: skip
    b, x, old = rows(right_side, width), rows(current, width), rows(previous, width)
    for u in range(np.uint32(start), np.uint32(stop)):
        residual = b[u] - laplacian_row(csr, x, u, width) + shift * csr.mass[u] * x[u]
        old[u] += weight * (x[u] + length * inverse_degrees[u] * residual - old[u])
