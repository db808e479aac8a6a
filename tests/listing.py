"""Graphs from text and back to plain edges, for the tests of readers."""

import ast
import io
import re

import pytest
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


def remedies(error):
    """Return each set of options that an error suggests, in its order."""
    advice = str(error).partition(". The table begins")[0].rpartition("pass ")[2]
    found = [re.findall(r"(\w+)=('[^']*'|\d+|True|False)", choice) for choice in re.split(r",? or ", advice)]
    return [{key: ast.literal_eval(value) for key, value in options} for options in found if options]


def settled(call, answers):
    """Call, and answer each question in turn. Every answer must be one that the error suggests."""
    options = {}
    for answer in answers:
        with pytest.raises(ValueError, match="pass ") as refusal:
            call(**options)
        assert answer in remedies(refusal.value), refusal.value
        options |= answer
    return call(**options)
