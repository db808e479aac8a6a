"""Race cheeger against the fastest baseline for each job and graph, from a raw matrix, and check every answer.

    python -m benchmarks.race [--jobs fiedler solve ...] [--graphs mdual grid-2d~ ...] [--all-peers]

A name that ends in "~" is that graph with its vertices shuffled. Each baseline is stopped once it has clearly lost, and
later runs on this machine skip those that did, unless --all-peers is given.
"""

import argparse
import json
from pathlib import Path

import approx_chol  # noqa: F401  (imported here so that no baseline is timed importing its library)
import numpy as np
import pyamg  # noqa: F401
import pymetis  # noqa: F401
import sklearn.cluster  # noqa: F401

import cheeger
from benchmarks import inputs
from benchmarks.timing import best_time, capped_time, geometric_mean, header, row

peers = inputs.load_peers()
CONTENDERS = Path(__file__).with_name(".contenders.json")
FIRST_CAP = 15  # Times our own time.
LONGEST = 600  # Seconds.
CLEAR_LOSS = 1.4


class Solve:
    baselines = (peers.cg_chol, peers.cg_jacobi, peers.cg_ruge_stuben, peers.cg_aggregation)
    ours = staticmethod(cheeger.solve)

    def argument(self, matrix):
        b = np.random.default_rng(0).normal(size=matrix.shape[0])
        return b - b.mean()

    def residual(self, matrix, x):
        b = self.argument(matrix)
        return np.linalg.norm(peers.laplacian(matrix) @ x - b) / np.linalg.norm(b)

    def acceptable(self, matrix, theirs, ours):
        return self.residual(matrix, theirs) <= 1e-7

    def check(self, matrix, ours, theirs):
        residual = self.residual(matrix, ours)
        assert residual <= 1e-8
        return f"residual {residual:.1e}"


class Spectrum:
    baselines = (peers.lobpcg_chol, peers.shift_invert, peers.arpack, peers.inverse_lanczos_chol, peers.lobpcg_amg)

    def argument(self, matrix):
        return 10

    def ours(self, matrix, k):
        return cheeger.spectrum(matrix, k).vectors[:, 1:]

    def excess(self, matrix, first, second):
        pairs = zip(first.T, second.T, strict=True)
        return max(peers.rayleigh(matrix, x) / peers.rayleigh(matrix, y) - 1 for x, y in pairs)

    def acceptable(self, matrix, theirs, ours):
        """A baseline may be a hundred times less accurate than we must be."""
        return self.excess(matrix, theirs, ours) <= 1e-3

    def check(self, matrix, ours, theirs):
        gram = ours.T @ (peers.degrees(matrix)[:, None] * ours)
        excess = self.excess(matrix, ours, theirs)
        assert np.allclose(gram, np.eye(len(gram)), atol=1e-6)
        assert excess <= 1e-5
        return f"λ against theirs {excess:+.0e}"


class Fiedler(Spectrum):
    def argument(self, matrix):
        return 2

    def ours(self, matrix, k):
        return cheeger.fiedler(matrix).vector[:, None]


class Partition:
    baselines = (peers.sklearn_amg, peers.sklearn_lobpcg, peers.sklearn_default)
    ours = staticmethod(cheeger.partition)

    def argument(self, matrix):
        return 10

    def acceptable(self, matrix, theirs, ours):
        return True

    def check(self, matrix, ours, theirs):
        outside = peers.outside(matrix, ours.labels)
        assert len(outside) == 10
        assert np.allclose(outside, ours.outside)
        if not np.isnan(ours.inside_lower).all():
            assert cheeger.verify(matrix, ours, budget=20).status != "rejected"
        return f"mean outside {outside.mean():.3g}, theirs {peers.outside(matrix, theirs).mean():.3g}"


class Uncertified(Partition):
    baselines = (peers.metis,)

    def ours(self, matrix, k):
        return cheeger.partition(matrix, k, certify=False)


JOBS = {
    "fiedler": Fiedler(),
    "spectrum": Spectrum(),
    "solve": Solve(),
    "partition": Partition(),
    "metis": Uncertified(),
}


def fastest_baseline(job, matrix, argument, ours, first_choices, cap):
    """Return {name: (seconds, answer)} of the contenders, fastest first. `cap` is raised until one finishes."""
    finishers = {}
    baselines = [peer for name in first_choices for peer in job.baselines if peer.__name__ == name]
    while not finishers and cap < LONGEST:
        for peer in baselines or job.baselines:
            found = capped_time(lambda peer=peer: peer(matrix, argument), cap, budget=0.8)
            if found and job.acceptable(matrix, found[1], ours):
                finishers[peer.__name__] = found
                cap = min(cap, CLEAR_LOSS * found[0] + 0.02)
        if not finishers:
            baselines = []
            cap *= 3
    return dict(sorted(((name, found) for name, found in finishers.items() if found[0] <= cap), key=lambda x: x[1][0]))


def main():
    names = [*inputs.LARGE_REAL, *inputs.GENERATED, *inputs.HELD_OUT]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--graphs", nargs="+", default=[name + mark for name in names for mark in ("", "~")])
    parser.add_argument("--all-peers", action="store_true")
    options = parser.parse_args()
    contenders = json.loads(CONTENDERS.read_text()) if CONTENDERS.exists() else {}
    for matrix in (inputs.grid(100, 90), inputs.planted(5000, 10), inputs.load("chains")):  # Load the kernels.
        for job in options.jobs:
            JOBS[job].ours(matrix, JOBS[job].argument(matrix))

    ratios = {job: {} for job in options.jobs}
    header("graph", "edges", "job", "ours, s", "fastest baseline", "theirs, s", "ratio", "check")
    for name in options.graphs:
        matrix = inputs.load(name)
        for title in options.jobs:
            job, key = JOBS[title], f"{title} {name}"
            argument = job.argument(matrix)
            seconds, ours = best_time(lambda job=job, matrix=matrix, argument=argument: job.ours(matrix, argument), 1)
            favourites = [] if options.all_peers else contenders.get(key, [])
            found = fastest_baseline(
                job, matrix, argument, ours, favourites, FIRST_CAP * seconds * (4 if favourites else 1)
            )
            contenders[key], (peer, (their_seconds, theirs)) = list(found), next(iter(found.items()))
            CONTENDERS.write_text(json.dumps(contenders))
            ratios[title][name] = ratio = their_seconds / seconds
            row(
                name,
                f"{matrix.nnz // 2:,}",
                title,
                seconds,
                peer,
                their_seconds,
                ratio,
                job.check(matrix, ours, theirs),
            )

    header("job", "geometric mean", "on held-out graphs", "worst", "on")
    for title, found in ratios.items():
        worst, unseen = (
            min(found, key=found.get),
            [found[name] for name in found if name.rstrip("~") in inputs.HELD_OUT],
        )
        row(title, geometric_mean(list(found.values())), geometric_mean(unseen) if unseen else "", found[worst], worst)


if __name__ == "__main__":
    main()
