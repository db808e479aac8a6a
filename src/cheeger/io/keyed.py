"""Tables with a row per vertex: labels, right-hand sides and sets of vertices."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from cheeger.graph.columns import CLUSTER, VERTEX, find
from cheeger.graph.core import Graph
from cheeger.graph.names import is_integer_text
from cheeger.graph.wording import counted, examples
from cheeger.io import delimited
from cheeger.io.binary import is_workbook, parquet_frame, sheet_as_csv
from cheeger.io.delimited import Dialect, Row, is_number
from cheeger.io.layout import below_title, cells_at, mostly_numbers, usual_width
from cheeger.io.source import File, Source, load
from cheeger.io.tables import unescaped

Picker = Callable[[Sequence[str]], Sequence[int]]  # From titles to the vertex column and the value columns.


class KeyedTable(NamedTuple):
    source: Source
    vertices: pl.Series | None  # None if the file has only values, in the order of the vertices.
    values: list[pl.Series]  # Named by their titles.
    lines: pl.Series
    notes: list[str]


def read_keyed(source: Source, graph: Graph | None, pick: Picker, encoding: str) -> KeyedTable:
    with source.blamed():
        if source.data.startswith(b"PAR1"):
            frame = parquet_frame(source).drop("__index_level_0__", strict=False)
            vertex, *values = (frame[:, position] for position in pick(frame.columns))
            return KeyedTable(source, vertex, values, pl.int_range(1, len(frame) + 1, eager=True), [])
        workbook = is_workbook(source)
        source = sheet_as_csv(source, None) if workbook else source.text(encoding)
        dialect, rows = delimited.sample(source, "," if workbook else None)
        header, body = _find_header(rows, graph) if rows else (None, [])
        if not body:
            raise ValueError("the file has no rows of data")
        width = max(usual_width(body), len(header.cells) if header else 0)
        titles = [""] * (width - len(header.cells)) + header.cells if header else [""] * width
        used = [position for position in range(width) if titles[position] or cells_at(body, position)]
        used = [0, 1] if width == 2 else used
        if len(used) == 1 and find(titles, VERTEX) is not None:
            raise ValueError("the file has only a column of vertices; add their clusters or values beside them")
        if len(used) > 2 and header and not titles[used[0]] and find(titles, VERTEX) is None:  # pandas' index
            if cells_at(body, used[0]) == [str(i) for i in range(len(body))] and not mostly_numbers(body, used[1]):
                used.pop(0)
            else:
                titles[used[0]] = "vertex"
        picked = used if len(used) == 1 else [used[i] for i in pick([titles[position] for position in used])]
        types = {i: pl.Int64 if all(map(is_integer_text, cells_at(body, i))) else pl.String for i in picked}
        frame = delimited.read_columns(source, body[0].line, dialect, width, types)
        columns = [frame[str(position)].alias(titles[position]) for position in picked]
        if len(used) > 1:
            _require_whole_rows(source, dialect, frame.filter(columns[-1].is_null())["line"], max(picked) + 1)
            vertices = _vertices(delimited.required(source, frame, picked[0], "vertex"), graph)
            notes = [f"Read {source.name} by its columns {examples([titles[i] for i in picked])}."] * (
                len(used) > len(picked)
            )
            return KeyedTable(source, vertices, columns[1:], frame["line"], notes)
        if graph is not None and (graph.names.dtype == object or (np.diff(graph.names) != 1).any()):
            raise ValueError("the file has one column, but the vertices have names; begin each row with its vertex")
        notes = [f"{source.name} has one column, so its rows were matched to the vertices in order."]
        return KeyedTable(source, None, columns, frame["line"], notes)


def _require_whole_rows(source: Source, dialect: Dialect, lines: pl.Series, width: int) -> None:
    """An empty last field is a missing value, but a row without that field is a fault."""
    if len(lines):
        texts = pl.Series([source.data]).cast(pl.String).str.split("\n")[0].gather(lines - 1)
        short = texts.str.count_matches(dialect.separator, literal=True) < width - 1
        if (short := short & (texts.str.count_matches('"') % 2 == 0)).any():
            raise source.error(lines.filter(short)[0], f"the row is short: it needs {width} fields")


def _find_header(rows: list[Row], graph: Graph | None) -> tuple[Row | None, list[Row]]:
    for index, row in enumerate(rows[:30]):
        if find(row.cells, VERTEX) is not None and find(row.cells, (*CLUSTER, "value")) is not None:
            return row, rows[index + 1 :]
    first, *rest = below_title(rows)
    if graph is not None and len(first.cells) > 1 and graph.name_index.positions(first.cells[:1])[0] >= 0:
        return None, [first, *rest]
    wordy = any(cell and not is_number(cell) and mostly_numbers(rest, i) for i, cell in enumerate(first.cells))
    titled = first.cells == ["x"] or not first.cells[0] or find(first.cells, VERTEX + CLUSTER) is not None
    # A first row whose vertex is unknown and whose cluster is its own could only be a header or a harmless stranger.
    alone = (
        graph is not None
        and not any(map(is_number, first.cells))
        and first.cells[-1] not in {row.cells[-1] for row in rest}
    )
    return (first, rest) if wordy or titled or (alone and len(first.cells) > 1) else (None, [first, *rest])


def _vertices(written: pl.Series, graph: Graph | None) -> pl.Series:
    """Remove our own apostrophes, but not one that is part of a name in the graph."""
    names = unescaped(written)
    if graph is not None and len(changed := (names != written).arg_true()):
        literal = changed.filter(graph.name_index.positions(names[changed]) < 0)
        names = names.clone().scatter(literal, written[literal])
    return delimited.integers_if_all(names)


def read_values(path: File, graph: Graph, encoding: str = "utf-8") -> np.ndarray:
    """Return an n x r array from rows `vertex,value,...`. Vertices not listed have 0."""

    def pick(titles: Sequence[str]) -> list[int]:
        vertex = find(titles, VERTEX) or 0
        return [vertex, *(position for position in range(len(titles)) if position != vertex)]

    source, vertices, columns, lines, _ = read_keyed(load(path), graph, pick, encoding)
    positions = np.arange(len(lines)) if vertices is None else graph.name_index.positions(vertices)
    if vertices is None and len(lines) != graph.n:
        raise source.error(None, f"got {counted(len(lines), 'value')} for {counted(graph.n, 'vertex')}")
    faults = {"is not in the graph": positions < 0, "repeats": ~pl.Series(positions).is_first_distinct().to_numpy()}
    for fault, rows in faults.items():
        if vertices is not None and rows.any():
            raise source.error(lines[int(rows.argmax())], f"vertex {examples(vertices.filter(rows), 1)} {fault}")
    values = np.zeros((graph.n, len(columns)))
    for index, column in enumerate(columns):
        numbers = delimited.numbers(source, column.cast(pl.String).fill_null(""), lines, "value")
        if not np.isfinite(numbers).all():
            raise source.error(lines[int(np.isfinite(numbers).argmin())], "values must be finite")
        values[positions, index] = numbers
    return values


def read_members(path: File, graph: Graph, encoding: str = "utf-8") -> np.ndarray:
    """Return the mask of a set of vertices: a name per line, or a table `vertex,cluster` in which 1 marks a member."""
    source = load(path).text(encoding)
    texts = [(line, text.strip()) for line, _, text in source.lines() if text.strip()]
    names = unescaped(
        pl.Series([delimited.split(text, "\t")[0] if text[0] == '"' else text for _, text in texts], dtype=pl.String)
    )
    positions, mask = graph.name_index.positions(names), np.zeros(graph.n, bool)
    if len(texts) and positions[0] < 0 and re.fullmatch(r"(?i)vertex[,;\t]cluster", texts[0][1]):
        table = read_keyed(source, graph, lambda _: (0, 1), "utf-8")
        if not set(table.values[0].unique()) <= {0, 1}:
            raise source.error(None, "a table marks a set with clusters 0 and 1, but this one has others")
        assert table.vertices is not None
        mask[graph.vertices(table.vertices.filter(table.values[0] == 1), source.name)] = True
        return mask
    for index in np.flatnonzero(positions < 0).tolist():
        line, text = texts[index]
        if not text.startswith("#") and not (index == 0 and find([text], (*VERTEX, "member", "members")) is not None):
            raise source.error(line, f"vertex {examples([names[index]])} is not in the graph; give one name per line")
    mask[positions[positions >= 0]] = True
    return mask
