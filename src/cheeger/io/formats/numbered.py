"""What Matrix Market, DIMACS and METIS share: a line of sizes, and vertices numbered from 1."""

import re
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from cheeger.graph.wording import counted, quoted
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table import tokens
from cheeger.io.table.base import SAMPLE
from cheeger.io.table.text import TextTable
from cheeger.io.table.tokens import Dialect
from cheeger.io.weights import require_weights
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


def read_entries(
    table: TextTable | None, first: int, shape: tuple[int, int], weighted: bool, options: Options
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the rows and columns, from 0, and the weights that a table lists from its column `first` on."""
    if table is None:
        return np.empty(0, np.int32), np.empty(0, np.int32), None
    one, other, *rest = table.all_columns[first:]
    ends, weights, _ = table.edges(one, other, rest[0] if weighted else None)
    numbers = pl.Series(ends.names).cast(pl.Int64, strict=False).fill_null(0).to_numpy()
    numbers = numbers.clip(0, max(shape) + 1).astype(np.int32)
    rows, columns = (
        positions(numbers.take(end), size, lambda row, end=end: (table.place(row), ends.names[end[row]]))  # type: ignore[misc]
        for end, size in zip(ends[:2], shape, strict=True)
    )
    return rows, columns, None if weights is None else require_weights(weights, table.place, options)


def positions(numbers: np.ndarray, n: int, describe: Callable[[int], tuple[str, Any]]) -> np.ndarray:
    """Return vertex numbers from 1 to n as positions. `describe` gives the place and the text of one that is not."""
    if len(numbers) and (numbers.min() < 1 or numbers.max() > n):
        place, written = describe(int(np.argmax((numbers < 1) | (numbers > n))))
        raise ValueError(f"{place}: {quoted(written)} is not a vertex number from 1 to {n:,}")
    return np.subtract(numbers, 1, dtype=np.int32, casting="unsafe")
