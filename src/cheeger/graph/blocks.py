"""Connected components, and many subgraphs at once as the diagonal blocks of one matrix."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.runtime.jit import driver_subroutine, inlined, kernel, signed, subroutine
from cheeger.runtime.prefetch import prefetch
from cheeger.runtime.threads import interruptibly, pieces, run_pieces

_NEARLY_ALL = 0.9  # Of the vertices. Once a search has queued these, a small world has most edges still to read.


class Components(NamedTuple):
    """Components are numbered in the order of their first vertices."""

    count: int  # type: ignore[assignment]
    labels: np.ndarray  # LABEL per vertex
    order: np.ndarray  # The labelled vertices, component by component, each in breadth-first order.
    depth: int  # The most steps that any of those searches took: at least half the largest diameter.


class Blocks(NamedTuple):
    """Vertex-disjoint graphs. Block i has rows `offsets[i]:offsets[i + 1]`; its indices count from its first row."""

    csr: Csr
    offsets: np.ndarray  # int64
    vertices: np.ndarray  # INDEX: each row's vertex in the graph that was split

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.offsets) - 1

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    def rows(self, i: int) -> slice:
        return slice(self.offsets[i], self.offsets[i + 1])

    def block(self, i: int) -> Csr:
        """Return block i as a graph of its own that shares its edges' memory."""
        indptr = self.csr.indptr[self.offsets[i] : self.offsets[i + 1] + 1]
        arcs = slice(indptr[0], indptr[-1])
        return Csr(indptr - indptr[0], self.csr.indices[arcs], self.csr.weights[arcs], self.csr.mass[self.rows(i)])


def _block_view(csr: Csr, start: int, stop: int) -> Csr:
    """Return the block of rows `start:stop`. Its `indptr` does not begin at 0."""
    return Csr(csr.indptr[start : stop + 1], csr.indices, csr.weights, csr.mass[start:stop])


block_view = subroutine(_block_view)  # For kernels.
counted_block_view = driver_subroutine(_block_view)  # For drivers.


@inlined
def arc_count(csr: Csr) -> int:
    """Inside a kernel, return the number of arcs of a graph or of a block's view."""
    return signed(csr.indptr[len(csr.mass)]) - signed(csr.indptr[0])


@inlined
def prefetch_row(csr: Csr, order: np.ndarray, place: int) -> None:
    """Ready the rows that a pass in `order` will reach soon after `place`."""
    prefetch(csr.indptr, order[min(place + 12, len(order) - 1)])
    first = csr.indptr[order[min(place + 6, len(order) - 1)]]
    prefetch(csr.indices, first)
    prefetch(csr.weights, first)


def single_block(csr: Csr) -> Blocks:
    return Blocks(csr, np.array([0, csr.n]), np.arange(csr.n, dtype=INDEX))


def components(csr: Csr, within: np.ndarray | None = None) -> Components:
    """Find the connected components, or those of each cluster of the labels `within`, where -1 stays -1."""
    within = np.zeros(csr.n, LABEL) if within is None else within.astype(LABEL)
    labels, order = np.full(csr.n, -1, LABEL), np.empty(csr.n + 1, INDEX)
    count, reached, depth = interruptibly(csr.arcs, _search, csr, within, labels, order)
    return Components(count, labels, order[:reached], depth)


def block_components(blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """Return the component of each row, numbered across all blocks, and the block of each component."""
    n = blocks.csr.n
    labels, owners = np.empty(n, LABEL), np.empty(n, LABEL)
    scratch = np.zeros(n, LABEL), np.empty(n + 1, INDEX)
    count = interruptibly(blocks.csr.arcs, _search_blocks, blocks.csr, blocks.offsets, *scratch, labels, owners)
    return labels, owners[:count]


def joined(blocks: Blocks) -> Csr:
    """Return the blocks as one graph, whose vertices are their rows."""
    if blocks.count == 1:
        return blocks.csr
    shifts = np.repeat(blocks.offsets[:-1].astype(INDEX), np.diff(blocks.csr.indptr[blocks.offsets]))
    return blocks.csr._replace(indices=blocks.csr.indices + shifts)


def select_blocks(blocks: Blocks, which: np.ndarray) -> tuple[Blocks, np.ndarray]:
    """Return the blocks `which`, in that order, and the rows that they came from."""
    if len(which) == blocks.count and (np.diff(which) > 0).all():
        return blocks, np.arange(blocks.csr.n)
    offsets, arcs = (
        np.r_[0, np.cumsum(blocks.sizes[which])],
        int(np.diff(blocks.csr.indptr[blocks.offsets])[which].sum()),
    )
    chosen = Csr(np.zeros(offsets[-1] + 1, INDEX), np.empty(arcs, INDEX), np.empty(arcs), np.empty(offsets[-1]))
    rows = np.empty(offsets[-1], np.int64)
    _copy_blocks(blocks.csr, blocks.offsets, which, chosen, rows)
    return Blocks(chosen, offsets, blocks.vertices[rows]), rows


def group_by(labels: np.ndarray, count: int, order: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return (offsets, vertices): group i is `vertices[offsets[i]:offsets[i + 1]]`, in `order` if one is given."""
    order = np.arange(len(labels), dtype=INDEX) if order is None else order
    offsets, vertices = np.zeros(count + 2, np.int64), np.empty(len(order), INDEX)
    _counting_sort(labels, order, offsets, vertices)
    return offsets[:-1], vertices[: offsets[-1]]


@driver_subroutine
def grouped(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`group_by`, for drivers."""
    order = np.empty(len(labels), INDEX)
    for u in range(len(labels)):
        order[u] = u
    offsets = np.zeros(count + 2, np.int64)
    vertices = np.empty(len(labels), INDEX)
    _counting_sort(labels, order, offsets, vertices)
    return offsets, vertices


def block_pieces(blocks: Blocks, cost_per_arc: int = 1) -> list[tuple[int, int]]:
    """Cut the blocks into (first, last) ranges of about equal cost, for `run_pieces`."""
    cuts = np.searchsorted(blocks.offsets, [start for start, _ in pieces(blocks.csr.indptr, cost_per_arc)])
    return list(pairwise(np.unique([*cuts, blocks.count]).tolist()))


def split(
    csr: Csr, labels: np.ndarray, count: int, loops: np.ndarray | None = None, order: np.ndarray | None = None
) -> Blocks:
    """Return the subgraph on each label's vertices, leaving out label -1.

    Without `loops`, each vertex keeps its mass, which gives G{P}. With them, its mass is its loop plus its degree in
    the block, which gives the induced subgraph G[P]. Rows follow `order`, which must list every labelled vertex.
    """
    labels = labels.astype(LABEL, copy=False)
    offsets, vertices = group_by(labels, count, order)
    places, indptr = np.full((csr.n, 2), -1, LABEL), np.zeros(len(vertices) + 1, INDEX)
    mass = (csr.mass if loops is None else loops)[vertices]
    _place(csr, offsets, vertices, places, indptr)
    # Room for every arc costs only address space, and saves the pass that would count the arcs that stay.
    rows = pieces(indptr)
    out = Csr(indptr.copy(), np.empty(int(indptr[-1]) + 1, INDEX), np.empty(int(indptr[-1]) + 1), mass)
    ends = run_pieces(rows, _copy_inner_arcs, csr, vertices, places, indptr, loops is not None, out)
    return Blocks(join_pieces(out, rows, [int(indptr[start]) for start, _ in rows], ends), offsets, vertices)


def join_pieces(csr: Csr, rows: list[tuple[int, int]], begins: list[int], ends: list[int]) -> Csr:
    """Close the gaps between ranges of rows whose arcs were written in parallel, to `begin:end` for each."""
    filled = 0
    for (start, stop), begin, end in zip(rows, begins, ends, strict=True):
        if begin > filled:
            csr.indptr[start + 1 : stop + 1] -= begin - filled
            csr.indices[filled : filled + end - begin] = csr.indices[begin:end]
            csr.weights[filled : filled + end - begin] = csr.weights[begin:end]
        filled += end - begin
    if 2 * filled < csr.arcs:
        return Csr(csr.indptr, csr.indices[:filled].copy(), csr.weights[:filled].copy(), csr.mass)
    return Csr(csr.indptr, csr.indices[:filled], csr.weights[:filled], csr.mass)


def subgraph(csr: Csr, mask: np.ndarray, loops: np.ndarray | None = None) -> Csr:
    """Return G{P} for the vertices of `mask`, in their order, or G[P] if `loops` are given."""
    return split(csr, mask.astype(LABEL) - 1, 1, loops).csr


@kernel
def _search(csr: Csr, waiting: np.ndarray, labels: np.ndarray, order: np.ndarray) -> tuple[int, int, int]:
    """`waiting` holds each vertex's cluster until the vertex is queued, and -1 afterwards."""
    indptr, indices, _, _ = csr
    count = head = tail = deepest = 0
    for root in range(len(labels)):
        cluster = waiting[root]
        if cluster < 0:
            continue
        order[tail], waiting[root] = root, -1
        tail += 1
        depth, layer_end = 0, tail
        while head < tail:
            if head == layer_end:
                depth, layer_end = depth + 1, tail
            u = order[head]
            prefetch(indptr, order[min(head + 12, tail - 1)])
            prefetch(indices, indptr[order[min(head + 6, tail - 1)]])
            head += 1
            labels[u] = count
            if tail > _NEARLY_ALL * len(labels) and not _has_waiting_neighbor(csr, u, waiting, cluster):
                continue
            for arc in range(indptr[u], indptr[u + 1]):
                v = indices[arc]
                fresh = waiting[v] == cluster  # Unpredictable, so used as a number and not as a branch.
                order[tail] = v
                waiting[v] |= -np.int32(fresh)
                tail += fresh
        count, deepest = count + 1, max(deepest, depth)
    return count, tail, deepest


@inlined
def _has_waiting_neighbor(csr: Csr, u: int, waiting: np.ndarray, cluster: int) -> bool:
    """A pass that writes nothing is several times faster."""
    for arc in range(csr.indptr[u], csr.indptr[u + 1]):  # noqa: SIM110  (Numba has no generators)
        if waiting[csr.indices[arc]] == cluster:
            return True
    return False


@kernel
def _search_blocks(
    csr: Csr, offsets: np.ndarray, waiting: np.ndarray, order: np.ndarray, labels: np.ndarray, owners: np.ndarray
) -> int:
    count = 0
    for block in range(len(offsets) - 1):
        first, last = offsets[block], offsets[block + 1]
        found = _search(block_view(csr, first, last), waiting[first:last], labels[first:last], order)[0]
        for row in range(first, last):
            labels[row] += count
            owners[labels[row]] = block
        count += found
    return count


@kernel
def _copy_blocks(csr: Csr, offsets: np.ndarray, which: np.ndarray, out: Csr, rows: np.ndarray) -> None:
    row = slot = 0
    for block in which:
        first, last = offsets[block], offsets[block + 1]
        for u in range(first, last):
            rows[row], out.mass[row], out.indptr[row + 1] = u, csr.mass[u], slot + csr.indptr[u + 1] - csr.indptr[first]
            row += 1
        for arc in range(csr.indptr[first], csr.indptr[last]):
            out.indices[slot], out.weights[slot] = csr.indices[arc], csr.weights[arc]
            slot += 1


@kernel
def _counting_sort(labels: np.ndarray, order: np.ndarray, offsets: np.ndarray, vertices: np.ndarray) -> None:
    for u in order:
        if labels[u] >= 0:
            offsets[labels[u] + 2] += 1
    for group in range(2, len(offsets)):
        offsets[group] += offsets[group - 1]
    for u in order:
        if labels[u] >= 0:
            vertices[offsets[labels[u] + 1]] = u
            offsets[labels[u] + 1] += 1


@kernel
def _place(csr: Csr, offsets: np.ndarray, vertices: np.ndarray, places: np.ndarray, room: np.ndarray) -> None:
    """Note each vertex's block and row within it side by side, so that one cache miss fetches both."""
    for block in range(len(offsets) - 1):
        for row in range(offsets[block], offsets[block + 1]):
            u = vertices[row]
            places[u, 0], places[u, 1] = block, row - offsets[block]
            room[row + 1] = room[row] + csr.indptr[u + 1] - csr.indptr[u]


@kernel
def _copy_inner_arcs(
    start: int, stop: int, csr: Csr, vertices: np.ndarray, places: np.ndarray, room: np.ndarray, induced: bool, out: Csr
) -> int:
    indptr, indices, weights, _ = csr
    out_indptr, out_indices, out_weights, out_mass = out
    slot = signed(room[start])
    for row in range(start, stop):
        u, degree = vertices[row], 0.0
        prefetch_row(csr, vertices, row)
        block = places[u, 0]
        for arc in range(indptr[u], indptr[u + 1]):
            v = indices[arc]
            inner = places[v, 0] == block
            out_indices[slot], out_weights[slot] = places[v, 1], weights[arc]
            degree += weights[arc] * inner
            slot += inner
        out_indptr[row + 1] = slot
        out_mass[row] += degree * induced
    return slot
