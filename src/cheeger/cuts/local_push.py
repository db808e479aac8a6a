"""Personalised PageRank by pushes (Andersen, Chung and Lang 2006), on a copy of just the region that it reaches."""

from typing import NamedTuple

import numpy as np

from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.runtime.jit import kernel, subroutine
from cheeger.runtime.threads import checkpoint

TELEPORT = 0.03
_RETAINED = 0.5  # The share of the threshold that a push leaves behind, which keeps the region compact.
_ARCS_PER_CALL = 20_000_000
_SEEN, _OPENED, _ARCS, _HEAD, _WAITING, _NEEDED = range(6)  # The entries of `counts`


class _State(NamedTuple):
    """Vertices are numbered as they are seen. One is opened at its first push, which copies its arcs as a row."""

    counts: np.ndarray
    table: np.ndarray  # A hash table of local numbers, or -1.
    # Per vertex seen:
    vertices: np.ndarray
    mass: np.ndarray
    residual: np.ndarray
    rows: np.ndarray  # -1 until opened.
    queued: np.ndarray
    queue: np.ndarray
    # Per row:
    owners: np.ndarray
    scores: np.ndarray  # PageRank over degree, up to a factor.
    indptr: np.ndarray
    # Per arc:
    heads: np.ndarray
    weights: np.ndarray


class Region(NamedTuple):
    """The vertices that have been opened, seeds first, and one last vertex that stands for the rest of the graph."""

    csr: Csr
    vertices: np.ndarray  # Positions in the whole graph.
    scores: np.ndarray


class Diffusion:
    """PageRank from `seeds`, refined on demand. Time and memory depend on the region reached and never on n."""

    def __init__(self, csr: Csr, loops: np.ndarray, total_mass: float, seeds: np.ndarray) -> None:
        self._csr, self._loops, self._total_mass, self._seeds = csr, loops, total_mass, len(seeds)
        self._state = state = _empty_state(len(seeds) + 4096)
        state.counts[_SEEN] = len(seeds)
        state.vertices[: len(seeds)], state.rows[: len(seeds)] = seeds, -1
        state.mass[: len(seeds)] = csr.mass[seeds]
        state.residual[: len(seeds)] = csr.mass[seeds] / csr.mass[seeds].sum()
        _index(state)

    @property
    def arcs(self) -> int:
        """The number of arcs of the vertices opened so far."""
        return int(self._state.counts[_ARCS])

    @property
    def unspread(self) -> float:
        """The share of the probability that is still waiting to be pushed."""
        return float(self._state.residual[: self._state.counts[_SEEN]].sum())

    def spread(self, volume: float) -> None:
        """Push until no vertex has a residual above its mass over `volume`, which must exceed the seeds' mass."""
        resume = False
        while _push(self._csr, self._loops, self._state, 1 / volume, resume):
            checkpoint()
            resume = not self._state.counts[_NEEDED]
            if not resume:
                self._enlarge()

    def flood(self, arcs: int) -> None:
        """Open more vertices breadth first, up to `arcs` in all. They rank after those that PageRank has reached."""
        while _flood(self._csr, self._state, arcs):
            self._enlarge()

    def region(self) -> Region:
        state = self._state
        rows, arcs = state.counts[_OPENED], state.counts[_ARCS]
        out = Csr(np.zeros(rows + 2, INDEX), np.empty(arcs + rows, INDEX), np.empty(arcs + rows), np.empty(rows + 1))
        arcs = _copy_region(state, self._total_mass, out)
        csr = Csr(out.indptr, out.indices[:arcs], out.weights[:arcs], out.mass)
        return Region(csr, state.vertices[state.owners[:rows]], state.scores[:rows])

    def _enlarge(self) -> None:
        old = self._state
        self._state = _empty_state(2 * int(old.counts[_NEEDED]))
        for name in (
            "counts",
            "vertices",
            "mass",
            "residual",
            "rows",
            "owners",
            "scores",
            "indptr",
            "heads",
            "weights",
        ):
            getattr(self._state, name)[: len(getattr(old, name))] = getattr(old, name)
        self._state.counts[_NEEDED] = 0
        _index(self._state)


def _empty_state(room: int) -> _State:
    room = 1 << (room - 1).bit_length()
    return _State(
        np.zeros(6, np.int64), np.full(2 * room, -1, LABEL), np.empty(room, INDEX), np.empty(room), np.empty(room),
        np.empty(room, LABEL), np.zeros(room, bool), np.empty(room, INDEX), np.empty(room, INDEX), np.empty(room),
        np.zeros(room + 1, INDEX), np.empty(room, INDEX), np.empty(room),
    )  # fmt: skip


@subroutine
def _slot(table: np.ndarray, vertices: np.ndarray, vertex: int) -> int:
    """Return where the table holds `vertex`, or where it would."""
    slot = np.int64((np.uint64(vertex) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & (len(table) - 1)
    while table[slot] >= 0 and vertices[table[slot]] != vertex:
        slot = (slot + 1) & (len(table) - 1)
    return int(slot)


@kernel
def _index(state: _State) -> None:
    for u in range(state.counts[_SEEN]):
        state.table[_slot(state.table, state.vertices, state.vertices[u])] = u


@subroutine
def _open(csr: Csr, state: _State, u: np.int64) -> bool:
    """Copy u's arcs as a new row, or note in `counts[_NEEDED]` the room that this takes and return False."""
    counts, table, vertices, mass, residual, rows, _, queue, owners, scores, indptr, heads, weights = state
    seen, row, filled = counts[_SEEN], counts[_OPENED], counts[_ARCS]
    first, last = csr.indptr[vertices[u]], csr.indptr[vertices[u] + 1]
    if max(seen, filled) + last - first >= len(queue):
        counts[_NEEDED] = max(seen, filled) + last - first + 1
        return False
    for arc in range(first, last):
        v = csr.indices[arc]
        slot = _slot(table, vertices, v)
        if table[slot] < 0:
            table[slot], vertices[seen], mass[seen], residual[seen], rows[seen] = seen, v, csr.mass[v], 0.0, -1
            seen += 1
        heads[filled], weights[filled] = table[slot], csr.weights[arc]
        filled += 1
    rows[u], owners[row], scores[row], indptr[row + 1] = row, u, 0.0, filled
    counts[_SEEN], counts[_OPENED], counts[_ARCS] = seen, row + 1, filled
    return True


@kernel
def _flood(csr: Csr, state: _State, arcs: int) -> bool:
    """Return whether the arrays must grow first."""
    u, counts = 0, state.counts
    while u < counts[_SEEN]:
        vertex = state.vertices[u]
        if state.rows[u] < 0 and counts[_ARCS] + csr.indptr[vertex + 1] - csr.indptr[vertex] <= arcs:
            if not _open(csr, state, np.int64(u)):
                return True
            state.scores[state.rows[u]] = -state.rows[u]
        u += 1
    return False


@kernel
def _push(csr: Csr, loops: np.ndarray, state: _State, threshold: float, resume: bool) -> bool:
    """Return whether work is left: because time is up, or because the arrays must grow."""
    counts, _, vertices, mass, residual, rows, queued, queue, _, scores, indptr, heads, weights = state
    head, waiting, wrap, scanned = counts[_HEAD], counts[_WAITING], len(queue) - 1, 0
    if not resume:
        head = waiting = 0
        for u in range(counts[_SEEN]):
            queue[waiting], queued[u] = u, residual[u] > threshold * mass[u]
            waiting += queued[u]
    while waiting and scanned < _ARCS_PER_CALL:
        u = queue[head]
        if rows[u] < 0 and not _open(csr, state, np.int64(u)):
            break
        head, waiting, queued[u], row = (head + 1) & wrap, waiting - 1, False, rows[u]
        # What a loop would hand back is pushed on at once.
        step = (residual[u] - _RETAINED * threshold * mass[u]) / (mass[u] - (1 - TELEPORT) * loops[vertices[u]])
        residual[u] = _RETAINED * threshold * mass[u]
        scores[row] += step
        for arc in range(indptr[row], indptr[row + 1]):
            v = heads[arc]
            residual[v] += (1 - TELEPORT) * step * weights[arc]
            due = (residual[v] > threshold * mass[v]) & (not queued[v])
            queue[(head + waiting) & wrap] = v
            queued[v] |= due
            waiting += due
            scanned += 1
    counts[_HEAD], counts[_WAITING] = head, waiting
    return waiting > 0


@kernel
def _copy_region(state: _State, total_mass: float, out: Csr) -> int:
    """Write the opened vertices' graph, merging all other vertices into one, and return its number of arcs."""
    indptr, indices, weights, mass = out
    rest, slot, covered, frontier = state.counts[_OPENED], 0, 0.0, 0.0
    for row in range(rest):
        leaving = 0.0
        for arc in range(state.indptr[row], state.indptr[row + 1]):
            other = state.rows[state.heads[arc]]
            indices[slot], weights[slot] = other, state.weights[arc]
            slot += other >= 0
            leaving += state.weights[arc] * (other < 0)
        if leaving > 0:
            indices[slot], weights[slot] = rest, leaving
            slot += 1
        indptr[row + 1], mass[row] = slot, state.mass[state.owners[row]]
        covered += mass[row]
    for row in range(rest):
        if indptr[row + 1] > indptr[row] and indices[indptr[row + 1] - 1] == rest:
            indices[slot], weights[slot] = row, weights[indptr[row + 1] - 1]
            slot += 1
    for u in range(state.counts[_SEEN]):
        frontier += state.mass[u] * (state.rows[u] < 0)
    # A remainder that is lost in the rounding of the total is known only from its frontier.
    remainder = total_mass - covered
    indptr[rest + 1], mass[rest] = slot, remainder if remainder > 1e-9 * total_mass else frontier
    return slot
