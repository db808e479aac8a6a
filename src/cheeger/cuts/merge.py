"""Greedy agglomeration: merge the two neighbouring parts whose union costs least, again and again.

Each merge into a hub changes what all its neighbours would gain, so strict order would take quadratic time. Instead a
part's edges are read only so many times before it has grown by an eighth. After that it merges out of turn.
"""

from typing import NamedTuple

import numpy as np

from cheeger.cuts.heap import Heap, empty_heap, pop, set_key
from cheeger.cuts.objective import Objective, part_cost
from cheeger.graph.csr import LABEL, Csr
from cheeger.runtime.jit import kernel, signed, subroutine
from cheeger.runtime.threads import interruptibly

_MOST_LOOKS = 32
_GROWTH = 1.125
_LAST = -1e280  # A key below any gain. It is multiplied by the arcs, so that the part quickest to read comes first.


class _Parts(NamedTuple):
    """Each part is named by one of its vertices."""

    owners: np.ndarray  # Per vertex: its part.
    ring: np.ndarray  # Per vertex: the next of its part.
    sizes: np.ndarray
    cuts: np.ndarray
    masses: np.ndarray
    arcs: np.ndarray
    looks: np.ndarray  # How often the part was read since it had `arcs_then` arcs.
    arcs_then: np.ndarray


def merge_down(csr: Csr, count: int, objective: Objective) -> np.ndarray:
    """Label the vertices with `count` connected parts, or with the components if there are more of those."""
    n = csr.n
    arcs = np.diff(csr.indptr).astype(np.int64)
    parts = _Parts(
        owners=np.arange(n, dtype=LABEL),
        ring=np.arange(n, dtype=LABEL),
        sizes=np.ones(n, np.int64),
        cuts=csr.degrees(),
        masses=csr.mass.copy(),
        arcs=arcs,
        looks=np.zeros(n, np.int64),
        arcs_then=arcs.copy(),
    )
    scratch = empty_heap(n), np.zeros(n), np.empty(n + 1, LABEL)
    interruptibly(_MOST_LOOKS * csr.arcs, _merge, csr, count, objective, parts, *scratch)
    return (np.cumsum(parts.owners == np.arange(n), dtype=LABEL) - 1)[parts.owners]


@kernel
def _merge(
    csr: Csr, count: int, objective: Objective, parts: _Parts, heap: Heap, pulls: np.ndarray, touched: np.ndarray
) -> None:
    """A part's key is its best gain when last looked at; it is checked again when it surfaces."""
    owners, _, sizes, _, _, arcs, looks, arcs_then = parts
    left = len(owners)
    for part in range(left):
        set_key(heap, part, np.inf)
    while left > count and heap.items[0] > 0:
        part = pop(heap)
        if owners[part] != part:
            continue
        best, gain, pull = _best_neighbor(csr, objective, parts, part, pulls, touched)
        looks[part] += 1
        if best < 0:
            continue
        if heap.items[0] > 0 and gain < heap.keys[1] and looks[part] < _MOST_LOOKS:
            set_key(heap, part, gain)
            continue
        small, large = (part, best) if sizes[part] <= sizes[best] else (best, part)
        _join(parts, small, large, pull)
        left -= 1
        if arcs[large] > _GROWTH * arcs_then[large]:
            looks[large] = 0
            arcs_then[large] = arcs[large]
        if looks[large] >= _MOST_LOOKS:
            set_key(heap, large, _LAST * arcs[large])  # Its neighbours may still choose it.
        elif 8 * sizes[small] > sizes[large]:
            set_key(heap, large, gain)
        elif heap.places[large] == 0:  # It has swallowed a crumb, and little has changed.
            set_key(heap, large, min(gain, heap.keys[heap.items[0]]))


@subroutine
def _best_neighbor(
    csr: Csr, objective: Objective, parts: _Parts, part: int, pulls: np.ndarray, touched: np.ndarray
) -> tuple[int, float, float]:
    """Return the part to merge with, or -1 if there is none; the gain; and the weight between the two."""
    indptr, indices, weights, _ = csr
    owners, ring, sizes, cuts, masses, _, _, _ = parts
    found = 0
    u = part
    cut = 0.0
    for _ in range(sizes[part]):
        for arc in range(indptr[u], indptr[u + 1]):
            other = owners[indices[arc]]
            if other != part:
                touched[found] = other
                found += pulls[other] == 0
                pulls[other] += weights[arc]
                cut += weights[arc]
        u = ring[u]
    cuts[part] = cut  # A merge subtracts, which may have cancelled a faint cut.
    cost = part_cost(objective, cut, masses[part])
    best, best_gain, best_pull = -1, -np.inf, 0.0
    for i in range(found):
        other = signed(touched[i])
        pull = pulls[other]
        pulls[other] = 0.0
        union = part_cost(objective, cut + cuts[other] - 2 * pull, masses[part] + masses[other])
        gain = cost + (part_cost(objective, cuts[other], masses[other]) - union)
        if gain > best_gain or best < 0:
            best, best_gain, best_pull = other, gain, pull
    return best, best_gain, best_pull


@subroutine
def _join(parts: _Parts, small: int, large: int, between: float) -> None:
    owners, ring, sizes, cuts, masses, arcs, _, _ = parts
    u = small
    for _ in range(sizes[small]):
        owners[u] = large
        u = ring[u]
    ring[small], ring[large] = ring[large], ring[small]
    sizes[large] += sizes[small]
    cuts[large] += cuts[small] - 2 * between
    masses[large] += masses[small]
    arcs[large] += arcs[small]
