"""Tables as text: CSV, TSV, SNAP, KONECT, Gephi's tables, NetworkX's `write_edgelist`, and matrices."""

import csv
import io
import re

import numpy as np

from cheeger.graph.edges import Edges
from cheeger.graph.wording import examples, quoted
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table import tokens
from cheeger.io.table.base import is_number, question
from cheeger.io.table.dialect import find_dialect, quote_tuples
from cheeger.io.table.edges import table_edges
from cheeger.io.table.matrix import is_matrix, table_matrix
from cheeger.io.table.text import TextTable, open_text
from cheeger.io.table.titles import are_defaults, pairs
from cheeger.io.weights import require_similarity_title

_KONECT = re.compile(rb"\s*% *(sym|asym|bip)[ \t]+(\w+)")
_NETWORKX_ATTRIBUTES = re.compile(rb"([ \t]*([#%].*)?\n)*+[^\n{]+[ ,;\t]\{('.*)?\} *(\n|$)")


def read_table(source: Source, options: Options) -> Edges:
    if konect := _KONECT.match(source.data):
        return _read_konect(source, options, *konect.groups())
    if (quoted_tuples := quote_tuples(source)) is not source:
        source = quoted_tuples
        options = options._replace(header=False)
    if _NETWORKX_ATTRIBUTES.match(source.data):
        source, options = _without_attributes(source, options)
    table = open_text(source, options)
    if options.format is None and options.source is None:
        _require_rows_alike(table)
    if is_matrix(table, options):
        return table_matrix(table, options)
    edges = table_edges(table, options)
    if options.header is None and not table.titled and _begins_with_sizes(table, edges):
        notes = [*table.notes, f"{table.place(0)} gives the numbers of vertices and edges."]
        edges = table_edges(TextTable(source, table.dialect, table.body[1:], None, notes=notes), options)
    return edges


def read_transposed(source: Source, options: Options) -> Edges:
    """Read an edge from each column: sources in one row, targets in the next, and perhaps weights."""
    rows = [row.cells for row in tokens.rows(source, *find_dialect(source, options.separator))]
    if len(rows) > 2 and are_defaults([cell for cell in rows[0] if cell]) and options.header is not False:
        if rows[0][0] and not options.header:
            raise question("the first row could be a header or the sources", "header=True or header=False", rows)
        skipped = not rows[0][0] and is_number(rows[1][0])  # pandas' index
        rows = [row[skipped:] for row in rows[1:]]
    if len(set(map(len, rows))) != 1:
        raise ValueError("the rows differ in length; each needs one field for every edge")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(zip(*rows, strict=True))
    transposed = Source(f"{source.name}, transposed", text.getvalue().encode())
    options = options._replace(separator=",", header=bool(pairs([row[0] for row in rows])) and len(rows[0][0]) > 2)
    return table_edges(open_text(transposed, options), options)


def _read_konect(source: Source, options: Options, kind: bytes, weighting: bytes) -> Edges:
    """The first line says what the columns are: two ends, a weight and a time."""
    options = options._replace(source=options.source or 1, target=options.target or 2, header=False)
    table = open_text(source, options)
    counting = options.weight is None and weighting != b"unweighted"
    if options.weight is None:
        options = options._replace(weight=3 if counting and table.width > 2 else False)
    options = options._replace(weights_are=options.weights_are or "similarities")
    edges = table_edges(table, options._replace(bipartite=options.bipartite or kind == b"bip"))
    if counting and edges.weights is None:  # Parallel edges, each on a line of its own.
        edges = edges._replace(weights=np.ones(len(edges.sources)))
    return edges.undirected() if kind == b"sym" and not options.bipartite else edges


def _without_attributes(source: Source, options: Options) -> tuple[Source, Options]:
    """Replace NetworkX's dictionaries of attributes by the weight alone."""
    attribute = options.weight if isinstance(options.weight, str) else "weight"
    require_similarity_title(attribute, options)
    pattern = rb"\{[^{\n]*'%b': (?:np\.\w+\()?'?([^,}')\n]+).*" % re.escape(attribute).encode()
    data, found = re.subn(pattern, rb"\1", source.data)
    if not found and isinstance(options.weight, str):
        raise ValueError(f"no edge has the attribute {quoted(options.weight)}")
    data = re.sub(rb"(?m)\{('.*)?\} *$", b"1" if found else b"", data)
    weight = 3 if found and options.weight is not False else False
    known = {"source": 1, "target": 2, "weight": weight, "weights_are": options.weights_are or "similarities"}
    return Source(source.name, data), options._replace(**known, header=False)  # type: ignore[arg-type]


def _require_rows_alike(table: TextTable) -> None:
    """Ask about lists of neighbours, and refuse a row of units below the header."""
    rows = [[cell for cell in row.cells if cell] for row in table.body]
    one_type = len({is_number(cell) for row in rows for cell in row}) == 1
    headed = any(column.title for column in table.columns)
    if len(set(map(len, rows))) > 2 and one_type and not headed:
        remedy = "format='adjlist' if each lists a vertex and its neighbours, or format='metis'"
        raise table.question("the rows differ in length", remedy)
    first, *rest = (sum(map(is_number, row[:2])) for row in rows)
    if headed and first == 0 and len(rest) > 4 and min(rest) == 2:
        raise ValueError(f"{table.place(0)}: {examples(rows[0])} is no edge between numbered vertices; remove it")


def _begins_with_sizes(table: TextTable, edges: Edges) -> bool:
    """Whether the first row is "n m" or "n n m", which only the whole file shows."""
    *sizes, count = table.body[0].cells
    if edges.names.dtype.kind != "i" or len(table.body) < 3 or count != str(len(edges.sources) - 1):
        return False
    largest = int(edges.names[max(edges.sources[1:].max(), edges.targets[1:].max())])
    return set(sizes) in ({str(largest)}, {str(largest + 1)}) and (len(sizes) == 2 or int(count) > largest + 1)
