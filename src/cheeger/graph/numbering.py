"""From two columns of vertex names to positions. Integers are put in order, other names in order of appearance."""

from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from cheeger.graph.csr import INDEX
from cheeger.graph.names import as_array
from cheeger.runtime.bytes import word_at
from cheeger.runtime.jit import inlined, kernel, signed
from cheeger.runtime.prefetch import prefetch
from cheeger.runtime.threads import run_all

_STEP = 1 << 15  # Names per kernel call. The table has room for them all to be new.
_AHEAD = 32  # How many names ahead the table is prefetched.
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)


class Numbered(NamedTuple):
    """The two ends of each edge, as positions in `names`."""

    sources: np.ndarray
    targets: np.ndarray
    names: Any


class Spans(NamedTuple):
    """Byte strings that lie in one array, with at least eight bytes after the last."""

    text: np.ndarray  # uint8
    starts: np.ndarray  # uint64
    stops: np.ndarray  # uint64

    def take(self, which: Any) -> "Spans":
        return Spans(self.text, self.starts[which], self.stops[which])


class Dictionary:
    """Numbers byte strings in order of appearance, in a hash table with linear probing.

    A string is kept as a record of 64-bit words: its length and number, then its bytes. A slot holds the upper half
    of a hash, and where the record begins.
    """

    def __init__(self) -> None:
        self._slots = np.zeros(0, np.uint64)
        self._records = np.zeros(1, np.uint64)
        self._sizes = np.array([0, 1])  # The number of strings, and the words that are in use.

    def __len__(self) -> int:
        return int(self._sizes[0])

    def number(self, spans: Spans) -> np.ndarray:
        """Return the number of each string, and keep those that are new."""
        numbers = np.empty(len(spans.starts), INDEX)
        for start in range(0, len(numbers), _STEP):
            text, starts, stops = spans.take(slice(start, start + _STEP))
            hashes = np.empty(len(starts), np.uint64)
            self._reserve(len(starts), _hash(text, starts, stops, hashes))
            _look_up(text, starts, stops, hashes, self._slots, self._records, self._sizes, numbers[start:])
        return numbers

    def strings(self) -> Spans:
        """Return the distinct strings, in the order of their numbers."""
        starts, stops = np.empty((2, len(self)), np.uint64)
        _locate(self._records, starts, stops)
        return Spans(self._records.view(np.uint8), starts, stops)

    def _reserve(self, strings: int, words: int) -> None:
        if 2 * (len(self) + strings) > len(self._slots):
            old = self._slots
            self._slots = np.full(1 << (5 * (len(self) + strings)).bit_length(), 0, np.uint64)
            _rehash(old, self._slots)
        if self._sizes[1] + words >= len(self._records):
            old = self._records[: self._sizes[1]]
            self._records = np.empty(8 * (len(old) + words), np.uint64)  # Pages that stay unused cost nothing.
            self._records[: len(old)] = old


def number_integers(sources: np.ndarray, targets: np.ndarray) -> Numbered:
    if len(sources) and min(sources.min(), targets.min()) >= 0:
        largest = int(max(sources.max(), targets.max()))
        if largest < 16 * len(sources):
            present = np.zeros(largest + 1, bool)
            run_all(lambda ends: present.__setitem__(ends, True), (sources, targets))
            if present.all():
                return Numbered(sources, targets, np.arange(largest + 1))
            sources, targets = run_all((np.cumsum(present, dtype=INDEX) - INDEX(1)).take, (sources, targets))
            return Numbered(sources, targets, np.flatnonzero(present))
    return in_order(by_appearance(sources, targets))


def in_order(ends: Numbered) -> Numbered:
    """Sort the names, and merge those that are equal."""
    names, rank = np.unique(ends.names, return_inverse=True)
    sources, targets = run_all(rank.astype(INDEX).take, ends[:2])
    return Numbered(sources, targets, names)


def by_appearance(sources: np.ndarray, targets: np.ndarray) -> Numbered:
    """Number 64-bit integers."""
    dictionary = Dictionary()
    ends = np.empty((2, len(sources)), INDEX)
    keys = np.zeros((min(_STEP, len(sources)) + 1, 2), np.int64)
    bounds = np.arange(0, keys.nbytes, 8, dtype=np.uint64)
    for start in range(0, len(sources), _STEP):
        size = min(_STEP, len(sources) - start)
        keys[:size, 0] = sources[start : start + size]
        keys[:size, 1] = targets[start : start + size]
        spans = Spans(keys.ravel().view(np.uint8), bounds[: 2 * size], bounds[1 : 2 * size + 1])
        ends[:, start : start + size] = dictionary.number(spans).reshape(size, 2).T
    text, starts, _ = dictionary.strings()
    return Numbered(ends[0], ends[1], text.view(np.int64)[starts // 8])


def number_objects(sources: list[Any], targets: list[Any]) -> Numbered:
    names = dict.fromkeys(chain.from_iterable(zip(sources, targets, strict=True)))
    position = dict(zip(names, count(), strict=False)).__getitem__
    ends = [np.fromiter(map(position, end), INDEX, len(end)) for end in (sources, targets)]
    return Numbered(ends[0], ends[1], as_array(names))


@inlined
def _word(text: np.ndarray, offset: np.uint64, stop: np.uint64) -> np.uint64:
    """Return the eight bytes at `offset`, with zeros for those from `stop` on."""
    spare_bits = np.uint64(64) - np.uint64(8) * min(stop - offset, np.uint64(8))
    return word_at(text, offset) & (~np.uint64(0) >> spare_bits)


@kernel
def _hash(text: np.ndarray, starts: np.ndarray, stops: np.ndarray, hashes: np.ndarray) -> int:
    """Fill `hashes`, and return how many words the strings' records would take."""
    size = len(starts)
    for i in range(len(starts)):
        offset = starts[i]
        code = stops[i] - offset
        while offset < stops[i]:
            code = (code ^ _word(text, offset, stops[i])) * _ODD
            code ^= code >> _HALF
            offset += np.uint64(8)
            size += 1
        hashes[i] = (code * _ODD) >> _HALF
    return size


@kernel
def _look_up(
    text: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    hashes: np.ndarray,
    slots: np.ndarray,
    records: np.ndarray,
    sizes: np.ndarray,
    numbers: np.ndarray,
) -> None:
    one = np.uint64(1)
    mask = np.uint64(len(slots) - 1)
    for i in range(len(starts)):
        if i + 2 * _AHEAD < len(starts):
            prefetch(slots, hashes[i + 2 * _AHEAD] & mask)
            later = slots[hashes[i + _AHEAD] & mask] & _LOW_HALF
            prefetch(records, later)
            prefetch(records, later + np.uint64(2))  # The record may go on in the next cache line.
        start = starts[i]
        stop = stops[i]
        slot = hashes[i] & mask
        while slots[slot]:
            head = slots[slot] & _LOW_HALF
            if slots[slot] >> _HALF == hashes[i] and _holds(records, head, text, start, stop):
                break
            slot = (slot + one) & mask
        else:
            head = np.uint64(sizes[1])
            slots[slot] = hashes[i] << _HALF | head
            records[head] = (stop - start) << _HALF | np.uint64(sizes[0])
            end = head + one
            while start < stop:
                records[end] = _word(text, start, stop)
                start += np.uint64(8)
                end += one
            sizes[0] += 1
            sizes[1] = end
        numbers[i] = records[head] & _LOW_HALF


@inlined
def _holds(records: np.ndarray, head: np.uint64, text: np.ndarray, start: np.uint64, stop: np.uint64) -> bool:
    same = records[head] >> _HALF == stop - start
    while same and start < stop:
        head += np.uint64(1)
        same = records[head] == _word(text, start, stop)
        start += np.uint64(8)
    return same


@kernel
def _rehash(old: np.ndarray, slots: np.ndarray) -> None:
    mask = np.uint64(len(slots) - 1)
    for i in range(len(old)):
        if old[i]:
            slot = (old[i] >> _HALF) & mask
            while slots[slot]:
                slot = (slot + np.uint64(1)) & mask
            slots[slot] = old[i]


@kernel
def _locate(records: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> None:
    head = 1
    for i in range(len(starts)):
        length = signed(records[head] >> _HALF)
        starts[i] = 8 * (head + 1)
        stops[i] = 8 * (head + 1) + length
        head += 1 + (length + 7) // 8
