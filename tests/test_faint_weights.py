"""Weights that span up to 250 orders of magnitude, as a Gaussian kernel of well separated points has."""

from itertools import islice

import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

import cheeger
from cheeger import ConvergenceError, Graph, fiedler, spectrum
from cheeger.cuts.routing import rooted_flows
from cheeger.linalg.eigen import Eigenpairs
from cheeger.linalg.engine import Engine
from cheeger.linalg.graded import graded_eigenpairs
from cheeger.linalg.islands import find_islands
from cheeger.verification.bounds import TRUE, Clock
from cheeger.verification.flows import check_flows


def gaussian_kernel(seed, n):
    """Return the largest component of the kernel of some blobs. Odd seeds keep only each point's nearest neighbours."""
    rng = np.random.default_rng(seed)
    centers = rng.uniform(-12, 12, (rng.integers(2, 9), 2))
    points = rng.choice(centers, n) + rng.standard_normal((n, 2)) * rng.choice([0.3, 1, 2])
    squares = ((points[:, None] - points) ** 2).sum(axis=2)
    weights = np.exp(-squares * rng.choice([0.3, 1, 3, 10]))
    if seed % 2:
        near = squares <= np.sort(squares, axis=1)[:, [n // 4]]
        weights *= near | near.T
    np.fill_diagonal(weights, 0)
    weights[weights < 1e-245] = 0
    labels = connected_components(sp.csr_array(weights))[1]
    largest = labels == np.bincount(labels).argmax()
    return weights[largest][:, largest]


def reference_gap(weights):
    """Return λ2 to high relative accuracy, from the inverse of the grounded Laplacian, found without subtraction."""
    order = np.argsort(weights.sum(axis=1))
    rest = weights[order][:, order]
    mass = rest.sum(axis=1)
    n = len(mass)
    paths = np.eye(n)
    inverse = np.zeros((n, n))
    for u in range(n - 1):
        row = rest[u, u + 1 :]
        inverse += np.outer(paths[u], paths[u] / row.sum())
        paths[u + 1 :] += np.outer(row / row.sum(), paths[u])
        rest[u + 1 :, u + 1 :] += np.outer(row / row.sum(), row)
    roots = np.sqrt(mass)
    projection = (np.eye(n) - np.outer(roots, roots) / mass.sum()) * roots
    return 1 / np.linalg.eigvalsh(projection @ inverse @ projection.T)[-1]


def check_spectrum(weights, k, normalized=True, tol=1e-5):
    mass = weights.sum(axis=1) if normalized else np.ones(weights.shape[0])
    expected = oracles.eigenvalues(weights, mass)
    found = spectrum(weights, k, normalized, tol)
    np.testing.assert_allclose(found.values, expected[:k], rtol=2 * tol, atol=1e-13 * expected[-1])
    np.testing.assert_allclose(found.vectors.T @ (mass[:, None] * found.vectors), np.eye(k), atol=1e-6)
    assert found.residuals.max() < 1e-2 * expected[-1]


@pytest.mark.parametrize("n", [30, 350])
@pytest.mark.parametrize("seed", range(24))
def test_spectrum_of_gaussian_kernels(seed, n):
    weights = gaussian_kernel(seed, n)
    for normalized in (True, False):
        for k in (3, min(12, len(weights))):
            check_spectrum(weights, k, normalized)
    check_spectrum(weights, min(6, len(weights)), tol=1e-10)
    gap = reference_gap(weights)
    assert fiedler(weights).value == pytest.approx(gap, rel=1e-5 if n <= 200 or gap > 1e-20 else 1, abs=0)


@pytest.mark.parametrize(("seed", "n"), [*((seed, 60) for seed in range(10)), (0, 400), (2, 400), (4, 400)])
def test_every_function_answers_on_gaussian_kernels(seed, n):
    weights = gaussian_kernel(seed, n)
    graph = Graph(weights)
    half = np.arange(graph.n) < graph.n // 2
    degrees = weights.sum(axis=1)
    clusterings = [
        cheeger.partition(graph),
        cheeger.partition(graph, 3),
        cheeger.partition(graph, 2, 0),
        cheeger.audit(graph, np.zeros(graph.n, int)),
        cheeger.repair(graph, half.astype(int), 0.05),
        cheeger.decompose(graph, 0.05),
        cheeger.expander_partition(graph, 3),
    ]
    for clustering in clusterings:
        assert (clustering.inside_lower <= clustering.inside_upper).all()
        for cluster, lower in enumerate(clustering.inside_lower):
            members = clustering.labels == cluster
            if clustering.brackets.by_flow[cluster]:
                csr = Graph(weights[members][:, members]).csr
                flows = islice(rooted_flows(csr, 0), 4000)
                assert check_flows(csr.to_scipy(), csr.mass, 0, lower * (1 - 1e-9), flows, Clock(60)) == TRUE
            elif members.sum() > 14 and lower > 0:  # Smaller ones are enumerated, and may exceed λ2 / 2.
                assert lower <= reference_gap(weights[members][:, members]) / 2
    cuts = [
        cheeger.sweep_cut(graph),
        cheeger.sparsest_cut(graph),
        cheeger.balanced_cut(graph, 0.1),
        cheeger.improve_cut(graph, half),
        cheeger.local_cut(graph, [0]),
    ]
    for cut in cuts:
        lighter = min(degrees[cut.mask].sum(), degrees[~cut.mask].sum())
        if lighter > 0:
            assert cut.conductance == pytest.approx(
                weights[cut.mask][:, ~cut.mask].sum() / lighter, rel=1e-6, abs=1e-12
            )
        assert not cut.lower_bound > cut.conductance
    cheeger.hierarchy(graph)
    cheeger.balanced_separator(graph, 0.2, 0.01)
    cheeger.improvement_bound(graph, half)
    assert np.isfinite(cheeger.local_spectral(graph, [0], 0.5).vector).all()


@pytest.mark.parametrize("certify", [True, False])
@pytest.mark.parametrize("bridge", [1e-26, 1e-70, 1e-245])
@pytest.mark.parametrize("half", [graphs.clique(10), graphs.expander(400), graphs.grid(20, 20)])
def test_a_faint_bridge_has_its_closed_form(half, bridge, certify):
    matrix = graphs.chain([half, half], bridge)
    conductance = bridge / half.sum()
    assert fiedler(matrix).value == pytest.approx(2 * conductance, rel=1e-5, abs=0)
    audited = cheeger.audit(matrix, np.zeros(matrix.shape[0], int), certify=certify)
    assert audited.inside_upper[0] == pytest.approx(conductance, rel=1e-9, abs=0)
    assert cheeger.sparsest_cut(matrix, certify=certify).conductance == pytest.approx(conductance, rel=1e-9, abs=0)


@pytest.mark.parametrize("part", [graphs.clique(8), graphs.expander(300)])
def test_bridges_of_many_sizes_each_keep_their_eigenvalue(part):
    bridges = [1e-200, 1e-120, 1e-50]
    matrix = part
    for bridge in reversed(bridges):
        matrix = graphs.chain([matrix, part], bridge)
    expected = [bridge / part.sum() * (1 + 1 / parts) for bridge, parts in zip(bridges, (3, 2, 1), strict=True)]
    inner = oracles.eigenvalues(part)[1]
    np.testing.assert_allclose(spectrum(matrix, 6).values, [0, *expected, inner, inner], rtol=2e-5)
    bound = Engine(Graph(matrix).csr).lower_bound(5).value
    assert 0.85 * inner < bound <= inner


@pytest.mark.parametrize(("link", "error"), [(1e-18, 0), (1e-21, 1e-28), (1e-22, 1e-28), (1e-23, 2e-24), (1e-25, 0)])
def test_a_long_chain_of_nearly_faint_links(link, error):
    """At 1e-23 only the two ends count as islands, which is the worst case."""
    count = 300
    values = spectrum(graphs.chain([graphs.clique(4)] * count, link), 4).values
    expected = link / 12 * 4 * np.sin(np.pi * np.arange(4) / (2 * count)) ** 2
    np.testing.assert_allclose(values, expected, rtol=1e-5, atol=error)


def test_an_outlier_between_two_islands_joins_only_the_nearer():
    matrix = sp.lil_array(sp.block_diag([graphs.clique(5), graphs.clique(5), [[0.0]]]))
    matrix[10, [0, 5]] = matrix[[0, 5], 10] = [1e-60, 2e-60]
    labels = find_islands(Graph(matrix).csr, 1.0).labels
    assert oracles.same_partition(labels, [0] * 5 + [1] * 6)


def test_a_faint_pair_on_an_expander():
    matrix = graphs.chain([graphs.expander(300), 1e-90 * graphs.clique(2)], 0.4e-90)
    check_spectrum(matrix, 2)
    gap = oracles.eigenvalues(matrix)[1]
    assert 0.4 * gap < cheeger.audit(matrix, [0] * 302, effort=0).inside_lower[0] <= gap / 2


@pytest.mark.parametrize("seed", range(8))
def test_the_whole_graded_spectrum_has_the_determinant_of_a_tree(seed):
    """By the matrix-tree theorem, the product of a tree's positive eigenvalues is Πw ΣM / ΠM."""
    rng = np.random.default_rng(seed)
    n = 40
    weights = 10 ** rng.uniform(-240, 0, n - 1)
    matrix = graphs.from_edges(n, np.arange(1, n), rng.integers(np.arange(1, n)), weights)
    mass = matrix.sum(axis=1)
    values = graded_eigenpairs(Graph(matrix).csr, n - 1)[0]
    assert np.log(values).sum() == pytest.approx(
        np.log(weights).sum() + np.log(mass.sum()) - np.log(mass).sum(), abs=1e-9
    )


def test_dependent_vectors_are_never_returned(monkeypatch):
    def twice(engine, count, tol, rng):
        values, vectors = graded_eigenpairs(engine.csr, 1)
        return Eigenpairs(values.repeat(2), vectors.repeat(2, axis=1), np.zeros(2))

    monkeypatch.setattr(Engine, "_find_eigenpairs", twice)
    with pytest.raises(ConvergenceError, match="dependent"):
        spectrum(graphs.path(9), 3)
