"""The default answer and the hierarchy beside Leiden's.

python -m benchmarks.leiden [labels] [modularity] [speed] [growth]
"""

import sys
from itertools import combinations

import numpy as np
from sklearn.metrics import adjusted_rand_score

import cheeger
from benchmarks import inputs
from benchmarks.timing import best_time, geometric_mean, header, row

peers = inputs.load_peers()
SEEDS = range(5)
RESOLUTIONS = np.geomspace(0.03, 5, 12)
TIMED = [
    *inputs.present("4elt", "sc-worm-neuron", "as-2009", "facebook-ego", *inputs.LARGE_REAL, otherwise=()),
    *inputs.GENERATED,
    *inputs.HELD_OUT,
]


def shuffled_runs(matrix, cluster):
    """Return what `cluster(matrix, seed)` gives for each seed, each time with the vertices in another order."""
    runs = []
    for seed in SEEDS:
        order = np.random.default_rng(seed).permutation(matrix.shape[0])
        runs.append(np.asarray(cluster(matrix[order][:, order], seed))[..., np.argsort(order)])
    return runs


def scores(name):
    matrix, truth = inputs.labelled(name)
    known = truth >= 0
    k = len(set(truth[known]))

    def agreement(labels):
        return adjusted_rand_score(truth[known], labels[known])

    def mean(runs):
        return np.mean([max(map(agreement, np.atleast_2d(labels))) for labels in runs])

    def stability(runs):
        return np.mean([adjusted_rand_score(*pair) for pair in combinations(runs, 2)])

    ours = shuffled_runs(matrix, lambda a, seed: cheeger.partition(a, certify=False, seed=seed).labels)
    theirs = shuffled_runs(matrix, lambda a, seed: peers.leiden(a, seed=seed))
    return [
        mean(ours),
        mean(theirs),
        stability(ours),
        stability(theirs),
        mean(shuffled_runs(matrix, lambda a, seed: cheeger.partition(a, k, certify=False, seed=seed).labels)),
        mean(shuffled_runs(matrix, lambda a, seed: cheeger.hierarchy(a, seed=seed).levels)),
        mean(shuffled_runs(matrix, lambda a, seed: [peers.leiden(a, r, seed) for r in RESOLUTIONS])),
    ]


def labels():
    header("graph", "default", "Leiden", "stability", "Leiden's", "true k", "best level", "Leiden's best")
    table = {name: scores(name) for name in inputs.LABELLED}
    tuned = [name for name in inputs.LABELLED if name not in inputs.SET_ASIDE]
    for title, names in (("set aside", inputs.SET_ASIDE), ("tuned on", tuned)):
        for name in names:
            row(name, *(f"{value:.2f}" for value in table[name]))
        row(f"**{title}**", *(f"{value:.3f}" for value in np.mean([table[name] for name in names], axis=0)))
    row("**all**", *(f"{value:.3f}" for value in np.mean(list(table.values()), axis=0)))


def modularity():
    header("graph", "k", "modularity over Leiden's")
    for name in inputs.REAL:
        matrix = inputs.real(name)
        ours = cheeger.partition(matrix, certify=False)
        row(name, ours.k, peers.modularity(matrix, ours.labels) / peers.modularity(matrix, peers.leiden(matrix)))


def speed():
    header("graph", "edges", "NetworKit, s", "`partition`, times as fast", "`hierarchy`", "`partition`, shuffled")
    cheeger.hierarchy(inputs.power_law(2000))
    cheeger.partition(inputs.power_law(2000), certify=False)
    table = []
    for name in TIMED:
        matrix, shuffled = inputs.load(name), inputs.load(name + "~")
        theirs = best_time(lambda a=matrix: peers.parallel_leiden(a))[0]
        table.append(
            [
                theirs / best_time(lambda a=matrix: cheeger.partition(a, certify=False))[0],
                theirs / best_time(lambda a=matrix: cheeger.hierarchy(a))[0],
                best_time(lambda a=shuffled: peers.parallel_leiden(a))[0]
                / best_time(lambda a=shuffled: cheeger.partition(a, certify=False))[0],
            ]
        )
        row(name, f"{matrix.nnz // 2:,}", theirs, *(f"{ratio:.1f}" for ratio in table[-1]))
    row("geometric mean", "", "", *(f"{geometric_mean(column):.2f}" for column in zip(*table, strict=True)))


def growth():
    jobs = {
        "`partition`": lambda a: cheeger.partition(a, certify=False),
        "with k = 8": lambda a: cheeger.partition(a, 8, certify=False),
        "`hierarchy`": cheeger.hierarchy,
    }
    header("time for 5 million edges over that for 500,000", *jobs)
    for name, build in inputs.GROWING.items():
        small, large = build(500_000), build(5_000_000)
        times = [[best_time(lambda a=a, job=job: job(a), 3)[0] for a in (small, large)] for job in jobs.values()]
        row(name, *(f"{slow / fast:.1f}" for fast, slow in times))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (labels, modularity, speed, growth)}
    for name in sys.argv[1:] or parts:
        parts[name]()
