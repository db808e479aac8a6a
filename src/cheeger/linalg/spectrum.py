"""The public eigensolver, for any graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cheeger.errors import ConvergenceError
from cheeger.graph.blocks import split
from cheeger.graph.core import Graph, as_graph
from cheeger.linalg.engine import DEFAULT_TOL, Engine, engine_of
from cheeger.linalg.laplacian import quotient
from cheeger.linalg.power import inverse_power_method, power_method
from cheeger.linalg.ritz import Eigenpairs
from cheeger.runtime.arguments import whole_number
from cheeger.runtime.limits import require_memory
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import serial_blas

_METHODS = {"lobpcg": Engine.eigenpairs, "power": power_method, "inverse_power": inverse_power_method}
_TIGHTEST = 1e-13
_LOOSEST = 1e-4  # A shorter run may end before a faint eigenvector has emerged from the random start.
_MOST_OVERLAP = 1e-4


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Ascending `values`, the n x k `vectors`, and the norms of the `residuals` Lx - λDx.

    The vectors are D-orthonormal and the residuals are in the D^-1 norm; for the plain Laplacian, read I for D.
    """

    values: np.ndarray
    vectors: np.ndarray
    residuals: np.ndarray


@dataclass(frozen=True, eq=False)
class Fiedler:
    """The second eigenpair, scaled as in `Spectrum`."""

    value: float
    vector: np.ndarray
    residual: float


@serial_blas()
def spectrum(
    g: Any, k: int, normalized: bool = True, tol: float = DEFAULT_TOL, *, method: str = "lobpcg", seed: int = 0
) -> Spectrum:
    """Return the k lowest eigenpairs of Lx = λDx, or of Lx = λx if not `normalized`, to a relative error of `tol`.

    Each component, an isolated vertex too, gives an eigenvalue of exactly 0 with its indicator as the vector, the
    largest component first. `method` may also be "power" or "inverse_power", the textbook iterations.

    >>> spectrum([[0, 1, 0], [1, 0, 1], [0, 1, 0]], 3).values.round(6)
    array([0., 1., 2.])
    """
    graph = as_graph(g)
    k = whole_number(k, "k", 1, graph.n, "the number of vertices")
    if method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(map(repr, _METHODS))}, got {method!r}")
    if not _TIGHTEST <= tol < 1:
        raise ValueError(f"tol must be at least {_TIGHTEST:g} and under 1, got {tol}")
    require_memory(8 * graph.n * k, f"{k:,} eigenvectors of {graph.n:,} vertices", "ask for fewer")
    announce("Finding eigenvectors")
    zeros, found = min(k, graph.components.count), []
    if k > zeros:
        found = [
            (vertices, _eigenpairs(engine, method, min(k - zeros, engine.csr.n - 1), min(tol, _LOOSEST), seed))
            for vertices, engine in component_engines(graph, normalized)
        ]
    values, vectors, residuals = np.zeros(k), np.zeros((graph.n, k)), np.zeros(k)
    _fill_indicators(graph, normalized, vectors[:, :zeros])
    _fill_lowest(found, values[zeros:], vectors[:, zeros:], residuals[zeros:])
    if normalized:
        if graph.unit != 1:
            vectors /= np.sqrt(graph.unit)
        return Spectrum(values, vectors, residuals)
    return Spectrum(values * graph.unit, vectors, residuals * graph.unit)


def fiedler(
    g: Any, normalized: bool = True, tol: float = DEFAULT_TOL, *, method: str = "lobpcg", seed: int = 0
) -> Fiedler:
    """Return λ2 and its vector. On a disconnected graph λ2 is 0, and the vector sets the largest component apart.

    >>> round(fiedler([[0, 1, 0], [1, 0, 1], [0, 1, 0]], normalized=False).value, 6)
    1.0
    """
    graph = as_graph(g)
    if graph.n < 2:
        raise ValueError("a graph of one vertex has no second eigenvalue")
    found = spectrum(graph, 2, normalized, tol, method=method, seed=seed)
    vector = found.vectors[:, 1].copy()
    if graph.components.count > 1:
        mass, largest = graph.degrees if normalized else np.ones(graph.n), found.vectors[:, 0] != 0
        inside, outside = mass[largest].sum(), mass[~largest].sum()
        if outside > 0:
            vector = np.where(largest, -outside / inside, 1.0) / np.sqrt(outside * (1 + outside / inside))
    return Fiedler(float(found.values[1]), vector, float(found.residuals[1]))


@serial_blas()
def rayleigh_quotient(g: Any, x: ArrayLike) -> float:
    """Return x'Lx / x'Dx, after removing x's degree-weighted mean. It is at least λ2.

    >>> rayleigh_quotient([[0, 1, 0], [1, 0, 1], [0, 1, 0]], [1, 0, -1])
    1.0
    """
    graph, x = as_graph(g), np.asarray(x, float)
    if x.shape != (graph.n,) or not np.isfinite(x).all():
        raise ValueError(f"x needs one finite number for each of {graph.n} vertices, got shape {x.shape}")
    weighed = x[graph.csr.mass > 0]
    if len(weighed) == 0 or weighed.min() == weighed.max():
        raise ValueError("x is constant on the vertices that have edges, so its Rayleigh quotient is undefined")
    return quotient(graph.csr, x / np.abs(weighed).max())


def component_engines(graph: Graph, normalized: bool = True) -> list[tuple[Any, Engine]]:
    """Return the vertices and the engine of each component that has an edge."""
    found = graph.components
    if found.count == 1 and normalized:
        return [(slice(None), engine_of(graph))]

    def build() -> list[tuple[Any, Engine]]:
        csr = graph.csr if normalized else graph.csr.with_mass(np.ones(graph.n))
        if found.count == 1:
            return [(slice(None), Engine(csr, found))]
        blocks = split(csr, found.labels, found.count)
        return [
            (blocks.vertices[blocks.rows(i)], Engine(blocks.block(i)))
            for i in np.flatnonzero(blocks.sizes > 1).tolist()
        ]

    return graph.derived(("component engines", normalized), build)


def _eigenpairs(engine: Engine, method: str, count: int, tol: float, seed: int) -> Eigenpairs:
    """Check the vectors, since one that is found twice has a small residual and shifts every later value."""
    found = _METHODS[method](engine, count, tol, seed)
    roots = np.sqrt(engine.csr.mass)
    scaled = found.vectors * roots[:, None]
    overlaps = np.r_[scaled.T @ scaled - np.eye(count), [roots @ scaled / np.linalg.norm(roots)]]
    if not np.abs(overlaps).max() <= _MOST_OVERLAP:
        raise ConvergenceError("rounding made the eigenvectors dependent; ask for fewer, or try another seed")
    return found


def _fill_indicators(graph: Graph, normalized: bool, vectors: np.ndarray) -> None:
    mass, labels = graph.csr.mass if normalized else np.ones(graph.n), graph.components.labels
    if graph.components.count == 1:
        vectors[:, 0] = (mass.sum() or 1 / graph.unit) ** -0.5
        return
    volumes = np.bincount(labels, mass)
    columns = np.argsort(np.argsort(-volumes, kind="stable"))[labels]
    shown = np.flatnonzero(columns < vectors.shape[1])
    vectors[shown, columns[shown]] = np.where(volumes > 0, volumes, 1 / graph.unit)[labels[shown]] ** -0.5


def _fill_lowest(
    found: list[tuple[Any, Eigenpairs]], values: np.ndarray, vectors: np.ndarray, residuals: np.ndarray
) -> None:
    if not found:
        return
    ranks, first = np.argsort(np.argsort(np.concatenate([pairs.values for _, pairs in found]), kind="stable")), 0
    for vertices, pairs in found:
        places = ranks[first : first + len(pairs.values)]
        places, first = places[places < len(values)], first + len(places)
        values[places], residuals[places] = pairs.values[: len(places)], pairs.residuals[: len(places)]
        if len(found) == 1:
            vectors[vertices] = pairs.vectors
        else:
            vectors[np.ix_(vertices, places)] = pairs.vectors[:, : len(places)]
