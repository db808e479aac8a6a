"""A table in delimited text."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from cheeger.graph.csr import INDEX
from cheeger.graph.numbering import Dictionary, Numbered, Spans
from cheeger.graph.wording import counted, quoted
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table import titles, tokens, values
from cheeger.io.table.base import MISSING, SAMPLE, Column, Table
from cheeger.io.table.dialect import SPREADSHEET_ERRORS, find_dialect
from cheeger.io.table.header import columns_of, find_header, usual_width
from cheeger.io.table.label_columns import CountKnown
from cheeger.io.table.tokens import BLANKS, Block, Dialect, Result, Row
from cheeger.io.weights import Place
from cheeger.runtime.limits import require_memory

_MAX_COLUMNS = 100_000
_MAX_CELLS = 200_000  # In the first rows of a wide table.
_BYTES_PER_ROW = 64
_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", BLANKS: "blanks"}


def first_rows(source: Source, dialect: Dialect, start: int) -> tuple[list[Row], bool]:
    """Return the rows on which the rules decide, and whether they are all that there are."""
    rows: list[Row] = []
    cells = 0
    for row in tokens.rows(source, dialect, start, width=_MAX_COLUMNS + 1):
        if len(row.cells) > _MAX_COLUMNS:
            raise source.error(
                source.line_at(row.offset), f"the row has more than the limit of {_MAX_COLUMNS:,} fields"
            )
        if len(rows) == SAMPLE or (cells > _MAX_CELLS and len(rows) > 5):
            return rows, False
        rows.append(row)
        cells += len(row.cells)
    return rows, True


def open_text(source: Source, options: Options, known: CountKnown | None = None) -> "TextTable":
    """Find a text's separator and header."""
    dialect, start = find_dialect(source, options.separator)
    rows, complete = first_rows(source, dialect, start)
    if not rows:
        raise ValueError("the file has no rows, only comments or empty lines")
    header, body = find_header(source, dialect, rows, options, known)
    if not body:
        raise source.error(source.line_at(rows[-1].offset), "the file has a header but no rows")
    note = f"Fields are separated by {_SEPARATOR_NAMES.get(dialect.separator, repr(dialect.separator))}"
    notes = [f"{note}; line {source.line_at(header.offset)} is the header." if header else f"{note}."]
    if above := sum(row.offset < (header or body[0]).offset for row in rows):
        notes.append(f"Passed over {counted(above, 'line')} of text above the table.")
    if header and not titles.are_defaults(header.cells):
        dialect = dialect._replace(header=source.data[header.offset : source.after_line(header.offset)])
        body = [row for row in body if row.cells != header.cells] or body
    return TextTable(source, dialect, body, _titles(source, header, body), complete, notes, options.decimal)


def _titles(source: Source, header: Row | None, body: list[Row]) -> list[str] | None:
    if header is None:
        return None
    cells = [header.cells[0].lstrip("#% "), *header.cells[1:]]
    if usual_width(body) == len(cells) + 1 and all(row.cells[-1] for row in body):
        # R gives its row names no title. But "source,target" may also lack the title of a last column.
        (first,) = columns_of(body, 1)
        numbered = first.is_numeric and all(first.numbers[1:] > first.numbers[:-1])
        if first.is_unique and (numbered or source.data.startswith(b'"', header.offset) or not titles.pairs(cells)):
            return ["", *cells]
    return cells


class TextTable(Table):
    def __init__(
        self,
        source: Source,
        dialect: Dialect,
        body: list[Row],
        header: list[str] | None = None,
        complete: bool = False,
        notes: Sequence[str] = (),
        decimal: str | None = None,
    ) -> None:
        self.source = source
        self.dialect = dialect
        self.body = body
        self.decimal = decimal
        self.width = max(usual_width(body), len(header or ()))
        given = ["" if re.fullmatch(r"Unnamed: \d+", title) else title for title in header or ()]
        indexes = next((i for i, title in enumerate(given) if title), 0)  # The untitled columns in front.
        given += [""] * (self.width - len(given))
        columns = [
            Column(i, given[i], column.cells, is_index=i < indexes)
            for i, column in enumerate(columns_of(body, self.width))
        ]
        super().__init__(columns, complete, notes)

    def later_cells(self, column: Column) -> list[str]:
        return [cells[column.position] for cells in self._later_rows if len(cells) == self.width]

    @cached_property
    def _later_rows(self) -> list[list[str]]:
        offsets = np.linspace(self.body[-1].offset, len(self.source.data), SAMPLE, endpoint=False, dtype=int)
        starts = sorted(set(map(self.source.after_line, offsets.tolist())))
        lines = b"".join(self.source.data[start : self.source.after_line(start)] for start in starts)
        return tokens.first_cells(Source("", lines), self.dialect, width=self.width + 1)

    def place(self, row: int) -> str:
        for block in tokens.blocks(self.source, self.dialect, self.body[0].offset):
            if row < len(block.offsets):
                return self.source.place(self.source.line_at(block.offsets[row]))
            row -= len(block.offsets)
        return self.source.name

    def ends(self, first: Column, second: Column) -> tuple[Numbered, list[str]]:
        def number(fields: Iterator[Spans]) -> tuple[Dictionary, list[np.ndarray]]:
            dictionary = Dictionary()
            return dictionary, [dictionary.number(spans) for spans in fields]

        (dictionary, numbers), *others = self._scan([first, second], number)
        for other, later in others:
            renumbered = dictionary.number(other.strings())
            numbers += [renumbered.take(block) for block in later]
        sources, targets = (np.concatenate([block[side::2] for block in numbers], dtype=INDEX) for side in (0, 1))
        texts = values.as_texts(dictionary.strings())

        def place(number: int) -> str:
            return self.place(int(np.argmax((sources == number) | (targets == number))))

        _require_names(texts, place)
        return values.as_vertices(Numbered(sources, targets, texts), place)

    def names(self, column: Column) -> pl.Series:
        texts = self.texts(column).str.strip_chars()
        _require_names(texts, self.place)
        return texts

    def clusters(self, column: Column) -> pl.Series:
        """Among numbers, NA and its like mean unassigned and 3.0 is 3: that is how R, pandas and NumPy write them."""
        texts = self.texts(column).str.strip_chars()
        given = texts.set(texts.str.to_lowercase().is_in(MISSING), None)
        _require_names(given, self.place)
        if (integers := values.integers_if_all(given.str.replace(r"\.0+$", ""))).dtype != pl.String:
            return integers
        if given.str.contains(r"^-?\d(\.\d+)?[eE][-+]?\d+$").all():
            return given.cast(pl.Float64, strict=False)
        return texts.replace("", None).str.normalize("NFC")

    def numbers(self, column: Column, what: str) -> np.ndarray:
        if self.dialect.separator == ";" and self.decimal is None:  # There, a point often groups thousands.
            grouped = all(re.fullmatch(r"\d{0,3}|[1-9]\d{0,2}(\.\d{3})+", cell) for cell in column.cells)
            for row, cell in enumerate(column.cells if grouped else []):
                if cell.count(".") == 1:
                    raise values.two_readings(self.place(row), cell)
        return values.as_numbers(self.texts(column), self.place, what, self.decimal)

    def texts(self, column: Column) -> pl.Series:
        parts = self._scan([column], lambda fields: list(map(values.as_texts, fields)))
        return pl.concat([texts for part in parts for texts in part])

    def entries(self, columns: list[Column]) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        def stored(spans: Spans) -> tuple[np.ndarray, pl.Series]:
            kept = (spans.stops - spans.starts > 1) | (spans.text[spans.starts] != ord("0"))
            return kept, values.as_texts(spans.take(kept))

        parts = self._scan(columns, lambda fields: list(map(stored, fields)))
        masks, pieces = zip(*(block for part in parts for block in part), strict=True)
        texts = pl.concat(pieces)
        given = ~texts.str.to_lowercase().is_in(MISSING)
        rows, positions = np.divmod(np.flatnonzero(np.concatenate(masks))[given.to_numpy()], len(columns))
        numbers = values.as_numbers(texts.filter(given), lambda i: self.place(rows[i]), "entry", self.decimal)
        kept = numbers != 0
        return sum(map(len, masks)) // len(columns), rows[kept], positions[kept], numbers[kept]

    def _scan(self, columns: list[Column], job: Callable[[Iterator[Spans]], Result]) -> list[Result]:
        """Give `job` the fields of these columns, row by row, a block at a time."""
        start = self.body[0].offset
        if len(self.body) > 1:  # Polars ends the process when memory runs out.
            rows = (len(self.source.data) - start) * (len(self.body) - 1) / (self.body[-1].offset - start)
            require_memory(rows * _BYTES_PER_ROW, f"reading {self.source.name}")
        positions = np.array([column.position for column in columns])
        return tokens.scan(self.source, self.dialect, start, lambda part: job(self._pick(b, positions) for b in part))

    def _pick(self, block: Block, positions: np.ndarray) -> Spans:
        fields, firsts, offsets = block
        widths = np.diff(firsts)
        for row in np.flatnonzero((widths <= positions.max()) | (widths > self.width)):
            extra = fields.take(slice(firsts[row] + self.width, firsts[row + 1]))
            if widths[row] < self.width:
                fault = f"the row is short: it has {counted(widths[row], 'field')} where others have {self.width}"
            elif (extra.stops > extra.starts).any():
                fault = (
                    f"found {counted(widths[row], 'field')} where other rows have {self.width}; put quotes around a "
                    "name or number that contains the separator"
                )
            else:
                continue
            raise self.source.error(self.source.line_at(offsets[row]), fault)
        if len(fields.starts) == len(positions) * len(offsets) and np.array_equal(positions, range(len(positions))):
            return fields
        return fields.take((firsts[:-1, None] + positions).ravel())


def _require_names(texts: pl.Series, place: Place) -> None:
    if len(broken := texts.is_in(["", *SPREADSHEET_ERRORS]).arg_true()):
        name = texts[broken[0]]
        fault = f"{quoted(name)} is a spreadsheet's error, not a name" if name else "a vertex is missing"
        raise ValueError(f"{place(broken[0])}: {fault}; fill it in or remove the row")
