from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cheeger import thread_limit
from cheeger.linalg.panels import copy, gather, scale
from cheeger.runtime import programs
from cheeger.runtime.programs import edge_spans


def rotate_and_double(size, times):
    """Each step reads rows that other pieces of the step before have written."""
    x = np.arange(size, dtype=float)[:, None]
    moved = np.empty_like(x)
    sources = np.roll(np.arange(size, dtype=np.uint32), size // 3)
    (gather(sources, x, moved) + scale(np.full(size, 2.0), moved, x)).run(times)
    return np.array_equal(x[:, 0], 2.0**times * np.roll(np.arange(size), times * (size // 3)))


@pytest.mark.parametrize("threads", [1, 2, 5, 40])
@pytest.mark.parametrize("size", [10, 5_000, 200_000])
def test_every_piece_runs_once_and_steps_keep_their_order(threads, size):
    with thread_limit(threads):
        assert rotate_and_double(size, 300)


def test_several_threads_lead_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(rotate_and_double, [50_000] * 8, [200] * 8))


def test_a_long_program_goes_on_where_it_paused_for_interrupts(monkeypatch):
    pauses = []
    monkeypatch.setattr(programs, "checkpoint", lambda: pauses.append(None))
    assert rotate_and_double(300_000, 301)
    assert len(pauses) > 1


def test_a_program_keeps_its_arrays_alive():
    target = np.zeros(100_000)
    program = copy(np.full(100_000, 7.0), target)
    clutter = [np.full(100_000, -1.0) for _ in range(4)]
    program.run()
    assert (target == 7).all()
    assert (np.array(clutter) == -1).all()


def test_pieces_cover_the_rows_even_beside_a_hub():
    spans = edge_spans(np.r_[0, 1_000_000 + np.arange(1000)].astype(np.uint32))
    bounds = spans.header[programs._BOUNDS :][: spans.count + 1]
    assert spans.count > 1
    assert (bounds[0], bounds[-1]) == (0, 1000)
    assert (np.diff(bounds) >= 0).all()
