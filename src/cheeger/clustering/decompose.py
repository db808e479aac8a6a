"""The expander decomposition: splitting clusters until each is certified."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from cheeger.clustering.assess import assess
from cheeger.clustering.inside import inside_bounds
from cheeger.clustering.moves import settle
from cheeger.clustering.numbering import by_size
from cheeger.clustering.rejoin import rejoin
from cheeger.clustering.result import Clustering
from cheeger.clustering.splitting import split_weak
from cheeger.cuts.bracket import Settings, checked_settings
from cheeger.cuts.measures import leaks_and_degrees
from cheeger.cuts.schedule import remotely
from cheeger.graph.blocks import Blocks, joined, split
from cheeger.graph.core import Graph, as_graph
from cheeger.graph.csr import LABEL
from cheeger.runtime.arguments import fraction
from cheeger.runtime.limits import require_memory
from cheeger.runtime.threads import serial_blas


@serial_blas()
def decompose(
    g: Any,
    phi: float,
    *,
    keep_degrees: bool = False,
    effort: float = 1.0,
    seed: int = 0,
    executor: Executor | None = None,
) -> Clustering:
    """Divide a graph into clusters that are each certified at conductance `phi` or more, cutting as little as it can.

    With `keep_degrees`, volumes inside a cluster count the edges that leave it too, as in the literature on expander
    decompositions; that is stricter. Isolated vertices get label -1. An `executor` shares out the components and the
    final certificates. `effort` is as in `audit`; more of it cuts less.

    >>> two_triangles = [[0, 1, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0], [1, 1, 0, 1, 0, 0],
    ...                  [0, 0, 1, 0, 1, 1], [0, 0, 0, 1, 0, 1], [0, 0, 0, 1, 1, 0]]
    >>> decompose(two_triangles, 0.1).k, decompose(two_triangles, 0.2).k
    (1, 2)
    """
    demand = checked_settings(True, seed, effort, fraction(phi, "phi"))
    graph = as_graph(g)
    labels = by_size(np.where(graph.csr.mass > 0, graph.components.labels, -1))
    result = split_until_certified(graph, labels, labels, demand, keep_degrees, executor)
    share = cut_share(graph, result.labels)
    note = f"The edges between clusters hold {share:.2%} of the weight."
    return replace(result, method="decompose", notes=(note,), details={"cut_share": share})


def settled_around_certified(
    graph: Graph, given: np.ndarray, demand: Settings, keep_degrees: bool, executor: Executor | None
) -> tuple[np.ndarray, np.ndarray]:
    """Move vertices out of the clusters that are not certified. Return the labels, and the vertices that need no more.

    A certified cluster takes in newcomers only if it then stays certified.
    """

    def in_certified(labels: np.ndarray) -> np.ndarray:
        labels = by_size(labels)
        lower = inside_bounds(graph, labels, keep_degrees, demand, executor=executor).lower
        return np.append(lower >= demand.phi, False)[labels]

    pinned = in_certified(given)
    # Splitting does the work of the moves that need a sweep.
    settled = settle(graph.csr, given, sweeps=False, pinned=pinned)[0]
    in_pinned = np.isin(settled, given[pinned])
    newcomers = in_pinned & ~pinned
    refused = newcomers & ~in_certified(np.where(np.isin(settled, settled[newcomers]), settled, -1))
    return np.where(refused, given, settled), in_pinned & ~refused


def split_until_certified(
    graph: Graph,
    labels: np.ndarray,
    pending: np.ndarray,
    demand: Settings,
    keep_degrees: bool,
    executor: Executor | None,
) -> Clustering:
    """Split the clusters of `labels` that `pending` has too, until all are certified."""
    require_memory(200 * graph.n + 120 * graph.m, f"splitting a graph of {graph.m:,} edges")
    pieces = np.where(pending < 0, labels, -1).astype(np.int64)
    pending = by_size(pending)
    aim = demand
    while True:
        blocks = split(graph.csr, pending, int(pending.max()) + 1)
        if not keep_degrees:  # The blocks carry their loops as masses, from which each piece's degrees are summed.
            blocks = blocks._replace(csr=blocks.csr.with_mass(graph.loops[blocks.vertices]))
        shares: Iterable[tuple[Any, Any, np.ndarray]]
        if executor is None:
            shares = [(None, slice(None), _decomposed(blocks, keep_degrees, aim))]
        else:
            shares = remotely(executor, _decomposed, blocks, keep_degrees, aim)
        first = int(pieces.max()) + 1
        for _, rows, found in shares:
            pieces[blocks.vertices[rows]], first = first + found, first + int(found.max(initial=0)) + 1
        result = assess(
            graph, _numbered(pieces, labels), demand, method="repair", keep_degrees=keep_degrees, executor=executor
        )
        unproved = np.r_[result.inside_lower < demand.phi, False][result.labels]
        if not unproved.any():
            return result
        # An estimate was too hopeful. Cut those clusters where they are weakest, and demand more of their pieces.
        pending = by_size(np.where(unproved, 2 * result.labels + result.brackets.side, -1))
        aim = aim._replace(threshold=min(1.0, 1.05 * aim.phi))


@serial_blas()
def _decomposed(blocks: Blocks, keep_degrees: bool, demand: Settings) -> np.ndarray:
    """Return the piece of each row."""
    if blocks.count == 0:
        return np.empty(0, LABEL)
    csr, loops = joined(blocks), None
    if not keep_degrees:
        csr, loops = csr.with_mass(csr.mass + csr.degrees()), csr.mass
    return rejoin(csr, loops, split_weak(csr, loops, np.zeros(csr.n, LABEL), demand), demand)


def _numbered(pieces: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Give each given cluster's number to its largest piece, and later numbers to the others."""
    pieces = by_size(pieces)
    parents = parents_of(pieces, given)
    numbers = np.full(len(parents) + 1, -1)
    heirs = np.unique(parents, return_index=True)[1]
    others = np.setdiff1d(np.arange(len(parents)), heirs)
    numbers[heirs], numbers[others] = np.arange(len(heirs)), len(heirs) + np.arange(len(others))
    return numbers[pieces]


def parents_of(pieces: np.ndarray, given: np.ndarray) -> np.ndarray:
    parents = np.empty(int(pieces.max()) + 2, np.int64)
    parents[pieces] = given
    return parents[:-1]


def cut_share(graph: Graph, labels: np.ndarray) -> float:
    return float(leaks_and_degrees(graph.csr, labels)[0].sum() / (graph.csr.mass.sum() or 1.0))
