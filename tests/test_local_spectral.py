import graphs
import numpy as np
import oracles
import pytest
import scipy.linalg
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from cheeger import improvement_bound, local_spectral
from cheeger.cuts import local_spectral as module


def unit(degrees, x):
    x = x - degrees @ x / degrees.sum()
    return x / np.sqrt(degrees @ x**2)


def optimum(matrix, s, kappa):
    """By the other dual, which is tight: the most that λ2(L - b Dss'D) + b κ can be."""
    degrees = matrix.sum(axis=1)
    roots = np.sqrt(degrees[degrees > 0])
    plane = scipy.linalg.null_space(roots[None]) / roots[:, None]
    laplacian = plane.T @ oracles.laplacian(matrix)[np.ix_(degrees > 0, degrees > 0)] @ plane
    s = plane.T @ (degrees * s)[degrees > 0]

    def loss(b):
        return -np.linalg.eigvalsh(laplacian - b * np.outer(s, s))[0] - b * kappa

    return -min(loss(0), minimize_scalar(loss, bounds=(0, 100), method="bounded", options={"xatol": 1e-12}).fun)


def assert_solved(matrix, values, kappa, found, closeness):
    degrees, x = matrix.sum(axis=1), found.vector
    s = unit(degrees, values)
    assert degrees @ x**2 == pytest.approx(1)
    assert degrees @ x == pytest.approx(0, abs=1e-9 * degrees.sum() ** 0.5)
    assert degrees @ (x * s) >= np.sqrt(kappa) - 1e-9
    assert found.value == pytest.approx(x @ oracles.laplacian(matrix) @ x, rel=1e-9, abs=1e-13)
    assert found.value == pytest.approx(optimum(matrix, s, kappa), rel=1e-5, abs=1e-7)
    assert closeness * found.value - 1e-12 <= found.lower_bound <= found.value
    assert found.failure_probability <= 1e-9


@settings(max_examples=200)
@given(
    st.booleans().flatmap(lambda connected: graphs.small_graphs(min_n=3, connected=connected, loops=True)),
    st.integers(0, 99), st.sampled_from([0, 0.01, 0.3, 0.9, 0.99]),
)  # fmt: skip
def test_small_graphs_reach_the_optimum(matrix, seed, kappa):
    if np.count_nonzero(matrix.sum(axis=1)) > 1:
        values = np.random.default_rng(seed).standard_normal(matrix.shape[0])
        assert_solved(matrix, values, kappa, local_spectral(matrix, kappa=kappa, seed_vector=values), 0.999)


@pytest.mark.parametrize("kappa", [1e-4, 0.02, 0.8])
@pytest.mark.parametrize(
    "matrix",
    [
        graphs.path(61), graphs.cycle(60), graphs.expander(60), graphs.reweighted(graphs.grid(8, 8), 4) * 1e9,
        sp.block_diag([graphs.grid(6, 8), sp.csr_array((2, 2)), graphs.clique(5)], format="csr"),
    ],
    ids=["hard", "repeated", "expander", "weighted", "disconnected"],
)  # fmt: skip
def test_the_iterative_solver_reaches_the_optimum(monkeypatch, matrix, kappa):
    monkeypatch.setattr(module, "DENSE_SIZE", 0)
    matrix = sp.csr_array(matrix)
    assert_solved(matrix, (np.arange(matrix.shape[0]) == 30) * 1.0, kappa, local_spectral(matrix, [30], kappa), 0.95)


@pytest.mark.parametrize("kappa", [1e-5, 1e-3, 0.5, 1])
@pytest.mark.parametrize("matrix", [graphs.grid(70, 50), graphs.barbell(120, 1e-16)], ids=["grid", "bridge"])
def test_large_graphs_close_the_duality_gap(matrix, kappa):
    found = local_spectral(matrix, [7], kappa)
    assert 0.96 * found.value <= found.lower_bound <= found.value


def test_closed_forms():
    assert local_spectral(graphs.cycle(4), [0], 0.6).value == pytest.approx(1)
    np.testing.assert_allclose(local_spectral(graphs.cycle(4), [0], 0.6).vector, [0.5, 0, -0.5, 0], atol=1e-12)
    active = local_spectral(graphs.cycle(4), [0], 0.9)
    assert (active.value, active.lower_bound) == pytest.approx((1.0838239542,) * 2, rel=1e-9)
    for kappa in (0, 0.25, 0.9, 1):
        assert local_spectral(graphs.path(3), [1], kappa).value == pytest.approx(1 + kappa, rel=1e-11)


@settings(max_examples=200)
@given(graphs.small_graphs(max_n=9, loops=True), st.integers(0, 99), st.sampled_from([0, 0.1, 0.5, 0.9, 1]))
def test_improvement_bound_holds_for_every_cut(matrix, seed, kappa):
    masks, cuts, inside, outside = oracles.all_cuts(matrix)
    degrees, members = matrix.sum(axis=1), masks[seed % len(masks)]
    bound, indicators = improvement_bound(matrix, members, kappa), masks / inside[:, None] - ~masks / outside[:, None]
    products = (indicators * degrees) @ indicators[seed % len(masks)]
    norms = 1 / inside + 1 / outside
    correlations = np.minimum(products**2 / norms / norms[seed % len(masks)], 1)
    assert all(2 * bound.at(c) <= h * (1 + 1e-9) for c, h in zip(correlations, cuts * norms, strict=True))
    assert bound.lower_bound == bound.at(kappa) >= 0.49 * oracles.eigenvalues(matrix)[1] - 1e-14


def test_the_printed_cut_improvement_theorem_fails_where_the_dual_holds():
    found, correlation = local_spectral(graphs.barbell(10), [0], 0.9), 9 / (182 - 9)
    assert correlation / 0.9 * found.value == pytest.approx(0.0466, abs=1e-4)
    assert found.dual.at(correlation) <= 2 / 91 < 0.0466


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seeds": [9], "kappa": 0.5}, "unknown vertex in seeds"),
        ({"seeds": [], "kappa": 0.5}, "seeds is empty"),
        ({"seeds": range(4), "kappa": 0.5}, "every vertex"),
        ({"seeds": [0], "kappa": 1.5}, "kappa must be"),
        ({"seeds": [0]}, "kappa must be"),
        ({"kappa": 0.5}, "either seeds or seed_vector"),
        ({"seed_vector": [1, 1, 1, 1], "kappa": 0.5}, "constant"),
        ({"seed_vector": [1, np.nan, 0, 0], "kappa": 0.5}, "finite"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        local_spectral(graphs.path(4), **arguments)
