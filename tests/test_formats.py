"""The formats that are not plain tables."""

import csv
import io
import re
import subprocess
import sys
from functools import partial

import graphs
import networkx as nx
import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from listing import edges_of, read, settled

from cheeger import Graph, read_graph

# A path 1 - 2 - 3 with weights 5 and 1, and an isolated vertex 4.
SAMPLES = {
    "a.mtx": "%%MatrixMarket matrix coordinate real symmetric\n% remark\n4 4 3\n2 1 5\n3  2 1.0 \n1 2 5\n",
    "b.mtx": "%%MatrixMarket matrix array real symmetric\n4 4\n0\n5\n0\n0\n0\n1\n0\n0\n0\n0\n",
    "a.graph": "% remark\n4 2 011\n9 2 5\n9 1 5\t3 1\n% remark\n9 2 1\n9\n",
    "b.graph": "4 2 1\n2 5\n1 5 3 1\n2 1",
    "a.gr": "c remark\np max 4 3\na 1 2 5\nc remark\na 2 1 5\na 2 3 1\n",
    "a.net": '*Network x\n*Vertices 4\n1 "1" 0.1 0.2\n*Arcs\n1 2 5 c Red\n*Edgeslist\n2 3\n',
    "b.net": "*vertices 4\n*matrix\n0 5 0 0\n5 0 1 0\n0 1 0 0\n0 0 0 0\n",
    "a.gml": "graph [\n node [ id 1 graphics [ id 9 ] ] node [ id 2 ] node [ id 3 ] node [ id 4 ]\n"
    " edge [ source 1 target 2 value 5 ] # remark\n edge [ source 2 target 3 ]\n]\n",
    "a.graphml": '<graphml><key id="d" for="edge" attr.name="weight"><default>5</default></key>\n<graph><node id="1"/>'
    '<node id="2"/><node id="3"/><node id="4"/>\n<edge source="1" target="2"/>\n'
    '<edge source="3" target="2"><data key="d">1</data></edge></graph></graphml>',
    "a.gexf": '<gexf><graph><nodes><node id="0" label="1"/><node id="1" label="2"/><node id="2" label="3"/>\n'
    '<node id="3" label="4"/></nodes><edges><edge source="0" target="1" weight="5"/><edge source="1" target="2"/>'
    "</edges></graph></gexf>",
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_samples_read_with_or_without_their_extension(name, line_end):
    text = SAMPLES[name].replace("\n", line_end)
    for graph in read(text, name.upper()), read(text, format="metis" if name.endswith(".graph") else None):
        assert (graph.names.tolist(), edges_of(graph)) == ([1, 2, 3, 4], {(1, 2): 5, (2, 3): 1})
    assert edges_of(read(text, name, weight=False)) == {(1, 2): 1, (2, 3): 1}


PATH = {(1, 2): 1, (2, 3): 1, (3, 4): 1}
TWICE = "".join(f'<edge source="{u}" target="{v}"><data key="weight">2</data></edge>' for u, v in ["ab", "ba"])
SPELLS = '<attvalue for="weight" value="50" start="{}" end="{}"/><attvalue for="weight" value="0" start="{}" end="{}"/>'
DYNAMIC = '<gexf><graph><edge source="a" target="b"><attvalues>' + SPELLS + "</attvalues></edge></graph></gexf>"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.clq", "p edge 4 4\ne 1 2\ne 2 3\ne 3 4\ne 4 1\nn 1 3\nn 2 4\nn 3 1\nn 4 2\n", PATH | {(1, 4): 1}),
        ("a.clq", "p edge 4 3\ne 1 2\ne 2 3\ne 3 4\nn 1 30\n", PATH),
        ("a.gr", "p sp 4 3\na 1 2 1\na 2 3 1\na 3 4 1\nc End of file\n", PATH),
        ("a.col", "p edge 4 3\nd 2 L2\nx MINLENGTH 1\ne 1 2\ne 2 3\ne 3 4\n", PATH),
        ("a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n% 100 100 500\n4 4 3\n2 1 1\n3 2 1\n4 3 1\n", PATH),
        ("a.mtx", "% 4 4 4\n1 1 2\n2 1 1\n3 2 1\n4 3 1\n", PATH | {(1, 1): 2}),
        ("a.adjlist", "1 2 # the first\n2 3 #4\n3 4\n4 # no neighbours\n", PATH),
        ("a.sif", "2 pp 1 3\n3 pd 4\n4 pp 3\n5\n", PATH),
        ("a.sif", "PARTICIPANT_A\tINTERACTION_TYPE\tPARTICIPANT_B\nx\tbinds\ty\n", {("x", "y"): 1}),
        ("a.net", '*Vertices 4\n*Arcs\n1: 1 2 1\n2: 2 3 1\n*Arcs :3 "likes"\n3 4\n', PATH),
        ("a.net", '# Infomap\n*Vertices\n1 "x"\n2 "y"\n*Links\n1 2 3\n', {("x", "y"): 3}),
        (
            "a.net",
            '*Vertices 3\n1 "a &#34;x&#34;"\n2 "b "y"" 0 0\n3 "c \\"z\\" d"\n*Edges\n1 2\n2 3\n',
            {('a "x"', 'b "y"'): 1, ('b "y"', 'c "z" d'): 1},
        ),
        (
            "a.gml",
            'graph [ node [ id 1 label "x?a=1&copy=2&amp;" ] node [ id 2 label "y" ] edge [ source 1 target 2 ] ]',
            {("x?a=1&copy=2&", "y"): 1},
        ),
        ("a.graphml", f'<graphml><graph edgedefault="undirected">{TWICE}</graph></graphml>', {("a", "b"): 4}),
        ("a.graphml", f'<graphml><graph edgedefault="directed">{TWICE}</graph></graphml>', {("a", "b"): 2}),
        ("a.net", "*Vertices 2\n*Edges\n1 2 2\n2 1 2\n", {(1, 2): 4}),
        ("a.net", "*Vertices 2\n*Arcs\n1 2 2\n2 1 2\n", {(1, 2): 2}),
        ("out.x", "% sym positive\n1 2 1 100\n2 1 1 200\n2 3 1 300\n", {(1, 2): 2, (2, 3): 1}),
        ("out.x", "% asym positive\n1 2\n1 2\n2 3\n", {(1, 2): 2, (2, 3): 1}),
        ("a.gexf", DYNAMIC.format(1, 9, 9, 11), {("a", "b"): 40}),
        ("a.gexf", DYNAMIC.format("2020-01-01", "2020-01-02", "2020-01-02", "2020-01-06"), {("a", "b"): 10}),
        ("a.gexf", DYNAMIC.format(1, 9, 9, ""), {("a", "b"): 25}),
    ],
)
def test_formats_follow_their_specifications(name, text, expected):
    assert edges_of(read(text, name)) == expected


@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml, nx.write_gexf])
def test_a_saved_multigraph_keeps_its_keys_and_parallel_edges(write):
    network = nx.MultiGraph([("u17", "u23")] * 3)
    nx.set_node_attributes(network, {"u17": "Ada", "u23": "Bo"}, "name")
    write(network, stream := io.BytesIO())
    assert edges_of(read(stream.getvalue())) == edges_of(Graph(network)) == {("u17", "u23"): 3}


def test_lengths_are_converted_only_on_request():
    roads = partial(read, "p sp 3 4\na 1 2 4\na 2 1 4\na 2 3 2\na 3 2 2\n")
    assert edges_of(settled(roads, [{"weights_are": "distances"}])) == {(1, 2): 0.25, (2, 3): 0.5}
    assert edges_of(settled(roads, [{"weight": False}])) == {(1, 2): 1, (2, 3): 1}
    network = nx.Graph([(1, 2, {"length": 4})])
    calls = [partial(Graph, network, weight="length")]
    for write in nx.write_graphml, nx.write_edgelist:
        write(network, stream := io.BytesIO())
        calls.append(partial(read, stream.getvalue(), weight="length"))
    for call in calls:
        assert edges_of(settled(call, [{"weights_are": "distances"}])) == {(1, 2): 0.25}


def test_a_multiline_adjacency_list_is_refused():
    nx.write_multiline_adjlist(nx.Graph([(1, 2, {"weight": 2}), (2, 3, {"weight": 3})]), stream := io.BytesIO())
    with pytest.raises(ValueError, match="read_multiline_adjlist"):
        read(stream.getvalue(), "a.adjlist")


@pytest.mark.parametrize("turn", [np.array, np.transpose])
def test_a_saved_array_of_edges(turn):
    np.save(stream := io.BytesIO(), turn([*PATH, (1, 4)]))
    assert edges_of(settled(partial(read, stream.getvalue()), [{"format": "edges"}])) == PATH | {(1, 4): 1}


def test_shared_files_have_their_expected_counts(shared):
    with open(shared / "formats" / "expected.tsv") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    for row in rows:
        if "NEGATIVE" in row["notes"]:
            with pytest.raises(ValueError, match="line 9: negative weight"):
                read_graph(shared / "formats" / row["file"])
            continue
        lengths = [{"weights_are": "similarities"}] * (row["file"] == "rome99.gr")
        graph = settled(partial(read_graph, shared / "formats" / row["file"]), lengths)
        counts = [int(row[column]) for column in ("vertices", "undirected_edges", "self_loops")]
        assert [graph.n, graph.m, np.count_nonzero(graph.loops)] == counts, row["file"]
        directed = row["file"] in ("foodweb-baydry.konect", "celegansneural.gml", "rome99.gr")
        total = float(row["sum_of_listed_weights" if directed else "total_weight"])
        assert sp.triu(graph.to_scipy(), 1).sum() == pytest.approx(total), row["file"]


@settings(max_examples=20)
@given(graphs.small_graphs(loops=True))
@pytest.mark.parametrize("write", [nx.write_gml, nx.write_graphml, nx.write_gexf, nx.write_pajek, nx.write_edgelist])
def test_what_networkx_writes_reads_back(write, matrix):
    stream, network = io.BytesIO(), nx.relabel_nodes(nx.Graph(matrix), "é&{}".format)
    write(network, stream)
    assert edges_of(read(stream.getvalue())) == {tuple(sorted((u, v))): w for u, v, w in network.edges(data="weight")}


@settings(max_examples=20)
@given(graphs.small_graphs(loops=True, connected=False), st.booleans())
def test_what_numpy_and_scipy_write_reads_back(matrix, dense):
    for write in (scipy.io.mmwrite, np.save if dense else sp.save_npz):
        write(stream := io.BytesIO(), matrix.toarray() if dense else matrix)
        np.testing.assert_allclose(read(stream.getvalue()).to_scipy().toarray(), matrix.toarray(), rtol=1e-14)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("a.mtx", "4 4 3", "4 4 9", "line 3: .*cut short"),
        ("a.mtx", "4 4 3", "4 5 3", "line 3: .*square"),
        ("a.mtx", "2 1 5", "2 0 5", "line 4: 0 is not a vertex number from 1 to 4"),
        ("a.mtx", "real", "pattern", "line 1: .*pass weight="),
        ("a.mtx", "real", "complex", "line 1: a complex matrix"),
        ("a.graph", "9 2 1\n", "9 2\n", "line 6: the row is short"),
        ("a.graph", "4 2 011", "4 3 011", "line 2: the header declares 4 vertices and 3 edges"),
        ("b.graph", "\n2 1", "\n2 1\n\n1 1", "line 6: .*more lines follow"),
        ("a.gr", "a 2 3 1", "a 2 3 -1", "line 6: negative"),
        ("a.net", "1 2 5", "1 7 5", "line 5: '7' is not a vertex number"),
        ("a.gml", "id 4", "id 3", "line 2: the id '3' belongs to an earlier node"),
        ("a.gml", "]\n]", "]", "line 1: this bracket is never closed"),
        ("a.graphml", ">1<", ">x<", "line 4: the weight 'x' is not a number"),
        ("a.graphml", "<graphml>", '<!DOCTYPE g [<!ENTITY a "b">]><graphml>', "line 1: entity declarations"),
        ("a.gexf", "</gexf>", "", "line 2: the XML is broken"),
    ],
)
def test_faults_name_their_line(name, old, new, cause):
    with pytest.raises(ValueError, match=f"^{name}, {cause}"):
        read(SAMPLES[name].replace(old, new), name)


@settings(max_examples=600)
@given(st.sampled_from(list(SAMPLES)), st.data())
def test_damaged_files_end_in_a_graph_or_a_clear_error(name, data):
    pieces = re.findall(r"\w+|\W", SAMPLES[name])
    for _ in range(data.draw(st.integers(1, 3))):
        odd = ["", " ", "\n", "0", "-1", "1.5", "9" * 25, "x", '"', "%", "\u00b2", "nan"]
        pieces[data.draw(st.integers(0, len(pieces) - 1))] = data.draw(st.sampled_from(odd + pieces))
    try:
        outcome = read("".join(pieces), name).n
    except ValueError as error:
        outcome = str(error).startswith(name) and "\n" not in str(error)
    assert outcome


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_absurd_sizes_are_refused_under_a_memory_cap():
    script = """
import io, resource, psutil, cheeger
cheeger.read_graph(io.StringIO("1 2"))
cap = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for n in (10**8, 10**12, 10**25):
    for form, text in [("mtx", f"{n} {n} 1\\n1 2"), ("metis", f"{n} 1\\n2\\n1"), ("dimacs", f"p sp {n} 1\\na 1 2"),
                       ("pajek", f"*Vertices {n}"), ("mtx", f"2 2 {n}\\n1 2")]:
        try:
            cheeger.read_graph(io.StringIO(text), format=form)
        except (ValueError, MemoryError) as error:
            print(error)
try:
    cheeger.read_graph(io.BytesIO(b"1 2\\n" * 20_000_000))
except MemoryError as error:
    print(error)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert len(re.findall(r"line 1: the declared graph.*(the limit is|GB is free)", output)) == 15
    assert "reading the input needs about" in output
