"""METIS and Chaco: line i lists the neighbours of vertex i, so an empty line is an isolated vertex."""

import re

import numpy as np
import polars as pl

from cheeger.graph.edges import Edges
from cheeger.graph.wording import counted
from cheeger.io.formats import numbered
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table import tokens
from cheeger.io.table.fields import as_indices, as_texts
from cheeger.io.table.tokens import BLANKS, Block, Dialect, Row
from cheeger.io.table.values import as_numbers
from cheeger.io.weights import require_weights
from cheeger.runtime.limits import require_memory

_ADVICE = "if this is an edge list, pass format='edges'"


def read_metis(source: Source, options: Options) -> Edges:
    offset, cells = next(tokens.rows(source, Dialect(BLANKS), width=5), Row(0, []))
    sizes = numbered.sizes_in(cells)
    if not 2 <= len(sizes) <= 4 or not re.fullmatch("[01]{3}", code := f"{[*sizes, 0][2]:03}"):
        expected = "expected METIS' header 'VERTICES EDGES [FORMAT [CONSTRAINTS]]'"
        raise source.error(source.line_at(offset), f"{expected}; {_ADVICE}")
    n, m = sizes[:2]
    numbered.require_size(source, offset, n, m)
    require_memory(80 * min(m, len(source.data)), f"reading {source.name}")
    vertex_fields = (code[0] == "1") + (code[1] == "1") * min(max([*sizes, 1, 1][3], 1), len(source.data))
    weighted = code[2] == "1"
    lines = _vertex_lines(source, offset)
    parts: list[tuple[np.ndarray, ...]] = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))]
    for block in tokens.blocks(source, Dialect(BLANKS, marks=b"%"), source.after_line(offset)):
        owners = np.searchsorted(lines, block.offsets).astype(np.int32)
        if owners[-1] >= n:
            fault = f"the header declares {counted(n, 'vertex')}, but more lines follow; {_ADVICE}"
            raise source.error(source.line_at(block.offsets[np.argmax(owners >= n)]), fault)
        rows, targets, weights = _arcs(source, block, n, vertex_fields, weighted, options)
        parts.append((owners[rows], targets, weights))
    sources, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    loops = np.count_nonzero(sources == targets)
    # Editors drop the empty lines of isolated vertices at the end, but not more of them than the file has bytes.
    if 2 * m not in (len(sources), len(sources) + loops, len(sources) - loops) or n > len(lines) + len(source.data):
        raise source.error(
            source.line_at(offset),
            f"the header declares {counted(n, 'vertex')} and {counted(m, 'edge')}, each to be listed twice, but the "
            f"file has {counted(len(lines), 'row')} with {counted(len(sources), 'neighbour')}; {_ADVICE}",
        )
    notes = ["Read METIS; vertices are numbered from 1." + " Its vertex weights are not used." * bool(vertex_fields)]
    used = weighted and options.weight is not False
    return Edges(sources, targets, weights if used else None, np.arange(1, n + 1), notes)


def _vertex_lines(source: Source, header: int) -> np.ndarray:
    """Return the offset of each line below the header that is no comment."""
    starts = np.flatnonzero(np.frombuffer(source.data, np.uint8)[header:-1] == ord("\n")) + header + 1
    if source.data.find(b"%", header) < 0:
        return starts
    return np.setdiff1d(starts, [found.start() + 1 for found in re.finditer(rb"\n[ \t]*%", source.data)])


def _arcs(
    source: Source, block: Block, n: int, vertex_fields: int, weighted: bool, options: Options
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, the neighbour and the weight of each arc in a block."""
    widths = np.diff(block.firsts)
    degrees, odd = np.divmod(np.maximum(widths - vertex_fields, 0), 1 + weighted)
    if odd.any():
        line = source.line_at(block.offsets[odd.argmax()])
        raise source.error(line, "the row is short: its last neighbour has no weight")
    rows = np.repeat(np.arange(len(widths)), degrees)
    places = np.arange(block.firsts[-1]) - np.repeat(block.firsts[:-1], widths)
    arcs = np.flatnonzero(places >= vertex_fields)
    neighbours = block.fields.take(arcs[:: 1 + weighted])

    def place(arc: int) -> str:
        return source.place(source.line_at(block.offsets[rows[arc]]))

    if (numbers := as_indices(neighbours)) is None:
        numbers = as_texts(neighbours).cast(pl.Int64, strict=False).fill_null(0).to_numpy()
    targets = numbered.positions(numbers, n, lambda arc: (place(arc), as_texts(neighbours)[arc]))
    if not weighted or options.weight is False:
        return rows, targets, np.empty(0)
    weights = as_numbers(as_texts(block.fields.take(arcs[1::2])), place, "weight")
    return rows, targets, require_weights(weights, place, options)
