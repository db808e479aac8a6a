"""Chebyshev polynomials in the Laplacian: a preconditioner for well-connected graphs, and a low-pass filter."""

import numpy as np

from cheeger.graph.csr import Csr
from cheeger.linalg.lanes import Width, aligned_empty, rows, width_of
from cheeger.linalg.laplacian import laplacian_row
from cheeger.linalg.lobpcg import Lobpcg, fill_noise
from cheeger.linalg.multigrid import Preconditioner
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import checkpoint, pieces, run_pieces

_MOST_DEGREE = 12
_GAIN = 1.5  # Each application damps the unwanted spectrum by about e to this power.


def chebyshev(run: Lobpcg) -> Preconditioner:
    """Approximate (L - λ2 M)^-1 on the part of the spectrum above the run's current values.

    Each product costs far less than a Rayleigh-Ritz step, and does nearly as much for convergence.
    """
    csr, degrees = run.csr, run.csr.degrees()
    inverse, spare, softest = 1 / degrees, aligned_empty(*run.vectors.shape[1:]), float((degrees / csr.mass).min())

    def apply(b: np.ndarray, x: np.ndarray) -> None:
        finite = run.values[np.isfinite(run.values)]
        shift = float(finite[0]) if len(finite) and finite[0] < softest else 0.0
        low = max((min(finite[-1], softest) - shift) / softest if len(finite) else 0.5, (_GAIN / _MOST_DEGREE) ** 2 / 2)
        degree = int(np.ceil(_GAIN / np.sqrt(2 * low)))
        first, second = (x, spare) if degree % 2 == 0 else (spare, x)
        np.multiply(b, inverse[:, None] / (1 + low / 2), out=first)
        second[:] = 0
        _iterate(csr, inverse, shift, low, degree, b, first, second)

    return apply


def filter_degree(n: int, cutoff: float, target: float) -> float:
    return (np.log(n) / 4 + 3) / np.sqrt(2 * (min(cutoff, (target + 2) / 2) - target)) if target < 1 else np.inf


def low_pass(csr: Csr, cutoff: float, target: float, rng: np.random.Generator, columns: int = 4) -> np.ndarray:
    """Return noise in which any eigenvector under `target` stands out from all those above `cutoff`.

    The mass must be at least the degree. The cost is `filter_degree` products.
    """
    degree, cutoff, inverse = np.ceil(filter_degree(csr.n, cutoff, target)), min(cutoff, (target + 2) / 2), 1 / csr.mass
    noise, smoothed, nothing = aligned_empty(csr.n, columns), aligned_empty(csr.n, columns), np.zeros((csr.n, columns))
    fill_noise(csr.mass, rng, noise)
    noise -= csr.mass @ noise / csr.mass.sum()
    smoothed[:] = noise
    run_pieces(
        pieces(csr.indptr, 2),
        _step,
        csr,
        inverse,
        0.0,
        1.0,
        1 / (1 + cutoff / 2),
        nothing,
        noise,
        smoothed,
        width_of(noise),
    )
    return _iterate(csr, inverse, 0.0, cutoff, int(degree), nothing, smoothed, noise)


def _iterate(
    csr: Csr, inverse: np.ndarray, shift: float, low: float, steps: int, b: np.ndarray, current: np.ndarray,
    previous: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Continue Chebyshev's iteration on (L - shift M) x = b, whose scaled spectrum is damped from `low` to 2."""
    center, weight, spans = 1 + low / 2, 2.0, pieces(csr.indptr, 2)
    for _ in range(steps):
        checkpoint()
        weight = 1 / (1 - weight * (2 / center - 1) ** 2 / 4)
        run_pieces(spans, _step, csr, inverse, shift, weight, 1 / center, b, current, previous, width_of(b))
        current, previous = previous, current
    return current


@kernel
def _step(
    start: int, stop: int, csr: Csr, inverse: np.ndarray, shift: float, weight: float, length: float,
    right_side: np.ndarray, current: np.ndarray, previous: np.ndarray, width: Width,
) -> None:  # fmt: skip
    b, x, old = rows(right_side, width), rows(current, width), rows(previous, width)
    for u in range(np.uint32(start), np.uint32(stop)):
        residual = b[u] - laplacian_row(csr, x, u, width) + shift * csr.mass[u] * x[u]
        old[u] += weight * (x[u] + length * inverse[u] * residual - old[u])
