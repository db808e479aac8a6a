"""Fixed values, shifts and effective resistances, against dense solutions."""

import graphs
import networkx as nx
import numpy as np
import oracles
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from test_spectrum import AWKWARD

from cheeger import ConvergenceError, Graph, Solver, effective_resistance, solve, thread_limit

CONNECTED = [name for name in AWKWARD if name != "disconnected"]


def dense_solution(matrix, b, held, values, shift):
    system = oracles.laplacian(matrix) + shift * np.diag(matrix.sum(axis=1))
    free = ~np.isin(np.arange(len(b)), held)
    x = np.zeros(b.shape)
    x[held] = values
    x[free] = np.linalg.solve(system[np.ix_(free, free)], (b - system @ x)[free])
    return x


def dense_resistances(matrix):
    inverse = np.pad(np.linalg.inv(oracles.laplacian(matrix)[1:, 1:]), (1, 0))
    return inverse.diagonal() + inverse.diagonal()[:, None] - 2 * inverse


@pytest.mark.parametrize("name", CONNECTED)
@pytest.mark.parametrize(("count", "shift", "columns"), [(1, 0, 1), (9, 0, 5), (0, 1e-3, 1), (0, 50, 3), (40, 0.1, 18)])
def test_fixed_values_and_shifts_match_dense_solutions(name, count, shift, columns):
    matrix = 3 * AWKWARD[name]()
    rng = np.random.default_rng(0)
    held = rng.choice(matrix.shape[0], count, replace=False)
    values = rng.normal(size=(count, columns))
    b = rng.normal(size=(matrix.shape[0], columns))
    x = solve(matrix, b, 1e-9, fixed=(held, values) if count else None, shift=shift)
    expected = dense_solution(matrix, b, held, values, shift)
    np.testing.assert_allclose(x, expected, atol=1e-5 * np.abs(expected).max())
    assert np.array_equal(x[held], values)


@given(graphs.small_graphs(connected=False, loops=True), st.sampled_from([0, 0.01]))
def test_small_graphs_with_a_fixed_vertex_in_each_component(matrix, shift):
    held = np.unique(Graph(matrix).components.labels, return_index=True)[1]
    values = np.arange(len(held)) + 1.0
    b = oracles.laplacian(matrix) @ np.random.default_rng(0).normal(size=matrix.shape[0])
    x = solve(matrix, b, 1e-12, fixed=dict(zip(held, values, strict=True)), shift=shift)
    np.testing.assert_allclose(x, dense_solution(matrix, b, held, values, shift), atol=1e-4)


def test_labels_propagate_by_name_from_any_kind_of_table():
    graph = Graph(graphs.path(5), names=list("abcde"))
    expected = np.c_[np.linspace(1, 0, 5), np.linspace(0, 1, 5)]
    for fixed in (
        {"a": [1, 0], "e": [0, 1]},
        (["e", "a"], [[0, 1], [1, 0]]),
        (np.array([True, False, False, False, True]), np.eye(2)),
        pd.DataFrame(np.eye(2), index=["a", "e"]),
    ):
        np.testing.assert_allclose(solve(graph, fixed=fixed), expected, atol=1e-12)
    np.testing.assert_allclose(solve(graph, np.zeros(5), fixed=pd.Series({"a": 1, "e": 0})), expected[:, 0], atol=1e-12)
    assert solve(graph, fixed=(list("abcde"), 2)).tolist() == [2] * 5


def test_a_shift_gives_personalised_pagerank():
    network = nx.karate_club_graph()
    graph = Graph(network)
    expected = nx.pagerank(network, 1 / 1.25, {0: 1}, tol=1e-13, max_iter=1000)
    ranks = graph.degrees * solve(graph, 0.25 * np.eye(34)[0], shift=0.25)
    np.testing.assert_allclose(ranks, [expected[name] for name in graph.names], rtol=1e-6)


def test_a_solver_follows_changes_of_its_fixed_vertices_and_shift():
    matrix = graphs.grid(15, 14)
    solver = Solver(matrix)
    for fixed, shift in [({0: 1, 9: 0}, 0), ({9: 5, 0: 2}, 0), ({0: 1, 8: 0}, 0), ({0: 1, 8: 0}, 0.1)]:
        assert np.array_equal(solver.solve(fixed=fixed, shift=shift), solve(matrix, fixed=fixed, shift=shift))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fixed": {"a": 1}}, "component of vertex c has no fixed vertex.*without one: 2"),
        ({"fixed": {}}, "component of vertex a has no fixed vertex"),
        ({"fixed": {"a": 1, "z": 2}}, "unknown vertex in fixed: 'z'"),
        ({"fixed": {"a": np.nan}}, "vertex a is not finite"),
        ({"fixed": {"a": [1, 2], "c": [1]}}, "equally many"),
        ({"fixed": (["a", "a"], [1, 2])}, "vertex a is fixed twice"),
        ({"fixed": (["a", "c"], [1])}, "2 vertices"),
        ({"fixed": ["a", "c"]}, "dictionary"),
        ({"b": np.ones((5, 3)), "fixed": {"a": [1, 2]}}, "3 columns"),
        ({"b": np.ones(5), "shift": -1}, "shift must be at least 0"),
        ({"b": np.ones(5), "shift": 1}, "vertex e, which has no edges.*project=True"),
        ({}, "give a right-hand side"),
    ],
)
def test_systems_without_one_solution_are_refused(options, cause):
    graph = Graph(sp.block_diag([graphs.path(2), graphs.path(2), [[0]]]), names=list("abcde"))
    with pytest.raises(ValueError, match=cause):
        solve(graph, **options)


def test_an_isolated_vertex_gets_zero_under_a_shift():
    matrix = sp.block_diag([graphs.path(2), [[0]]])
    np.testing.assert_allclose(solve(matrix, np.ones(3), shift=2, project=True), [0.5, 0.5, 0])


@pytest.mark.parametrize("name", ["cube", "expander", "whiskers", "disconnected"])
def test_columns_of_any_size_each_meet_rtol(name):
    matrix = AWKWARD[name]()
    laplacian = oracles.laplacian(matrix)
    sizes = np.r_[0, 10.0 ** np.arange(-90, 90, 5)]
    b = np.asfortranarray(laplacian @ np.random.default_rng(0).normal(size=(len(laplacian), len(sizes))) * sizes)
    assert (np.linalg.norm(laplacian @ solve(matrix, b) - b, axis=0) <= 1e-8 * np.linalg.norm(b, axis=0)).all()
    assert solve(matrix, b[:, :0]).shape == (len(b), 0)


@pytest.mark.parametrize("name", CONNECTED)
def test_resistances_of_pairs_are_exact(name):
    matrix = 5 * AWKWARD[name]()
    pairs = np.random.default_rng(0).integers(matrix.shape[0], size=(20, 2))
    expected = dense_resistances(matrix)[*pairs.T]
    np.testing.assert_allclose(effective_resistance(matrix, pairs), expected, rtol=1e-7)


@pytest.mark.parametrize("name", ["cube", "weighted grid", "weighted expander", "whiskers", "clique ring"])
@pytest.mark.parametrize("rtol", [0.3, 0.6])
def test_every_edge_is_sketched_within_rtol(name, rtol):
    matrix = sp.csr_array(5 * AWKWARD[name]())
    sketch = effective_resistance(matrix, rtol=rtol)
    assert ((sketch != 0) != (matrix != 0)).nnz == 0
    assert (sketch != sketch.T).nnz == 0
    edges = sketch.tocoo()
    errors = edges.data / dense_resistances(matrix)[edges.coords] - 1
    assert 0 < np.abs(errors).max() <= rtol
    assert abs(errors.mean()) < 0.01


@pytest.mark.parametrize("bridge", [1, 1e-6])
def test_the_bridge_between_two_expanders_is_not_missed(bridge):
    matrix = graphs.chain([graphs.expander(1500)] * 2, bridge)
    assert effective_resistance(matrix)[:1500, 1500:].sum() == pytest.approx(1 / bridge, rel=0.01)


def test_resistances_by_name_and_between_components():
    network = nx.grid_2d_graph(2, 2)
    network.add_node((9, 9))
    assert effective_resistance(network, ((0, 0), (1, 1))) == pytest.approx(1)
    found = effective_resistance(network, [((0, 0), (0, 1)), ((0, 0), (9, 9)), ((9, 9), (9, 9))])
    np.testing.assert_allclose(found, [0.75, np.inf, 0])
    np.testing.assert_allclose(effective_resistance(graphs.path(4), ((0, 3), (1, 2))), [3, 1])
    assert effective_resistance(graphs.path(4), []).shape == (0,)
    assert effective_resistance(np.zeros((2, 2))).nnz == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pairs": [(0, 7)]}, "unknown vertex in pairs: 7"),
        ({"pairs": [(0, 1), (0, 1, 2)]}, r"pairs\[1\]"),
        ({"pairs": 3}, "list of pairs"),
        ({"rtol": 0}, "rtol must be"),
    ],
)
def test_bad_pairs_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        effective_resistance(graphs.path(4), **options)


@pytest.mark.parametrize("half", [graphs.clique(10), graphs.expander(300), graphs.grid(15, 15)])
@pytest.mark.parametrize("bridge", [1e-5, 1e-9, 1e-13, 1e-17, 1e-40])
def test_resistance_across_a_faint_bridge_is_right_or_refused(half, bridge):
    matrix = graphs.chain([half, half], bridge)
    assert effective_resistance(matrix, (1, 2)) == pytest.approx(dense_resistances(half)[1, 2], rel=1e-7)
    try:
        across = effective_resistance(matrix, (1, matrix.shape[0] - 2))
    except ConvergenceError:
        assert bridge < 1e-9
    else:
        assert across == pytest.approx(1 / bridge, rel=1e-7, abs=10)


def test_threads_change_no_solution():
    matrix = graphs.reweighted(graphs.grid(120, 100), 2)
    b = np.random.default_rng(0).normal(size=(12000, 6))
    found = []
    for count in (1, 3):
        with thread_limit(count):
            found.append((solve(matrix, b, project=True), solve(matrix, b, shift=0.01)))
    assert np.array_equal(*found)
