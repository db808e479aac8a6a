"""From two columns of vertex names to positions. Integers are put in order, other names in order of appearance."""

from itertools import chain, count
from typing import Any

import numpy as np

from cheeger.graph.csr import INDEX
from cheeger.graph.names import as_array
from cheeger.runtime.jit import kernel
from cheeger.runtime.threads import run_all

Numbered = tuple[np.ndarray, np.ndarray, Any]  # The sources' and the targets' positions, and the names.

_STEP = 1 << 22  # Rows per kernel call, so that Ctrl-C is heard.


def number_integers(sources: np.ndarray, targets: np.ndarray) -> Numbered:
    if len(sources) and min(sources.min(), targets.min()) >= 0:
        largest = int(max(sources.max(), targets.max()))
        if largest < 16 * len(sources):
            present = np.zeros(largest + 1, bool)
            run_all(lambda ends: present.__setitem__(ends, True), (sources, targets))
            if present.all():
                return sources, targets, np.arange(largest + 1)
            sources, targets = run_all((np.cumsum(present, dtype=INDEX) - INDEX(1)).take, (sources, targets))
            return sources, targets, np.flatnonzero(present)
    ends, names = _distinct(sources, targets)
    names, rank = np.unique(names, return_inverse=True)
    return rank[ends[0]], rank[ends[1]], names


def number_codes(sources: np.ndarray, targets: np.ndarray, names: np.ndarray) -> Numbered:
    """Take positions in `names`, which are in some other order."""
    ends, codes = _distinct(sources, targets)
    return ends[0], ends[1], names[codes]


def number_texts(sources: Any, targets: Any) -> Numbered:
    """Take two Polars string Series, and return the names as one."""
    import polars as pl

    for seed in count():
        # Numbering 64-bit hashes is several times as fast as Polars' categories. A collision gets another seed.
        frame = pl.DataFrame({"sources": sources, "targets": targets})
        ends, firsts = _by_appearance(*(column.to_numpy(writable=True) for column in frame.select(pl.all().hash(seed))))
        names = pl.concat([sources, targets]).gather((firsts >> 1) + (firsts & 1) * len(sources))
        if all(run_all(lambda side: names.gather(ends[side]).equals(frame[:, side]), (0, 1))):  # noqa: B023
            break
    return ends[0], ends[1], names


def number_objects(sources: list[Any], targets: list[Any]) -> Numbered:
    names = dict.fromkeys(chain.from_iterable(zip(sources, targets, strict=True)))
    position = dict(zip(names, count(), strict=False)).__getitem__
    return np.fromiter(map(position, sources), INDEX), np.fromiter(map(position, targets), INDEX), as_array(names)


def _distinct(sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ends, firsts = _by_appearance(sources.astype(np.int64).view(np.uint64), targets.astype(np.int64).view(np.uint64))
    return ends, np.where(firsts & 1, targets[firsts >> 1], sources[firsts >> 1]).astype(np.int64)


def _by_appearance(sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each end's number (2 x rows), and for each number 2 * row + side of its first appearance."""
    ends, firsts = np.empty((2, len(sources)), INDEX), np.empty(2 * len(sources), np.int64)
    table, state, bits = np.zeros((0, 2), np.uint64), np.zeros(2, np.int64), 12
    while state[0] < len(sources):
        if 2 * state[1] >= len(table):
            bits += 2
            old, table = table, np.zeros((1 << bits, 2), np.uint64)
        else:
            old = table[:0]
        _number_keys(sources, targets, min(len(sources), state[0] + _STEP), old, table, bits, ends, firsts, state)
    return ends, firsts[: state[1]]


@kernel
def _number_keys(
    sources: np.ndarray, targets: np.ndarray, stop: int, old: np.ndarray, table: np.ndarray, bits: int,
    ends: np.ndarray, firsts: np.ndarray, state: np.ndarray,
) -> None:  # fmt: skip
    """Move `old` into `table`, of rows (key, number + 1), and go on from `state` (row, count) until it is half full."""
    mask, shift, golden = len(table) - 1, np.uint64(64 - bits), np.uint64(0x9E3779B97F4A7C15)
    for entry in range(len(old)):
        if old[entry, 1]:
            slot = np.int64(old[entry, 0] * golden >> shift)
            while table[slot, 1]:
                slot = (slot + 1) & mask
            table[slot, 0], table[slot, 1] = old[entry, 0], old[entry, 1]
    row, found = state[0], state[1]
    while row < stop and 2 * found < len(table):
        for side in range(2):
            key = targets[row] if side else sources[row]
            slot = np.int64(key * golden >> shift)
            while table[slot, 1] and table[slot, 0] != key:
                slot = (slot + 1) & mask
            if not table[slot, 1]:
                firsts[found] = 2 * row + side
                found += 1
                table[slot, 0], table[slot, 1] = key, found
            ends[side, row] = table[slot, 1] - np.uint64(1)
        row += 1
    state[0], state[1] = row, found
