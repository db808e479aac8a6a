"""Which separator a text has, and what its comments look like."""

import re
from collections import Counter

from cheeger.io.source import Source
from cheeger.io.table import titles, tokens
from cheeger.io.table.base import is_number
from cheeger.io.table.tokens import BLANKS, Dialect

_SEPARATORS = "\t;,|"  # A later one is often part of a name or a number in a file that uses an earlier one.
_EXCEL_HINT = re.compile(rb'(?i)"?sep=(.)"?\n')


def find_dialect(source: Source, separator: str | None) -> tuple[Dialect, int]:
    """Return how to split a text, and the offset at which it begins."""
    hint = _EXCEL_HINT.match(source.data)
    start = hint.end() if hint else 0
    separator = {"tab": "\t", "\\t": "\t", "space": BLANKS}.get(separator or "", separator)
    separator = separator or (hint[1].decode("latin-1") if hint else _separator(source))
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ValueError(f"the separator must be one character, such as ',' or 'tab', got {separator!r}")
    # "#tag" is a vertex in a table of names, unless blanks separate the fields and no second field starts that way.
    rows = [cells for cells in tokens.first_cells(source, Dialect(separator, tags=True), start) if len(cells) > 1]
    tagged = any(re.match(r"[#%]\w", cells[1]) for cells in rows)
    firsts = [cells[0] for cells in rows if not cells[0].startswith(("#", "%"))][1:]
    numbered = 2 * sum(map(is_number, firsts)) > len(firsts)
    tags = tagged or (separator != BLANKS and not numbered)
    return Dialect(separator, tags=tags), start


def _separator(source: Source) -> str:
    """Return the separator that splits the most rows into equally many fields."""
    split = {mark: tokens.first_cells(source, Dialect(mark, tags=True)) for mark in _SEPARATORS + BLANKS}
    widths = {separator: Counter(len(row) for row in rows if len(row) > 1) for separator, rows in split.items()}
    for separator, rows in split.items():  # A header such as "source;target" settles it.
        if len(set(map(len, rows))) == 1 and any(pair.rank == 0 for pair in titles.pairs(rows[0])):
            return separator
    most = max(counts.total() for counts in widths.values())
    usable = [separator for separator in _SEPARATORS if 2 * widths[separator].total() >= most > 0]
    if not usable:
        return BLANKS
    best = max(usable, key=lambda separator: max(widths[separator].values()))
    words = split[BLANKS]
    if best == "\t":  # Tabs may only be there to line the columns up.
        filled = [[cell for cell in row if cell] for row in split[best]]
        aligned = filled == words and len(widths[best]) > 1 == len(widths[BLANKS])
        return BLANKS if aligned or (_are_numbered(words) and not _are_numbered(filled)) else best
    if len(widths[BLANKS]) == 1 and widths[BLANKS].total() == most:
        # The mark may belong to the fields between blanks: a decimal comma, or the bars of sp|P04637|P53_HUMAN.
        commas = all(len(row) > 2 and not any("," in cell for cell in row[:-1]) and is_number(row[-1]) for row in words)
        bars = all(len(row) > 1 and row[0].count("|") == row[1].count("|") > 0 for row in words)
        if (best == "," and commas) or (best == "|" and bars):
            return BLANKS
    return BLANKS if _are_numbered(words) else best


def _are_numbered(rows: list[list[str]]) -> bool:
    return 2 * sum(len(row) > 1 and row[0].isdecimal() and row[1].isdecimal() for row in rows) > len(rows)


def quote_tuples(source: Source) -> Source:
    """Put quotes around names such as (0, 1), which NetworkX leaves bare."""
    if re.match(rb"(#.*\n)*+\([^()\n\"]*,[^()\n\"]*\)([ ,;\t]\(|\n)", source.data):
        return source._replace(data=re.sub(rb"(?<![\w'])\([^()\n\"]*\)", rb'"\g<0>"', source.data))
    return source
