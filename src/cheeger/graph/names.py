"""Vertex names, and the way back from a name to a position."""

from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np


def as_names(names: Iterable[Hashable]) -> np.ndarray:
    """Return distinct names as a new array: of integers if all are integers, otherwise of the objects as given."""
    if isinstance(names, np.ndarray) and names.dtype.kind == "i" and names.ndim == 1:
        array = names.astype(np.int64)
        ordered = np.sort(array)
        distinct = bool((ordered[1:] != ordered[:-1]).all())
    else:
        values = names.tolist() if isinstance(names, np.ndarray) else list(names)
        integers = all(_is_integer(name) and abs(int(name)) < 2**63 for name in values)
        array = np.fromiter(values, np.int64 if integers else object, len(values))
        distinct = len(set(values)) == len(values)
    if not distinct:
        raise ValueError(f"vertex names must be distinct, but {Counter(array.tolist()).most_common(1)[0][0]!r} repeats")
    return array


def _is_integer(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


class NameIndex:
    """Finds vertices by name. A name that is not found is tried as text, so that "7" from a file finds vertex 7."""

    def __init__(self, n: int, names: np.ndarray | None) -> None:
        self._n = n
        self._names = names

    @cached_property
    def _by_name(self) -> dict[Hashable, int]:
        names = range(self._n) if self._names is None else self._names.tolist()
        return dict(zip(names, range(self._n), strict=True))

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {str(name): position for name, position in self._by_name.items()}

    def positions(self, names: Iterable[Hashable]) -> np.ndarray:
        """Return the position of each name, or -1 where the graph has no such vertex."""
        if not (isinstance(names, np.ndarray) and names.dtype.kind in "iu"):
            names = names.tolist() if isinstance(names, np.ndarray) else list(names)
            if self._names is None and all(_is_integer(name) and abs(int(name)) < 2**63 for name in names):
                names = np.array(names, np.int64)
        if isinstance(names, np.ndarray) and self._names is None:
            return np.where((names >= 0) & (names < self._n), names.astype(np.int64), -1)
        lookup = self._by_name
        return np.array([lookup[x] if x in lookup else self._by_text.get(str(x), -1) for x in names], np.int64)

    def resolve(self, members: Any, argument: str) -> np.ndarray:
        """Return the sorted positions of one name, several names, or a mask of n booleans."""
        single = isinstance(members, str) or not isinstance(members, Iterable)
        if single or (isinstance(members, tuple) and self._names is not None and members in self._by_name):
            members = [members]
        elif hasattr(members, "__array__"):
            members = np.asarray(members)
            if members.ndim != 1:
                raise ValueError(f"{argument} must be vertex names or a mask, got an array of shape {members.shape}")
        else:
            members = list(members)
        if len(members) and isinstance(members[0], bool | np.bool_):
            if len(members) != self._n:
                raise ValueError(f"{argument} is a mask of {len(members)} booleans, but there are {self._n} vertices")
            return np.flatnonzero(members)
        positions = self.positions(members)
        if (positions < 0).any():
            unknown = [members[i] for i in np.flatnonzero(positions < 0)]
            shown = ", ".join(repr(x.item() if isinstance(x, np.generic) else x) for x in unknown[:5])
            more = f" and {len(unknown) - 5} more" if len(unknown) > 5 else ""
            raise ValueError(f"unknown vertex in {argument}: {shown}{more}; use names from the graph")
        vertices = np.unique(positions)
        if len(positions) == self._n > 2 and len(vertices) <= 2:
            raise ValueError(f"{argument} looks like a mask of numbers; convert it to booleans, or give vertex names")
        return vertices
