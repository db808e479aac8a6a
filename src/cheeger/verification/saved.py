"""`verify`: complete the user's graph as the result's labels did, then check the claims and the weakest links."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cheeger.clustering.result import Clustering
from cheeger.clustering.summary import shown_name
from cheeger.graph.core import as_graph
from cheeger.io.saved import Source, completed_graph, read_document, restore, to_document
from cheeger.verification import claims


def verify(graph: Any, result: Source | Clustering, *, budget: float = 600.0) -> claims.Verification:
    document = to_document(result) if isinstance(result, Clustering) else read_document(result)
    graph = completed_graph(document, as_graph(graph))
    found = claims.verify(graph, document, budget=budget)
    if not found.problems and any("weakest_link" in cluster for cluster in document["clusters"]):
        restored = restore(document, graph)
        saved = [cluster.get("weakest_link") for cluster in document["clusters"]]
        links = np.array([link if type(link) in (int, float) else np.nan for link in saved], float)
        if len(wrong := restored.cluster_names[~_are_bottlenecks(restored, links)]):
            found.problems.append(f"cluster {shown_name(wrong[0])}: its weakest link is not as saved")
    return found


verify.__doc__ = claims.verify.__doc__


def _are_bottlenecks(result: Clustering, links: np.ndarray) -> np.ndarray:
    """Whether each cluster holds together by its edges of that weight or more, and not by the heavier ones alone."""
    labels, entries = result.labels, result.graph.to_scipy().tocoo()
    inner = labels[entries.row] == labels[entries.col]

    def is_connected(least: np.ndarray) -> np.ndarray:
        kept = inner & (entries.data >= np.append(least, np.inf)[labels[entries.row]])
        edges = sp.coo_array((np.ones(kept.sum()), (entries.row[kept], entries.col[kept])), shape=entries.shape)
        delegates = np.unique(connected_components(edges, directed=False)[1], return_index=True)[1]
        return np.bincount(labels[delegates] + 1, minlength=result.k + 1)[1:] == 1

    holds = (links == 0) | is_connected(links * (1 - claims.TOLERANCE))
    return np.where(result.sizes == 1, np.isnan(links), holds & ~is_connected(links * (1 + claims.TOLERANCE)))
