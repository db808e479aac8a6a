"""Improving a cut by maximum flow: MQI (Lang and Rao 2004) and local FlowImprove (Orecchia and Zhu 2014).

Given a set A of at most half the mass, both find the set S with the least quotient

    Q(S) = cut(S) / (mass(S & A) - penalty * mass(S - A)).

Q(A) is A's conductance, and Q(S) is at least S's, so the answer is never worse than A. Let every vertex of A supply its
mass, every other vertex absorb `penalty` times its mass, and every edge carry its weight over q. Then supply is trapped
exactly if some S has Q(S) < q, and the vertices cut off from the sinks are such a set. Lowering q to that set's
quotient only widens the edges, so each flow continues from the last. Once little is trapped, the search forgets the
rest of its region, keeping the flow there, and explores it again only as far as the freed supply spreads.
"""

import math
from typing import NamedTuple

import numpy as np

from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.runtime.jit import inlined, kernel, signed, subroutine
from cheeger.runtime.threads import checkpoint

_LEAST_GAIN = 1e-9  # Relative. Smaller gains could be rounding.
_FEW_TRAPPED = 0.1  # Share of the region's vertices.
_UNSEEN, _SEEN, _OPEN = 0, 1, 2
_CUT_OFF = 2**31 - 2  # The height of a vertex that reaches no sink.


class _Network(NamedTuple):
    """The residual network built so far. A vertex is open once all its edges and neighbours are in the region.

    Vertex u's arcs are `indptr[u]:ends[u]`, so the arrays are as long as the graph's but touched only in the region.
    """

    indptr: np.ndarray
    ends: np.ndarray
    heads: np.ndarray
    twins: np.ndarray
    residuals: np.ndarray
    excess: np.ndarray  # Negative where the vertex can still absorb.
    heights: np.ndarray
    states: np.ndarray
    region: np.ndarray  # The vertices that are seen or open.
    furthest: np.ndarray  # The furthest state that each vertex has ever had.
    cursors: np.ndarray  # The arc of each vertex's last push, so that a hub does not start over each time.


def mqi(csr: Csr, mask: np.ndarray, *, budget: float = math.inf, keep: np.ndarray | None = None) -> np.ndarray:
    """Return the subset of least conductance of the cut's lighter side. See `flow_improve` for the arguments."""
    return flow_improve(csr, mask, math.inf, budget=budget, keep=keep)


def flow_improve(
    csr: Csr, mask: np.ndarray, locality: float = 0.1, *, budget: float = math.inf, keep: np.ndarray | None = None
) -> np.ndarray:
    """Return a mask near `mask` whose conductance is no higher. It marks the side that corresponds to `mask`.

    The search opens at most 1 / `locality` times the lighter side's mass beyond that side. After scanning about
    `budget` arcs it returns the best set so far; one round of pushes scans the region's arcs about three times. The
    vertices at the positions `keep` stay on their side of the cut, if that is the lighter one.
    """
    mass, other_mass = float(csr.mass.sum(where=mask)), float(csr.mass.sum(where=~mask))
    flipped = mass > other_mass
    if flipped:
        mask, mass, other_mass = ~mask, other_mass, mass
    if mass > 0:
        kept = np.empty(0, INDEX) if keep is None else keep[mask[keep]]
        mask = _least_quotient(csr, np.array(mask), mass / other_mass + locality, mass + other_mass, budget, kept)
    return mask != flipped


def _least_quotient(
    csr: Csr, given: np.ndarray, penalty: float, total: float, budget: float, kept: np.ndarray
) -> np.ndarray:
    best = np.flatnonzero(given).astype(INDEX)
    cut, mass, _ = _measure(csr, best, given, given)
    conductance = quotient = cut / mass
    if cut == 0:
        return given
    n, arcs = csr.n, csr.arcs
    network = _Network(
        csr.indptr, np.empty(n, INDEX), np.empty(arcs, INDEX), np.empty(arcs, INDEX), np.empty(arcs), np.empty(n),
        np.empty(n, LABEL), np.zeros(n, np.uint8), np.empty(n, INDEX), np.zeros(n, np.uint8), np.empty(n, INDEX),
    )  # fmt: skip
    queue, waiting, marks = np.empty(n, INDEX), np.zeros(n, bool), np.zeros(n, bool)
    width = (1 + _LEAST_GAIN) / quotient
    size = _start_region(csr, network, 0, best, penalty, width)
    forgotten = np.empty(0, INDEX)  # Vertices that have left the region, though they may be back in it.
    network.excess[best] = csr.mass[best]
    network.excess[kept] = np.inf
    while True:
        checkpoint()
        reached, active, scanned = _measure_heights(network, size, queue)
        budget -= scanned
        if active and budget > 0:
            size, scanned = _push(csr, network, size, queue, reached, waiting, penalty, width, scanned)
            budget -= scanned
            continue
        region = network.region[:size]
        trapped = region[network.heights[region] == _CUT_OFF]
        marks[trapped] = True
        cut, shared, added = _measure(csr, trapped, marks, given)
        marks[trapped] = False
        overlap = shared - penalty * added if added else shared
        if not cut * (1 + _LEAST_GAIN / 2) < quotient * overlap:
            break
        # The other side's mass is at least the overlap, whatever the subtraction rounds to.
        if (found := cut / min(shared + added, max(total - shared - added, overlap))) < conductance:
            best, conductance = trapped, found
        if cut == 0 or budget <= 0:
            break
        built = np.concatenate([region, forgotten[network.states[forgotten] == _UNSEEN]])
        _widen(network, built, quotient * overlap / cut)
        quotient = cut / overlap
        width = (1 + _LEAST_GAIN) / quotient
        if len(trapped) < _FEW_TRAPPED * size:
            forgotten = built
            size = _start_region(csr, network, size, trapped, penalty, width)
    marks[best] = True
    return marks


@kernel
def _measure(csr: Csr, members: np.ndarray, marks: np.ndarray, given: np.ndarray) -> tuple[float, float, float]:
    """Return the marked set's cut weight, and its mass inside and outside the given set."""
    indptr, indices, weights, mass = csr
    cut = shared = added = 0.0
    for u in members:
        shared += mass[u] * given[u]
        added += mass[u] * (not given[u])
        for arc in range(indptr[u], indptr[u + 1]):
            cut += weights[arc] * (not marks[indices[arc]])
    return cut, shared, added


@kernel
def _start_region(csr: Csr, network: _Network, size: int, vertices: np.ndarray, penalty: float, width: float) -> int:
    """Replace the region by `vertices`, which become open, and their neighbours. Return its new size."""
    for u in network.region[:size]:
        network.states[u] = _UNSEEN
        network.heights[u] = 0
    for place in range(len(vertices)):
        _see(csr, network, place, vertices[place], penalty)
    return _open(csr, network, len(vertices), vertices, penalty, width)


@inlined
def _see(csr: Csr, network: _Network, place: int, u: int, penalty: float) -> None:
    """Enter u in the region. If it was never there before, it is a sink without edges."""
    network.region[place] = u
    network.states[u] = _SEEN
    network.heights[u] = 0
    if network.furthest[u] == _UNSEEN:
        network.furthest[u] = _SEEN
        network.ends[u] = network.cursors[u] = csr.indptr[u]
        network.excess[u] = -penalty * csr.mass[u] if csr.mass[u] > 0 else 0.0


@subroutine
def _open(csr: Csr, network: _Network, size: int, vertices: np.ndarray, penalty: float, width: float) -> int:
    """Add the vertices' missing edges and their unseen neighbours. Return the region's new size."""
    indptr, ends, heads, twins, residuals, _, _, states, _, furthest, _ = network
    _, indices, weights, _ = csr
    for u in vertices:
        has_edges = furthest[u] == _OPEN
        states[u] = furthest[u] = _OPEN
        for arc in range(indptr[u], indptr[u + 1]):
            v = indices[arc]
            if states[v] == _UNSEEN:
                _see(csr, network, size, v, penalty)
                size += 1
            if has_edges or furthest[v] == _OPEN:
                continue
            out, back = ends[u], ends[v]
            heads[out], heads[back], twins[out], twins[back] = v, u, back, out
            residuals[out] = residuals[back] = weights[arc] * width
            ends[u] += 1
            ends[v] += 1
    return size


@kernel
def _widen(network: _Network, vertices: np.ndarray, factor: float) -> None:
    """Multiply every capacity by `factor` and keep the flow."""
    indptr, ends, _, twins, residuals, _, _, _, _, _, _ = network
    for u in vertices:
        for arc in range(indptr[u], ends[u]):
            if arc < twins[arc]:
                extra = (residuals[arc] + residuals[twins[arc]]) / 2 * (factor - 1)
                residuals[arc] += extra
                residuals[twins[arc]] += extra


@kernel
def _measure_heights(network: _Network, size: int, queue: np.ndarray) -> tuple[int, bool, int]:
    """Set each height to the distance from a sink, listing the vertices that reach one in `queue`, nearest first.

    Return their number, whether any has excess, and the arcs scanned.
    """
    indptr, ends, heads, twins, residuals, excess, heights, states, region, _, _ = network
    head = tail = scanned = 0
    active = False
    for place in range(size):
        u = region[place]
        heights[u] = _CUT_OFF
        if excess[u] < 0 or states[u] != _OPEN:
            heights[u], queue[tail] = 0, u
            tail += 1
    while head < tail:
        u = queue[head]
        head += 1
        active |= excess[u] > 0
        scanned += int(ends[u] - indptr[u])
        for arc in range(indptr[u], ends[u]):
            v = heads[arc]
            if heights[v] == _CUT_OFF and residuals[twins[arc]] > 0:
                heights[v], queue[tail] = heights[u] + 1, v
                tail += 1
    return tail, active, scanned + size


@kernel
def _push(
    csr: Csr, network: _Network, size: int, queue: np.ndarray, count: int, waiting: np.ndarray, penalty: float,
    width: float, allowance: int,
) -> tuple[int, int]:  # fmt: skip
    """Push and relabel, first in first out, until `allowance` arcs have been scanned after the first wave.

    The queue is a ring that is read backwards, so the first wave runs from the farthest vertices to the sinks and
    gathers the excess as it goes. Return the region's size and the arcs scanned.
    """
    indptr, ends, heads, twins, residuals, excess, heights, states, _, _, cursors = network
    for place in range(count):
        waiting[queue[place]] = True
    ring, head, tail, wave, scanned, limit = len(queue), count, 0, count, 0, 2 * allowance
    while count:
        head = (head if head else ring) - 1
        u = queue[head]
        waiting[u] = False
        count -= 1
        wave -= 1
        if wave == 0:
            limit = scanned + allowance
        if excess[u] <= 0 or (wave < 0 and scanned > limit):
            continue
        if states[u] != _OPEN:
            size = _open(csr, network, size, queue[head : head + 1], penalty, width)
        left, height, lowest = excess[u], heights[u], _CUT_OFF
        first, last, arc = signed(indptr[u]), signed(ends[u]), signed(cursors[u])
        for _ in range(last - first):
            scanned += 1
            room, v = residuals[arc], heads[arc]
            if room > 0 and heights[v] >= height:
                lowest = min(lowest, heights[v])
            elif room > 0:
                amount = min(left, room)
                residuals[arc] = room - amount
                residuals[twins[arc]] += amount
                excess[v] += amount
                left -= amount
                if excess[v] > 0 and not waiting[v]:
                    tail = (tail if tail else ring) - 1
                    queue[tail], waiting[v] = v, True
                    count += 1
                if left == 0:
                    break
            arc = arc + 1 if arc + 1 < last else first
        cursors[u] = arc
        excess[u] = left
        if left > 0:
            heights[u] = lowest + 1 if lowest < size else _CUT_OFF
            if lowest < size:
                tail = (tail if tail else ring) - 1
                queue[tail], waiting[u] = u, True
                count += 1
    return size, scanned
