"""The public Laplacian solver."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from cheeger.graph.core import Graph, GraphLike, as_graph
from cheeger.linalg.boundary import Boundary, FixedValues, checked_boundary, free_vertices
from cheeger.linalg.engine import engine_of
from cheeger.linalg.lanes import Width, rows, width_of
from cheeger.linalg.panels import vertex_spans
from cheeger.linalg.refinement import Refinement, stalled
from cheeger.linalg.system import Grounded, System
from cheeger.runtime.arguments import fraction
from cheeger.runtime.calls import Span
from cheeger.runtime.limits import require_memory
from cheeger.runtime.programs import step
from cheeger.runtime.threads import serial_blas

_WITHOUT_SIGN = 2**63 - 1
_PADDING = 16  # Words between the rows that different threads write.
_LARGEST_SHIFT = 1e100
_LARGEST_EXPONENT = 960  # Of 2, for the size of a solution. Past it, its entries could overflow or vanish.


class Solver:
    """Solves systems in one graph's Laplacian, as often as needed.

    The set-up is done in the first solve that needs it. That for the latest `fixed` vertices and `shift` is kept too.

    Parameters
    ----------
    g : Graph, matrix or graph object
        The graph.

    Examples
    --------
    >>> Solver([[0, 1, 0], [1, 0, 1], [0, 1, 0]]).solve([1, 0, -1])
    array([ 1.,  0., -1.])
    """

    def __init__(self, g: GraphLike) -> None:
        self.graph = as_graph(g)
        self._latest: tuple[tuple[bytes, float], Grounded] | None = None

    @serial_blas()
    def solve(
        self,
        b: ArrayLike | None = None,
        rtol: float = 1e-8,
        *,
        project: bool = False,
        fixed: FixedValues | None = None,
        shift: float = 0.0,
    ) -> np.ndarray:
        """Solve (L + shift D) x = b on this graph.

        Parameters
        ----------
        b, rtol, project, fixed, shift
            As in `solve`.

        Returns
        -------
        ndarray
            As in `solve`.

        Examples
        --------
        >>> Solver([[0, 1, 0], [1, 0, 1], [0, 1, 0]]).solve(fixed={0: 0, 2: 1})
        array([0. , 0.5, 1. ])
        """
        graph = self.graph
        if not 0 < rtol < 1:
            raise ValueError(f"rtol must be between 0 and 1, got {rtol}")
        shift = fraction(shift, "shift", _LARGEST_SHIFT, allow_zero=True)
        if b is None and fixed is None:
            raise ValueError("give a right-hand side b, or values that are fixed")
        given = np.zeros(graph.n) if b is None else _checked_right_side(graph, b)
        boundary = checked_boundary(graph, {} if fixed is None else fixed)
        columns = boundary.added_to(given[:, None] if given.ndim == 1 else given, given.ndim == 1)
        regular = fixed is not None or shift > 0
        system = self._grounded(boundary, shift, columns, project) if regular else engine_of(graph)
        x = _solve_columns(graph, system, columns, rtol, project, _rounding_of(given))
        x[boundary.vertices] = boundary.columns
        return x[:, 0] if given.ndim == boundary.values.ndim == 1 else x

    def _grounded(self, boundary: Boundary, shift: float, columns: np.ndarray, project: bool) -> Grounded:
        graph = self.graph
        free = free_vertices(boundary, shift)
        isolated = np.setdiff1d(np.flatnonzero(~free), boundary.vertices)
        if not project and len(driven := isolated[columns[isolated].any(axis=1)]):
            raise ValueError(
                f"b is not zero at vertex {graph.names[driven[0]]}, which has no edges, so there is no solution; "
                "make it zero, or pass project=True"
            )
        key = np.packbits(free).tobytes(), shift
        latest = self._latest
        if latest is None or latest[0] != key:
            self._latest = latest = key, Grounded(engine_of(graph), shift * graph.csr.mass, free)
        return latest[1]


def solve(
    g: GraphLike,
    b: ArrayLike | None = None,
    rtol: float = 1e-8,
    *,
    project: bool = False,
    fixed: FixedValues | None = None,
    shift: float = 0.0,
) -> np.ndarray:
    """Solve (L + shift D) x = b, where L = D - A is the Laplacian and D holds the degrees.

    Parameters
    ----------
    g : Graph, matrix or graph object
        The graph.
    b : array of shape (n,) or (n, r), optional
        One right-hand side, or one in each column. With `fixed` it may be left out, and is then zero.
    rtol : float, default 1e-8
        The true residual's 2-norm is at most this times that of b. With `fixed`, both are taken on the other vertices,
        and b includes the pull of the fixed ones.
    project : bool, default False
        Without `fixed` or `shift`, b must sum to zero on each component. If this is true, its mean there is subtracted.
    fixed : mapping or (vertices, values), optional
        Vertices at which x is held, each with a number or a row of r numbers. Their own equations are dropped. With
        b = 0, x is the harmonic interpolation of these values. Rows that mark a class each give label propagation.
    shift : float, default 0
        At least 0. The solution for b = shift s, times D, is the personalised PageRank of s with teleport
        probability shift / (1 + shift).

    Returns
    -------
    ndarray of shape (n,) or (n, r)
        The solution. Without `fixed` or `shift` it is L⁺b, which sums to zero on each component.

    Raises
    ------
    ValueError
        If there is no solution, a vertex is unknown, or a component has no fixed vertex and `shift` is 0.
    ConvergenceError
        If rounding keeps the residual above `rtol`.

    Examples
    --------
    >>> path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    >>> solve(path, [1, 0, -1])
    array([ 1.,  0., -1.])
    >>> solve(path, fixed={0: [1, 0], 2: [0, 1]})[1]
    array([0.5, 0.5])
    """
    return Solver(g).solve(b, rtol, project=project, fixed=fixed, shift=shift)


def _checked_right_side(graph: Graph, b: Any) -> np.ndarray:
    given = b.toarray() if sp.issparse(b) else np.asarray(b)
    if given.dtype.kind not in "biuf" or given.ndim not in (1, 2) or len(given) != graph.n:
        raise ValueError(f"b needs one row of real numbers for each of {graph.n} vertices, got shape {given.shape}")
    return given


def _rounding_of(given: np.ndarray) -> float:
    return 4 * float(np.finfo(given.dtype if given.dtype.kind == "f" else float).eps)


def _solve_columns(
    graph: Graph, system: System, columns: np.ndarray, rtol: float, project: bool, rounding: float
) -> np.ndarray:
    """A column's sums may be off by `rounding` times its norm without `project`."""
    count = columns.shape[1]
    require_memory(8 * columns.size, f"{count:,} solutions on {graph.n:,} vertices", "solve for fewer at a time")
    solution = np.zeros(columns.shape)
    largest = _largest_entries(columns)
    if not np.isfinite(largest).all():
        raise ValueError(f"b is not finite at vertex {graph.names[np.argwhere(~np.isfinite(columns))[0, 0]]}")
    if not largest.any() or len(system.vertices) == 0:
        return solution
    # Powers of 2 bring each column to about 1 and its solution back without rounding, so the residual stays as checked.
    exponents = np.where(largest > 0, np.frexp(largest)[1] - np.frexp(graph.unit)[1], 0)
    if max(np.abs(exponents).max(), np.abs(np.frexp(largest)[1]).max()) > _LARGEST_EXPONENT:
        raise ValueError("b is so large or small, beside the weights, that x is out of range; rescale b")
    factors = np.ldexp(1.0, exponents)
    refinement = Refinement(system, count)
    b = refinement.b
    spans = vertex_spans(b[: len(system.vertices)], 2)
    for first in range(0, count, b.shape[1]):
        _load(spans, system.vertices, columns, first, 1 / (factors * graph.unit), b, width_of(b)).run()
        excess = system.balance(b)
        if project:  # What is left of a large mean is rounding, which may be large beside the rest.
            system.balance(b)
        sizes = refinement.sizes()
        if not project and (unsolvable := np.linalg.norm(excess, axis=0) > max(rtol / 10, rounding) * sizes).any():
            lane = int(unsolvable.argmax())
            raise _no_solution(graph, columns[:, first + lane], int(np.abs(excess[:, lane]).argmax()))
        x, reached = refinement.solve(rtol * sizes)
        if (failed := ~(reached <= rtol * sizes)).any():
            raise stalled((reached[failed] / sizes[failed]).max(), rtol)
        _store(spans, system.vertices, x, first, factors, solution, width_of(x)).run()
    if exponents.max() > 0 and not np.isfinite(solution).all():
        raise ValueError("x overflows; rescale b")
    return solution


def _no_solution(graph: Graph, column: np.ndarray, component: int) -> ValueError:
    members = graph.components.labels == component
    return ValueError(
        f"b sums to {column[members].sum():.3g} on the component of vertex {graph.names[members.argmax()]}, "
        "so Lx = b has no solution; make it sum to zero, or pass project=True"
    )


def _largest_entries(columns: np.ndarray) -> np.ndarray:
    """Return each column's largest absolute value, or NaN."""
    spans = vertex_spans(columns)
    bits = np.zeros((spans.count, columns.shape[1] + _PADDING), np.int64)
    _find_largest(spans, columns.view(np.int64), bits).run()
    return bits[:, : columns.shape[1]].max(axis=0).view(float)


@step
def _find_largest(span: Span, bits: np.ndarray, largest: np.ndarray) -> None:
    """Without their signs, floats order as their bits do, and NaN comes last."""
    for row in range(span.start, span.stop):
        for column in range(bits.shape[1]):
            largest[span.piece, column] = max(largest[span.piece, column], bits[row, column] & _WITHOUT_SIGN)


@step
def _load(
    span: Span,
    vertices: np.ndarray,
    columns: np.ndarray,
    first: int,
    factors: np.ndarray,
    panel: np.ndarray,
    width: Width,
) -> None:
    """Copy the columns from `first` on, times their factors. Lanes past the last column get zeros."""
    used = min(len(width), columns.shape[1] - first)
    for row in range(span.start, span.stop):
        given = columns[vertices[row], first:]
        if used == len(width):
            rows(panel, width)[row] = rows(factors[first:], width)[0] * rows(given, width)[0]
        else:
            for lane in range(len(width)):
                panel[row, lane] = factors[first + lane] * given[lane] if lane < used else 0.0


@step
def _store(
    span: Span,
    vertices: np.ndarray,
    panel: np.ndarray,
    first: int,
    factors: np.ndarray,
    columns: np.ndarray,
    width: Width,
) -> None:
    used = min(len(width), columns.shape[1] - first)
    for row in range(span.start, span.stop):
        out = columns[vertices[row], first:]
        if used == len(width):
            rows(out, width)[0] = rows(factors[first:], width)[0] * rows(panel, width)[row]
        else:
            for lane in range(used):
                out[lane] = factors[first + lane] * panel[row, lane]
