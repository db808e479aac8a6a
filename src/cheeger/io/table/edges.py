"""From a table, of edges or of a matrix's entries, to `Edges`."""

import numpy as np

from cheeger.graph.edges import Edges
from cheeger.graph.names import as_array
from cheeger.graph.numbering import by_appearance
from cheeger.io.options import Options
from cheeger.io.table.base import KEY_JOINER, Listed, Table
from cheeger.io.table.columns import EdgeColumns, edge_columns
from cheeger.io.weights import require_weights


def table_edges(table: Table, options: Options) -> Edges:
    if table.height == 0:
        raise ValueError("the table has no rows, so the graph has no vertices")
    columns = edge_columns(table, options)
    ends, values, notes = _read(table, columns)
    if columns.doubt and np.isin(ends.sources, ends.targets).any():
        raise columns.doubt
    weights = None if values is None else require_weights(values, table.place, options)
    edges = Edges(*ends[:2], weights, ends.names, table.notes + columns.notes + notes, origin=columns.notes[0])
    return two_kinds(edges, columns.prefixes) if options.bipartite else edges


def _read(table: Table, columns: EdgeColumns) -> Listed:
    """A name that has several columns joins their values."""
    ends, weights, notes = table.edges(columns.source[0], columns.target[0], columns.weight)
    for first, second in zip(columns.source[1:], columns.target[1:], strict=True):
        part = table.edges(first, second, None).ends
        size = len(part.names)
        both = by_appearance(*(ends[side].astype(np.int64) * size + part[side] for side in (0, 1)))
        parts = zip(ends.names[both.names // size].tolist(), part.names[both.names % size].tolist(), strict=True)
        ends = both._replace(names=as_array([f"{head}{KEY_JOINER}{tail}" for head, tail in parts]))
    return Listed(ends, weights, notes)


def two_kinds(edges: Edges, prefixes: list[str]) -> Edges:
    """Make sources and targets different vertices, even where they have the same name."""
    ends = by_appearance(2 * edges.sources.astype(np.int64), 2 * edges.targets.astype(np.int64) + 1)
    sides = zip((ends.names % 2).tolist(), edges.names[ends.names // 2].tolist(), strict=True)
    names = as_array([f"{prefixes[side]}{name}" for side, name in sides])
    note = f"There are two kinds of vertex, whose names begin with {prefixes[0]!r} and {prefixes[1]!r}."
    return Edges(ends.sources, ends.targets, edges.weights, names, [*edges.notes, note], edges.origin, directed=False)
