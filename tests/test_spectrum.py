import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from cheeger import Graph, fiedler, rayleigh_quotient, spectrum, thread_limit
from cheeger.linalg import eigen
from cheeger.linalg.lanes import DOUBLE, SINGLE
from cheeger.linalg.laplacian import Laplacian


def hypercube(dimensions):
    return graphs.grid(*[2] * dimensions)


def star(n):
    return graphs.from_edges(n, np.zeros(n - 1, int), np.arange(1, n))


AWKWARD = {
    "path": lambda: graphs.path(700),
    "cycle": lambda: graphs.cycle(600),
    "square grid": lambda: graphs.grid(30, 30),
    "cube": lambda: graphs.grid(10, 10, 10),
    "weighted grid": lambda: graphs.reweighted(graphs.grid(30, 25), 6),
    "hypercube": lambda: hypercube(9),
    "expander": lambda: graphs.expander(900),
    "weighted expander": lambda: graphs.reweighted(graphs.expander(900), 8),
    "planted": lambda: graphs.planted([100] * 9, 14, 2)[0],
    "clique ring": lambda: graphs.clique_ring(100, 6),
    "clique": lambda: graphs.clique(300),
    "star": lambda: star(500),
    "stars": lambda: graphs.chain([star(40)] * 15),
    "whiskers": lambda: graphs.chain([graphs.path(9), graphs.expander(800), graphs.path(7), graphs.clique(5)]),
    "disconnected": lambda: sp.block_diag(
        [graphs.grid(20, 20), graphs.path(300), sp.csr_array((2, 2)), graphs.clique(3)]
    ),
}


def check_eigenpairs(matrix, k, normalized, tol=1e-5, **options):
    found = spectrum(matrix, k, normalized, tol, **options)
    mass = np.asarray(matrix.sum(axis=1)).ravel() if normalized else np.ones(matrix.shape[0])
    expected = oracles.eigenvalues(matrix, mass)
    np.testing.assert_allclose(found.values, expected[:k], rtol=tol, atol=1e-14 * expected[-1])
    gram = found.vectors.T @ (np.where(mass > 0, mass, 1)[:, None] * found.vectors)
    np.testing.assert_allclose(gram, np.eye(k), atol=1e-6)
    residuals = oracles.laplacian(matrix) @ found.vectors - mass[:, None] * found.vectors * found.values
    norms = np.sqrt((residuals**2 / np.where(mass > 0, mass, 1)[:, None]).sum(axis=0))
    np.testing.assert_allclose(found.residuals, norms, rtol=1e-2, atol=1e-10 * expected[-1])


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize(("k", "normalized"), [(2, True), (2, False), (4, True), (10, True), (10, False), (30, True)])
def test_eigenpairs_match_lapack(name, k, normalized):
    check_eigenpairs(sp.csr_array(AWKWARD[name]()), k, normalized)


@pytest.mark.parametrize("name", ["square grid", "expander", "planted", "whiskers"])
@pytest.mark.parametrize("k", [2, 6])
def test_tighter_on_request(name, k):
    check_eigenpairs(AWKWARD[name](), k, True, tol=1e-11)


@given(graphs.small_graphs(connected=False, loops=True), st.booleans())
def test_whole_spectrum_of_small_graphs(matrix, normalized):
    check_eigenpairs(matrix, matrix.shape[0], normalized)


@pytest.mark.parametrize("method", ["power", "inverse_power"])
@pytest.mark.parametrize("matrix", [graphs.cycle(20), graphs.barbell(6), graphs.grid(9, 7)])
def test_textbook_methods(matrix, method):
    check_eigenpairs(matrix, 3, True, method=method)


@pytest.mark.parametrize("bridge", [1e-8, 1e-12, 1e-17, 1e-20])
@pytest.mark.parametrize("half", [graphs.clique(3), graphs.clique(30), graphs.expander(400), graphs.grid(20, 20)])
def test_tiny_gap_keeps_its_relative_accuracy(half, bridge):
    found = spectrum(graphs.chain([half, half], bridge), 4)
    assert found.values[1] == pytest.approx(2 * bridge / half.sum(), rel=2e-5, abs=0)
    np.testing.assert_allclose(found.values[2:], oracles.eigenvalues(half)[1], rtol=2e-5)


def test_long_path_has_its_closed_form_and_a_monotone_vector():
    n = 100_000
    found = fiedler(graphs.path(n), normalized=False)
    assert found.value == pytest.approx(4 * np.sin(np.pi / (2 * n)) ** 2, rel=1e-5, abs=0)
    assert abs(np.sign(np.diff(found.vector)).sum()) == n - 1


def test_a_wheels_crowded_eigenvalues_take_no_more_steps_on_a_larger_wheel(monkeypatch):
    monkeypatch.setattr("cheeger.linalg.eigen._MOST_STEPS", 250)
    n = 60_000
    rim = np.arange(1, n + 1)
    wheel = graphs.from_edges(n + 1, np.r_[rim, rim], np.r_[0 * rim, rim % n + 1])
    expected = 1 - 2 / 3 * np.cos(2 * np.pi * (np.arange(9) // 2 + 1) / n)
    np.testing.assert_allclose(spectrum(wheel, 10).values[1:], expected, rtol=1e-5)


@pytest.mark.parametrize("precision", [SINGLE, DOUBLE])
def test_a_hubs_equal_currents_add_up_without_drift(precision):
    x = np.r_[0.1, np.zeros(200_000)].astype(precision)[:, None]
    residual = np.zeros_like(x)
    Laplacian(Graph(star(len(x))).csr).residual(residual, x, residual).run()
    assert -float(residual[0, 0]) == pytest.approx(200_000 * float(x[0, 0]), rel=20 * float(np.finfo(precision).eps))


def test_single_precision_gives_way_at_once_when_it_breaks_down(monkeypatch):
    """All but two eigenvalues of a complete bipartite graph are 1, so every search direction is rounding."""
    steps = []
    step = eigen._step
    monkeypatch.setattr(eigen, "_step", lambda *given: steps.append(None) or step(*given))
    leaves = 30_000
    matrix = graphs.from_edges(leaves + 3, np.repeat(np.arange(3), leaves), np.tile(np.arange(leaves), 3) + 3)
    np.testing.assert_allclose(spectrum(matrix, 10).values[1:], 1, rtol=1e-5)
    assert len(steps) < 15


def test_fiedler_of_a_disconnected_graph_separates_components():
    matrix = sp.csr_array(sp.block_diag([graphs.clique(3), graphs.clique(5)]))
    found, degrees = fiedler(matrix), matrix.sum(axis=1)
    assert found.value == rayleigh_quotient(matrix, found.vector) == 0
    assert (degrees @ found.vector, degrees @ found.vector**2) == pytest.approx((0, 1))


@pytest.mark.parametrize("scale", [1e-150, 1e-12, 7e90])
def test_the_unit_of_weight_changes_no_normalised_eigenvalue(scale):
    matrix = graphs.reweighted(graphs.grid(20, 18), 2)
    np.testing.assert_allclose(spectrum(matrix * scale, 4).values, spectrum(matrix, 4).values, rtol=1e-5)
    assert fiedler(matrix * scale, False).value == pytest.approx(scale * fiedler(matrix, False).value, rel=1e-5, abs=0)


def test_threads_and_earlier_calls_change_nothing():
    matrix = graphs.grid(300, 250)
    with thread_limit(1):
        alone = fiedler(matrix).vector
    graph = Graph(matrix)
    with thread_limit(3):
        fiedler(graph, tol=1e-2)
        assert np.array_equal(fiedler(graph).vector, alone)


@pytest.mark.parametrize("k", [0, 5, 1.5, True])
def test_k_out_of_range(k):
    with pytest.raises(ValueError, match="k must be a whole number from 1 to 4"):
        spectrum(graphs.path(4), k)


def test_shared_cases(cases):
    checked = 0
    for build in cases.CASES.values():
        matrix, expected = build()
        for key in {"lam", "nlam"} & set(expected):
            values = spectrum(matrix, len(expected[key]), normalized=key == "nlam").values
            np.testing.assert_allclose(values, expected[key], rtol=1e-5, atol=1e-15)
            checked += 1
    assert checked >= 9


def test_eigenvalues_of_very_different_sizes_on_a_graph_of_chains():
    matrix = graphs.chain([graphs.path(300), graphs.grid(12, 12), graphs.cycle(200)], 1e-9)
    check_eigenpairs(matrix, 10, True)


def test_eigenvectors_on_small_appendages_are_not_missed(shared):
    """The expected values come from SciPy's LOBPCG."""
    matrix = sp.csr_array(sp.load_npz(shared / "graphs" / "dblp-2010.npz"))
    labels = Graph(matrix).components.labels
    largest = labels == np.bincount(labels).argmax()
    np.testing.assert_allclose(spectrum(matrix[largest][:, largest], 10).values[[1, 9]], [0.0012205, 0.0029017], 1e-4)


@pytest.mark.parametrize("k", [2, 4])
def test_a_road_map_starts_from_its_junctions(k, monkeypatch):
    """Each edge of a grid becomes a chain, which is eliminated."""
    edges = sp.triu(graphs.grid(14, 17)).tocoo()
    chains = np.column_stack([edges.row, 14 * 17 + np.arange(3 * edges.nnz).reshape(-1, 3), edges.col])
    matrix = graphs.from_edges(chains.max() + 1, chains[:, :-1].ravel(), chains[:, 1:].ravel())
    start, started = eigen._start_from_reduction, []
    monkeypatch.setattr(eigen, "_start_from_reduction", lambda *given: started.append(start(*given)) or started[-1])
    np.testing.assert_allclose(spectrum(matrix, k).values[1:], oracles.eigenvalues(matrix)[1:k], rtol=1e-5)
    assert started == [True]
