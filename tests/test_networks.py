"""The workflow for networks: files for Gephi and Cytoscape, sets for NetworkX, and comparisons."""

import json
from pathlib import Path

import graphs
import igraph
import networkx as nx
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, pair_confusion_matrix

import cheeger
from cheeger import Graph, audit, cli, compare, read_graph, write_graph

NAMES = ["<a> & \"b\" 'c'", "tab\tline\nreturn\r", "Zoë 北京 שלום 😀", "bell\x07\x00", " ]]> {} $title", "=1+1", "007"]
WRITTEN = [*NAMES[:3], r"bell\x07\x00", *NAMES[4:]]
EDGES = {(0, 1): 0.1 + 0.2, (1, 2): 1e-30, (2, 2): 4.0, (2, 3): 2.5e10, (3, 4): 1.0, (4, 5): 1 / 3}
CLUSTERS = ["<x>", "<x>", "<x>", "é&", "é&", None, None]

each_format = pytest.mark.parametrize("suffix", [".gexf", ".graphml"])


def read_by_networkx(path):
    return (nx.read_gexf if ".gexf" in str(path) else nx.read_graphml)(path)


@pytest.fixture(scope="module")
def result():
    edges = [(NAMES[u], NAMES[v], weight) for (u, v), weight in EDGES.items()]
    return audit(Graph.from_edges(edges, names=NAMES), CLUSTERS, 0.1)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("g.csv").write_text("source,target\na,b\nb,c\nc,a\nc,d\nd,e\ne,f\nf,d\n")
    Path("both.csv").write_text("vertex,leiden,louvain\na,0,x\nb,0,x\nc,0,x\nd,1,x\ne,1,x\nf,1,x\ng,2,y\n")
    return lambda line: cli.run(line.split())


@pytest.mark.parametrize("suffix", [".gexf", ".graphml", ".gexf.gz", ".graphml.gz"])
def test_networkx_and_our_reader_get_the_graph_back(result, tmp_path, suffix):
    write_graph(result, path := tmp_path / f"g{suffix}")
    network = read_by_networkx(path)
    assert (type(network), list(network)) == (nx.Graph, WRITTEN)
    assert {(WRITTEN.index(u), WRITTEN.index(v)): w for u, v, w in network.edges(data="weight")} == EDGES
    assert [cluster for _, cluster in network.nodes(data="cluster")] == [*CLUSTERS[:5], "-1", "-1"]
    assert [status for _, status in network.nodes(data="status")] == ["weak"] * 3 + ["certified"] * 2 + [None] * 2
    assert [side for _, side in network.nodes(data="in_weakest_cut")] == result.brackets.side.tolist()
    ours = read_graph(path)
    assert ours.names.tolist() == WRITTEN
    assert np.array_equal(ours.to_scipy().toarray(), result.graph.to_scipy().toarray())


def test_igraph_gets_the_graph_back(result, tmp_path):
    write_graph(result, tmp_path / "g.graphml")
    network = igraph.Graph.Read_GraphML(str(tmp_path / "g.graphml"))
    assert (network.is_directed(), network.vs["name"]) == (False, WRITTEN)
    assert dict(zip(network.get_edgelist(), network.es["weight"], strict=True)) == EDGES
    assert network.vs["cluster"] == [*CLUSTERS[:5], "-1", "-1"]


@each_format
def test_numbers_stay_numbers_and_any_graph_is_written(tmp_path, suffix):
    path = tmp_path / f"g{suffix}"
    write_graph(audit(Graph(graphs.path(3), names=[30, -1, 2**60]), [5, 5, -1], certify=False), path)
    assert dict(read_by_networkx(path).nodes(data="cluster")) == {"30": 5, "-1": 5, str(2**60): -1}
    assert read_graph(path).names.tolist() == [30, -1, 2**60]
    write_graph(tree := cheeger.hierarchy(graphs.clique_ring(3, 5)), path)
    assert list(dict(read_by_networkx(path).nodes(data="level_0")).values()) == tree.levels[0].tolist()
    write_graph(Graph(graphs.path(2), names=[(0, 1), None]), path)
    assert read_graph(path).names.tolist() == ["(0, 1)", "None"]
    write_graph(np.zeros((2, 2)), path)
    assert (read_graph(path).n, read_graph(path).m) == (2, 0)
    with pytest.raises(ValueError, match="both be written as '7'"):
        write_graph(Graph(graphs.path(2), names=[7, "7"]), path)
    assert read_graph(path).m == 0


@each_format
@pytest.mark.parametrize(
    ("command", "attribute"),
    [
        ("partition g.csv -k 2", "verdict"),
        ("hierarchy g.csv", "level_0"),
        ("cut g.csv", "cluster"),
        ("spectrum g.csv", "v2"),
    ],
)
def test_a_command_writes_the_graph_with_its_answer(run, command, attribute, suffix):
    assert run(f"{command} -o out{suffix}") == 0
    network = read_by_networkx(f"out{suffix}")
    assert (network.number_of_edges(), list(nx.get_node_attributes(network, attribute))) == (7, [*"abcdef"])


@pytest.mark.parametrize(
    "options",
    [
        *(f"partition g.csv -o out.{x}" for x in ("gml", "NET", "dot", "png", "h5ad", "gml.gz", "json.gz", "csv.zst")),
        "partition g.csv --save out.csv",
        "partition g.csv --report out.pdf",
        "audit g.csv both.csv --review out.gexf",
        "scan g.csv both.csv -o out.gexf",
        "scan g.csv both.csv --plot out",
    ],
)
def test_a_format_that_we_do_not_write_is_refused(run, options, capsys):
    assert run(options) == 2
    assert "; use ." in capsys.readouterr().err
    assert not list(Path().glob("out*"))


@pytest.mark.parametrize("name", ["out", "out.txt", "out.part.2"])
def test_an_extension_that_names_no_format_gets_csv(run, name):
    assert run(f"partition g.csv -o {name}") == 0
    assert Path(name).read_text().startswith("vertex,cluster\n")


def test_python_refuses_the_same_extensions(result, tmp_path):
    for write, name, remedy in [
        (cheeger.write_labels, "a.gexf", "write_graph"),
        (cheeger.write_labels, "a.json", r"\.csv"),
        (cheeger.save_result, "a.graphml", r"\.json"),
        (write_graph, "a.csv", r"\.gexf"),
    ]:
        with pytest.raises(ValueError, match=f"use {remedy}"):
            write(result, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_networkx_takes_the_sets_when_vertices_are_unassigned():
    network = nx.les_miserables_graph()
    network.add_node("alone")
    network.add_edge("stray", "pair")
    result = cheeger.partition(network, 6)
    assert result.unassigned == 3
    assert result.to_sets()[result.k :] == [{"alone"}, {"stray"}, {"pair"}]
    assert nx.community.modularity(network, result.to_sets()) > 0.5


@pytest.mark.parametrize("seed", range(20))
def test_agreement_is_scikit_learn_s(seed):
    rng = np.random.default_rng(seed)
    first = rng.integers(-1, rng.integers(1, 8), 40)
    second = np.where(rng.random(40) < seed / 19, first, rng.integers(-1, 5, 40))
    found = compare(graphs.expander(40), first, second, effort=0)
    both = (first >= 0) & (second >= 0)
    (_, extra), (missed, shared) = pair_confusion_matrix(first[both], second[both])
    assert found.compared == both.sum()
    assert found.adjusted_rand == pytest.approx(adjusted_rand_score(first[both], second[both]))
    assert found.mutual_information == pytest.approx(normalized_mutual_info_score(first[both], second[both]))
    assert found.pairwise_f1 == pytest.approx(2 * shared / (2 * shared + extra + missed))
    for row in found.to_polars().iter_rows(named=True):
        own, other = (first, second) if row["clustering"] == "first" else (second, first)
        overlaps = np.bincount(other[(own == row["cluster"]) & (other >= 0)], minlength=8)
        assert row["shared"] == overlaps.max() == overlaps[row["match"] or 0]


def test_a_comparison_gives_each_clustering_s_verdicts():
    network = nx.ring_of_cliques(4, 5)
    halves = [set(range(10)), set(range(10, 15)), set(range(15, 20))]
    found = compare(network, cheeger.partition(network, 4), halves)
    assert found.modularity[1] == pytest.approx(nx.community.modularity(network, halves))
    assert "2 clusters are the same in both.\nThe first has 4 clusters: 4 sound." in repr(found)
    assert "The second has 3 clusters: 2 sound, 1 splits." in repr(found)
    assert found.to_polars().row(0) == ("second", 0, 10, "splits", 1, 5, "sound", 5, 0.5)
    assert len(found.table().rows) == 3
    assert "no agreement to measure" in repr(compare(network, halves, [-1] * 20))


def test_each_clustering_may_add_its_own_isolated_vertices():
    found = compare(Graph.from_edges([("a", "b")]), {"a": 0, "b": 0, "x": 1, "y": 2}, {"z": 5, "y": 6, "a": 7, "b": 7})
    assert found.first.to_dict() == {"a": 0, "b": 0, "x": 1, "y": 2, "z": -1}
    assert found.second.to_dict() == {"a": 2, "b": 2, "x": -1, "y": 1, "z": 0}
    assert (found.compared, found.adjusted_rand) == (3, 1)


def test_two_columns_are_compared_on_the_command_line(run, capsys):
    assert run("compare g.csv both.csv both.csv --cluster leiden --second-cluster louvain --json -o matches.csv") == 0
    found = json.loads(capsys.readouterr().out)
    assert found["adjusted_rand"] == pytest.approx(adjusted_rand_score([0, 0, 0, 1, 1, 1, 2], [0] * 6 + [1]))
    assert (found["first"]["verdicts"]["sound"], found["second"]["verdicts"]["splits"]) == (2, 1)
    assert pl.read_csv("matches.csv").row(0)[:4] == ("second", "x", 6, "splits")
    assert run("compare g.csv both.csv both.csv --cluster leiden --second-cluster infomap") == 2
    assert "--second-cluster 'infomap' is not among the columns" in capsys.readouterr().err
