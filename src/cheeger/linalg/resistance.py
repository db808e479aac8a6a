"""Effective resistances: exact for given pairs, and sketched for all edges (Spielman and Srivastava 2011)."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree

from cheeger.errors import ConvergenceError
from cheeger.graph.core import Graph, GraphLike, as_graph
from cheeger.graph.csr import Csr
from cheeger.linalg.engine import engine_of
from cheeger.linalg.lanes import ONE, WIDE_PANEL, plus, rows, zero
from cheeger.linalg.refinement import Refinement
from cheeger.runtime.calls import Span
from cheeger.runtime.hashing import scramble
from cheeger.runtime.jit import signed
from cheeger.runtime.programs import step
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import serial_blas

FAILURE_PROBABILITY = 0.01  # That any edge's estimate is further off than `rtol`.
_TIGHTEST = 0.01
_PAIR_RESIDUAL = 1e-9
_PAIR_RESIDUAL_AT_MOST = 1e-4  # Rounding stalls a solve across a faint bridge, long after its voltage is right.
_SOLVER_SHARE = 0.04  # Of `rtol`: what inexact solves may add to the error.
_BYTE = 8
_SIGNS = 1.0 - 2 * (np.arange(2**_BYTE)[:, None] >> np.arange(_BYTE) & 1)  # Row i has the bits of i as ±1.
_HALF_PANEL = ONE * _BYTE


@serial_blas()
def effective_resistance(
    g: GraphLike, pairs: Iterable[Any] | None = None, *, rtol: float = 0.3, seed: int = 0
) -> float | np.ndarray | sp.csr_array:
    """Return the voltage that a unit current needs between two vertices, when each weight is a conductance.

    Parameters
    ----------
    g : Graph, matrix or graph object
        The graph.
    pairs : pair of vertices, or a list or array of pairs, optional
        Each is solved for exactly, to about eight digits. Without it, all edges are estimated together.
    rtol : float, default 0.3
        For all edges: with probability 0.99, no estimate is further than this from the truth, relatively. A typical
        one is about six times closer. The time grows as 1 / rtol², and it must be from 0.01 to under 1.
    seed : int, default 0
        For the estimates' random currents.

    Returns
    -------
    float, ndarray or scipy.sparse.csr_array
        A number for one pair, and one for each pair of a list; it is infinite between components. For all edges, a
        symmetric matrix with an entry wherever the adjacency matrix has an edge.

    Examples
    --------
    >>> triangle = [[0, 1, 1], [1, 0, 1], [1, 1, 0]]
    >>> effective_resistance(triangle, [(0, 1), (2, 2)]).round(4)
    array([0.6667, 0.    ])
    >>> effective_resistance(triangle).toarray()[0].round(4)
    array([0.    , 0.6667, 0.6667])
    """
    graph = as_graph(g)
    if not _TIGHTEST <= rtol < 1:
        raise ValueError(f"rtol must be at least {_TIGHTEST} and under 1, got {rtol}")
    announce("Solving for resistances")
    if pairs is None:
        matrix = graph.csr.to_scipy()
        matrix.data = _on_edges(graph, rtol, seed) / graph.unit
        return matrix
    listed = _listed(pairs)
    if len(listed) == 2 and all(isinstance(end, Hashable) for end in listed) and _is_one_pair(graph, listed):
        return float(_between(graph, _ends(graph, [listed]))[0] / graph.unit)
    return _between(graph, _ends(graph, listed)) / graph.unit


def _listed(pairs: Any) -> list[Any]:
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise ValueError(f"pairs must be a list of pairs of vertices, such as [(u, v)], got {pairs!r}")
    return np.asarray(pairs).tolist() if hasattr(pairs, "__array__") else list(pairs)


def _is_one_pair(graph: Graph, two: list[Any]) -> bool:
    """Tuples may be pairs or, as in NetworkX's grids, the names of vertices."""
    return not isinstance(two[0], tuple) or bool((graph.name_index.positions(two) >= 0).all())


def _ends(graph: Graph, pairs: list[Any]) -> np.ndarray:
    for place, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise ValueError(f"pairs[{place}] is {pair!r}; give pairs of two vertices, such as [(u, v)]")
    return graph.name_index.known_positions([end for pair in pairs for end in pair], "pairs").reshape(-1, 2)


def _between(graph: Graph, ends: np.ndarray) -> np.ndarray:
    """Return the resistance for each row of two vertices, in the units of `graph.csr`."""
    distinct, repeats = np.unique(np.sort(ends, axis=1), axis=0, return_inverse=True)
    labels = graph.components.labels[distinct]
    resistances = np.where(labels[:, 0] == labels[:, 1], 0.0, np.inf)
    wanted = np.flatnonzero((resistances == 0) & (distinct[:, 0] != distinct[:, 1]))
    if len(wanted) == 0:
        return resistances[repeats.ravel()]
    system = engine_of(graph)
    refinement = Refinement(system, len(wanted))
    width = refinement.b.shape[1]
    for first in range(0, len(wanted), width):
        chosen = wanted[first : first + width]
        sources, sinks = system.levels.rank[distinct[chosen]].T
        lanes = np.arange(len(chosen))
        refinement.b[:] = 0
        refinement.b[sources, lanes] = 1
        refinement.b[sinks, lanes] = -1
        x, reached = refinement.solve(np.full(width, _PAIR_RESIDUAL))
        if not (reached <= _PAIR_RESIDUAL_AT_MOST).all():
            u, v = graph.names[distinct[chosen[np.argmin(reached <= _PAIR_RESIDUAL_AT_MOST)]]]
            raise _too_faint(f"the resistance between {u} and {v}")
        resistances[chosen] = x[sources, lanes] - x[sinks, lanes]
    return resistances[repeats.ravel()]


def _on_edges(graph: Graph, rtol: float, seed: int) -> np.ndarray:
    """Return a resistance for each arc of `graph.csr`."""
    csr = graph.csr
    tails = np.repeat(np.arange(csr.n), np.diff(csr.indptr))
    panels = math.ceil(_projections(graph.m, (1 - 2 * _SOLVER_SHARE) * rtol) / WIDE_PANEL)
    if graph.m <= panels * WIDE_PANEL:
        return _between(graph, np.column_stack([tails, csr.indices]))
    system = engine_of(graph)
    levels = system.levels
    inner = levels.laplacian.csr
    # A residual r moves the voltage across an edge of resistance R by at most |r| √n R / 2.
    goals = np.full(WIDE_PANEL, _SOLVER_SHARE * rtol / math.sqrt(csr.n * _largest_resistance(csr)))
    refinement = Refinement(system, WIDE_PANEL)
    spans = levels.laplacian.spans(refinement.b)
    squares = np.zeros(csr.arcs)
    for key in np.random.default_rng(seed).integers(2**62, size=panels).tolist():
        _random_currents(spans, inner, key, _SIGNS, refinement.b).run()
        x, reached = refinement.solve(goals)
        if not (reached <= goals).all():
            raise _too_faint("the largest resistance")
        _add_squares(spans, inner, levels.order, csr.indptr, x, squares).run()
    # An edge's resistance is at most its own, and at least that of all the edges at either end side by side.
    degrees = csr.degrees()
    return np.clip(
        squares / (panels * WIDE_PANEL), 1 / np.minimum(degrees[tails], degrees[csr.indices]), 1 / csr.weights
    )


def _projections(edges: int, error: float) -> float:
    """Return how many random ±1 projections keep so many lengths within `error` (Achlioptas 2003, Lemma 4.1)."""
    return 2 * math.log(2 * max(edges, 1) / FAILURE_PROBABILITY) / (error**2 / 2 - error**3 / 3)


def _largest_resistance(csr: Csr) -> float:
    """Return a bound on any edge's resistance: its own, or that of a whole spanning forest."""
    lightest = csr.weights.min()
    if lightest * csr.n > csr.weights.max():
        return 1 / lightest
    resistances = csr._replace(weights=1 / csr.weights).to_scipy()
    return min(1 / lightest, minimum_spanning_tree(resistances).sum())


def _too_faint(what: str) -> ConvergenceError:
    return ConvergenceError(
        f"{what} is too large for double precision; remove the faintest edges, which makes it infinite"
    )


@step
def _random_currents(span: Span, csr: Csr, key: int, table: np.ndarray, currents: np.ndarray) -> None:
    """In each column, every edge carries the root of its weight, in a random direction."""
    signs = rows(table, _HALF_PANEL)
    out = rows(currents, _HALF_PANEL)
    for u in range(signed(span.start), signed(span.stop)):
        low = high = zero(out)
        for arc in range(csr.indptr[u], csr.indptr[u + 1]):
            v = signed(csr.indices[arc])
            bits = scramble(key ^ (min(u, v) << 32 | max(u, v)))
            current = np.sqrt(csr.weights[arc]) * (1 if u < v else -1)
            low += current * signs[np.uint8(bits >> np.uint64(32))]
            high += current * signs[np.uint8(bits >> np.uint64(40))]
        out[2 * u] = low
        out[2 * u + 1] = high


@step
def _add_squares(
    span: Span, csr: Csr, order: np.ndarray, places: np.ndarray, x: np.ndarray, squares: np.ndarray
) -> None:
    """Row u of `csr` is the row of `squares` that starts at `places[order[u]]`."""
    for u in range(span.start, span.stop):
        for arc in range(csr.indptr[u], csr.indptr[u + 1]):
            total = 0.0
            for lane in range(WIDE_PANEL):
                total = plus(total, (x[u, lane] - x[csr.indices[arc], lane]) ** 2)
            squares[places[order[u]] + (arc - csr.indptr[u])] += total
