from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import combinations

import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from cheeger import Graph, audit, decompose, repair, verify
from cheeger.cuts.shed import shed
from cheeger.linalg.laplacian import Laplacian


def provable(matrix, mask, keep_degrees):
    """The conductance of a tiny cluster, and half of λ2 for any other."""
    inner, mass = matrix[mask][:, mask], matrix.sum(axis=1)[mask] if keep_degrees else None
    return oracles.graph_conductance(inner, mass) if mask.sum() <= 14 else oracles.eigenvalues(inner, mass)[1] / 2


def with_tails(core, count, length):
    n = core.shape[0]
    matrix = sp.block_diag([core] + [graphs.path(length)] * count)
    return sp.csr_array(matrix + graphs.from_edges(matrix.shape[0], np.arange(count), n + length * np.arange(count)))


def test_audit_sees_what_a_minimum_cut_rule_misses():
    bridged = sp.block_diag([graphs.clique(20)] * 2) + graphs.from_edges(40, [0, 1], [20, 21])
    matrix = sp.block_diag([bridged, graphs.chain([graphs.clique(30), np.zeros((1, 1))]), graphs.cycle(40)])
    result = audit(matrix, ["pair"] * 40 + ["leafy"] * 31 + ["ring"] * 40, threshold=0.04)
    assert dict(zip(result.cluster_names, result.status, strict=True)) == {
        "pair": "weak", "leafy": "certified", "ring": "certified",
    }  # fmt: skip
    cut = result.weakest_cut(result.labels[0])
    assert (cut.size, cut.conductance) == (20, pytest.approx(2 / 382))


@given(graphs.small_graphs(max_n=40, connected=False, loops=True), st.sampled_from([0.02, 0.2, 0.6, 1]), st.booleans())
def test_every_cluster_is_certified_and_no_two_could_merge(matrix, phi, keep_degrees):
    result = decompose(matrix, phi, keep_degrees=keep_degrees, effort=0)
    assert np.array_equal(result.labels < 0, matrix.sum(axis=1) == 0)
    masks = [result.labels == i for i in range(result.k)]
    for mask, lower in zip(masks, result.inside_lower, strict=True):
        assert phi <= lower <= provable(matrix, mask, keep_degrees) * (1 + 1e-9)
    for first, second in list(combinations(masks, 2))[:30]:
        assert first @ matrix @ second == 0 or provable(matrix, first | second, keep_degrees) < 1.03 * phi


@pytest.mark.parametrize("keep_degrees", [False, True])
@pytest.mark.parametrize(
    "matrix",
    [graphs.grid(40, 35), graphs.path(2000), graphs.reweighted(graphs.expander(900), 8), graphs.clique_ring(90, 8)],
)
def test_larger_graphs(matrix, keep_degrees):
    result = decompose(matrix, 0.05, keep_degrees=keep_degrees)
    assert verify(matrix, result)
    by_eigenvalues = decompose(matrix, 0.05, keep_degrees=keep_degrees, effort=0)
    assert result.details["cut_share"] <= by_eigenvalues.details["cut_share"]
    for i in range(min(by_eigenvalues.k, 30)):
        assert by_eigenvalues.inside_lower[i] <= provable(matrix, by_eigenvalues.labels == i, keep_degrees) * (1 + 1e-9)
    assert set(result.status) == {"certified"}


def test_one_vector_sheds_nearly_all_appendages_and_nothing_else():
    matrix = with_tails(graphs.expander(3000), 200, 10)
    labels = shed(Laplacian(Graph(matrix).csr), 0.02, np.ones(5000), 500.0, np.random.default_rng(0))[1]
    assert labels.max() >= 190
    assert not labels[:3000].any()
    result = decompose(matrix, 0.02, effort=0)
    assert len(set(result.labels[:3000])) == 1
    assert result.details["cut_share"] == pytest.approx(400 / matrix.sum())


def test_appendages_that_only_hold_the_eigenvalue_down_stay():
    matrix = with_tails(graphs.expander(400), 20, 10)  # Each has conductance 1/19.
    assert (decompose(matrix, 0.02).k, decompose(matrix, 0.02, effort=0).k) == (1, 21)


def test_repair_moves_strays_and_never_cuts_more():
    matrix, truth = graphs.planted([150] * 4, 14, 2)
    rng = np.random.default_rng(0)
    noisy = np.where(rng.random(600) < 0.2, rng.integers(4, size=600), truth)
    result = repair(matrix, noisy)
    changes = result.details["changes"]
    assert (result.labels == truth).mean() > 0.99
    assert changes["moved_vertices"] == np.count_nonzero(result.labels != noisy)
    assert changes["cut_share_after"] < changes["cut_share_before"]


def test_repair_splits_only_what_is_weak_and_keeps_names():
    matrix = graphs.chain([graphs.clique(size) for size in (10, 12, 9, 4)])
    result = repair(matrix, ["a"] * 22 + ["a.2"] * 9 + [None] * 4, phi=0.1)
    assert result.labels.tolist() == [2] * 10 + [0] * 12 + [1] * 9 + [-1] * 4
    assert result.cluster_names.tolist() == ["a", "a.2", "a.3"]
    assert (result.details["parents"], result.details["changes"]["split_clusters"]) == ([0, 1, 0], 1)


@given(
    graphs.small_graphs(min_n=10, max_n=90, loops=True), st.sampled_from([0.05, 0.2, 0.4]), st.sampled_from([0, 0.2])
)
def test_repair_leaves_whole_what_audit_certifies(matrix, phi, min_side):
    labels = np.arange(matrix.shape[0]) * 3 // matrix.shape[0]
    repaired = repair(matrix, labels, phi, min_side=min_side)
    assert set(repaired.status) == {"certified"}
    for i in np.flatnonzero(audit(matrix, labels, phi, min_side=min_side).status == "certified"):
        assert len(set(repaired.labels[labels == i])) == 1


def test_repair_keeps_a_long_cluster_whose_eigenvalue_is_too_low():
    assert repair(graphs.grid(12, 12), np.zeros(144, int), 0.03).k == 1
    assert repair(graphs.grid(12, 12), np.zeros(144, int), 0.03, effort=0).k > 1


def test_a_stray_vertex_still_returns_to_a_certified_cluster():
    assert repair(graphs.barbell(8), [1] + [0] * 7 + [1] * 8, 0.3).labels.tolist() == [0] * 8 + [1] * 8


def test_too_hopeful_an_estimate_is_caught_by_the_certificate(monkeypatch):
    monkeypatch.setattr(
        "cheeger.clustering.decompose._decomposed",
        lambda blocks, *_: np.repeat(np.arange(blocks.count), blocks.sizes),
    )
    assert decompose(graphs.clique_ring(4, 8), 0.2).sizes.tolist() == [8] * 4


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
def test_an_executor_changes_nothing(pool, monkeypatch):
    monkeypatch.setattr("cheeger.cuts.schedule._REMOTE_WORK", 500)
    matrix = sp.block_diag([graphs.grid(25, 20), graphs.clique_ring(8, 20), graphs.path(50), graphs.expander(400)])
    labels = np.arange(matrix.shape[0]) // 370
    for job in (
        lambda **o: audit(matrix, labels, **o),
        lambda **o: repair(matrix, labels, 0.03, **o),
        lambda **o: decompose(matrix, 0.03, **o),
    ):
        here = job()
        with pool(2) as executor:
            there = job(executor=executor)
        for name in ("labels", "inside_lower", "inside_upper", "verdicts"):
            assert np.array_equal(getattr(here, name), getattr(there, name))


@pytest.mark.parametrize("phi", [0, -0.1, 1.5, np.nan, "0.1"])
def test_phi_out_of_range(phi):
    with pytest.raises(ValueError, match="phi must be above 0 and at most 1"):
        decompose(graphs.path(4), phi)
