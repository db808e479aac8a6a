"""What Matrix Market, DIMACS and METIS share: a line of sizes, and vertices numbered from 1."""

import re
from itertools import islice

import numpy as np
import polars as pl

from cheeger.graph.wording import counted, quoted
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table import tokens
from cheeger.io.table.base import SAMPLE
from cheeger.io.table.text import TextTable
from cheeger.io.table.tokens import Dialect
from cheeger.io.weights import Place, require_weights
from cheeger.runtime.limits import require_graph_size


def sizes_in(cells: list[str]) -> list[int]:
    """Return a row's cells as counts, or none if one is no count."""
    return list(map(int, cells)) if all(re.fullmatch("[0-9]{1,30}", cell) for cell in cells) else []


def require_size(source: Source, offset: int, vertices: int, edges: int) -> None:
    require_graph_size(vertices, edges, f"{source.place(source.line_at(offset))}: the declared graph")


def require_count(source: Source, offset: int, declared: int, found: int, noun: str) -> None:
    if declared != found:
        cause = "; it may have been cut short" if found < declared else ""
        message = f"the header declares {counted(declared, noun)}, but the file has {found:,}{cause}"
        raise source.error(source.line_at(offset), message)


def entry_table(source: Source, dialect: Dialect, start: int, width: int, options: Options) -> TextTable | None:
    """Return the rows from `start` on, which must have `width` fields, or None if there are none."""
    body = list(islice(tokens.rows(source, dialect, start, width), SAMPLE))
    return TextTable(source, dialect, body, [""] * width, decimal=options.decimal) if body else None


def vertex_column(table: TextTable | None, position: int, n: int) -> np.ndarray:
    if table is None:
        return np.empty(0, np.int32)
    return positions(table.texts(table.all_columns[position]), table.place, n)


def weight_column(table: TextTable | None, position: int, options: Options) -> np.ndarray:
    if table is None:
        return np.empty(0)
    return require_weights(table.numbers(table.all_columns[position], "weight"), table.place, options)


def positions(numbers: pl.Series, place: Place, n: int) -> np.ndarray:
    """Return vertex numbers from 1 to n as positions."""
    values = numbers.cast(pl.Int64, strict=False).fill_null(0).to_numpy()
    if len(values) and (values.min() < 1 or values.max() > n):
        row = int(np.argmax((values < 1) | (values > n)))
        shown = numbers[row][:30] if numbers[row].isdecimal() else quoted(numbers[row])
        raise ValueError(f"{place(row)}: {shown} is not a vertex number from 1 to {n:,}")
    return np.subtract(values, 1, dtype=np.int32, casting="unsafe")
