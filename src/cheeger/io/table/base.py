"""A table as the rules see it, whether it came from text, Parquet or a data frame."""

import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cheeger.graph.numbering import Numbered
from cheeger.graph.wording import examples, quoted
from cheeger.io.options import Key
from cheeger.io.table import titles

SAMPLE = 200  # The rows on which the rules decide.
SAMPLE_CELLS = 200_000  # A wide table has fewer of them.
MISSING = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>")  # In lower case; only among numbers.
KEY_JOINER = "-__-"  # Between the parts of a name that has several columns, as in Splink.

_NUMBER = re.compile(r"[-+]?((\d+([.,]\d+)*\.?|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.IGNORECASE | re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?/\d\d?/\d{2,4}.*|\d\d?:\d\d.*")
_NUMERIC_TIME = re.compile(r"[6-9]\d{8}|1\d{9}(\d{3}|\.\d+)?|(19|20)\d\d([01]\d[0-3]\d)?")  # Seconds, years or days.


class Kind(Enum):
    """What most of a column's cells are."""

    EMPTY = auto()
    INTEGER = auto()
    FRACTION = auto()
    DATE = auto()
    TEXT = auto()


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


@dataclass(frozen=True, eq=False)
class Column:
    """A column's title and first cells."""

    position: int
    title: Hashable  # "" if it has none.
    cells: Sequence[str]
    is_index: bool = False  # Whether pandas, R or Dask stored it to label the rows.

    @property
    def choice(self) -> Hashable:
        """What a user passes to choose it."""
        return self.position + 1 if self.title == "" else self.title

    def __str__(self) -> str:
        return quoted(self.choice)

    @cached_property
    def role(self) -> titles.Role:
        return titles.role(self.title)

    @cached_property
    def distinct(self) -> set[str]:
        return {cell.removesuffix(".0") for cell in self.cells if cell.lower() not in MISSING}

    @cached_property
    def numbers(self) -> np.ndarray:
        """The cells that plainly are numbers."""
        cells = (cell.replace(",", ".") for cell in self.cells if is_number(cell))
        return np.array([float(cell) for cell in cells if cell.count(".") < 2]).clip(-1e300, 1e300)

    @cached_property
    def kind(self) -> Kind:
        if not self.distinct:
            return Kind.EMPTY
        if 2 * sum(map(is_number, self.distinct)) >= len(self.distinct):
            return Kind.INTEGER if (self.numbers == np.floor(self.numbers)).all() else Kind.FRACTION
        return Kind.DATE if all(map(_DATE.fullmatch, self.distinct)) else Kind.TEXT

    @property
    def is_numeric(self) -> bool:
        return self.kind in (Kind.INTEGER, Kind.FRACTION)

    @property
    def is_unique(self) -> bool:
        return len(set(self.cells)) == len(self.cells)

    @property
    def counts_rows(self) -> bool:
        return len(self.numbers) == len(self.cells) > 2 and all(self.numbers[1:] == self.numbers[:-1] + 1)

    @property
    def looks_like_times(self) -> bool:
        return self.kind == Kind.DATE or (self.is_numeric and all(map(_NUMERIC_TIME.fullmatch, self.distinct)))


class Listed(NamedTuple):
    ends: Numbered
    weights: np.ndarray | None
    notes: list[str]  # On the spelling of names.


class Table(ABC):
    """The first rows of a table, on which the rules decide, and the means to read the columns that they choose."""

    def __init__(self, columns: list[Column], complete: bool, notes: Sequence[str] = ()) -> None:
        self.all_columns = columns
        self.columns = [column for column in columns if column.title != "" or any(column.cells)]
        self.height = len(columns[0].cells) if columns else 0
        self.complete = complete  # Whether the first rows are all that there are.
        self.notes = list(notes)

    @cached_property
    def titled(self) -> bool:
        """Whether someone chose the titles."""
        given = [column.title for column in self.columns if column.title != ""]
        return bool(given) and not titles.are_defaults(given)

    def chosen(self, key: Key, option: str) -> tuple[Column, ...]:
        """Return the columns that the user asked for, by title or by number from 1."""
        if key is None:
            return ()
        loosely = titles.plain(key)
        found = [column for column in self.columns if column.title == key]
        if not found and str(key).isdecimal():
            found = [column for column in self.all_columns if column.position + 1 == int(str(key))]
        if not found and (isinstance(key, list | tuple) or "," in str(key)):
            parts = key if isinstance(key, list | tuple) else str(key).split(",")
            return tuple(self.chosen(part, option)[0] for part in parts)
        found = found or [column for column in self.columns if loosely and titles.plain(column.title) == loosely]
        if not found:
            choices = [column.choice for column in self.columns]
            raise ValueError(f"{option}={quoted(key)} is not among the columns {examples(choices, 12)}")
        return (found[0],)

    def question(self, doubt: str, remedy: str) -> ValueError:
        """Return the error for a table that can be read in several ways."""
        shown = self.columns[:8]
        rows = [[str(column.title) for column in shown]] if any(column.title != "" for column in shown) else []
        rows += [[column.cells[row] for column in shown] for row in range(min(self.height, 2))]
        return question(doubt, remedy, rows)

    def spread(self, column: Column) -> Column:
        """Return a column with further cells from all over the table, since the first of a sorted one are alike."""
        return column if self.complete else replace(column, cells=[*column.cells, *self.later_cells(column)])

    @abstractmethod
    def later_cells(self, column: Column) -> list[str]:
        """Return about `SAMPLE` cells, evenly spaced."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Say where a row is, for an error."""

    @abstractmethod
    def edges(self, first: Column, second: Column, weight: Column | None) -> Listed:
        """Read two columns of vertex names, which are numbered together, and perhaps one of weights."""

    @abstractmethod
    def names(self, column: Column) -> Any:
        """Return a column of vertex names, with none missing."""

    @abstractmethod
    def clusters(self, column: Column) -> Any:
        """Return a column of cluster names."""

    @abstractmethod
    def numbers(self, column: Column, what: str) -> np.ndarray:
        """Return a column as floats, with none missing."""

    @abstractmethod
    def entries(self, columns: list[Column]) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        """Read columns as a matrix. Return its height, and the row, column and value of each entry but 0 and NA."""


def question(doubt: str, remedy: str, rows: Sequence[Sequence[str]]) -> ValueError:
    """Return an error that gives the options which settle a doubt, and shows the first rows."""
    shown = " ".join("[" + ", ".join(repr(cell[:24])[1:-1] for cell in row[:8]) + "]" for row in rows)
    return ValueError(f"{doubt}; pass {remedy}. The table begins {shown}")


def as_choice(key: Sequence[Column]) -> str:
    """Spell one or more columns as the value of an option."""
    return repr(key[0].choice if len(key) == 1 else ",".join(str(column.choice) for column in key))


def rounded_id(place: str, name: object) -> ValueError:
    remedy = "make the table again with its ids stored as integers or text"
    return ValueError(f"{place}: {quoted(name)} is a long id that was rounded to a float and has lost digits; {remedy}")
