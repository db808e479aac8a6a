"""Vertices that a table of labels has and an edge list cannot mention."""

import numpy as np

from cheeger.graph.core import Graph
from cheeger.graph.names import as_array, is_integer_text


def with_isolated(graph: Graph, names: np.ndarray) -> Graph:
    """Return `graph` with further vertices after its own, which have these distinct names and no edges."""
    matrix = graph.to_scipy()
    matrix.resize(graph.n + len(names), graph.n + len(names))
    larger = Graph(matrix, names=_of_one_kind(graph.names, names))
    larger.notes = graph.notes
    larger.origin = graph.origin
    larger.file_name = graph.file_name
    return larger


def _of_one_kind(known: np.ndarray, added: np.ndarray) -> np.ndarray:
    """Join two lists of names, of which a reader may have taken only one for integers."""
    if known.dtype.kind == added.dtype.kind == "i":
        return np.concatenate([known, added])
    first, second = known.tolist(), added.tolist()
    kinds = set(map(type, first)), set(map(type, second))
    if kinds == ({int}, {str}) and all(map(is_integer_text, second)):
        second = list(map(int, second))
    elif kinds in (({int}, {str}), ({str}, {int})):
        first, second = list(map(str, first)), list(map(str, second))
    return as_array(first + second)
