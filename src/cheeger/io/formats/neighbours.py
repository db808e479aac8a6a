"""A vertex and its neighbours on each line: NetworkX's and Gephi's adjacency lists, and Cytoscape's SIF."""

import re

import numpy as np

from cheeger.graph.csr import INDEX
from cheeger.graph.edges import Edges
from cheeger.graph.numbering import Dictionary
from cheeger.io.formats.edge_list import read_table
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table import tokens
from cheeger.io.table.dialect import find_dialect, quote_tuples
from cheeger.io.table.edges import two_kinds
from cheeger.io.table.fields import as_texts
from cheeger.io.table.titles import pairs, plain
from cheeger.io.table.tokens import BLANKS, Dialect
from cheeger.io.table.values import integers_if_all


def read_adjacency_lists(source: Source, options: Options) -> Edges:
    if re.match(rb"(#.*\n)*+(.* 0\n)*+.* \d+\n.* \{.*\}(\n|$)", source.data):
        remedy = "load it with networkx.read_multiline_adjlist, and pass that graph to Graph"
        raise ValueError(f"this is NetworkX's multi-line adjacency list, which is another format; {remedy}")
    source = quote_tuples(source)
    dialect, start = find_dialect(source, options.separator)
    if dialect.separator == BLANKS and b'"' not in source.data:  # For NetworkX, a comment runs from any #.
        source = source._replace(data=re.sub(rb"(?m)(^|[ \t])#.*", b"", source.data))
    return _read_lists(source, dialect, start, 1, options)._replace(notes=["Read lists of neighbours."])


def read_sif(source: Source, options: Options) -> Edges:
    """Each line has a vertex, a relation and any number of neighbours. Names have blanks only in a file with tabs."""
    dialect, start = find_dialect(source, options.separator or ("\t" if b"\t" in source.data else BLANKS))
    # Pathway Commons and others give the name to tables with a header.
    first = next(tokens.rows(source, dialect, start, width=99), None)
    if (
        first
        and len(first.cells) > 2
        and plain(first.cells[1]) in ("interaction", "interactiontype", "relation")
        and pairs(first.cells[:3:2])
    ):
        return read_table(source, options._replace(source=1, target=3, header=True))
    return _read_lists(source, dialect, start, 2, options)._replace(notes=["Read SIF; its relations are not used."])


def _read_lists(source: Source, dialect: Dialect, start: int, first_neighbour: int, options: Options) -> Edges:
    dictionary = Dictionary()
    sources, targets = ([np.empty(0, INDEX)] for _ in range(2))
    for fields, firsts, offsets in tokens.blocks(source, dialect, start):
        rows = np.repeat(np.arange(len(offsets)), np.diff(firsts))
        places = np.arange(len(rows)) - firsts[rows]
        filled = fields.stops > fields.starts
        lacking = np.bincount(rows, filled & (places >= first_neighbour)) == 0
        faulty = ~filled[firsts[:-1]] | (lacking & (np.bincount(rows, filled) > 1))
        if faulty.any():
            raise source.error(source.line_at(offsets[faulty.argmax()]), "the row lacks a vertex")
        named = filled & ((places == 0) | (places >= first_neighbour))
        numbers = dictionary.number(fields.take(named))
        is_owner = places[named] == 0
        sources.append(numbers[is_owner][rows[named][~is_owner]])
        targets.append(numbers[~is_owner])
    names = integers_if_all(as_texts(dictionary.strings())).to_numpy(writable=True)
    edges = Edges(np.concatenate(sources), np.concatenate(targets), None, names)
    return two_kinds(edges, ["L", "R"]) if options.bipartite else edges
