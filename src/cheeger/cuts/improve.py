"""Improving a user's cut."""

from typing import Any

import numpy as np

from cheeger.cuts.floor import conductance_floor
from cheeger.cuts.flow import flow_improve, mqi
from cheeger.cuts.measures import mask_conductance, proper_mask
from cheeger.cuts.result import Cut
from cheeger.graph.core import as_graph
from cheeger.runtime.arguments import effort_level
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import serial_blas


@serial_blas()
def improve_cut(g: Any, members: Any, *, certify: bool = True, effort: float = 1.0, seed: int = 0) -> Cut:
    """Return a cut near `members` whose conductance is no higher, found by maximum flow.

    FlowImprove adds and removes vertices, and MQI then takes the best subset of the lighter side. The result is at
    least as good as every subset of the given cut's lighter side. `.lower_bound` holds for all cuts of the graph;
    `improvement_bound` gives a higher one for those that resemble `members`. `effort` is as in `audit`.

    >>> path = np.eye(6, k=1) + np.eye(6, k=-1)
    >>> improve_cut(path, [0, 2]).members
    array([0, 1, 2])
    """
    effort = effort_level(effort)
    graph = as_graph(g)
    given = proper_mask(graph, members)
    announce("Improving the cut")
    mask = mqi(graph.csr, flow_improve(graph.csr, given))
    bound = conductance_floor(graph, mask, seed, effort)[:2] if certify else (np.nan, 0.0)
    return Cut(graph, np.flatnonzero(mask), mask_conductance(graph.csr, mask), *bound)
