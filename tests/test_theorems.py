"""The statements, figures and examples of the paper and the slides, and the counterexamples in docs/theory.md."""

import itertools

import graphs
import networkx as nx
import numpy as np
import oracles
import paper
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cheeger import Graph, audit, conductance, fiedler, h_value, local_spectral, rayleigh_quotient, spectrum
from cheeger.clustering.moves import grow, settle
from cheeger.cuts.sweep import sweep
from cheeger.graph.blocks import components


def fiedler_sweep(matrix):
    return sweep(Graph(matrix).csr, fiedler(matrix).vector)[1]


@given(graphs.small_graphs(loops=True))
def test_cheegers_inequality(matrix):
    gap, best, swept = fiedler(matrix).value, oracles.graph_conductance(matrix), fiedler_sweep(matrix)
    assert gap / 2 <= best * (1 + 1e-5)
    assert best * (1 - 1e-12) <= swept <= np.sqrt(2 * gap) <= 2 * np.sqrt(best) * (1 + 1e-5)


@given(graphs.small_graphs(loops=True), st.integers(0, 999))
def test_h_is_the_rayleigh_quotient_of_an_indicator(matrix, seed):
    masks = oracles.all_cuts(matrix)[0]
    mask = masks[seed % len(masks)]
    assert h_value(matrix, mask) == pytest.approx(rayleigh_quotient(matrix, mask))
    assert 1 - 1e-12 <= h_value(matrix, mask) / conductance(matrix, mask) <= 2 + 1e-12


def test_lambda_2_is_no_2_approximation():
    assert fiedler(graphs.cycle(100)).value == pytest.approx(1 - np.cos(2 * np.pi / 100))
    assert fiedler_sweep(graphs.cycle(100)) == pytest.approx(2 / 100)


def test_theorem_1_7_by_exhaustive_algorithms_1_and_2():
    rng, gaps, shrunk, merged = np.random.default_rng(0), 0, 0, 0
    for _ in range(120):
        k = rng.integers(2, 4)
        a = graphs.random_graph(rng, rng.integers(5, 9), decades=rng.integers(4)).toarray()
        low, high = paper.rho(a, k)[0], paper.rho(a, k + 1)[0]
        assert oracles.eigenvalues(a)[k - 1] / 2 <= low * (1 + 1e-9)
        if (epsilon := 0.999 * min(1, high / low - 1)) < 1e-6:
            continue
        sets = paper.rho(a, k)[1]
        cores = [paper.algorithm_1(a, start, epsilon) for start in sets]
        assert max(paper.phi(a, core) for core in cores) <= low * (1 + 1e-9)
        assert min(paper.inside(a, core) for core in cores) >= epsilon * high / 7
        labels = paper.algorithm_2(a, cores)
        assert paper.phis(a, labels).max() <= (k - 1) * low * (1 + 1e-9)
        assert min(paper.inside(a, labels == i) for i in range(k)) >= epsilon * high / (14 * k)
        gaps, shrunk, merged = gaps + 1, shrunk + (np.sum(cores) < np.sum(sets)), merged + (np.sum(cores) < len(a))
    assert gaps > 50
    assert shrunk > 0
    assert merged > 0


def test_lemma_1_13_is_false_for_induced_subgraphs():
    light = 1e-6
    a = np.kron(np.eye(2), light * graphs.clique(3).toarray()) + np.kron([[0, 1], [1, 0]], np.eye(3))
    assert spectrum(a, 3).values[2] == pytest.approx(3 * light / (1 + 2 * light))
    assert fiedler(a[:3, :3]).value == pytest.approx(3 / 2)


@settings(max_examples=200)
@given(graphs.small_graphs(min_n=4, loops=True), st.integers(1, 3))
def test_lemma_1_13_holds_with_the_degrees_kept(matrix, parts):
    a, labels = matrix.toarray(), np.arange(matrix.shape[0]) % parts
    masks = [labels == i for i in np.flatnonzero(np.bincount(labels) > 1)]
    gaps = [oracles.eigenvalues(a[np.ix_(mask, mask)], a[mask].sum(axis=1))[1] for mask in masks]
    assert min(gaps) <= oracles.eigenvalues(a)[parts] + 1e-12


def test_figure_1_a_stray_vertex_shows_only_inside():
    matrix = graphs.barbell(12).toarray()
    matrix = np.pad(matrix, (0, 1))
    matrix[24, :2] = matrix[:2, 24] = 1
    wrong, right = np.r_[np.arange(24) // 12, 1], np.r_[np.arange(24) // 12, 0]
    assert audit(matrix, wrong).outside.max() < 0.03
    assert audit(matrix, wrong).inside_upper[1] == 0
    assert np.array_equal(settle(Graph(matrix).csr, wrong)[0], right)
    assert audit(matrix, right).inside_lower.min() > 0.3


def test_figure_2_crumbs_show_only_outside():
    matrix = graphs.cycle(8)
    crumbs, arcs = audit(matrix, [0, 1, 2, 3, 3, 3, 3, 3]), audit(matrix, np.arange(8) // 2)
    for result in (crumbs, arcs):
        assert result.outside @ (2 * result.sizes) / 2 == pytest.approx(4)
        assert result.inside_lower.min() > 0.33
    assert (crumbs.outside.max(), arcs.outside.max()) == (1, 0.5)
    csr = Graph(graphs.cycle(120)).csr
    labels = grow(csr, 4)[0]
    assert np.bincount(labels).tolist() == [30] * 4
    assert components(csr, labels).count == 4


def test_example_1_9_a_star_has_no_gap_and_no_parts_with_edges():
    star = graphs.from_edges(6, [0] * 5, range(1, 6)).toarray()
    assert [paper.rho(star, k)[0] for k in (2, 3, 4)] == [1, 1, 1]
    for rest in itertools.product(range(2), repeat=5):
        if any(rest):
            result = audit(star, [0, *rest])
            assert result.inside_upper[1] == (result.sizes[1] == 1)


def test_example_1_10_loses_a_factor_of_k():
    clique = np.arange(100) // 20
    matrix = np.kron(np.eye(5), graphs.clique(20).toarray()) + graphs.from_edges(100, range(4), range(20, 100, 20))
    np.testing.assert_allclose(audit(matrix, clique).outside, [1 / 96, *[1 / 381] * 4])
    merged = audit(matrix, np.maximum(clique - 1, 0))
    assert (merged.outside[0], merged.inside_upper[0]) == pytest.approx((1 / 255, 1 / 381))
    assert oracles.same_partition(grow(Graph(matrix).csr, 5)[0], clique)
    assert audit(matrix, grow(Graph(matrix).csr, 4)[0]).outside.max() == pytest.approx(1 / 255)


def test_the_printed_relaxation_lemma_is_false():
    assert local_spectral(graphs.barbell(10), [0], 1 / 91).lower_bound > 0.0186 > 1 / 91


def test_reference_values():
    karate = nx.to_scipy_sparse_array(nx.karate_club_graph(), weight=None)
    assert fiedler(karate).value == pytest.approx(0.132272329230, abs=1e-11)
    assert fiedler_sweep(karate) == pytest.approx(10 / 76)
    barbell = graphs.barbell(10)
    assert fiedler(barbell).value == pytest.approx(0.0186353662, abs=1e-10)
    assert (fiedler_sweep(barbell), h_value(barbell, range(10))) == pytest.approx((1 / 91, 2 / 91))
    np.testing.assert_allclose(audit(graphs.clique_ring(6, 8), np.arange(48) // 8).outside, 1 / 29)
    assert fiedler(graphs.clique(8)).value == pytest.approx(8 / 7)
