"""GraphML and GEXF."""

import contextlib
import math
from datetime import datetime
from xml.parsers import expat

from cheeger.graph.edges import Edges
from cheeger.graph.wording import quoted
from cheeger.io.formats.declared import Declarations
from cheeger.io.options import Options
from cheeger.io.source import Source


def read_xml(source: Source, options: Options) -> Edges:
    reader = _XmlReader(source)
    try:
        reader.parser.Parse(source.data, True)
    except expat.ExpatError as error:
        raise source.error(error.lineno, f"the XML is broken: {expat.ErrorString(error.code)}") from None
    except LookupError as error:
        raise source.error(1, str(error)) from None
    return reader.found.edges(options)


class _XmlReader:
    """Reads both dialects, whatever their version: they differ only in how attributes are declared and given."""

    def __init__(self, source: Source) -> None:
        self.found = Declarations(source, "")
        self.titles: dict[tuple[str, str], str] = {}  # By (node or edge, attribute id).
        self.scope = self.declared = self.key = ""
        self.owners: list[tuple[str, str]] = []  # The open nodes and edges, innermost last.
        self.text: list[str] = []
        self.direction = ""  # The graph's default.
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self.start, self.end
        self.parser.CharacterDataHandler = self.text.append
        self.parser.EntityDeclHandler = lambda *_: self.refuse("entity declarations are not read; expand them first")

    def refuse(self, message: str) -> None:
        raise self.found.source.error(self.parser.CurrentLineNumber, message)

    def start(self, tag: str, given: dict[str, str]) -> None:
        tag, line = tag.rpartition(":")[2], self.parser.CurrentLineNumber
        self.text.clear()
        if not self.found.format_name:
            if tag not in ("graphml", "gexf"):
                self.refuse(f"expected GraphML or GEXF, but the document is {quoted(tag)}")
            self.found.format_name = "GEXF" if tag == "gexf" else "GraphML"
        elif tag == "graph":
            default = "undirected" if self.found.format_name == "GEXF" else ""
            self.direction = given.get("edgedefault") or given.get("defaultedgetype", default)
        elif tag == "node":
            self.owners.append((tag, self.found.add_vertex(line, given.get("id"), given.get("label"))))
        elif tag == "edge":
            direction = given.get("directed") or given.get("type") or self.direction
            self.found.add_edge(line, given.get("source"), given.get("target"), direction in ("undirected", "false"))
            self.owners.append((tag, ""))
            if "weight" in given:
                self.found.describe_edge("weight", given["weight"])
        elif tag == "attributes":
            self.scope = given.get("class", "")
        elif tag in ("key", "attribute"):
            self.scope = given.get("for", "all") if tag == "key" else self.scope
            self.declared = (
                given.get("attr.name") or given.get("title") or given.get("yfiles.type") or given.get("id", "")
            )
            self.titles[self.scope, given.get("id", "")] = self.declared
        elif tag == "data":
            self.key = given.get("key", "")
        elif tag == "attvalue":
            dynamic = not given.keys().isdisjoint(["start", "end", "startopen", "endopen", "timestamp"])
            self.describe(given.get("for") or given.get("id", ""), given.get("value", ""), given if dynamic else None)
        elif tag == "hyperedge":
            self.refuse("a hyperedge has no place in a graph; replace it by ordinary edges")

    def end(self, tag: str) -> None:
        tag, text = tag.rpartition(":")[2], "".join(self.text).strip()
        if tag in ("node", "edge"):
            self.owners.pop()
        elif tag == "data" and text:
            self.describe(self.key, text)
        elif tag == "NodeLabel" and text and self.owners and self.owners[-1][0] == "node":  # yEd
            self.found.labels[self.owners[-1][1]] = text
        elif tag == "default" and self.scope in ("edge", "all"):
            self.found.defaults[self.declared] = text
        self.text.clear()

    def describe(self, key: str, value: str, period: dict[str, str] | None = None) -> None:
        kind, vertex = self.owners[-1] if self.owners else ("graph", "")
        title = self.titles.get((kind, key)) or self.titles.get(("all", key), key)
        if kind == "edge" and period:
            self.found.describe_period(title, value, _duration(period))
        elif kind == "edge":
            self.found.describe_edge(title, value)
        elif kind == "node" and (title == "name" or (title.lower() == "label" and not self.found.labels[vertex])):
            self.found.labels[vertex] = value


def _duration(given: dict[str, str]) -> float | None:
    """Return how long a dynamic GEXF value holds, if it says."""
    start, end = (given.get(bound) or given.get(f"{bound}open", "") for bound in ("start", "end"))
    with contextlib.suppress(ValueError):
        return float(end) - float(start) if math.isfinite(float(end) - float(start)) else None
    with contextlib.suppress(ValueError, TypeError):
        return (datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds()
    return None
