"""What GML, GraphML, GEXF and Pajek share: vertices with ids and labels, and edges with attributes."""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from cheeger.graph.columns import Choice, find_weight
from cheeger.graph.edges import Edges
from cheeger.graph.wording import counted, examples, quoted
from cheeger.io import delimited
from cheeger.io.source import Source
from cheeger.io.spelling import listed_names


class Declarations:
    """Collects a file's vertices and edges as a parser meets them."""

    def __init__(self, source: Source, format_name: str) -> None:
        self.source, self.format_name = source, format_name
        self.labels: dict[str, str | None] = {}  # By id.
        self.ends: list[str] = []
        self.lines: list[int] = []
        self.attributes: dict[str, dict[int, str]] = defaultdict(dict)  # By title, then by edge.
        self.defaults: dict[str, str] = {}

    def add_vertex(self, line: int, key: str | None, label: str | None = None) -> str:
        if key is None:
            raise self.source.error(line, "this node has no id")
        if key in self.labels:
            raise self.source.error(line, f"the id {quoted(key)} belongs to an earlier node")
        self.labels[key] = label
        return key

    def add_edge(self, line: int, source: str | None, target: str | None) -> None:
        if source is None or target is None:
            raise self.source.error(line, "this edge needs a source and a target")
        self.ends += source, target
        self.lines.append(line)

    def describe_edge(self, title: str, value: str) -> None:
        self.attributes[title][len(self.lines) - 1] = value.strip()

    def edges(self, weight: Choice) -> Edges:
        notes = [f"Read {self.format_name}."]
        if undeclared := [key for key in dict.fromkeys(self.ends) if key not in self.labels]:
            notes.append(f"Added {counted(len(undeclared), 'vertex')} that only edges name: {examples(undeclared)}.")
            self.labels.update(dict.fromkeys(undeclared))
        position = {key: index for index, key in enumerate(self.labels)}
        ends = np.fromiter(map(position.__getitem__, self.ends), np.int64, len(self.ends))
        names, weights = self._names(notes), self._weights(weight, notes)
        return Edges(ends[::2], ends[1::2], weights, names, notes)

    def _names(self, notes: list[str]) -> np.ndarray:
        """Labels are the names if the ids are mere serial numbers and the labels tell the vertices apart."""
        labels = [label or key for key, label in self.labels.items()]
        if any(self.labels.values()) and all(re.fullmatch(r"n?-?\d+", key) for key in self.labels):
            if len(set(labels)) == len(labels):
                notes.append("Vertices are named by their labels.")
                return listed_names(labels)
            notes.append("Vertices are named by their ids, because their labels repeat.")
        return listed_names(list(self.labels))

    def _weights(self, weight: Choice, notes: list[str]) -> np.ndarray | None:
        titles = list(self.attributes | self.defaults)
        if (position := find_weight(titles, weight)) is None:
            notes.append("Edges are unweighted" + (f"; ignored their {examples(titles)}." if titles else "."))
            return None
        given, default = self.attributes[titles[position]], self.defaults.get(titles[position], "1").strip()
        rest = f", or {default} where an edge has none" * (len(given) < len(self.lines))
        notes.append(f"Weights are the attribute {quoted(titles[position])}{rest}.")
        texts = pl.Series([given.get(edge, default) for edge in range(len(self.lines))], dtype=pl.String)
        return delimited.weights(self.source, texts, self.lines, ".")
