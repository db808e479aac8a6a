"""Parquet, Excel workbooks and NumPy's files."""

import io
import zipfile

import numpy as np
import polars as pl
import scipy.sparse as sp

from cheeger.graph.edges import Edges, require_weights
from cheeger.graph.foreign import table_edges
from cheeger.graph.wording import examples
from cheeger.io.source import Options, Source
from cheeger.runtime.extras import require
from cheeger.runtime.limits import require_graph_size, require_memory


def parquet_frame(source: Source) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(io.BytesIO(source.data))
        require_memory(
            8 * len(scan.collect_schema()) * scan.select(pl.len()).collect().item(), f"reading {source.name}"
        )
        return scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise source.error(None, f"this is not a whole Parquet file ({str(error).splitlines()[0]})") from None


def read_parquet(source: Source, options: Options) -> Edges:
    frame = parquet_frame(source).drop("__index_level_0__", strict=False)
    return table_edges(frame.columns, frame.get_columns(), options.source, options.target, options.weight)


def is_workbook(source: Source) -> bool:
    zipped = source.data.startswith(b"PK\x03\x04") and (
        b"xl/workbook" in source.data or source.suffix in (".xlsx", ".ods")
    )
    return zipped or source.data.startswith(b"\xd0\xcf\x11\xe0")


def sheet_as_csv(source: Source, sheet: str | None) -> Source:
    """Return a worksheet as comma-separated text, a line per row, so that it is understood as any other table is."""
    fastexcel = require("fastexcel", f"reading {source.name}")
    _require_room_to_unzip(source)
    try:
        book = fastexcel.read_excel(source.data)
        if sheet is not None and sheet not in book.sheet_names:
            raise source.error(None, f"there is no sheet {sheet!r}, only {examples(book.sheet_names)}")
        names = [sheet] if sheet else [name for name in book.sheet_names if "edge" in name.lower()] or book.sheet_names
        sheets = {name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names}
        filled = [name for name in sheets if sheets[name].height and sheets[name].width > 1] or names[:1]
        if len(filled) > 1:
            raise source.error(
                None, f"the sheets {examples(filled)} all hold tables; pass sheet={filled[0]!r} or another"
            )
        texts = sheets[filled[0]].to_polars()
        numbers = book.load_sheet(filled[0], header_row=None, skip_rows=0, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        raise source.error(None, f"this is not a whole workbook ({str(error).splitlines()[0]})") from None
    # fastexcel rounds a number to nine decimals when it makes text of it.
    columns = [
        number.cast(pl.String).zip_with((text.cast(pl.Float64, strict=False) != number).fill_null(False), text)
        for text, number in zip(texts, numbers, strict=True)
    ]
    return Source(source.name, pl.DataFrame(columns).write_csv(include_header=False).encode())


def read_numpy(source: Source, options: Options) -> Edges:
    """Read what `scipy.sparse.save_npz` wrote, or a dense matrix from `numpy.save` or `numpy.savez`."""
    _require_room_to_unzip(source)
    try:
        stored = np.load(io.BytesIO(source.data), allow_pickle=False)
        arrays = {"": stored} if isinstance(stored, np.ndarray) else stored
        if "format" in arrays:
            require_graph_size(int(max(arrays["shape"])), 0)
            matrix = sp.load_npz(io.BytesIO(source.data))
            if hasattr(matrix, "check_format"):
                matrix.check_format()
        elif len(arrays) == 1:
            (matrix,) = arrays.values()
        else:
            raise ValueError(f"it holds the arrays {examples(list(arrays))}")
    except (ValueError, KeyError, OSError, EOFError, NotImplementedError, zipfile.BadZipFile) as error:
        raise source.error(None, f"expected a matrix from scipy.sparse.save_npz or numpy.save: {error}") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise source.error(
            None, f"expected a square matrix of real weights, got {matrix.dtype} of shape {matrix.shape}"
        )
    entries = sp.coo_array(matrix.astype(np.float64))
    weights = None
    if options.weight is False:
        entries.eliminate_zeros()
    else:
        weights = require_weights(entries.data, lambda i: f"edge ({entries.row[i]}, {entries.col[i]})")
    return Edges(entries.row, entries.col, weights, np.arange(matrix.shape[0]), ["Read an adjacency matrix."])


def _require_room_to_unzip(source: Source) -> None:
    if source.data.startswith(b"PK\x03\x04"):
        try:
            members = zipfile.ZipFile(io.BytesIO(source.data)).infolist()
        except zipfile.BadZipFile:
            raise source.error(None, "the file is damaged or cut short") from None
        require_memory(2 * sum(member.file_size for member in members), f"unpacking {source.name}")
