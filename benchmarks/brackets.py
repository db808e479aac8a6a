"""How tight the certificates are, and how well the verdicts tell mixed clusters from pure ones, on Leiden's clusters.

python -m benchmarks.brackets [gaps] [effort] [undecided] [verdicts]
"""

import sys
from functools import cache

import numpy as np

import cheeger
from benchmarks import inputs
from benchmarks.timing import best_time, geometric_mean, header, row

peers = inputs.load_peers()
SMALLEST = 19  # Vertices. Smaller clusters are nearly all solved by trying every cut.


@cache
def leiden(name):
    matrix = inputs.load(name)
    return cheeger.Graph(matrix), peers.leiden(matrix)


def ratios(result):
    counted = (result.sizes >= SMALLEST) & (result.inside_upper > 0)
    return result.inside_upper[counted] / result.inside_lower[counted]


def gaps(efforts=(0, 1)):
    header("upper over lower", "clusters", *(f"effort {effort}" for effort in efforts), "seconds at the last")
    table = {}
    for name in inputs.REAL:
        runs = [best_time(lambda e=effort, n=name: cheeger.audit(*leiden(n), effort=e), most=1) for effort in efforts]
        if len(ratios(runs[0][1])):
            table[name] = [ratios(result) for _, result in runs]
            row(name, len(table[name][0]), *map(geometric_mean, table[name]), runs[-1][0])
    for title, names in (("set aside", set(table) & set(inputs.SET_ASIDE)), ("all", table)):
        means = [[geometric_mean(values) for values in table[name]] for name in names]
        row(f"**{title}, mean over graphs**", "", *map(geometric_mean, zip(*means, strict=True)), "")
    pooled = [np.concatenate(column) for column in zip(*table.values(), strict=True)]
    row("**mean over clusters**", len(pooled[0]), *map(geometric_mean, pooled), "")
    row("**share proved optimal**", "", *(float(np.mean(values <= 1 + 1e-6)) for values in pooled), "")
    grid = cheeger.Graph(inputs.grid(500, 500))
    runs = [
        best_time(lambda e=effort: cheeger.audit(grid, np.zeros(grid.n, int), effort=e), most=1) for effort in efforts
    ]
    row("a 500 x 500 grid, whole", 1, *(float(ratios(result)[0]) for _, result in runs), runs[-1][0])


def effort():
    gaps(efforts=(10,))


def undecided():
    header("threshold", "undecided, of all clusters", "mean over graphs")
    for threshold in (0.05, 0.1):
        results = [cheeger.audit(*leiden(name), threshold) for name in inputs.REAL]
        shares = [result.status[result.sizes >= SMALLEST] == "undecided" for result in results]
        mean = np.mean([share.mean() for share in shares if len(share)])
        row(threshold, f"{np.concatenate(shares).mean():.1%}", f"{mean:.1%}")


def mixed_and_pure(names):
    """Yield whether each cluster is mixed, whether it is pure, and its result and number."""
    for name in names:
        matrix, truth = inputs.labelled(name)
        for resolution in (0.2, 0.5, 1, 2):
            result = cheeger.audit(matrix, peers.leiden(matrix, resolution), effort=0)
            for i in np.flatnonzero(result.sizes >= SMALLEST):
                classes = truth[result.vertices(i)]
                second, first = np.sort(np.bincount(classes[classes >= 0], minlength=2))[-2:]
                known = np.count_nonzero(classes >= 0)
                yield second >= max(0.15 * known, 10), first >= 0.9 * known > 0, result, i


def verdicts():
    header('flagged "splits"', "mixed clusters", "pure clusters")
    tuned = [name for name in inputs.LABELLED if name not in inputs.SET_ASIDE]
    for title, names in (("set aside", inputs.SET_ASIDE), ("tuned on", tuned), ("all", inputs.LABELLED)):
        mixed, pure, flagged = np.array([(*kind, r.verdicts[i] == "splits") for *kind, r, i in mixed_and_pure(names)]).T
        row(title, *(f"{flagged[kind].mean():.0%} of {kind.sum():,}" for kind in (mixed, pure)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (gaps, effort, undecided, verdicts)}
    for name in sys.argv[1:] or parts:
        parts[name]()
