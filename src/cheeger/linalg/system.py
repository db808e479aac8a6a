"""Linear systems in a graph's Laplacian, with the preconditioner that suits the graph."""

from functools import cached_property

import numpy as np

from cheeger.errors import ConvergenceError
from cheeger.graph.blocks import Components, components, renumbered
from cheeger.graph.csr import INDEX, Csr
from cheeger.linalg.cg import ConjugateGradients
from cheeger.linalg.dense import UNIT_ROUNDOFF
from cheeger.linalg.lanes import ONE
from cheeger.linalg.laplacian import apply_laplacian
from cheeger.linalg.multigrid import COARSEST_SIZE, Eliminating, Level, Preconditioner, diagonal, hierarchy
from cheeger.linalg.ordering import grouped_by_degree, inverse, is_local

_MOST_STEPS = 2000
_MOST_RESTARTS = 6
_JACOBI_STEPS = 80  # About the cost of building a hierarchy and solving with it.


class Levels:
    """A hierarchy, on the graph renumbered for fast passes. `inward` and `outward` carry vectors there and back."""

    def __init__(self, csr: Csr, search_order: np.ndarray) -> None:
        order = None if is_local(csr) else search_order
        self._order = grouped_by_degree(csr, order)
        self._rank = None if self._order is None else inverse(self._order)
        self.csr = csr if self._order is None else renumbered(csr, self._order)

    @cached_property
    def top(self) -> Level:
        return hierarchy(self.csr)

    def cycle(self) -> Preconditioner:
        return self.top.cycle(ONE)

    def inward(self, x: np.ndarray) -> np.ndarray:
        return x if self._order is None else x.take(self._order, axis=0)

    def outward(self, x: np.ndarray) -> np.ndarray:
        return x if self._rank is None else x.take(self._rank, axis=0)


class System:
    """Solves in the Laplacian of any graph, connected or not. The hierarchy is built when first needed."""

    def __init__(self, csr: Csr, found: Components | None = None) -> None:
        self.csr, self.components = csr, found or components(csr)

    @cached_property
    def levels(self) -> Levels:
        return Levels(self.csr, self.components.order)

    @cached_property
    def degrees(self) -> np.ndarray:
        return self.csr.degrees()

    def jacobi(self) -> Preconditioner:
        return diagonal(self.degrees)

    @cached_property
    def shallow(self) -> bool:
        """Whether the graph could be well connected, judged by how much deeper its search went than an expander's."""
        n, degree = self.csr.n, self.csr.arcs / self.csr.n
        if n <= COARSEST_SIZE or degree <= 2:
            return False
        excess = self.components.depth * np.log(degree) / np.log(n)
        # With leaves, extra depth is that of dangling parts, which have small eigenvalues. Without, it is geometry.
        return bool(excess <= 1.8 or (excess <= 3 and 100 * np.count_nonzero(np.diff(self.csr.indptr) == 1) < n))

    def solve(self, b: np.ndarray, rtol: float, shift: float = 0.0) -> np.ndarray:
        """Return x with |b - (L - shift M) x| <= rtol |b|, whose mass-weighted mean is zero.

        b must sum to zero on each component. A shift must be under λ2, on a connected graph.
        """
        x, reached = self.approach(b, rtol, shift)
        if not reached <= rtol:
            raise stalled(reached, rtol)
        return x

    def approach(self, b: np.ndarray, rtol: float, shift: float = 0.0) -> tuple[np.ndarray, float]:
        """Like `solve`, but return x and its relative residual even if that stalls above `rtol`."""
        goal, x, residual = rtol * float(np.linalg.norm(b)), np.zeros(self.csr.n), np.array(b, float)
        size, use_jacobi = np.inf, self.shallow
        for _ in range(_MOST_RESTARTS):
            previous, size = size, float(np.linalg.norm(residual))
            if size <= goal or (size > previous / 2 and not use_jacobi):
                break
            if use_jacobi:
                step, use_jacobi = self._jacobi_step(residual, 0.9 * goal, shift)
                size = size if use_jacobi else np.inf
            else:
                step = self._multigrid_step(residual, 0.9 * goal, shift)
            x += step
            x -= (self.csr.mass @ x) / self.csr.mass.sum()
            residual = b - apply_laplacian(self.csr, x)
            if shift:
                residual += shift * self.csr.mass * x
        return x, float(np.linalg.norm(residual) / (np.linalg.norm(b) or 1.0))

    def approach_with_leak(self, b: np.ndarray, rtol: float) -> np.ndarray:
        """Aim at Lx = b where tiny eigenvalues would magnify the rounding of b past any use.

        A leak at every vertex, as small as rounding, caps that and barely changes the residual.
        """
        return self._leaky.approach(np.append(b, 0.0), rtol / 2)[0][:-1]

    @cached_property
    def _leaky(self) -> "System":
        return System(with_ground(self.csr.with_mass(np.full(self.csr.n, self.degrees.max())), UNIT_ROUNDOFF))

    def _jacobi_step(self, b: np.ndarray, goal: float, shift: float) -> tuple[np.ndarray, bool]:
        """Stop early, and say so, if the recent rate of progress would make a hierarchy cheaper."""
        run = ConjugateGradients(self.csr, self.jacobi(), b, shift)
        norms = [run.norm]
        while run.norm > goal:
            if not _advanced(run):
                return run.x, False
            norms.append(min(run.norm, norms[-1]))
            if run.steps >= 8:
                rate = (norms[-1] / norms[run.steps // 2]) ** (1 / (run.steps - run.steps // 2))
                if norms[-1] * rate**_JACOBI_STEPS > goal or run.steps > 3 * _JACOBI_STEPS:
                    return run.x, False
        return run.x, True

    def _multigrid_step(self, b: np.ndarray, goal: float, shift: float) -> np.ndarray:
        levels = self.levels
        b, x, top = levels.inward(b), np.empty(self.csr.n), levels.top

        def iterate(level: Level, b: np.ndarray, x: np.ndarray) -> None:
            if len(b):
                run = ConjugateGradients(level.csr, level.cycle(ONE), b.ravel(), shift)
                while run.norm > goal and run.steps < _MOST_STEPS and _advanced(run):
                    pass
                x.ravel()[:] = run.x

        if isinstance(top, Eliminating) and not shift:  # The reduced system has the same residual and is smaller.
            top.around(lambda b, x: iterate(top.coarser, b, x), ONE)(b, x)
        else:
            iterate(top, b, x)
        return levels.outward(x)


def stalled(reached: float, rtol: float) -> ConvergenceError:
    return ConvergenceError(
        f"the relative residual stalls at {reached:.1g}, above rtol = {rtol:.1g}: rounding the solution to "
        "double precision leaves about that much; raise rtol"
    )


def with_ground(csr: Csr, leak: float) -> Csr:
    """Add a vertex that is joined to every other by `leak` times its mass."""
    ends, links = csr.indptr[1:].astype(np.int64), leak * csr.mass
    indptr = np.append(csr.indptr + np.arange(csr.n + 1), csr.arcs + 2 * csr.n).astype(INDEX)
    indices = np.append(np.insert(csr.indices, ends, csr.n), np.arange(csr.n, dtype=INDEX))
    weights = np.append(np.insert(csr.weights, ends, links), links)
    return Csr(indptr, indices, weights, np.append(csr.mass + links, links.sum()))


def _advanced(run: ConjugateGradients) -> bool:
    """A breakdown at the level of rounding ends a run; the true residual then decides."""
    try:
        return run.step()
    except FloatingPointError:
        return False
