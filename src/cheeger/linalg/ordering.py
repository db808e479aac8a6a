"""Vertex orders in which a pass over the edges runs fast."""

import numpy as np

from cheeger.graph.blocks import prefetch_row
from cheeger.graph.csr import INDEX, Csr
from cheeger.runtime.calls import Span
from cheeger.runtime.jit import kernel, signed
from cheeger.runtime.programs import edge_spans, step

_WINDOW = 2048  # Rows whose vector entries fit in the first-level cache.
_LONG_ROW = 48


def is_local(csr: Csr) -> bool:
    """Whether most edges already join vertices with nearby numbers, judged from a sample."""
    arcs = np.linspace(0, csr.arcs - 1, min(csr.arcs, 500)).astype(INDEX)
    distances = np.abs(np.searchsorted(csr.indptr, arcs, side="right") - 1 - csr.indices[arcs].astype(np.int64))
    return bool(10 * np.count_nonzero(distances > csr.n / 32) <= len(arcs))


def grouped_by_degree(lengths: np.ndarray, order: np.ndarray | None = None) -> np.ndarray | None:
    """Sort `order` by row length within short windows, or return it as it is if that would not pay.

    None is the identity. Mispredicting where each row ends costs more than the arithmetic does; runs of equal rows
    halve a product's time.
    """
    n = len(lengths)
    if n < _WINDOW or 8 * np.count_nonzero(lengths[1:] != lengths[:-1]) < n:
        return order
    grouped = np.empty(n, INDEX)
    order = np.arange(n, dtype=INDEX) if order is None else order
    _sort_windows(np.minimum(lengths, _LONG_ROW).take(order), order, np.empty(_LONG_ROW + 2, np.int64), grouped)
    return grouped


def renumbered(csr: Csr, order: np.ndarray, unweighted: bool = False) -> tuple[Csr, np.ndarray]:
    """Return the graph whose vertex i is `order[i]`, and each vertex's new number."""
    weights = csr.weights if unweighted else np.empty(csr.arcs)
    out = Csr(np.zeros(csr.n + 1, INDEX), np.empty(csr.arcs, INDEX), weights, np.empty(csr.n))
    rank = np.empty(csr.n, INDEX)
    _place_rows(csr, order, rank, out)
    _copy_rows(edge_spans(out.indptr, 3), csr, order, rank, unweighted, out).run()
    return out, rank


@kernel
def _place_rows(csr: Csr, order: np.ndarray, rank: np.ndarray, out: Csr) -> None:
    arcs = 0
    for row in range(len(order)):
        u = order[row]
        rank[u] = row
        arcs += csr.indptr[u + 1] - csr.indptr[u]
        out.indptr[row + 1] = arcs


@step
def _copy_rows(span: Span, csr: Csr, order: np.ndarray, rank: np.ndarray, unweighted: bool, out: Csr) -> None:
    for row in range(signed(span.start), signed(span.stop)):
        prefetch_row(csr, order, row)
        u = order[row]
        out.mass[row] = csr.mass[u]
        slot = np.uint64(out.indptr[row])
        for arc in range(csr.indptr[u], csr.indptr[u + 1]):
            out.indices[slot] = rank[csr.indices[arc]]
            if not unweighted:
                out.weights[slot] = csr.weights[arc]
            slot += np.uint64(1)


@kernel
def _sort_windows(lengths: np.ndarray, order: np.ndarray, slots: np.ndarray, grouped: np.ndarray) -> None:
    for first in range(0, len(order), _WINDOW):
        last = min(first + _WINDOW, len(order))
        for length in range(len(slots)):
            slots[length] = 0
        for place in range(first, last):
            slots[lengths[place] + 1] += 1
        for length in range(1, len(slots)):
            slots[length] += slots[length - 1]
        for place in range(first, last):
            grouped[first + slots[lengths[place]]] = order[place]
            slots[lengths[place]] += 1
