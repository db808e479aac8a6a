"""Islands: parts of a connected graph that are joined so faintly that iteration cannot tell them from components.

Rounding a vector adds about 1e-32 to its Rayleigh quotient, which hides any eigenvalue near or under that. But the
vectors of such eigenvalues are all but constant on each island, so they are those of the graph with its islands
contracted, where nothing heavy is left to hide them. A Gaussian kernel of well separated points is the usual case.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cheeger.graph.blocks import components
from cheeger.graph.contract import contract
from cheeger.graph.csr import INDEX, Csr
from cheeger.linalg.lanes import DOUBLE, Width, aligned_empty
from cheeger.linalg.levels import Levels, fast_order
from cheeger.linalg.panels import Preconditioner, gather, scatter
from cheeger.runtime.lazy import lazy_property

FAINT = 1e-24  # An island's boundary over its mass is under this share of the largest degree over mass.


class Islands:
    """`labels` gives each vertex's island. The weights of `contracted`, and so its eigenvalues, count in `unit`."""

    def __init__(self, csr: Csr, labels: np.ndarray, contracted: Csr, limit: float) -> None:
        self._csr = csr
        self._limit = limit
        self.labels = labels
        self.unit = float((contracted.degrees() / contracted.mass).max())
        self.contracted = contracted._replace(weights=contracted.weights / self.unit)

    def cycle(self, width: Width) -> Preconditioner:
        """Return a preconditioner for vectors that have no mean on any island."""
        levels = self._bridged
        inner_b, inner_x = (aligned_empty(self._csr.n, len(width)) for _ in range(2))
        cycle = levels.top.cycle(DOUBLE, width)(inner_b, inner_x)
        return lambda b, x: gather(levels.order, b, inner_b) + cycle + scatter(levels.order, inner_x, x)

    @lazy_property
    def _bridged(self) -> Levels:
        """The graph's own cycle would magnify rounding by 1 / λ2. Bridges to the heaviest island put a cap on that."""
        csr = self._csr
        by_mass = np.argsort(-csr.mass, kind="stable")
        heaviest = by_mass[np.unique(self.labels[by_mass], return_index=True)[1]]
        hub = self.contracted.mass.argmax()
        others = np.flatnonzero(np.arange(self.contracted.n) != hub)
        ends = heaviest[others], np.full(len(others), heaviest[hub])
        bridges = sp.csr_array((self._limit * self.contracted.mass[others], ends), shape=(csr.n, csr.n))
        matrix = csr.to_scipy() + bridges + bridges.T
        bridged = Csr(matrix.indptr.astype(INDEX), matrix.indices.astype(INDEX), matrix.data, csr.mass)
        return Levels(bridged, fast_order(bridged, components(bridged).order))


def find_islands(csr: Csr, stiffness: float, lightest: float = 0.0) -> Islands | None:
    """Return the islands of a connected graph whose largest degree over mass is `stiffness`, or None if it is one.

    `lightest` is a weight that no edge is under. As in Borůvka's method, each group joins the neighbour to which it is
    tied most, until only islands are left.
    """
    limit = FAINT * stiffness
    if lightest >= limit * csr.mass.sum():
        return None
    labels = np.arange(csr.n)
    groups = csr
    while len(joining := np.flatnonzero(groups.degrees() >= limit * groups.mass)):
        links = joining, _closest_neighbors(groups)[joining]
        count, merged = connected_components(sp.coo_array((np.ones(len(joining)), links), shape=(groups.n, groups.n)))
        if count == 1:
            return None
        labels = merged[labels]
        groups = contract(groups, merged, count)
    return Islands(csr, labels, groups, limit)


def _closest_neighbors(csr: Csr) -> np.ndarray:
    starts = csr.indptr[:-1].astype(np.int64)
    heaviest = np.repeat(np.maximum.reduceat(csr.weights, starts), np.diff(csr.indptr))
    arcs = np.flatnonzero(csr.weights == heaviest)
    return csr.indices[arcs[np.searchsorted(arcs, starts)]]
