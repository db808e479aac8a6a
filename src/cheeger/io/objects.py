"""Other libraries' graphs and tables. They are recognised by their classes' modules, so none of them is imported."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from cheeger.graph.edges import Edges
from cheeger.graph.names import NameIndex, as_array, as_names
from cheeger.graph.numbering import number_integers, number_objects
from cheeger.graph.wording import counted, examples, quoted
from cheeger.io.entries import matrix_edges
from cheeger.io.options import Options
from cheeger.io.table.edges import table_edges, two_kinds
from cheeger.io.table.frame import frame_table, whole_floats
from cheeger.io.table.matrix import is_matrix, table_matrix
from cheeger.io.weights import as_floats, as_similarities, require_similarity_title, require_weights

Names = Iterable[Hashable] | None


def unwrap(obj: Any, names: Names, options: Options) -> tuple[Any, Names]:
    """Return `Edges` or a square matrix, and the matrix's names."""
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(obj).__mro__}
    if ("networkx", "Graph") in kinds:
        edges = _from_networkx(obj, options)
    elif ("igraph", "Graph") in kinds:
        edges = _from_igraph(obj, options)
    elif kinds & {("pandas", "DataFrame"), ("polars", "DataFrame"), ("polars", "LazyFrame")}:
        table = frame_table(obj)
        if is_matrix(table, options):
            return _from_matrix_frame(table_matrix(table, options), names, options)
        edges = table_edges(table, options)
    else:
        matrix: Any = obj if sp.issparse(obj) else np.asarray(obj)
        if options.bipartite or options.weights_are not in (None, "similarities"):
            edges = matrix_edges(matrix, options, None if names is None else as_array(names))
            return as_similarities(edges._replace(names=as_names(edges.names)), options), None
        return matrix != 0 if options.weight is False and matrix.dtype.kind in "iuf" else obj, names
    if names is not None:
        raise ValueError(f"names are for a matrix; a {type(obj).__name__} names its own vertices")
    return as_similarities(edges, options), None


def _from_matrix_frame(edges: Edges, names: Names, options: Options) -> tuple[Any, Names]:
    """Like any other matrix in memory, a full one must be symmetric unless the user says how to make it so."""
    edges = as_similarities(edges if names is None else edges._replace(names=as_names(names)), options)
    if edges.keep_largest or (edges.sources <= edges.targets).all() or (edges.sources >= edges.targets).all():
        return edges, None
    weights = np.ones(len(edges.sources)) if edges.weights is None else edges.weights
    return sp.coo_array((weights, (edges.sources, edges.targets)), shape=(len(edges.names),) * 2), edges.names


def listed_edges(listing: Any, weights: Any, names: Names, options: Options) -> Edges:
    """Take pairs, triples or an array. See `Graph.from_edges`."""
    columns = _columns(listing)
    if len(columns) == 3 and weights is None:
        weights = columns.pop()
    if len(columns) != 2 or (weights is not None and len(weights) != len(columns[0])):
        raise ValueError("give pairs (u, v) and as many weights or none, or triples (u, v, weight)")
    sources, targets = (whole_floats(column, lambda i: f"edge {i}") for column in columns)
    if sources.dtype.kind == targets.dtype.kind == "i":
        ends = number_integers(sources.astype(np.int64), targets.astype(np.int64))
    else:
        ends = number_objects(sources.tolist(), targets.tolist())
    edges = Edges(ends.sources, ends.targets, None, ends.names)
    edges = edges if weights is None else _weighted(edges, weights, options)
    edges = two_kinds(edges, ["L", "R"]) if options.bipartite else edges
    if names is not None:
        ordered = as_names(names)
        positions = NameIndex(len(ordered), ordered).positions(edges.names)
        if (positions < 0).any():
            raise ValueError(f"the edges have vertices that are not in names: {examples(edges.names[positions < 0])}")
        edges = edges._replace(sources=positions[edges.sources], targets=positions[edges.targets], names=ordered)
    return edges


def from_edges(listing: Any, weights: Any, names: Names, options: Options) -> Edges:
    return as_similarities(listed_edges(listing, weights, names, options), options)


def _columns(listing: Any) -> list[Any]:
    """Return the sources, the targets and perhaps the weights. A tuple is always one edge."""
    rows: Any = np.asarray(listing) if hasattr(listing, "__array__") else list(listing)
    if not all(hasattr(row, "__len__") for row in rows[:1]) or (isinstance(rows, np.ndarray) and rows.ndim != 2):
        raise ValueError("expected pairs (u, v), or an array of shape (m, 2) or (2, m)")
    if isinstance(rows, list) and len(set(map(len, rows))) > 1:
        raise ValueError("the edges differ in length; give all as (u, v) or all as (u, v, weight)")
    if len(rows) == 2 and (not isinstance(rows[0], tuple) or len(rows[0]) > 3):
        if len(rows[0]) in (2, 3):
            raise ValueError(
                "the edges could be the two rows or the columns; give them as tuples, with map(tuple, edges) for "
                "rows or zip(*edges) for columns"
            )
        return list(rows)
    if isinstance(rows, np.ndarray):
        return list(rows.T)
    return list(zip(*rows, strict=True)) or [(), ()]


def _weighted(edges: Edges, values: Any, options: Options) -> Edges:
    def place(edge: int) -> str:
        return f"edge ({quoted(edges.names[edges.sources[edge]])}, {quoted(edges.names[edges.targets[edge]])})"

    return edges._replace(weights=require_weights(as_floats(values, place), place, options))


def _attribute(options: Options) -> Any:
    if options.bipartite:
        raise ValueError("bipartite= is for tables and matrices; a graph already tells its vertices apart")
    attribute = "weight" if options.weight is None or isinstance(options.weight, bool) else options.weight
    require_similarity_title(str(attribute), options)
    return attribute


def _from_networkx(graph: Any, options: Options) -> Edges:
    position = {name: index for index, name in enumerate(graph)}.__getitem__
    sources, targets, values = list(zip(*graph.edges(data=_attribute(options)), strict=True)) or ((), (), ())
    ends = [np.fromiter(map(position, end), np.int64, len(end)) for end in (sources, targets)]
    edges = Edges(ends[0], ends[1], None, as_names(graph), directed=graph.is_directed())
    return _from_library(edges, values, graph.is_multigraph(), options)


def _from_igraph(graph: Any, options: Options) -> Edges:
    sources, targets = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2).T
    edges = Edges(sources, targets, None, np.arange(graph.vcount()), directed=graph.is_directed())
    if "name" in graph.vs.attributes():
        if len(set(graph.vs["name"])) == graph.vcount():
            edges = edges._replace(names=as_names(graph.vs["name"]))
        else:
            edges = edges._replace(notes=["Vertices are numbered, because their names repeat."])
    attribute = _attribute(options)
    values = graph.es[attribute] if attribute in graph.es.attributes() else [None] * graph.ecount()
    return _from_library(edges, values, graph.has_multiple(), options)


def _from_library(edges: Edges, values: Any, parallel: bool, options: Options) -> Edges:
    """As in both libraries, an edge without a weight has weight 1 and parallel edges add up."""
    notes = [*edges.notes, *["Dropped the direction of the edges."] * edges.directed]
    absent = sum(value is None for value in values)
    if absent == len(values) > 0 and _attribute(options) != "weight":
        raise ValueError(f"no edge has the attribute {quoted(options.weight)}")
    if absent and options.weights_are in ("distances", "evalues"):
        raise ValueError(f"{counted(absent, 'edge')} lack the attribute {quoted(_attribute(options))}; pass weight=")
    if options.weight is not False and (absent < len(values) or parallel):
        edges = _weighted(edges, [1 if value is None else value for value in values], options)
        notes += [f"Gave weight 1 to {counted(absent, 'edge')} without a weight."] * (0 < absent < len(values))
    return (edges if edges.directed else edges.undirected())._replace(notes=notes)
