"""The header finder: where a table begins in its text, and whether a row of titles heads it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cheeger.graph.wording import examples
from cheeger.io.options import Options
from cheeger.io.source import Source
from cheeger.io.table import titles, tokens
from cheeger.io.table.base import MISSING, Column, Kind, is_number, question
from cheeger.io.table.label_columns import CountKnown
from cheeger.io.table.titles import DOUBTFUL, Role
from cheeger.io.table.tokens import BLANKS, Dialect, Row

_DEEPEST = 30  # Rows of text above a table.
_NAME_WORDS = re.compile(r"(node|vertex|name|user|person|friend|gene|protein|author|item|entity|character|id)s?")


class Header(NamedTuple):
    row: Row | None
    body: list[Row]


def find_header(
    source: Source, dialect: Dialect, rows: list[Row], options: Options, known: CountKnown | None = None
) -> Header:
    """Divide a text's first rows into a header and data, and drop any title above them."""
    header = None
    for i, row in enumerate(rows[:_DEEPEST] if options.header is not False else []):
        below = rows[i + 1 :]
        fits = not below or row.filled <= max(len(other.cells) for other in below[-20:])
        if fits and _says_so(row.cells, options) and not (i and _recurs(row, below)):
            return Header(row, below)
        above = rows[i - 1]
        set_apart = i == 0 or _follows_gap(source, row) or above.filled < row.filled or above.filled > len(row.cells)
        if fits and set_apart and _differs_from_data(row, below):
            header = Header(row, below)  # A later one wins: this may be a title, or name groups of columns.
        if len(row.cells) == usual_width(rows) and (is_number(row.cells[0]) or _recurs(row, below)):
            break  # The data have begun.
    if header:
        return header
    first, *rest = body = _below_title(source, rows)
    if options.header is not None:
        return Header(first, rest) if options.header else Header(None, body)
    if commented := _in_comment(source, dialect, first, options):
        return Header(commented, body)
    return Header(first, rest) if _is_header(source, dialect, first, rest, known) else Header(None, body)


def columns_of(rows: list[Row], width: int) -> list[Column]:
    return [Column(i, "", [row.cells[i] if i < len(row.cells) else "" for row in rows]) for i in range(width)]


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def _says_so(cells: list[str], options: Options) -> bool:
    """Whether a row has titles that the user asked for, or that no one would give to vertices."""
    found = {titles.plain(cell) for cell in cells}
    choices = [options.source, options.target, options.weight, options.vertex, options.cluster]
    parts = [part for key in choices for part in (key if isinstance(key, list | tuple) else [key])]
    asked = [part for part in parts if isinstance(part, str) and not part.replace(",", "").isdecimal()]
    if asked and all(titles.plain(key) in found or set(map(titles.plain, key.split(","))) <= found for key in asked):
        return True
    if found.intersection(titles.VERTEX) and ("value" in found or any(map(titles.names_clusters, cells))):
        return True
    return any(
        pair.rank == 0 or (pair.rank < DOUBTFUL and pair.marker not in "01a") for pair in titles.pairs(cells[:99])
    )


def _differs_from_data(row: Row, below: list[Row]) -> bool:
    """Whether a row has words above numbers, numbers above words, or the shape of the titles beside an index."""
    if not below or len(row.cells) < usual_width(below) - 1:
        return False
    cells = row.cells[:12]
    heads = [(cell, column) for cell, column in zip(cells, columns_of(below, 12), strict=False) if any(column.cells)]
    given = [cell for cell in cells if cell]
    if not heads or not given:
        return False
    corner, beside = heads[0]
    # The names above a matrix are those beside it. R leaves the corner out.
    names = given[1:] if corner and len(row.cells) >= usual_width(below) else given
    mirrored = len(names) > 2 and names[:3] == list(beside.cells[:3]) and heads[-1][1].kind != Kind.TEXT
    if mirrored and (names is given or not is_number(corner)):
        return True
    numbered = titles.are_defaults(given) and given[0] in ("0", "1")
    if not corner and all(beside.cells):  # pandas gives its index no title.
        return (
            numbered or len(given) > 4 or not (any(map(is_number, given)) or (len(given) == 1 and _recurs(row, below)))
        )
    above_numbers = [cell for cell, column in heads if column.is_numeric and cell.lower() not in MISSING]
    if any(map(is_number, cells)):
        square = len(cells) == len(below) > 2 and given[0] == "0"
        return numbered and len(given) > 1 and (len(above_numbers) < len(heads) or len(cells) > 4 or square)
    # One word among the numbers is a fault in the data if the row's other cells come again.
    lone = len(above_numbers) == 1 and titles.role(above_numbers[0]) == Role.UNKNOWN
    wordy = any(re.search(r"^\W*[^\W\d]", cell) for cell in above_numbers)
    return wordy and row.filled >= min(2, below[-1].filled - 1) and not (lone and _recurs(row, below))


def _recurs(row: Row, below: list[Row]) -> bool:
    """Whether one of a row's first names comes again, as vertices do and titles do not."""
    names = {cell for cell in row.cells[:3] if cell and not is_number(cell)}
    return any(names.intersection(other.cells[:3]) and other.cells != row.cells for other in below)


def _follows_gap(source: Source, row: Row) -> bool:
    return re.search(rb"\n[\s,;|\"]*\n\Z", source.data[max(row.offset - 1000, 0) : row.offset]) is not None


def _below_title(source: Source, rows: list[Row]) -> list[Row]:
    """Drop text above the table. A short first row of data stays, to be reported."""
    usual = Counter(row.filled for row in reversed(rows)).most_common(1)[0][0]
    start = next(i for i, row in enumerate(rows) if row.filled == usual)
    if any(is_number(row.cells[0]) or _recurs(row, rows[start:]) for row in rows[:start]):
        return rows
    prose = all((row.filled > usual and len(row.cells) > 3) or " " in row.cells[0] for row in rows[:start])
    wider = all(
        row.filled != usual and (row.filled == 1 or len(row.cells) != usual_width(rows)) for row in rows[:start]
    )
    return rows[start:] if wider and (prose or _follows_gap(source, rows[start])) else rows


def _in_comment(source: Source, dialect: Dialect, first: Row, options: Options) -> Row | None:
    """SNAP, BioGRID, BLAST, Infomap and NumPy's `savetxt` put the titles in a comment."""
    above = source.data[: first.offset]
    for line in reversed(list(re.finditer(rb"(?m)^ *[#%]+( *)(?:Fields: )?(.*)", above))[-_DEEPEST:]):
        for separator in dict.fromkeys([dialect.separator, BLANKS, ","]):
            cells, *_ = [*tokens.first_cells(Source("", line[2]), Dialect(separator), width=len(first.cells) + 1), []]
            if len(cells) == len(first.cells) and not any(map(is_number, cells)):
                attached = len(cells) > 2 and separator == dialect.separator != BLANKS and not line[1]
                distances = any(titles.role(cell) in (Role.DISTANCE, Role.EVALUE) for cell in cells[2:])
                if attached or distances or _says_so(cells, options) or titles.pairs(cells[:99]):
                    return Row(line.start(), cells)
    return None


def _is_header(source: Source, dialect: Dialect, row: Row, rest: list[Row], known: CountKnown | None) -> bool:
    """Decide on a first row whose cells are of the same types as those below it, or ask."""
    cells = [cell for cell in row.cells if cell]
    if (known and known(cells[:2])) or _recurs(row, rest):
        return False
    if len(cells) < 2:
        return titles.names_clusters(cells[0]) or cells == ["x"]  # R's title for a vector.
    if any(map(is_number, cells)):
        if dialect.separator == BLANKS or not _may_be_from_pandas(cells, rest):
            return False
    else:
        serial = _shapes(cells) <= _shapes([cell for other in rest for cell in other.cells[:12]])
        if serial or (rest and _occurs_again(source, dialect, cells[:2], rest[0].offset)):
            return False
        if known or _are_titles(cells, bool(rest)):
            return True
    if not rest:
        return False
    doubt = f"{source.place(source.line_at(row.offset))}: {examples(cells)} could be a header or data"
    raise question(doubt, "header=True or header=False", [each.cells for each in [row, *rest[:2]]])


def _may_be_from_pandas(cells: list[str], rest: list[Row]) -> bool:
    """Its default titles are 0, 1 and so on. A list that really begins with the edge 0-1 goes on from there."""
    if not rest or cells != [str(i) for i in range(len(cells))]:
        return False
    later = Counter(cell for row in rest for cell in row.cells)
    goes_on = {"0", "1", "2", "3"}.intersection(rest[0].cells) and (later["0"] or later["1"] < 2)
    return len(cells) > 2 or not goes_on


def _are_titles(cells: list[str], above_data: bool) -> bool:
    """Whether these words are far likelier titles than names. "Gene A" is, and "Gene Kelly" is not."""
    words = [[word for word in titles.words(cell) if len(word) > 1] for cell in cells]
    if all(some and all(map(_NAME_WORDS.fullmatch, some)) for some in words[:2]):
        return True
    clusters = any(len(some) == 1 and titles.names_clusters(some[0]) for some in words)
    return above_data and (clusters or titles.are_defaults(cells) or bool(titles.pairs(cells[:99])))


def _shapes(cells: Sequence[str]) -> set[str]:
    """Serial names, such as n17, have one shape. So have single letters, and long codes."""
    return {
        "letter" if len(cell) == 1 else "code" if re.fullmatch(r"[\da-fA-F-]{8,}", cell) else re.sub(r"\d+", "0", cell)
        for cell in cells
    }


def _occurs_again(source: Source, dialect: Dialect, names: list[str], start: int) -> bool:
    border = rb'[\s"%b]' % re.escape(dialect.separator).encode()
    patterns = (
        rb"%b(?<=%b%b)(?:%b|\Z)" % (name, border, name, border) for name in map(re.escape, map(str.encode, names))
    )
    return any(re.compile(pattern).search(source.data, start) for pattern in patterns)
