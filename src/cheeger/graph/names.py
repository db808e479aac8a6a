"""Vertex names, and the way back from a name to a position."""

import contextlib
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from cheeger.graph.wording import examples

INTEGER_TEXT = r"0|-?[1-9][0-9]{0,18}"
_INTEGER = re.compile(INTEGER_TEXT)
_FLOAT = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.0+|(\.[0-9]+)?[eE]\+0?[0-9])")


def as_array(values: Iterable[Any]) -> np.ndarray:
    """Return an array of integers if all values are integers. Others stay as they are: no number becomes text."""
    if hasattr(values, "__array__") and not str(getattr(values, "dtype", "")).endswith("Int128"):  # NumPy has none.
        array = np.asarray(values)
        # A data frame's integers turn into floats when one is missing, which would merge large ones.
        if array.dtype.kind not in ("Of" if hasattr(values, "to_list") else "O"):
            return array.astype(object) if array.dtype.kind in "UT" else array
    items = values.to_list() if hasattr(values, "to_list") else list(values)
    if all(issubclass(kind, int | np.integer) and kind is not bool for kind in set(map(type, items))):
        with contextlib.suppress(OverflowError):
            return np.fromiter(items, np.int64, len(items))
    return np.fromiter(items, object, len(items))


def as_names(names: Iterable[Hashable]) -> np.ndarray:
    """Return distinct names as a new array: of integers if all are integers, otherwise of the objects as given."""
    array = as_array(names)
    if array.dtype.kind != "i" or array.ndim != 1:
        array = as_array(array.tolist()) if array.dtype.kind != "O" else array.copy()
    if array.dtype.kind == "i":
        array = array.astype(np.int64)
        ordered = np.sort(array)
        distinct = bool((ordered[1:] != ordered[:-1]).all())
    else:
        distinct = len(set(array.tolist())) == len(array)
    if not distinct:
        raise ValueError(f"vertex names must be distinct, but {Counter(array.tolist()).most_common(1)[0][0]!r} repeats")
    return array


def is_integer_text(text: str) -> bool:
    """Whether `text` is an integer that prints back as written, as "7" does and "007" does not."""
    return _INTEGER.fullmatch(text) is not None and -(2**63) <= int(text) < 2**63


def _tidied(name: Hashable) -> str:
    """Undo what other programs do to a name: outer spaces, accents stored apart, and 7 written as 7.0 or 7e+00."""
    text = str(name).strip()
    if ("." in text or "+" in text) and _FLOAT.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    return unicodedata.normalize("NFC", text)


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
    def _by_text(self) -> dict[Hashable, int]:
        if set(map(type, self._by_name)) == {str}:
            return self._by_name
        return {str(name): position for name, position in self._by_name.items()}

    @cached_property
    def _by_tidied(self) -> dict[str, int]:
        """The few names that tidying changes. `_by_text` has the others."""
        return {tidy: position for text, position in self._by_text.items() if (tidy := _tidied(text)) != text}

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        assert self._names is not None
        order = np.argsort(self._names, kind="stable")
        return self._names[order], order

    def positions(self, names: Iterable[Hashable]) -> np.ndarray:
        """Return the position of each name, or -1 where the graph has no such vertex."""
        names = as_array(names)
        positions = self.exact_positions(names)
        if names.dtype.kind == "i" and (self._names is None or self._names.dtype.kind == "i"):
            return positions
        if len(misses := np.flatnonzero(positions < 0)):
            positions[misses] = [self._by_text.get(str(name), -1) for name in names[misses].tolist()]
        if len(misses := np.flatnonzero(positions < 0)):
            positions[misses] = [
                self._by_text.get(tidy, self._by_tidied.get(tidy, -1)) for tidy in map(_tidied, names[misses].tolist())
            ]
        return positions

    def exact_positions(self, names: Iterable[Hashable]) -> np.ndarray:
        """Like `positions`, but a name must be equal to the vertex's own."""
        names = as_array(names)
        if names.dtype.kind == "i" and self._names is None:
            return np.where((names >= 0) & (names < self._n), names.astype(np.int64), -1)
        if names.dtype.kind == "i" and self._names is not None and self._names.dtype.kind == "i":
            ordered, order = self._sorted
            slots = np.minimum(np.searchsorted(ordered, names.astype(np.int64)), self._n - 1)
            return np.where(ordered[slots] == names, order[slots], -1)
        return np.fromiter(map(self._by_name.get, names.tolist(), repeat(-1)), np.int64, len(names))

    def known_positions(self, names: Iterable[Hashable], argument: str) -> np.ndarray:
        """Return the position of each name, or raise `ValueError` for those that the graph lacks."""
        names = as_array(names)
        positions = self.positions(names)
        if (positions < 0).any():
            unknown = examples(names[positions < 0].tolist())
            raise ValueError(f"unknown vertex in {argument}: {unknown}; use names from the graph")
        return positions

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
        positions = self.known_positions(members, argument)
        vertices = np.unique(positions)
        if len(positions) == self._n > 2 and len(vertices) <= 2:
            raise ValueError(f"{argument} looks like a mask of numbers; convert it to booleans, or give vertex names")
        return vertices
