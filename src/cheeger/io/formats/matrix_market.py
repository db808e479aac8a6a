"""Matrix Market, and Network Repository's files, whose banner or size line may be missing or commented out."""

import re

import numpy as np
import scipy.sparse as sp

from cheeger.graph.edges import Edges
from cheeger.io.entries import matrix_edges
from cheeger.io.formats import numbered
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table import tokens
from cheeger.io.table.tokens import BLANKS, Dialect, Row
from cheeger.io.weights import require_weights

_DIALECT = Dialect(BLANKS)


def read_matrix_market(source: Source, options: Options) -> Edges:
    banner = re.match(rb"\s*%+ *MatrixMarket(.*)", source.data, re.IGNORECASE)
    kinds = banner[1].decode().lower().split() if banner else []
    if refused := {"complex", "hermitian", "skew-symmetric"}.intersection(kinds):
        raise source.error(1, f"a {refused.pop()} matrix has negative or complex entries, so it is no graph")
    offset, cells = _size_line(source, "array" in kinds)
    sizes = numbered.sizes_in(cells)
    if len(sizes) != (2 if "array" in kinds else 3):
        expected = "expected the numbers of rows, columns and entries; for an edge list, pass format='edges'"
        raise source.error(source.line_at(offset), expected)
    height, width = sizes[:2]
    numbered.require_size(source, offset, max(height, width), sizes[2] if len(sizes) == 3 else height * width // 2)
    if height != width and not (options.bipartite and "symmetric" not in kinds):
        remedy = "pass bipartite=True if its rows and columns are two kinds of vertex"
        fault = f"an adjacency matrix must be square, but this is {height:,} by {width:,}; {remedy}"
        raise source.error(source.line_at(offset), fault)
    read = _dense if "array" in kinds else _sparse
    matrix = read(source, offset, sizes, kinds, options)
    names = np.r_[1 : height + 1, 1 : width + 1] if options.bipartite else np.arange(1, height + 1)
    options = options._replace(weight=False) if matrix.dtype == bool else options
    edges = matrix_edges(matrix, options, names)
    sides = edges.notes if options.bipartite else []
    return edges._replace(notes=["Read Matrix Market; vertices are numbered from 1.", *sides])


def _size_line(source: Source, dense: bool) -> Row:
    """A comment is the size line only if it counts the rows below it, and the first row does not."""
    first = next(tokens.rows(source, _DIALECT, width=4), Row(len(source.data), []))
    comments = list(re.finditer(rb"(?m)^[ \t]*%[% \t]*(\d+[ \t]+\d+[ \t]+\d+)[ \t]*$", source.data[: first.offset]))
    if dense or not comments:
        return first
    commented = Row(comments[-1].start(), comments[-1][1].decode().split())
    count = sum(len(block.offsets) for block in tokens.blocks(source, _DIALECT, first.offset))
    if len(first.cells) == 3 and (first.cells[2] == str(count - 1) or commented.cells[2] != str(count)):
        return first
    return commented


def _dense(source: Source, offset: int, sizes: list[int], kinds: list[str], options: Options) -> sp.coo_array:
    height, width = sizes
    table = numbered.entry_table(source, _DIALECT, source.after_line(offset), 1, options)
    values = np.empty(0) if table is None else table.numbers(table.all_columns[0], "weight")
    if table is not None and options.weight is not False:
        require_weights(values, table.place, options)
    symmetric = "symmetric" in kinds
    numbered.require_count(
        source, offset, height * (height + 1) // 2 if symmetric else height * width, len(values), "value"
    )
    columns, rows = np.triu_indices(height) if symmetric else np.divmod(np.arange(height * width), height)
    stored = values != 0
    return sp.coo_array((values[stored], (rows[stored], columns[stored])), shape=(height, width))


def _sparse(source: Source, offset: int, sizes: list[int], kinds: list[str], options: Options) -> sp.coo_array:
    height, width, count = sizes
    start = source.after_line(offset)
    first = next(tokens.rows(source, _DIALECT, start, width=3), Row(start, []))
    valued = bool({"real", "integer", "double"}.intersection(kinds)) or len(first.cells) > 2
    if valued and "pattern" in kinds and options.weight is None:
        raise source.error(1, "the banner says pattern, but entries have values; pass weight=3 or weight=False")
    table = numbered.entry_table(source, _DIALECT, start, 2 + valued, options)
    weighted = valued and options.weight is not False
    rows, columns, weights = numbered.read_entries(table, 0, (height, width), weighted, options)
    numbered.require_count(source, offset, count, len(rows), "edge")
    values = np.ones(count, bool) if weights is None else weights
    return sp.coo_array((values, (rows, columns)), shape=(height, width))
