import subprocess
import sys

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from listing import edges_of

from cheeger import Graph, conductance
from cheeger.clustering.labels import align_labels

COLUMNS = {"weight": [2, 1, 3], "Target": ["b", "c", "a"], "note": ["x", None, "z"], "Source": ["a", "b", "c"]}
TRIANGLE = {("a", "b"): 2, ("b", "c"): 1, ("a", "c"): 3}


@pytest.mark.parametrize(
    "obj",
    [
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS, index=[7, 7, 1]).astype({"Source": "category", "weight": "Int64"}),
        pd.DataFrame([(u, v, w) for (u, v), w in TRIANGLE.items()]),
        pd.DataFrame([[3, 0, 2], [1, 2, 0], [0, 3, 1]], index=list("abc"), columns=list("cab")),
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS).cast({"Source": pl.Categorical}),
        nx.from_pandas_edgelist(pd.DataFrame(COLUMNS), "Source", "Target", "weight"),
        nx.DiGraph([("a", "b"), ("b", "a"), ("b", "c"), ("c", "a", {"weight": 2}), ("a", "c")]),
        nx.MultiGraph(["ab", "ba", "bc", "ca", "ac", "ca"]),
    ],
)
def test_objects_answer_in_their_own_names(obj):
    assert edges_of(Graph(obj)) == TRIANGLE
    assert set(edges_of(Graph(obj, weight=False)).values()) == {1}
    assert conductance(obj, ["b"]) == 1


def test_networkx_keeps_its_order_its_isolated_vertices_and_tuple_names():
    network = nx.grid_2d_graph(3, 2)
    network.add_node("alone")
    graph = Graph(network)
    assert graph.names.tolist() == list(network)
    assert (graph.to_scipy() != nx.to_scipy_sparse_array(network)).nnz == 0
    assert align_labels(graph, nx.connected_components(network)).labels.tolist() == [0] * 6 + [1]
    assert Graph(nx.empty_graph(2)).m == 0


def test_igraph_graphs_and_clusterings():
    network = igraph.Graph.TupleList([(u, v, w) for (u, v), w in TRIANGLE.items()], weights=True)
    assert edges_of(Graph(network)) == edges_of(Graph(network, symmetrize="min")) == TRIANGLE
    backwards = Graph(np.ones((3, 3)), names="cba")
    assert align_labels(backwards, igraph.VertexClustering(network, [0, 0, 1])).labels.tolist() == [1, 0, 0]


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_text_names_are_in_order_of_appearance(table):
    assert Graph(table({"from": ["d", "b"], "to": ["c", "a"]})).names.tolist() == ["d", "c", "b", "a"]


def test_table_options_and_types():
    frame = pd.DataFrame({"p": [10.0, 30.0], "q": [30, 20], "r": [5, 6], "s": [7, 8]})
    assert edges_of(Graph(frame, source="p", target="q", weight="s")) == {(10, 30): 7, (20, 30): 8}
    assert Graph(frame[["p", "q"]], bipartite=False).names.tolist() == [10, 20, 30]
    both = pl.DataFrame({"from": [1, 2], "to": [2, 1], "w": [1, 3]})
    assert edges_of(Graph(both, symmetrize="max")) == {(1, 2): 3}


@pytest.mark.parametrize(
    ("obj", "cause"),
    [
        (pl.DataFrame({"source": ["a", None], "target": ["b", "c"]}), "row 1 .*no value"),
        (pd.DataFrame({"source": [1], "target": [2], "weight": [np.nan]}), "NaN, in column 'weight'"),
        (pd.DataFrame({"source": [1], "target": [2], "rank": [3]}), "pass weight='rank'"),
        (pd.DataFrame({"source": [1, 2], "target": ["2", "3"]}), "give both one type"),
        (pd.DataFrame(np.ones((9, 6))), "source= and target="),
        (pd.DataFrame(np.arange(25).reshape(5, 5), [*"abcde"], [*"abcde"]), "not symmetric"),
        (pl.DataFrame({"source": [1]}), "needs a source and a target"),
        (nx.Graph([("a", "b", {"weight": -1})]), r"edge \('a', 'b'\): negative weight"),
        (nx.Graph([("a", "b", {"weight": "heavy"})]), "'heavy' is not a number"),
        (pd.DataFrame({"source": [], "target": []}), "no vertices"),
        (pl.DataFrame({"source": [], "target": []}, {"source": str, "target": str}), "no vertices"),
        (nx.Graph(), "no vertices"),
    ],
)
def test_faults_are_named(obj, cause):
    with pytest.raises(ValueError, match=cause):
        Graph(obj)


@pytest.mark.parametrize("rule", ["min", "max", "mean", "sum"])
def test_symmetrize_leaves_an_undirected_graph_alone(rule):
    assert edges_of(Graph(nx.Graph([(1, 0, {"weight": 4}), (1, 2, {"weight": 4})]), symmetrize=rule)) == {
        (0, 1): 4,
        (1, 2): 4,
    }
    assert edges_of(Graph(nx.DiGraph([(0, 1), (1, 0), (1, 2)]), symmetrize="min")) == {(0, 1): 1}


SQUARE = [(0, 1), (1, 2), (2, 3), (3, 0)]


@pytest.mark.parametrize(
    "edges", [SQUARE, np.array(SQUARE), np.array(SQUARE).T, np.array(SQUARE, float), np.array(SQUARE).T.tolist()]
)
def test_an_array_of_edges_has_its_own_constructor(edges):
    with pytest.raises(ValueError, match=r"Graph\.from_edges"):
        Graph(edges)
    assert edges_of(Graph.from_edges(edges)) == {(0, 1): 1, (1, 2): 1, (2, 3): 1, (0, 3): 1}
    graph = Graph.from_edges(edges, [1, 2, 3, 4], names=range(4, -1, -1))
    assert (graph.names.tolist(), graph.degrees.tolist()) == ([4, 3, 2, 1, 0], [0, 7, 5, 3, 5])


def test_listed_edges_of_other_kinds():
    triples = [(u, v, weight) for (u, v), weight in TRIANGLE.items()]
    with pytest.raises(ValueError, match=r"Graph\.from_edges"):
        Graph(triples)
    assert edges_of(Graph.from_edges(triples)) == TRIANGLE
    assert set(edges_of(Graph.from_edges(nx.grid_2d_graph(1, 3).edges))) == {((0, 0), (0, 1)), ((0, 1), (0, 2))}
    ambiguous = np.array([[0, 1, 2], [1, 2, 3]])
    with pytest.raises(ValueError, match=r"map\(tuple, edges\) for rows or zip\(\*edges\) for columns"):
        Graph.from_edges(ambiguous)
    assert edges_of(Graph.from_edges(map(tuple, ambiguous))) == {(0, 1): 2, (1, 2): 3}
    assert Graph.from_edges(zip(*ambiguous, strict=True)).m == 3
    with pytest.raises(ValueError, match="not in names: 3"):
        Graph.from_edges(SQUARE, names=range(3))


def test_a_matrix_loads_no_other_library():
    script = "import sys, cheeger; cheeger.Graph([[0]]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"networkx", "igraph", "pandas", "polars"}.intersection(loaded)
