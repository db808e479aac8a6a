import graphs
import numpy as np
import oracles
import paper
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from cheeger import Graph
from cheeger.clustering import moves
from cheeger.clustering.moves import grow, settle
from cheeger.graph.blocks import components


def random_start(n, seed):
    rng = np.random.default_rng(seed)
    k = rng.integers(2, min(n, 4) + 1)
    labels, cores = np.r_[np.arange(k), rng.integers(k, size=n - k)], (np.arange(n) < k) | (rng.random(n) < 0.7)
    return labels, cores


def total_cut(a, labels):
    return a[labels[:, None] != labels].sum()


@settings(max_examples=300)
@given(graphs.small_graphs(max_n=12, loops=True), st.integers(0, 999), st.booleans(), st.booleans())
def test_settle_keeps_its_guarantees(matrix, seed, sweeps, keep_bulk):
    a, csr = matrix.toarray(), Graph(matrix).csr
    start, start_cores = random_start(len(a), seed)
    labels, cores = settle(csr, start, start_cores, sweeps=sweeps, keep_bulk=keep_bulk)
    k = start.max() + 1
    assert not (cores & ~start_cores).any()
    assert np.array_equal(labels[cores], start[cores])
    assert (paper.phis(a, labels, cores) <= paper.phis(a, start, start_cores) * (1 + 1e-9)).all()
    assert total_cut(a, labels) <= total_cut(a, start) * (1 + 1e-9)
    assert (paper.phis(a, labels) <= (k - 1) * paper.phis(a, labels, cores) * (1 + 1e-9)).all()
    assert paper.vertex_moves_left(a, labels, cores) == []
    if sweeps and not keep_bulk:
        assert components(csr, labels).count == k
        paper.assert_inside_follows_from_a_gap(a, labels, cores)
        again = settle(csr, labels, cores)
        assert np.array_equal(again[0], labels)
        assert np.array_equal(again[1], cores)


@given(graphs.small_graphs(min_n=5, max_n=20, connected=False, loops=True), st.integers(0, 999), st.booleans())
def test_settle_leaves_unassigned_and_isolated_vertices_alone(matrix, seed, sweeps):
    csr, (start, _) = Graph(matrix).csr, random_start(matrix.shape[0], seed)
    start[-1] = -1
    given_labels = start.copy()
    labels, cores = settle(csr, start, sweeps=sweeps)
    assert np.array_equal(start, given_labels)
    assert np.array_equal(labels < 0, start < 0)
    assert np.array_equal(labels[csr.mass == 0], start[csr.mass == 0])
    assert set(labels[cores]) == set(start) - {-1}


def test_settle_returns_strays_to_their_blocks():
    matrix, truth = graphs.planted([400] * 5, 16, 2)
    rng = np.random.default_rng(0)
    noisy = np.where(rng.random(2000) < 0.2, rng.integers(5, size=2000), truth)
    for sweeps in (False, True):
        assert np.mean(settle(Graph(matrix).csr, noisy, sweeps=sweeps)[0] == truth) > 0.999


@pytest.mark.parametrize("link", [0.0, 0.01])
def test_keep_bulk_sheds_a_stray_piece_but_never_gives_a_part_up_for_its_appendage(link):
    blocks, truth = graphs.planted([100, 100], 12, 2)
    matrix = graphs.chain([graphs.clique(4), graphs.chain([blocks, graphs.clique(5)], 3.0)], link)
    csr, truth = Graph(matrix).csr, np.r_[[0] * 4, truth, [1] * 5]
    assert np.count_nonzero(settle(csr, truth)[0] == 0) == 4
    assert np.array_equal(settle(csr, truth, keep_bulk=True)[0], truth)
    chain, astray = Graph(graphs.chain([graphs.clique(n) for n in (20, 20, 5)])).csr, np.repeat([0, 1, 0], [20, 20, 5])
    assert np.array_equal(settle(chain, astray, sweeps=False)[0], astray)
    assert np.array_equal(settle(chain, astray, keep_bulk=True)[0], np.arange(45) >= 20)


def test_many_parts_take_few_rounds_of_sweeps(monkeypatch):
    calls, bracket = [], moves.bracket
    monkeypatch.setattr(moves, "bracket", lambda *args, **kwargs: calls.append(1) or bracket(*args, **kwargs))
    truth = np.arange(30_000) // 6
    labels, _ = settle(Graph(graphs.clique_ring(5000, 6)).csr, np.roll(truth, 1))
    assert np.array_equal(labels, truth)
    assert len(calls) <= 2


def test_a_part_of_many_components_is_mended_at_once():
    matrix = graphs.chain([graphs.clique(30), *[graphs.clique(4)] * 200])
    start = np.r_[np.zeros(30, int), (np.arange(800) // 4 + 1) % 2]
    labels, _ = settle(Graph(matrix).csr, start)
    assert components(Graph(matrix).csr, labels).count == 2


@settings(max_examples=150)
@given(graphs.small_graphs(min_n=3, max_n=11, loops=True), st.integers(2, 5))
def test_grow_meets_its_bounds(matrix, r):
    a, r = matrix.toarray(), min(r, matrix.shape[0])
    labels, cores = grow(Graph(matrix).csr, r)
    assert set(labels[cores]) == set(labels) == set(range(r))
    assert paper.phis(a, labels, cores).max() <= 54 * r**2 * np.sqrt(oracles.eigenvalues(a)[r - 1])
    assert (paper.phis(a, labels) <= (r - 1) * paper.phis(a, labels, cores) * (1 + 1e-9)).all()
    assert paper.vertex_moves_left(a, labels, cores) == []
    paper.assert_inside_follows_from_a_gap(a, labels, cores)


def test_grow_finds_a_ring_of_cliques():
    matrix, truth = graphs.clique_ring(6, 8), np.arange(48) // 8
    for labels, _ in (grow(Graph(matrix).csr, 6), paper.grow(matrix.toarray(), 6)):
        assert oracles.same_partition(labels, truth)
        np.testing.assert_allclose(paper.phis(matrix.toarray(), labels), 1 / 29)


def test_grow_separates_components_first():
    csr = Graph(sp.block_diag([graphs.barbell(5), sp.csr_array((1, 1)), graphs.clique(4), sp.eye_array(1)])).csr
    assert oracles.same_partition(grow(csr, 3)[0], [0] * 10 + [-1] + [1] * 4 + [2])
    assert oracles.same_partition(grow(csr, 4)[0], [0] * 5 + [3] * 5 + [-1] + [1] * 4 + [2])
    assert grow(csr, 15)[0][10] == -1
    with pytest.raises(ValueError, match="from 1 to 15"):
        grow(csr, 16)
