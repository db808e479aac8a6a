"""Pajek's .net files, and NetworkX's lists of neighbours."""

import re

from cheeger.graph.edges import Edges
from cheeger.graph.wording import quoted
from cheeger.io import delimited
from cheeger.io.declared import Declarations
from cheeger.io.delimited import BLANKS, Dialect, is_number
from cheeger.io.source import Options, Source
from cheeger.runtime.limits import require_graph_size, require_memory

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_EDGE_SECTIONS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")


def read_pajek(source: Source, options: Options) -> Edges:
    found, section, n, row, rows = Declarations(source, "Pajek"), "", 0, 0, 0

    def vertex(word: str) -> str:
        if not (word.isascii() and word.isdecimal() and len(word) < 20 and 1 <= int(word) <= n):
            raise source.error(line, f"{quoted(word)} is not a vertex number from 1 to {n:,}")
        return str(int(word))

    for line, _, text in source.lines():
        words = [inside or bare for inside, bare in _WORD.findall(text)] if '"' in text else text.split()
        if not words or text.lstrip().startswith(("%", "#")):
            continue
        if text.lstrip().startswith("*"):
            section, row = words[0].lower(), 0
            if section in ("*partition", "*vector", "*permutation", "*cluster") or (section == "*network" and n):
                break  # A project file goes on with other objects.
            if section == "*vertices":
                if n or not re.fullmatch("[0-9]{1,30}", size := [*words, ""][1]):
                    raise source.error(line, "expected one line '*Vertices COUNT'")
                n, rows = int(size), int(words[2]) if words[2:] and re.fullmatch("[0-9]{1,9}", words[2]) else 0
                require_graph_size(n, 0, f"{source.place(line)}: the declared graph")
                require_memory(300 * n, f"{source.place(line)}: the declared graph")
                found.labels = dict.fromkeys(map(str, range(1, n + 1)))
            elif section not in ("*network", *_EDGE_SECTIONS):
                raise source.error(line, f"{quoted(words[0])} is no section of a Pajek network")
        elif section == "*vertices":
            found.labels[vertex(words[0])] = words[1] if len(words) > 1 else None
        elif section in ("*arcs", "*edges"):
            if len(words) < 2:
                raise source.error(line, "the row is short: an edge needs two vertices")
            found.add_edge(line, vertex(words[0]), vertex(words[1]))
            if len(words) > 2 and (is_number(words[2]) or len(words) % 2):  # Drawing options come in pairs.
                found.describe_edge("weight", words[2])
        elif section == "*matrix":  # A two-mode network's matrix has a row for each of its first `rows` vertices.
            row += 1
            if len(words) != n - rows:
                raise source.error(line, f"the matrix has {n - rows:,} columns, but this row {len(words):,}")
            for column, word in enumerate(words, rows + 1):
                if word.strip("0."):
                    found.add_edge(line, vertex(str(row)), str(column))
                    found.describe_edge("weight", word)
        elif section in _EDGE_SECTIONS:
            for word in words[1:]:
                found.add_edge(line, vertex(words[0]), vertex(word))
        else:
            raise source.error(line, "expected Pajek's '*Vertices COUNT'; if this is an edge list, pass format='edges'")
    return found.edges(options.weight)


def read_neighbour_lists(source: Source, options: Options) -> Edges:
    found = Declarations(source, "lists of neighbours")
    for line, (vertex, *neighbours) in delimited.rows(source, source.data, 1, Dialect(options.separator or BLANKS)):
        found.labels[vertex] = None
        for neighbour in filter(None, neighbours):
            found.labels[neighbour] = None
            found.add_edge(line, vertex, neighbour)
    return found.edges(None)
