"""Exact elimination of vertices with at most three neighbours, which never adds to the number of edges.

It removes trees and chains whole: the parts of road, web and social graphs that aggregation handles worst.
"""

from typing import NamedTuple

import numpy as np

from cheeger.graph.csr import INDEX, Csr
from cheeger.linalg.lanes import Width, rows
from cheeger.runtime.jit import inlined, kernel
from cheeger.runtime.threads import interruptibly

MAX_DEGREE = 3
_GONE = -1
_END = 0  # Of a linked list; entry 0 is never used.


class Factor(NamedTuple):
    """Step i removed `vertices[i, 0]`. The other columns hold its neighbours, padded with shares of 0."""

    vertices: np.ndarray  # INDEX, steps x 4
    shares: np.ndarray  # Column 0 is the inverse pivot; the others are the neighbours' weights over the pivot.
    kept: np.ndarray  # The vertices that remain.


class _Fill(NamedTuple):
    """The edges that elimination has added, as a linked list for each vertex."""

    head: np.ndarray
    links: np.ndarray  # Per entry: the next entry, and the neighbour.
    weights: np.ndarray


def eliminate(csr: Csr) -> tuple[Factor, Csr]:
    """Return the steps, and the Schur complement on the vertices that remain, which inherit the others' mass."""
    n, room = csr.n, MAX_DEGREE * (MAX_DEGREE - 1) * csr.n + 1
    degrees, mass = np.diff(csr.indptr).astype(np.int32), csr.mass.copy()
    fill = _Fill(np.zeros(n, INDEX), np.empty((room, 2), INDEX), np.empty(room))
    vertices, shares = np.empty((n + 1, MAX_DEGREE + 1), INDEX), np.empty((n + 1, MAX_DEGREE + 1))
    arguments = csr, int(mass.argmax()), degrees, mass, fill, vertices, shares, np.empty(n + MAX_DEGREE, INDEX)
    steps = interruptibly(csr.arcs, _eliminate, *arguments)
    kept = np.flatnonzero(degrees != _GONE).astype(INDEX)
    room = int(degrees[kept].sum()) + 1
    renumber = degrees
    renumber[kept] = np.arange(len(kept))
    out = Csr(np.zeros(len(kept) + 1, INDEX), np.empty(room, INDEX), np.empty(room), mass[kept])
    arcs = interruptibly(csr.arcs, _assemble, csr, fill, kept, renumber, np.zeros(len(kept)), out)
    factor = Factor(vertices[:steps], shares[:steps], kept)
    return factor, Csr(out.indptr, out.indices[:arcs], out.weights[:arcs], out.mass)


@inlined
def _note_neighbor(vertices: np.ndarray, shares: np.ndarray, step: int, found: int, v: int, weight: float) -> int:
    for column in range(1, min(found, MAX_DEGREE) + 1):
        if vertices[step, column] == v:
            shares[step, column] += weight
            return found
    if found < MAX_DEGREE:
        vertices[step, found + 1], shares[step, found + 1] = v, weight
    return found + 1


@kernel
def _eliminate(
    csr: Csr, ground: int, degrees: np.ndarray, mass: np.ndarray, fill: _Fill, vertices: np.ndarray, shares: np.ndarray,
    stack: np.ndarray,
) -> int:  # fmt: skip
    """`degrees` counts parallel edges separately, so it only bounds the number of neighbours."""
    indptr, indices, weights, _ = csr
    head, links, fill_weights = fill
    step, entries = 0, 1
    for limit in range(2, MAX_DEGREE + 1):  # Trees and chains go first: they lower their neighbours' degrees.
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
                        found = _note_neighbor(vertices, shares, step, found, indices[arc], weights[arc])
                head[u] = _END
                while entry != _END:  # Relinks the live entries only, so that no list is walked in full twice.
                    following, v = links[entry, 0], links[entry, 1]
                    if degrees[v] != _GONE:
                        found = _note_neighbor(vertices, shares, step, found, v, fill_weights[entry])
                        links[entry, 0], head[u] = head[u], entry
                    entry = following
                if found > limit:
                    continue
                pivot = 0.0
                for column in range(1, found + 1):
                    pivot += shares[step, column]
                inverse = 1 / pivot if pivot > 0 else 0.0
                for column in range(1, found + 1):
                    v = vertices[step, column]
                    degrees[v] += found - 2
                    for other in range(1, found + 1):
                        if other != column:
                            links[entries, 0], links[entries, 1], head[v] = head[v], vertices[step, other], entries
                            fill_weights[entries] = (
                                shares[step, min(column, other)] * inverse * shares[step, max(column, other)]
                            )
                            entries += 1
                    if v < scanned and found < 3 and height < len(mass):
                        stack[height] = v
                        height += 1
                for column in range(1, MAX_DEGREE + 1):
                    if column > found:
                        vertices[step, column], shares[step, column] = u, 0.0
                    shares[step, column] *= inverse
                    mass[vertices[step, column]] += shares[step, column] * mass[u]
                vertices[step, 0], shares[step, 0], degrees[u] = u, inverse, _GONE
                step += 1
    return step


@inlined
def _accumulate(indices: np.ndarray, totals: np.ndarray, slot: int, v: int, weight: float) -> int:
    if v == _GONE or weight == 0:
        return slot
    indices[slot] = v
    slot += totals[v] == 0
    totals[v] += weight
    return slot


@kernel
def _assemble(csr: Csr, fill: _Fill, kept: np.ndarray, renumber: np.ndarray, totals: np.ndarray, out: Csr) -> int:
    indptr, indices, weights, _ = csr
    slot = 0
    for row in range(len(kept)):
        u, first = kept[row], slot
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


@kernel
def reduce(factor: Factor, work: np.ndarray, reduced: np.ndarray, width: Width) -> None:
    """Push each eliminated row of the right-hand side `work` onto its neighbours, and gather the rows that remain."""
    vertices, shares, kept = factor
    b, coarse = rows(work, width), rows(reduced, width)
    for step in range(len(vertices)):
        value = b[vertices[step, 0]]
        for column in range(1, MAX_DEGREE + 1):
            b[vertices[step, column]] += shares[step, column] * value
    for row in range(len(kept)):
        coarse[row] = b[kept[row]]


@kernel
def extend(factor: Factor, work: np.ndarray, reduced: np.ndarray, width: Width) -> None:
    """Turn `work`, as `reduce` left it, into the solution that equals `reduced` on the rows that remain."""
    vertices, shares, kept = factor
    x, coarse = rows(work, width), rows(reduced, width)
    for row in range(len(kept)):
        x[kept[row]] = coarse[row]
    for back in range(len(vertices)):
        step = np.uint32(len(vertices) - 1 - back)
        value = shares[step, 0] * x[vertices[step, 0]]
        for column in range(1, MAX_DEGREE + 1):
            value += shares[step, column] * x[vertices[step, column]]
        x[vertices[step, 0]] = value
