"""A graph renumbered for fast passes, and the hierarchy under it."""

import numpy as np

from cheeger.graph.csr import INDEX, Csr
from cheeger.linalg.laplacian import Laplacian, is_unweighted
from cheeger.linalg.multigrid import Level, hierarchy
from cheeger.linalg.ordering import grouped_by_degree, is_local, renumbered
from cheeger.runtime.lazy import lazy_property


def fast_order(csr: Csr, search_order: np.ndarray) -> np.ndarray | None:
    """Return an order in which neighbours are near and rows of one length follow each other, or None for the given."""
    return grouped_by_degree(np.diff(csr.indptr), None if is_local(csr) else search_order)


class Levels:
    """Row i of `laplacian` is vertex `order[i]`. `inward` and `outward` carry vectors there and back."""

    def __init__(self, csr: Csr, order: np.ndarray | None) -> None:
        unweighted = is_unweighted(csr)
        if order is None:
            order = rank = np.arange(csr.n, dtype=INDEX)
        else:
            csr, rank = renumbered(csr, order, unweighted)
        self.order = order
        self.rank = rank
        self.laplacian = Laplacian(csr, unweighted)

    @lazy_property
    def top(self) -> Level:
        return hierarchy(self.laplacian)

    def inward(self, x: np.ndarray) -> np.ndarray:
        return x.take(self.order, axis=0)

    def outward(self, x: np.ndarray) -> np.ndarray:
        return x.take(self.rank, axis=0)
