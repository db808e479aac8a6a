import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from cheeger import Graph, local_cut
from cheeger.cuts import local_push
from cheeger.cuts.local_push import Diffusion


def mean_f1(matrix, labels, count):
    graph, scores = Graph(matrix), []
    for seed in np.random.default_rng(0).choice(len(labels), count, replace=False):
        found, truth = local_cut(graph, [seed]).mask, labels == labels[seed]
        scores.append(2 * np.sum(found & truth) / (found.sum() + truth.sum()))
    return np.mean(scores)


@pytest.mark.parametrize("n", [30, 3000])
def test_pushes_converge_to_pagerank(n):
    matrix = graphs.reweighted(graphs.expander(n), 2) + sp.eye_array(n) / 3
    graph, stay = Graph(matrix), 1 - local_push.TELEPORT
    diffusion = Diffusion(graph.csr, graph.loops, graph.csr.mass.sum(), np.array([3, 5]))
    diffusion.spread(20 * graph.csr.mass.max())
    partial = diffusion.region()
    assert (partial.csr.to_scipy() != partial.csr.to_scipy().T).nnz == 0
    assert partial.csr.mass.sum() == pytest.approx(graph.csr.mass.sum())
    diffusion.spread(1e9 * n)
    start, degrees = np.isin(np.arange(n), [3, 5]) / graph.csr.mass[[3, 5]].sum(), matrix.sum(axis=1)
    expected = start
    for _ in range(700):
        expected = start + stay * (matrix @ expected) / degrees
    _, vertices, scores = diffusion.region()
    assert vertices[:2].tolist() == [3, 5]
    np.testing.assert_allclose(scores, expected[vertices], rtol=1e-5)
    assert len(vertices) == n


@settings(max_examples=400)
@given(
    st.booleans().flatmap(lambda connected: graphs.small_graphs(min_n=3, connected=connected, loops=True)),
    st.integers(1, 2), st.sampled_from([None, 0, 0.1, 0.3, 0.6, 2]), st.booleans(),
)  # fmt: skip
def test_cut_and_bound_against_brute_force(matrix, count, share, certify):
    degrees = matrix.sum(axis=1)
    if not 0 < np.count_nonzero(degrees[:count]) < np.count_nonzero(degrees):
        return
    limit = None if share is None else degrees[:count].sum() + share * degrees.sum()
    found = local_cut(matrix, range(count), limit, certify=certify)
    masks, cuts, inside, outside = oracles.all_cuts(matrix)
    allowed = masks[:, :count].all(axis=1) & (outside > 0) & (inside <= (limit or np.inf) * (1 + 1e-13))
    assert (masks[allowed] == found.mask).all(axis=1).any()
    assert found.conductance == pytest.approx(oracles.conductance(matrix, found.mask), rel=1e-9)
    best = (cuts[allowed] / np.minimum(inside, outside)[allowed]).min()
    assert 0 <= found.lower_bound <= best if certify else np.isnan(found.lower_bound)


def test_the_local_bound_exceeds_the_global_one():
    matrix = graphs.chain([graphs.clique(10), graphs.expander(2000), graphs.clique(30)])
    found = local_cut(matrix, [0], 100, certify=True)
    assert found.members.tolist() == list(range(10))
    assert 1 / 871 < 0.5 / 91 < found.lower_bound <= found.conductance == pytest.approx(1 / 91)


@pytest.mark.parametrize(
    ("sizes", "inside", "outside"),
    [([100] * 50, 16, 4), ([50] * 4, 14, 3), ([200] * 2, 12, 3), ([800, 200], 16, 1), ([1000] * 10, 12, 2)],
)
def test_planted_communities_are_recovered(sizes, inside, outside):
    assert mean_f1(*graphs.planted(sizes, inside, outside), 10) >= 0.95


def test_digit_classes_are_recovered(shared):
    matrix = sp.load_npz(shared / "graphs/digits-knn.npz")
    assert mean_f1(matrix, np.load(shared / "graphs/digits-knn.labels.npy"), 150) >= 0.8


def test_a_block_on_a_large_expander(cases):
    matrix, expected = cases.seeded_block()
    for seeds in [*expected["seeds"], expected["seeds"]]:
        assert np.array_equal(local_cut(matrix, seeds).members, expected["community"])


def test_a_chain_of_communities_is_not_one():
    ring = Graph(graphs.clique_ring(100, 6) * 1e-9, names=[f"v{i}" for i in range(600)])
    assert local_cut(ring, "v6").vertices.tolist() == list(range(6, 12))
    assert local_cut(ring, ["v7", "v301"]).vertices.tolist() == [*range(6, 12), *range(300, 306)]
    assert local_cut(ring, "v6", max_volume=100e-9).conductance == pytest.approx(2 / 96)


def test_a_volume_limit_is_used_where_there_is_no_community():
    assert local_cut(graphs.path(5000), [2500], max_volume=1000).conductance < 2.2 / 1000
    assert local_cut(graphs.grid(200, 200), [20100], max_volume=10_000).conductance < 0.025  # A square has 0.02.


def test_components_and_isolated_seeds():
    matrix = sp.block_diag([graphs.clique(10), graphs.clique(5), sp.csr_array((1, 1)), sp.eye_array(1)])
    assert local_cut(matrix, [0]).members.tolist() == list(range(10))
    assert local_cut(matrix, [11, 15], certify=True).members.tolist() == list(range(10, 16))
    assert (local_cut(matrix, [16]).size, local_cut(matrix, [16]).conductance) == (1, 0)
    with pytest.raises(ValueError, match="isolated"):
        local_cut(matrix, [15])


def test_a_query_allocates_nothing_per_vertex_and_threads_agree():
    graph = Graph(graphs.clique_ring(20, 8))
    large = Graph(sp.block_diag([graph.to_scipy(), graphs.path(2_000_000)]))
    local_cut(large, [0])
    tracemalloc.start()
    local_cut(large, [50])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < large.n  # bytes
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda seed: local_cut(graph, [seed]).vertices[0], range(0, 160, 4)))
    assert found == [seed // 8 * 8 for seed in range(0, 160, 4)]


@pytest.mark.parametrize(
    ("seeds", "limit", "cause"),
    [
        ([9], None, "unknown vertex in seeds"), ([], None, "seeds is empty"), (range(4), None, "every vertex"),
        ([1], 1.5, "at least 2, the sum of the seeds' degrees"), ([1], -1, "max_volume"), ([1], np.nan, "max_volume"),
    ],
)  # fmt: skip
def test_bad_arguments_name_their_cause(seeds, limit, cause):
    with pytest.raises(ValueError, match=cause):
        local_cut(graphs.path(4), seeds, limit)
