"""How the time of every public function grows: that for a million edges over that for 100,000. The aim is at most 15.

python -m benchmarks.growth [shapes and functions ...]

Times are the processor's, on one thread, so that a second thread cannot flatter the larger graph. The smaller one
fits in the cache, so the first row shows how much even a single pass over the edges grows.
"""

import functools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order

import cheeger
from benchmarks import inputs
from benchmarks.timing import capped_time, header, row

SMALL = 100_000
AIM = 15
PATIENCE = 60  # Seconds.
# Each takes about the number of edges to make.
SHAPES = {
    "star": inputs.GROWING["star"],
    "three hubs": inputs.GROWING["three hubs"],
    "windmill": inputs.GROWING["windmill"],
    "wheel": lambda m: inputs.wheel(m // 2),
    "tree": lambda m: inputs.attached(m, 1),
    "path": lambda m: inputs.grid(m),
    "power law": lambda m: inputs.largest_component(inputs.power_law(m // 5))[0],
    "steep power law": lambda m: inputs.attached(m // 3, 3, skew=4),
}


class Case:
    """A matrix, and the other arguments that the functions need."""

    def __init__(self, matrix, folder):
        n = matrix.shape[0]
        rng = np.random.default_rng(1)
        self.matrix = matrix
        self.folder = Path(folder)
        self.members = rng.random(n) < 0.4
        self.vector = rng.standard_normal(n)
        self.seeds = [n // 2]

    @functools.cached_property
    def result(self):
        result = cheeger.partition(self.matrix, 8)
        repr(result)  # Finds the verdicts, which would otherwise be charged to their first reader.
        return result

    @functools.cached_property
    def edge_file(self):
        edges = sp.triu(self.matrix).tocoo()
        pl.DataFrame({"source": edges.row, "target": edges.col}).write_csv(self.folder / "edges.csv")
        return self.folder / "edges.csv"

    @functools.cached_property
    def label_file(self):
        cheeger.write_labels(self.result, self.folder / "labels.csv")
        return self.folder / "labels.csv"

    @functools.cached_property
    def result_file(self):
        cheeger.save_result(self.result, self.folder / "result.json")
        return self.folder / "result.json"


# Each gives a function and its arguments, which are made before the clock starts.
CALLS = {
    "SciPy's breadth-first search": lambda case: (breadth_first_order, case.matrix, 0),
    "Graph": lambda case: (cheeger.Graph, case.matrix),
    "conductance": lambda case: (cheeger.conductance, case.matrix, case.members),
    "h_value": lambda case: (cheeger.h_value, case.matrix, case.members),
    "rayleigh_quotient": lambda case: (cheeger.rayleigh_quotient, case.matrix, case.vector),
    "solve": lambda case: (functools.partial(cheeger.solve, rtol=1e-6, project=True), case.matrix, case.vector),
    "effective_resistance": lambda case: (cheeger.effective_resistance, case.matrix, (0, *case.seeds)),
    "fiedler": lambda case: (cheeger.fiedler, case.matrix),
    "spectrum": lambda case: (cheeger.spectrum, case.matrix, 10),
    "sweep_cut": lambda case: (cheeger.sweep_cut, case.matrix),
    "sparsest_cut": lambda case: (cheeger.sparsest_cut, case.matrix),
    "balanced_cut": lambda case: (cheeger.balanced_cut, case.matrix, 0.4),
    "balanced_separator": lambda case: (cheeger.balanced_separator, case.matrix, 0.3, 0.01),
    "improve_cut": lambda case: (cheeger.improve_cut, case.matrix, case.members),
    "improvement_bound": lambda case: (cheeger.improvement_bound, case.matrix, case.members),
    "local_cut": lambda case: (cheeger.local_cut, case.matrix, case.seeds),
    "local_spectral": lambda case: (cheeger.local_spectral, case.matrix, case.seeds, 0.01),
    "partition": lambda case: (cheeger.partition, case.matrix),
    "partition, k=8": lambda case: (cheeger.partition, case.matrix, 8),
    "partition, regularization=0": lambda case: (cheeger.partition, case.matrix, 8, 0),
    "hierarchy": lambda case: (cheeger.hierarchy, case.matrix),
    "expander_partition": lambda case: (cheeger.expander_partition, case.matrix, 3),
    "audit": lambda case: (cheeger.audit, case.matrix, case.result.labels),
    "repair": lambda case: (cheeger.repair, case.matrix, case.members.astype(int)),
    "scan_phi": lambda case: (cheeger.scan_phi, case.matrix, case.result.labels, 0.01),
    "compare": lambda case: (cheeger.compare, case.matrix, case.result.labels, case.members.astype(int)),
    "review_queue": lambda case: (cheeger.review_queue, case.result),
    "decompose": lambda case: (cheeger.decompose, case.matrix, 0.01),
    "verify": lambda case: (cheeger.verify, case.matrix, case.result),
    "read_graph": lambda case: (cheeger.read_graph, case.edge_file),
    "read_labels": lambda case: (cheeger.read_labels, case.label_file),
    "write_labels": lambda case: (cheeger.write_labels, case.result, case.label_file),
    "write_graph": lambda case: (cheeger.write_graph, case.result, case.folder / "graph.gexf"),
    "save_result": lambda case: (cheeger.save_result, case.result, case.result_file),
    "load_result": lambda case: (cheeger.load_result, case.result_file, case.matrix),
    "write_report": lambda case: (cheeger.write_report, case.result, case.folder / "report.html"),
}


def growth(call, small, large):
    """Return a cell of the table. Each size runs in a forked child, which can be given up."""

    def job(function, *arguments):
        with cheeger.thread_limit(1):
            function(*arguments)

    job(*call(small))  # Loads the kernels.
    times = []
    for case in (small, large):
        found = capped_time(functools.partial(job, *call(case)), PATIENCE, budget=1, most=3, clock=time.process_time)
        if found is None:
            return f"**failed, or over {PATIENCE} s**"
        times.append(found[0])
    quick, slow = times
    mark = "**" * (slow > AIM * quick)
    return f"{mark}{slow / quick:.0f}{mark} ({slow:.2g})"


def main(words):
    if unknown := set(words) - set(SHAPES) - set(CALLS):
        raise SystemExit(f"unknown: {', '.join(unknown)}; choose from {'; '.join([*SHAPES, *CALLS])}")
    shapes = [name for name in SHAPES if name in words] or list(SHAPES)
    titles = [title for title in CALLS if title in words] or list(CALLS)
    header("times as long (seconds for a million edges)", *shapes)
    with tempfile.TemporaryDirectory() as folder:
        cases = {
            shape: [Case(SHAPES[shape](edges), tempfile.mkdtemp(dir=folder)) for edges in (SMALL, 10 * SMALL)]
            for shape in shapes
        }
        for title in titles:
            row(title, *(growth(CALLS[title], *pair) for pair in cases.values()))


if __name__ == "__main__":
    main(sys.argv[1:])
