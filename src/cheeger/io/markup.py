"""GraphML, GEXF and GML."""

import html
import re
from typing import Any
from xml.parsers import expat

from cheeger.graph.edges import Edges
from cheeger.graph.wording import quoted
from cheeger.io.declared import Declarations
from cheeger.io.source import Options, Source

_GML_TOKEN = re.compile(r'\n|#.*|"[^"]*"|[\[\]]|[^\s\[\]]+')


def read_xml(source: Source, options: Options) -> Edges:
    reader = _XmlReader(source)
    try:
        reader.parser.Parse(source.data, True)
    except expat.ExpatError as error:
        raise source.error(error.lineno, f"the XML is broken: {expat.ErrorString(error.code)}") from None
    except LookupError as error:
        raise source.error(1, str(error)) from None
    return reader.found.edges(options.weight)


class _XmlReader:
    """Reads both dialects, whatever their version: they differ only in how attributes are declared and given."""

    def __init__(self, source: Source) -> None:
        self.found = Declarations(source, "")
        self.titles: dict[tuple[str, str], str] = {}  # By (node or edge, attribute id).
        self.scope = self.declared = self.key = ""
        self.owners: list[tuple[str, str]] = []  # The open nodes and edges, innermost last.
        self.text: list[str] = []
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
        elif tag == "node":
            self.owners.append((tag, self.found.add_vertex(line, given.get("id"), given.get("label"))))
        elif tag == "edge":
            self.found.add_edge(line, given.get("source"), given.get("target"))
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
            self.describe(given.get("for") or given.get("id", ""), given.get("value", ""))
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

    def describe(self, key: str, value: str) -> None:
        kind, vertex = self.owners[-1] if self.owners else ("graph", "")
        title = self.titles.get((kind, key)) or self.titles.get(("all", key), key)
        if kind == "edge":
            self.found.describe_edge(title, value)
        elif kind == "node" and (title == "name" or (title.lower() == "label" and not self.found.labels[vertex])):
            self.found.labels[vertex] = value


def read_gml(source: Source, options: Options) -> Edges:
    found, line, key, graphs = Declarations(source, "GML"), 1, None, 0
    blocks: list[tuple[str, int, dict[str, Any]]] = [("", 1, {})]  # Each open block's key, line and values.
    for match in _GML_TOKEN.finditer(source.data.decode()):
        token = match[0]
        if token[0] in "\n#":
            pass
        elif key is None and token == "]" and len(blocks) > 1:
            kind, start, values = blocks.pop()
            graphs += kind == "graph" and len(blocks) == 1
            if kind == "node" and len(blocks) == 2:
                found.add_vertex(start, values.get("id"), values.get("name") or values.get("label"))
            elif kind == "edge" and len(blocks) == 2:
                found.add_edge(start, values.pop("source", None), values.pop("target", None))
                for title, value in values.items():
                    found.describe_edge(title, value)
        elif key is None and (token[0].isalpha() or token[0] == "_"):
            key = token.lower()
        elif key is None or token == "]" or token.count('"') == 1:
            raise source.error(line, f"expected a {'key' if key is None else 'value'} of GML, got {quoted(token)}")
        elif token == "[":
            blocks.append((key, line, {}))
            key = None
        else:
            blocks[-1][2][key], key = html.unescape(token[1:-1]) if token[0] == '"' else token, None
        line += token.count("\n")
    if len(blocks) > 1:
        raise source.error(blocks[-1][1], "this bracket is never closed; the file may have been cut short")
    if graphs != 1:
        raise source.error(None, f"expected one 'graph [ ... ]' of GML, found {graphs}")
    return found.edges(options.weight)
