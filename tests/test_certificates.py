import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from test_spectrum import AWKWARD

from cheeger import Graph, audit
from cheeger.linalg.certificate import refute
from cheeger.linalg.dense import cholesky_bound
from cheeger.linalg.engine import Engine
from cheeger.linalg.lanes import DOUBLE, ONE
from cheeger.linalg.laplacian import Laplacian
from cheeger.linalg.multigrid import jacobi
from cheeger.linalg.ritz import Eigenpairs

CONNECTED = [name for name in AWKWARD if name != "disconnected"]


def assessed(parts, **options):
    labels = np.repeat(np.arange(len(parts)), [part.shape[0] for part in parts])
    return audit(sp.block_diag(parts), labels, effort=0, **options)


def check_cut(result, i, part):
    side = result.weakest_cut(i).mask[result.labels == i]
    assert result.inside_upper[i] == pytest.approx(oracles.conductance(part, side), rel=1e-12, abs=0)


def test_thousands_of_tiny_graphs_get_their_exact_conductance():
    rng = np.random.default_rng(0)
    parts = [
        graphs.random_graph(rng, rng.integers(1, 12), rng.random() < 0.8, rng.choice([0, 2, 8, 20]), rng.random() < 0.3)
        for _ in range(2000)
    ]
    result, truth = assessed(parts), np.array([oracles.graph_conductance(part) for part in parts])
    assert result.failure_probability == 0
    assert (result.inside_lower <= truth).all()
    np.testing.assert_allclose([result.inside_lower, result.inside_upper], [truth, truth], rtol=1e-12)
    for i in np.flatnonzero((result.sizes > 1) & (truth > 0))[:200]:
        check_cut(result, i, parts[i])


def test_small_graphs_get_most_of_half_their_gap():
    rng = np.random.default_rng(1)
    sizes = [*rng.integers(15, 40, 1000), *rng.integers(40, 400, 25)]
    parts = [graphs.random_graph(rng, n, True, rng.choice([0, 2, 8]), rng.random() < 0.3) for n in sizes]
    result, gaps = assessed(parts), np.array([oracles.eigenvalues(part)[1] for part in parts])
    assert (result.inside_lower <= gaps / 2 + 1e-15).all()
    assert (result.inside_lower >= 0.89 * gaps / 2).all()
    assert (result.inside_upper <= np.sqrt(2.1 * gaps)).all()
    for i in range(0, len(parts), 10):
        check_cut(result, i, parts[i])


@pytest.mark.parametrize("name", CONNECTED)
@pytest.mark.parametrize("index", [2, 5])
def test_large_graphs_get_nine_tenths(name, index):
    matrix = AWKWARD[name]()
    bound, truth = Engine(Graph(matrix).csr).lower_bound(index), oracles.eigenvalues(matrix)[index - 1]
    assert 0.899 * truth <= bound.value <= truth
    assert 0 < bound.failure <= 1e-9


@pytest.mark.parametrize("bridge", [1e-6, 1e-12, 1e-14, 1e-16, 1e-17])
@pytest.mark.parametrize("half", [graphs.clique(10), graphs.clique(30), graphs.expander(300), graphs.grid(15, 15)])
def test_faint_bridges_are_certified_and_never_overstated(half, bridge):
    matrix, gap = graphs.chain([half, half], bridge), 2 * bridge / half.sum()
    result = assessed([matrix])
    assert 0.89 * gap / 2 <= result.inside_lower[0] <= gap / 2
    assert result.inside_upper[0] == pytest.approx(gap / 2, rel=1e-5, abs=0)
    levels, nothing = Engine(Graph(matrix).csr).levels, np.empty((matrix.shape[0], 0))
    for seed in range(10):
        for precondition in [jacobi(levels.laplacian, DOUBLE), levels.top.cycle(DOUBLE, ONE)]:
            assert (
                refute(levels.laplacian, precondition, 1.01 * gap, nothing, 1e-9, np.random.default_rng(seed))
                is not None
            )


def test_a_wrong_eigenvector_is_refuted_and_replaced():
    matrix = graphs.barbell(150, 1e-3)
    engine, decoy = Engine(Graph(matrix).csr), np.r_[1.0, -1.0, np.zeros(298)][:, None] / np.sqrt(298)
    bound, better = engine.certify(Eigenpairs(np.array([150 / 149]), decoy, np.zeros(1)), 1e-9, 0)
    gap = oracles.eigenvalues(matrix)[1]
    assert better.values[0] == pytest.approx(gap, rel=1e-3)
    assert 0.89 * gap <= bound.value <= gap


def test_false_certificates_are_as_rare_as_claimed():
    matrix = graphs.barbell(30)
    laplacian, target, rng = (
        Laplacian(Graph(matrix).csr),
        1.001 * oracles.eigenvalues(matrix)[1],
        np.random.default_rng(0),
    )
    fooled = [
        refute(laplacian, jacobi(laplacian, DOUBLE), target, np.empty((60, 0)), 0.3, rng) is None for _ in range(1000)
    ]
    assert 0.1 < np.mean(fooled) < 0.3


def test_cholesky_is_sharp():
    csr, gap = Graph(graphs.barbell(10)).csr, oracles.eigenvalues(graphs.barbell(10))[1]
    assert gap == pytest.approx(0.0186353662)
    assert gap - 1e-11 < cholesky_bound(csr, np.empty((0, 20)), gap - 1e-12, np.empty(420)) < gap
    assert cholesky_bound(csr, np.empty((0, 20)), gap + 1e-12, np.empty(420)) == 0


@pytest.mark.parametrize("side", [6, 25])
def test_a_threshold_just_under_half_the_gap_is_reached(side):
    matrix = graphs.grid(side, side - 1)
    threshold = 0.993 * oracles.eigenvalues(matrix)[1] / 2
    assert assessed([matrix], threshold=threshold).status[0] == "certified"


@pytest.mark.parametrize(("failures", "share"), [(1, 0.81), (3, 0.9**4), (99, 0)])
def test_a_run_that_breaks_down_proves_nothing_and_the_next_aims_lower(failures, share, monkeypatch):
    def breaking(*arguments):
        if next(calls) < failures:
            raise FloatingPointError
        return refute(*arguments)

    calls, matrix = iter(range(100)), graphs.grid(20, 30)
    monkeypatch.setattr("cheeger.linalg.engine.refute", breaking)
    bound = Engine(Graph(matrix).csr).lower_bound()
    assert bound.value == pytest.approx(share * oracles.eigenvalues(matrix)[1], rel=0.02)
