"""Pajek's .net files, as Pajek, igraph, NetworkX and Infomap write them."""

import re

from cheeger.graph.edges import Edges
from cheeger.graph.wording import quoted
from cheeger.io.formats.declared import Declarations, unescaped
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table.base import is_number
from cheeger.runtime.limits import require_graph_size, require_memory

# Writers escape a quotation mark in a label in several ways, or not at all, so a label ends at one before a blank.
_WORD = re.compile(r'"(.*?)(?<!\\)"(?=\s|$)|"([^"]*)"|(\S+)')
_OTHER_OBJECTS = ("*partition", "*vector", "*permutation", "*cluster")


def read_pajek(source: Source, options: Options) -> Edges:
    reader = _PajekReader(source)
    for line, _, text in source.lines():
        if text.strip() and not text.lstrip().startswith(("%", "#")) and not reader.read(line, text.strip()):
            break
    found = reader.found
    if reader.n is None:
        found.labels = {key: found.labels[key] for key in sorted(found.labels, key=int)}
    # Pajek's lists of neighbours give each edge from both ends, so only weighted repeats are parallel edges.
    edges = found.edges(options, parallel=False)
    return edges._replace(numbered=list(found.labels) == [str(i + 1) for i in range(len(found.labels))])


class _PajekReader:
    def __init__(self, source: Source) -> None:
        self.found = Declarations(source, "Pajek")
        self.section = ""
        self.line = 0
        self.n: int | None = None  # The declared number of vertices.
        self.first_mode = 0  # How many of them a two-mode network has on its first side.
        self.matrix_rows = 0

    def error(self, message: str) -> ValueError:
        return self.found.source.error(self.line, message)

    def read(self, line: int, text: str) -> bool:
        """Take one line. Return whether the network goes on; a project file continues with other objects."""
        self.line = line
        words = ["".join(groups) for groups in _WORD.findall(text)] if '"' in text else text.split()
        if text.startswith("*"):
            self.section = words[0].lower()
            if self.section in _OTHER_OBJECTS or (self.section == "*network" and self.found.labels):
                return False
            self.begin(words)
        elif self.section == "*vertices":
            label = unescaped(words[1].replace('\\"', '"')) if len(words) > 1 else None
            self.found.labels[self.vertex(words[0])] = label
        elif self.section in ("*arcs", "*edges", "*links"):
            self.edge(words[re.fullmatch(r"\d+:", words[0]) is not None :])  # "2:" says in which relation.
        elif self.section in ("*arcslist", "*edgeslist"):
            for word in words[1:]:
                self.found.add_edge(line, self.vertex(words[0]), self.vertex(word))
        elif self.section == "*matrix":
            self.matrix_row(words)
        else:
            raise self.error("expected Pajek's '*Vertices COUNT'; if this is an edge list, pass format='edges'")
        return True

    def begin(self, words: list[str]) -> None:
        self.matrix_rows = 0
        if self.section not in (
            "*network",
            "*vertices",
            "*arcs",
            "*edges",
            "*links",
            "*arcslist",
            "*edgeslist",
            "*matrix",
        ):
            raise self.error(f"{quoted(words[0])} is no section of a Pajek network")
        if self.section == "*vertices" and len(words) > 1:
            if self.found.labels or not re.fullmatch("[0-9]{1,30}", words[1]):
                raise self.error("expected one line '*Vertices COUNT'")
            self.n = int(words[1])
            self.first_mode = int(words[2]) if words[2:] and re.fullmatch("[0-9]{1,9}", words[2]) else 0
            declared = f"{self.found.source.place(self.line)}: the declared graph"
            require_graph_size(self.n, 0, declared)
            require_memory(300 * self.n, declared)
            self.found.labels = dict.fromkeys(map(str, range(1, self.n + 1)))

    def vertex(self, word: str) -> str:
        if not re.fullmatch("[0-9]{1,18}", word) or (self.n is not None and not 1 <= int(word) <= self.n):
            raise self.error(f"{quoted(word)} is not a vertex number" + (f" from 1 to {self.n:,}" if self.n else ""))
        self.found.labels.setdefault(key := str(int(word)))
        return key

    def edge(self, words: list[str]) -> None:
        if len(words) < 2:
            raise self.error("the row is short: an edge needs two vertices")
        self.found.add_edge(self.line, self.vertex(words[0]), self.vertex(words[1]), self.section == "*edges")
        if len(words) > 2 and (is_number(words[2]) or len(words) % 2):  # Drawing options come in pairs.
            self.found.describe_edge("weight", words[2])

    def matrix_row(self, words: list[str]) -> None:
        self.matrix_rows += 1
        width = len(self.found.labels) - self.first_mode
        if len(words) != width:
            raise self.error(f"the matrix has {width:,} columns, but this row {len(words):,}")
        for column, word in enumerate(words, self.first_mode + 1):
            if word.strip("0."):
                self.found.add_edge(self.line, self.vertex(str(self.matrix_rows)), str(column))
                self.found.describe_edge("weight", word)
