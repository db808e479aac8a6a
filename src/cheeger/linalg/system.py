"""Linear systems in a graph's Laplacian: singular ones, and those that a ground makes regular."""

import numpy as np

from cheeger.graph.blocks import Components, components
from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.linalg.levels import Levels, fast_order
from cheeger.linalg.multigrid import COARSEST_SIZE
from cheeger.linalg.panels import Groups
from cheeger.runtime.jit import kernel
from cheeger.runtime.lazy import lazy_property

_GROUND_MASS = 1e4  # Times all the other mass, so that the ground absorbs what rounding leaves of any sum.
_HELD = -1


class System:
    """Lx = b on any graph, connected or not. Panels have a row for each row of `levels`, built when first needed."""

    def __init__(self, csr: Csr, found: Components | None = None) -> None:
        self.csr = csr
        self.components = found or components(csr)

    @lazy_property
    def order(self) -> np.ndarray | None:
        return fast_order(self.csr, self.components.order)

    @lazy_property
    def levels(self) -> Levels:
        return Levels(self.csr, self.order)

    @property
    def vertices(self) -> np.ndarray:
        """The vertex of each row of a panel."""
        return self.levels.order

    @lazy_property
    def norm_weights(self) -> np.ndarray:
        """How much each row counts in a residual's norm."""
        return np.ones(self.csr.n)

    @lazy_property
    def shallow(self) -> bool:
        """Whether the graph could be well connected, judged by how much deeper its search went than an expander's."""
        n = self.csr.n
        degree = self.csr.arcs / n
        if n <= COARSEST_SIZE or degree <= 2:
            return False
        excess = self.components.depth * np.log(degree) / np.log(n)
        # With leaves, extra depth is that of dangling parts, which have small eigenvalues. Without, it is geometry.
        return bool(excess <= 1.8 or (excess <= 3 and 100 * np.count_nonzero(np.diff(self.csr.indptr) == 1) < n))

    def balance(self, b: np.ndarray) -> np.ndarray:
        """Make a panel of right-hand sides solvable. Return the signed norm of what that took from each component."""
        sizes = self._sizes
        means = self._sums(b) / sizes
        self._groups.spread(-1, means, b).run()
        return means * np.sqrt(sizes)

    def anchor(self, x: np.ndarray) -> None:
        """Choose, among the solutions that differ by constants, the one that sums to zero on each component."""
        System.balance(self, x)

    def _sums(self, panel: np.ndarray) -> np.ndarray:
        sums = np.empty((self.components.count, panel.shape[1]))
        self._groups.add_up(panel, sums).run()
        return sums

    @lazy_property
    def _groups(self) -> Groups:
        found = self.components
        return Groups(found.labels if found.count == 1 else self.levels.inward(found.labels), found.count)

    @lazy_property
    def _sizes(self) -> np.ndarray:
        found = self.components
        return np.array([[self.csr.n]]) if found.count == 1 else np.bincount(found.labels)[:, None]


class Grounded(System):
    """(L + diag(leak)) x = b on the `free` vertices of a system, with x = 0 on the others.

    That is the Laplacian of the graph in which the others are one vertex, the ground, and each leak is an edge to it.
    Every free vertex must have a path there. The ground is the last row of a panel, and has no entry in `vertices`.
    """

    def __init__(self, system: System, leak: np.ndarray, free: np.ndarray | None = None) -> None:
        vertices = np.arange(system.csr.n, dtype=INDEX) if system.order is None else system.order
        self._vertices = vertices if free is None else vertices[free[vertices]]
        csr = _with_ground(system.csr, self._vertices, leak)
        super().__init__(csr, Components(1, np.zeros(csr.n, LABEL), np.arange(csr.n, dtype=INDEX), 0))
        self.order = None
        self.shallow = csr.n > COARSEST_SIZE  # A strong ground connects any graph well, and a trial costs little.
        self.norm_weights = np.r_[np.ones(csr.n - 1), 0]

    @property
    def vertices(self) -> np.ndarray:
        return self._vertices

    def balance(self, b: np.ndarray) -> np.ndarray:
        b[-1] = 0
        b[-1] = -self._sums(b)[0]
        return np.zeros((1, b.shape[1]))

    def anchor(self, x: np.ndarray) -> None:
        self._groups.spread(-1, x[-1:].copy(), x).run()


def _with_ground(csr: Csr, vertices: np.ndarray, leak: np.ndarray) -> Csr:
    ground = len(vertices)
    rank = np.full(csr.n, _HELD, LABEL)
    rank[vertices] = np.arange(ground)
    mass = csr.mass.take(vertices)
    mass = np.append(mass, _GROUND_MASS * (mass.sum() or 1))
    room = csr.arcs + 2 * ground + 1
    out = Csr(np.zeros(ground + 2, INDEX), np.empty(room, INDEX), np.empty(room), mass)
    arcs = _copy_free_rows(csr, vertices, rank, leak.take(vertices), out)
    return Csr(out.indptr, out.indices[:arcs], out.weights[:arcs], mass)


@kernel
def _copy_free_rows(csr: Csr, vertices: np.ndarray, rank: np.ndarray, leak: np.ndarray, out: Csr) -> int:
    """Edges to held vertices are added to `leak`."""
    ground = len(vertices)
    slot = 0
    for row in range(ground):
        u = vertices[row]
        held = 0.0
        for arc in range(csr.indptr[u], csr.indptr[u + 1]):
            v = rank[csr.indices[arc]]
            out.indices[slot] = v
            out.weights[slot] = csr.weights[arc]
            slot += v != _HELD
            held += csr.weights[arc] * (v == _HELD)
        leak[row] += held
        out.indices[slot] = ground
        out.weights[slot] = leak[row]
        slot += leak[row] > 0
        out.indptr[row + 1] = slot
    for row in range(ground):
        out.indices[slot] = row
        out.weights[slot] = leak[row]
        slot += leak[row] > 0
    out.indptr[ground + 1] = slot
    return slot
