import pickle

import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from cheeger import Graph, conductance, h_value
from cheeger.cuts.sweep import sweep
from cheeger.graph.blocks import components, split
from cheeger.graph.contract import contract


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32, np.float64])
def test_every_sparse_format_gives_the_same_graph(layout, dtype):
    matrix = graphs.barbell(4)
    graph = Graph(sp.csr_matrix(matrix).astype(dtype).asformat(layout))
    assert (graph.n, graph.m) == (8, 13)
    assert (graph.to_scipy() != matrix).nnz == 0


@given(graphs.small_graphs(connected=False, loops=True), st.sampled_from([1e-200, 1e-12, 1.0, 3.0, 1e200]))
def test_weights_survive_exactly(matrix, scale):
    matrix = matrix * scale
    graph = Graph(matrix.toarray())
    assert np.array_equal(pickle.loads(pickle.dumps(graph)).to_scipy().toarray(), matrix.toarray())
    np.testing.assert_allclose(graph.degrees, matrix.sum(axis=1), rtol=1e-14)


def test_untidy_input_is_read_and_left_alone():
    data, indices, indptr = np.array([0.0, 1, 1, 2]), np.array([2, 1, 1, 0], np.int64), np.array([0, 3, 4, 4], np.int64)
    matrix = sp.csr_array((data.copy(), indices.copy(), indptr), shape=(3, 3))
    graph = Graph(matrix)
    assert np.array_equal(matrix.data, data)
    assert np.array_equal(matrix.indices, indices)
    matrix.data[:] = 7
    assert graph.to_scipy().toarray().tolist() == [[0, 2, 0], [2, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(("weight", "kind"), [(-5, "negative"), (np.nan, "NaN"), (np.inf, "infinite")])
def test_bad_weight_names_its_edge(weight, kind):
    matrix = graphs.barbell(3).toarray()
    matrix[2, 3] = matrix[3, 2] = weight
    with pytest.raises(ValueError, match=rf"{kind} weight on edge \(2, 3\)"):
        Graph(matrix)


def test_asymmetry_is_refused_unless_it_is_rounding_or_explained():
    with pytest.raises(ValueError, match=r"not symmetric: edge \(a, b\)"):
        Graph([[0, 1], [3, 0]], names=["a", "b"])
    with pytest.raises(ValueError, match="not symmetric"):
        Graph([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    assert Graph([[0, 1], [1 + 1e-12, 0]]).m == 1
    for rule, weight in {"max": 3, "min": 1, "mean": 2, "sum": 4}.items():
        assert Graph([[5, 1], [3, 0]], symmetrize=rule).to_scipy().toarray().tolist() == [[5, weight], [weight, 0]]


@pytest.mark.parametrize("bad", [np.ones((2, 3)), np.ones(3), np.zeros((0, 0)), "edges.csv", None, np.eye(2) * 1j])
def test_other_objects_are_refused(bad):
    with pytest.raises(ValueError, match=r"square|no vertices"):
        Graph(bad)


def test_members_are_names_or_a_mask():
    graph = Graph(graphs.barbell(3) + sp.eye_array(6), names=list("abcdef"))
    assert conductance(graph, {"a", "b", "c"}) == conductance(graph, np.arange(6) < 3) == pytest.approx(1 / 10)
    assert h_value(graphs.barbell(10), range(10)) == pytest.approx(2 / 91)
    for members, cause in [([], "is empty"), (list("abcdef"), "every vertex"), ("z", "unknown vertex in members: 'z'")]:
        with pytest.raises(ValueError, match=cause):
            conductance(graph, members)


@pytest.mark.parametrize("n", [50, 60_000])
def test_components_split_and_contract_agree_with_scipy(n):
    rng = np.random.default_rng(0)
    matrix = graphs.reweighted(graphs.planted([n], 8, 0)[0], 1)
    graph, labels = Graph(matrix), rng.integers(-1, 4, n)
    blocks, pieces = split(graph.csr, labels, 4, graph.loops), components(graph.csr, labels)
    for i in range(4):
        inner = matrix[labels == i][:, labels == i]
        assert (blocks.block(i).to_scipy() * graph.unit != inner).nnz == 0
        np.testing.assert_allclose(blocks.block(i).mass * graph.unit, inner.sum(axis=1))
        assert oracles.same_partition(pieces.labels[labels == i], connected_components(inner)[1])
    for count in (3, n // 4):
        groups = rng.integers(count, size=n)
        merge = sp.csr_array((np.ones(n), (groups, np.arange(n))), shape=(count, n))
        expected = merge @ matrix @ merge.T
        expected = expected - sp.diags_array(expected.diagonal())
        assert abs(contract(graph.csr, groups, count).to_scipy() * graph.unit - expected).max() < 1e-8


@given(graphs.small_graphs(loops=True), st.integers(0, 99))
def test_sweep_takes_the_best_threshold(matrix, seed):
    vector = np.random.default_rng(seed).random(matrix.shape[0])
    side, value = sweep(Graph(matrix).csr, vector)
    assert value == pytest.approx(oracles.conductance(matrix, side), rel=1e-12)
    assert value == pytest.approx(
        min(oracles.conductance(matrix, vector <= x) for x in np.sort(vector)[:-1]), rel=1e-12
    )
