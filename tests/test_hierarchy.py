import json
from itertools import pairwise

import graphs
import networkx as nx
import numpy as np
import oracles
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from sklearn.metrics import adjusted_rand_score

from cheeger import Graph, hierarchy, load_result, partition, save_result, thread_limit, verify
from cheeger.cli import run
from cheeger.clustering.search import Search
from cheeger.multilevel.dendrogram import cut_tree
from cheeger.multilevel.profile import empty_profile, measure_profile, nested_agreement


def modularity(matrix, labels):
    dense, same = matrix.toarray(), (labels[:, None] == labels) & (labels >= 0)
    degrees = dense.sum(axis=1)
    return ((dense - np.outer(degrees, degrees) / degrees.sum()) * same).sum() / degrees.sum()


def check(matrix, tree):
    assert 1 <= len(tree.levels) <= 12
    assert (np.diff(tree.k) > 0).all()
    for coarse, fine in pairwise(tree.levels):
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine))
    for labels, reported in zip(tree.levels, tree.modularity, strict=True):
        assert np.array_equal(labels < 0, matrix.sum(axis=1) == 0)
        assert (np.diff(np.bincount(labels[labels >= 0])) <= 0).all()
        assert oracles.are_connected(matrix, labels)
        assert reported == pytest.approx(modularity(matrix, labels) if matrix.nnz else 0, abs=1e-9)
    assert (np.diff(tree.resolutions.ravel()) >= 0).all()
    assert ((tree.stability >= 0) & (tree.stability <= 1)).all()


@given(graphs.small_graphs(min_n=1, max_n=60, connected=False, loops=True))
def test_levels_of_small_graphs_are_nested_connected_and_measured(matrix):
    check(matrix, hierarchy(matrix))


@pytest.mark.parametrize("matrix", [graphs.grid(40, 45), graphs.planted([300] * 5, 3, 1)[0], graphs.expander(1000)])
def test_levels_of_larger_graphs_are_too(matrix):
    tree = hierarchy(matrix)
    check(matrix, tree)
    assert len(tree) > 5
    with thread_limit(1):
        assert np.array_equal(hierarchy(matrix * 3e-12).levels, tree.levels)


@given(graphs.small_graphs(max_n=40, connected=False, loops=True))
def test_the_profile_matches_the_clusterings_that_the_tree_gives(matrix):
    if matrix.nnz == 0:
        return
    search, profile = Search(Graph(matrix), 0), empty_profile()
    rows = search.blocks.vertices
    steps = measure_profile(search.tree, 0, len(rows), profile)
    ordered = matrix[rows][:, rows]
    for step in np.unique(profile.counts[:steps], return_index=True)[1]:
        labels = cut_tree(search.tree.hosts, search.tree.densities > profile.lowest[step])[0]
        assert len(set(labels[search.csr.mass > 0])) == profile.counts[step]
        assert oracles.are_connected(ordered, labels)
        assert profile.apart[step] - profile.cut[step] == pytest.approx(modularity(ordered, labels), abs=1e-9)


def test_nested_agreement_is_the_adjusted_rand_index():
    fine = np.random.default_rng(0).integers(12, size=100_000)
    coarse = np.minimum(fine // 2, 3)
    apart = [1 - ((np.bincount(labels) / len(labels)) ** 2).sum() for labels in (fine, coarse)]
    assert nested_agreement(*apart) == pytest.approx(adjusted_rand_score(fine, coarse), abs=1e-3)


def test_both_scales_of_a_nested_partition_are_levels():
    halves = graphs.chain([graphs.planted([80] * 5, 12, 3, seed)[0] for seed in range(2)], 5)
    tree = hierarchy(halves)
    assert oracles.same_partition(tree.levels[0], np.arange(800) // 400)
    assert adjusted_rand_score(np.arange(800) // 80, tree.levels[tree.default]) > 0.99
    assert tree.stability[tree.default] > 0.95


def test_a_ring_of_cliques_has_the_range_that_modularity_gives():
    tree = hierarchy(graphs.clique_ring(30, 4))
    assert tree.k[tree.default] == 30
    assert tree.resolutions[tree.default, 0] == pytest.approx(420 / 14**2)
    resolution = np.sqrt(tree.resolutions[tree.default].prod())
    assert np.array_equal(partition(tree.graph, resolution=resolution).labels, tree.levels[tree.default])


def test_a_rare_well_separated_group_survives_to_the_coarsest_level():
    matrix = graphs.chain([graphs.planted([1000] * 5, 14, 2)[0], graphs.clique(15)])
    for labels in [*hierarchy(matrix).levels[:4], partition(matrix, certify=False).labels]:
        assert np.array_equal(np.flatnonzero(labels == labels[-1]), np.arange(5000, 5015))


def test_a_level_is_certified_as_it_stands(tmp_path):
    tree = hierarchy(nx.les_miserables_graph())
    result = tree.at(-2)
    assert np.array_equal(result.labels, tree.levels[-2])
    assert (result.inside_lower > 0).all()
    save_result(result, tmp_path / "level.json")
    assert verify(tree.graph, load_result(tmp_path / "level.json", tree.graph)).ok
    with pytest.raises(IndexError, match=f"levels are numbered 0 to {len(tree) - 1}"):
        tree.at(len(tree))


def test_it_prints_a_row_for_each_level_and_says_when_there_is_no_structure():
    tree = hierarchy(graphs.expander(600))
    rows = repr(tree).split("\n\n")[1].splitlines()[1:]
    assert [int(row.split()[1]) for row in rows] == tree.k.tolist()
    assert rows[0].endswith("default")
    assert "no more modular than chance" in repr(tree)
    assert tree._repr_html_().count("<tr>") == len(tree) + 1


def test_the_command_writes_a_column_for_each_level(tmp_path, capsys):
    matrix = sp.block_diag([graphs.clique_ring(8, 5), sp.csr_array((1, 1))], format="csr")
    sp.save_npz(file := str(tmp_path / "ring.npz"), matrix)
    tree = hierarchy(matrix)
    assert run(["hierarchy", file, "-o", str(tmp_path / "levels.csv")]) == 0
    assert "The default is level" in capsys.readouterr().out
    written = pl.read_csv(tmp_path / "levels.csv")
    assert written.columns == ["vertex", *(f"level_{i}" for i in range(len(tree)))]
    assert np.array_equal(written.drop("vertex").to_numpy().T, tree.levels)
    assert run(["hierarchy", file, "--json"]) == 0
    assert [level["k"] for level in json.loads(capsys.readouterr().out)["levels"]] == tree.k.tolist()


@pytest.mark.parametrize(
    ("options", "message"), [(["--resolution", "0"], "above 0"), (["--resolution", "1", "-k", "2"], "not both")]
)
def test_the_command_refuses_a_bad_resolution(options, message, capsys):
    assert run(["partition", "examples/les-miserables.csv", *options]) == 2
    assert message in capsys.readouterr().err
