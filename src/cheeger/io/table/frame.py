"""A table in a pandas or Polars frame."""

import sys
from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any

import numpy as np

from cheeger.graph.names import as_array
from cheeger.graph.numbering import Numbered, by_appearance, number_integers, number_objects
from cheeger.graph.wording import quoted
from cheeger.io.table.base import SAMPLE, SAMPLE_CELLS, Column, Listed, Table, rounded_id
from cheeger.io.weights import Place, as_floats
from cheeger.runtime.threads import run_all


def frame_table(frame: Any) -> "FrameTable":
    """Take a data frame. A pandas index follows the columns, as it does in Parquet, unless it only counts the rows."""
    if not hasattr(frame, "iloc"):
        frame = frame.lazy().collect()
        return FrameTable(frame.columns, frame.get_columns())
    titles = list(frame.columns)
    series = [column for _, column in frame.items()]
    if frame.index.name is not None or not frame.index.equals(sys.modules["pandas"].RangeIndex(len(frame))):
        titles += ["" if name is None else name for name in frame.index.names]
        series += [frame.index.get_level_values(level).to_series() for level in range(frame.index.nlevels)]
    return FrameTable(titles, series, indexes=range(frame.shape[1], len(titles)))


class FrameTable(Table):
    def __init__(self, titles: list[Hashable], series: list[Any], indexes: Sequence[int] = ()) -> None:
        self.series = series
        height = min(SAMPLE, 5 + SAMPLE_CELLS // max(len(series), 1))
        columns = []
        for position, (title, values) in enumerate(zip(titles, series, strict=True)):
            unnamed = str(title).startswith("Unnamed: ")  # A stored index, as pandas reads it back.
            columns.append(
                Column(position, "" if unnamed else title, _cells(values.head(height)), unnamed or position in indexes)
            )
        super().__init__(columns, complete=not series or len(series[0]) <= height)

    def later_cells(self, column: Column) -> list[str]:
        series = self.series[column.position]
        return _cells(getattr(series, "iloc", series)[:: 1 + len(series) // SAMPLE])

    def place(self, row: int) -> str:
        return f"row {row} (counting from 0)"

    def edges(self, first: Column, second: Column, weight: Column | None) -> Listed:
        return Listed(self._ends(first, second), None if weight is None else self.numbers(weight, "weight"), [])

    def _ends(self, first: Column, second: Column) -> Numbered:
        columns = [self._full(first), self._full(second)]
        if {type(column.dtype).__name__ for column in columns} <= {"String", "Categorical", "Enum"}:  # Polars
            return _number_texts(*(column.cast(str) for column in columns))
        if all(hasattr(column, "iloc") and len(column) and isinstance(column.iloc[0], str) for column in columns):
            codes, names = sys.modules["pandas"].concat(columns).factorize()
            numbered = by_appearance(*np.split(codes, 2))
            return numbered._replace(names=np.asarray(names, object)[numbered.names])
        ends = [self.names(first), self.names(second)]
        if all(end.dtype.kind in "iu" and end.max(initial=0) < 2**63 for end in ends):
            return number_integers(*(end.astype(np.int64, copy=False) for end in ends))
        if sum(isinstance(end[0], str) for end in ends) == 1 and set(map(str, ends[0])) & set(map(str, ends[1])):
            raise ValueError("one end's column holds numbers and the other the same names as text; give both one type")
        return number_objects(ends[0].tolist(), ends[1].tolist())

    def names(self, column: Column) -> np.ndarray:
        return whole_floats(self._full(column), self.place)

    def clusters(self, column: Column) -> Any:
        return self.series[column.position]

    def numbers(self, column: Column, what: str) -> np.ndarray:
        return as_floats(self._full(column), self.place, what)

    def entries(self, columns: list[Column]) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        matrix = np.zeros((len(columns), len(self.series[0])))
        for numbers, column in zip(matrix, columns, strict=True):
            series = self.series[column.position]
            given = np.flatnonzero(~_missing(series))
            numbers[given] = as_floats(np.asarray(series)[given], lambda _: f"column {column}", "entry")  # noqa: B023
        rows, positions = matrix.T.nonzero()
        return matrix.shape[1], rows, positions, matrix[positions, rows]

    def _full(self, column: Column) -> Any:
        series = self.series[column.position]
        if (missing := _missing(series)).any():
            where = self.place(int(missing.argmax()))
            raise ValueError(f"{where} has no value, or NaN, in column {quoted(column.choice)}; fill it or drop it")
        return series


def whole_floats(values: Any, place: Place) -> np.ndarray:
    """Return names as an array. Integers become floats in a column with a gap or beside weights; this undoes it."""
    names = as_array(values)
    if len(names) and (names.dtype.kind == "f" or (isinstance(names[0], float) and set(map(type, names)) == {float})):
        floats = names.astype(np.float64)
        exact = 2**24 if "32" in str(getattr(values, "dtype", "")) else 2**53
        if len(rounded := np.flatnonzero(~(np.abs(floats) < exact))):
            raise rounded_id(place(rounded[0]), floats[rounded[0]])
        if (floats == np.floor(floats)).all():
            return floats.astype(np.int64)
    return names


def _cells(series: Any) -> list[str]:
    return ["" if absent else str(cell) for cell, absent in zip(series.to_list(), _missing(series), strict=True)]


def _missing(series: Any) -> np.ndarray:
    if hasattr(series, "isna"):
        return series.isna().to_numpy()
    return (series.fill_nan(None) if series.dtype.is_float() else series).is_null().to_numpy()


def _number_texts(sources: Any, targets: Any) -> Numbered:
    """Number two Polars columns by their hashes, which is several times as fast as Polars' categories."""
    columns = [sources, targets]
    for seed in count():  # A collision gets another seed.
        ends = by_appearance(*(column.hash(seed).to_numpy().view(np.int64) for column in columns))
        rows = np.empty(len(ends.names), np.uint32)  # For each name, a row that has it.
        rows[ends.sources] = np.arange(len(sources), dtype=np.uint32)
        rows[ends.targets] = np.arange(len(sources), 2 * len(sources), dtype=np.uint32)
        names = sources.clone().append(targets).gather(rows)
        if all(run_all(lambda side: names.gather(ends[side]).equals(columns[side]), (0, 1))):  # noqa: B023
            break
    return ends._replace(names=names.to_numpy())
