"""Race the solver on the systems that users have, from a raw matrix, and check every answer.

    python -m benchmarks.systems [--jobs columns fixed shift pairs] [--graphs mdual grid-2d ...]

The baselines are a sparse LU and conjugate gradients with three preconditioners, each set up once for all columns.
Conjugate gradients solve two columns, and their time for the others is counted from those. A baseline is stopped once
it has lost to another, or taken ten times as long as we did; a ratio of 10 means at least that.
"""

import argparse
import time

import approx_chol
import numpy as np
import pyamg
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, cg

import cheeger
from benchmarks import inputs
from benchmarks.baselines import degrees, laplacian, sparse_lu
from benchmarks.timing import best_time, capped_time, geometric_mean, header, row

COLUMNS = 48
CLASSES = 10
SHIFT = 0.01
SAMPLED_COLUMNS = 2
LARGEST_RATIO = 10


class Columns:
    """48 right-hand sides."""

    def __init__(self, matrix):
        self.matrix = matrix
        self.b = np.random.default_rng(0).standard_normal((matrix.shape[0], COLUMNS))
        self.b -= self.b.mean(axis=0)

    def ours(self):
        return cheeger.solve(self.matrix, self.b)

    def system(self):
        """Return a matrix, whether it is singular, and right-hand sides."""
        return laplacian(self.matrix), True, self.b

    def check(self, x):
        system, _, b = self.system()
        assert (np.linalg.norm(system @ x - b, axis=0) <= 1.001e-8 * np.linalg.norm(b, axis=0)).all()


class Fixed(Columns):
    """Label propagation: one vertex in a hundred has one of ten classes."""

    def __init__(self, matrix):
        self.matrix = matrix
        self.held = np.random.default_rng(0).random(matrix.shape[0]) < 0.01
        self.values = np.eye(CLASSES)[np.arange(self.held.sum()) % CLASSES]

    def ours(self):
        return cheeger.solve(self.matrix, fixed=(self.held, self.values))

    def system(self):
        rows = laplacian(self.matrix)[~self.held]
        return rows[:, ~self.held], False, -(rows[:, self.held] @ self.values)

    def check(self, x):
        super().check(x[~self.held])


class Shift(Columns):
    """The personalised PageRank of one vertex."""

    def __init__(self, matrix):
        self.matrix = matrix
        self.b = np.eye(matrix.shape[0], 1)

    def ours(self):
        return cheeger.solve(self.matrix, self.b, shift=SHIFT)

    def system(self):
        return sp.csr_matrix(sp.diags_array((1 + SHIFT) * degrees(self.matrix)) - self.matrix), False, self.b


class Pairs(Columns):
    """The resistances of 48 pairs."""

    def __init__(self, matrix):
        self.matrix = matrix
        self.pairs = np.random.default_rng(0).choice(matrix.shape[0], (COLUMNS, 2), replace=False)
        self.b = np.zeros((matrix.shape[0], COLUMNS))
        self.b[self.pairs.T, np.arange(COLUMNS)] = [[1], [-1]]

    def ours(self):
        return cheeger.effective_resistance(self.matrix, self.pairs)

    def check(self, resistances):
        x = cheeger.solve(self.matrix, self.b[:, 0])
        assert np.isclose(resistances[0], self.b[:, 0] @ x, rtol=1e-7)


JOBS = {"columns": Columns, "fixed": Fixed, "shift": Shift, "pairs": Pairs}


def jacobi(system, _):
    return sp.diags_array(1 / system.diagonal())


def cholesky(system, singular):
    factor = approx_chol.factorize(system)
    return LinearOperator(system.shape, lambda r: factor.solve(r - r.mean() if singular else r), dtype=float)


def multigrid(system, singular):
    definite = system + sp.diags_array(1e-12 * singular * system.diagonal())
    return pyamg.ruge_stuben_solver(sp.csr_matrix(definite)).aspreconditioner()


def by_iteration(job, preconditioner, cap):
    """Return the seconds for all columns, or infinity as soon as they must exceed `cap`."""
    start = time.perf_counter()
    system, singular, b = job.system()
    precondition = preconditioner(system, singular)
    ready = time.perf_counter()
    sample = b.T[:SAMPLED_COLUMNS].copy()

    def projected(_=None):
        seconds = ready - start + (time.perf_counter() - ready) * b.shape[1] / len(sample)
        if seconds > cap:
            raise TimeoutError
        return seconds

    try:
        failed = any(cg(system, column, rtol=1e-8, M=precondition, callback=projected)[1] for column in sample)
        return np.inf if failed else projected()
    except TimeoutError:
        return np.inf


def by_lu(job):
    system, singular, b = job.system()
    return sparse_lu(system[1:, 1:]).solve(b[1:]) if singular else sparse_lu(system).solve(b)


def fastest_baseline(job, cap):
    name = "none in time"
    for preconditioner in (jacobi, cholesky, multigrid):
        found = capped_time(lambda chosen=preconditioner, cap=cap: by_iteration(job, chosen, cap), cap, most=1)
        if found and found[1] < cap:
            name, cap = f"CG, {preconditioner.__name__}", found[1]
    found = capped_time(lambda: by_lu(job).shape, cap, budget=0.5)
    return ("LU", found[0]) if found else (name, cap)


def race(titles, names):
    ratios = {title: {} for title in titles}
    header("graph", *titles)
    for name in names:
        matrix = inputs.load(name)
        cells = []
        for title in titles:
            job = JOBS[title](matrix)
            seconds, answer = best_time(job.ours, 1)
            job.check(answer)
            peer, theirs = fastest_baseline(job, LARGEST_RATIO * seconds)
            ratios[title][name] = theirs / seconds
            cells.append(f"{seconds:.2g} s; {theirs / seconds:.1f} ({peer})")
        row(name, *cells)
    row("geometric mean", *(f"{geometric_mean(list(found.values())):.1f}" for found in ratios.values()))


def all_edges():
    header("graph", "edges", "seconds", "worst error of 200 edges", "typical")
    for name in inputs.present("cora", "power-grid", "email-enron", "road-luxembourg"):
        matrix = inputs.load(name)
        seconds, sketch = best_time(lambda a=matrix: cheeger.effective_resistance(a).tocoo(), 1)
        chosen = np.random.default_rng(0).choice(sketch.nnz, 200)
        exact = cheeger.effective_resistance(matrix, np.column_stack(sketch.coords)[chosen])
        errors = sketch.data[chosen] / exact - 1
        row(name, f"{matrix.nnz // 2:,}", seconds, f"{np.abs(errors).max():.0%}", f"{errors.std():.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--graphs", nargs="+", default=[*inputs.LARGE_REAL, *inputs.GENERATED, *inputs.HELD_OUT])
    options = parser.parse_args()
    for matrix in (inputs.grid(100, 90), inputs.planted(5000, 10), inputs.load("chains")):  # Load the kernels.
        for title in options.jobs:
            JOBS[title](matrix).ours()
    race(options.jobs, options.graphs)
    all_edges()


if __name__ == "__main__":
    main()
