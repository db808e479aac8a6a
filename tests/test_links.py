import graphs
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cheeger import Graph, audit, load_result, save_result

RECORDS = [("a", "b", 0.9), ("b", "c", 0.8), ("a", "c", 0.01), ("d", "e", 0.01), ("e", "f", 0.99), ("g", "h", 0.5)]
ENTITIES = {"a": "firm", "b": "firm", "c": "firm", "d": "faint", "e": "faint", "f": "one", "g": None, "h": None}


def pieces(matrix):
    return connected_components(sp.csr_array(matrix), directed=False)[1]


@pytest.mark.parametrize("seed", range(60))
def test_a_cluster_holds_at_its_weakest_link_and_falls_apart_above_it(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 70))
    weights = rng.integers(1, 4, (n, n)) if seed % 3 == 0 else 10.0 ** rng.uniform(-9, 3, (n, n))
    upper = np.triu(weights * (rng.random((n, n)) < rng.uniform(0.05, 0.6)))
    matrix = upper + upper.T
    result = audit(matrix, rng.integers(-1, 3, n), certify=False)
    for i, (weight, ends) in enumerate(zip(result.weakest_link, result.weakest_link_ends, strict=True)):
        members = result.vertices(i)
        if len(members) == 1:
            assert np.isnan(weight)
            assert ends.tolist() == [-1, -1]
            continue
        inner = matrix[np.ix_(members, members)]
        assert not pieces(inner >= weight).any()
        above = dict(zip(members, pieces(inner > weight), strict=True))
        assert above[ends[0]] != above[ends[1]]
        assert matrix[ends[0], ends[1]] == weight


def test_a_path_whose_pieces_only_pair_off_in_each_round():
    steps = np.arange(1, 1024)
    result = audit(graphs.path(1024, 1 / (steps & -steps)), np.zeros(1024, int), certify=False)
    assert (result.weakest_link.tolist(), result.weakest_link_ends.tolist()) == ([1 / 512], [[511, 512]])


def test_a_faint_pair_is_certified_but_shows_its_link():
    result = audit(Graph.from_edges(RECORDS), ENTITIES, 0.1)
    rows = result.to_polars("cluster").select("cluster_name", "status", "weakest_link").rows()
    assert rows == [("faint", "certified", 0.01), ("firm", "certified", 0.8), ("one", "certified", None)]
    assert "The weakest link is in cluster faint: it hangs on a weight of 0.01, between d and e." in repr(result)
    assert "inside upper  weakest link  verdict" in repr(result)


def test_only_weights_of_one_go_without_saying():
    assert "weakest link" not in repr(audit(graphs.path(2), [0, 0]))
    assert "weakest link" in repr(audit(graphs.path(2, 0.01), [0, 0]))


def test_a_loaded_result_has_its_links(tmp_path):
    save_result(audit(Graph.from_edges(RECORDS), ENTITIES), tmp_path / "result.json")
    loaded = load_result(tmp_path / "result.json", Graph.from_edges(RECORDS[::-1]))
    assert loaded.weakest_link[:2].tolist() == [0.01, 0.8]
    assert sorted(loaded.graph.names[loaded.weakest_link_ends[1]]) == ["b", "c"]
