"""Weights that span up to 250 orders of magnitude, as a Gaussian kernel of well separated points has."""

import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp

import cheeger
from cheeger import ConvergenceError, Graph, fiedler, spectrum
from cheeger.cuts.measures import mask_conductance, part_totals
from cheeger.cuts.objective import worst_conductance
from cheeger.cuts.polish import polished
from cheeger.cuts.refine import refine
from cheeger.cuts.sweep import sweep_profile
from cheeger.linalg.engine import Engine
from cheeger.linalg.graded import graded_eigenpairs
from cheeger.linalg.islands import find_islands
from cheeger.linalg.ritz import Eigenpairs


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
    weights = graphs.gaussian_kernel(seed, n)
    for normalized in (True, False):
        for k in (3, min(12, len(weights))):
            check_spectrum(weights, k, normalized)
    check_spectrum(weights, min(6, len(weights)), tol=1e-10)
    gap = oracles.accurate_gap(weights)
    assert fiedler(weights).value == pytest.approx(gap, rel=1e-5 if n <= 200 or gap > 1e-20 else 1, abs=0)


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


@pytest.mark.parametrize("seed", range(40))
def test_a_sweep_measures_every_prefix_however_faint(seed):
    rng = np.random.default_rng(seed)
    csr = Graph(graphs.faint_graph(seed)).csr
    order, cuts, _ = sweep_profile(csr, rng.random(csr.n) if seed % 3 else np.arange(csr.n))
    weights = csr.to_scipy().toarray()[order][:, order]
    np.testing.assert_allclose(cuts, [weights[:i, i:].sum() for i in range(1, csr.n)], rtol=2e-12)


@pytest.mark.parametrize("n", [2, 3, 4, 5, 8, 9, 33])
def test_a_sweep_tells_faint_cuts_apart(n):
    bridges = 10.0 ** -np.random.default_rng(n).uniform(40, 200, n - 1)
    part = graphs.reweighted(graphs.clique(5), 25)
    cut = cheeger.sweep_cut(graphs.chain([part] * n, bridges), np.arange(5 * n), certify=False)
    lighter = part.sum() * np.minimum(np.arange(1, n), np.arange(n - 1, 0, -1))
    assert cut.conductance == pytest.approx((bridges / lighter).min(), rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", [22, 24, 270])
def test_refinement_takes_no_rounding_for_a_gain(seed):
    csr = Graph(graphs.faint_graph(seed)).csr
    for k in (2, 3, 5):
        start = cheeger.partition(graphs.faint_graph(seed), k, 0, certify=False)
        labels = start.labels.copy()
        refine(csr, labels, k, worst_conductance(csr, 1, start.outside.max()), climb=1e5)
        cuts, masses = part_totals(csr, labels, k)
        assert np.linalg.norm(cuts / masses) <= np.linalg.norm(start.outside) * (1 + 1e-9)
    swept = cheeger.sweep_cut(graphs.faint_graph(seed), certify=False)
    assert mask_conductance(csr, polished(csr, swept.mask)) <= 1.03 * swept.conductance


def test_an_expander_that_hangs_faintly_on_a_star():
    """The star is eliminated into one vertex, whose residual is nothing but rounding."""
    matrix = graphs.faint_graph(374)
    assert fiedler(matrix).value == pytest.approx(oracles.accurate_gap(matrix.toarray()), rel=1e-5, abs=0)
    assert cheeger.partition(matrix).inside_lower.min() > 0
