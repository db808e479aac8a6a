"""Tables with a row per vertex: what labels and right-hand sides share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from cheeger.graph.core import Graph
from cheeger.graph.names import as_array
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table.base import KEY_JOINER, Column, Table
from cheeger.io.table.label_columns import CountKnown
from cheeger.io.table.parquet import open_parquet
from cheeger.io.table.text import TextTable, open_text
from cheeger.io.table.values import integers_if_all
from cheeger.io.table.workbook import is_workbook, sheet_as_csv
from cheeger.io.tables import unescaped


def known_in(graph: Graph | None) -> CountKnown | None:
    if graph is None:
        return None
    return lambda names: int((graph.name_index.positions(_typed(names)) >= 0).sum())


def _typed(names: Sequence[str]) -> pl.Series:
    """Integers are found without a dictionary of all the graph's names."""
    return integers_if_all(pl.Series(names, dtype=pl.String))


def as_text(source: Source, options: Options) -> tuple[Source, Options]:
    if is_workbook(source):
        sheet, _ = sheet_as_csv(source, options.sheet, ("labels", "clusters", "nodes", "vertices"))
        return sheet, options._replace(separator=",")
    return source.text(options.encoding), options


def open_keyed(source: Source, options: Options, graph: Graph | None) -> Table:
    if source.data.startswith(b"PAR1"):
        return open_parquet(source)
    return open_text(*as_text(source, options), known_in(graph))


def vertex_names(table: Table, key: Sequence[Column], graph: Graph | None) -> Any:
    """Return the vertex of each row."""
    if len(key) > 1:
        parts = zip(*(as_array(table.names(column)).tolist() for column in key), strict=True)
        return as_array([KEY_JOINER.join(map(str, name)) for name in parts])
    written = table.names(key[0])
    return as_written(written, graph) if isinstance(table, TextTable) else written


def as_written(texts: pl.Series, graph: Graph | None) -> pl.Series:
    """Remove our own apostrophes, but not one that is part of a name in the graph."""
    names = unescaped(texts)
    if graph is not None and len(changed := (names != texts).arg_true()):
        literal = changed.filter(graph.name_index.positions(names[changed]) < 0)
        names = names.clone().scatter(literal, texts[literal])
    return integers_if_all(names)


def require_known_order(graph: Graph) -> None:
    """A single column can be matched in order only to vertices that are numbered consecutively."""
    if not graph.numbered and (graph.names.dtype == object or (np.diff(graph.names) != 1).any()):
        raise ValueError("the file has one column, but the vertices have names; begin each row with its vertex")
