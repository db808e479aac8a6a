"""Tables that we write, and that spreadsheets open without running anything."""

import gzip
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from cheeger.io.atomic import replacing
from cheeger.io.forks import fork_safe
from cheeger.io.suffixes import TABLES, format_of, is_compressed, require_format

_FORMULA = r"'*[=+\-@\t\r]"
_NUMBER = r"-[0-9]+(\.[0-9]+)?"


def escaped(texts: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would take for a formula. `unescaped` undoes it."""
    return texts.zip_with(~texts.str.contains(f"^{_FORMULA}") | texts.str.contains(f"^{_NUMBER}$"), "'" + texts)


def unescaped(texts: pl.Series) -> pl.Series:
    return texts.str.replace(f"^'({_FORMULA})", "$1") if texts.dtype == pl.String else texts


def write_table(columns: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write columns atomically: as Parquet or tab-separated if the extension says so, and otherwise as CSV."""
    require_format(path, TABLES)
    with replacing(path) as draft:
        _write(columns, draft)


@fork_safe
def _write(columns: Mapping[str, Any], path: Path) -> None:
    frame = pl.DataFrame([_series(title, values) for title, values in columns.items()])
    if format_of(path) == ".parquet":
        encoded = io.BytesIO()  # Polars would report a full disk as an error of its own, not as an OSError.
        frame.write_parquet(encoded)
        path.write_bytes(encoded.getbuffer())
        return
    frame = frame.with_columns(escaped(column) for column in frame if column.dtype == pl.String)
    # Without quotes, a name such as "# 1" would read back as a comment.
    remark = frame[:, 0].dtype == pl.String and frame[:, 0].str.contains(r"^\s*([#%]|//|```)").any()
    style: Any = "non_numeric" if remark else "necessary"
    separator = "\t" if format_of(path) == ".tsv" else ","
    with opened(path) as stream:
        stream.write(f"{separator.join(frame.columns)}\n".encode())
        for rows in frame.iter_slices(1 << 20):
            stream.write(rows.write_csv(include_header=False, separator=separator, quote_style=style).encode())


def opened(path: Path) -> gzip.GzipFile | BinaryIO:
    """Open a file for writing, through gzip if its name says so."""
    return gzip.GzipFile(path, "wb", compresslevel=6, mtime=0) if is_compressed(path) else path.open("wb")


def _series(title: str, values: Any) -> pl.Series:
    array = np.asarray(values)
    if array.dtype != object:
        return pl.Series(title, array)
    return pl.Series(title, [None if value is None else str(value) for value in array.tolist()], pl.String)
