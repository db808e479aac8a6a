"""A binary max-heap of vertices whose keys can change, for kernels."""

from typing import NamedTuple

import numpy as np

from cheeger.graph.csr import INDEX
from cheeger.runtime.jit import signed, subroutine


class Heap(NamedTuple):
    """Entries sit at places 1 to `items[0]`. A vertex that is absent has place 0."""

    items: np.ndarray
    keys: np.ndarray
    places: np.ndarray


def empty_heap(n: int) -> Heap:
    return Heap(np.zeros(n + 1, INDEX), np.empty(n + 1), np.zeros(n, INDEX))


@subroutine
def set_key(heap: Heap, item: int, key: float) -> None:
    """Insert `item`, or move it to where its new key belongs."""
    items, keys, places = heap
    place = signed(places[item])
    if place == 0:
        items[0] += 1
        place = signed(items[0])
    while place > 1 and keys[place >> 1] <= key:  # The latest of equal keys comes first, which keeps a search local.
        items[place], keys[place] = items[place >> 1], keys[place >> 1]
        places[items[place]] = place
        place >>= 1
    while 2 * place <= items[0]:
        child = 2 * place
        child += child < items[0] and keys[child + 1] > keys[child]
        if keys[child] <= key:
            break
        items[place], keys[place] = items[child], keys[child]
        places[items[place]] = place
        place = child
    items[place], keys[place], places[item] = item, key, place


@subroutine
def pop(heap: Heap) -> int:
    items, keys, places = heap
    top, last, key = signed(items[1]), signed(items[items[0]]), keys[items[0]]
    items[0] -= 1
    places[top] = 0
    if last != top:
        places[last] = 1
        set_key(heap, last, key)
    return top
