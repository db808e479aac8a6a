"""What `partition(regularization=0)` promises, against dense eigenvalues and exhaustive search."""

import graphs
import numpy as np
import oracles
import paper
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cheeger import Graph, partition
from cheeger.clustering.minimax import _connected
from cheeger.clustering.moves import settle
from cheeger.cuts.objective import worst_conductance
from cheeger.graph.blocks import components


def assert_guarantees(matrix, k):
    a, csr, result = matrix.toarray(), Graph(matrix).csr, partition(matrix, k, regularization=0)
    labels, cores, eigenvalue = result.labels, result.cores, oracles.eigenvalues(matrix)[k - 1]
    core_phis = paper.phis(a, labels, cores)
    assert result.k == components(csr, labels).count == k
    if core_phis.max() > 54 * k**2 * np.sqrt(eigenvalue):
        assert core_phis.max() <= paper.phis(a, *paper.grow(a, k)).max() * (1 + 1e-9)
    assert (result.outside <= (k - 1) * core_phis * (1 + 1e-9)).all()
    assert paper.vertex_moves_left(a, labels, cores) == []
    assert np.array_equal(settle(csr, labels, cores)[0], labels)
    assert 0.85 * eigenvalue / 2 - 1e-14 <= result.details["outside_floor"] <= eigenvalue / 2 + 1e-14
    assert result.failure_probability <= 1e-9
    return result


@settings(max_examples=150)
@given(graphs.small_graphs(min_n=3, max_n=9, loops=True), st.integers(2, 4))
def test_small_graphs(matrix, k):
    a, k = matrix.toarray(), min(k, matrix.shape[0] - 1)
    result = assert_guarantees(matrix, k)
    assert result.details["outside_floor"] <= paper.rho(a, k)[0] <= result.outside.max() * (1 + 1e-12)
    paper.assert_inside_follows_from_a_gap(a, result.labels, result.cores)


@pytest.mark.parametrize(
    ("matrix", "k"),
    [
        (graphs.clique_ring(6, 8), 6), (graphs.cycle(60), 4), (graphs.grid(8, 8), 4),
        (graphs.planted([15] * 4, 10, 2)[0], 4), (graphs.reweighted(graphs.grid(7, 8), 6), 5),
    ],
    ids=["cliques", "cycle", "grid", "planted", "weighted"],
)  # fmt: skip
def test_the_worst_cluster_is_about_as_good_as_polished_growth(matrix, k):
    a = matrix.toarray()
    assert assert_guarantees(matrix, k).outside.max() <= 1.1 * paper.phis(a, paper.grow(a, k)[0]).max()


@pytest.mark.parametrize("k", [2, 3, 5])
def test_growth_keeps_the_guarantee_when_the_search_fails(k, monkeypatch):
    matrix = graphs.chain([graphs.clique(8)] * k, 1e-12)

    def misplaced(csr, labels, seed):
        return np.roll(np.arange(csr.n, dtype=np.int32) // 8, 3), np.ones(csr.n, bool)

    monkeypatch.setattr("cheeger.clustering.minimax.settle", misplaced)
    result = assert_guarantees(matrix, k)
    assert oracles.same_partition(result.labels, np.arange(8 * k) // 8)
    assert result.outside.max() <= 54 * k**2 * np.sqrt(oracles.eigenvalues(matrix)[k - 1]) < 0.01


def test_the_pieces_of_disconnected_parts_merge_into_connected_ones():
    matrix = graphs.chain([graphs.clique(5)] * 4) + graphs.from_edges(20, [0, 10], [5, 15], 9)
    csr, alternating = Graph(matrix).csr, (np.arange(20) // 5 % 2).astype(np.int32)
    assert oracles.same_partition(_connected(csr, alternating, 2, worst_conductance(csr)), np.arange(20) // 10)
