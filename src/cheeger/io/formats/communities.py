"""One cluster on each line, as SNAP, MCL and many scripts write them. A line may begin with a name, as in "C1:"."""

import numpy as np
import polars as pl

from cheeger.graph.core import Graph
from cheeger.io.keyed import known_in
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table import tokens
from cheeger.io.table.base import is_number
from cheeger.io.table.dialect import find_dialect
from cheeger.io.table.fields import as_texts
from cheeger.io.table.text import first_rows
from cheeger.io.table.titles import names_clusters


def looks_like_communities(source: Source, options: Options, graph: Graph | None) -> bool:
    """In a table of labels clusters repeat, or are no vertices. Here every field is a vertex of its own."""
    rows, complete = first_rows(source, *find_dialect(source, options.separator))
    lines = [[cell for cell in row.cells[row.cells[0].endswith(":") :] if cell] for row in rows]
    cells = [cell for line in lines for cell in line]
    lengths = set(map(len, lines))
    # Two fields a line are a table, unless they are all of the graph's vertices.
    narrow = max(lengths, default=0) < 3 and not (graph and complete and len(cells) == graph.n and 2 in lengths)
    if options.header or narrow:
        return False
    distinct = len(set(cells)) == len(cells)
    if known := known_in(graph):
        return known(cells) == len(cells) and (distinct or len(lengths) > 2)
    return distinct and len(set(map(is_number, cells))) == 1 and not any(map(names_clusters, lines[0]))


def read_communities(source: Source, options: Options) -> tuple[pl.Series, np.ndarray]:
    """Return all members, and the cluster of each: the number of its line, from 0."""
    members = [pl.Series([], dtype=pl.String)]
    sizes = [np.empty(0, np.int64)]
    for fields, firsts, _ in tokens.blocks(source, *find_dialect(source, options.separator)):
        kept = fields.stops > fields.starts
        kept[firsts[:-1]] &= fields.text[fields.stops[firsts[:-1]].astype(np.int64) - 1] != ord(":")
        members.append(as_texts(fields.take(kept)))
        sizes.append(np.add.reduceat(kept, firsts[:-1], dtype=np.int64))
    counts = np.concatenate(sizes)
    return pl.concat(members), np.repeat(np.arange(len(counts)), counts)
