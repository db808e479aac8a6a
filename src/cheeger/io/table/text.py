"""A table in delimited text."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cheeger.graph.numbering import Dictionary, Numbered, Spans, number_integers
from cheeger.graph.wording import counted, quoted
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table import fields, titles, tokens, values
from cheeger.io.table.base import MISSING, SAMPLE, SAMPLE_CELLS, Column, Listed, Table
from cheeger.io.table.dialect import find_dialect
from cheeger.io.table.header import columns_of, find_header, usual_width
from cheeger.io.table.label_columns import CountKnown
from cheeger.io.table.tokens import BLANKS, Block, Dialect, Result, Row
from cheeger.io.weights import Place
from cheeger.runtime.jit import kernel
from cheeger.runtime.limits import require_memory
from cheeger.runtime.threads import run_all

_MAX_COLUMNS = 100_000
_BYTES_PER_ROW = 64
_SPREADSHEET_ERRORS = ("#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#N/A")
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
        if len(rows) == SAMPLE or (cells > SAMPLE_CELLS and len(rows) > 5):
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

    def edges(self, first: Column, second: Column, weight: Column | None) -> Listed:
        if all(re.fullmatch("[0-9]{1,8}", cell) for cell in [*first.cells, *second.cells]):
            with contextlib.suppress(_NotIndicesError):
                parts = self._scan(lambda blocks: self._read_part(blocks, [first, second], weight, None))
                return Listed(number_integers(*_both_ends(parts)), self._weights(parts, weight), [])
        parts = self._scan(lambda blocks: self._read_part(blocks, [first, second], weight, Dictionary()))
        dictionary = parts[0].dictionary
        for part in parts[1:]:
            part.ends[:] = run_all(dictionary.number(part.dictionary.strings()).take, part.ends)
        ends = Numbered(*_both_ends(parts), fields.as_texts(dictionary.strings()))

        def place(number: int) -> str:
            return self.place(int(np.argmax((ends.sources == number) | (ends.targets == number))))

        _require_names(ends.names, place)
        vertices, notes = values.as_vertices(ends, place)
        return Listed(vertices, self._weights(parts, weight), notes)

    def _read_part(
        self, blocks: Iterator[Block], ends: list[Column], weight: Column | None, dictionary: Dictionary | None
    ) -> "_Part":
        part = _Part(dictionary, [], [])
        for block in blocks:
            spans = self._pick(block, ends)
            if (numbers := fields.as_indices(spans) if dictionary is None else dictionary.number(spans)) is None:
                raise _NotIndicesError
            part.ends.append(numbers)
            if weight is not None:
                part.weights.append(fields.as_plain_floats(self._pick(block, [weight])))
        return part

    def _weights(self, parts: list["_Part"], column: Column | None) -> np.ndarray | None:
        """Read the column again, with care, if it has more than plain numbers."""
        if column is None:
            return None
        weights = np.concatenate([block for part in parts for block in part.weights])
        plain = self.decimal is None and self.dialect.separator != ";" and not np.isnan(weights).any()
        return weights if plain else self.numbers(column, "weight")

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
        parts = self._scan(lambda blocks: [fields.as_texts(self._pick(block, [column])) for block in blocks])
        return pl.concat([texts for part in parts for texts in part])

    def entries(self, columns: list[Column]) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        def stored(spans: Spans) -> tuple[np.ndarray, pl.Series]:
            kept = (spans.stops - spans.starts > 1) | (spans.text[spans.starts] != ord("0"))
            return kept, fields.as_texts(spans.take(kept))

        parts = self._scan(lambda blocks: [stored(self._pick(block, columns)) for block in blocks])
        masks, pieces = zip(*(block for part in parts for block in part), strict=True)
        texts = pl.concat(pieces)
        given = ~texts.str.to_lowercase().is_in(MISSING)
        rows, positions = np.divmod(np.flatnonzero(np.concatenate(masks))[given.to_numpy()], len(columns))
        numbers = values.as_numbers(texts.filter(given), lambda i: self.place(rows[i]), "entry", self.decimal)
        kept = numbers != 0
        return sum(map(len, masks)) // len(columns), rows[kept], positions[kept], numbers[kept]

    def _scan(self, job: Callable[[Iterator[Block]], Result]) -> list[Result]:
        start = self.body[0].offset
        if len(self.body) > 1:  # Polars ends the process when memory runs out.
            rows = (len(self.source.data) - start) * (len(self.body) - 1) / (self.body[-1].offset - start)
            require_memory(rows * _BYTES_PER_ROW, f"reading {self.source.name}")
        return tokens.scan(self.source, self.dialect, start, job)

    def _pick(self, block: Block, columns: list[Column]) -> Spans:
        """Return the fields of these columns, row by row."""
        if [column.position for column in columns] == list(range(self.width)) and (
            np.diff(block.firsts) == self.width
        ).all():
            return block.fields
        picked = Spans(block.fields.text, *np.empty((2, len(columns) * len(block.offsets)), np.uint64))
        row = _pick(block, np.array([column.position for column in columns]), self.width, picked)
        if row < len(block.offsets):
            width = block.firsts[row + 1] - block.firsts[row]
            fault = f"found {counted(width, 'field')} where other rows have {self.width}"
            remedy = "put quotes around a name or number that contains the separator"
            message = f"the row is short: {fault}" if width < self.width else f"{fault}; {remedy}"
            raise self.source.error(self.source.line_at(block.offsets[row]), message)
        return picked


class _Part(NamedTuple):
    """The edges in one part of a text, a block at a time."""

    dictionary: Any  # None if the names are their own numbers.
    ends: list[np.ndarray]  # Sources and targets in turn.
    weights: list[np.ndarray]


class _NotIndicesError(Exception):
    """A later row has a name that is no small integer."""


def _both_ends(parts: list[_Part]) -> tuple[np.ndarray, np.ndarray]:
    blocks = [block for part in parts for block in part.ends]
    sources, targets = run_all(lambda side: np.concatenate([block[side::2] for block in blocks]), (0, 1))
    return sources, targets


@kernel
def _pick(block: Block, positions: np.ndarray, width: int, picked: Spans) -> int:
    """Fill `picked`. Return the first row that lacks one of the fields or has too many, or the number of rows."""
    _, starts, stops = block.fields
    count = np.uint64(0)
    for row in range(len(block.offsets)):
        first = block.firsts[row]
        for extra in range(first + width, block.firsts[row + 1]):
            if stops[extra] > starts[extra]:
                return row
        for position in positions:
            if first + position >= block.firsts[row + 1]:
                return row
            picked.starts[count] = starts[np.uint64(first + position)]
            picked.stops[count] = stops[np.uint64(first + position)]
            count += np.uint64(1)
    return len(block.offsets)


def _require_names(texts: pl.Series, place: Place) -> None:
    if len(broken := texts.is_in(["", *_SPREADSHEET_ERRORS]).arg_true()):
        name = texts[broken[0]]
        fault = f"{quoted(name)} is a spreadsheet's error, not a name" if name else "a vertex is missing"
        raise ValueError(f"{place(broken[0])}: {fault}; fill it in or remove the row")
