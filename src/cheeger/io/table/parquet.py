"""Parquet files as tables, with the index that pandas or Dask may have stored in them."""

import io
import json
import re
from collections.abc import Hashable

import polars as pl

from cheeger.io.source import Source
from cheeger.io.table.frame import FrameTable
from cheeger.runtime.limits import require_memory


def open_parquet(source: Source) -> FrameTable:
    try:
        scan = pl.scan_parquet(io.BytesIO(source.data))
        cells = len(scan.collect_schema()) * scan.select(pl.len()).collect().item()
        require_memory(8 * cells, f"reading {source.name}")
        frame = scan.collect()
        indexes = stored_indexes(pl.read_parquet_metadata(io.BytesIO(source.data)).get("pandas"))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise source.error(None, f"this is not a whole Parquet file ({str(error).splitlines()[0]})") from None
    for index in indexes:
        if isinstance(index, dict) and index.get("name"):  # pandas stores only the bounds of evenly spaced integers.
            values = pl.int_range(index["start"], index["stop"], index["step"], eager=True)
            frame = frame.with_columns(values.alias(index["name"])) if len(values) == len(frame) else frame
    return parquet_table(frame, indexes)


def stored_indexes(pandas_metadata: str | bytes | None) -> list[str | dict]:
    return json.loads(pandas_metadata or "{}").get("index_columns", [])


def parquet_table(frame: pl.DataFrame, indexes: list[str | dict]) -> FrameTable:
    unnamed = re.compile(r"__index_level_\d+__|__null_dask_index__")
    titles: list[Hashable] = ["" if unnamed.fullmatch(title) else title for title in frame.columns]
    named = [index.get("name") if isinstance(index, dict) else index for index in indexes]
    return FrameTable(titles, frame.get_columns(), [i for i, title in enumerate(titles) if title in ("", *named)])
