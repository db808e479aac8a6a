"""Files that give each vertex a cluster."""

import os
from collections.abc import Hashable

import numpy as np
import polars as pl

from cheeger.clustering.labels import Labels, by_name, by_position
from cheeger.clustering.result import Clustering
from cheeger.graph.columns import label_columns
from cheeger.graph.core import Graph
from cheeger.graph.names import as_array
from cheeger.graph.wording import quoted
from cheeger.io.delimited import integers_if_all, refuse_spreadsheet_errors
from cheeger.io.forks import fork_safe
from cheeger.io.keyed import KeyedTable, read_keyed
from cheeger.io.source import File, Source, load
from cheeger.io.spelling import oddities
from cheeger.io.tables import unescaped, write_table


def read_labels(path: File, *, encoding: str = "utf-8") -> dict[Hashable, Hashable]:
    """Return each vertex's cluster from a table with a vertex and a cluster column. Unassigned vertices have -1.

    Functions that take labels also take the path itself.
    """
    return _read_mapping(load(path), encoding)


@fork_safe
def _read_mapping(source: Source, encoding: str) -> dict[Hashable, Hashable]:
    table = read_keyed(source, None, label_columns, encoding)
    if table.vertices is None:
        raise table.source.error(None, "the file has one column; it needs a vertex and a cluster in each row")
    labels: dict[Hashable, Hashable] = {}
    for vertex, cluster in zip(table.vertices, _clusters(table), strict=True):
        if labels.setdefault(vertex, cluster := -1 if cluster is None else cluster) != cluster:
            raise table.source.error(None, f"vertex {quoted(vertex)} repeats in different clusters; give it one")
    return labels


def read_aligned(path: File, graph: Graph, partial: bool = False, encoding: str = "utf-8") -> Labels:
    """Read a file of labels for `graph`, with the checks of `align_labels`."""
    return _read_aligned(load(path), graph, partial, encoding)


@fork_safe
def _read_aligned(source: Source, graph: Graph, partial: bool, encoding: str) -> Labels:
    table = read_keyed(source, graph, label_columns, encoding)
    clusters = _clusters(table)
    with table.source.blamed():
        aligned = (
            by_position(graph, clusters)
            if table.vertices is None
            else by_name(graph, table.vertices, clusters, partial)
        )
    if len(aligned.cluster_names) == 0:
        raise table.source.error(None, "no vertex has a cluster")
    odd = oddities(clusters.drop_nulls().unique(maintain_order=True), "clusters") if clusters.dtype == pl.String else []
    return aligned._replace(notes=table.notes + odd + aligned.notes)


def write_labels(result: Clustering, path: str | os.PathLike[str]) -> None:
    """Write a table `vertex,cluster` with a row per vertex; -1 means unassigned. The file appears whole or not at all.

    The extension chooses between CSV, .tsv and .parquet. A name that a spreadsheet would take for a formula gets a
    leading apostrophe, which reading removes.
    """
    write_table(label_table(result), path)


def label_table(result: Clustering) -> dict[str, np.ndarray]:
    clusters = as_array([*result.cluster_names.tolist(), -1])[result.labels]
    return {"vertex": result.graph.names, "cluster": clusters}


def _clusters(table: KeyedTable) -> pl.Series:
    """Among numbers, NA and its like mean unassigned and 3.0 is 3: that is how R, pandas and NumPy write them."""
    column = table.values[0]
    if column.dtype != pl.String:
        return column
    missing = column.str.to_lowercase().is_in(["na", "n/a", "#n/a", "nan", "null", "none", "<na>"])
    given = column.set(missing.fill_null(False), None)
    refuse_spreadsheet_errors(table.source, given, table.lines)
    if (integers := integers_if_all(given.str.replace(r"\.0+$", ""))).dtype != pl.String:
        return integers
    if given.str.contains(r"^-?\d(\.\d+)?[eE][-+]?\d+$").all():
        return given.cast(pl.Float64, strict=False)
    return unescaped(column).str.normalize("NFC")
