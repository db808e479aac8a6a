"""How good the answers are, beside those of scikit-learn, Leiden, METIS, KaHIP and plain SciPy.

python -m benchmarks.quality [labels] [lfr] [worst] [cuts] [audit] [decompose] [bisection]
"""

import functools
import sys
import warnings

import kahip
import networkit
import numpy as np
import pymetis
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

import cheeger
from benchmarks import inputs
from benchmarks.bisection import recursive_bisection, second_eigenpair
from benchmarks.timing import best_time, capped_time, geometric_mean, header, row

peers = inputs.load_peers()
DECOMPOSED = inputs.present(
    *["cora", "power-grid", "facebook-ego", "4elt", "musae-facebook", "email-enron"],
    *["road-luxembourg", "dblp-2010", "web-cnr-2000"],
)


def agreement(title, graphs):
    header(title, "k", "ours", "scikit-learn", "METIS", "ours without k", "(its k)", "Leiden")
    table = []
    for name, matrix, truth in graphs:
        known = truth >= 0
        k, chosen = len(set(truth[known])), cheeger.partition(matrix, certify=False)
        spectral = peers.sklearn_default if matrix.shape[0] < 4000 else peers.sklearn_lobpcg
        found = (
            cheeger.partition(matrix, k).labels,
            spectral(matrix, k),
            peers.metis(matrix, k),
            chosen.labels,
            peers.leiden(matrix),
        )
        table.append([adjusted_rand_score(truth[known], labels[known]) for labels in found])
        *given_k, without_k = (f"{score:.2f}" for score in table[-1])
        row(name, k, *given_k, chosen.k, without_k)
    *given_k, without_k = (f"{score:.3f}" for score in np.mean(table, axis=0))
    row("mean", "", *given_k, "", without_k)


def labels():
    agreement("adjusted Rand index", ((name, *inputs.labelled(name)) for name in inputs.LABELLED))


def lfr_graph(mixing):
    networkit.setNumberOfThreads(1)
    networkit.setSeed(7, False)
    generator = networkit.generators.LFRGenerator(5000)
    generator.generatePowerlawDegreeSequence(20, 100, -2)
    generator.generatePowerlawCommunitySizeSequence(30, 300, -1)
    generator.setMu(mixing)
    matrix = inputs.from_edges(5000, *np.array(list(generator.generate().iterEdges())).T)
    return mixing, matrix, np.array(generator.getPartition().getVector())


def lfr():
    agreement("LFR mixing", map(lfr_graph, (0.1, 0.3, 0.5, 0.6, 0.7)))


def worst():
    """A baseline counts if it returns k parts within 20 seconds."""
    header("worst outside conductance, ours over the best baseline's", "k = 2", "k = 10", "k = 32")
    for name in inputs.REAL:
        matrix, ratios = inputs.load(name), []
        n, mesh = matrix.shape[0], name.startswith(("road", "mdual"))
        baselines = peers.CLUSTER if n < 16_000 else [peers.metis, peers.sklearn_amg if mesh else peers.sklearn_lobpcg]
        for k in (2, 10, 32):
            found = [capped_time(lambda peer=peer, a=matrix, k=k: peer(a, k), 20, most=1) for peer in baselines]
            best = min((peers.outside(matrix, x[1]).max() for x in found if x and len(set(x[1])) == k), default=np.nan)
            ratios.append(f"{cheeger.partition(matrix, k, 0, certify=False).outside.max() / best:.2f}")
        row(name, *ratios)


def cuts():
    header("graph", "sparsest_cut over the better of sweep and METIS", "balanced_cut over METIS", "KaHIP over METIS")
    table = []
    for name in inputs.REAL:
        matrix = inputs.load(name)
        scale = 1 if (matrix.data % 1 == 0).all() else 1000
        edge_weights, degrees = (np.ceil(x * scale).astype(int) for x in (matrix.data, peers.degrees(matrix)))
        adjacency, slack = pymetis.CSRAdjacency(matrix.indptr, matrix.indices), pymetis.Options(ufactor=100)
        metis = pymetis.part_graph(2, adjacency, vweights=degrees, eweights=edge_weights, options=slack).vertex_part
        mode = kahip.ECO if name.startswith(("road", "mdual", "4elt", "power")) else kahip.FASTSOCIAL
        kaffpa = kahip.kaffpa(degrees, matrix.indptr, edge_weights, matrix.indices, 2, 0.1, True, 0, mode)[1]
        sides = (
            cheeger.sparsest_cut(matrix, certify=False).mask, peers.sweep(matrix, cheeger.fiedler(matrix).vector),
            peers.metis(matrix, 2), cheeger.balanced_cut(matrix, 0.45, certify=False).mask, metis, kaffpa,
        )  # fmt: skip
        ours, swept, plain, balanced, weighted, strong = (peers.conductance(matrix, np.array(x) == 1) for x in sides)
        table.append([ours / min(swept, plain), balanced / weighted, strong / weighted])
        row(name, *table[-1])
    row("geometric mean", *map(geometric_mean, zip(*table, strict=True)))


def scipy_loop(matrix, found):
    order = np.argsort(found, kind="stable")
    matrix, ends = sp.csr_array(matrix[order][:, order]), np.cumsum(np.bincount(found))
    blocks = (
        matrix[start:stop, start:stop] for start, stop in zip(np.r_[0, ends], ends, strict=False) if stop > start + 1
    )
    return [second_eigenpair(block, peers)[0] for block in blocks]


def small_clusters(count, rng):
    sizes = rng.integers(3, 30, count)
    found, firsts = np.repeat(np.arange(count), sizes), np.repeat(np.cumsum(sizes) - sizes, sizes)
    u = np.arange(len(found))
    inner = [firsts + (u - firsts + step) % sizes[found] for step in (1, *rng.integers(30, size=(2, len(u))))]
    return inputs.from_edges(len(u), np.r_[u, u, u, u[::4]], np.r_[*inner, rng.permutation(u)[::4]]), found


def audit():
    """The loop only estimates each cluster's λ2, which is what effort 0 proves. The default effort adds flows."""
    header("audit", "clusters", "SciPy loop, s", "ours at effort 0, times as fast", "at the default effort")
    (name,) = inputs.present("dblp-2010", otherwise=["knn-2d"])
    network = inputs.real(name)
    for title, matrix, found in [
        (f"{name}, Leiden's clusters", network, peers.leiden(network)),
        ("clusters of 3 to 29 vertices", *small_clusters(100_000, np.random.default_rng(0))),
    ]:
        jobs = scipy_loop, functools.partial(cheeger.audit, effort=0), cheeger.audit
        theirs, *ours = (best_time(functools.partial(job, matrix, found), 3)[0] for job in jobs)
        row(title, f"{found.max() + 1:,}", theirs, *(theirs / seconds for seconds in ours))


def decompositions():
    """Yield each case's name, matrix, phi, seconds and share of the weight cut."""
    cheeger.decompose(inputs.load("chains"), 0.05)
    for name in DECOMPOSED:
        matrix = inputs.load(name)
        for phi in (0.01, 0.05):
            seconds, result = best_time(functools.partial(cheeger.decompose, matrix, phi))
            assert (result.inside_lower >= phi).all()
            yield name, matrix, phi, seconds, result.details["cut_share"]


def decompose():
    header("graph", "phi", "seconds", "weight cut")
    for name, _, phi, seconds, share in decompositions():
        row(name, phi, f"{seconds:.2f}", f"{share:.2%}")


def bisection():
    """The baseline has 40 seconds."""
    header("graph", "phi", "weight cut, over recursive bisection's", "times as fast")
    for name, matrix, phi, seconds, share in decompositions():
        if found := capped_time(functools.partial(recursive_bisection, matrix, phi, peers), 40, most=1):
            edges = matrix.tocoo()
            theirs = edges.data[found[1][edges.row] != found[1][edges.col]].sum() / edges.data.sum()
            row(name, phi, share / theirs if theirs else "", found[0] / seconds)
        else:
            row(name, phi, "", f"over {40 / seconds:.0f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (labels, lfr, worst, cuts, audit, decompose, bisection)}
    for name in sys.argv[1:] or parts:
        parts[name]()
