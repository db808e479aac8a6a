"""Exact elimination of vertices with few neighbours, as far as it does not add to the number of edges.

It removes trees and chains whole: the parts of road, web and social graphs that aggregation handles worst. In a square
lattice it removes every other vertex.
"""

from typing import NamedTuple

import numpy as np

from cheeger.graph.blocks import join_pieces
from cheeger.graph.csr import INDEX, Csr
from cheeger.linalg.lanes import WIDE_PANEL, Precision, Width, rows, width_of
from cheeger.linalg.ordering import grouped_by_degree
from cheeger.linalg.panels import converted, gather, scatter
from cheeger.runtime.calls import Span
from cheeger.runtime.jit import inlined, kernel, signed
from cheeger.runtime.prefetch import prefetch
from cheeger.runtime.programs import Program, serial, step
from cheeger.runtime.threads import interruptibly, pieces, run_all

_ALWAYS_CHEAP = 3  # Neighbours. Joining them in a clique adds no more edges than the vertex had.
_IN_LATTICES = 4
_WORTH_ELIMINATING = 0.2  # Share of the vertices.
_SAMPLED_VERTICES = 100
_SHORT_ROW = 8  # Arcs. A hub's others are not worth reading.
_GONE = -1
_LOOKAHEAD = 16  # Steps.
_END = 0  # Of a linked list; entry 0 is never used.


class Factor(NamedTuple):
    """Turn i removed `vertices[i, 0]`. The other columns hold its neighbours, padded with shares of 0."""

    vertices: np.ndarray  # INDEX, a row for each turn
    shares: np.ndarray  # Column 0 is the inverse pivot; the others are the neighbours' weights over the pivot.
    kept: np.ndarray  # The vertices that remain.

    def in_precision(self, precision: Precision) -> "Factor":
        return self._replace(shares=converted(self.shares, precision))

    def reduce(self, work: np.ndarray, reduced: np.ndarray) -> Program:
        """Push each eliminated row of the right-hand side `work` onto its neighbours, and gather those that remain."""
        return _push(serial(), self, work, width_of(work), width_of(self.vertices)) + gather(self.kept, work, reduced)

    def extend(self, work: np.ndarray, reduced: np.ndarray) -> Program:
        """Turn `work`, as `reduce` left it, into the solution that equals `reduced` on the rows that remain."""
        return scatter(self.kept, reduced, work) + _substitute(
            serial(), self, work, width_of(work), width_of(self.vertices)
        )


class _Fill(NamedTuple):
    """The edges that elimination has added, as a linked list for each vertex."""

    head: np.ndarray
    links: np.ndarray  # Per entry: the next entry, and the neighbour.
    weights: np.ndarray


def affordable_degree(csr: Csr) -> int:
    """Return the most neighbours that a vertex may have to be eliminated, or 0 if too few vertices would be."""
    lengths = np.diff(csr.indptr)
    if np.count_nonzero(lengths <= _ALWAYS_CHEAP) > _WORTH_ELIMINATING * csr.n:
        return _ALWAYS_CHEAP
    candidates = np.flatnonzero(lengths == _IN_LATTICES)
    if len(candidates) <= 2 * _WORTH_ELIMINATING * csr.n:  # At most every other one can go.
        return 0
    sample = candidates[:: 1 + len(candidates) // _SAMPLED_VERTICES]
    fills = np.zeros(len(sample))
    _count_fill(csr, sample, fills)
    return _IN_LATTICES if np.median(fills) <= _IN_LATTICES else 0


@kernel
def _count_fill(csr: Csr, vertices: np.ndarray, fills: np.ndarray) -> None:
    """Count the edges that eliminating each vertex would add. Vertices that would add the same edge share it."""
    indptr, indices, _, _ = csr
    for place, u in enumerate(vertices):
        neighbors = indices[indptr[u] : indptr[u + 1]]
        for i, v in enumerate(neighbors):
            for w in neighbors[:i]:
                paths = 0
                joined = False
                for middle in indices[indptr[v] : indptr[v + 1]][:_SHORT_ROW]:
                    joined |= middle == w
                    for end in indices[indptr[w] : indptr[w + 1]][:_SHORT_ROW]:
                        paths += end == middle
                fills[place] += 0.0 if joined else 1 / max(paths, 1)


def eliminate(csr: Csr, most: int) -> tuple[Factor, Csr]:
    """Return the steps, and the Schur complement on the vertices that remain, which inherit the others' mass."""
    n, room = csr.n, most * (most - 1) * csr.n + 1
    degrees, mass = np.diff(csr.indptr).astype(np.int32), csr.mass.copy()
    fill = _Fill(np.zeros(n, INDEX), np.empty((room, 2), INDEX), np.empty(room))
    vertices, shares = np.empty((n + 1, most + 1), INDEX), np.empty((n + 1, most + 1))
    arguments = csr, int(mass.argmax()), degrees, mass, fill, vertices, shares, np.empty(n + most, INDEX)
    steps = interruptibly(csr.arcs, _eliminate, *arguments)
    kept = np.flatnonzero(degrees != _GONE).astype(INDEX)
    if (order := grouped_by_degree(degrees[kept].view(INDEX))) is not None:
        kept = kept[order]
    return Factor(vertices[:steps], shares[:steps], kept), _remainder(csr, fill, kept, degrees, mass)


def _remainder(csr: Csr, fill: _Fill, kept: np.ndarray, degrees: np.ndarray, mass: np.ndarray) -> Csr:
    """Return the graph on `kept`, in that order. This overwrites `degrees`."""
    room = np.r_[0, np.cumsum(degrees[kept])]
    ranges = pieces(room, 3)
    begins = [int(room[start]) + piece for piece, (start, _) in enumerate(ranges)]  # A spare slot ends each piece.
    arcs = int(room[-1]) + len(ranges)
    out = Csr(np.zeros(len(kept) + 1, INDEX), np.empty(arcs, INDEX), np.empty(arcs), mass[kept])
    renumber = degrees
    renumber[kept] = np.arange(len(kept))

    def assemble(piece: int) -> int:
        return _assemble(*ranges[piece], begins[piece], csr, fill, kept, renumber, np.zeros(len(kept)), out)

    return join_pieces(out, ranges, begins, run_all(assemble, range(len(ranges))))


@inlined
def _note_neighbor(vertices: np.ndarray, shares: np.ndarray, turn: int, found: int, v: int, weight: float) -> int:
    most = vertices.shape[1] - 1
    for column in range(1, min(found, most) + 1):
        if vertices[turn, column] == v:
            shares[turn, column] += weight
            return found
    if found < most:
        vertices[turn, found + 1], shares[turn, found + 1] = v, weight
    return found + 1


@kernel
def _eliminate(
    csr: Csr, ground: int, degrees: np.ndarray, mass: np.ndarray, fill: _Fill, vertices: np.ndarray, shares: np.ndarray,
    stack: np.ndarray,
) -> int:  # fmt: skip
    """`degrees` counts parallel edges separately, so it only bounds the number of neighbours."""
    indptr, indices, weights, _ = csr
    head, links, fill_weights = fill
    turn, entries = 0, 1
    for limit in range(2, vertices.shape[1]):  # Trees and chains go first: they lower their neighbours' degrees.
        for scanned in range(len(mass)):
            stack[0], height = scanned, 1
            while height > 0:
                height -= 1
                u = stack[height]
                slack = 2 * (head[u] != _END)
                if degrees[u] == _GONE or degrees[u] > limit + slack or (u == ground and degrees[u] > 0):
                    continue
                found, entry = 0, head[u]
                for arc in range(indptr[u], indptr[u + 1]):
                    if degrees[indices[arc]] != _GONE:
                        found = _note_neighbor(vertices, shares, turn, found, indices[arc], weights[arc])
                head[u] = _END
                while entry != _END:  # Relinks the live entries only, so that no list is walked in full twice.
                    following, v = links[entry, 0], links[entry, 1]
                    if degrees[v] != _GONE:
                        found = _note_neighbor(vertices, shares, turn, found, v, fill_weights[entry])
                        links[entry, 0], head[u] = head[u], entry
                    entry = following
                if found > limit:
                    continue
                pivot = 0.0
                for column in range(1, found + 1):
                    pivot += shares[turn, column]
                inverse = 1 / pivot if pivot > 0 else 0.0
                for column in range(1, found + 1):
                    v = vertices[turn, column]
                    degrees[v] += found - 2
                    for other in range(1, found + 1):
                        if other != column:
                            links[entries, 0], links[entries, 1], head[v] = head[v], vertices[turn, other], entries
                            fill_weights[entries] = (
                                shares[turn, min(column, other)] * inverse * shares[turn, max(column, other)]
                            )
                            entries += 1
                    if v < scanned and found < 3 and height < len(mass):
                        stack[height] = v
                        height += 1
                for column in range(1, vertices.shape[1]):
                    if column > found:
                        vertices[turn, column], shares[turn, column] = u, 0.0
                    shares[turn, column] *= inverse
                    mass[vertices[turn, column]] += shares[turn, column] * mass[u]
                vertices[turn, 0], shares[turn, 0], degrees[u] = u, inverse, _GONE
                turn += 1
    return turn


@inlined
def _accumulate(indices: np.ndarray, totals: np.ndarray, slot: int, v: int, weight: float) -> int:
    if v == _GONE or weight == 0:
        return slot
    indices[slot] = v
    slot += totals[v] == 0
    totals[v] += weight
    return slot


@kernel
def _assemble(
    start: int,
    stop: int,
    slot: int,
    csr: Csr,
    fill: _Fill,
    kept: np.ndarray,
    renumber: np.ndarray,
    totals: np.ndarray,
    out: Csr,
) -> int:
    indptr, indices, weights, _ = csr
    for row in range(start, stop):
        u = kept[row]
        first = slot
        if fill.head[u] == _END:  # No edge is repeated.
            for arc in range(indptr[u], indptr[u + 1]):
                v = renumber[indices[arc]]
                out.indices[slot] = v
                out.weights[slot] = weights[arc]
                slot += v != _GONE
            out.indptr[row + 1] = slot
            continue
        for arc in range(indptr[u], indptr[u + 1]):
            slot = _accumulate(out.indices, totals, slot, renumber[indices[arc]], weights[arc])
        entry = fill.head[u]
        while entry != _END:
            slot = _accumulate(out.indices, totals, slot, renumber[fill.links[entry, 1]], fill.weights[entry])
            entry = fill.links[entry, 0]
        for arc in range(first, slot):
            out.weights[arc] = totals[out.indices[arc]]
            totals[out.indices[arc]] = 0.0
        out.indptr[row + 1] = slot
    return slot


@step
def _push(_: Span, factor: Factor, work: np.ndarray, width: Width, columns: Width) -> None:
    vertices, shares, _kept = factor
    b = rows(work, width)
    for turn in range(len(vertices)):
        _prefetch_rows(work, vertices, min(turn + _LOOKAHEAD, len(vertices) - 1), width)
        value = b[vertices[turn, 0]]
        for column in range(1, len(columns)):
            b[vertices[turn, column]] += shares[turn, column] * value


@step
def _substitute(_: Span, factor: Factor, work: np.ndarray, width: Width, columns: Width) -> None:
    vertices, shares, _kept = factor
    x = rows(work, width)
    for back in range(len(vertices)):
        turn = np.uint32(len(vertices) - 1 - back)
        _prefetch_rows(work, vertices, max(signed(turn) - _LOOKAHEAD, 0), width)
        value = shares[turn, 0] * x[vertices[turn, 0]]
        for column in range(1, len(columns)):
            value += shares[turn, column] * x[vertices[turn, column]]
        x[vertices[turn, 0]] = value


@inlined
def _prefetch_rows(work: np.ndarray, vertices: np.ndarray, turn: int, width: Width) -> None:
    if len(width) == WIDE_PANEL:
        for column in range(vertices.shape[1]):
            prefetch(work, vertices[turn, column])
