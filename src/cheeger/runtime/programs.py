"""Programs: lists of compiled steps that run without Python, each step shared among the threads.

A multigrid cycle has hundreds of steps, and most take less time than waking a thread does. So calling a `step` only
binds its arguments. Bound steps add up to a `Program`, and one kernel runs them all. Helper threads watch for steps
and claim pieces of them. The leader does whatever they leave, so it never waits for a helper that has not arrived.
Pieces depend on the size of the work alone, and so does every result.
"""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from cheeger.runtime.calls import (
    HEADER_WORDS,
    RECORD_WORDS,
    atomic_add,
    atomic_load,
    atomic_max,
    atomic_swap,
    call,
    header_word,
    recorder,
    yield_processor,
)
from cheeger.runtime.jit import inlined, kernel, kernel_for, signed, subroutine
from cheeger.runtime.lazy import lazy_property
from cheeger.runtime.threads import MOST_PIECES, ROW_COST, checkpoint, in_background, thread_count

# Costs are counted in arcs, which take about half a nanosecond each.
_WORTH_SHARING = 8_000
_PIECE_COST = 20_000
_WORTH_WAKING = 400_000
_BETWEEN_CHECKPOINTS = 100_000_000
_SPINS = 2_000  # Looks at the board before a waiting thread starts to offer its core to others.
_PATIENCE = _SPINS + 2_000  # About a millisecond, after which an idle helper leaves.

# The words of a record's header.
_PIECES, _COST, _BOUNDS = range(3)

# The words of the board through which threads talk. Those that change often have a cache line each.
_LINE = 16
_TICKET, _RECORD, _MEMBERS, _RUNNING = range(4)
_FINISHED = _LINE
_PRESENT = 2 * _LINE
_CLAIMS = _PRESENT + MOST_PIECES
_TURN = 2 * MOST_PIECES  # A ticket is the step's turn times this, plus its number of pieces.


class Spans:
    """How the rows of a step are cut into `count` pieces."""

    def __init__(self, rows: int, cost_per_row: float = 1, arcs_before: np.ndarray | None = None) -> None:
        self.header = np.empty(HEADER_WORDS, np.int64)
        self.count, self.cost = _divide(rows, float(cost_per_row), arcs_before, self.header)


def edge_spans(indptr: np.ndarray, cost_per_arc: float = 1) -> Spans:
    """Cut a graph's rows into pieces of equal cost."""
    return Spans(len(indptr) - 1, cost_per_arc, indptr)


@functools.cache
def serial() -> Spans:
    """Return the spans of a step that is one piece."""
    return Spans(1)


class Program:
    """Steps in order. `a + b` runs a and then b."""

    def __init__(self, records: tuple[int, ...] = (), cost: int = 0, owned: Any = None) -> None:
        self._records = records
        self._cost = cost
        self._owned = owned  # The records hold only addresses, so this keeps the arrays alive.

    def __add__(self, other: "Program") -> "Program":
        return Program(self._records + other._records, self._cost + other._cost, (self._owned, other._owned))

    @lazy_property
    def _addresses(self) -> np.ndarray:
        return np.array(self._records, np.int64)

    def run(self, times: int = 1) -> None:
        """Run the steps so many times over, or until a serial step returns True."""
        board = _crew.board
        members = min(thread_count(), MOST_PIECES)
        position = 0
        last = times * len(self._records)
        while position < last:
            checkpoint()
            if self._cost * times >= _WORTH_WAKING:
                _invite_helpers(board, members)
            position = _lead(self._addresses, position, last, board, members)


def step(function: Callable[..., bool | None]) -> Callable[..., Program]:
    """Turn the kernel `function(span, *arguments)` into `bind(spans, *arguments)`, which returns a `Program`.

    Numbers are copied when they are bound, so whatever changes between runs must be in an array.
    """
    record_call = recorder(subroutine(function))

    def write_record(record: np.ndarray, arguments: tuple[Any, ...]) -> int:
        return record_call(record, arguments)

    write = kernel_for(function, write_record)

    @functools.wraps(function)
    def bind(spans: Spans, *arguments: Any) -> Program:
        record = np.empty(RECORD_WORDS, np.int64)
        record[:HEADER_WORDS] = spans.header
        return Program((write(record, arguments),), spans.cost, (record, arguments))

    return bind


class _Crew(threading.local):
    """Each thread that leads has a board of its own."""

    @lazy_property
    def board(self) -> np.ndarray:
        board = np.zeros(_CLAIMS + MOST_PIECES * _LINE, np.int64)
        _help(board, 1, 0)  # Compiled here, because a fork must not find Numba's lock held by a helper.
        return board


_crew = _Crew()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: vars(_crew).clear())


def _invite_helpers(board: np.ndarray, members: int) -> None:
    for member in range(1, members):
        if not board[_PRESENT + member]:
            board[_PRESENT + member] = 1
            in_background(_help, board, member, _PATIENCE)


@kernel
def _divide(rows: int, unit_cost: float, arcs_before: np.ndarray | None, header: np.ndarray) -> tuple[int, int]:
    total = _cost_before(rows, arcs_before)
    cost = int(total * unit_cost)
    count = 1 if cost < _WORTH_SHARING else min(MOST_PIECES, 2 * max(1, cost // (2 * _PIECE_COST)))
    header[_PIECES] = count
    header[_COST] = cost
    for piece in range(count):
        low = 0
        high = rows
        while low < high:
            middle = (low + high) // 2
            if _cost_before(middle, arcs_before) * count < total * piece:
                low = middle + 1
            else:
                high = middle
        header[_BOUNDS + piece] = low
    header[_BOUNDS + count] = rows
    return count, cost


@inlined
def _cost_before(row: int, arcs_before: np.ndarray | None) -> int:
    if arcs_before is None:
        return row
    return signed(arcs_before[row]) + ROW_COST * row


@kernel
def _lead(records: np.ndarray, position: int, last: int, board: np.ndarray, members: int) -> int:
    """Run the steps from `position` for a while, and return the position reached."""
    atomic_swap(board, _MEMBERS, members)
    atomic_swap(board, _RUNNING, members > 1)
    spent = 0
    while position < last and spent < _BETWEEN_CHECKPOINTS:
        record = records[position % len(records)]
        count = header_word(record, _PIECES)
        spent += header_word(record, _COST)
        position += 1
        if count > 1 and members > 1:
            _share(board, record, count)
            continue
        for piece in range(count):
            if _run_piece(record, piece):
                position = last
    atomic_swap(board, _RUNNING, 0)
    return position


@inlined
def _share(board: np.ndarray, record: int, count: int) -> None:
    ticket = (board[_TICKET] // _TURN + 1) * _TURN + count
    board[_RECORD] = record
    board[_FINISHED] = 0
    atomic_swap(board, _TICKET, ticket)
    _claim_pieces(board, ticket, 0)
    waited = 0
    while atomic_load(board, _FINISHED) < count:
        waited += 1
        if waited > _SPINS:
            yield_processor()


@kernel
def _help(board: np.ndarray, member: int, patience: int) -> None:
    seen = 0
    idle = 0
    while idle < patience or (atomic_load(board, _RUNNING) and member < atomic_load(board, _MEMBERS)):
        ticket = atomic_load(board, _TICKET)
        idle += 1
        if ticket != seen and member < atomic_load(board, _MEMBERS):
            _claim_pieces(board, ticket, member)
            seen = ticket
            idle = 0
        elif idle > _SPINS:
            yield_processor()
    atomic_swap(board, _PRESENT + member, 0)


@inlined
def _claim_pieces(board: np.ndarray, ticket: int, member: int) -> None:
    """Each member starts at its own share of the pieces, whose rows its cache may still hold."""
    count = ticket % _TURN
    first = member * count // atomic_load(board, _MEMBERS)
    finished = 0
    for offset in range(count):
        piece = (first + offset) % count
        claim = _CLAIMS + piece * _LINE
        # A step that has ended has no unclaimed piece, so a late helper never touches its record.
        if atomic_load(board, claim) < ticket and atomic_max(board, claim, ticket) < ticket:
            _run_piece(board[_RECORD], piece)
            finished += 1
    if finished:
        atomic_add(board, _FINISHED, finished)


@inlined
def _run_piece(record: int, piece: int) -> int:
    return call(record, header_word(record, _BOUNDS + piece), header_word(record, _BOUNDS + piece + 1), piece)
