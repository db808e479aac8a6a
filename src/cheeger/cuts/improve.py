"""Improving a user's cut."""

from typing import Any

import numpy as np

from cheeger.cuts.bracket import FAILURE_PROBABILITY
from cheeger.cuts.flow import flow_improve, mqi
from cheeger.cuts.measures import mask_conductance, proper_mask
from cheeger.cuts.result import Cut
from cheeger.graph.blocks import subgraph
from cheeger.graph.core import Graph, as_graph
from cheeger.linalg.engine import Bound, Engine, engine_of
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import serial_blas


@serial_blas()
def improve_cut(g: Any, members: Any, *, certify: bool = True, seed: int = 0) -> Cut:
    """Return a cut near `members` whose conductance is no higher, found by maximum flow.

    FlowImprove adds and removes vertices, and MQI then takes the best subset of the lighter side. The result is at
    least as good as every subset of the given cut's lighter side. `.lower_bound` holds for all cuts of the graph;
    `improvement_bound` gives a higher one for those that resemble `members`.

    >>> path = np.eye(6, k=1) + np.eye(6, k=-1)
    >>> improve_cut(path, [0, 2]).members
    array([0, 1, 2])
    """
    graph = as_graph(g)
    given = proper_mask(graph, members)
    announce("Improving the cut")
    mask = mqi(graph.csr, flow_improve(graph.csr, given))
    bound = conductance_floor(graph, seed) if certify else Bound(np.nan, 0.0)
    return Cut(graph, np.flatnonzero(mask), mask_conductance(graph.csr, mask), *bound)


def conductance_floor(graph: Graph, seed: int) -> Bound:
    """Return a certified λ2 / 2 of the graph without its isolated vertices: no cut has lower conductance."""
    active = graph.csr.mass > 0
    if graph.components.count > 1 + np.count_nonzero(~active):
        return Bound(0.0, 0.0)
    engine = engine_of(graph) if active.all() else Engine(subgraph(graph.csr, active))
    value, failure = engine.lower_bound(failure=FAILURE_PROBABILITY, seed=seed)
    return Bound(value / 2, failure)
