"""The tokeniser: from text to rows of fields.

It serves every kind of delimited text. Polars and the csv module each cover only part: runs of blanks, rows of
unequal length, comments that are told from names, and fields of any size.
"""

import contextlib
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from cheeger.graph.numbering import Spans
from cheeger.io.source import Source
from cheeger.io.table.base import SAMPLE
from cheeger.runtime.bytes import PADDING, lowest_bit, matches
from cheeger.runtime.jit import inlined, kernel, signed
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import checkpoint, run_all, thread_count

Result = TypeVar("Result")

BLANKS = " "  # As a separator: any run of spaces and tabs.

_BLOCK = 1 << 20  # Bytes per kernel call, so that they stay in the cache and Ctrl-C is heard.
_TAB, _NEWLINE, _SPACE, _QUOTE, _HASH, _SLASH, _BACKTICK, _BANG, _QUERY = np.frombuffer(b'\t\n "#/`!?', np.uint8)
_ONE = np.uint64(1)  # Unsigned offsets spare Numba its checks for negative indices.


class Dialect(NamedTuple):
    """How a text is split. A mark, such as #, that stands before a blank always begins a comment."""

    separator: str
    marks: bytes = b"#%"
    tags: bool = False  # Whether "#tag" at the start of a row of several fields is a name rather than a comment.
    header: bytes = b""  # A line to pass over: files that were joined end to end repeat it.


class Row(NamedTuple):
    offset: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class Block(NamedTuple):
    """Consecutive rows that hold anything. Fields have lost their quotes and the blanks around them."""

    fields: Spans
    firsts: np.ndarray  # Each row's first field, and then the number of fields.
    offsets: np.ndarray  # Where each row begins in the source.


def rows(source: Source, dialect: Dialect, start: int = 0, width: int | None = None) -> Iterator[Row]:
    """Yield the rows from byte `start` on, each up to `width` cells. This is for looking at the first few."""
    for (text, starts, stops), firsts, offsets in blocks(source, dialect, start, size=_BLOCK // 128 + 1):
        content = text.tobytes()
        for offset, (first, last) in zip(offsets.tolist(), pairwise(firsts.tolist()), strict=True):
            spans = zip(starts[first:last][:width].tolist(), stops[first:last][:width].tolist(), strict=True)
            yield Row(offset, [content[begin:end].decode() for begin, end in spans])


def first_cells(source: Source, dialect: Dialect, start: int = 0, width: int = 64) -> list[list[str]]:
    """Return the first cells of the first rows, as far as they can be split."""
    found: list[list[str]] = []
    with contextlib.suppress(ValueError):
        found.extend(row.cells for row in islice(rows(source, dialect, start, width), SAMPLE))
    return found


def scan(source: Source, dialect: Dialect, start: int, job: Callable[[Iterator[Block]], Result]) -> list[Result]:
    """Cut the text from byte `start` on into parts, and call `job` on the blocks of each, in parallel."""
    size = len(source.data)
    count = min(thread_count(), (size - start) // _BLOCK)
    cuts = [source.data.find(b"\n", start + (size - start) * i // count) + 1 or size for i in range(1, count)]
    try:
        return run_all(lambda part: job(blocks(source, dialect, *part)), pairwise([start, *cuts, size]))
    except ValueError:
        if not cuts:
            raise
    # A cut may have fallen inside quotes. If not, one pass finds the earliest fault.
    return [job(blocks(source, dialect, start))]


def blocks(source: Source, dialect: Dialect, start: int, stop: int | None = None, size: int = 0) -> Iterator[Block]:
    """Yield the rows between two offsets, about `size` bytes at a time. Each block overwrites the one before."""
    data = np.frombuffer(source.data, np.uint8)
    stop = len(data) if stop is None else stop
    size = size or _BLOCK
    marks = np.zeros(256, bool)
    marks[list(dialect.marks)] = True
    syntax = _Syntax(np.uint8(ord(dialect.separator)), marks, dialect.tags, np.frombuffer(dialect.header, np.uint8))
    text = np.empty(0, np.uint8)
    while start < stop:
        checkpoint()
        announce(f"Reading {source.name}", start / len(data))
        end = source.data.find(b"\n", start + size, stop) + 1 or stop
        length = end - start + (data[end - 1] != _NEWLINE)
        if len(text) < length + PADDING:
            text = np.zeros(length + size + PADDING, np.uint8)
            space = Block(Spans(text, *np.empty((2, len(text)), np.uint64)), *np.empty((2, len(text)), np.int64))
        text[: end - start] = data[start:end]
        text[length - 1] = _NEWLINE
        count, used, unclosed = _split(np.uint64(length), syntax, space)
        if count:
            fields = space.fields.take(slice(space.firsts[count]))
            yield Block(fields, space.firsts[: count + 1], space.offsets[:count] + start)
        start += used
        if used < length and (end == stop or not unclosed):
            advice = 'look for a quotation mark that is out of place, and inside quotes write it as ""'
            raise source.error(source.line_at(start), f"cannot split the row; {advice}")
        if not used:
            size = 2 * length  # A quoted field goes on past the block.


class _Syntax(NamedTuple):
    """A `Dialect` as the kernels take it."""

    separator: np.uint8
    is_mark: np.ndarray
    tags: bool
    header: np.ndarray


@kernel
def _split(length: np.uint64, syntax: _Syntax, block: Block) -> tuple[int, int, bool]:
    """Fill `block` from its text, which ends with a newline, up to the first row that cannot be split.

    Return the number of rows, the bytes that they take, and whether that row only lacks its closing quote.
    """
    text, starts, stops = block.fields
    separator = syntax.separator
    blanks = separator == _SPACE
    other_separator = _TAB if blanks else separator
    i = np.uint64(0)
    field = np.uint64(0)
    row = 0
    block.firsts[0] = 0
    while i < length:
        line = i
        first = field
        filled = False
        if _is_comment(text, i, syntax):
            i = _field_end(text, i, _NEWLINE, _NEWLINE) + _ONE
            continue
        while True:
            i = _after_blanks(text, i, separator)
            if blanks and text[i] == _HASH and text[i + _ONE] <= _SPACE:
                i = _field_end(text, i, _NEWLINE, _NEWLINE)
            if blanks and text[i] == _NEWLINE:
                break
            start = i
            if text[i] == _QUOTE:
                stop, i = _unquote(text, i, length)
                if i > length:
                    return row, signed(line), True
                if text[i] > _SPACE and text[i] != separator:
                    return row, signed(line), False
                if not blanks:
                    i = _after_blanks(text, i, separator)
                    if text[i] != separator and text[i] != _NEWLINE:
                        return row, signed(line), False
                while start < stop and text[start] == _SPACE:
                    start += _ONE
            else:
                stop = i = _field_end(text, i, separator, other_separator)
            while stop > start and (text[stop - _ONE] == _SPACE or text[stop - _ONE] == _TAB):
                stop -= _ONE
            starts[field] = start
            stops[field] = stop
            field += _ONE
            filled |= bool(stop > start)
            if text[i] == _NEWLINE:
                break
            i += _ONE
        i += _ONE
        if filled:
            block.offsets[row] = line
            row += 1
            block.firsts[row] = field
        else:
            field = first
    return row, signed(length), False


@inlined
def _is_comment(text: np.ndarray, i: np.uint64, syntax: _Syntax) -> bool:
    same = np.uint64(0)
    while same < len(syntax.header) and text[i + same] == syntax.header[same]:
        same += _ONE
    if same > 0 and same == len(syntax.header):
        return True
    i = _after_blanks(text, i, syntax.separator)
    mark = text[i]
    if not syntax.is_mark[mark]:
        fence = mark == _BACKTICK and text[i + _ONE] == mark  # The table was copied from Markdown.
        return fence or (mark == _SLASH and text[i + _ONE] == mark and text[i + np.uint64(2)] == _SPACE)
    end = _field_end(text, i, syntax.separator, _TAB)
    # A spreadsheet's #REF!, #NAME? or #N/A is to be reported, not passed over.
    error = (
        text[end - _ONE] == _BANG or text[end - _ONE] == _QUERY or (end - i == 4 and text[i + np.uint64(2)] == _SLASH)
    )
    while text[i] == mark:
        i += _ONE
    return text[i] == _SPACE or text[end] == _NEWLINE or not (syntax.tags or (error and mark == _HASH))


@inlined
def _after_blanks(text: np.ndarray, i: np.uint64, separator: np.uint8) -> np.uint64:
    while text[i] == _SPACE or (text[i] == _TAB and separator != _TAB):
        i += _ONE
    return i


@inlined
def _field_end(text: np.ndarray, i: np.uint64, one: np.uint8, other: np.uint8) -> np.uint64:
    """Return the offset of the next newline, or of either of two separators."""
    while True:
        found = matches(text, i, one) | matches(text, i, other) | matches(text, i, _NEWLINE)
        if found:
            return i + lowest_bit(found)
        i += np.uint64(PADDING)


@inlined
def _unquote(text: np.ndarray, i: np.uint64, length: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Move a quoted field's content to `i`. Return where it ends, and the offset after the closing quote."""
    stop = i
    i += _ONE
    while i < length:
        if text[i] == _QUOTE:
            if text[i + _ONE] != _QUOTE:
                break
            i += _ONE
        text[stop] = text[i]
        stop += _ONE
        i += _ONE
    return stop, i + _ONE
