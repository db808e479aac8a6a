"""Tables that we write, and that spreadsheets open without running anything."""

import gzip
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cheeger.io.atomic import replacing
from cheeger.io.forks import fork_safe

_FORMULA = r"'*[=+\-@\t\r]"
_UNWRITTEN = (".xlsx", ".xls", ".ods", ".npz", ".npy", ".html", ".xz", ".bz2", ".zip")
_NUMBER = r"-[0-9]+(\.[0-9]+)?"


def escaped(texts: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would take for a formula. `unescaped` undoes it."""
    return texts.zip_with(~texts.str.contains(f"^{_FORMULA}") | texts.str.contains(f"^{_NUMBER}$"), "'" + texts)


def unescaped(texts: pl.Series) -> pl.Series:
    return texts.str.replace(f"^'({_FORMULA})", "$1") if texts.dtype == pl.String else texts


def write_table(columns: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write columns atomically: as Parquet or tab-separated if the extension says so, and otherwise as CSV."""
    require_table_suffix(path)
    with replacing(path) as draft:
        _write(columns, draft)


@fork_safe
def _write(columns: Mapping[str, Any], path: Path) -> None:
    frame, name = pl.DataFrame([_series(title, values) for title, values in columns.items()]), path.name.lower()
    if name.endswith(".parquet"):
        encoded = io.BytesIO()  # Polars would report a full disk as an error of its own, not as an OSError.
        frame.write_parquet(encoded)
        path.write_bytes(encoded.getbuffer())
        return
    frame = frame.with_columns(escaped(column) for column in frame if column.dtype == pl.String)
    # Without quotes, a name such as "# 1" would read back as a comment.
    remark = frame[:, 0].dtype == pl.String and frame[:, 0].str.contains(r"^\s*([#%]|//|```)").any()
    style: Any = "non_numeric" if remark else "necessary"
    separator = "\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ","
    with gzip.GzipFile(path, "wb", compresslevel=6, mtime=0) if name.endswith(".gz") else path.open("wb") as stream:
        stream.write(f"{separator.join(frame.columns)}\n".encode())
        for rows in frame.iter_slices(1 << 20):
            stream.write(rows.write_csv(include_header=False, separator=separator, quote_style=style).encode())


def require_table_suffix(path: str | os.PathLike[str]) -> None:
    """Refuse an extension that promises a format which `write_table` does not write."""
    if (suffix := Path(path).suffix.lower()) in _UNWRITTEN:
        raise ValueError(f"{os.fspath(path)}: cannot write a table as {suffix}; use .csv, .tsv or .parquet")


def _series(title: str, values: Any) -> pl.Series:
    array = np.asarray(values)
    return (
        pl.Series(title, list(map(str, array.tolist())), pl.String)
        if array.dtype == object
        else pl.Series(title, array)
    )
