"""Which components take part in a clustering."""

import numpy as np

from cheeger.graph.core import Graph


def substantial_components(graph: Graph, k: int, regularization: float) -> np.ndarray:
    """Return the components that deserve to be clustered, heaviest first. They hold at least k vertices if any do.

    A component with 2.5 x `regularization` of an average cluster's volume always deserves it. One a tenth as heavy
    does if it can have a cluster to itself and is not merely the top of a heap of crumbs.
    """
    labels = graph.components.labels
    volumes = np.bincount(labels, graph.csr.mass)
    ranked = np.argsort(-volumes, kind="stable")[: np.count_nonzero(volumes)]
    if len(ranked) <= 1:
        return ranked
    volumes, sizes = volumes[ranked], np.bincount(labels)[ranked]
    sure = min(1.0, 2.5 * regularization) * min(volumes.sum() / k, volumes[0])
    stands_out = (volumes >= sure / 10) & (volumes >= 2 * np.r_[volumes[1:], 0])
    count = max(
        np.count_nonzero(volumes >= sure),
        np.flatnonzero(stands_out[:k]).max(initial=-1) + 1,
        np.searchsorted(np.cumsum(sizes), k) + 1,
    )
    return ranked[:count]
