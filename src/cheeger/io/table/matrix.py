"""Tables that are matrices, with the vertices' names above, beside, both or nowhere."""

import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from cheeger.graph.edges import Edges
from cheeger.graph.names import as_array, is_integer_text
from cheeger.graph.wording import counted, examples, quoted
from cheeger.io.entries import matrix_edges
from cheeger.io.options import Options
from cheeger.io.table import titles
from cheeger.io.table.base import Column, Kind, Table, is_number
from cheeger.io.table.titles import DOUBTFUL, Role
from cheeger.io.weights import smaller_is_closer

_WIDEST_EDGES = 4  # Up to this many columns of numbers may as well be edges with a weight and a time.
_TRIANGLES_TRIED = 50  # Vertices among which the triangle inequality is tested.


class _Layout(NamedTuple):
    heads: Column | None  # The names beside the matrix.
    entries: list[Column]


def is_matrix(table: Table, options: Options) -> bool:
    """Whether a table is a matrix rather than a list of edges."""
    if options.format in ("edges", "matrix") or options.source is not None or options.target is not None:
        return options.format == "matrix"
    if not options.bipartite:
        _require_an_edge_per_row(table)
    heads, entries = _layout(table)
    size = len(entries)
    if size < 2 or any(column.kind in (Kind.TEXT, Kind.DATE) and not len(column.numbers) for column in entries[:20]):
        return False
    square = table.height == size or (not table.complete and table.height < size)
    if heads and table.titled and _are_titles(heads, entries):
        return square or size > _WIDEST_EDGES
    named = heads is not None and heads.kind == Kind.TEXT and heads.is_unique
    indexed = heads is not None and heads.is_index
    if _has_titles_of_edges(table, entries, roles_count=not (named and indexed)):
        return False
    if heads and not (named or indexed or heads.counts_rows):
        return False
    if size > _WIDEST_EDGES or (named and table.titled and (size > 2 or indexed)):
        if square or options.bipartite:
            return True
        doubt = "these columns of numbers are neither a square matrix nor plainly a list of edges"
        remedy = "bipartite=True if the rows and the columns are two kinds of vertex, or source= and target="
        raise table.question(doubt, remedy)
    return square and _is_small_matrix(entries)


def _has_titles_of_edges(table: Table, entries: list[Column], roles_count: bool) -> bool:
    """In a wide table, titles such as gene1 and gene2 may well be vertices."""
    pairs = titles.pairs([column.title for column in entries[:20]]) if table.titled else []
    if any(pair.rank < DOUBTFUL or len(entries) <= _WIDEST_EDGES for pair in pairs):
        return True
    return roles_count and any(column.role != Role.UNKNOWN for column in entries[:_WIDEST_EDGES])


def _require_an_edge_per_row(table: Table) -> None:
    columns = [column for column in table.columns if not column.is_index]
    kinds = {is_number(cell) for column in columns[1:] for cell in column.cells[:2]}
    flat = not table.titled and 1 < table.height <= 3 and len(columns) > table.height + 1 and len(kinds) == 1
    # Or the titles run down the first column.
    beside = [columns[0].title, *columns[0].cells] if table.height < 10 and len(columns) > 3 else []
    beside += [cell for column in table.columns if beside and column.is_index for cell in column.cells]
    if flat or any(pair.rank == 0 for pair in titles.pairs(beside)):
        remedy = "format='transposed' (or a data frame's transpose) if each column is an edge, or source= and target="
        raise table.question("the table has few rows and many columns", remedy)


def _layout(table: Table) -> _Layout:
    heads = next((column for column in table.columns if column.is_index), None)
    entries = [column for column in table.columns if not column.is_index]
    if not heads and entries:
        first, *rest = entries
        numbers_rows = first.counts_rows and table.titled and len(rest) > _WIDEST_EDGES
        if first.kind == Kind.TEXT or numbers_rows or _are_titles(first, rest):
            return _Layout(first, rest)
    return _Layout(heads, entries)


def _are_titles(heads: Column, entries: list[Column]) -> bool:
    above = {str(column.title) for column in entries}
    return heads.is_unique and all(head and (head in above or _as_r_title(head) in above) for head in heads.cells)


def _as_r_title(name: str) -> str:
    """R's `read.csv` makes X101 of 101, and a.b of a-b."""
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.", name) else f"X{name}")


def _is_small_matrix(entries: list[Column]) -> bool:
    if any(len(column.numbers) != len(entries) for column in entries):
        return any(cell.lower() in ("", "na", "nan") for column in entries[:2] for cell in column.cells[1:])
    values = np.array([column.numbers for column in entries])
    no_edges = len(values) == 4 or not values.diagonal().any() or Kind.FRACTION in (entries[0].kind, entries[1].kind)
    return (np.array_equal(values, values.T) and no_edges) or (len(values) > 2 and set(values.flat) <= {0, 1})


def table_matrix(table: Table, options: Options) -> Edges:
    heads, entries = _layout(table)
    if not entries:
        raise ValueError("the matrix has no column of numbers")
    height, rows, columns, values = table.entries(entries)
    above = [column.title for column in entries] if entries[0].title != "" else list(range(len(entries)))
    beside = as_array(table.names(heads)).tolist() if heads else list(range(height))
    for names in (above, beside):
        if len(set(names)) < len(names):
            raise ValueError(f"the name {quoted(Counter(names).most_common(1)[0][0])} heads several rows or columns")
    if options.bipartite:
        names = [*beside, *above]
    elif height == len(entries):
        names, order = _line_up(beside, above, named=heads is not None)
        columns = order[columns]
    else:
        shape = f"{counted(height, 'row')} and {counted(len(entries), 'column')}"
        remedy = "bipartite=True if they are two kinds of vertex, or source= and target= for a list of edges"
        raise table.question(f"an adjacency matrix must be square, but this has {shape}", remedy)
    matrix = sp.coo_array((values, (rows, columns)), shape=(height, len(entries)))
    if options.weights_are is None and options.weight is not False and _is_metric(matrix):
        raise table.question(*smaller_is_closer("this full matrix with a zero diagonal", Role.DISTANCE))
    edges = matrix_edges(matrix, options, _typed(names), lambda i: table.place(rows[i]))
    return edges._replace(notes=[*table.notes, *edges.notes])


def _line_up(beside: list[Any], above: list[Any], named: bool) -> tuple[list[Any], np.ndarray]:
    """Return the vertices' names, and the vertex of each column."""
    position = {spell(str(name)): i for spell in (_as_r_title, str) for i, name in enumerate(beside)}
    order = np.array([position.get(str(title), -1) for title in above])
    if named and len(set(order.tolist()) - {-1}) == len(order):
        return beside, order
    if named and titles.are_defaults(above):
        return beside, np.arange(len(above))
    if titles.are_defaults(beside) and str(beside[0]).isdecimal():
        return above, np.arange(len(above))
    strangers = examples(sorted(set(map(str, above)) ^ set(map(str, beside))))
    remedy = "pass bipartite=True if they are two kinds of vertex"
    raise ValueError(f"rows and columns must have the same names, but differ in {strangers}; {remedy}")


def _typed(names: list[Any]) -> np.ndarray:
    whole = all(isinstance(name, str) and is_integer_text(name) for name in names)
    return as_array(list(map(int, names)) if whole else names)


def _is_metric(matrix: sp.coo_array) -> bool:
    """Whether nearly all pairs have an entry, no vertex has one with itself, and no detour is shorter."""
    n = matrix.shape[0]
    if n != matrix.shape[1] or n < 4 or (matrix.row == matrix.col).any() or matrix.nnz < 0.45 * n * (n - 1):
        return False
    corner = matrix.tocsr()[:_TRIANGLES_TRIED, :_TRIANGLES_TRIED].toarray()
    roots = np.sqrt(np.maximum(corner, corner.T).clip(0))  # Squared distances and 1 - r pass too.
    detours = (roots[:, :, None] + roots[None]).min(axis=1)
    return bool((roots <= 1.05 * detours).all()) and len(np.unique(roots)) > 2
