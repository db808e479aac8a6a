"""The sparsest cut: Cheeger's sweep, and the search that improves on it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cheeger.cuts.batch import ENUMERATED_SIZE
from cheeger.cuts.bisect import bisector
from cheeger.cuts.bracket import Settings, bracket
from cheeger.cuts.floor import conductance_floor
from cheeger.cuts.measures import mask_conductance
from cheeger.cuts.polish import polished
from cheeger.cuts.result import Cut
from cheeger.cuts.sweep import sweep
from cheeger.graph.blocks import single_block, subgraph
from cheeger.graph.core import Graph, as_graph
from cheeger.graph.csr import Csr
from cheeger.linalg.engine import Engine, engine_of
from cheeger.runtime.arguments import effort_level
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import run_all, serial_blas


@serial_blas()
def sweep_cut(
    g: Any, vector: ArrayLike | None = None, *, certify: bool = True, effort: float = 1.0, seed: int = 0
) -> Cut:
    """Return the best cut between the low and high entries of `vector`, by default the Fiedler vector.

    Its conductance is at most sqrt(2 R), for the vector's Rayleigh quotient R. `.lower_bound` holds for every cut.
    `effort` is as in `audit`.

    >>> sweep_cut(np.eye(6, k=1) + np.eye(6, k=-1), [0, 1, 2, 3, 4, 5]).members
    array([0, 1, 2])
    """
    effort = effort_level(effort)
    graph = as_graph(g)
    active, csr = without_isolated(graph)
    if vector is not None:
        vector = np.asarray(vector, float)
        if vector.shape != (graph.n,) or not np.isfinite(vector).all():
            raise ValueError(f"vector needs one finite number for each of {graph.n} vertices, got shape {vector.shape}")
        side = sweep(csr, vector[active])[0]
    elif _is_split(graph, csr):
        side = bracket(single_block(csr), Settings(certify=False)).side
    else:
        side = sweep(csr, _engine(graph, csr).eigenpairs(1, seed=seed).vectors[:, 0])[0]
    return finished_cut(graph, active, side, Settings(certify, seed, effort), keep=True)


@serial_blas()
def sparsest_cut(g: Any, *, certify: bool = True, effort: float = 1.0, seed: int = 0) -> Cut:
    """Return the lighter side of the lowest-conductance cut that can be found, which is never worse than `sweep_cut`'s.

    Maximum flow and vertex moves improve the sweep, while a multilevel search starts from several low eigenvectors
    of a contraction. `.lower_bound` is certified: no cut has lower conductance. Isolated vertices are ignored.
    `effort` is as in `audit`.

    >>> sparsest_cut(np.eye(6, k=1) + np.eye(6, k=-1))
    <Cut: 3 of 6 vertices, conductance 0.2, proved optimal>
    """
    effort = effort_level(effort)
    graph = as_graph(g)
    active, csr = without_isolated(graph)
    if csr.n <= ENUMERATED_SIZE or _is_split(graph, csr):
        exact = bracket(single_block(csr), Settings(certify))
        return Cut(graph, np.flatnonzero(active)[exact.side], float(exact.upper[0]), float(exact.lower[0]))
    announce("Finding eigenvectors")
    found, rng = _engine(graph, csr).eigenpairs(1, seed=seed), np.random.default_rng(seed)
    announce("Improving the cut")
    side, best = sweep(csr, found.vectors[:, 0])
    jobs = [lambda: polished(csr, side)]
    share = csr.mass @ side / csr.mass.sum()
    if best > 1.1 * found.values[0] * max(share, 1 - share):  # Otherwise no cut of this balance can be much sparser.
        jobs.insert(0, lambda: bisector(csr, 0.0, best, rng).search(csr) == 1)
    sides = [side, *run_all(lambda job: job(), jobs)] if csr.arcs > 100_000 else [side, *(job() for job in jobs)]
    side = min(sides, key=lambda side: mask_conductance(csr, side))
    return finished_cut(graph, active, side, Settings(certify, seed, effort))


def without_isolated(graph: Graph) -> tuple[np.ndarray, Csr]:
    """Return the mask of the vertices with volume, and their subgraph."""
    active = graph.csr.mass > 0
    if np.count_nonzero(active) < 2:
        raise ValueError("the graph has no cut: it needs at least two vertices that have an edge")
    return active, graph.csr if active.all() else subgraph(graph.csr, active)


def finished_cut(graph: Graph, active: np.ndarray, side: np.ndarray, settings: Settings, keep: bool = False) -> Cut:
    """Return the lighter side of a cut of the `active` vertices, with its lower bound.

    Unless told to `keep` it, take a sparser cut if the search for the bound finds one.
    """
    mask = np.zeros(graph.n, bool)
    mask[active] = side
    bound = np.nan, 0.0
    if settings.certify:
        floor = conductance_floor(graph, mask, settings.seed, settings.effort, settings.min_side)
        mask = mask if keep else floor.mask
        bound = floor.value, floor.failure
    if graph.csr.mass @ mask > graph.csr.mass @ ~mask:
        mask = active & ~mask
    return Cut(graph, np.flatnonzero(mask), mask_conductance(graph.csr, mask), *bound)


def _is_split(graph: Graph, active: Csr) -> bool:
    return graph.components.count > 1 + graph.n - active.n


def _engine(graph: Graph, active: Csr) -> Engine:
    return engine_of(graph) if active.n == graph.n else Engine(active)
