"""From edges as people list them to an undirected graph: the one place where repeats and directions are merged."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from cheeger.graph.csr import INDEX, Csr
from cheeger.graph.validate import Adjacency, checked_adjacency, require_symmetrizer
from cheeger.graph.wording import counted
from cheeger.runtime.jit import kernel
from cheeger.runtime.limits import require_graph_size

_AGREEMENT = 1e-6  # Relative. Two directions that once were float32 differ by this much.
_STEP = 1 << 24  # Edges per kernel call, so that Ctrl-C is heard.


class Edges(NamedTuple):
    """Edges as they were listed, between positions in `names`. Weights have passed `require_weights`."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None
    names: np.ndarray  # Distinct, and of the types that `as_names` returns.
    notes: Sequence[str] = ()
    origin: str = ""  # See `Graph.origin`.
    directed: bool = True  # Whether the order of the ends may mean something.
    keep_largest: bool = False  # Whether repeats keep their largest weight instead of adding up.
    numbered: bool = False  # See `Graph.numbered`.

    def undirected(self, which: Any = True) -> "Edges":
        """Declare that `which` edges have no direction, so that a-b and b-a are parallel and not one edge twice."""
        turned = (self.sources > self.targets) & which
        sources = np.where(turned, self.targets, self.sources)
        targets = np.where(turned, self.sources, self.targets)
        return self._replace(sources=sources, targets=targets, directed=not np.all(which))


def merge(edges: Edges, symmetrize: str | None = None) -> tuple[Adjacency, list[str]]:
    """Drop direction, and return the graph with sentences on what was merged.

    Repeats of an unweighted edge count once. Weighted repeats add up, except that a list whose two directions agree
    wherever both are given is a symmetric listing and counts each edge once. `symmetrize` overrides this.
    """
    n, notes = len(edges.names), list(edges.notes)
    if n == 0:
        raise ValueError("the graph has no vertices")
    require_graph_size(n, len(edges.sources))
    sources, targets = (np.require(ends, INDEX, ["C", "W"]) for ends in (edges.sources, edges.targets))
    weights = None if edges.weights is None else np.require(edges.weights, np.float64, ["C", "W"])
    require_symmetrizer(symmetrize)
    if symmetrize is not None and edges.directed:
        arcs = sp.csr_array((np.ones(len(sources)) if weights is None else weights, (sources, targets)), shape=(n, n))
        return checked_adjacency(arcs.sign() if weights is None else arcs, symmetrize, edges.names), notes
    if weights is not None and not weights.all():
        kept = weights > 0
        notes.append(f"Left out {counted(len(kept) - kept.sum(), 'edge')} of weight 0.")
        sources, targets, weights = sources[kept], targets[kept], weights[kept]
    lower = _Lower.of(n, sources, targets, weights)
    degrees, loops, tally = np.zeros(n + 1, INDEX), np.zeros(n), np.zeros(3, np.int64)
    backward, slots = np.empty_like(lower.weights), np.zeros(n, INDEX)
    _by_rows(_merge_repeats, lower.starts.copy(), lower, backward, slots, degrees, loops, tally, edges.keep_largest)
    distinct, mutual, disagreeing = tally.tolist()
    looped = np.count_nonzero(loops)
    repeats = len(sources) - distinct - mutual - looped
    forward = lower.weights[:distinct]
    combine = np.add if disagreeing and not edges.keep_largest else np.maximum
    combine(forward, backward[:distinct], out=forward)
    del backward, slots
    if mutual and not edges.keep_largest:
        fate = "their weights differ, so the two were added up" if disagreeing else "each counts once"
        notes.append(f"Found {counted(mutual, 'edge')} listed in both directions; {fate}.")
    if repeats and not edges.keep_largest:
        fate = "each edge counts once" if weights is None else "their weights were added up"
        notes.append(f"Merged {counted(repeats, 'repeat')} of edges listed before; {fate}.")
    if looped:
        notes.append(f"Kept {counted(looped, 'self-loop')}; a loop adds its weight to its vertex's degree.")
    return _symmetric(lower, degrees, loops, weights is not None, edges.names), notes


class _Lower(NamedTuple):
    """Edges in rows by their larger end. Until repeats are merged, the lowest bit of `others` is the direction."""

    starts: np.ndarray
    others: np.ndarray
    weights: np.ndarray  # Empty if there are none.

    @staticmethod
    def of(n: int, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> "_Lower":
        weights, starts = np.empty(0) if weights is None else weights, np.zeros(n + 2, INDEX)
        lower = _Lower(starts[:-1], np.empty(len(sources), INDEX), np.empty_like(weights))
        steps = [slice(start, start + _STEP) for start in range(0, len(sources), _STEP)]
        for step in steps:
            _count_rows(sources[step], targets[step], starts[2:])
        np.cumsum(starts, out=starts)
        for step in steps:
            _fill_rows(sources[step], targets[step], weights[step], starts[1:], lower.others, lower.weights)
        return lower


def _by_rows(row_kernel: Callable[..., None], starts: np.ndarray, *arguments: Any) -> None:
    cuts = [0, *np.searchsorted(starts, np.arange(_STEP, int(starts[-1]), _STEP)).tolist(), len(starts) - 1]
    for start, stop in pairwise(cuts):
        row_kernel(start, stop, starts, *arguments)


def _symmetric(lower: _Lower, degrees: np.ndarray, loops: np.ndarray, weighted: bool, names: np.ndarray) -> Adjacency:
    """Transpose twice. That sorts each row, so the order of the listing leaves no trace in the graph."""
    indptr = np.cumsum(degrees, dtype=INDEX)
    indices, weights = np.empty(indptr[-1], INDEX), np.empty(indptr[-1] if weighted else 0)
    middles = indptr[:-1] + np.diff(lower.starts)
    _by_rows(_transpose, lower.starts, lower.starts[:-1], lower.others, lower.weights, middles.copy(), indices, weights)
    _by_rows(_transpose, indptr, middles, indices, weights, indptr[:-1].copy(), indices, weights)
    if not weighted:
        return Adjacency(Csr(indptr, indices, np.ones(len(indices)), degrees[1:] + loops), loops, 1.0)
    rows = indptr.view(np.int32) if len(indices) < 2**31 else indptr.astype(np.int64)
    matrix = sp.csr_array((weights, indices.view(np.int32), rows), shape=(len(loops), len(loops)))
    return checked_adjacency(matrix + sp.diags_array(loops) if loops.any() else matrix, None, names)


@kernel
def _count_rows(sources: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> None:
    for edge in range(len(sources)):
        counts[max(sources[edge], targets[edge])] += 1


@kernel
def _fill_rows(
    sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, cursors: np.ndarray, others: np.ndarray,
    row_weights: np.ndarray,
) -> None:  # fmt: skip
    for edge in range(len(sources)):
        u, v = sources[edge], targets[edge]
        slot = cursors[max(u, v)]
        cursors[max(u, v)] = slot + 1
        others[slot] = 2 * min(u, v) + (u < v)
        if len(weights):
            row_weights[slot] = weights[edge]


@kernel
def _merge_repeats(
    start: int, stop: int, listed: np.ndarray, lower: _Lower, backward: np.ndarray, slots: np.ndarray,
    degrees: np.ndarray, loops: np.ndarray, tally: np.ndarray, keep_largest: bool,
) -> None:  # fmt: skip
    """Compact rows in place, summing each direction apart. `tally` counts distinct, mutual and disagreeing edges."""
    starts, others, forward = lower
    weighted, filled, mutual, disagreeing = len(forward) > 0, tally[0], 0, 0
    for u in range(start, stop):
        first = filled
        for entry in range(listed[u], listed[u + 1]):
            v, reverse = INDEX(others[entry] >> 1), others[entry] & 1
            weight = forward[entry] if weighted else 1.0
            if v == u:
                loops[u] = loops[u] + weight if weighted else 1.0
                continue
            slot = slots[v] - 1
            if slot < first:
                slot = filled
                filled += 1
                slots[v], others[slot] = filled, 4 * v  # The two low bits collect the directions seen.
                degrees[v + 1] += 1
                if weighted:
                    forward[slot] = backward[slot] = 0.0
            others[slot] |= 1 + reverse
            if keep_largest:
                forward[slot] = max(forward[slot], weight)
            elif weighted:
                forward[slot] += weight * (1 - reverse)
                backward[slot] += weight * reverse
        for slot in range(first, filled):
            both = others[slot] & 3 == 3
            mutual += both
            others[slot] >>= 2
            if weighted and both:
                disagreeing += abs(forward[slot] - backward[slot]) > _AGREEMENT * forward[slot]
        degrees[u + 1] += filled - first
        starts[u + 1] = filled
    tally[0], tally[1], tally[2] = filled, tally[1] + mutual, tally[2] + disagreeing


@kernel
def _transpose(
    start: int, stop: int, indptr: np.ndarray, begins: np.ndarray, indices: np.ndarray, weights: np.ndarray,
    cursors: np.ndarray, out_indices: np.ndarray, out_weights: np.ndarray,
) -> None:  # fmt: skip
    """Append u to the row of each neighbour in `begins[u]:indptr[u + 1]`."""
    for u in range(start, stop):
        for arc in range(begins[u], indptr[u + 1]):
            slot = cursors[indices[arc]]
            cursors[indices[arc]] = slot + 1
            out_indices[slot] = u
            if len(weights):
                out_weights[slot] = weights[arc]
