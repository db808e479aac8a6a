"""Where the table is in a file, judged from its first rows."""

from collections import Counter

from cheeger.graph.wording import counted
from cheeger.io.delimited import BLANKS, Dialect, Row, is_number

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", BLANKS: "blanks"}


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def cells_at(rows: list[Row], position: int) -> list[str]:
    """Return the fields of one column that are not empty."""
    return [row.cells[position] for row in rows if position < len(row.cells) and row.cells[position]]


def mostly_numbers(rows: list[Row], position: int) -> bool:
    cells = cells_at(rows, position)
    return 2 * sum(map(is_number, cells)) > len(cells)


def below_title(rows: list[Row]) -> list[Row]:
    """Drop a title or export details above the table. A short first row of data stays, to be reported."""
    filled = Counter(row.filled for row in reversed(rows)).most_common(1)[0][0]
    start = next(index for index, row in enumerate(rows) if row.filled == filled)
    for index in range(min(len(rows) - 1, 30), 0, -1):  # Details may have the table's width, but end in an empty row.
        words = not any(is_number(row.cells[0]) for row in rows[:index])
        titled = _is_words(rows[index]) and not _is_words(rows[-1])
        if words and rows[index].line > rows[index - 1].line + 1 and index > start and titled:
            start = index
    above, table = rows[:start], rows[start:]
    if not above:
        return rows
    # pandas leaves its index without a title, and R leaves that field out.
    if above[-1].filled == filled - 1 and (not above[-1].cells[0] or _is_r_header(above[-1], table)):
        return rows[start - 1 :]
    known = {cell for row in table for cell in row.cells[:2]}
    if any(is_number(row.cells[0]) or (row.cells[0] and row.cells[0] in known) for row in above):
        return rows
    apart = table[0].line > above[-1].line + 1 or (_is_words(table[0]) and not _is_words(table[-1]))
    prose = all(row.filled > filled or " " in row.cells[0] for row in above) and len(above[-1].cells) != filled
    return table if apart or prose else rows


def _is_r_header(row: Row, table: list[Row]) -> bool:
    return _is_words(row) and (row.filled > 1 or row.cells == ["x"]) and table[0].line == row.line + 1


def _is_words(row: Row) -> bool:
    return not any(map(is_number, row.cells))


def layout_notes(dialect: Dialect, rows: list[Row], header: Row | None, body: list[Row]) -> list[str]:
    separators = _SEPARATOR_NAMES.get(dialect.separator, repr(dialect.separator))
    notes = [f"Fields are separated by {separators}" + (f"; line {header.line} is the header." if header else ".")]
    if skipped := len(rows) - len(body) - (header is not None):
        notes.append(f"Passed over {counted(skipped, 'line')} of text above the table.")
    return notes
