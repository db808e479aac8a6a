"""The Laplacian, always applied as sums of w (x_u - x_v).

The textbook d x_u - Σ w x_v cancels, which hides any eigenvalue under 1e-16 and would let a false bound through.
"""

from typing import Any, NamedTuple

import numpy as np

from cheeger.graph.csr import Csr
from cheeger.linalg.lanes import DOUBLE, ONE, SINGLE, Precision, Width, plus, row_cost, rows, width_of, zero
from cheeger.linalg.panels import converted
from cheeger.runtime.calls import Span
from cheeger.runtime.jit import inlined
from cheeger.runtime.lazy import lazy_property
from cheeger.runtime.programs import Program, Spans, edge_spans, step

_SINGLE_RANGE = 1e15  # Degrees and masses within this factor of 1 leave room for products in single precision.
_SAMPLED_WEIGHTS = 64
_PLAIN_SUM = np.uint64(64)  # Terms.


class Packed(NamedTuple):
    """A `Csr` in the fewest bytes, since products wait on memory. `weights` is None if they are all 1."""

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray | None
    mass: np.ndarray


class Laplacian:
    """A graph's Laplacian, and what iterations need to know about it."""

    def __init__(self, csr: Csr, unweighted: bool = False) -> None:
        self.csr = csr
        self.n = csr.n
        self.unweighted = unweighted
        self._packed: dict[Precision, Packed] = {}

    def packed(self, precision: Precision) -> Packed:
        if precision not in self._packed:
            indptr, indices, weights, mass = self.csr
            kept = None if self.unweighted else converted(weights, precision)
            self._packed[precision] = Packed(indptr, indices, kept, converted(mass, precision))
        return self._packed[precision]

    def spans(self, panel: np.ndarray, passes: float = 1) -> Spans:
        """Cut the rows for a step that costs about so many products with `panel`."""
        return edge_spans(self.csr.indptr, passes * row_cost(panel))

    @lazy_property
    def scales(self) -> np.ndarray:
        """Each vertex's degree, without its loop, and beside it the weight of its heaviest edge."""
        scales = np.empty((self.n, 2))
        _measure_rows(edge_spans(self.csr.indptr), self.packed(DOUBLE), scales).run()
        return scales

    @lazy_property
    def degrees(self) -> np.ndarray:
        return self.scales[:, 0].copy()

    @lazy_property
    def stiffness(self) -> float:
        """The spectrum ends below twice this."""
        return float((self.degrees / self.csr.mass).max())

    @lazy_property
    def total_mass(self) -> float:
        return float(self.csr.mass.sum())

    @lazy_property
    def precision(self) -> Precision:
        """The lowest precision in which an iteration is worth trying."""
        joined = self.degrees > 0
        least = min(values.min(where=joined, initial=1) for values in (self.degrees, self.csr.mass))
        most = max(self.degrees.max(initial=1), self.csr.mass.max(initial=1))
        return SINGLE if least > 1 / _SINGLE_RANGE and most < _SINGLE_RANGE else DOUBLE

    def apply(self, x: np.ndarray) -> np.ndarray:
        """Return Lx for one vector."""
        product = np.zeros((self.n, 1))
        self.residual(product, np.negative(x, dtype=float)[:, None], product).run()
        return product[:, 0]

    def residual(self, b: np.ndarray, x: np.ndarray, result: np.ndarray) -> Program:
        """Write b - Lx to `result`, in the precision of x."""
        return _subtract_product(self.spans(x), self.packed(x.dtype.type), b, x, result, width_of(x))


def is_unweighted(csr: Csr) -> bool:
    if csr.arcs == 0 or (csr.weights[:_SAMPLED_WEIGHTS] != 1).any():
        return False
    spans = Spans(csr.arcs, 0.5)
    others = np.empty(spans.count, np.int64)
    _count_others(spans, csr.weights, others).run()
    return not others.any()


def apply_laplacian(csr: Csr, x: np.ndarray) -> np.ndarray:
    """Return Lx for one vector."""
    return Laplacian(csr).apply(x)


def energy(csr: Csr, x: np.ndarray) -> float:
    """Return x'Lx as a sum of squares."""
    spans = edge_spans(csr.indptr)
    sums = np.empty(spans.count)
    _energy(spans, csr, np.require(x, float, ["C", "W"]), sums).run()
    return float(sums.sum()) / 2


def centered(x: np.ndarray, mass: np.ndarray) -> np.ndarray:
    return x - (mass @ x) / mass.sum()


def quotient(csr: Csr, x: np.ndarray) -> float:
    """Return the Rayleigh quotient of x, off the constant vector."""
    return energy(csr, x) / float(csr.mass @ centered(x, csr.mass) ** 2)


@inlined
def laplacian_row(graph: Packed, x: Any, u: Any) -> Any:
    first = np.uint64(graph.indptr[u])
    last = np.uint64(graph.indptr[u + 1])
    if last - first > _PLAIN_SUM:
        return _long_sum(graph.indices, graph.weights, x, x[u], first, last)
    return _sum_of_currents(graph.indices, graph.weights, x, x[u], first, last)


@inlined
def _sum_of_currents(indices: np.ndarray, weights: np.ndarray | None, x: Any, own: Any, first: Any, last: Any) -> Any:
    total = zero(x)
    for arc in range(first, last):
        total += _weight(weights, arc) * (own - x[indices[arc]])
    return total


@inlined
def _long_sum(indices: np.ndarray, weights: np.ndarray | None, x: Any, own: Any, first: Any, last: Any) -> Any:
    """A hub's currents are often equal, so their rounding errors would add up. Kahan's summation keeps them."""
    total = lost = zero(x)
    for start in range(first, last, _PLAIN_SUM):
        term = _sum_of_currents(indices, weights, x, own, start, min(start + _PLAIN_SUM, last)) + lost
        before = total
        total += term
        lost = term - (total - before)
    return total


@inlined
def _weight(weights: np.ndarray | None, arc: int) -> Any:
    if weights is None:
        return np.float32(1)
    return weights[arc]


@step
def _subtract_product(
    span: Span, graph: Packed, right_side: np.ndarray, vectors: np.ndarray, result: np.ndarray, width: Width
) -> None:
    b = rows(right_side, width)
    x = rows(vectors, width)
    out = rows(result, width)
    for u in range(span.start, span.stop):
        out[u] = b[u] - laplacian_row(graph, x, u)


@step
def _measure_rows(span: Span, graph: Packed, scales: np.ndarray) -> None:
    for u in range(span.start, span.stop):
        scales[u, 0], scales[u, 1] = _degree_and_heaviest(graph.weights, graph.indptr[u], graph.indptr[u + 1])


@inlined
def _degree_and_heaviest(weights: np.ndarray | None, first: int, last: int) -> tuple[float, float]:
    if weights is None:
        return float(last - first), 1.0
    degree = 0.0
    heaviest = 0.0
    for arc in range(first, last):
        degree += weights[arc]
        heaviest = max(heaviest, weights[arc])
    return degree, heaviest


@step
def _count_others(span: Span, weights: np.ndarray, others: np.ndarray) -> None:
    count = 0
    for arc in range(span.start, span.stop):
        count += weights[arc] != 1
    others[span.piece] = count


@step
def _energy(span: Span, csr: Csr, vector: np.ndarray, sums: np.ndarray) -> None:
    x = rows(vector, ONE)
    total = 0.0
    for u in range(span.start, span.stop):
        row = 0.0
        for arc in range(csr.indptr[u], csr.indptr[u + 1]):
            difference = x[u] - x[csr.indices[arc]]
            row += csr.weights[arc] * difference * difference
        total = plus(total, row)
    sums[span.piece] = total
