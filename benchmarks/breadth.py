"""Every public function on small and large graphs, beside its NetworkX or scikit-learn counterpart where there is one.

python -m benchmarks.breadth [small] [large] [commands]
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import scipy.sparse as sp
from sklearn.cluster import SpectralClustering, spectral_clustering
from sklearn.manifold import spectral_embedding

import cheeger
from benchmarks import inputs
from benchmarks.timing import best_time, capped_time, header, row
from cheeger.sklearn import ExpanderClustering

SMALL = inputs.present("dolphins", "football", "cora", "power-grid", "digits-knn")
PATIENCE = 1.5
LARGE = inputs.present("mdual", "dblp-2010", otherwise=["knn-2d", "power-law"])


def calls(matrix):
    """Yield (title, ours, counterpart). Ours start from the raw matrix; NetworkX has its graph ready built."""
    n, old = matrix.shape[0], sp.csr_matrix(matrix)
    graph = nx.from_scipy_sparse_array(matrix) if n < 20_000 else None
    found = cheeger.partition(matrix, 8)
    labels, half, b = found.labels, np.flatnonzero(found.labels < 3).tolist(), np.r_[1.0, np.zeros(n - 2), -1.0]

    def gaps():
        return [
            nx.algebraic_connectivity(graph.subgraph(part), normalized=True, method="tracemin_lu", seed=0)
            for part in found.to_sets()
        ]

    yield "conductance", lambda: cheeger.conductance(matrix, half), lambda: nx.conductance(graph, half, weight="weight")
    yield "solve", lambda: cheeger.solve(matrix, b), None
    yield (
        "effective_resistance",
        lambda: cheeger.effective_resistance(matrix, (0, n - 1)),
        lambda: nx.resistance_distance(graph, 0, n - 1),
    )
    yield "fiedler", lambda: cheeger.fiedler(matrix), lambda: spectral_embedding(old, n_components=1, random_state=0)
    yield (
        "spectrum 10",
        lambda: cheeger.spectrum(matrix, 10),
        lambda: spectral_embedding(old, n_components=9, random_state=0),
    )
    yield (
        "sparsest_cut",
        lambda: cheeger.sparsest_cut(matrix),
        lambda: nx.spectral_bisection(graph, method="tracemin_lu", seed=0),
    )
    yield (
        "balanced_cut",
        lambda: cheeger.balanced_cut(matrix, 0.45),
        lambda: nx.community.kernighan_lin_bisection(graph, seed=0),
    )
    yield "improve_cut", lambda: cheeger.improve_cut(matrix, half), None
    yield "balanced_separator", lambda: cheeger.balanced_separator(matrix, 0.3, 0.01), None
    yield "local_spectral", lambda: cheeger.local_spectral(matrix, [0], 0.01), None
    yield (
        "local_cut",
        lambda: cheeger.local_cut(matrix, [0]),
        lambda: nx.community.greedy_source_expansion(graph, source=0),
    )
    for k in (2, 10, 100, 1000):
        if 4 * k < n:
            yield (
                f"partition {k}",
                lambda k=k: cheeger.partition(matrix, k),
                (lambda k=k: spectral_clustering(old, n_clusters=k, random_state=0)) if k < 1000 else None,
            )
    yield "partition, no k", lambda: cheeger.partition(matrix), lambda: nx.community.louvain_communities(graph, seed=0)
    yield "partition 10, regularization 0", lambda: cheeger.partition(matrix, 10, 0), None
    yield (
        "ExpanderClustering 10",
        lambda: ExpanderClustering(10, affinity="precomputed").fit(old),
        lambda: SpectralClustering(10, affinity="precomputed", random_state=0).fit(old),
    )
    yield "expander_partition 5", lambda: cheeger.expander_partition(matrix, 5), None
    yield "audit", lambda: cheeger.audit(matrix, labels), gaps
    yield "repair", lambda: cheeger.repair(matrix, labels), None
    yield "decompose 0.01", lambda: cheeger.decompose(matrix, 0.01), None
    yield "verify", lambda: cheeger.verify(matrix, found), None


def functions(names, compare):
    table = {}
    for _, ours, _ in calls(inputs.load("chains")):  # Load the kernels.
        ours()
    for name in names:
        for title, ours, theirs in calls(inputs.load(name)):
            seconds = best_time(ours, 0.2, 20)[0]
            ratio = ""
            if compare and theirs:
                found = capped_time(theirs, PATIENCE, budget=0.2, most=20)
                ratio = f" ({found[0] / seconds:.2g}x)" if found else f" (over {PATIENCE / seconds:.0f}x)"
            table.setdefault(title, dict.fromkeys(names, ""))[name] = f"{seconds * (1e3 if compare else 1):.3g}{ratio}"
    header("milliseconds (times as fast)" if compare else "seconds", *names)
    for title, cells in table.items():
        row(title, *cells.values())


def commands():
    program, table = Path(sys.executable).with_name("cheeger"), {}
    lines = [
        "--help", "info g.csv", "partition g.csv -k 10 -o labels.csv", "partition g.csv -k 10 --save result.json",
        "audit g.csv labels.csv", "repair g.csv labels.csv", "decompose g.csv --phi 0.01", "verify g.csv result.json",
        "cut g.csv", "local g.csv 1", "spectrum g.csv",
    ]  # fmt: skip
    names = inputs.present("dolphins", "web-cnr-2000", otherwise=["blobs", "knn-3d"])
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            edges = sp.triu(inputs.load(name)).tocoo()
            pl.DataFrame({"source": edges.row, "target": edges.col}).write_csv(Path(folder) / "g.csv")
            for line in lines:
                command = [program, *line.split()]
                seconds = best_time(
                    lambda c=command: subprocess.run(c, cwd=folder, check=True, capture_output=True), 4, 2
                )[0]
                table.setdefault(line, []).append(seconds)
    header("seconds", *names)
    for line, times in table.items():
        row(f"`cheeger {line}`", *times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"small": lambda: functions(SMALL, True), "large": lambda: functions(LARGE, False), "commands": commands}
    for part in sys.argv[1:] or parts:
        parts[part]()
