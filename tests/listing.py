"""Graphs from text and back to plain edges, for the tests of readers."""

import io

import scipy.sparse as sp

from cheeger import read_graph


def read(content, name="edges.txt", **options):
    stream = io.BytesIO(content if isinstance(content, bytes) else content.encode())
    stream.name = name
    return read_graph(stream, **options)


def edges_of(graph):
    """Return {(smaller name, larger name): weight}, loops included."""
    upper, names = sp.triu(graph.to_scipy()).tocoo(), graph.names.tolist()
    return {tuple(sorted((names[u], names[v]))): w for u, v, w in zip(upper.row, upper.col, upper.data, strict=True)}
