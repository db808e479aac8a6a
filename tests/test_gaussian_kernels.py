"""Every public function on the Gaussian kernels of random blobs, against dense references."""

import functools
from itertools import islice

import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

import cheeger
from cheeger.cuts.routing import rooted_flows
from cheeger.verification.bounds import TRUE, Clock
from cheeger.verification.flows import check_flows

CHECKS = {}  # The public names that each check covers.
NOT_CALLED = {"Clustering", "Comparison", "ConvergenceError", "Cut", "Hierarchy", "PhiScan", "ReviewQueue"}
relative = functools.partial(pytest.approx, rel=1e-9, abs=0)


def covers(*names):
    return lambda check: CHECKS.setdefault(names, check)


class Kernel:
    def __init__(self, seed, n):
        self.weights = graphs.gaussian_kernel(seed, n)
        self.graph = cheeger.Graph(self.weights)
        self.degrees = self.weights.sum(axis=1)
        self.gap = oracles.accurate_gap(self.weights)
        self.rng = np.random.default_rng(seed)
        self.half = np.arange(self.graph.n) < self.graph.n // 2

    def energy(self, x):
        return (self.weights * (x[:, None] - x) ** 2).sum() / 2

    def centred(self, x):
        x = x - x[self.degrees.argmax()]
        return x - self.degrees @ x / self.degrees.sum()

    def quotient(self, x):
        return self.energy(x) / (self.degrees @ self.centred(x) ** 2)

    def correlation(self, x, y):
        x, y = (z / np.sqrt(self.degrees @ z**2) for z in (self.centred(1.0 * x), self.centred(1.0 * y)))
        return (self.degrees @ (x * y)) ** 2

    def check_cut(self, cut):
        assert cut.conductance == relative(oracles.conductance(self.weights, cut.mask))
        assert cut.volume == relative(self.degrees[cut.mask].sum())
        assert not cut.lower_bound > cut.conductance

    def check_clustering(self, result):
        for cluster, lower in enumerate(result.inside_lower):
            members = result.labels == cluster
            inner = self.weights[members][:, members]
            leaving = self.weights[members][:, ~members].sum()
            assert result.outside[cluster] == relative(leaving / self.degrees[members].sum())
            assert lower <= result.inside_upper[cluster]
            if lower == 0 or len(inner) == 1:
                continue
            side = result.weakest_cut(cluster).mask[members]
            assert result.inside_upper[cluster] == relative(oracles.conductance(inner, side))
            if len(inner) <= 14:
                assert lower == relative(oracles.graph_conductance(inner))
            elif result.brackets.by_flow[cluster]:
                csr = cheeger.Graph(inner).csr
                flows = islice(rooted_flows(csr, 0), 4000)
                assert check_flows(csr.to_scipy(), csr.mass, 0, lower * (1 - 1e-9), flows, Clock(60)) == TRUE
            else:
                assert lower <= oracles.accurate_gap(inner) / 2
        assert cheeger.verify(self.graph, result)


@covers("Graph", "conductance", "h_value", "rayleigh_quotient")
def measures(kernel, _):
    graph, x = kernel.graph, kernel.rng.standard_normal(kernel.graph.n)
    np.testing.assert_allclose(graph.to_scipy().toarray(), kernel.weights, rtol=1e-15)
    assert cheeger.rayleigh_quotient(graph, x) == relative(kernel.quotient(x))
    for mask in (kernel.half, cheeger.sweep_cut(graph, certify=False).mask):
        assert cheeger.conductance(graph, mask) == relative(oracles.conductance(kernel.weights, mask))
        assert cheeger.h_value(graph, mask) == relative(kernel.quotient(1.0 * mask))
        assert cheeger.rayleigh_quotient(graph, 1.0 * mask) == relative(kernel.quotient(1.0 * mask))


@covers("fiedler", "spectrum")
def eigenvalues(kernel, _):
    assert cheeger.fiedler(kernel.graph).value == pytest.approx(kernel.gap, rel=2e-5, abs=1e-24)
    expected = oracles.eigenvalues(kernel.weights)[:5]
    np.testing.assert_allclose(cheeger.spectrum(kernel.graph, 5).values, expected, rtol=2e-5, atol=1e-13)


@covers("solve", "Solver")
def linear_systems(kernel, _):
    def laplacian(x):
        return (kernel.weights * (x[:, None] - x)).sum(axis=1)

    b = laplacian(kernel.rng.standard_normal(kernel.graph.n))
    for x in (cheeger.solve(kernel.graph, b), cheeger.Solver(kernel.graph).solve(b)):
        assert np.linalg.norm(laplacian(x) - b) <= 1.01e-8 * np.linalg.norm(b)


@covers("effective_resistance")
def resistances(kernel, _):
    """The heaviest edge's ends are so close that faint edges cannot matter."""
    weights = kernel.weights
    u, v = np.unravel_index(weights.argmax(), weights.shape)
    leaky = np.diag(weights.sum(axis=1) + 1e-11 * weights.max()) - weights
    current = np.eye(len(weights))[u] - np.eye(len(weights))[v]
    expected = current @ np.linalg.solve(leaky, current)
    assert cheeger.effective_resistance(kernel.graph, (u, v)) == pytest.approx(expected, rel=1e-5)


@covers("sweep_cut", "sparsest_cut", "balanced_cut", "improve_cut", "local_cut")
def cuts(kernel, _):
    graph = kernel.graph
    swept, sparsest = cheeger.sweep_cut(graph), cheeger.sparsest_cut(graph)
    assert kernel.gap / 2 * (1 - 1e-9) <= sparsest.conductance <= swept.conductance * (1 + 1e-12)
    assert swept.conductance <= np.sqrt(2.001 * kernel.gap)
    balanced = cheeger.balanced_cut(graph, 0.1)
    assert balanced.volume >= 0.1 * kernel.degrees.sum() * (1 - 1e-12)
    improved = cheeger.improve_cut(graph, kernel.half)
    assert improved.conductance <= oracles.conductance(kernel.weights, kernel.half) * (1 + 1e-12)
    assert max(swept.lower_bound, improved.lower_bound) <= sparsest.conductance
    local = [cheeger.local_cut(graph, [0], certify=certify) for certify in (False, True)]
    assert all(cut.mask[0] for cut in local)
    for cut in (swept, sparsest, balanced, improved, *local):
        kernel.check_cut(cut)


@covers("balanced_separator")
def separators(kernel, _):
    for gamma in (1e-2, 1e-10, 1e-40):
        found = cheeger.balanced_separator(kernel.graph, 0.2, gamma)
        if found.cut is None:
            assert gamma < found.lower_bound <= cheeger.balanced_cut(kernel.graph, 0.2, certify=False).conductance
        else:
            assert oracles.conductance(kernel.weights, found.cut.mask) <= 5 / 3 * np.sqrt(8 * gamma)
            assert found.cut.volume >= 0.1 * kernel.degrees.sum() * (1 - 1e-12)


@covers("local_spectral", "improvement_bound")
def relaxations(kernel, _):
    seeds = np.arange(kernel.graph.n) == 0
    found = cheeger.local_spectral(kernel.graph, seeds, 0.5)
    assert kernel.correlation(found.vector, seeds) >= 0.5 - 1e-6
    assert found.value == pytest.approx(kernel.quotient(found.vector), rel=1e-6, abs=0)
    assert 0.9 * found.value - 1e-12 <= found.lower_bound <= found.value
    swept = cheeger.sweep_cut(kernel.graph, certify=False).mask
    for given in (kernel.half, swept):
        bound = cheeger.improvement_bound(kernel.graph, given)
        for other in (kernel.half, swept, seeds):
            correlation = min(kernel.correlation(given, other), 1)
            assert bound.at(correlation) <= oracles.conductance(kernel.weights, other) * (1 + 1e-9)


@covers("partition", "hierarchy", "expander_partition", "verify", "thread_limit")
def searches(kernel, _):
    graph = kernel.graph
    default, minimax = cheeger.partition(graph), cheeger.partition(graph, 2, 0)
    assert minimax.details["outside_floor"] <= kernel.gap / 2
    assert minimax.outside.max() <= 54 * 2**2 * np.sqrt(kernel.gap)
    with cheeger.thread_limit(1):
        assert np.array_equal(cheeger.partition(graph).labels, default.labels)
    tree = cheeger.hierarchy(graph)
    assert all(oracles.are_connected(kernel.weights, labels) for labels in tree.levels)
    for result in (default, minimax, cheeger.partition(graph, 3), tree.at(0), cheeger.expander_partition(graph, 3)):
        kernel.check_clustering(result)


@covers("audit", "repair", "decompose")
def audits(kernel, _):
    kernel.check_clustering(cheeger.audit(kernel.graph, np.zeros(kernel.graph.n, int)))
    for result in (cheeger.repair(kernel.graph, kernel.half.astype(int), 0.05), cheeger.decompose(kernel.graph, 0.05)):
        assert result.inside_lower.min() >= 0.05
        kernel.check_clustering(result)


@covers("compare", "scan_phi", "review_queue")
def reviews(kernel, _):
    halves, thirds = kernel.half.astype(int), 3 * np.arange(kernel.graph.n) // kernel.graph.n
    both = cheeger.compare(kernel.graph, halves, thirds)
    assert both.adjusted_rand == pytest.approx(adjusted_rand_score(halves, thirds))
    kernel.check_clustering(both.second)

    pieces = cheeger.repair(kernel.graph, halves, 0.05).labels
    severed = kernel.weights[(halves[:, None] == halves) & (pieces[:, None] != pieces)].sum() / 2
    assert cheeger.scan_phi(kernel.graph, halves, 0.05).cut_weight[0] == relative(severed)

    links = cheeger.review_queue(both.first).columns()
    assert len(links["weight"]) > 0
    np.testing.assert_allclose(links["weight"], kernel.weights[links["source"], links["target"]], rtol=1e-15)


@covers("read_graph", "write_graph", "read_labels", "write_labels", "save_result", "load_result", "write_report")
def files(kernel, folder):
    edges = sp.triu(kernel.weights).tocoo()
    rows = (f"{u},{v},{weight!r}\n" for u, v, weight in zip(edges.row, edges.col, edges.data.tolist(), strict=True))
    (folder / "edges.csv").write_text("source,target,weight\n" + "".join(rows))
    graph = cheeger.read_graph(folder / "edges.csv")
    np.testing.assert_allclose(graph.to_scipy().toarray(), kernel.weights[graph.names][:, graph.names], rtol=1e-15)

    result = cheeger.partition(kernel.graph, 3)
    cheeger.save_result(result, folder / "result.json")
    assert np.array_equal(cheeger.load_result(folder / "result.json", graph).inside_lower, result.inside_lower)
    assert cheeger.verify(graph, folder / "result.json")
    cheeger.write_labels(result, folder / "labels.csv")
    audited = cheeger.audit(graph, cheeger.read_labels(folder / "labels.csv"), certify=False)
    assert sorted(audited.outside) == relative(sorted(result.outside))
    cheeger.write_graph(result, folder / "graph.graphml")
    np.testing.assert_allclose(cheeger.read_graph(folder / "graph.graphml").to_scipy().toarray(), kernel.weights)
    cheeger.write_report(result, folder / "report.html")
    assert "3 clusters" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("check", CHECKS.values(), ids=lambda check: check.__name__)
@pytest.mark.parametrize(("seed", "n"), [*((seed, 60) for seed in range(10)), (0, 400), (2, 400), (4, 400)])
def test_on_gaussian_kernels(seed, n, check, tmp_path):
    check(Kernel(seed, n), tmp_path)


def test_every_public_function_has_a_check():
    assert set().union(*CHECKS) == set(cheeger.__all__) - NOT_CALLED
