"""From labels to a `Clustering`: the step that every clustering function ends with."""

from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from cheeger.clustering.result import Clustering
from cheeger.cuts.bracket import FAILURE_PROBABILITY, Brackets, bracket
from cheeger.cuts.measures import part_totals
from cheeger.graph.blocks import split
from cheeger.graph.core import Graph


def assess(
    graph: Graph, labels: np.ndarray, *, method: str, certify: bool = True, seed: int = 0,
    cores: np.ndarray | None = None, threshold: float | None = None, keep_degrees: bool = False,
    cluster_names: np.ndarray | None = None, notes: Iterable[str] = (), details: dict[str, Any] | None = None,
    failure: float = FAILURE_PROBABILITY, executor: Executor | None = None,
) -> Clustering:  # fmt: skip
    """Measure and certify the clusters of `labels`, which are -1 or 0 to k - 1 with none unused."""
    labels, k = labels.astype(np.int64), int(labels.max()) + 1
    cuts, volumes = part_totals(graph.csr, labels, k)
    bounds = partial(_inside_bounds, graph, labels.copy(), k, keep_degrees, certify=certify, seed=seed)
    return Clustering(
        graph=graph,
        labels=labels,
        outside=np.divide(cuts, volumes, out=np.zeros(k), where=volumes > 0),
        cluster_names=np.arange(k) if cluster_names is None else cluster_names,
        cores=labels >= 0 if cores is None else cores,
        bracket_source=bounds(failure=failure, threshold=threshold, executor=executor) if certify else bounds,
        method=method,
        threshold=threshold,
        keep_degrees=keep_degrees,
        notes=tuple(notes),
        details=details or {},
    )


def _inside_bounds(graph: Graph, labels: np.ndarray, k: int, keep_degrees: bool, **options: Any) -> Brackets:
    blocks = split(graph.csr, labels, k, None if keep_degrees else graph.loops)
    found, side = bracket(blocks, **options), np.zeros(graph.n, bool)
    side[blocks.vertices] = found.side
    return found._replace(side=side)
