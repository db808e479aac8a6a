"""Parquet tables, read a chunk at a time."""

import contextlib
import errno
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import fsspec
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from cheeger.graph.wording import examples

_SAMPLE_ROWS = 2000


class Share(NamedTuple):
    """What one task reads."""

    path: str
    row_groups: list[int]
    chunk_rows: int


@dataclass(frozen=True)
class Table:
    """A Parquet file, a folder of them, or those that match a pattern."""

    place: str
    filesystem: Any
    files: list[str]
    schema: pl.Schema

    @classmethod
    def find(cls, location: str | os.PathLike[str]) -> "Table":
        filesystem, root = fsspec.url_to_fs(place := os.fspath(location))
        if filesystem.isdir(root):  # Spark and others leave files such as _SUCCESS and .part-0.crc beside the parts.
            inner = {path: PurePosixPath(path).relative_to(root).parts for path in filesystem.find(root)}
            files = [path for path, parts in inner.items() if not any(part[0] in "._" for part in parts)]
        else:
            files = [root] if filesystem.exists(root) else filesystem.glob(root)
        if not files:
            raise FileNotFoundError(errno.ENOENT, "no Parquet file is there", place)
        with filesystem.open(min(files), "rb") as file:
            schema = pl.DataFrame(_parquet(file, min(files)).schema_arrow.empty_table()).schema
        return cls(place, filesystem, sorted(files), schema)

    def titles(self, ours: Sequence[str], positions: Sequence[int | None]) -> dict[str, str]:
        return {name: self.schema.names()[i] for name, i in zip(ours, positions, strict=True) if i is not None}

    @contextlib.contextmanager
    def named_in_errors(self) -> Iterator[pl.Schema]:
        try:
            yield self.schema
        except ValueError as error:
            raise ValueError(f"{self.place}: {error}") from None


@dataclass(frozen=True)
class Reader:
    """Some columns of a table's files, under our own titles."""

    filesystem: Any
    titles: dict[str, str]  # Ours to the table's.
    chunk_bytes: float

    def survey(self, path: str) -> tuple[float, list[Share]]:
        """Return a file's bytes once in memory, and its shares."""
        with self.filesystem.open(path, "rb") as file:
            parquet = _parquet(file, path)
            row_bytes, metadata = self._row_bytes(parquet, path), parquet.metadata
        shares: dict[int, list[int]] = {}
        rows = 0
        for group in range(metadata.num_row_groups):
            shares.setdefault(int(rows * row_bytes // self.chunk_bytes), []).append(group)
            rows += metadata.row_group(group).num_rows
        chunk_rows = max(1, int(self.chunk_bytes / row_bytes))
        return rows * row_bytes, [Share(path, groups, chunk_rows) for groups in shares.values()]

    def chunks(self, share: Share) -> Iterator[pl.DataFrame]:
        path, groups, rows = share
        with self.filesystem.open(path, "rb") as file:
            parquet = _parquet(file, path)
            for batch in parquet.iter_batches(rows, groups, list(self.titles.values()), use_threads=False):
                chunk = pl.DataFrame(batch)
                yield pl.DataFrame({ours: chunk[title] for ours, title in self.titles.items()})

    def _row_bytes(self, parquet: pq.ParquetFile, path: str) -> float:
        """Parquet's own sizes are those after dictionary encoding, so measure some rows."""
        if missing := [title for title in self.titles.values() if title not in parquet.schema_arrow.names]:
            raise ValueError(f"{path} has no column {examples(missing)}; give all files of a table the same columns")
        batches = parquet.iter_batches(_SAMPLE_ROWS, columns=list(self.titles.values()), use_threads=False)
        sample = pl.DataFrame(next(batches, None))
        texts = sample.select(pl.selectors.by_dtype(pl.String, pl.Categorical, pl.Enum, pl.Binary))
        letters = sum(
            column.cast(pl.String if column.dtype != pl.Binary else pl.Binary).estimated_size() for column in texts
        )
        return 32 + 16 * texts.width + letters / max(sample.height, 1)


def name_type(*types: pl.DataType) -> pl.DataType:
    """Return the type in which names from columns of these types are compared."""
    if all(kind.is_numeric() for kind in types):
        return pl.UInt64() if pl.UInt64 in types else pl.Int64()
    return pl.Binary() if all(kind == pl.Binary for kind in types) else pl.String()


def as_names(column: pl.Series, kind: pl.DataType, place: str) -> pl.Series:
    """Cast a column of names. Whole floats count as integers: pandas makes them of any column with a gap."""
    try:
        if column.dtype.is_float():
            column = column.fill_nan(None)
            if len(fractions := column.filter(column != column.floor())):
                raise ValueError(f"{place}: names must be whole numbers or text, got {fractions[0]}")
            column = column.cast(pl.Int64)
        return column.cast(kind)
    except pl.exceptions.PolarsError:
        raise ValueError(
            f"{place}: names of type {column.dtype} do not fit {kind}; use one type in all files"
        ) from None


def _parquet(file: Any, path: str) -> pq.ParquetFile:
    try:
        return pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    except pa.ArrowInvalid:
        raise ValueError(f"{path} is not a Parquet file; convert it, for example with Polars' sink_parquet") from None
