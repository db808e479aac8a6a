"""Tables that we write, and that spreadsheets open without running anything."""

import gzip
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from cheeger.io.atomic import replacing

_FORMULA = r"'*[=+\-@\t\r]"
_NUMBER = r"-[0-9]+(\.[0-9]+)?"


def escaped(texts: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would take for a formula. `unescaped` undoes it."""
    return texts.zip_with(~texts.str.contains(f"^{_FORMULA}") | texts.str.contains(f"^{_NUMBER}$"), "'" + texts)


def unescaped(texts: pl.Series) -> pl.Series:
    return texts.str.replace(f"^'({_FORMULA})", "$1") if texts.dtype == pl.String else texts


def write_table(columns: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write columns atomically: as Parquet or tab-separated if the extension says so, and otherwise as CSV."""
    frame = pl.DataFrame([_series(title, values) for title, values in columns.items()])
    suffixes = os.fspath(path).lower().removesuffix(".gz")
    with replacing(path) as draft:
        if suffixes.endswith(".parquet"):
            frame.write_parquet(draft)
            return
        require_table_suffix(path)
        frame = frame.with_columns(escaped(column) for column in frame if column.dtype == pl.String)
        # Without quotes, a name such as "# 1" would read back as a comment.
        remark = frame[:, 0].dtype == pl.String and frame[:, 0].str.contains(r"^\s*([#%]|//|```)").any()
        separator = "\t" if suffixes.endswith((".tsv", ".tab")) else ","
        with (gzip.open if suffixes != os.fspath(path).lower() else open)(draft, "wb") as stream:
            stream.write(f"{separator.join(escaped(pl.Series(frame.columns)))}\n".encode())
            style: Any = "non_numeric" if remark else "necessary"
            for rows in frame.iter_slices(1 << 20):
                stream.write(rows.write_csv(include_header=False, separator=separator, quote_style=style).encode())


def require_table_suffix(path: str | os.PathLike[str]) -> None:
    """Refuse an extension that promises a format which `write_table` does not write."""
    if (suffix := os.path.splitext(path)[1].lower()) in (
        ".xlsx",
        ".xls",
        ".ods",
        ".npz",
        ".npy",
        ".html",
        ".xz",
        ".bz2",
        ".zip",
    ):
        raise ValueError(f"{os.fspath(path)}: cannot write a table as {suffix}; use .csv, .tsv or .parquet")


def _series(title: str, values: Any) -> pl.Series:
    array = np.asarray(values)
    return (
        pl.Series(title, list(map(str, array.tolist())), pl.String)
        if array.dtype == object
        else pl.Series(title, array)
    )
