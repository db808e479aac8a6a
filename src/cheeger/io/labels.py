"""Files that give each vertex a cluster."""

import os
import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cheeger.clustering.labels import Labels, by_name, by_position, tidy_label
from cheeger.clustering.result import Clustering
from cheeger.graph.core import Graph
from cheeger.graph.names import as_array
from cheeger.graph.wording import counted, quoted
from cheeger.io import keyed
from cheeger.io.forks import fork_safe
from cheeger.io.formats.communities import looks_like_communities, read_communities
from cheeger.io.options import Choice, Key, Options
from cheeger.io.source import File, Source, load
from cheeger.io.suffixes import GRAPHS, format_of
from cheeger.io.table.base import Table
from cheeger.io.table.frame import frame_table
from cheeger.io.table.label_columns import label_columns
from cheeger.io.table.text import TextTable, open_text
from cheeger.io.table.titles import VERTEX, plain
from cheeger.io.table.values import oddities
from cheeger.io.tables import unescaped, write_table

FORMATS = ("table", "communities", "clu")

_PAJEK_HEADING = re.compile(rb"(?i)((\s*%.*)*+(\s*\*partition.*)?\s*)\*vertices.*")
_INFOMAP_HEADING = re.compile(rb"(#.*\n)*?# node(_id)? (module|cluster) flow")


class _Listing(NamedTuple):
    """Labels as a file or frame lists them."""

    vertices: Any  # None if they are in the order of the vertices.
    clusters: Any
    notes: list[str]


def read_labels(
    path: File | Any,
    *,
    vertex: Key = None,
    cluster: Choice = None,
    format: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> dict[Hashable, Hashable]:
    """Return each vertex's cluster from a file or data frame.

    Functions that take labels also take the path or frame itself, and then use the graph's names to tell the columns
    apart. Call this one where they ask for an option.

    Parameters
    ----------
    path : path, open file, or pandas or Polars frame
    vertex : title, number from 1, or a list of them, optional
        The column of vertices. Several columns name a vertex together.
    cluster : title or number from 1, optional
        The column of clusters.
    format : {"table", "communities", "clu"}, optional
        A row per vertex, a line per cluster, or a partition from Pajek or Infomap. By default the content decides.
    header, separator, encoding, sheet
        As in `read_graph`.

    Returns
    -------
    dict
        The cluster of each vertex, or -1 if it is unassigned.

    Examples
    --------
    >>> import io
    >>> read_labels(io.StringIO("cell,leiden,louvain\\nAAC,0,1\\nAAG,NA,1\\n"), cluster="leiden")
    {'AAC': 0, 'AAG': -1}
    """
    options = Options(
        format=format,
        vertex=vertex,
        cluster=cluster,
        header=header,
        separator=separator,
        encoding=encoding,
        sheet=sheet,
    )
    if hasattr(path, "columns"):
        return _as_mapping(_from_table(frame_table(path), options, None))
    return _read_mapping(load(path), options)


@fork_safe
def _read_mapping(source: Source, options: Options) -> dict[Hashable, Hashable]:
    with source.blamed():
        return _as_mapping(_from_file(source, options, None))


def _as_mapping(listing: _Listing) -> dict[Hashable, Hashable]:
    if listing.vertices is None:
        raise ValueError("the table has one column; it needs a vertex and a cluster in each row")
    labels: dict[Hashable, Hashable] = {}
    for vertex, cluster in zip(as_array(listing.vertices).tolist(), as_array(listing.clusters).tolist(), strict=True):
        cluster = -1 if tidy_label(cluster) is None else cluster
        if labels.setdefault(vertex, cluster) != cluster:
            raise ValueError(f"vertex {quoted(vertex)} repeats in different clusters; give it one")
    return labels


def read_aligned(labels: File | Any, graph: Graph, partial: bool, options: Options) -> Labels:
    """Read a file or frame of labels for `graph`, with the checks of `align_labels`."""
    if hasattr(labels, "columns"):
        return _aligned(_from_table(frame_table(labels), options, graph), graph, partial)
    return _read_aligned(load(labels), graph, partial, options)


@fork_safe
def _read_aligned(source: Source, graph: Graph, partial: bool, options: Options) -> Labels:
    with source.blamed():
        aligned = _aligned(_from_file(source, options, graph), graph, partial)
        if len(aligned.cluster_names) == 0:
            raise ValueError("no vertex has a cluster")
        return aligned


def _aligned(listing: _Listing, graph: Graph, partial: bool) -> Labels:
    vertices, clusters, notes = listing
    if vertices is None:
        keyed.require_known_order(graph)
        if len(clusters) == graph.n + 1:
            raise ValueError(
                f"got one label too many for {graph.n:,} vertices; pass header=True if the first is a title"
            )
        aligned = by_position(graph, clusters)
    else:
        aligned = by_name(graph, vertices, clusters, partial)
    return aligned._replace(notes=notes + aligned.notes)


def _from_file(source: Source, options: Options, graph: Graph | None) -> _Listing:
    if options.format not in (None, *FORMATS):
        raise ValueError(f"the format of labels must be one of {', '.join(FORMATS)}; got {options.format!r}")
    if source.data.startswith(b"PAR1"):
        return _from_table(keyed.open_keyed(source, options, graph), options, graph)
    source, options = keyed.as_text(source, options)
    format = options.format
    if format is None and options.vertex is None and options.cluster is None:
        if source.suffix == ".clu" or _PAJEK_HEADING.match(source.data) or _INFOMAP_HEADING.match(source.data):
            format = "clu"
        elif looks_like_communities(source, options, graph):
            format = "communities"
    if format == "clu":
        return _from_clu(source, options, graph)
    if format == "communities":
        members, clusters = read_communities(source, options)
        return _Listing(keyed.as_written(members, graph), clusters, [f"{source.name} lists one cluster on each line."])
    return _from_table(open_text(source, options, keyed.known_in(graph)), options, graph)


def _from_clu(source: Source, options: Options, graph: Graph | None) -> _Listing:
    """Pajek lists the cluster of vertex 1, 2 and so on. Infomap lists a vertex's number, its module and its flow."""
    if heading := _PAJEK_HEADING.match(source.data):
        source = source._replace(data=b"\n" * heading[1].count(b"\n") + source.data[heading.end() :])
    table = open_text(source, options)
    clusters = table.clusters(table.all_columns[min(1, table.width - 1)])
    vertices = np.arange(1, len(clusters) + 1)
    if table.width > 1:
        titled = [column for column in table.columns if plain(column.title) in VERTEX]
        vertices = as_array(keyed.vertex_names(table, titled[:1] or table.all_columns[:1], graph))
    elif graph is not None:
        return _Listing(None, clusters, [f"{source.name} has {counted(len(clusters), 'label')}, matched in order."])
    if graph is not None and graph.numbered and vertices.dtype.kind == "i":
        if vertices.min() < 1 or vertices.max() > graph.n:
            raise ValueError(f"the graph's vertices are numbered 1 to {graph.n:,}, but these go beyond that")
        vertices = graph.names[vertices - 1]
    return _Listing(vertices, clusters, [f"Labels are the modules in {source.name}."])


def _from_table(table: Table, options: Options, graph: Graph | None) -> _Listing:
    if table.height == 0:
        raise ValueError("the table has no rows")
    columns = table.columns if len(table.all_columns) != 2 else table.all_columns
    if len(columns) == 1 and plain(columns[0].title) not in VERTEX:
        return _Listing(
            None, table.clusters(columns[0]), ["The labels have one column, so they were matched in order."]
        )
    table.columns = columns  # An empty column of clusters is one all the same.
    chosen = label_columns(table, options, keyed.known_in(graph))
    if chosen.by_order and _is_reversed(table, graph):
        chosen = chosen._replace(vertex=(chosen.cluster,), cluster=chosen.vertex[0])
    clusters = table.clusters(chosen.cluster)
    notes = [chosen.note]
    if isinstance(table, TextTable) and clusters.dtype == pl.String:
        clusters = unescaped(clusters)
        notes += oddities(clusters.drop_nulls().unique(maintain_order=True), "clusters")
    return _Listing(keyed.vertex_names(table, chosen.vertex, graph), clusters, notes)


def _is_reversed(table: Table, graph: Graph | None) -> bool:
    """Whether the second of two columns has the vertices, as where each row has a representative and a member."""
    first, second = (column for column in table.columns if not column.is_index)
    if not (second.is_unique and all(second.cells)):
        return False
    heads, members = (as_array(table.clusters(column)).tolist() for column in (first, second))
    if len(set(members)) < len(members):
        return False
    repeats = len(set(heads)) < len(heads)
    if repeats and set(heads) <= set(members):
        return True
    if graph is None:
        return False
    known = [(graph.name_index.positions(names) >= 0).mean() for names in (heads, members)]
    return bool(known[1] > 0.5 and (repeats or known[0] == 0))


def write_labels(result: Clustering, path: str | os.PathLike[str]) -> None:
    """Write a table `vertex,cluster` with a row per vertex; -1 means unassigned. The file appears whole or not at all.

    The extension chooses between CSV, .tsv and .parquet. A name that a spreadsheet would take for a formula gets a
    leading apostrophe, which reading removes. For .gexf and .graphml, see `write_graph`.
    """
    if format_of(path) in GRAPHS:
        raise ValueError(f"{os.fspath(path)}: this names a graph, not a table; use write_graph(result, path)")
    write_table(label_table(result), path)


def label_table(result: Clustering) -> dict[str, np.ndarray]:
    clusters = as_array([*result.cluster_names.tolist(), -1])[result.labels]
    return {"vertex": result.graph.names, "cluster": clusters}
