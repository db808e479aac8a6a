import csv
import multiprocessing
import os
import stat
from functools import partial
from pathlib import Path

import graphs
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from listing import read, settled

from cheeger import Graph, audit, read_graph, read_labels, write_labels
from cheeger.clustering.labels import align_labels
from cheeger.io.atomic import replacing

NAMED = Graph(graphs.path(4), names="abcd")


@pytest.mark.parametrize(
    "labels",
    [
        [1, 1, 0, -1],
        np.array([1, 1, 0, np.nan]),
        np.array([1, 1, 0, -1], np.int8),
        ["1", "1", "0", "-1"],
        {"d": None, "c": 0, "b": 1, "a": 1},
        [{"c"}, {"a", "b"}],
        {1: ["a", "b"], 0: ["c"]},
        pd.Series([1, 1, 0, None], dtype="Int64"),
        pd.Series([None, "0", "1", "1"], index=list("dcba"), dtype="category"),
        pl.Series([1, 1, 0, None]),
        pl.DataFrame({"Cluster": [0, 1, 1, -1], "who": list("cabd")}),
        pd.DataFrame({"size": 1, "node": list("cabd"), "community": [0, 1, 1, -1]}),
    ],
)
def test_every_form_of_labels_lines_up(labels):
    aligned = align_labels(NAMED, labels)
    assert aligned.labels.dtype == np.int32
    assert (aligned.labels.tolist(), aligned.cluster_names.tolist()) == ([1, 1, 0, -1], [0, 1])


def test_a_clustering_serves_as_labels():
    assert align_labels(NAMED, audit(NAMED, [1, 1, 0, -1], certify=False)).labels.tolist() == [1, 1, 0, -1]


def test_other_labels_keep_their_names():
    _, labels, names, _ = align_labels(NAMED, ["T", 10, "B", 9])
    assert names[labels].tolist() == ["T", 10, "B", 9]
    _, labels, names, _ = align_labels(NAMED, pl.Series([2**60, 2**60 + 1, None, 5]))
    assert (labels.tolist(), names.tolist()) == ([1, 2, -1, 0], [5, 2**60, 2**60 + 1])


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([0, 1], "2 labels for 4 vertices"),
        ({"a": 0, "b": 0, "c": 1}, "missing for 1 vertex: 'd'"),
        ({"a": 0, "b": 0, "c": 1, "d": 1, "z": 1}, "1 unknown vertex: 'z'"),
        ([{"a", "b"}, {"b", "c", "d"}], "repeat 1 vertex in different clusters: 'b'"),
        (pd.Series([0, 0, 1, 1], index=list("wxyz")), "4 unknown vertices"),
        ([0.5, 0.1, 0.2, 0.3], "whole numbers"),
        (np.zeros((4, 2)), r"shape \(4, 2\)"),
        ({"a", "b"}, "single set"),
        (3, "got int"),
    ],
)
def test_labels_that_do_not_fit_are_named(labels, cause):
    with pytest.raises(ValueError, match=cause):
        align_labels(NAMED, labels)


def test_harmless_mismatches_are_noted():
    graph = Graph(sp.block_diag([graphs.path(2), [[0]]]), names=[30, 10, 20])
    table = pl.DataFrame({"v": [10, 30, 10, 99], "c": ["x", "x", "x", "alone"]})
    graph, labels, names, notes = align_labels(graph, table)
    assert (graph.names.tolist(), labels.tolist(), names.tolist()) == ([30, 10, 20, 99], [1, 1, -1, 0], ["alone", "x"])
    assert [note.split(": ")[1] for note in notes[1:]] == ["99.", "10.", "20."]


def test_a_series_index_is_never_guessed_at():
    with pytest.raises(ValueError, match="names or row numbers"):
        align_labels(Graph(graphs.path(3), names=[2, 0, 1]), pd.Series([0, 0, 1]))
    unnamed = Graph(graphs.path(3))
    assert align_labels(unnamed, pd.Series([0, 0, 1], index=[2, 1, 0])).labels.tolist() == [1, 0, 0]
    assert "by order" in align_labels(unnamed, pd.Series([0, 0, 1], index=["AAC", "AAG", "AAT"])).notes[0]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_files_are_read_and_written_after_a_fork(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\n")
    expected = round_trip(tmp_path)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(round_trip, [tmp_path]).get(timeout=120) == expected == [0, 0, 1]


def round_trip(folder):
    graph = read_graph(folder / "edges.csv")
    write_labels(audit(graph, [0, 0, 1], certify=False), folder / "labels.csv")
    return align_labels(graph, folder / "labels.csv").labels.tolist()


def test_a_failed_write_leaves_the_old_file(tmp_path):
    target, link = tmp_path / "labels.csv", tmp_path / "link.csv"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)

    def write(text, then=lambda: None):
        with replacing(link) as draft:
            draft.write_text(text)
            then()

    with pytest.raises(ZeroDivisionError):
        write("half", lambda: 1 / 0)
    assert target.read_text() == "old"
    write("new")
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode), link.is_symlink()) == ("new", 0o640, True)
    assert sorted(os.listdir(tmp_path)) == ["labels.csv", "link.csv"]
    with pytest.raises(FileNotFoundError, match="folder does not exist"), replacing(tmp_path / "no" / "x.csv"):
        pass


@pytest.mark.parametrize(
    "text",
    [
        "vertex,cluster\na,1\nb,1\nc,0\nd,-1\n",
        "d\t\nc\t0\nb\t1\na\t1",
        "# Leiden\na 1\nb  1\nc 0\nd -1\n",
        "My clusters\n\nCommunity;Node\r\n1;a\r\n1;b\r\n;\r\n0;c\r\nNA;d\r\n",
        ",leiden\na,1.0\nb,1.0\nc,0.0\nd,\n",
        ",who,cluster\n0,a,1\n1,b,1\n2,c,0\n3,d,-1\n",
        '"x"\n"a" 1\n"b" 1\n"c" 0\n"d" NA\n',
        "Id,Label,modularity_class\na,A,1\nb,B,1\nc,C,0\nd,D,-1\n",
        "who,which\na,1e0\nb,1e0\nc,0e0\nd,nan\n",
    ],
)
def test_every_spelling_of_a_labels_file_lines_up(text, tmp_path):
    (path := tmp_path / "labels.csv").write_text(text)
    assert align_labels(NAMED, path).labels.tolist() == [1, 1, 0, -1]
    assert read_labels(path) == {"a": 1, "b": 1, "c": 0, "d": -1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("vertex,cluster\n", "no rows"),
        ("a,0\nb,0\nc,1\n", "missing for 1 vertex: 'd'"),
        ("z,x\na,x\nb,x\nc,y\nd,y\n", "unknown vertex: 'z'"),
        ("a,0\nb,0\nc,1\nd,1\na,1\n", "different clusters: 'a'"),
        ("a,0\nb\nc,1\nd,1\n", "line 2: the row is short"),
        ("a,0\nb,0\nc,1\nd,#REF!\n", "line 4: '#REF!'"),
        ("a,\nb,\nc,\nd,\n", "no vertex has a cluster"),
        ("vertex\n0\n1\n2\n3\n", "only a column of vertices"),
        ("0\n0\n1\n1\n", "begin each row with its vertex"),
        ("a 0 5\nb 0 5\nc 1 5\nd 1 5\n", "vertex=1 and cluster=2"),
    ],
)
def test_a_labels_file_that_does_not_fit_is_named(text, cause, tmp_path):
    (path := tmp_path / "labels.csv").write_text(text)
    with pytest.raises(ValueError, match=f"labels.csv.*{cause}"):
        align_labels(NAMED, path)


TABLES = Path(__file__).parent / "data" / "tables"


@pytest.mark.parametrize(
    ("graph", "labels"),
    [("pajek.net", "pajek.clu"), ("base_int.txt", "pajek.clu"), ("base_int.txt", "cmty_per_line.txt")],
)
def test_files_of_other_programs_give_two_clusters_of_four(graph, labels):
    assert align_labels(read_graph(TABLES / graph), TABLES / labels).labels.tolist() == [0] * 4 + [1] * 4


def test_one_of_several_clusterings_must_be_named():
    graph = read_graph(TABLES / "base.csv")
    for table in TABLES / "seurat_meta.csv", pd.read_csv(TABLES / "seurat_meta.csv", index_col=0):
        with pytest.raises(ValueError, match=r"use read_labels, and pass it cluster='RNA_snn_res\.0\.5' or"):
            audit(graph, table)
        labels = settled(partial(read_labels, table), [{"cluster": "seurat_clusters"}])
        assert audit(graph, labels).labels.tolist() == [0] * 4 + [1] * 4
    entities = settled(partial(read_labels, TABLES / "splink_dedupe_clusters.csv"), [{"cluster": "cluster_id"}])
    result = audit(read_graph(TABLES / "splink_dedupe.csv"), entities, 0.1)
    assert (result.status.tolist(), round(result.inside_upper[0], 4)) == (["weak"], 0.0246)


def test_one_of_several_columns_of_vertices_must_be_named(tmp_path):
    (path := tmp_path / "labels.csv").write_text("id,name,cluster\n0,2,x\n1,0,x\n2,1,y\n")
    with pytest.raises(ValueError, match="vertex='id' or vertex='name'"):
        align_labels(Graph(graphs.path(3)), path)
    assert read_labels(path, vertex="name") == {2: "x", 0: "x", 1: "y"}


@pytest.mark.parametrize(
    "text",
    [
        "a\ta\na\tb\na\tc\nd\td\n",
        "representative,member\na,a\na,b\na,c\nd,d\n",
        "a b c\nd\n",
        "C1: a b c\nC2: d\n",
        "a,b,c\nd,,\n",
        "# v2.7\n# node_id module flow\na 1 0.2\nb 1 0.3\nc 1 0.3\nd 2 0.2\n",
        "Id,Label,modularity_class,degree\n0,a,0,1\n1,b,0,2\n2,c,0,2\n3,d,1,1\n",
        "# state_id module flow node_id\n4 1 0.2 a\n3 1 0.3 b\n2 1 0.3 c\n1 2 0.2 d\n",
        "cell,cluster_size,cluster\na,3,0\nb,3,0\nc,3,0\nd,1,1\n",
    ],
)
def test_other_shapes_of_labels(text, tmp_path):
    (path := tmp_path / "labels.txt").write_text(text)
    assert align_labels(NAMED, path).labels.tolist() == [0, 0, 0, 1]
    if "Label" not in text:
        assert align_labels(NAMED, read_labels(path)).labels.tolist() == [0, 0, 0, 1]


def test_a_clu_file_goes_by_the_numbers_of_a_pajek_file(tmp_path):
    graph = read('*Vertices 3\n1 "3"\n2 "1"\n3 "2"\n*Edges\n1 2\n2 3\n')
    (path := tmp_path / "a.clu").write_text("# node_id module flow\n3 2 0.2\n1 1 0.3\n2 1 0.5\n")
    assert audit(graph, path).to_dict() == {3: 0, 1: 0, 2: 1}
    with pytest.raises(ValueError, match="begin each row with its vertex"):
        align_labels(read_graph(TABLES / "base.csv"), TABLES / "pajek.clu")


@pytest.mark.parametrize("name", [None, "barcode", "sample"])
def test_a_stored_index_names_the_vertices(name, tmp_path):
    frame = pd.DataFrame({"n_genes": [9, 8, 7, 6], "leiden": ["1", "0", "0", "0"]}, pd.Index([*"dcba"], name=name))
    for table in frame, frame[["leiden"]]:
        table.to_parquet(tmp_path / "labels.parquet")
        table.to_csv(tmp_path / "labels.csv")
        for labels in table, tmp_path / "labels.parquet", tmp_path / "labels.csv":
            assert align_labels(NAMED, labels).labels.tolist() == [0, 0, 0, 1]


def test_two_numbers_a_line_are_a_table_unless_they_are_all_the_vertices(tmp_path):
    (path := tmp_path / "labels.txt").write_text("0 1\n2 3\n")
    assert align_labels(Graph(graphs.path(4)), path).labels.tolist() == [0, 0, 1, 1]
    assert align_labels(Graph(graphs.path(5)), path, partial=True).labels.tolist() == [0, -1, 1, -1, -1]
    assert read_labels(path, format="communities") == {0: 0, 1: 0, 2: 1, 3: 1}


def test_one_column_follows_numbered_vertices(tmp_path):
    (path := tmp_path / "graph.part.2").write_text("1\n0\n0\n")
    assert align_labels(Graph(graphs.path(3), names=[1, 2, 3]), path).labels.tolist() == [1, 0, 0]
    np.savetxt(path, [[3, 1], [1, 0], [2, 0]])
    assert align_labels(Graph(graphs.path(3), names=[1, 2, 3]), path).labels.tolist() == [0, 0, 1]


ODD_NAMES = ["=1+1", "'=1+1", "-5", "-x", "@a", "+7", "007", "7", "NA", "# a", "#b", "%", "vertex", 'a,"b"\n;', " x"]


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(ODD_NAMES), min_size=1, unique=True), st.sampled_from(["csv", "tsv", "csv.gz", "parquet"])
)
def test_our_own_files_read_back_and_hold_no_formula(tmp_path_factory, names, suffix):
    graph, path = Graph(np.ones((len(names),) * 2), names=names), tmp_path_factory.mktemp("labels") / f"labels.{suffix}"
    result = audit(graph, ["=A1", "b", None, "-c"][-len(names) :] + ["b"] * (len(names) - 4), certify=False)
    write_labels(result, path)
    _, labels, cluster_names, _ = align_labels(graph, path)
    assert (labels.tolist(), cluster_names.tolist()) == (result.labels.tolist(), result.cluster_names.tolist())
    if suffix == "csv":
        cells = {cell for row in csv.reader(path.read_text().splitlines(keepends=True)) for cell in row}
        assert all(cell[0] not in "=+-@" for cell in cells - {"-1", "-5"})
