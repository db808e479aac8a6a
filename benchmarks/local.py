"""How well `local_cut` finds a seed's class, and how its time depends on the graph: `python -m benchmarks.local`."""

import time

import networkit as nk
import networkx as nx
import numpy as np
import scipy.sparse as sp

from benchmarks import inputs
from cheeger import Graph, local_cut

LABELLED = inputs.present(
    "digits-knn", "pbmc-knn", "football", "karate", "dolphins", "polbooks", "email-eu-core", "cora"
)
NIBBLE_SETTINGS = [(alpha, epsilon) for alpha in (0.01, 0.1) for epsilon in (1e-3, 3e-4, 1e-4, 3e-5)]


def lfr(mixing, n=5000):
    nk.setSeed(7, False)
    generator = nk.generators.LFRGenerator(n)
    generator.generatePowerlawDegreeSequence(20, 50, -2)
    generator.generatePowerlawCommunitySizeSequence(20, 200, -1)
    generator.setMu(mixing)
    generator.run()
    edges = np.array(list(generator.getGraph().iterEdges()))
    return inputs.from_edges(n, *edges.T), np.array(generator.getPartition().getVector())


def planted(n, size, mixing=0.2):
    return inputs.planted(n, n // size, mixing=mixing), np.arange(n) // size


def some_seeds(candidates, count):
    return np.random.default_rng(0).permutation(candidates)[:count].tolist()


def mean_f1(find, labels, seeds):
    scores = []
    for seed in seeds:
        found, truth = np.fromiter(find(seed), int), labels == labels[seed]
        scores.append(2 * truth[found].sum() / (len(found) + truth.sum()))
    return np.mean(scores)


def median_milliseconds(find, seeds):
    find(seeds[0])
    times = []
    for seed in seeds:
        start = time.perf_counter()
        find(seed)
        times.append(time.perf_counter() - start)
    return 1000 * np.median(times)


def quality_row(name, matrix, labels, count):
    graph, upper, seeds = Graph(matrix), sp.triu(matrix, 1).tocoo(), some_seeds(np.flatnonzero(labels >= 0), count)
    peer = nk.Graph(graph.n, weighted=True)
    for u, v, weight in zip(upper.row.tolist(), upper.col.tolist(), upper.data.tolist(), strict=True):
        peer.addEdge(u, v, weight)
    ours = mean_f1(lambda seed: local_cut(graph, [seed]).vertices, labels, seeds)
    nibble = max(
        mean_f1(nk.scd.PageRankNibble(peer, *setting).expandOneCommunity, labels, seeds) for setting in NIBBLE_SETTINGS
    )
    print(f"| {name} | {len(seeds):,} | {ours:.3f} | {nibble:.3f} |", flush=True)


def quality():
    print("| graph | seeds | mean F1 | PageRankNibble, best of 8 settings |\n|---|---|---|---|")
    for name in LABELLED:
        quality_row(name, *inputs.labelled(name), 300 if name == "digits-knn" else 50)
    for mixing in (0.1, 0.3, 0.5):
        quality_row(f"LFR, mixing {mixing}", *lfr(mixing), 50)
    for size, mixing in [(50, 0.2), (200, 0.3), (1000, 0.2)]:
        quality_row(f"planted, blocks of {size}, mixing {mixing}", *planted(10_000, size, mixing), 30)


def query_milliseconds(matrix):
    graph = Graph(matrix)
    return median_milliseconds(lambda seed: local_cut(graph, [seed]), some_seeds(graph.n, 15))


def scaling():
    print("| median ms per query | 10,000 vertices | 100,000 | 1,000,000 |\n|---|---|---|---|")
    families = {
        "planted, blocks of 100": lambda n: planted(n, 100)[0],
        "grid": lambda n: inputs.grid(round(n**0.5), round(n**0.5)),
        "random, no communities": lambda n: planted(n, n)[0],
    }
    for name, build in families.items():
        times = [query_milliseconds(build(n)) for n in (10**4, 10**5, 10**6)]
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in times)} |", flush=True)


def small_row(name):
    matrix = inputs.labelled(name)[0]
    peer, seeds = nx.from_scipy_sparse_array(matrix), some_seeds(matrix.shape[0], 10)
    times = [
        query_milliseconds(matrix),
        median_milliseconds(lambda seed: nx.pagerank(peer, personalization={seed: 1}), seeds),
        median_milliseconds(lambda seed: nx.community.greedy_source_expansion(peer, source=seed), seeds),
    ]
    print(f"| {name} | {' | '.join(f'{value:.1f}' for value in times)} |", flush=True)


def small():
    print("| median ms | local_cut | NetworkX pagerank, no sweep | greedy_source_expansion |\n|---|---|---|---|")
    for name in inputs.present("karate", "dolphins", "football", "polbooks", "digits-knn"):
        small_row(name)


if __name__ == "__main__":
    nk.setNumberOfThreads(1)
    for table in (quality, scaling, small):
        table()
        print()
