"""GML."""

import re
from typing import Any

from cheeger.graph.edges import Edges
from cheeger.graph.wording import quoted
from cheeger.io.formats.declared import Declarations, unescaped
from cheeger.io.options import Options
from cheeger.io.source import Source

_GML_TOKEN = re.compile(r'\n|#.*|"[^"]*"|[\[\]]|[^\s\[\]]+')


def read_gml(source: Source, options: Options) -> Edges:
    found = Declarations(source, "GML")
    # igraph keeps a vertex's name under "name". For others, such as NetworkX, that is an attribute like any other.
    naming = ("name", "label") if source.data.startswith(b'Creator "igraph') else ("label", "name")
    line = 1
    key = None
    graphs = 0
    blocks: list[tuple[str, int, dict[str, Any]]] = [("", 1, {})]  # Each open block's key, line and values.
    for match in _GML_TOKEN.finditer(source.data.decode()):
        token = match[0]
        if token[0] in "\n#":
            pass
        elif key is None and token == "]" and len(blocks) > 1:
            kind, start, values = blocks.pop()
            if kind == "graph" and len(blocks) == 1:
                graphs += 1
                found.undirected = [values.get("directed", "0") == "0"] * len(found.lines)
            elif kind == "node" and len(blocks) == 2:
                found.add_vertex(start, values.get("id"), values.get(naming[0]) or values.get(naming[1]))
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
            blocks[-1][2][key] = unescaped(token[1:-1]) if token[0] == '"' else token
            key = None
        line += token.count("\n")
    if len(blocks) > 1:
        raise source.error(blocks[-1][1], "this bracket is never closed; the file may have been cut short")
    if graphs != 1:
        raise source.error(None, f"expected one 'graph [ ... ]' of GML, found {graphs}")
    return found.edges(options)
