"""Time and peak memory of a certified partition from one to a hundred million edges, and the speed of the product.

python -m benchmarks.scale [millions of edges ...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import cheeger
from benchmarks import inputs
from benchmarks.timing import best_time, header, row
from cheeger.linalg.laplacian import apply_laplacian
from cheeger.runtime.threads import run_all, thread_count

FAMILIES = {
    "planted": lambda edges: inputs.planted(edges // 8, 10),
    "grid-3d": lambda edges: inputs.grid(*[round((edges / 3) ** (1 / 3))] * 3),
}


def measure(path):
    """In a process of its own, so that its peak is the job's. The caller's matrix counts towards it."""
    for warm_up in (inputs.grid(150, 150), inputs.planted(20_000, 10), inputs.power_law(20_000, 3)):
        cheeger.partition(warm_up, 10)
    matrix = sp.load_npz(path)
    start = time.perf_counter()
    result = cheeger.partition(matrix, 10)
    seconds, status = time.perf_counter() - start, Path("/proc/self/status").read_text()
    peak = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    assert (result.inside_lower > 0).all()

    csr, x = result.graph.csr, np.ones(result.graph.n)
    product_rate = (12 * csr.arcs + 20 * csr.n) / best_time(lambda: apply_laplacian(csr, x))[0]
    buffers = [np.ones(50_000_000) for _ in range(thread_count())]
    bandwidth = sum(buffer.nbytes for buffer in buffers) / best_time(lambda: run_all(np.max, buffers))[0]
    print(result.graph.m, seconds, peak, product_rate, bandwidth)


def main(millions):
    header("graph", "edges", "seconds", "times the row above", "peak bytes per edge", "product, GB/s", "of bandwidth")
    for name, build in FAMILIES.items():
        previous = None
        for size in millions:
            with tempfile.TemporaryDirectory() as folder:
                sp.save_npz(path := Path(folder) / "graph.npz", build(int(size * 1e6)), compressed=False)
                command = [sys.executable, "-m", "benchmarks.scale", "--measure", str(path)]
                edges, seconds, peak, rate, bandwidth = map(float, subprocess.check_output(command).split())
            growth, previous = seconds / previous if previous else "", seconds
            row(name, f"{edges:,.0f}", seconds, growth, round(peak / edges), rate / 1e9, f"{rate / bandwidth:.0%}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(sys.argv[2])
    else:
        main([float(size) for size in sys.argv[1:]] or [1, 10, 100])
