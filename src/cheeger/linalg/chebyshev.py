"""Chebyshev polynomials in the Laplacian: a preconditioner for well-connected graphs, and a low-pass filter."""

from typing import NamedTuple

import numpy as np

from cheeger.linalg.lanes import NARROW_PANEL, Width, aligned_empty, rows, width_of
from cheeger.linalg.laplacian import Laplacian, Packed, laplacian_row
from cheeger.linalg.lobpcg import Lobpcg, fill_noise
from cheeger.linalg.panels import Preconditioner, converted, scale
from cheeger.runtime.calls import Span
from cheeger.runtime.programs import Program, step

_MOST_DEGREE = 12
_GAIN = 1.5  # Each application damps the unwanted spectrum by about e to this power.


class _Iteration(NamedTuple):
    """Chebyshev's iteration on (L - shift M) x = b, which damps the scaled spectrum from `low` to 2."""

    laplacian: Laplacian
    scaling: np.ndarray  # Per vertex: at most 1 / degree.
    shift: float
    low: float

    @property
    def center(self) -> float:
        return 1 + self.low / 2

    def steps(self, count: int, b: np.ndarray | None, current: np.ndarray, previous: np.ndarray) -> Program:
        """Go on from the first iterate and the start. Each step overwrites the older of the two."""
        program = Program()
        weight = 2.0
        for _ in range(count):
            weight = 1 / (1 - weight * (2 / self.center - 1) ** 2 / 4)
            program += self.single_step(weight, b, current, previous)
            current, previous = previous, current
        return program

    def single_step(self, weight: float, b: np.ndarray | None, current: np.ndarray, previous: np.ndarray) -> Program:
        precision = current.dtype.type
        coefficients = precision(self.shift), precision(weight), precision(1 / self.center)
        graph = self.laplacian.packed(precision)
        spans = self.laplacian.spans(current)
        return _step(spans, graph, self.scaling, *coefficients, b, current, previous, width_of(current))


def chebyshev(run: Lobpcg) -> Preconditioner:
    """Approximate (L - λ2 M)^-1 on the part of the spectrum above the run's current values.

    Each product costs far less than a Rayleigh-Ritz step, and does nearly as much for convergence.
    """
    laplacian = run.laplacian
    scaling = converted(1 / laplacian.degrees, run.precision)
    nothing = np.zeros_like(scaling)
    spare = aligned_empty(*run.vectors.shape[1:], dtype=run.precision)
    softest = float((laplacian.degrees / laplacian.csr.mass).min())

    def bind(b: np.ndarray, x: np.ndarray) -> Program:
        finite = run.values[np.isfinite(run.values)]
        shift = float(finite[0]) if len(finite) and finite[0] < softest else 0.0
        gap = (min(finite[-1], softest) - shift) / softest if len(finite) else 0.5
        iteration = _Iteration(laplacian, scaling, shift, max(gap, (_GAIN / _MOST_DEGREE) ** 2 / 2))
        degree = int(np.ceil(_GAIN / np.sqrt(2 * iteration.low)))
        first, second = (x, spare) if degree % 2 == 0 else (spare, x)
        start = scale(scaling / run.precision(iteration.center), b, first) + scale(nothing, b, second)
        return start + iteration.steps(degree, b, first, second)

    return bind


def filter_degree(n: int, cutoff: float, target: float) -> float:
    return (np.log(n) / 4 + 3) / np.sqrt(2 * (min(cutoff, (target + 2) / 2) - target)) if target < 1 else np.inf


def low_pass(
    laplacian: Laplacian, cutoff: float, target: float, rng: np.random.Generator, columns: int = NARROW_PANEL
) -> np.ndarray:
    """Return noise in which any eigenvector under `target` stands out from all those above `cutoff`.

    The mass must be at least the degree. The cost is `filter_degree` products.
    """
    mass = laplacian.csr.mass
    precision = laplacian.precision
    degree = int(np.ceil(filter_degree(laplacian.n, cutoff, target)))
    iteration = _Iteration(laplacian, converted(1 / mass, precision), 0.0, min(cutoff, (target + 2) / 2))
    noise, smoothed = (aligned_empty(laplacian.n, columns, dtype=precision) for _ in range(2))
    fill_noise(mass, rng, noise)
    noise -= mass @ noise / laplacian.total_mass
    smoothed[:] = noise
    (iteration.single_step(1.0, None, noise, smoothed) + iteration.steps(degree, None, smoothed, noise)).run()
    return (noise if degree % 2 else smoothed).astype(float)


@step
def _step(
    span: Span,
    graph: Packed,
    scaling: np.ndarray,
    shift: float,
    weight: float,
    length: float,
    right_side: np.ndarray | None,
    current: np.ndarray,
    previous: np.ndarray,
    width: Width,
) -> None:
    x = rows(current, width)
    old = rows(previous, width)
    for u in range(span.start, span.stop):
        residual = shift * graph.mass[u] * x[u] - laplacian_row(graph, x, u)
        if right_side is not None:
            residual += rows(right_side, width)[u]
        old[u] += weight * (x[u] + length * scaling[u] * residual - old[u])
