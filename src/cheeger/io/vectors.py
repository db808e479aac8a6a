"""Files that give vertices a number, or list some of them."""

import re

import numpy as np
import polars as pl

from cheeger.graph.core import Graph
from cheeger.graph.wording import counted, examples
from cheeger.io.keyed import as_written, open_keyed, require_known_order, vertex_names
from cheeger.io.options import Options
from cheeger.io.source import File, load
from cheeger.io.table import tokens
from cheeger.io.table.base import Column, Table
from cheeger.io.table.text import open_text
from cheeger.io.table.titles import VERTEX, plain
from cheeger.io.table.tokens import Dialect

_WHOLE_LINES = Dialect("\r", marks=b"")  # No text holds a carriage return.


def read_values(path: File, graph: Graph, options: Options) -> tuple[np.ndarray, np.ndarray]:
    """Return an n x r array from rows `vertex,value,...`, and the mask of the vertices listed. The others have 0."""
    source = load(path)
    with source.blamed():
        table = open_keyed(source, options, graph)
        titled = [column for title in VERTEX for column in table.columns if plain(column.title) == title]
        if len(table.columns) == 1 and not titled:
            require_known_order(graph)
            columns = table.columns
            positions = np.arange(graph.n)
        else:
            key = (titled or [column for column in table.columns if column.is_index] or table.columns)[0]
            columns = [column for column in table.columns if column is not key and not column.is_index]
            positions = _positions(table, key, graph)
            if len(repeats := np.flatnonzero(~pl.Series(positions).is_first_distinct().to_numpy())):
                raise ValueError(
                    f"{table.place(int(repeats[0]))}: vertex {examples(graph.names[positions[repeats[:1]]])} repeats"
                )
        if not columns:
            raise ValueError("the table has only a column of vertices; add their values beside them")
        values = np.zeros((graph.n, len(columns)))
        for index, column in enumerate(columns):
            numbers = table.numbers(column, "value")
            if len(numbers) != len(positions):
                raise ValueError(f"got {counted(len(numbers), 'value')} for {counted(graph.n, 'vertex')}")
            if not np.isfinite(numbers).all():
                raise ValueError(f"{table.place(int(np.isfinite(numbers).argmin()))}: values must be finite")
            values[positions, index] = numbers
        return values, np.bincount(positions, minlength=graph.n) > 0


def read_pairs(path: File, graph: Graph, options: Options) -> np.ndarray:
    """Return the positions of the two vertices that begin each row, as an array with two columns."""
    source = load(path)
    with source.blamed():
        table = open_keyed(source, options, graph)
        columns = [column for column in table.columns if not column.is_index]
        if len(columns) < 2:
            raise ValueError("the table has one column; give two vertices in each row")
        return np.column_stack([_positions(table, column, graph) for column in columns[:2]])


def _positions(table: Table, column: Column, graph: Graph) -> np.ndarray:
    vertices = vertex_names(table, [column], graph)
    positions = graph.name_index.positions(vertices)
    if (positions < 0).any():
        row = int(positions.argmin())
        raise ValueError(f"{table.place(row)}: vertex {examples(vertices[row : row + 1])} is not in the graph")
    return positions


def read_members(path: File, graph: Graph, encoding: str = "utf-8") -> np.ndarray:
    """Return the mask of a set of vertices: a name per line, or a table `vertex,cluster` in which 1 marks a member."""
    source = load(path).text(encoding)
    mask = np.zeros(graph.n, bool)
    if re.match(rb"(?i)\s*vertex[,;\t]cluster\n", source.data):
        table = open_text(source, Options())
        sides = table.clusters(table.columns[1])
        if not set(sides.unique()) <= {0, 1}:
            raise source.error(None, "a table marks a set with clusters 0 and 1, but this one has others")
        mask[graph.vertices(vertex_names(table, table.columns[:1], graph).filter(sides == 1), source.name)] = True
        return mask
    rows = list(tokens.rows(source, _WHOLE_LINES))
    positions = graph.name_index.positions(
        as_written(pl.Series([row.cells[0] for row in rows], dtype=pl.String), graph)
    )
    for index in np.flatnonzero(positions < 0).tolist():
        offset, (name,) = rows[index]
        if not name.startswith("#") and not (index == 0 and plain(name) in (*VERTEX, "members")):
            fault = f"vertex {examples([name])} is not in the graph; give one name per line"
            raise source.error(source.line_at(offset), fault)
    mask[positions[positions >= 0]] = True
    return mask
