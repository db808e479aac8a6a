"""The shuffle: rows pass from one stage to the next through files, so a task holds one chunk and can be run again."""

import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa


@dataclass(frozen=True)
class Exchange:
    """A file holds an Arrow stream per bucket, then their offsets. Its name is new, so a task may safely run twice."""

    filesystem: Any
    folder: str
    buckets: int
    chunk_bytes: float

    def scatter(self, rows: pl.DataFrame, *keys: str) -> list[str]:
        """Write `rows` so that equal keys share a bucket. Return the path in a list, which is empty without rows."""
        if rows.is_empty():
            return []
        return [self.deal(rows, self.buckets_of(rows, *keys))]

    def buckets_of(self, rows: pl.DataFrame, *keys: str) -> np.ndarray:
        hashes = rows.select(pl.struct(keys).hash() if len(keys) > 1 else pl.col(keys).hash()).to_series()
        return (hashes % self.buckets).to_numpy()

    def deal(self, rows: pl.DataFrame, buckets: np.ndarray) -> str:
        """Write each row to its bucket, where the rows keep their order. Return the path."""
        buckets = buckets.astype(np.min_scalar_type(self.buckets))
        ends = np.bincount(buckets, minlength=self.buckets).cumsum().tolist()
        # In the oldest layout a slice of text carries only its own bytes.
        table = rows[buckets.argsort(kind="stable")].to_arrow(compat_level=pl.CompatLevel.oldest())
        batch = pa.record_batch([column.combine_chunks() for column in table.columns], schema=table.schema)
        with self.filesystem.open(path := self._new_path("rows"), "wb") as file:
            offsets = [0]
            for start, stop in pairwise([0, *ends]):
                file.write(batch.schema.serialize())
                file.write(batch.slice(start, stop - start).serialize())
                offsets.append(file.tell())
            file.write(np.array(offsets, "<i8").tobytes())
        return path

    def gather(self, paths: list[str], bucket: int) -> Iterator[pl.DataFrame]:
        """Yield the rows of one bucket, a chunk at a time."""
        batches, size = [], 0
        for position, path in enumerate(paths, 1):
            with self.filesystem.open(path, "rb", cache_type="none") as file:
                file.seek(8 * (bucket - self.buckets - 1), os.SEEK_END)
                start, stop = np.frombuffer(file.read(16), "<i8").tolist()
                file.seek(start)
                batches.append(pa.ipc.open_stream(file.read(stop - start)).read_next_batch())
            size += batches[-1].nbytes
            if size >= self.chunk_bytes or position == len(paths):
                chunk, batches, size = pl.DataFrame(pa.Table.from_batches(batches)), [], 0
                yield chunk

    def collect(self, paths: list[str], bucket: int) -> pl.DataFrame:
        """Return all the rows of one bucket, in the order of `paths`."""
        return pl.concat(self.gather(paths, bucket), rechunk=True)

    def keep(self, rows: pl.DataFrame) -> str:
        """Write rows that a later task will `fetch` whole, and return their path."""
        with self.filesystem.open(path := self._new_path("kept"), "wb") as file:
            rows.write_ipc(file)
        return path

    def fetch(self, path: str) -> pl.DataFrame:
        return pl.read_ipc(self.filesystem.cat_file(path))

    def publish(self, rows: pl.DataFrame) -> str:
        """Write a part of the output, and return its path."""
        with self.filesystem.open(path := self._new_path("parquet"), "wb") as file:
            rows.write_parquet(file)
        return path

    def discard(self, paths: list[str]) -> None:
        if paths:
            self.filesystem.rm(paths)

    def _new_path(self, suffix: str) -> str:
        if not self.filesystem.isdir(self.folder):
            raise ValueError(f"a worker cannot see {self.folder}; put the output on storage that all workers share")
        return f"{self.folder}/{uuid.uuid4().hex}.{suffix}"
