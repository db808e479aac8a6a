"""One thread pool for serial kernels.

Work is cut into pieces by its size alone and results are combined in order, so no answer depends on the number of
threads. BLAS is held to one thread during our calls for the same reason.
"""

import contextlib
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_SHARING = 250_000  # Arcs: about 0.25 ms of kernel time, a few times the cost of waking a thread.
_LONG_KERNEL = 5_000_000  # Arcs.
ROW_COST = 4  # In arcs.
MOST_PIECES = 16

_limit: contextvars.ContextVar[int | None] = contextvars.ContextVar("thread_limit", default=None)
_abandoned: contextvars.ContextVar[threading.Event | None] = contextvars.ContextVar("abandoned", default=None)


class _Process:
    """The state that a forked child must not inherit."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max_workers=256, thread_name_prefix="cheeger")  # Threads start on demand.
        self.lock = threading.Lock()
        self.blas_holders = 0
        self.blas_limit: Any = None


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Process.__init__(_process))


@functools.cache
def _default_thread_count() -> int:
    for variable in ("CHEEGER_NUM_THREADS", "OMP_NUM_THREADS"):
        if (value := os.environ.get(variable, "")).isdecimal() and int(value) > 0:
            return int(value)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    """Return how many threads a call made here may use."""
    return _limit.get() or _default_thread_count()


@contextlib.contextmanager
def thread_limit(count: int) -> Iterator[None]:
    """Let calls inside the `with` block use at most `count` threads. Results are the same for any count."""
    if count < 1:
        raise ValueError(f"the thread limit must be at least 1, got {count}")
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def checkpoint() -> None:
    """End this job if the call that started it has been interrupted. Long loops call it once a step."""
    if (abandoned := _abandoned.get()) is not None and abandoned.is_set():
        raise InterruptedError


def run_all(job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `[job(item) for item in items]`, computed in parallel. Put the largest items first.

    The caller works too, and a `run_all` inside a job runs serially.
    """
    items = list(items)
    helpers = min(thread_count(), len(items)) - 1
    if helpers < 1:
        return [job(item) for item in items]
    results: list[Any] = [None] * len(items)
    queue = iter(list(enumerate(items)))  # A list iterator can be shared between threads.
    abandoned = threading.Event()

    def work() -> None:
        _limit.set(1)
        _abandoned.set(abandoned)
        try:
            for position, item in queue:
                checkpoint()
                results[position] = job(item)
        except InterruptedError:
            return  # The thread that failed reports the cause.
        except BaseException:
            abandoned.set()
            raise

    futures = [_process.pool.submit(contextvars.copy_context().run, work) for _ in range(helpers)]
    try:
        contextvars.copy_context().run(work)
        for future in futures:
            if not future.cancel():
                future.result()
    finally:
        abandoned.set()
    return results


def interruptibly(size: int, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call a kernel that cannot be cut into pieces. After Ctrl-C, a long one ends in the background."""
    if size < _LONG_KERNEL or threading.current_thread() is not threading.main_thread():
        return function(*arguments)
    return _process.pool.submit(function, *arguments).result()


def in_background(function: Callable[..., None], *arguments: Any) -> None:
    """Start a call that nobody waits for."""
    _process.pool.submit(function, *arguments)


def _piece_count(cost: int) -> int:
    return 1 if cost < _WORTH_SHARING else min(MOST_PIECES, 2 * max(1, cost // (3 * _WORTH_SHARING)))


def pieces(indptr: np.ndarray, cost_per_arc: int = 1) -> list[tuple[int, int]]:
    """Cut a graph's rows into (start, stop) ranges of equal cost."""
    rows = len(indptr) - 1
    if (count := _piece_count((int(indptr[-1]) + ROW_COST * rows) * cost_per_arc)) == 1:
        return [(0, rows)]
    marks = np.arange(257) * rows // 256
    costs = indptr[marks] + ROW_COST * marks
    return list(pairwise([0, *marks[np.searchsorted(costs, np.arange(1, count) * costs[-1] // count)].tolist(), rows]))


def even_pieces(rows: int, cost_per_row: int = 1) -> list[tuple[int, int]]:
    """Cut rows that all cost the same into (start, stop) ranges."""
    count = _piece_count(rows * cost_per_row)
    return list(pairwise(rows * piece // count for piece in range(count + 1)))


def run_pieces(ranges: Sequence[tuple[int, ...]], row_kernel: Callable[..., Result], *arguments: Any) -> list[Result]:
    """Call `row_kernel(start, stop, *arguments)` on each range, in parallel."""
    if len(ranges) == 1:
        return [row_kernel(*ranges[0], *arguments)]
    return run_all(lambda rows: row_kernel(*rows, *arguments), ranges)


@functools.cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Public functions that reach BLAS are decorated with `@serial_blas()`."""
    with _process.lock:
        if _process.blas_holders == 0:
            _process.blas_limit = _blas().limit(limits=1)
        _process.blas_holders += 1
    try:
        yield
    finally:
        with _process.lock:
            _process.blas_holders -= 1
            if _process.blas_holders == 0:
                _process.blas_limit.restore_original_limits()
