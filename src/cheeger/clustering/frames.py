"""What results share: columns that become data frames, and a summary with a table that prints."""

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from cheeger.clustering.summary import ClusterTable
from cheeger.runtime.extras import require

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class Tabular(ABC):
    """A result that is one table."""

    @abstractmethod
    def columns(self) -> dict[str, np.ndarray]:
        """Return the whole table as named arrays."""

    @abstractmethod
    def summary_lines(self) -> list[str]:
        """Return the sentences above the table."""

    @abstractmethod
    def table(self) -> ClusterTable:
        """Return the rows that are printed."""

    def to_pandas(self) -> "pd.DataFrame":
        """Return a pandas frame of the `columns`."""
        return pandas_frame(self.columns())

    def to_polars(self) -> "pl.DataFrame":
        """Return a Polars frame of the `columns`."""
        return polars_frame(self.columns())

    def __repr__(self) -> str:
        return as_text(self.summary_lines(), self.table())

    def _repr_html_(self) -> str:
        return as_html(self.summary_lines(), self.table())


def pandas_frame(columns: Mapping[str, np.ndarray]) -> "pd.DataFrame":
    return require("pandas", "to_pandas").DataFrame(columns)


def polars_frame(columns: Mapping[str, np.ndarray]) -> "pl.DataFrame":
    import polars as pl

    def series(values: np.ndarray) -> pl.Series:
        if values.dtype != object:
            return pl.Series(values, nan_to_null=True)
        kinds = set(map(type, values)) - {type(None)}
        if not kinds:
            return pl.Series(values.tolist(), dtype=pl.String)
        plain = len(kinds) == 1 and issubclass(kinds.pop(), str | int | float)
        return pl.Series(values.tolist(), dtype=None if plain else pl.Object)

    return pl.DataFrame({name: series(values) for name, values in columns.items()})


def as_text(lines: list[str], table: ClusterTable) -> str:
    return "\n".join([*lines, "", table.to_text()] if table.rows else lines)


def as_html(lines: list[str], table: ClusterTable) -> str:
    first, *rest = map(html.escape, lines)
    text = "<br>".join([f"<b>{first}</b>", *rest])
    # The two classes stop notebooks from reading "$" in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{text}</p>{table.to_html() if table.rows else ""}</div>'
