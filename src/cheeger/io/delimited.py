"""Rows of fields. Polars reads regular stretches; the csv module reads the others and names the lines at fault."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cheeger.graph.columns import usual_ends
from cheeger.graph.edges import require_weights
from cheeger.graph.names import INTEGER_TEXT
from cheeger.graph.wording import counted, quoted
from cheeger.io.source import Source
from cheeger.runtime.jit import kernel
from cheeger.runtime.limits import require_memory

BLANKS = " "  # As a separator: any run of spaces and tabs.
SAMPLE = 200  # The rows from which a layout is worked out.

_GLANCE = 2000  # The characters of a line from which the separator is worked out.
_MAX_COLUMNS = 100_000
_SEPARATORS = "\t;,|"  # A later one is often part of a name or a number in a file that uses an earlier one.
_NUMBER = re.compile(r"[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE | re.ASCII)
_REMARK = re.compile(r"[ \t]*(([#%]+|//)( |$)|```|%%)")
_MARKED = re.compile(r"[ \t]*([#%]|//( |$)|```)")
_SPREADSHEET_ERRORS = ("#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#N/A")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?', re.IGNORECASE)


class Dialect(NamedTuple):
    separator: str
    comment: re.Pattern[str] = _MARKED  # Matches the start of a line that holds no data.


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def sample(source: Source, separator: str | None) -> tuple[Dialect, list[Row]]:
    """Work out the separator and what a comment looks like, and return the first rows."""
    lines = list(
        islice((text[:_GLANCE] for _, _, text in source.lines() if text.strip() and not _REMARK.match(text)), SAMPLE)
    )
    if told := lines and _SEPARATOR_LINE.fullmatch(lines[0]):
        separator = separator or told[1]
    unmarked = [text for text in lines if not _MARKED.match(text)]
    separator = {"tab": "\t", "\\t": "\t", "space": BLANKS}.get(separator or "", separator)
    separator = separator or _separator(unmarked if len(unmarked) > 1 else lines)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ValueError(f"the separator must be one character, such as ',' or 'tab', got {separator!r}")
    # "#tag" is a vertex in a table of names, unless blanks separate the fields and no second field starts that way.
    pairs = [cells for text in lines if len(cells := split(text, separator)) > 1]
    tagged = any(re.match(r"[#%]\w", cells[1]) for cells in pairs)
    firsts = [split(text, separator)[0] for text in unmarked[1:]]
    numbered = bool(firsts) and 2 * sum(map(is_number, firsts)) > len(firsts)
    dialect = Dialect(separator)
    if tagged or (separator != BLANKS and not numbered):
        alone = r"[^ \t\n]*$" if separator == BLANKS else rf"[^\x{ord(separator):02x}\n]*$"
        dialect = Dialect(separator, re.compile(f"{_REMARK.pattern}|{_MARKED.pattern}{alone}"))
    found = list(islice(rows(source, source.data, 1, dialect), SAMPLE + 1))
    if wide := next((row for row in found if len(row.cells) > _MAX_COLUMNS), None):
        raise source.error(wide.line, f"the row has {len(wide.cells):,} fields; the limit is {_MAX_COLUMNS:,}")
    return dialect, found[1:] if told else found[:SAMPLE]


def split(text: str, separator: str) -> list[str]:
    """Return the fields of one line, read leniently."""
    if '"' not in text:
        return text.split() if separator == BLANKS else [cell.strip() for cell in text.split(separator)]
    text = text.replace("\t", " ").strip() if separator == BLANKS else text
    return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]


def _separator(lines: list[str]) -> str:
    for separator in _SEPARATORS + BLANKS:  # A header such as "source;target" settles it.
        head = [split(text, separator) for text in lines[:20]]
        if head and len(set(map(len, head))) == 1 and usual_ends(head[0]):
            return separator
    words = [text.split() for text in lines]
    counting = [len(cells) > 1 and cells[0].isdecimal() and cells[1].isdecimal() for cells in words]
    steadiness = {}
    for separator in _SEPARATORS:
        split_lines = [split(text, separator) for text in lines]
        widths = Counter(len(cells) for cells in split_lines if len(cells) > 1)
        if 2 * widths.total() >= len(lines) > 0:
            steadiness[separator] = max(widths.values())
    best = max(steadiness, key=steadiness.__getitem__, default=BLANKS)
    if best == "\t":  # Tabs may only be there to line the columns up.
        cells = [split(text, best) for text in lines]
        aligned = all([cell for cell in row if cell] == text for row, text in zip(cells, words, strict=True))
        if aligned and len(set(map(len, cells))) > 1 == len(set(map(len, words))):
            return BLANKS
        counting = [numbers and " " in "".join(row[:2]) for numbers, row in zip(counting, cells, strict=True)]
        return BLANKS if any(counting) and all(is_number(word) for text in words[1:] for word in text[:2]) else best
    return BLANKS if 2 * sum(counting) > len(lines) else best


def rows(source: Source, chunk: bytes, first_line: int, dialect: Dialect) -> Iterator[Row]:
    """Yield the rows that hold anything, with the spaces around each field removed."""
    blanks, start = dialect.separator == BLANKS, 0
    closing = re.compile(f'(?<!")" +(?={re.escape(dialect.separator)}|$)')

    def lines() -> Iterator[str]:
        nonlocal start
        for number, line in enumerate(io.BytesIO(chunk), first_line):
            text = line.decode()
            if start or not dialect.comment.match(text) or text.startswith(_SPREADSHEET_ERRORS):
                start = start or number
                yield text.replace("\t", " ").strip() if blanks else closing.sub('"', text) if '" ' in text else text

    try:
        for cells in csv.reader(lines(), delimiter=dialect.separator, skipinitialspace=True, strict=True):
            if blanks and "#" in cells[2:]:
                cells = cells[: cells.index("#", 2)]
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(start, cells)
            start = 0
    except csv.Error as error:
        advice = 'look for a quotation mark that is out of place, and inside quotes write it as ""'
        raise source.error(start, f"cannot split the row ({error}); {advice}") from None


def read_columns(source: Source, line: int, dialect: Dialect, width: int, types: Mapping[int, Any]) -> pl.DataFrame:
    """Return the columns in `types` from `line` on, titled by position, and each row's "line".

    A column has the type asked for if all its fields plainly do, and is text otherwise. Empty fields are null.
    """
    start = next((offset for number, offset, _ in source.lines() if number == line), len(source.data))
    titles = [str(position) for position in types]
    frames: list[pl.DataFrame] = []
    schema = {str(position): types.get(position, pl.String) for position in range(width)}
    for chunk in source.chunks(start):
        count = _count_lines(np.frombuffer(chunk, np.uint8)) + (not chunk.endswith(b"\n"))
        if not frames:  # Polars ends the process when memory runs out.
            expected = count * (len(source.data) - start) / len(chunk)
            require_memory(expected * (32 + 16 * len(types)), f"reading {source.name}")
        frame = _regular(chunk, count, dialect, schema)
        if frame is None and dialect.separator == BLANKS and b'"' not in chunk:
            frame = _regular(_squeezed(chunk), count, dialect, schema)
        if frame is None:
            frames.append(_irregular(source, chunk, line, dialect, width, types))
        else:
            frame = frame.with_row_index("line", line)
            if all(frame[title].has_nulls() for title in schema):
                frame = frame.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))
            frames.append(frame.select("line", *titles))
        line += count
    return pl.concat(frames or [_irregular(source, b"", line, dialect, width, types)], how="vertical_relaxed")


def _squeezed(chunk: bytes) -> bytes:
    chunk = chunk.replace(b"\t", b" ")
    while len(shorter := chunk.replace(b"  ", b" ")) < len(chunk):
        chunk = shorter
    return chunk.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")


def _regular(chunk: bytes, count: int, dialect: Dialect, schema: dict[str, Any]) -> pl.DataFrame | None:
    """Return None unless Polars is sure to see the same rows, one per line, as `rows` would."""
    if dialect.separator == BLANKS and (b"\t" in chunk or b'"' in chunk):
        return None
    if any(mark in chunk for mark in (b"#", b"%", b"`", b"/", b'"')):
        gap = rf"\x{ord(dialect.separator):02x}"
        field = rf'("([^"\n]|"")*"|[^"\n{gap}]*)'
        text = pl.Series([chunk]).cast(pl.String).str
        if text.contains(f"(?m)^({dialect.comment.pattern})")[0]:
            return None
        if b'"' in chunk and not text.contains(rf"^({field}[{gap}\n])*{field}$")[0]:
            return None
    data = np.frombuffer(chunk, np.uint8)
    if pl.Int64 in schema.values() and (re.match(rb"0\d|\+|-0", chunk) or _has_padding(data, ord(dialect.separator))):
        schema = {title: pl.String if kind == pl.Int64 else kind for title, kind in schema.items()}
    try:
        frame = pl.read_csv(chunk, has_header=False, separator=dialect.separator, schema=schema)
    except pl.exceptions.PolarsError:
        loose = dict.fromkeys(schema, pl.String)
        return None if schema == loose else _regular(chunk, count, dialect, loose)
    if len(frame) != count:
        return None
    if any(frame.null_count().row(0)) and dialect.separator == BLANKS:
        blank = frame.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        return frame if set(frame.null_count().row(0)) == {blank} else None
    if not chunk.isascii() or any(mark.encode() in chunk for mark in ' \t"' if mark != dialect.separator):
        return frame.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    return frame


def _irregular(
    source: Source, chunk: bytes, line: int, dialect: Dialect, width: int, types: Mapping[int, Any]
) -> pl.DataFrame:
    lines: list[int] = []
    columns: dict[int, list[str | None]] = {position: [] for position in types}
    for number, cells in rows(source, chunk, line, dialect):
        if any(cells[width:]):
            raise source.error(
                number,
                f"found {counted(len(cells), 'field')} where other rows have {width}; put quotes around a name or "
                "number that contains the separator",
            )
        lines.append(number)
        for position, column in columns.items():
            column.append(cells[position] or None if position < len(cells) else None)
    texts = [pl.Series(str(position), column, pl.String) for position, column in columns.items()]
    texts = [
        integers_if_all(text) if kind == pl.Int64 else text for text, kind in zip(texts, types.values(), strict=True)
    ]
    return pl.DataFrame([pl.Series("line", lines, pl.get_index_type()), *texts])


def integers_if_all(texts: pl.Series) -> pl.Series:
    """Return text as integers if every one of them prints back as written."""
    if texts.dtype == pl.String and texts.head(SAMPLE).str.contains(f"^({INTEGER_TEXT})$").all():
        integers = texts.cast(pl.Int64, strict=False)
        if integers.cast(pl.String).equals(texts):
            return integers
    return texts


def required(source: Source, frame: pl.DataFrame, position: int, what: str) -> pl.Series:
    """Return a column in which every row must have a value."""
    column = frame[str(position)]
    if column.has_nulls():
        line = frame["line"][column.is_null().arg_true()[0]]
        raise source.error(line, f"the row is short or has an empty field: no {what} in column {position + 1}")
    return column


def refuse_spreadsheet_errors(source: Source, column: pl.Series, lines: pl.Series) -> None:
    if column.dtype == pl.String and b"#" in source.data:
        broken = column.is_in(_SPREADSHEET_ERRORS).arg_true()
        if len(broken):
            raise source.error(lines[broken[0]], f"{quoted(column[broken[0]])} is a spreadsheet's error, not a name")


def weight_column(source: Source, frame: pl.DataFrame, position: int, decimal: str | None = None) -> np.ndarray:
    return weights(source, required(source, frame, position, "weight"), frame["line"], decimal)


def weights(source: Source, texts: pl.Series, lines: Any, decimal: str | None = None) -> np.ndarray:
    return require_weights(numbers(source, texts, lines, "weight", decimal), lambda row: source.place(lines[row]))


def numbers(source: Source, texts: pl.Series, lines: Any, what: str, decimal: str | None = None) -> np.ndarray:
    """Return a column as floats. It may use decimal commas or group its thousands, where that is unambiguous."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', got {decimal!r}")
    values = texts.cast(pl.Float64, strict=False)
    if texts.dtype == pl.String and (values.has_nulls() or decimal == ","):
        readings = [_with_mark(texts, mark) for mark in decimal or ".,"]
        values = min(readings, key=lambda reading: reading.null_count())
        if values.has_nulls():
            row = values.is_null().arg_true()[0]
            raise source.error(lines[row], f"the {what} {quoted(texts[row])} is not a number")
        if not readings[-1].has_nulls() and not readings[-1].equals(values):
            row = (readings[-1] != values).arg_true()[0]
            raise source.error(
                lines[row],
                f"{quoted(texts[row])} could be {values[row]:g} or {readings[-1][row]:g}; "
                "pass decimal='.' or decimal=','",
            )
    return values.to_numpy()


def _with_mark(texts: pl.Series, decimal: str) -> pl.Series:
    """Read numbers with this decimal mark, leaving null those that do not fit it."""
    gap, text = f"[{'.' if decimal == ',' else ','} '\u00a0\u202f]", pl.first()
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({gap}\d{{3}})+([{decimal}]\d*)?$")
    digits = pl.when(grouped | ~text.str.contains(gap)).then(text.str.replace_all(gap, "").str.replace(",", "."))
    return texts.to_frame().select(digits.cast(pl.Float64, strict=False)).to_series()


@kernel
def _count_lines(data: np.ndarray) -> int:
    count = 0
    for i in range(len(data)):
        count += data[i] == 10
    return count


@kernel
def _has_padding(data: np.ndarray, separator: int) -> bool:
    """Whether a later field starts like 007, +7 or -0: Polars would read that name as another."""
    found = False
    for i in range(len(data) - 2):
        before, first, second = data[i], data[i + 1], data[i + 2]
        starts = (before <= 34) | (before == np.uint8(separator))
        padded = (first == 48) & (second >= 48) & (second <= 57)
        found |= starts & (padded | (first == 43) | ((first == 45) & (second == 48)))
    return found
