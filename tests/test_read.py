"""Edge lists and tables as people save them."""

import bz2
import csv
import gzip
import io
import lzma
import pickle
from collections import Counter
from functools import partial

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from listing import edges_of, read, settled

from cheeger import read_graph, thread_limit
from cheeger.graph import edges, numbering
from cheeger.io import pages
from cheeger.io.source import Source
from cheeger.io.table import fields, tokens

WEIGHTED = {("Ann", "Bo"): 2, ("Bo", "Cy"): 1.5, ("Ann", "Cy"): 3}
ROWS = "Ann,Bo,2\nBo,Cy,1.5\nCy,Ann,3\n"
TABLE = "source,target,weight\n" + ROWS


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        TABLE,
        TABLE.strip(),
        TABLE + TABLE.splitlines()[0],
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace("\n", ",\n") + ",,,\n,,,\n",
        TABLE.replace("\n", "\n \n"),
        TABLE.replace(",", " , "),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", "|"),
        ROWS.replace(",", " \t "),
        "sep=;\n" + TABLE.replace(",", ";").replace(".", ","),
        ROWS.replace(",", " ").replace(".", ","),
        "Who knows whom\n\n" + TABLE,
        "Who knows whom,,\n,,\nVon,Nach,Gewicht\n" + ROWS,
        "Exported by:,Eve,2020\n\nperson,friend,count\n" + ROWS,
        f"```csv\n{TABLE}```\n",
        '# a "remark\n' + TABLE + "# one, two, three\n",
        '"source", "target", "weight"\n"Ann" , "Bo", "2"\n"Bo", "Cy", "1.5"\n"Cy", "Ann", "3"\n',
        "Weight (n),TARGET ,Type,Source\n2,Bo,x,Ann\n1.5,Cy,,Bo\n3e0,Ann,x,Cy\n",
        ",from,to,year,value\n0,Ann,Bo,1999,2\n1,Bo,Cy,1999,1.5\n2,Cy,Ann,2000,3\n",
        ",0,1,2\n0,Ann,Bo,2\n1,Bo,Cy,1.5\n2,Cy,Ann,3\n",
        '"from" "to" "weight"\n"1" "Ann" "Bo" 2\n"2" "Bo" "Cy" 1.5\n"3" "Cy" "Ann" 3\n',
        "match_probability,unique_id_l,unique_id_r\n2,Ann,Bo\n1.5,Bo,Cy\n3,Cy,Ann\n",
        "# weight src dst\n2 Ann Bo\n1.5 Bo Cy\n3 Cy Ann # the last\n",
        "Ann Bo {'weight': 2, 'x': 'a b'}\nBo Cy {'x': 1, 'weight': np.float64(1.5)}\nCy Ann {'weight': 3}\n",
        "Ann\t\tBo\t2\nBo\tCy\t1.5\nCy\tAnn\t\t3\n",
        ",Ann,Bo,Cy\nAnn,0,2,3\nBo,2,0,1.5\nCy,3,1.5,0\n",
        "name;Cy;Ann;Bo\nAnn;3;;2\nBo;1,5;;\nCy;;;\n",
        '"Ann" "Bo" "Cy"\n"Ann" 0 2 3\n"Bo" 2 0 1.5\n"Cy" 3 1.5 0\n',
        "People,,,,\n,Ann,Bo,Cy,\nAnn,0,2,3,\nBo,2,0,1.5,\nCy,3,1.5,0,\n",
        "Who,,How\nOne,Other,Count\n" + ROWS,
        "Ann,Bo,Cy\n0,2,3\n2,0,1.5\n3,1.5,0\n",
    ],
)
def test_every_spelling_of_a_table_gives_the_same_graph(text):
    assert edges_of(read(text)) == WEIGHTED


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("10 2\n2 -3\n", [-3, 2, 10]),
        ("1 2\n2 9000000000000000000\n", [1, 2, 9 * 10**18]),
        ("1 2\n2 99999999999999999999\n", ["1", "2", "9" * 20]),
        ("007,7\nNA,C#\n7,NA\n", ["007", "7", "NA", "C#"]),
        ("1 2\n" * 300 + "+1 01\n", ["1", "2", "+1", "01"]),
        ("1,2\n" * 300 + "2,x\n", ["1", "2", "x"]),
        ("C# F#\n# remark\nF# null\n", ["C#", "F#", "null"]),
        ("#a #b\n#b c\n", ["#a", "#b", "c"]),
        ("source,target\n#a,b\nb,%c\n", ["#a", "b", "%c"]),
        ("1,2\n#2,3\n2,4\n", [1, 2, 4]),
        ('source,target\n5" disk,"a, ""b"""\n"x\ny",3" disk\n', ['5" disk', 'a, "b"', "x\ny", '3" disk']),
        ("caf\u00e9,b\nb,cafe\u0301\n", ["caf\u00e9", "b"]),
        ("New York\tOslo\nOslo\tSan Jose, CA\n", ["New York", "Oslo", "San Jose, CA"]),
        ("```\n1,2.0\n2,3.0\n```", [1, 2, 3]),
        ("(0, 1) (0, 2) {}\n(0, 2) (1, 2) {}\n", ["(0, 1)", "(0, 2)", "(1, 2)"]),
        ("0,1,0\n0,0,1\n0,0,0\n", [0, 1, 2]),
        ("1 .5 .2\n.5 1 .3\n.2 .3 1\n", [0, 1, 2]),
        ("i,j,x\n1,2,.5\n", [1, 2]),
        ("u,v\n1,2\n2,3\n", [1, 2, 3]),
        ("u,v\nv,w\n", ["u", "v", "w"]),
        ("a,b\nc,d\nd,e\n", list("abcde")),
        ("n1,n2\nn3,n4\nn4,n5\n", ["n1", "n2", "n3", "n4", "n5"]),
        ("gene1,gene2\nTP53,MDM2\nMDM2,ATM\n", ["TP53", "MDM2", "ATM"]),
        ("Person,Friend\nAnn,Bo\nBo,Cy\n", ["Ann", "Bo", "Cy"]),
        ("4 5\n0 1\n1 2\n2 3\n3 0\n0 2\n", [0, 1, 2, 3]),
        ("% bip unweighted\n1 1\n2 1\n", ["L1", "R1", "L2"]),
        ("1,2,3\n2,3,1\n3,1,1\n", [1, 2, 3]),
        ("0 1 1\n1 0 0\n1 0 0\n", [0, 1, 2]),
    ],
)
def test_names_stay_as_written(text, names):
    assert read(text).names.tolist() == names


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("# nothing\n", "no rows"),
        ("source,target\n", "line 1: .*no rows"),
        ("1 2\n3\n2 3\n", "line 2: the row is short"),
        ("z\na,b\nb,c\n", "line 1: the row is short"),
        ("1\n1 2\n2 3\n", "line 1: the row is short"),
        ("1 2 1\n\n2 3\n3 4 1\n", "line 3: the row is short"),
        ("1,2,1\n2,3,\n3,4,1\n", "line 2: the row has no weight"),
        (",Bo,2\nBo,Cy,1\nCy,Di,1\n", "line 1: a vertex is missing"),
        ("u,v\n#DIV/0!,2\n2,3\n3,4\n", "line 2: .*spreadsheet's error"),
        ("a,b\nb,c\nc,d,e\n", "line 3: found 3 fields"),
        ("node_1,node_2\n", "no rows"),
        ("u,v\n-,-\n" + "1,2\n" * 9, "line 2: .*is no edge"),
        ("a,,1\nb,,2\n", "which columns"),
        ("1,2\n#N/A,2\n2,3\n3,4\n", "line 2: .*spreadsheet's error"),
        ("a;b;999\nb;c;1.250\n", "line 2: '1.250' could be 1.25 or 1250"),
        ('{"nodes": [], "links": []}', "does not read this kind"),
        ("a\nb\n", "an edge needs two vertices"),
        (TABLE + "Total,,6.5\n", "line 5: a vertex is missing"),
        (TABLE.replace("1.5", "-1"), "line 3: negative weight"),
        (TABLE.replace("1.5", "NaN"), "line 3: NaN weight"),
        (TABLE.replace("1.5", "1e999"), "line 3: infinite weight"),
        (ROWS.replace("2", "n/a"), "line 1: the weight 'n/a' is not a number"),
        (TABLE + '"Di,Ann,1\n', "line 5: .*a quotation mark"),
        ("a;b;1,234\nb;c;2\n", "line 1: .*pass decimal="),
        (TABLE.replace("weight", "rank"), "pass weight='rank' or weight=False"),
        ("1 2 1082040961\n2 3 1082155839\n", "times than weights"),
        ("a likes b\n", "which columns"),
        ("Kunde,Laden\nAnn,Bo\nBo,Cy\n", "line 1: .*pass header=True or header=False"),
        (",a,b,c,d,e\na,0,1,1,1,1\nb,1,0,1,1,1\n", "must be square"),
        (b"a,b\nb,caf\xe9\n", "line 2: .*encoding='cp1252'"),
        (gzip.compress(ROWS.encode())[:-9], "cut short"),
    ],
)
def test_bad_input_names_the_file_the_line_and_the_cause(text, cause):
    with pytest.raises(ValueError, match=f"^edges.txt.*{cause}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a likes b\n", {"source": 1, "target": 3}, {("a", "b"): 1}),
        ("p,q,r,s\n1,a,5,b\n", {"source": "q", "target": "S", "weight": "r"}, {("a", "b"): 5}),
        ("1 2 -5\n", {"weight": False}, {(1, 2): 1}),
        ("a;b;1,234\n", {"decimal": ","}, {("a", "b"): 1.234}),
        ("a;b;1,234\n", {"decimal": "."}, {("a", "b"): 1234}),
        ("a:b\n", {"separator": ":"}, {("a", "b"): 1}),
        ("from,to\n", {"header": False}, {("from", "to"): 1}),
        ("Von,Nach\nAnn,Bo\n", {"header": True}, {("Ann", "Bo"): 1}),
        ("a,\u00e9\n".encode("utf-16"), {"encoding": "utf-16"}, {("a", "\u00e9"): 1}),
    ],
)
def test_options_settle_what_is_ambiguous(text, options, expected):
    assert edges_of(read(text, **options)) == expected


def test_notes_say_what_was_understood():
    notes = " ".join(read("Source,Target,Type,Weight\na,b,x,1\nb,a,x,2\na,b,x,4\nb,b,x,1\nA,b,x,0\n").notes)
    for fact in [
        "line 1 is the header",
        "by 'Weight'",
        "'Type'",
        "added up",
        "1 repeat",
        "1 self-loop",
        "weight 0",
        "'A'",
    ]:
        assert fact in notes


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_compressed_standard_input(compress, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(compress(TABLE.encode()))))
    assert edges_of(read_graph("-")) == WEIGHTED


def test_parquet_and_workbooks(tmp_path):
    pl.read_csv(TABLE.encode()).write_parquet(tmp_path / "edges.parquet")
    assert edges_of(read_graph(tmp_path / "edges.parquet")) == WEIGHTED
    pytest.importorskip("fastexcel")
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for name, last in {"Good": 2.5, "Bad": -1}.items():
            sheet = book.add_worksheet(name)
            sheet.write(1, 1, "A title")
            for row, cells in enumerate([("From", "To", "Weight"), (7, "007", 1 / 3e12), (7, 12345678901, last)], 3):
                sheet.write_row(row, 1, cells)
    expected = {("007", "7"): pytest.approx(1 / 3e12, rel=1e-12, abs=0), ("12345678901", "7"): 2.5}
    assert edges_of(read_graph(tmp_path / "book.xlsx", sheet="Good")) == expected
    with pytest.raises(ValueError, match="pass sheet="):
        read_graph(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="line 6: negative"):
        read_graph(tmp_path / "book.xlsx", sheet="Bad")


def merged(rows, weighted):
    """The rule for repeats, in plain Python."""
    arcs = Counter()
    for u, v, weight in rows:
        arcs[u, v] = arcs[u, v] + weight if weighted else 1
    symmetric = all(weight == arcs.get((v, u), weight) for (u, v), weight in arcs.items())
    return {
        (min(u, v), max(u, v)): weight if symmetric or u == v else weight + arcs.get((v, u), 0)
        for (u, v), weight in arcs.items()
    }


NAMES = st.text("ab07 ,;\"#'\u00e9", min_size=1, max_size=3).map(str.strip).filter(bool).map("x{}".format)


@given(
    st.lists(NAMES, min_size=1, max_size=6) | st.lists(st.integers(-2, 20) | st.integers(0, 2**62), min_size=1),
    st.sampled_from(",;\t "),
    st.booleans(),
    st.data(),
)
def test_listed_edges_merge_by_the_rule_in_steps_of_any_size(names, separator, weighted, data):
    vertex = st.sampled_from(names)
    rows = data.draw(st.lists(st.tuples(vertex, vertex, st.integers(1, 2)), min_size=1, max_size=25))
    frame = pl.DataFrame(rows, ["source", "target", "weight"], orient="row")[:, : 2 + weighted]
    with pytest.MonkeyPatch.context() as patch:
        for module, constant in [(edges, "_STEP"), (numbering, "_STEP"), (edges, "_WORTH_SHARING"), (tokens, "_BLOCK")]:
            patch.setattr(module, constant, data.draw(st.sampled_from([3, 40, 1000])))
        graph = read(frame.write_csv(separator=separator))
    assert edges_of(graph) == merged(rows, weighted)
    assert graph.csr.to_scipy().has_sorted_indices
    np.testing.assert_array_equal(graph.degrees, graph.to_scipy().sum(axis=1))


@given(st.lists(st.lists(st.text('ab,"\n\u00e9', max_size=40), min_size=1, max_size=4), max_size=9), st.integers(1, 99))
def test_the_tokeniser_undoes_the_csv_module_in_parts_of_any_size(rows, size):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)

    def cells(blocks):
        return [cell for block in blocks for cell in fields.as_texts(block.fields)]

    with pytest.MonkeyPatch.context() as patch, thread_limit(3):
        patch.setattr(tokens, "_BLOCK", size)
        parts = tokens.scan(Source("", text.getvalue().encode()), tokens.Dialect(","), 0, cells)
    assert [cell for part in parts for cell in part] == [cell for row in rows if any(row) for cell in row]


@given(st.lists(st.floats(1e-9, 1e9).map(str) | st.from_regex(r"\A[1-9][0-9]{0,9}(\.[0-9]{0,9})?\Z"), min_size=1))
def test_weights_are_the_nearest_floats(texts):
    graph = read("u,v,weight\n" + "".join(f"{10**7 + i},99999999,{text}\n" for i, text in enumerate(texts)))
    assert edges_of(graph) == {(10**7 + i, 99999999): float(text) for i, text in enumerate(texts)}


def test_long_decimals_round_as_in_python():
    rng = np.random.default_rng(0)
    texts = [
        f"{digits // 10**point}.{digits % 10**point:0{point}}"
        for digits, point in rng.integers([1, 1], [10**18, 22], (50_000, 2)).tolist()
    ]
    texts += ["9007199254740993", "9007199254740993.0", "4503599627370497.5", "0.1", "1.", ".5"]  # Some are ties.
    graph = read("u,v,weight\n" + "".join(f"0,{i + 1},{text}\n" for i, text in enumerate(texts)))
    assert graph.degrees[1:].tolist() == list(map(float, texts))


@pytest.mark.parametrize(
    "text", [TABLE, "\ufeff" + TABLE.replace("\n", "\r\n"), "*Edges\n1 2 3\n", "1 2\n2 x y\n1 3\n"]
)
def test_a_large_file_reads_as_a_small_one(text, tmp_path, monkeypatch):
    def outcome():
        try:
            return edges_of(read_graph(path))
        except ValueError as error:
            return str(error)

    (path := tmp_path / "edges.txt").write_bytes(text.encode())
    expected = outcome()
    monkeypatch.setattr(pages, "_LARGE", 1)
    assert outcome() == expected
    assert pickle.loads(pickle.dumps(pages.read_bytes(path))) == text.encode()


def test_only_a_sheet_called_edges_is_preferred():
    pytest.importorskip("fastexcel")

    def workbook(*names):
        with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
            for name in names:
                sheet = book.add_worksheet(name)
                sheet.write_row(0, 0, ["source", "target"])
                sheet.write_row(1, 0, [name, "x"])
        return stream.getvalue()

    graph = settled(partial(read, workbook("Network", "Ledger")), [{"sheet": "Network"}])
    assert graph.names.tolist() == ["Network", "x"]
    assert read(workbook("Ledger", "Edge list")).notes[0] == "Read the sheet 'Edge list'."
    assert read(workbook("Nodes", "Edges 2020")).names[0] == "Edges 2020"


def test_many_names_outgrow_the_first_hash_table():
    ends = np.random.default_rng(0).integers(300_000, size=(2, 120_000))
    graph = read("".join(f"v{u} v{v}\n" for u, v in ends.T))
    assert edges_of(graph) == merged([(f"v{u}", f"v{v}", 1) for u, v in ends.T], weighted=False)


PIECES = [*',,;\t  \n\n\n\r"#%', "0", "1", "2", "07", "1.5", "-1", "nan", "a", "b", "source", "target", "weight", "{}"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from([None, "matrix", "adjlist"]))
def test_any_text_ends_in_a_graph_or_a_clear_error(text, form):
    try:
        outcome = read(text, format=form).n
    except ValueError as error:
        outcome = str(error).startswith("edges.txt") and "\n" not in str(error)
    assert outcome
