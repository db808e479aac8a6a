import graphs
import numpy as np
import pytest
import scipy.sparse as sp

from cheeger import audit, conductance, load_result, verify
from cheeger.io.saved import checksum, to_document


def verdict(matrix, **options):
    return audit(matrix, np.zeros(matrix.shape[0], int), **options).verdicts[0]


def test_two_barely_joined_triangles_split_although_nothing_leaks():
    result = audit(graphs.barbell(3), [0] * 6)
    assert (result.outside[0], result.verdicts[0]) == (0, "splits")
    assert conductance(result.graph, result.splitting_cut(0).mask) == result.splitting_cut(0).conductance == 1 / 7


@pytest.mark.parametrize("matrix", [graphs.clique(9), graphs.grid(20, 20), graphs.path(60), graphs.expander(300)])
def test_a_featureless_graph_is_sound(matrix):
    assert verdict(matrix) == "sound"
    assert verdict(matrix, certify=False) == "loose"


def test_a_large_cluster_splits_too():
    assert verdict(graphs.planted([4000, 4000], 14, 0.2)[0]) == "splits"


def test_a_stray_vertex_neither_splits_a_cluster_nor_hides_a_split():
    stray = sp.csr_array((1, 1))
    assert verdict(sp.block_diag([graphs.clique(20), stray])) == "loose"
    assert verdict(sp.block_diag([graphs.clique(20), stray]), min_side=0.1) == "sound"
    assert verdict(sp.block_diag([graphs.barbell(20), stray])) == "splits"
    assert verdict(sp.block_diag([graphs.clique(20), graphs.clique(15)])) == "splits"


@pytest.fixture(scope="module")
def result():
    """Two of the six blocks share a label, one lacks a third of its vertices, and one vertex stands alone."""
    matrix, labels = graphs.planted([100] * 6, 14, 4)
    labels = np.array(["pair", "pair", "a", "b", "c", "part"], object)[labels]
    labels[566:] = None
    labels[599] = "alone"
    return audit(matrix, labels)


def test_each_verdict_on_planted_blocks(result):
    assert dict(zip(result.cluster_names, result.verdicts, strict=True)) == {
        "pair": "splits",
        "a": "sound",
        "b": "sound",
        "c": "sound",
        "part": "loose",
        "alone": "single",
    }
    side = result.splitting_cut(result.labels[0]).mask
    assert max(side[:100].mean(), side[100:200].mean()) > 0.95
    with pytest.raises(ValueError, match="is sound, so no cut splits it"):
        result.splitting_cut(result.labels[200])


def test_the_summary_and_frames_carry_the_verdicts(result):
    assert repr(result).startswith(
        "6 clusters: 3 sound, 1 loose, 1 splits, 1 single. A sparse cut splits cluster pair."
    )
    assert result.to_polars("cluster")["verdict"].to_list() == result.verdicts.tolist()
    vertices = result.to_pandas()
    assert vertices["verdict"].fillna("").tolist() == [*result.verdicts[result.labels[:566]], *[""] * 33, "single"]
    assert np.array_equal(vertices["in_splitting_cut"], result.splitting_cut(result.labels[0]).mask)


@pytest.mark.parametrize(
    ("name", "change", "problem"),
    [
        ("part", {"verdict": "sound"}, '"verdict" is saved as sound, but is loose'),
        ("pair", {"splitting_conductance": 0.001}, "the splitting cut is not as sparse"),
        ("pair", {"splitting_cut": [0]}, "the splitting cut is not as sparse"),
    ],
)
def test_a_forged_verdict_is_rejected(result, name, change, problem):
    document = to_document(result)
    assert verify(result.graph, document)
    assert np.array_equal(load_result(document, result.graph).verdicts, result.verdicts)
    next(cluster for cluster in document["clusters"] if cluster["name"] == name).update(change)
    assert problem in verify(result.graph, document | {"checksum": checksum(document)}).problems[0]
