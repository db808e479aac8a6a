"""What a host program may rely on: threads, forks, limits and interrupts."""

import multiprocessing
import subprocess
import sys
import threading

import graphs
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import cheeger
from cheeger.runtime import limits
from cheeger.runtime.threads import checkpoint, run_all, serial_blas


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


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_blas_has_one_thread_during_a_call_and_the_callers_number_afterwards():
    cheeger.fiedler(graphs.path(5))  # Loads SciPy's BLAS, so that the limit below reaches it.
    with threadpool_limits(3, user_api="blas"):
        with serial_blas():
            cheeger.fiedler(graphs.grid(30, 30))
            assert blas_threads() == {1}
        assert blas_threads() == {3}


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


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells of a fork that came before the import")
def test_a_child_reads_files_though_it_imports_the_package_only_after_the_fork(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\n" + "".join(f"a{i},a{i + 1}\n" for i in range(5000)))
    script = """
import os, signal, polars
polars.read_csv("edges.csv").group_by("source").len().sort("source")
if os.fork():
    os.wait()
else:
    signal.alarm(120)
    import cheeger
    print(cheeger.read_graph("edges.csv").m)
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"5000\n"


VERSION_1 = ("4:cpu,memory:/job/step", "cpu,memory/job", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
VERSION_2 = ("0::/job/step", "job", "memory.max", "memory.current", "")


@pytest.mark.parametrize(("membership", "folder", "limit", "usage", "prefix"), [VERSION_1, VERSION_2])
def test_the_memory_guard_sees_a_containers_limit(tmp_path, monkeypatch, membership, folder, limit, usage, prefix):
    (tmp_path / "memberships").write_text(f"7:pids:/\n{membership}\n")
    monkeypatch.setattr(limits, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(limits, "_CONTROL_GROUPS", tmp_path)
    group = tmp_path / folder
    (group / "step").mkdir(parents=True)
    (group / "step" / limit).write_text("max\n")
    (group / limit).write_text("500000000\n")
    (group / usage).write_text("450000000\n")
    (group / "memory.stat").write_text(f"anon 300000000\n{prefix}inactive_file 150000000\n")
    limits.require_memory(190e6, "the job")
    with pytest.raises(MemoryError, match=r"the job needs about 0\.3 GB, but 0\.2 GB is free"):
        limits.require_memory(300e6, "the job")


def test_every_public_name_loads():
    assert all(callable(getattr(cheeger, name)) for name in cheeger.__all__)
