"""The public Laplacian solver."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from cheeger.graph.core import as_graph
from cheeger.linalg.engine import engine_of
from cheeger.linalg.laplacian import apply_laplacian
from cheeger.linalg.system import stalled
from cheeger.runtime.threads import run_all, serial_blas


class Solver:
    """Solves Lx = b for one graph, as often as needed. The set-up is done once, in the first solve that needs it.

    >>> Solver([[0, 1, 0], [1, 0, 1], [0, 1, 0]]).solve([1, 0, -1])
    array([ 1.,  0., -1.])
    """

    def __init__(self, g: Any) -> None:
        self.graph = as_graph(g)

    @serial_blas()
    def solve(self, b: ArrayLike, rtol: float = 1e-8, *, project: bool = False) -> np.ndarray:
        """Return L⁺b, which sums to zero on each component, for a vector or for each column of an n x r array.

        The true residual's 2-norm is at most `rtol` times that of b, or `ConvergenceError` is raised. A right-hand
        side that does not sum to zero on some component has no solution: it raises `ValueError`, unless `project`
        asks to subtract its mean there.
        """
        given, n = b.toarray() if sp.issparse(b) else np.asarray(b), self.graph.n  # type: ignore[union-attr]
        if given.dtype.kind not in "biuf" or given.ndim not in (1, 2) or len(given) != n:
            raise ValueError(f"b needs one row of real numbers for each of {n} vertices, got shape {given.shape}")
        if not np.isfinite(given).all():
            raise ValueError(f"b is not finite at vertex {self.graph.names[np.argwhere(~np.isfinite(given))[0, 0]]}")
        if not 0 < rtol < 1:
            raise ValueError(f"rtol must be between 0 and 1, got {rtol}")
        if given.ndim == 1:
            return self._solve_column(given, rtol, project)
        columns = list(given.T)
        # The first column builds the hierarchy on all threads; the others share it, one to a thread.
        solved = [self._solve_column(column, rtol, project) for column in columns[:1]]
        solved += run_all(lambda column: self._solve_column(column, rtol, project), columns[1:])
        return np.array(solved).reshape(-1, n).T

    def _solve_column(self, column: np.ndarray, rtol: float, project: bool) -> np.ndarray:
        scale = float(np.abs(column.astype(float, copy=False)).max())
        if scale == 0:
            return np.zeros(self.graph.n)
        b = column / np.float64(scale)
        means = self._component_means(b)
        excess, size = float(np.linalg.norm(means)), float(np.linalg.norm(b))
        rounding = 4 * np.finfo(column.dtype if column.dtype.kind == "f" else float).eps
        if not project and excess > max(rtol / 10, rounding) * size:
            labels, vertex = self.graph.components.labels, np.abs(means).argmax()
            raise ValueError(
                f"b sums to {column[labels == labels[vertex]].sum():.3g} on the component of vertex "
                f"{self.graph.names[vertex]}, so Lx = b has no solution; make it sum to zero, or pass project=True"
            )
        b -= means
        if project:  # What is left of a large mean is rounding, which may be large beside the rest.
            b -= self._component_means(b)
        if not b.any():
            return b
        system, factor = engine_of(self.graph), scale / self.graph.unit
        with np.errstate(over="ignore", invalid="ignore"):  # Faint edges can give the first attempt any size.
            x, reached = self._finished(system.approach(b, 0.99 * rtol)[0], b, factor)
            if not reached <= rtol:
                x, with_leak = self._finished(system.approach_with_leak(b, rtol), b, factor)
                reached = np.fmin(reached, with_leak)
        if not reached <= rtol:
            raise stalled(reached, rtol)
        return x

    def _finished(self, x: np.ndarray, b: np.ndarray, factor: float) -> tuple[np.ndarray, float]:
        """Return x centred and in the user's units, and its residual after that: a huge mean wipes out the rest."""
        x = (x - self._component_means(x)) * factor
        return x, float(np.linalg.norm(b - apply_laplacian(self.graph.csr, x) / factor) / np.linalg.norm(b))

    def _component_means(self, x: np.ndarray) -> np.ndarray:
        found = self.graph.components
        if found.count == 1:
            return np.broadcast_to(x.mean(), x.shape)
        return (np.bincount(found.labels, x) / np.bincount(found.labels))[found.labels]


def solve(g: Any, b: ArrayLike, rtol: float = 1e-8, *, project: bool = False) -> np.ndarray:
    """Return L⁺b for the Laplacian L = D - A. See `Solver.solve`."""
    return Solver(g).solve(b, rtol, project=project)
