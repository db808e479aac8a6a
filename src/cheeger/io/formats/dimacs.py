"""The formats of the DIMACS challenges, and of PACE, which leaves out the letter before each edge."""

import numpy as np

from cheeger.graph.edges import Edges
from cheeger.io.formats import numbered
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table import tokens
from cheeger.io.table.titles import Role
from cheeger.io.table.tokens import BLANKS, Dialect
from cheeger.io.weights import smaller_is_closer

# Comments, and the lines that describe vertices, their geometry or a generator's parameters.
_DIALECT = Dialect(BLANKS, marks=b"cnvdx#%")


def read_dimacs(source: Source, options: Options) -> Edges:
    rows = tokens.rows(source, _DIALECT, width=8)
    problem = next(rows, None)
    first = next(rows, None)
    if problem is None or problem.cells[0] != "p" or len(sizes := numbered.sizes_in(problem.cells[2:])) != 2:
        line = problem and source.line_at(problem.offset)
        raise source.error(line, "expected DIMACS' problem line, such as 'p sp VERTICES EDGES'")
    n, m = sizes
    numbered.require_size(source, problem.offset, n, m)
    lettered = int(first is None or first.cells[0] in ("a", "e"))
    valued = first is not None and len(first.cells) > 2 + lettered
    table = numbered.entry_table(source, _DIALECT, source.after_line(problem.offset), lettered + 2 + valued, options)
    weighted = valued and options.weight is not False
    sources, targets, weights = numbered.read_entries(table, lettered, (n, n), weighted, options)
    if 2 * len(sources) != m and len(sources) != 2 * m:  # Writers differ on directions.
        numbered.require_count(source, problem.offset, m, len(sources), "edge")
    if weights is not None and problem.cells[1] == "sp" and options.weights_are is None and np.ptp(weights):
        doubt, remedy = smaller_is_closer("a shortest-path problem", Role.DISTANCE)
        raise source.error(source.line_at(problem.offset), f"{doubt}; pass {remedy}")
    return Edges(sources, targets, weights, np.arange(1, n + 1), ["Read DIMACS; vertices are numbered from 1."])
