from concurrent.futures import ThreadPoolExecutor

import graphs
import networkx as nx
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.neighbors import kneighbors_graph

from cheeger import Graph, partition, thread_limit

LABELLED = "karate dolphins football polbooks email-eu-core cora musae-facebook digits-knn pbmc-knn"


def labelled(shared, name):
    matrix = sp.csr_array(sp.load_npz(shared / "graphs" / f"{name}.npz"))
    pieces = connected_components(matrix)[1]
    largest = pieces == np.bincount(pieces).argmax()
    return matrix[largest][:, largest], np.load(shared / "graphs" / f"{name}.labels.npy")[largest]


def check_figures(matrix, result):
    degrees = matrix.sum(axis=1)
    assert (np.diff(result.sizes) <= 0).all()
    for i in range(result.k):
        mask = result.labels == i
        assert result.outside[i] == pytest.approx(mask @ (matrix @ ~mask) / degrees[mask].sum())
        assert result.cores[mask].any()
        if mask.sum() <= 12:
            assert result.inside_lower[i] <= oracles.graph_conductance(matrix[mask][:, mask]) * (1 + 1e-15)


@given(graphs.small_graphs(max_n=60, loops=True), st.data(), st.sampled_from([0, 0.1]))
def test_any_k_gives_that_many_connected_clusters(matrix, data, regularization):
    k = data.draw(st.integers(1, matrix.shape[0]))
    result = partition(matrix, k, regularization)
    assert (result.k, result.unassigned) == (k, 0)
    assert (result.inside_lower > 0).all()
    check_figures(matrix, result)


@given(graphs.small_graphs(min_n=1, max_n=40, connected=False, loops=True), st.data(), st.sampled_from([0, 0.1]))
def test_disconnected_graphs(matrix, data, regularization):
    active = matrix.sum(axis=1) > 0
    k = data.draw(st.none() | st.integers(1, max(1, active.sum())))
    result = partition(matrix, k, regularization)
    assert (result.labels[~active] == -1).all()
    assert result.k == (k or result.k) * active.any()
    assert (result.inside_upper > 0).all() or "more than k" in " ".join(result.notes)
    check_figures(matrix, result)


@given(graphs.small_graphs(min_n=4, max_n=30), st.integers(2, 4))
def test_floor_is_nine_tenths_of_half_the_kth_eigenvalue(matrix, k):
    result, half = partition(matrix, k, regularization=0), oracles.eigenvalues(matrix)[k - 1] / 2
    assert 0.89 * half - 1e-15 <= result.details["outside_floor"] <= min(half + 1e-15, result.outside.max())


def test_regularization_decides_between_crumbs_and_communities():
    blocks, truth = graphs.planted([300, 300], 10, 2)
    matrix = graphs.chain([blocks, graphs.path(15)])
    assert adjusted_rand_score(truth, partition(matrix, 2).labels[:600]) > 0.97
    assert partition(matrix, 2, regularization=0).sizes.tolist() == [600, 15]


def test_small_clear_clusters_beside_a_large_mesh_are_found():
    matrix = graphs.chain([graphs.clique(24), graphs.grid(40, 40), graphs.clique(24)])
    assert partition(matrix, 3).sizes.tolist() == [1600, 24, 24]


def test_components_share_the_clusters():
    matrix = sp.block_diag([graphs.expander(size, size) for size in (400, 300, 200, 30)] + [graphs.path(2)] * 5)
    assert partition(matrix, 4).sizes.tolist() == [400, 300, 200, 30]
    assert partition(matrix, 4).unassigned == 10
    lumped = partition(matrix, 2)
    assert lumped.sizes.tolist() == [500, 400]
    assert "3 substantial components, more than k = 2" in lumped.notes[0]


@pytest.mark.parametrize("sizes", [[250] * 2, [100] * 8, [40] * 50, [30, 50, 80, 100, 200, 300, 600]])
def test_k_of_planted_partitions(sizes):
    matrix, truth = graphs.planted(sizes, 14, 3)
    result = partition(matrix, certify=False)
    assert result.k == result.details["k_choice"]["candidates"][0]["k"] == len(sizes)
    assert adjusted_rand_score(truth, result.labels) > 0.98
    assert result.details["k_choice"]["evidence"] == "strong"


@pytest.mark.parametrize(("inside", "outside"), [(4.5, 1), (6, 2)])
def test_two_sparse_blocks_are_not_sliced_where_chance_adds_modularity(inside, outside):
    matrix, truth = graphs.planted([1000, 1000], inside, outside)
    assert adjusted_rand_score(truth, partition(matrix, certify=False).labels) > 0.8  # Slices score 0.1.


@pytest.mark.parametrize(
    ("count", "size", "inside", "outside"),
    [(2, 10_000, 7.2, 8.8), (3, 20_000, 4.8, 3.2), (10, 8000, 7.2, 8.8), (400, 60, 5.6, 10.4)],
)
def test_faint_blocks_of_a_graph_that_looks_like_a_tree(count, size, inside, outside):
    matrix, truth = graphs.planted([size] * count, inside, outside)
    result = partition(matrix, certify=False)
    assert result.k == pytest.approx(count, rel=0.02)
    assert adjusted_rand_score(truth, result.labels) > 0.7


@pytest.mark.parametrize(("count", "size"), [(6, 8), (30, 4), (200, 6), (700, 5), (5000, 5), (3, 90)])
def test_k_of_clique_rings(count, size):
    assert oracles.same_partition(partition(graphs.clique_ring(count, size)).labels, np.arange(count * size) // size)


@pytest.mark.parametrize(
    "matrix", [graphs.clique(30), graphs.star(12), graphs.expander(1500), graphs.expander(500, cycles=2)]
)
def test_k_is_one_without_a_sparse_cut_or_more_modularity_than_chance(matrix):
    result = partition(matrix, certify=False)
    assert (result.k, result.details["k_choice"]["evidence"]) == (1, "none")


def test_a_cycle_has_sparse_cuts_but_weak_evidence():
    result = partition(graphs.cycle(900), certify=False)
    assert result.k > 1
    assert "The evidence is weak" in result.notes[0]


def test_a_clique_on_an_expander_is_the_only_thing_cut_off():
    assert partition(graphs.chain([graphs.expander(500), graphs.clique(10)])).sizes.tolist() == [500, 10]


def test_the_summary_gives_the_modularity_of_the_answer():
    network = nx.les_miserables_graph()
    result = partition(network)
    modularity = nx.community.modularity(network, result.to_sets())
    assert f"Chose {result.k} clusters, with modularity {modularity:.2f}." in result.notes[0]
    assert result.details["k_choice"]["candidates"][0]["modularity"] == pytest.approx(modularity)


@pytest.mark.parametrize("company", [graphs.clique(5), graphs.grid(150, 150), 1e-3 * graphs.clique_ring(9, 4)])
@pytest.mark.parametrize("alone", [graphs.planted([50] * 4, 10, 3)[0], graphs.grid(17, 23), graphs.barbell(3)])
def test_no_component_changes_how_another_is_split(alone, company):
    expected = partition(alone, certify=False).labels
    assert expected.max() > 0
    after = partition(sp.block_diag([company, alone]), certify=False).labels[company.shape[0] :]
    before = partition(sp.block_diag([alone, company]), certify=False).labels[: alone.shape[0]]
    assert oracles.same_partition(after, expected)
    assert oracles.same_partition(before, expected)


@pytest.mark.parametrize("k", [None, 3])
@pytest.mark.parametrize("seed", range(3))
def test_a_dense_matrix_of_cosine_similarities(k, seed):
    rng, truth = np.random.default_rng(seed), np.arange(240) % 3
    points = np.abs(rng.normal(size=(240, 50)) + 3 * rng.random((3, 50))[truth])
    assert adjusted_rand_score(truth, partition(cosine_similarity(points), k, certify=False).labels) > 0.95


def test_a_bipartite_graph_with_hubs_and_leaves():
    rng = np.random.default_rng(0)
    authors = np.r_[np.arange(4000), rng.integers(4000, size=3000)]
    fields = np.where(rng.random(len(authors)) < 0.93, authors % 4, rng.integers(4, size=len(authors)))
    venues = 4000 + fields + 4 * rng.integers(5, size=len(authors))
    result = partition(graphs.from_edges(4020, authors, venues), certify=False)
    assert oracles.same_partition(result.labels[4000:], np.arange(20) % 4)


@pytest.mark.parametrize("resolution", [0.2, 1, 3])
def test_resolution_is_on_leidens_scale(resolution):
    network = nx.disjoint_union(nx.convert_node_labels_to_integers(nx.grid_2d_graph(20, 20)), nx.karate_club_graph())
    theirs = nx.community.louvain_communities(network, resolution=resolution, seed=0)
    ours = partition(network, resolution=resolution, certify=False)
    assert ours.k == pytest.approx(len(theirs), rel=0.35)
    assert ours.details["resolution"] == resolution
    scores = [nx.community.modularity(network, found, resolution=resolution) for found in (ours.to_sets(), theirs)]
    assert scores[0] >= scores[1] - 0.003


@pytest.mark.parametrize("resolution", [0, -1, float("nan"), float("inf"), "1", True])
def test_a_resolution_must_be_positive(resolution):
    with pytest.raises(ValueError, match="resolution must be a finite number above 0"):
        partition(graphs.path(4), resolution=resolution)


def test_k_and_resolution_exclude_each_other():
    with pytest.raises(ValueError, match="give k or resolution, not both"):
        partition(graphs.path(4), 2, resolution=1)


@given(graphs.small_graphs(max_n=40, connected=False, loops=True), st.sampled_from([1e-300, 0.1, 1, 30, 1e300]))
def test_any_resolution_gives_connected_clusters(matrix, resolution):
    result = partition(matrix, resolution=resolution)
    assert (result.inside_lower > 0).all()
    check_figures(matrix, result)


@given(st.integers(0, 2**32), st.sampled_from([None, 2, 7]))
def test_weights_over_200_decades(seed, k):
    rng = np.random.default_rng(seed)
    result = partition(graphs.random_graph(rng, int(rng.integers(7, 60)), decades=200), k, certify=False)
    assert result.k == (k or result.k)
    assert oracles.are_connected(result.graph.to_scipy(), result.labels)


@pytest.mark.parametrize("k", [5, None])
def test_same_answer_for_any_unit_threads_or_company(k):
    matrix = graphs.grid(260, 230)
    with thread_limit(1):
        alone = partition(matrix, k)
    graph = Graph(matrix * 3e-12)
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(lambda _: partition(graph, k), range(3)):
            assert np.array_equal(result.labels, alone.labels)
            assert np.array_equal(result.inside_lower, alone.inside_lower)


def test_without_certificates_only_the_lower_bounds_are_missing():
    matrix = graphs.grid(30, 30)
    plain, certified = partition(matrix, 2, certify=False), partition(matrix, 2)
    assert np.isnan(plain.inside_lower).all()
    assert np.array_equal(plain.labels, certified.labels)
    assert np.array_equal(plain.inside_upper, certified.inside_upper)


@pytest.mark.parametrize("k", [0, -1, 5, 2.5, "3"])
def test_k_out_of_range(k):
    with pytest.raises(ValueError, match=r"k must be a whole number from 1 to 4 \(the number of vertices\)"):
        partition(graphs.path(4), k)


def test_shared_cases(cases):
    for name, build in cases.CASES.items():
        matrix, expected = build()
        if "error" in expected:
            with pytest.raises(ValueError, match=expected["error"].replace("(", r"\(").replace(")", r"\)")):
                partition(matrix, 2)
        if "k" in expected:
            assert partition(matrix).k == expected["k"], name
        if "labels" in expected:
            labels = partition(matrix, max(1, expected["labels"].max() + 1)).labels
            assert oracles.same_partition(labels, expected["labels"]), name
            assert np.array_equal(labels < 0, expected["labels"] < 0), name
        if "planted" in expected:
            scored = expected["planted"] >= 0
            assert oracles.same_partition(partition(matrix, 2).labels[scored], expected["planted"][scored]), name


def test_known_labels_of_real_graphs(shared):
    scores = []
    for name in LABELLED.split():
        matrix, truth = labelled(shared, name)
        scores.append(adjusted_rand_score(truth, partition(matrix, len(set(truth)), certify=False).labels))
    assert np.mean(scores) >= 0.62
    matrix, truth = labelled(shared, "digits-knn")
    assert adjusted_rand_score(truth, partition(matrix, certify=False).labels) >= 0.84
    matrix, truth = labelled(shared, "dblp-author-venue")
    assert adjusted_rand_score(truth[truth >= 0], partition(matrix, certify=False).labels[truth >= 0]) >= 0.75


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [{"centers": [[0, 0], [6, 0], [0, 6]]}, {"n_features": 8, "cluster_std": 2}])
def test_unequal_point_clouds(shape, seed):
    points, truth = make_blobs([800, 150, 50], **shape, random_state=seed)
    result = partition(Graph(kneighbors_graph(points, 10), symmetrize="mean"), 3, certify=False)
    assert adjusted_rand_score(truth, result.labels) > 0.95


def test_no_seed_trades_communities_for_crumbs(shared):
    matrix, truth = labelled(shared, "cora")
    assert min(adjusted_rand_score(truth, partition(matrix, 7, certify=False, seed=s).labels) for s in range(20)) > 0.25


def test_without_k_a_component_as_large_as_a_cluster_is_one():
    matrix = sp.block_diag([graphs.planted([60] * 12, 14, 2)[0], graphs.expander(60), graphs.path(2)])
    result = partition(matrix, certify=False)
    assert (result.k, result.unassigned) == (13, 2)
