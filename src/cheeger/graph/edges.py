"""From edges as people list them to an undirected graph: the one place where repeats and directions are merged."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from cheeger.graph.csr import INDEX, Csr
from cheeger.graph.validate import Adjacency, checked_adjacency, require_symmetrizer, weight_unit
from cheeger.graph.wording import counted
from cheeger.runtime.jit import kernel
from cheeger.runtime.limits import require_graph_size
from cheeger.runtime.threads import checkpoint, even_pieces, run_all

_AGREEMENT = 1e-6  # Relative. Two directions that once were float32 differ by this much.
_STEP = 1 << 24  # Edges per kernel call, so that Ctrl-C is heard.
_WORTH_SHARING = 100_000  # Edges.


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
    listed = lower.starts.copy()
    for start, stop in pairwise(_row_cuts(listed).tolist()):
        _merge_repeats(start, stop, listed, lower, backward, slots, degrees, loops, tally, edges.keep_largest)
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
        weights = np.empty(0) if weights is None else weights
        lower = _Lower(np.zeros(n + 1, INDEX), np.empty(len(sources), INDEX), np.empty_like(weights))
        for start in range(0, len(sources), _STEP):
            _count_rows(sources[start : start + _STEP], targets[start : start + _STEP], lower.starts[1:])
        np.cumsum(lower.starts, out=lower.starts)
        cuts = np.linspace(0, len(sources), _pieces(len(sources)) + 1).astype(np.int64)
        _from_both_ends(_fill_rows, cuts, lower.starts[:-1], lower.starts[1:], sources, targets, weights, lower)
        return lower


def _pieces(edges: int) -> int:
    return 1 if edges < _WORTH_SHARING else 2 + 2 * (edges // _STEP)


def _row_cuts(starts: np.ndarray) -> np.ndarray:
    """Cut rows into ranges with about equally many entries."""
    marks = np.linspace(0, starts[-1], _pieces(int(starts[-1])) + 1)[1:-1].astype(starts.dtype)
    return np.r_[0, np.searchsorted(starts, marks), len(starts) - 1]


def _from_both_ends(
    scatter: Callable[..., None], cuts: np.ndarray, fronts: np.ndarray, backs: np.ndarray, *arguments: Any
) -> None:
    """Fill rows from the ranges between `cuts`, in two threads that meet where one alone would have passed.

    One goes through the first half of the ranges, and fills each row from its front. The other goes backwards through
    the second half, and fills each row from its back.
    """
    ranges = list(pairwise(cuts.tolist()))
    middle = (len(ranges) + 1) // 2

    def fill(step: int) -> None:
        cursors = fronts.copy() if step > 0 else backs - INDEX(1)
        for start, stop in ranges[:middle] if step > 0 else reversed(ranges[middle:]):
            checkpoint()
            scatter(start if step > 0 else stop - 1, stop - start, step, cursors, *arguments)

    run_all(fill, [1, -1][: len(ranges)])


def _symmetric(lower: _Lower, degrees: np.ndarray, loops: np.ndarray, weighted: bool, names: np.ndarray) -> Adjacency:
    """Transpose twice. That sorts each row, so the order of the listing leaves no trace in the graph."""
    unit: float | None = 1.0
    if weighted:
        merged = lower.weights[: lower.starts[-1]]
        extremes = [bound(part) for part in (merged, loops[loops > 0]) if len(part) for bound in (np.min, np.max)]
        unit = weight_unit(float(min(extremes, default=1)), float(max(extremes, default=1)))
        merged /= unit or 1
        loops = loops / (unit or 1)
    indptr = np.cumsum(degrees, dtype=INDEX)
    indices = np.empty(indptr[-1], INDEX)
    weights = np.empty(indptr[-1] if weighted else 0)
    fronts = indptr[:-1]
    backs = indptr[1:]
    middles = fronts + np.diff(lower.starts)
    upper = _Rows(middles, backs, indices, weights)
    listed = _Rows(lower.starts[:-1], lower.starts[1:], lower.others, lower.weights)
    _from_both_ends(_transpose, _row_cuts(lower.starts), middles, backs, listed, indices, weights)
    _from_both_ends(_transpose, _row_cuts(indptr - lower.starts), fronts, middles, upper, indices, weights)
    if not weighted:
        weights = np.empty(len(indices))
        run_all(lambda part: weights[slice(*part)].fill(1), even_pieces(len(weights)))
        return Adjacency(Csr(indptr, indices, weights, degrees[1:] + loops), loops, 1.0)
    csr = Csr(indptr, indices, weights, loops)
    if unit is None:  # The checks of a matrix say which weight is out of range.
        return checked_adjacency(csr.to_scipy() + sp.diags_array(loops), None, names)
    return Adjacency(csr.with_mass(csr.degrees() + loops), loops, unit)


class _Rows(NamedTuple):
    """Row u is `starts[u]:stops[u]` of `indices` and, unless there are none, of `weights`."""

    starts: np.ndarray
    stops: np.ndarray
    indices: np.ndarray
    weights: np.ndarray


@kernel
def _count_rows(sources: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> None:
    for edge in range(len(sources)):
        counts[max(sources[edge], targets[edge])] += 1


@kernel
def _fill_rows(
    first: int,
    count: int,
    step: int,
    cursors: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    lower: _Lower,
) -> None:
    for i in range(count):
        edge = np.uint64(first + step * i)
        u = sources[edge]
        v = targets[edge]
        slot = cursors[max(u, v)]
        cursors[max(u, v)] = slot + step
        lower.others[slot] = 2 * min(u, v) + (u < v)
        if len(weights):
            lower.weights[slot] = weights[edge]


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
    first: int, count: int, step: int, cursors: np.ndarray, rows: _Rows, indices: np.ndarray, weights: np.ndarray
) -> None:
    """Add each of `count` rows u to the rows of its neighbours."""
    for i in range(count):
        u = np.uint64(first + step * i)
        for arc in range(rows.starts[u], rows.stops[u]):
            slot = cursors[rows.indices[arc]]
            cursors[rows.indices[arc]] = slot + step
            indices[slot] = u
            if len(weights):
                weights[slot] = rows.weights[arc]
