"""Local search by single-vertex moves, uphill for a while if need be (Fiduccia and Mattheyses 1982)."""

from typing import NamedTuple

import numpy as np

from cheeger.cuts.heap import Heap, empty_heap, pop, set_key
from cheeger.cuts.measures import leaks_and_degrees
from cheeger.cuts.objective import Objective, part_cost
from cheeger.graph.csr import INDEX, LABEL, Csr
from cheeger.runtime.jit import inlined, kernel, signed, subroutine
from cheeger.runtime.threads import checkpoint

_ARCS_PER_CALL = 10_000_000
_GREEDY_ROUNDS = 8
_CLIMBING_ROUNDS = 6
_PATIENCE = 40  # Moves that a search makes beyond its best state before it goes back there.
_PROMISING = 0.5  # A search starts uphill only where another part pulls at least this hard, relative to a vertex's own.
_ROUNDING = 2.0**-48
_ROUND, _NEXT_SEED, _SEEDS, _COMING_SEEDS, _WORK = range(5)


class _Parts(NamedTuple):
    labels: np.ndarray
    cuts: np.ndarray
    masses: np.ndarray
    costs: np.ndarray
    sizes: np.ndarray
    pulls: np.ndarray  # Zero between uses.
    touched: np.ndarray


class _Search(NamedTuple):
    heap: Heap
    moves: np.ndarray  # (vertex, the part that it left), for undoing.
    before: np.ndarray  # Per move: the cut and mass of the part that was left, and of the part that was joined.
    moved_in: np.ndarray  # The last round in which each vertex moved.
    seeds: np.ndarray  # One row for odd rounds and one for even.
    seeded_in: np.ndarray
    state: np.ndarray
    leaks: np.ndarray  # Never much under the truth, so that vertices which cannot move are passed over unread.
    degrees: np.ndarray


def refine(csr: Csr, labels: np.ndarray, count: int, objective: Objective, climb: float = 0) -> float:
    """Improve `labels` in place, emptying no part, and return their cost.

    After the moves that gain at once, about `climb` arcs are scanned in search of sequences that gain in the end.
    """
    n = csr.n
    parts = _Parts(
        labels, *np.zeros((3, count)), np.zeros(count, np.int64), np.zeros(count), np.empty(count + 1, LABEL)
    )  # type: ignore[call-arg]
    scratch = (
        empty_heap(n), np.empty((n, 2), INDEX), np.empty((n, 4)), np.empty(n, np.uint8), np.empty((2, n + 1), INDEX),
        np.empty(n, np.uint8), np.empty(5, np.int64),
    )  # fmt: skip
    for patience, rounds, budget in [(0, _GREEDY_ROUNDS, np.inf), (_PATIENCE, _CLIMBING_ROUNDS, climb)][
        : 1 + (climb > 0)
    ]:
        search = _Search(*scratch, *leaks_and_degrees(csr, labels))
        _start(csr, objective, parts, search)
        while not _advance(
            csr, objective, parts, search, patience, rounds, int(min(budget, search.state[_WORK] + _ARCS_PER_CALL))
        ):
            checkpoint()
            if search.state[_WORK] >= budget:
                break
    return float(parts.costs.sum())


@kernel
def _start(csr: Csr, objective: Objective, parts: _Parts, search: _Search) -> None:
    """Add up the parts, and seed the first round with their boundaries."""
    labels, cuts, masses, costs, sizes, _, _ = parts
    leaving, seeds, starved = search.leaks, 0, False
    for part in range(len(cuts)):
        cuts[part] = masses[part] = sizes[part] = 0
    for u in range(len(leaving)):
        cuts[labels[u]] += leaving[u]
        masses[labels[u]] += csr.mass[u]
        sizes[labels[u]] += 1
    for part in range(len(cuts)):
        costs[part] = part_cost(objective, cuts[part], masses[part])
        starved |= masses[part] < objective.least_mass
    for u in range(len(leaving)):
        search.seeds[1, seeds], search.moved_in[u], search.seeded_in[u] = u, 0, 0
        search.degrees[u] *= not starved
        seeds += _may_move(search, u)
    state = search.state
    state[_ROUND], state[_NEXT_SEED], state[_SEEDS], state[_COMING_SEEDS], state[_WORK] = 1, 0, seeds, 0, 0


@inlined
def _may_move(search: _Search, u: int) -> bool:
    return search.leaks[u] > 0 and search.leaks[u] >= _PROMISING * (search.degrees[u] - search.leaks[u])


@kernel
def _advance(
    csr: Csr, objective: Objective, parts: _Parts, search: _Search, patience: int, rounds: int, work_limit: int
) -> bool:
    """Search from each seed; the neighbours of what moved seed the next round. Return False at the work limit."""
    seeds, state = search.seeds, search.state
    while state[_ROUND] <= rounds and state[_SEEDS] > 0:
        now = state[_ROUND]
        while state[_NEXT_SEED] < state[_SEEDS]:
            if state[_WORK] >= work_limit:
                return False
            seed = signed(seeds[now & 1, state[_NEXT_SEED]])
            state[_NEXT_SEED] += 1
            if search.moved_in[seed] == now:
                continue
            for move in range(_search_from(csr, objective, parts, search, seed, patience)):
                u = search.moves[move, 0]
                for arc in range(csr.indptr[u], csr.indptr[u + 1]):
                    v = signed(csr.indices[arc])
                    if parts.labels[v] == parts.labels[u]:
                        continue
                    search.leaks[v] += csr.weights[arc]
                    if search.seeded_in[v] != now and _may_move(search, v):
                        search.seeded_in[v], seeds[~now & 1, state[_COMING_SEEDS]] = now, v
                        state[_COMING_SEEDS] += 1
        state[_ROUND], state[_NEXT_SEED], state[_SEEDS], state[_COMING_SEEDS] = now + 1, 0, state[_COMING_SEEDS], 0
    return True


@subroutine
def _search_from(csr: Csr, objective: Objective, parts: _Parts, search: _Search, u: int, patience: int) -> int:
    """Move u and then its most willing neighbours, keep the best prefix of those moves, and return its length."""
    indptr, indices, weights, mass = csr
    labels, cuts, masses, costs, _, _, _ = parts
    heap, moves, before, moved_in, _, _, state, leaks, _ = search
    made = kept = 0
    total = best_total = 0.0
    doubt = 0.0  # The rounding in `total`.
    while True:
        least_pull = _PROMISING if made == 0 else 0.0
        part, gain, pull, inside, degree = _best_move(csr, objective, parts, u, least_pull)
        state[_WORK] += indptr[u + 1] - indptr[u]
        leaks[u] = degree - inside
        if part < 0 or (patience == 0 and gain <= 0):
            pass
        elif heap.items[0] > 0 and gain < heap.keys[1] - 0.1 * abs(gain):
            set_key(heap, u, gain)  # Its key was out of date.
        else:
            own, noise = signed(labels[u]), 1e-12 * (abs(costs[labels[u]]) + abs(costs[part]))
            moves[made, 0], moves[made, 1] = u, own
            before[made, 0], before[made, 1] = cuts[own], masses[own]
            before[made, 2], before[made, 3] = cuts[part], masses[part]
            _relabel(parts, u, part)
            _set_totals(objective, parts, own, _cut_after(cuts[own], degree, degree - inside), masses[own] - mass[u])
            _set_totals(objective, parts, part, _cut_after(cuts[part], degree, pull), masses[part] + mass[u])
            moved_in[u], made, total = state[_ROUND], made + 1, total + gain
            doubt += _ROUNDING * abs(gain)
            if total > best_total + noise + doubt:
                best_total, kept = total, made
            if made - kept >= patience:
                break
            # The worth of a unit of cut, so that a queued neighbour need not be scanned until it surfaces.
            step = 1e-3 * degree
            worth = part_cost(objective, cuts[own] + step, masses[own]) - costs[own]
            worth = (worth + part_cost(objective, cuts[part] + step, masses[part]) - costs[part]) / step
            for arc in range(indptr[u], indptr[u + 1]):
                v = signed(indices[arc])
                if labels[v] == part or moved_in[v] == state[_ROUND]:
                    continue
                if heap.places[v] > 0:
                    set_key(heap, v, heap.keys[heap.places[v]] + 2 * worth * weights[arc])
                elif indptr[v + 1] - indptr[v] <= 8 * (indptr[u + 1] - indptr[u]):  # A hub does not follow a leaf.
                    other, key, _, _, _ = _best_move(csr, objective, parts, v, 0.0)
                    state[_WORK] += indptr[v + 1] - indptr[v]
                    if other >= 0:
                        set_key(heap, v, key)
        if heap.items[0] == 0:
            break
        u = pop(heap)
    for place in range(1, heap.items[0] + 1):
        heap.places[heap.items[place]] = 0
    heap.items[0] = 0
    for move in range(made - 1, kept - 1, -1):
        u = signed(moves[move, 0])
        own = signed(moves[move, 1])
        _set_totals(objective, parts, own, before[move, 0], before[move, 1])
        _set_totals(objective, parts, signed(labels[u]), before[move, 2], before[move, 3])
        _relabel(parts, u, own)
    return kept


@subroutine
def _best_move(
    csr: Csr, objective: Objective, parts: _Parts, u: int, least_pull: float
) -> tuple[int, float, float, float, float]:
    """Return (part, gain, weight to that part, weight to u's own part, degree). The part is -1 if there is no move."""
    indptr, indices, weights, mass = csr
    labels, cuts, masses, costs, sizes, pulls, touched = parts
    own, found, degree, inside = labels[u], 0, 0.0, 0.0
    for arc in range(indptr[u], indptr[u + 1]):
        part, weight = labels[indices[arc]], weights[arc]
        degree += weight
        if part == own:
            inside += weight
        else:
            touched[found] = part
            found += pulls[part] == 0
            pulls[part] += weight
    best, best_gain, best_pull, relief = -1, -np.inf, 0.0, np.nan
    remaining = masses[own] - mass[u]
    movable = sizes[own] > 1 and remaining > 1e-9 * mass[u]
    for i in range(found):
        part = touched[i]
        pull, pulls[part] = pulls[part], 0.0
        if movable and (pull >= least_pull * inside or masses[part] < objective.least_mass):
            if best < 0:
                relief = costs[own] - part_cost(objective, _cut_after(cuts[own], degree, degree - inside), remaining)
            joined = part_cost(objective, _cut_after(cuts[part], degree, pull), masses[part] + mass[u])
            gain = relief + (costs[part] - joined)
            if gain > best_gain:
                best, best_gain, best_pull = part, gain, pull
    return best, best_gain, best_pull, inside, degree


@inlined
def _cut_after(cut: float, degree: float, healed: float) -> float:
    """Return a part's cut once a vertex has crossed it, with `healed` of its degree in the cut before.

    It is rounded up, or a faint cut that cancelled beside heavy edges would pass for none at all.
    """
    return cut + degree - 2 * healed + _ROUNDING * (cut + degree)


@inlined
def _relabel(parts: _Parts, u: int, part: int) -> None:
    parts.sizes[parts.labels[u]] -= 1
    parts.sizes[part] += 1
    parts.labels[u] = part


@inlined
def _set_totals(objective: Objective, parts: _Parts, part: int, cut: float, mass: float) -> None:
    parts.cuts[part] = cut
    parts.masses[part] = mass
    parts.costs[part] = part_cost(objective, cut, mass)
