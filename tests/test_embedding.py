"""What a host program may rely on: threads, forks, limits, interrupts, and a cache that is never stale."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import graphs
import numpy as np
import pytest
from threadpoolctl import threadpool_info

import cheeger
from cheeger.runtime.threads import checkpoint, run_all


def answers(matrix):
    result = cheeger.partition(matrix, 4)
    return result.labels, result.inside_lower, cheeger.fiedler(matrix).vector


def test_a_forked_child_gives_the_same_answers():
    matrix = graphs.grid(250, 200)
    here = answers(matrix)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        there = pool.apply_async(answers, (matrix,)).get(120)
    assert all(map(np.array_equal, here, there))


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_a_thread_limit_is_honoured_and_used(limit):
    together = threading.Barrier(limit, timeout=30)

    def job(_):
        together.wait()
        return {threading.get_ident(), *run_all(lambda _: threading.get_ident(), range(4))}

    with cheeger.thread_limit(limit):
        assert len(set().union(*run_all(job, range(6)))) == limit


def test_the_callers_blas_threads_are_restored():
    cheeger.fiedler(graphs.path(5))
    before = [library["num_threads"] for library in threadpool_info()]
    cheeger.fiedler(graphs.grid(30, 30))
    assert [library["num_threads"] for library in threadpool_info()] == before


def test_an_interrupt_stops_the_other_threads():
    started, stopped, caller = threading.Event(), threading.Event(), threading.get_ident()

    def job(_):
        if threading.get_ident() == caller:
            started.wait(30)
            raise KeyboardInterrupt
        started.set()
        try:
            while True:
                checkpoint()
        finally:
            stopped.set()

    with cheeger.thread_limit(2), pytest.raises(KeyboardInterrupt):
        run_all(job, range(2))
    assert stopped.wait(30)


def test_a_kernel_is_compiled_again_when_a_file_that_it_imports_changes(tmp_path):
    package = tmp_path / "cheeger"
    shutil.copytree(Path(cheeger.__file__).parent / "runtime", package / "runtime")
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(
        "from cheeger.constant import VALUE\nfrom cheeger.runtime.jit import kernel\n"
        "@kernel\ndef value():\n    return VALUE\n"
    )
    for value in (1, 22):
        (package / "constant.py").write_text(f"VALUE = {value}\n")
        script = "from cheeger.caller import value; print(value())"
        printed = subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(tmp_path)}
        )
        assert int(printed) == value


def test_every_public_name_loads():
    assert all(callable(getattr(cheeger, name)) for name in cheeger.__all__)
