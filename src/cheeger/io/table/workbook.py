"""Excel and OpenDocument workbooks."""

import polars as pl

from cheeger.graph.wording import examples
from cheeger.io.source import Source
from cheeger.io.table.titles import plain, words
from cheeger.runtime.extras import require

EDGE_SHEETS = ("edges", "edge", "edgelist", "edgetable")


def is_workbook(source: Source) -> bool:
    if source.data.startswith(b"PK\x03\x04"):
        return b"xl/workbook" in source.data or source.suffix in (".xlsx", ".ods")
    return source.data.startswith(b"\xd0\xcf\x11\xe0")


def sheet_as_csv(source: Source, sheet: str | None, usual: tuple[str, ...]) -> tuple[Source, str]:
    """Return a worksheet as comma-separated text, a line per row, and a note that names it.

    Without `sheet`, prefer one that has a `usual` name, or the first of those as a word in its name.
    """
    fastexcel = require("fastexcel", f"reading {source.name}")
    source.require_room_to_unzip()
    try:
        book = fastexcel.read_excel(source.data)
        if sheet is not None and sheet not in book.sheet_names:
            raise source.error(None, f"there is no sheet {sheet!r}, only {examples(book.sheet_names)}")
        preferred = [name for name in book.sheet_names if plain(name) in usual or usual[0] in words(name)]
        names = [sheet] if sheet else preferred or book.sheet_names
        sheets = {name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names}
        filled = [name for name in sheets if sheets[name].height and sheets[name].width > 1] or names[:1]
        if len(filled) > 1:
            remedy = " or ".join(f"sheet={name!r}" for name in filled[:6])
            raise source.error(None, f"several sheets hold tables; pass {remedy}")
        texts = sheets[filled[0]].to_polars()
        numbers = book.load_sheet(filled[0], header_row=None, skip_rows=0, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        raise source.error(None, f"this is not a whole workbook ({str(error).splitlines()[0]})") from None
    # fastexcel rounds a number to nine decimals when it makes text of it.
    columns = [
        number.cast(pl.String).zip_with((text.cast(pl.Float64, strict=False) != number).fill_null(False), text)
        for text, number in zip(texts, numbers, strict=True)
    ]
    data = pl.DataFrame(columns).write_csv(include_header=False).encode()
    return Source(source.name, data).text("utf-8"), f"Read the sheet {filled[0]!r}."
