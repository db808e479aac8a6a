"""Greedy agglomeration: merge the two neighbouring parts whose union costs least, again and again."""

import numpy as np

from cheeger.cuts.heap import Heap, empty_heap, pop, set_key
from cheeger.cuts.objective import Objective, part_cost
from cheeger.graph.csr import LABEL, Csr
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import interruptibly


def merge_down(csr: Csr, count: int, objective: Objective) -> np.ndarray:
    """Label the vertices with `count` connected parts, or with the components if there are more of those."""
    n = csr.n
    owners = np.arange(n, dtype=LABEL)
    scratch = empty_heap(n), owners.copy(), np.ones(n, np.int64), np.zeros(n), np.empty(n + 1, LABEL)
    arguments = csr, count, objective, csr.degrees(), csr.mass.copy(), owners
    interruptibly(20 * csr.arcs, _merge, *arguments, *scratch)  # Each arc is read many times.
    return (np.cumsum(owners == np.arange(n), dtype=LABEL) - 1)[owners]


@kernel
def _merge(
    csr: Csr, count: int, objective: Objective, cuts: np.ndarray, masses: np.ndarray, owners: np.ndarray,
    heap: Heap, ring: np.ndarray, sizes: np.ndarray, pulls: np.ndarray, touched: np.ndarray,
) -> None:  # fmt: skip
    """A part's key is its best gain when last looked at; it is checked again when it surfaces."""
    indptr, indices, weights, _ = csr
    merges = 0
    for part in range(len(masses)):
        set_key(heap, part, np.inf)
    while len(masses) - merges > count and heap.items[0] > 0:
        part = pop(heap)
        if owners[part] != part:
            continue
        found, u = 0, part
        for _ in range(sizes[part]):
            for arc in range(indptr[u], indptr[u + 1]):
                other = owners[indices[arc]]
                if other != part:
                    touched[found] = other
                    found += pulls[other] == 0
                    pulls[other] += weights[arc]
            u = ring[u]
        best, best_gain, best_pull, cost = -1, -np.inf, 0.0, part_cost(objective, cuts[part], masses[part])
        for i in range(found):
            other = touched[i]
            pull, pulls[other] = pulls[other], 0.0
            union = part_cost(objective, cuts[part] + cuts[other] - 2 * pull, masses[part] + masses[other])
            gain = cost + (part_cost(objective, cuts[other], masses[other]) - union)
            if gain > best_gain or best < 0:
                best, best_gain, best_pull = other, gain, pull
        if best < 0:
            continue
        if heap.items[0] > 0 and best_gain < heap.keys[1]:
            set_key(heap, part, best_gain)
            continue
        small, large = (part, best) if sizes[part] <= sizes[best] else (best, part)
        u = small
        for _ in range(sizes[small]):
            owners[u] = large
            u = ring[u]
        ring[small], ring[large], sizes[large] = ring[large], ring[small], sizes[large] + sizes[small]
        cuts[large], masses[large] = cuts[large] + cuts[small] - 2 * best_pull, masses[large] + masses[small]
        merges += 1
        # A part that has swallowed a crumb waits: scanning it after each one would take quadratic time.
        if heap.places[large] == 0 or 8 * sizes[small] > sizes[large]:
            set_key(
                heap, large, best_gain if 8 * sizes[small] > sizes[large] else min(best_gain, heap.keys[heap.items[0]])
            )
