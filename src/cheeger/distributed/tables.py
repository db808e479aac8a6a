"""Parquet tables, read a chunk at a time."""

import errno
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from cheeger.distributed.storage import locate
from cheeger.graph.wording import examples
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table.base import KEY_JOINER, SAMPLE, Column, rounded_id
from cheeger.io.table.columns import edge_columns
from cheeger.io.table.frame import FrameTable
from cheeger.io.table.label_columns import label_columns
from cheeger.io.table.parquet import parquet_table, stored_indexes
from cheeger.io.weights import CONVERSIONS, conversion_note, require_convertible

_SAMPLE_ROWS = 2000


class Share(NamedTuple):
    """What one task reads."""

    path: str
    row_groups: list[int]
    chunk_rows: int


class Field(NamedTuple):
    """Where one of our columns comes from. Several of the table's, or a prefix, make a name in text."""

    titles: list[str]
    type: pl.DataType
    prefix: str = ""

    def of(self, chunk: pl.DataFrame, place: str) -> pl.Series:
        if len(self.titles) == 1 and not self.prefix:
            return chunk[self.titles[0]]
        parts = pl.DataFrame([as_names(chunk[title], pl.String(), place) for title in self.titles])
        return self.prefix + parts.select(pl.concat_str(pl.all(), separator=KEY_JOINER)).to_series()


@dataclass(frozen=True)
class Table:
    """A Parquet file, a folder of them, or those that match a pattern."""

    place: str
    filesystem: Any
    files: list[str]
    schema: pl.Schema

    @classmethod
    def find(cls, location: str | os.PathLike[str]) -> "Table":
        filesystem, root = locate(place := os.fspath(location))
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

    def first_rows(self) -> FrameTable:
        """Return what the rules for choosing columns need to see."""
        for path in self.files:
            with self.filesystem.open(path, "rb") as file:
                parquet = _parquet(file, path)
                batch = next(parquet.iter_batches(SAMPLE, use_threads=False), None)
                if batch is not None and parquet.schema_arrow.names == self.schema.names():
                    indexes = stored_indexes((parquet.schema_arrow.metadata or {}).get(b"pandas"))
                    return parquet_table(pl.DataFrame(batch), indexes)
        raise ValueError("the table has no rows")

    def field(self, key: Sequence[Column], prefix: str = "") -> Field:
        titles = [self.schema.names()[column.position] for column in key]
        return Field(titles, pl.String() if prefix or len(key) > 1 else self.schema[titles[0]], prefix)


def choose_edge_fields(edges: Table, options: Options) -> tuple[dict[str, Field], list[str]]:
    """Return the fields u, v and perhaps weight, and notes."""
    with Source(edges.place, b"").blamed():
        chosen = edge_columns(edges.first_rows(), options)
        if chosen.doubt:  # No process sees all the names, to tell whether it matters.
            raise chosen.doubt
        require_convertible(chosen.weight is not None, options)
    prefixes = chosen.prefixes if options.bipartite else ["", ""]
    edge_fields = {"u": edges.field(chosen.source, prefixes[0]), "v": edges.field(chosen.target, prefixes[1])}
    if chosen.weight is not None:
        edge_fields["weight"] = edges.field([chosen.weight])
    conversion = [conversion_note(options.weights_are)] if options.weights_are in CONVERSIONS else []
    return edge_fields, [*chosen.notes, *conversion]


def choose_label_fields(labels: Table, source: Field, options: Options) -> tuple[dict[str, Field], str]:
    """Return the fields vertex and cluster, and a note. `source` is the edges' first end."""

    def known(names: Sequence[str]) -> int:
        """Count the names that have as many parts as those of the edges."""
        return sum(name.count(KEY_JOINER) == len(source.titles) - 1 for name in names)

    with Source(labels.place, b"").blamed():
        labelled = label_columns(labels.first_rows(), options, known)
    return {"vertex": labels.field(labelled.vertex), "cluster": labels.field([labelled.cluster])}, labelled.note


@dataclass(frozen=True)
class Reader:
    """Some columns of a table's files, under our own titles."""

    filesystem: Any
    fields: dict[str, Field]
    chunk_bytes: float

    @property
    def titles(self) -> list[str]:
        return list(dict.fromkeys(title for field in self.fields.values() for title in field.titles))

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
            for batch in parquet.iter_batches(rows, groups, self.titles, use_threads=False):
                chunk = pl.DataFrame(batch)
                yield pl.DataFrame({ours: field.of(chunk, path) for ours, field in self.fields.items()})

    def _row_bytes(self, parquet: pq.ParquetFile, path: str) -> float:
        """Parquet's own sizes are those after dictionary encoding, so measure some rows."""
        if missing := [title for title in self.titles if title not in parquet.schema_arrow.names]:
            raise ValueError(f"{path} has no column {examples(missing)}; give all files of a table the same columns")
        batches = parquet.iter_batches(_SAMPLE_ROWS, columns=self.titles, use_threads=False)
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
            if len(rounded := column.filter(column.abs() >= 2 ** (24 if column.dtype == pl.Float32 else 53))):
                raise rounded_id(place, rounded[0])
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
