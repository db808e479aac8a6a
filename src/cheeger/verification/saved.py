"""The graph that a result is checked against: the user's, and the isolated vertices that its labels added."""

from typing import Any

from cheeger.clustering.result import Clustering
from cheeger.graph.core import as_graph
from cheeger.io.saved import Source, completed_graph, read_document, to_document
from cheeger.verification import claims


def verify(graph: Any, result: Source | Clustering, *, budget: float = 600.0) -> claims.Verification:
    document = to_document(result) if isinstance(result, Clustering) else read_document(result)
    return claims.verify(completed_graph(document, as_graph(graph)), document, budget=budget)


verify.__doc__ = claims.verify.__doc__
