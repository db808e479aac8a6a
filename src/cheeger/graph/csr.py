"""The arrays that every kernel takes."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from cheeger.runtime.jit import kernel

INDEX = np.uint32  # Unsigned, so that Numba emits no check for negative indices.
LABEL = np.int32  # Cluster and group numbers; -1 means none.


class Csr(NamedTuple):
    """A symmetric graph without loops or repeated edges, and a mass for each vertex. Rows need not be sorted.

    The mass is the diagonal M of the eigenproblem Lx = λMx and the volume in every conductance. It is the degree
    (loops included) for the user's graph and for an induced subgraph G[P], the original degree for G{P}, and 1 for the
    plain Laplacian. The arrays are contiguous and writable, so that each kernel compiles once, but nothing writes
    to them.
    """

    indptr: np.ndarray  # INDEX
    indices: np.ndarray  # INDEX
    weights: np.ndarray  # float64, positive
    mass: np.ndarray  # float64

    @property
    def n(self) -> int:
        return len(self.mass)

    @property
    def arcs(self) -> int:
        """Twice the number of edges."""
        return len(self.indices)

    def with_mass(self, mass: np.ndarray) -> "Csr":
        return Csr(self.indptr, self.indices, self.weights, mass)

    def degrees(self) -> np.ndarray:
        """Return the weighted degrees without loops: the diagonal of the Laplacian."""
        degrees = np.empty(self.n)
        _sum_rows(self, degrees)
        return degrees

    def to_scipy(self) -> sp.csr_array:
        """Return a copy of the adjacency matrix."""
        index = sp.get_index_dtype(maxval=max(self.n, self.arcs))
        arrays = self.weights.copy(), self.indices.astype(index), self.indptr.astype(index)
        return sp.csr_array(arrays, shape=(self.n, self.n))


@kernel
def _sum_rows(csr: Csr, sums: np.ndarray) -> None:
    indptr, _, weights, _ = csr
    for u in range(len(sums)):
        total = 0.0
        for arc in range(indptr[u], indptr[u + 1]):
            total += weights[arc]
        sums[u] = total
