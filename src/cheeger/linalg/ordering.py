"""Vertex orders in which a pass over the edges runs fast."""

import numpy as np

from cheeger.graph.csr import INDEX, Csr
from cheeger.runtime.jit import kernel

_WINDOW = 2048  # Rows whose vector entries fit in the first-level cache.
_LONG_ROW = 48


def is_local(csr: Csr) -> bool:
    """Whether most edges already join vertices with nearby numbers, judged from a sample."""
    arcs = np.linspace(0, csr.arcs - 1, min(csr.arcs, 500)).astype(INDEX)
    distances = np.abs(np.searchsorted(csr.indptr, arcs, side="right") - 1 - csr.indices[arcs].astype(np.int64))
    return bool(10 * np.count_nonzero(distances > csr.n / 32) <= len(arcs))


def grouped_by_degree(csr: Csr, order: np.ndarray | None = None) -> np.ndarray | None:
    """Sort `order` by degree within short windows, or return it as it is if that would not pay. None is the identity.

    Mispredicting where each row ends costs more than the arithmetic does; runs of equal rows halve a product's time.
    """
    lengths = np.diff(csr.indptr)
    if csr.n < _WINDOW or 8 * np.count_nonzero(lengths[1:] != lengths[:-1]) < csr.n:
        return order
    grouped = np.empty(csr.n, INDEX)
    order = np.arange(csr.n, dtype=INDEX) if order is None else order
    _sort_windows(np.minimum(lengths, _LONG_ROW)[order], order, np.empty(_LONG_ROW + 2, np.int64), grouped)
    return grouped


def inverse(order: np.ndarray) -> np.ndarray:
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order), dtype=order.dtype)
    return rank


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
