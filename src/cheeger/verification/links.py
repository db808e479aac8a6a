"""Decide whether each cluster's weakest link is as saved."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cheeger.clustering.result import Clustering


def are_bottlenecks(result: Clustering, links: np.ndarray, tolerance: float) -> np.ndarray:
    """Whether each cluster holds together by its edges of that weight or more, and not by the heavier ones alone."""
    labels, entries = result.labels, result.graph.to_scipy().tocoo()
    inner = labels[entries.row] == labels[entries.col]

    def is_connected(least: np.ndarray) -> np.ndarray:
        kept = inner & (entries.data >= np.append(least, np.inf)[labels[entries.row]])
        edges = sp.coo_array((np.ones(kept.sum()), (entries.row[kept], entries.col[kept])), shape=entries.shape)
        delegates = np.unique(connected_components(edges, directed=False)[1], return_index=True)[1]
        return np.bincount(labels[delegates] + 1, minlength=result.k + 1)[1:] == 1

    holds = (links == 0) | is_connected(links * (1 - tolerance))
    return np.where(result.sizes == 1, np.isnan(links), holds & ~is_connected(links * (1 + tolerance)))
