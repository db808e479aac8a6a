"""A lower bound on conductance from flows, which needs no eigenvalue and no randomness.

A rooted flow carries every vertex's mass to one root. Whichever side of a cut lacks the root sends all its mass across,
so the flow over the cut is at least the lighter side's mass. The same holds for any mixture of such flows. If the
mixture loads no edge with more than c times its weight, every cut has conductance at least 1 / c.

Each round routes to one root along short paths, where congested edges are long, and mixes that flow in. If only cuts
with a `floor` of mass on each side count, a flow may leave out mass D, which costs the factor 1 - D / floor.

The rounds depend on the graph alone, so more rounds extend the same sequence. docs/theory.md has the rounding.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cheeger.cuts.heap import Heap, pop, set_key
from cheeger.graph.csr import INDEX, Csr
from cheeger.runtime.hashing import scramble
from cheeger.runtime.jit import driver_subroutine, inlined, kernel, signed, subroutine
from cheeger.runtime.prefetch import prefetch

_FIRST_LANDMARKS = 2
_LANDMARK_EVERY = 6  # Rounds. Distances from random roots show which vertices are central.
_MEMORY = 0.8  # What is left of the older landmarks' distances after each new one.
_CANDIDATE_ROOTS = 16
_HEADROOM = 3.0  # Over the sharpness: the most, relatively, by which a new flow may lift an edge above the peak.
_IDLE_LENGTH = 1.5  # Over the squared sharpness, beside 1 for the most congested edge: no detour is free.
_LEAST_PEAK = 1e-9  # No flow at all is needed if the root holds so much mass that no cut counts.
_CACHED_VERTICES = 50_000  # With more, the arrays outgrow a core's own cache, and looking ahead pays.
_ROUNDING = 2.0**-49  # Per arc and per round: several times what the sums, products and quotients can lose.

# The entries of `Routing.figures`.
ROUNDS, PEAK, LEFT_OUT, TOO_FAR, SHARE, SWEEP, SWEEP_START, CARRIED, CENTROID = range(9)


class Network(NamedTuple):
    """A connected graph with sorted rows and numbered edges."""

    indptr: np.ndarray
    heads: np.ndarray
    edges: np.ndarray  # Each arc's edge. Edges are numbered by their lower end, and then by the higher.
    weights: np.ndarray  # Per edge.
    mass: np.ndarray
    floor: float


class Routing(NamedTuple):
    """The mixture so far, and the latest round."""

    congestion: np.ndarray  # Per edge: the mixture's flow over the weight.
    lengths: np.ndarray
    flow: np.ndarray  # Per edge: the latest flow, which runs towards the end that is earlier in `order`.
    order: np.ndarray  # The vertices by distance from the latest root.
    distances: np.ndarray
    parents: np.ndarray
    held: np.ndarray
    portions: np.ndarray
    remoteness: np.ndarray  # An estimate of each vertex's mean distance to the others.
    heap: Heap
    figures: np.ndarray


def start_routing(csr: Csr, floor: float) -> tuple[Network, Routing]:
    """Return the network of a connected graph with at least two vertices, and a mixture of no flows yet."""
    n = len(csr.mass)
    arcs = int(csr.indptr[n]) - int(csr.indptr[0])
    m = arcs // 2
    network = Network(
        np.zeros(n + 1, INDEX), np.empty(arcs, INDEX), np.empty(arcs, INDEX), np.empty(m), csr.mass, floor
    )
    _number_edges(csr, network, np.empty(arcs), np.empty(n, INDEX))
    state = Routing(
        np.zeros(m),
        1 / network.weights,
        np.empty(m),
        np.empty(n, INDEX),
        np.empty(n),
        np.empty(n, INDEX),
        np.empty(n),
        np.empty(n),
        np.zeros(n),
        Heap(np.zeros(n + 1, INDEX), np.empty(n + 1), np.zeros(n, INDEX)),
        np.zeros(9),
    )
    state.figures[TOO_FAR] = np.inf
    return network, state


start_routing_in_driver = driver_subroutine(start_routing)


@kernel
def _number_edges(csr: Csr, network: Network, arc_weights: np.ndarray, cursors: np.ndarray) -> None:
    indptr, heads, edges, weights, _, _ = network
    n = len(cursors)
    for u in range(n):
        indptr[u + 1] = csr.indptr[u + 1] - csr.indptr[0]
        cursors[u] = indptr[u]
    for u in range(n):  # Transposing sorts the rows.
        for arc in range(csr.indptr[u], csr.indptr[u + 1]):
            v = csr.indices[arc]
            heads[cursors[v]] = u
            arc_weights[cursors[v]] = csr.weights[arc]
            cursors[v] += 1
    for u in range(n):
        cursors[u] = indptr[u]
    edge = 0
    for u in range(n):
        for arc in range(cursors[u], indptr[u + 1]):
            edges[arc] = edges[cursors[heads[arc]]] = edge
            weights[edge] = arc_weights[arc]
            cursors[heads[arc]] += 1
            edge += 1


@kernel
def route(network: Network, state: Routing) -> float:
    """Make one more round, and return the bound that the mixture now proves."""
    figures = state.figures
    round_ = signed(figures[ROUNDS])
    is_landmark = round_ < _FIRST_LANDMARKS or round_ % _LANDMARK_EVERY == 0
    if round_ == _FIRST_LANDMARKS:
        root = signed(figures[CENTROID])  # In a tree, this one flow proves the best bound.
    else:
        root = _root(network, state, round_, 1 if is_landmark else _CANDIDATE_ROOTS)
    _find_distances(network, state, root)
    if is_landmark:
        farthest = state.distances[state.order[len(state.order) - 1]]
        for u in range(len(state.order)):
            state.remoteness[u] = _MEMORY * state.remoteness[u] + state.distances[u] / farthest + 1e-9
    left_out = _gather(network, state)

    sharpness = 3 + math.log2(round_ + 1)  # Of the soft maximum, which nears the true one as the mixture settles.
    share = _best_share(network, state, left_out, sharpness) if round_ else 1.0
    figures[ROUNDS] += 1
    figures[SHARE] = share
    figures[LEFT_OUT] = (1 - share) * figures[LEFT_OUT] + share * left_out
    _mix(network, state, share, sharpness)
    margin = _ROUNDING * (len(network.heads) + round_ + 8)
    return max(_carried_share(network, figures[LEFT_OUT] * (1 + margin)) - margin, 0.0) / figures[PEAK]


@inlined
def _carried_share(network: Network, left_out: float) -> float:
    return 1 - left_out / network.floor if left_out > 0 else 1.0


@subroutine
def _root(network: Network, state: Routing, round_: int, candidates: int) -> int:
    """Return the best of a few scattered vertices: central, with room on its own edges."""
    indptr, heads, edges, weights, _, _ = network
    best = 0
    best_score = -1.0
    for candidate in range(candidates):
        u = signed(heads[scramble(round_ * _CANDIDATE_ROOTS + candidate + 1) % np.uint64(len(heads))])
        score = 0.0
        if candidates > 1:
            for arc in range(indptr[u], indptr[u + 1]):
                score += weights[edges[arc]] * (1.02 - state.congestion[edges[arc]] / state.figures[PEAK])
            score /= state.remoteness[u] ** 2
        if score > best_score:
            best = u
            best_score = score
    return best


@inlined
def _ready_row(network: Network, state: Routing, next_: int, soon: int, later: int) -> None:
    """Prefetch for three coming vertices. Each step needs what the one before has fetched."""
    indptr, heads, edges, weights, mass, _ = network
    prefetch(indptr, later)
    prefetch(heads, indptr[soon])
    prefetch(edges, indptr[soon])
    prefetch(state.distances, soon)
    prefetch(state.held, soon)
    prefetch(state.parents, soon)
    prefetch(mass, soon)
    for arc in range(indptr[next_], indptr[next_ + 1]):
        prefetch(state.distances, heads[arc])
        prefetch(state.held, heads[arc])
        prefetch(state.lengths, edges[arc])
        prefetch(weights, edges[arc])
        prefetch(state.flow, edges[arc])


@subroutine
def _find_distances(network: Network, state: Routing, root: int) -> None:
    """Dijkstra's algorithm."""
    indptr, heads, edges, _, _, _ = network
    distances, lengths, heap = state.distances, state.lengths, state.heap
    for u in range(len(distances)):
        distances[u] = np.inf
    distances[root] = 0.0
    set_key(heap, root, 0.0)
    for place in range(len(distances)):
        u = pop(heap)
        state.order[place] = u
        if len(distances) > _CACHED_VERTICES:
            _ready_row(network, state, heap.items[1], heap.items[2], heap.items[3])
        for arc in range(indptr[u], indptr[u + 1]):
            v = heads[arc]
            distance = distances[u] + lengths[edges[arc]]
            if distance < distances[v]:
                distances[v] = distance
                state.parents[v] = u
                set_key(heap, signed(v), -distance)


@subroutine
def _gather(network: Network, state: Routing) -> float:
    """From the farthest vertex inwards, pass all that each holds to nearer neighbours. Return the mass left out.

    On the way, note the sparsest cut between near and far. It is an estimate, since its sums may cancel. Also note
    the farthest vertex that most of the mass passes through.
    """
    indptr, heads, edges, weights, mass, floor = network
    distances, held, portions, flow, figures = state.distances, state.held, state.portions, state.flow, state.figures
    order = state.order
    n = len(mass)
    volume = 0.0
    for u in range(n):
        held[u] = 0.0
        volume += mass[u]
    for edge in range(len(flow)):
        flow[edge] = 0.0
    figures[SWEEP] = np.inf
    figures[CARRIED] = n
    figures[CENTROID] = state.order[0]
    left_out = far_mass = cut = 0.0
    for place in range(n - 1, 0, -1):
        if n > _CACHED_VERTICES:
            _ready_row(network, state, order[place - 1], order[max(place - 4, 0)], order[max(place - 8, 0)])
        u = state.order[place]
        if distances[u] > figures[TOO_FAR]:
            left_out += mass[u]
            figures[CARRIED] = place
        else:
            held[u] += mass[u]
        first = indptr[u]
        parent = state.parents[u]
        total = 0.0
        for arc in range(first, indptr[u + 1]):
            v = heads[arc]
            weight = weights[edges[arc]]
            slope = min(max(distances[u] - distances[v], 0.0) / state.lengths[edges[arc]], 1.0)
            # Rounding can give a vertex its parent's distance, and its mass must still have a way out.
            slope = 1.0 if v == parent else slope
            portions[arc - first] = weight * slope**4
            total += portions[arc - first]
            cut += -weight if held[v] < 0 else weight
        amount = held[u]
        if 2 * amount > volume and figures[CENTROID] == state.order[0]:
            figures[CENTROID] = u
        for arc in range(first, indptr[u + 1]):
            passed = amount * (portions[arc - first] / total)
            flow[edges[arc]] += passed
            held[heads[arc]] += passed
        held[u] = -1.0  # Done. Nothing more arrives, because flow only runs to earlier vertices.

        far_mass += mass[u]
        lighter = min(far_mass, volume - far_mass)
        if lighter >= floor and lighter > 0 and cut < figures[SWEEP] * lighter:
            figures[SWEEP] = cut / lighter
            figures[SWEEP_START] = place
    return left_out


@inlined
def _rough_exp(x: float) -> float:
    """(1 + x/32)^32, which is all that a soft maximum needs."""
    y = max(1 + x * (1 / 32), 0.0)
    for _ in range(5):
        y *= y
    return y


@subroutine
def _best_share(network: Network, state: Routing, left_out: float, sharpness: float) -> float:
    """Return the share of the latest flow that makes the soft maximum of congestion least, among a few."""
    weights, congestion, flow, peak = network.weights, state.congestion, state.flow, state.figures[PEAK]
    ceiling = peak * (1 + _HEADROOM / sharpness)
    most = 1.0
    for edge in range(len(flow)):
        rise = flow[edge] / weights[edge] - congestion[edge]
        if rise * most > ceiling - congestion[edge]:
            most = (ceiling - congestion[edge]) / rise

    scale = sharpness / peak
    none = fifth = half = full = 0.0
    for edge in range(len(flow)):
        level = congestion[edge] * scale - sharpness
        rise = (flow[edge] / weights[edge] - congestion[edge]) * most * scale
        none += _rough_exp(level)
        fifth += _rough_exp(level + 0.2 * rise)
        half += _rough_exp(level + 0.5 * rise)
        full += _rough_exp(level + rise)

    best = 0.0
    best_bound = -np.inf
    for share, total in ((0.0, none), (0.2 * most, fifth), (0.5 * most, half), (most, full)):
        carried = _carried_share(network, (1 - share) * state.figures[LEFT_OUT] + share * left_out)
        bound = carried / max(1 + math.log(total / none + 1e-300) / sharpness, 1e-9)
        if bound > best_bound:
            best = share
            best_bound = bound
    return best


@subroutine
def _mix(network: Network, state: Routing, share: float, sharpness: float) -> None:
    weights, congestion, figures = network.weights, state.congestion, state.figures
    peak = _LEAST_PEAK
    for edge in range(len(weights)):
        congestion[edge] = (1 - share) * congestion[edge] + share * (state.flow[edge] / weights[edge])
        peak = max(peak, congestion[edge])
    figures[PEAK] = peak
    cost = 0.0
    for edge in range(len(weights)):
        price = _rough_exp(congestion[edge] * (sharpness / peak) - sharpness) + _IDLE_LENGTH / sharpness**2
        state.lengths[edge] = price / weights[edge]
        cost += price * congestion[edge]
    # Beyond this distance, carrying a unit of mass adds more congestion than leaving it out would cost.
    figures[TOO_FAR] = cost / (network.floor - figures[LEFT_OUT]) if network.floor > 0 else np.inf


class RootedFlow(NamedTuple):
    """One round, for a checker. Edges are in the order of the sorted upper triangle."""

    order: np.ndarray  # The root first. Flow runs to the earlier end of each edge.
    carried: int  # The mass of the vertices `order[carried:]` is left out.
    flow: np.ndarray
    share: float  # Of the mixture, once this flow has joined it.
    cut_start: int  # `order[cut_start:]` is the sparsest cut of this round...
    cut_estimate: float  # ...and this is about its conductance.


def rooted_flows(csr: Csr, floor: float) -> Iterator[RootedFlow]:
    """Yield the rounds of a connected graph without end. Each one's arrays last until the next."""
    network, state = start_routing(csr, float(floor))
    while True:
        route(network, state)
        carried, share, start, estimate = state.figures[[CARRIED, SHARE, SWEEP_START, SWEEP]].tolist()
        yield RootedFlow(state.order, int(carried), state.flow, share, int(start), estimate)
