"""From labels to a `Clustering`: the step that every clustering function ends with."""

from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from cheeger.clustering.inside import inside_bounds
from cheeger.clustering.result import Clustering
from cheeger.cuts.bracket import FAILURE_PROBABILITY, Settings
from cheeger.cuts.measures import part_totals
from cheeger.graph.core import Graph
from cheeger.graph.csr import LABEL


def assess(
    graph: Graph,
    labels: np.ndarray,
    settings: Settings,
    *,
    method: str,
    cores: np.ndarray | None = None,
    keep_degrees: bool = False,
    cluster_names: np.ndarray | None = None,
    notes: Iterable[str] = (),
    details: dict[str, Any] | None = None,
    failure: float = FAILURE_PROBABILITY,
    executor: Executor | None = None,
) -> Clustering:
    """Measure and certify the clusters of `labels`, which are -1 or 0 to k - 1 with none unused."""
    labels = labels.astype(np.int64)
    k = int(labels.max()) + 1
    cuts, volumes = part_totals(graph.csr, labels, k)
    bounds = partial(inside_bounds, graph, labels.astype(LABEL), keep_degrees, settings._replace(splits=True))
    return Clustering(
        graph=graph,
        labels=labels,
        outside=np.divide(cuts, volumes, out=np.zeros(k), where=volumes > 0),
        cluster_names=np.arange(k) if cluster_names is None else cluster_names,
        cores=labels >= 0 if cores is None else cores,
        bracket_source=bounds(failure, executor) if settings.certify else bounds,
        method=method,
        threshold=settings.threshold,
        keep_degrees=keep_degrees,
        min_side=settings.min_side,
        effort=settings.effort,
        notes=tuple(notes),
        details=details or {},
    )
