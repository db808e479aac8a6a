import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given
from test_spectrum import AWKWARD

from cheeger import ConvergenceError, Graph, Solver, solve
from cheeger.linalg.elimination import affordable_degree
from cheeger.linalg.engine import Engine
from cheeger.linalg.lanes import DOUBLE, ONE
from cheeger.linalg.laplacian import Laplacian
from cheeger.linalg.multigrid import hierarchy


@pytest.mark.parametrize("name", AWKWARD)
def test_true_residual_meets_rtol(name):
    matrix = AWKWARD[name]()
    laplacian = oracles.laplacian(matrix)
    b = laplacian @ np.random.default_rng(0).normal(size=(matrix.shape[0], 3))
    x = Solver(matrix).solve(b, 1e-10)
    assert (np.linalg.norm(laplacian @ x - b, axis=0) <= 1e-10 * np.linalg.norm(b, axis=0)).all()
    assert np.linalg.norm(laplacian @ solve(matrix, b[:, 1], 1e-10) - b[:, 1]) <= 1e-10 * np.linalg.norm(b[:, 1])


@given(graphs.small_graphs(connected=False, loops=True))
def test_projection_gives_the_pseudo_inverse(matrix):
    b = np.random.default_rng(0).normal(size=matrix.shape[0])
    expected = np.linalg.pinv(oracles.laplacian(matrix), rcond=1e-14, hermitian=True) @ b
    np.testing.assert_allclose(solve(matrix, b, 1e-6, project=True), expected, atol=1e-4 * np.abs(expected).max())


def test_many_components_are_solved_together():
    matrix = sp.csr_array(sp.block_diag([graphs.grid(7, 6), graphs.clique(6), graphs.path(2), np.zeros((1, 1))] * 150))
    graph = Graph(matrix)
    x = solve(graph, b := np.random.default_rng(0).normal(size=graph.n), project=True)
    labels = graph.components.labels
    b -= (np.bincount(labels, b) / np.bincount(labels))[labels]
    assert np.linalg.norm(matrix.sum(axis=1) * x - matrix @ x - b) <= 1e-8 * np.linalg.norm(b)
    np.testing.assert_allclose(np.bincount(labels, x), 0, atol=1e-10)


def test_vertices_of_degree_four_are_eliminated_only_where_that_adds_no_edges():
    lattice = hierarchy(Laplacian(Graph(graphs.grid(40, 40)).csr))
    assert lattice.coarser.laplacian.n < 0.55 * 1600
    assert lattice.coarser.laplacian.csr.arcs <= lattice.laplacian.csr.arcs
    ring = np.arange(1000)
    shuffled = np.random.default_rng(0).permutation(1000)
    two_cycles = graphs.from_edges(1000, np.r_[ring, shuffled], np.r_[np.roll(ring, 1), np.roll(shuffled, 1)])
    assert affordable_degree(Graph(two_cycles).csr) == 0


def test_inconsistent_right_side_names_its_component():
    graph = Graph(sp.block_diag([graphs.path(2)] * 2), names=list("abcd"))
    with pytest.raises(ValueError, match=r"sums to 1 on the component of vertex a.*project=True"):
        solve(graph, [1, 0, -1, 0])
    for b, cause in [([1, 2], "shape"), ([0, np.nan, 0, 0], "not finite at vertex b")]:
        with pytest.raises(ValueError, match=cause):
            solve(graph, b)


def test_unreachable_accuracy_raises():
    b = np.random.default_rng(0).normal(size=60)
    with pytest.raises(ConvergenceError, match="raise rtol"):
        solve(graphs.barbell(30, 1e-14), b, project=True)


@pytest.mark.parametrize("name", ["square grid", "expander", "whiskers"])
@pytest.mark.parametrize("share", [-50, 0.99])
def test_shifted_solve(name, share):
    matrix = AWKWARD[name]()
    degrees, shift = matrix.sum(axis=1), share * oracles.eigenvalues(matrix)[1]
    b = np.random.default_rng(0).normal(size=len(degrees))
    x = Engine(Graph(matrix).csr).solve(b := b - b.mean(), 1e-9, shift)
    assert np.linalg.norm(oracles.laplacian(matrix) @ x - shift * degrees * x - b) <= 1.1e-9 * np.linalg.norm(b)


@pytest.mark.parametrize("name", [name for name in AWKWARD if name != "disconnected"])
def test_cycle_is_symmetric_and_positive_as_the_certificate_requires(name):
    csr = Graph(AWKWARD[name]()).csr
    cycle, images = hierarchy(Laplacian(csr)).cycle(DOUBLE, ONE * 16), []
    centered = np.pad(np.eye(csr.n) - 1 / csr.n, ((0, 0), (0, -csr.n % 16)))
    for first in range(0, csr.n, 16):
        cycle(centered[:, first : first + 16].copy(), image := np.empty((csr.n, 16))).run()
        images.append(image - image.mean(axis=0))
    inverse = np.hstack(images)[:, : csr.n]
    np.testing.assert_allclose(inverse, inverse.T, atol=1e-9 * np.abs(inverse).max())
    assert np.linalg.eigvalsh(inverse + np.abs(inverse).max() / csr.n)[0] > 0


@pytest.mark.parametrize("seed", [*range(30), 163, 428])
def test_the_returned_vector_meets_rtol_at_any_range_of_weights(seed):
    weights = graphs.faint_graph(seed).toarray()

    def laplacian(x):
        return (weights * (x[:, None] - x)).sum(axis=1)

    b = laplacian(np.random.default_rng(seed).standard_normal(len(weights)))
    for rtol in (1e-4, 1e-12):
        assert np.linalg.norm(laplacian(solve(weights, b, rtol)) - b) <= 1.001 * rtol * np.linalg.norm(b)
