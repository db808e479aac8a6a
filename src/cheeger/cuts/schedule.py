"""Sharing the blocks of a graph among threads or machines, the costliest first."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np

from cheeger.graph.blocks import Blocks, select_blocks
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import checkpoint, run_all, thread_count

_BATCH_NANOSECONDS = 3e6
_WORTH_A_THREAD = 30_000  # On smaller blocks kernels are so short that threads only fight over the GIL.
_HUGE = 15_000_000  # Blocks with more arcs and vertices go one at a time, since each takes a gigabyte.
_REMOTE_WORK = 200_000  # Arcs and vertices that are worth a round trip.


def for_each_batch(job: Callable[[np.ndarray], None], which: np.ndarray, nanoseconds: np.ndarray) -> None:
    """Call `job` on batches of the blocks `which`, given what each is expected to cost."""
    run_all(job, _batches(nanoseconds, which, _BATCH_NANOSECONDS))


def for_each_block(job: Callable[[int], None], blocks: Blocks, which: np.ndarray, stage: str | None = None) -> None:
    """Call `job` on each of the large blocks `which`."""
    if len(which) == 0:
        return
    work, started = _work(blocks)[which], itertools.count()
    queue = which[np.argsort(-work, kind="stable")].tolist()

    def run(i: int) -> None:
        checkpoint()
        if stage:
            announce(stage, next(started) / len(queue))
        job(i)

    # A block that would keep one thread busy long after the others have finished takes all threads instead.
    alone = np.count_nonzero((work * thread_count() > 1.3 * work.sum()) | (work > _HUGE))
    shared = max(alone, np.count_nonzero(work >= _WORTH_A_THREAD))
    for i in queue[:alone]:
        run(i)
    run_all(run, queue[alone:shared])
    for i in queue[shared:]:
        run(i)


def remotely(
    executor: Executor, job: Callable[..., Any], blocks: Blocks, *arguments: Any
) -> Iterator[tuple[np.ndarray, np.ndarray, Any]]:
    """Yield (blocks, their rows, `job(those blocks, *arguments)`) for batches that together hold every block."""
    pending = []
    try:
        for which in _batches(_work(blocks), np.arange(blocks.count), _REMOTE_WORK):
            share, rows = select_blocks(blocks, which)
            pending.append((which, rows, executor.submit(job, share, *arguments)))
        for which, rows, future in pending:
            yield which, rows, future.result()
    finally:
        for _, _, future in pending:
            if not future.done():
                future.cancel()


def _work(blocks: Blocks) -> np.ndarray:
    return np.diff(blocks.csr.indptr[blocks.offsets]) + blocks.sizes


def _batches(costs: np.ndarray, which: np.ndarray, budget: float) -> list[np.ndarray]:
    if costs.sum() <= budget:
        return [which] if len(which) else []
    order = np.argsort(-costs, kind="stable")
    starts = np.cumsum(costs[order]) - costs[order]
    return np.split(which[order], np.flatnonzero(np.diff(starts // budget)) + 1)
