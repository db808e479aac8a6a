"""Parquet files of edges, or of a matrix."""

from cheeger.graph.edges import Edges
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table.edges import table_edges
from cheeger.io.table.matrix import is_matrix, table_matrix
from cheeger.io.table.parquet import open_parquet


def read_parquet(source: Source, options: Options) -> Edges:
    table = open_parquet(source)
    return table_matrix(table, options) if is_matrix(table, options) else table_edges(table, options)
