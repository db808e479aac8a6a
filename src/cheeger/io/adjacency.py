"""Adjacency matrices as tables, with the vertices' names above, beside, both or nowhere."""

from collections import Counter

import numpy as np
import polars as pl

from cheeger.graph.columns import twin_ends, usual_ends
from cheeger.graph.edges import Edges
from cheeger.graph.wording import counted, examples, quoted
from cheeger.io import delimited
from cheeger.io.delimited import SAMPLE, Row, is_number
from cheeger.io.layout import cells_at, usual_width
from cheeger.io.source import Options, Source
from cheeger.io.spelling import listed_names


def looks_like_matrix(rows: list[Row]) -> bool:
    titles, body, beside, size = _layout(rows)
    entries = [row.cells[beside : beside + size] for row in body]
    if size < 2 or 4 * sum(is_number(cell) or not cell for cell in entries[len(body) // 2]) <= 3 * size:
        return False
    if titles and beside:  # An edge list's first row may well name the next two rows' sources, but not after a blank.
        blank_corner = rows[-len(body) - 1].cells[: len(titles) + 1] in (titles, ["", *titles])
        heads = [row.cells[0] for row in body]
        same = set(heads) <= set(titles) and len(set(heads)) == len(heads)
        if same and len(body) == size:
            return blank_corner or size > 3 or not any(map(is_number, titles))
        if size > 4 and (same or (blank_corner and not usual_ends(titles) and (size > 9 or not twin_ends(titles)))):
            return True
    if len(body) != size and not (len(rows) == SAMPLE and size >= len(body)):
        return False
    if any(len(row) != size for row in entries) or usual_ends(titles):
        return False
    return size > 4 or _is_small_matrix(entries)


def _is_small_matrix(entries: list[list[str]]) -> bool:
    """Up to four columns may as well be edges with weights and times."""
    if not all(is_number(cell) for row in entries for cell in row):
        return False
    values = np.array([[float(cell.replace(",", ".")) for cell in row] for row in entries])
    ends = values[:, :2]
    no_edge_list = len(values) == 4 or not values.diagonal().any() or bool((ends != np.floor(ends)).any())
    return (np.array_equal(values, values.T) and no_edge_list) or (len(values) > 2 and set(values.flat) <= {0, 1})


def _layout(rows: list[Row]) -> tuple[list[str], list[Row], bool, int]:
    """Return the names above the columns, the rows of numbers, whether each begins with a name, and the size."""
    width = usual_width(rows[::-1])
    while width > 1 and not cells_at(rows, width - 1):
        width -= 1
    rows = rows[next((i for i, row in enumerate(rows) if row.filled >= width - 1), 0) :]
    first, rest = rows[0].cells[:width], rows[1:]
    if not rest or len(first) < 2:
        return [], rows, False, width
    if len(first) == width - 1:  # R leaves the corner out.
        return first, rest, True, width - 1
    counting = first in ([str(i + start) for i in range(width)] for start in (0, 1))
    if counting and (len(rest) == width or len(rows) == SAMPLE):
        return first, rest, False, width
    if all(map(is_number, first)):
        return [], rows, False, width
    if all(map(is_number, first[1:])) and first[0] and rest[0].cells[0] != first[1]:
        return [], rows, True, width - 1
    beside = not first[0] or rest[0].cells[0] in first[1:] or not is_number(rest[0].cells[0] or "0")
    return first[beside:], rest, beside, len(first) - beside


def read_matrix(source: Source, options: Options) -> Edges:
    dialect, rows = delimited.sample(source, options.separator)
    if not rows:
        raise source.error(None, "the file has no rows")
    titles, body, beside, size = _layout(rows)
    heads, lines, columns, texts = [], [], [], []
    for row in delimited.rows(source, source.data, 1, dialect):
        if row.line >= body[0].line:
            if len(row.cells) < size + beside or any(row.cells[size + beside :]):
                raise source.error(row.line, f"the matrix has {size} columns, but this row {len(row.cells) - beside}")
            stored = [j for j, cell in enumerate(row.cells[beside:]) if cell not in ("", "0", "0.0")]
            heads.append(row.cells[0])
            lines.append(row.line)
            columns.append(np.array(stored, np.int64))
            texts.append(pl.Series([row.cells[j + beside] for j in stored], dtype=pl.String))
    if len(heads) != size:
        raise source.error(
            None,
            f"an adjacency matrix must be square, but this has {counted(len(heads), 'row')} and "
            f"{counted(size, 'column')}; if it is a list of edges, pass format='edges'",
        )
    names = heads if beside else titles or [str(i) for i in range(size)]
    if len(position := {name: i for i, name in enumerate(names)}) < size:
        raise source.error(
            None, f"the name {quoted(Counter(names).most_common(1)[0][0])} heads several rows or columns"
        )
    if titles and (strangers := set(titles) ^ set(names)):
        raise source.error(
            None, f"rows and columns must have the same names, but differ in {examples(sorted(strangers))}"
        )
    sources = np.repeat(np.arange(size), [len(stored) for stored in columns])
    targets = np.array([position[title] for title in titles or names], np.int64)[np.concatenate(columns)]
    weights = delimited.weights(source, pl.concat(texts), np.array(lines)[sources], options.decimal)
    kept = weights > 0
    notes = [f"Read an adjacency matrix {'with' if titles or beside else 'without'} vertex names."]
    edges = Edges(sources[kept], targets[kept], weights[kept], listed_names(names), notes)
    return edges._replace(weights=None) if options.weight is False else edges
