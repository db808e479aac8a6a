"""What GML, GraphML, GEXF and Pajek share: vertices with ids and labels, and edges with attributes."""

import html
import re
from collections import defaultdict

import numpy as np
import polars as pl

from cheeger.graph.edges import Edges
from cheeger.graph.wording import counted, examples, quoted
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table import titles
from cheeger.io.table.values import as_numbers, listed_names
from cheeger.io.weights import require_similarity_title, require_weights


def unescaped(text: str) -> str:
    """Replace entities such as &quot;. Unlike a browser, leave one that lacks its semicolon, as in a URL's &copy=2."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)


class Declarations:
    """Collects a file's vertices and edges as a parser meets them."""

    def __init__(self, source: Source, format_name: str) -> None:
        self.source = source
        self.format_name = format_name
        self.labels: dict[str, str | None] = {}  # By id.
        self.ends: list[str] = []
        self.lines: list[int] = []
        self.undirected: list[bool] = []  # Per edge: whether the file says that it has no direction.
        self.attributes: dict[str, dict[int, str]] = defaultdict(dict)  # By title, then by edge.
        self.defaults: dict[str, str] = {}
        self.periods: dict[str, list[tuple[int, str, float | None]]] = defaultdict(list)  # (edge, value, duration)

    def add_vertex(self, line: int, key: str | None, label: str | None = None) -> str:
        if key is None:
            raise self.source.error(line, "this node has no id")
        if key in self.labels:
            raise self.source.error(line, f"the id {quoted(key)} belongs to an earlier node")
        self.labels[key] = label
        return key

    def add_edge(self, line: int, source: str | None, target: str | None, undirected: bool = False) -> None:
        if source is None or target is None:
            raise self.source.error(line, "this edge needs a source and a target")
        self.ends += source, target
        self.lines.append(line)
        self.undirected.append(undirected)

    def describe_edge(self, title: str, value: str) -> None:
        self.attributes[title][len(self.lines) - 1] = value.strip()

    def describe_period(self, title: str, value: str, duration: float | None) -> None:
        """Give the last edge one of several values that it has over time."""
        self.describe_edge(title, value)
        self.periods[title].append((len(self.lines) - 1, value.strip(), duration))

    def edges(self, options: Options, parallel: bool = True) -> Edges:
        """With `parallel`, undirected repeats add up even without weights, as in NetworkX and igraph."""
        notes = [f"Read {self.format_name}."]
        if undeclared := [key for key in dict.fromkeys(self.ends) if key not in self.labels]:
            notes.append(f"Added {counted(len(undeclared), 'vertex')} that only edges name: {examples(undeclared)}.")
            self.labels.update(dict.fromkeys(undeclared))
        position = {key: index for index, key in enumerate(self.labels)}
        ends = np.fromiter(map(position.__getitem__, self.ends), np.int64, len(self.ends))
        names = self._names(notes)
        weights = self._weights(options, notes)
        if weights is None and parallel and all(self.undirected) and options.weight is None and not options.weights_are:
            weights = np.ones(len(self.lines))
        return Edges(ends[::2], ends[1::2], weights, names, notes).undirected(np.array(self.undirected, bool))

    def _names(self, notes: list[str]) -> np.ndarray:
        """Labels are the names if the ids are mere serial numbers and the labels tell the vertices apart."""
        labels = [label or key for key, label in self.labels.items()]
        if any(self.labels.values()) and all(re.fullmatch(r"n?-?\d+", key) for key in self.labels):
            if len(set(labels)) == len(labels):
                notes.append("Vertices are named by their labels.")
                return listed_names(labels)
            notes.append("Vertices are named by their ids, because their labels repeat.")
        return listed_names(list(self.labels))

    def _weights(self, options: Options, notes: list[str]) -> np.ndarray | None:
        title = self._weight_title(options)
        if title is None:
            ignored = list(self.attributes | self.defaults)
            notes.append("Edges are unweighted" + (f"; ignored their {examples(ignored)}." if ignored else "."))
            return None
        require_similarity_title(title, options)
        given = self.attributes[title]
        default = self.defaults.get(title, "1").strip()
        if (
            len(given) < len(self.lines)
            and options.weights_are in ("distances", "evalues")
            and title not in self.defaults
        ):
            default = ""  # No number can stand in for a distance.
        rest = f", or {default} where an edge has none" * (len(given) < len(self.lines))
        notes.append(f"Weights are the attribute {quoted(title)}{rest}.")
        edges = np.arange(len(self.lines))
        weights = self._numbers([given.get(edge, default) for edge in range(len(edges))], edges, options).copy()
        if self.periods[title]:
            owners, texts, durations = zip(*self.periods[title], strict=True)
            edges = np.array(owners)
            spans = np.array(durations, float)
            spans[np.isin(edges, edges[~(spans > 0)])] = 1  # Where one period has no length, the plain mean.
            totals = np.bincount(edges, spans * self._numbers(list(texts), edges, options))
            weights[edges] = totals[edges] / np.bincount(edges, spans)[edges]
            notes.append("A weight that changes over time is its mean over that time.")
        return weights

    def _weight_title(self, options: Options) -> str | None:
        known = list(self.attributes | self.defaults)
        if options.weight is False:
            return None
        if options.weight is None or options.weight is True:
            stated = [title for title in known if titles.role(title).value == options.weights_are != "similarities"]
            main = [title for title in known if titles.plain(title) in titles.MAIN_WEIGHTS]
            found = stated or main[-1:] or [title for title in known if titles.role(title) == titles.Role.SIMILARITY]
            if len(found) > 1:
                remedy = " or ".join(f"weight={title!r}" for title in found)
                raise ValueError(f"several attributes could be the weights; pass {remedy}, or weight=False")
        else:
            found = [title for title in known if title == options.weight]
            found += [title for title in known if titles.plain(title) == titles.plain(options.weight)]
            found += [title for number, title in enumerate(known, 1) if str(number) == str(options.weight)]
            if not found:
                raise ValueError(f"weight={quoted(options.weight)} is not among the attributes {examples(known, 12)}")
        return found[0] if found else None

    def _numbers(self, texts: list[str], edges: np.ndarray, options: Options) -> np.ndarray:
        def place(i: int) -> str:
            return self.source.place(self.lines[edges[i]])

        return require_weights(as_numbers(pl.Series(texts, dtype=pl.String), place, "weight", "."), place, options)
