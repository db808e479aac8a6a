"""Tables are read as their authors meant them, or refused with an option that gives the right graph."""

import io
import shlex
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from listing import edges_of, read, remedies, settled

import cheeger
from cheeger import Graph, cli, read_graph

TABLES = Path(__file__).parent / "data" / "tables"
TREES = ["ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "oak"]
PAIRS = [*combinations(range(4), 2), *combinations(range(4, 8), 2), (3, 4)]  # Two cliques and a bridge.
SIMILARITIES = {"weights_are": "similarities"}
DISTANCES = {"weights_are": "distances"}
EVALUES = {"weights_are": "evalues"}
UNWEIGHTED = {"weight": False}


def barbell(names=TREES, inside=1, bridge=1):
    return {tuple(sorted((names[u], names[v]))): bridge if (u, v) == (3, 4) else inside for u, v in PAIRS}


PLAIN = barbell()
WEIGHTED = barbell(inside=5)
NUMBERED = barbell(range(11, 19))
NUMBERED_WEIGHTED = barbell(range(11, 19), 5)
CONVERTED = barbell(inside=0.5, bridge=0.025)
LOGARITHMS = barbell(inside=80, bridge=-np.log10(2e-3))


def table(header, row):
    """Write the barbell: names a and b, numbers u and v, weight w, distance d, E-value e, row number i and time t."""
    lines = [header] if header else []
    for i, (u, v) in enumerate(PAIRS):
        w, d, e = (1, 40, 2e-3) if (u, v) == (3, 4) else (5, 2, 1e-80)
        fields = {"a": TREES[u], "b": TREES[v], "u": u + 11, "v": v + 11, "w": w, "d": d, "e": e, "i": i + 1}
        lines.append(row.format(**fields, t=1_600_000_000 + 20 * i, x=(7 * i) % 13 + 100))
    return "\n".join(lines) + "\n"


def ends(source, target):
    return {"source": source, "target": target}


# A header, a row, the answers to the questions that must be asked, and the right graph.
TITLED = [
    ("source,target,paid", "{a},{b},{w}", [{"weight": "paid"}], WEIGHTED),
    ("source,target,paid", "{a},{b},{x}", [UNWEIGHTED], PLAIN),
    ("source,target,edge_id,createdDate,year", "{a},{b},{x},{t},1999", [], PLAIN),
    ("SOURCEID,TARGETID,EDGEID", "{u},{v},{x}", [], NUMBERED),
    ("id,gene_a,gene_b,score", "{x},{a},{b},{w}", [], WEIGHTED),
    ("pmid,year,Author1,Author2", "{x},2001,{a},{b}", [UNWEIGHTED], PLAIN),
    ("id,person,friend", "{x},{a},{b}", [], PLAIN),
    ("order_id,payer,payee", "{x},{u},{v}", [ends("payer", "payee")], NUMBERED),
    ("order_id,user_id,friend_id", "{x},{u},{v}", [ends("user_id", "friend_id"), {"bipartite": False}], NUMBERED),
    ("source_label,target_label", "{a},{b}", [], PLAIN),
    ("time,who,whom", "{t},{u},{v}", [{"bipartite": False}], NUMBERED),
    ("who,whom,minutes", "{a},{b},{w}", [{"weight": "minutes"}], WEIGHTED),
    ("head,relation,tail", "{a},likes,{b}", [], PLAIN),
    ("employee,manager,start,end", "{a},{b},2001,2005", [ends("employee", "manager")], PLAIN),
    ("from,to,boss,aide", "2001-01-01,2005-01-01,{a},{b}", [ends("boss", "aide")], PLAIN),
    ("x,y,person,friend", "0.5,1.5,{a},{b}", [], PLAIN),
    ("name_l,name_r,id_l,id_r", "{a},{b},{u},{v}", [], NUMBERED),
    ("source,target,source_type,target_type", "{a},{b},tree,tree", [], PLAIN),
    ("source,target,score,count", "{a},{b},{x},{w}", [{"weight": "count"}], WEIGHTED),
    ("source,target,count,weight", "{a},{b},{x},{w}", [], WEIGHTED),
    ("Unnamed: 0,from,to", "{i},{a},{b}", [], PLAIN),
    ("X,from,to", "{i},{u},{v}", [], NUMBERED),
    ("V1,V2,V3", "{u},{v},{w}", [], NUMBERED_WEIGHTED),
    ("column_1,column_2,column_3", "{a},pp,{b}", [], PLAIN),
    ("level_0,level_1,0", "{a},{b},{w}", [], WEIGHTED),
    ("Var1,Var2,Freq", "{a},{b},{w}", [], WEIGHTED),
    ("source,target,distance", "{a},{b},{d}", [DISTANCES], CONVERTED),
    ("from,to,Length (km)", "{a},{b},{d}", [UNWEIGHTED], PLAIN),
    ("from,to,hamming_dist", "{a},{b},{w}", [SIMILARITIES], WEIGHTED),
    ("from,to,dissimilarity", "{a},{b},{d}", [DISTANCES], CONVERTED),
    ("gene1,gene2,p.value", "{a},{b},{e}", [EVALUES], LOGARITHMS),
    ("query,hit,score", "{a},{b},{e}", [EVALUES], LOGARITHMS),
    ("qseqid,sseqid,pident,length,evalue,bitscore", "{a},{b},99.5,{x},{e},{w}", [], WEIGHTED),
]
TEXTS = [
    ('"","V1","V2"', '"{i}",{u},{v}', [], NUMBERED),
    ('"from" "to"', '"{x}" {u} {v}', [], NUMBERED),
    (",0,1", "{x},{u},{v}", [], NUMBERED),
    (",,0", "{a},{b},{w}", [], WEIGHTED),
    ("0,1", "{a},{b}", [], PLAIN),
    ("0,1", "{u},{v}", [{"header": True}], NUMBERED),
    ("0,1,2", "{u},{v},{w}", [{"header": True}], NUMBERED_WEIGHTED),
    ("source,target", "{a},{b},{w}", [], WEIGHTED),
    ("#source,target,weight", "{a},{b},{w}", [], WEIGHTED),
    ("# weight,target,source", "{w},{v},{u}", [], NUMBERED_WEIGHTED),
    ("#node1\tnode2\tcoexpression\tcombined_score", "{a}\t{b}\t0.1\t{w}", [], WEIGHTED),
    ("#\tfrom\tto", "{i}\t{u}\t{v}", [], NUMBERED),
    ("# city neighbour distance", "{a} {b} {d}", [DISTANCES], CONVERTED),
    ("% u v km", "{a} {b} {d}", [DISTANCES], CONVERTED),
    ("regulator,effect,regulated", "{a},activates,{b}", [{"header": True}], PLAIN),
    ("Gene Kelly,Gene Wilder", "{a},{b}", [{"header": False}], PLAIN | {("Gene Kelly", "Gene Wilder"): 1}),
    ("2020 survey of trees\nfrom to", "{a} {b}", [], PLAIN),
    (
        "# Fields: query id, subject id, evalue\n# 13 hits found",
        "{a}\t{b}\t0.01",
        [EVALUES],
        barbell(inside=2, bridge=2),
    ),
    ("Kunde;Lieferant", "{a};{b}", [{"header": True}], PLAIN),
    ("Madrid,Geneva", "{a},{b}", [{"header": False}], PLAIN | {("Geneva", "Madrid"): 1}),
    ("Madrid,Geneva", "{a},{b}\nGeneva,oak", [], PLAIN | {("Geneva", "Madrid"): 1, ("Geneva", "oak"): 1}),
    ("", "{i},{a},{b}", [], PLAIN),
    ("", "{i} {u} {v}", [ends(2, 3)], NUMBERED),
    ("", "{i} {u} {v} {w}", [ends(2, 3)], NUMBERED_WEIGHTED),
    ("", "{t} {u} {v}", [ends(2, 3)], NUMBERED),
    ("", "2020-01-01,{a},{b}", [], PLAIN),
    ("", "{a} pp {b}", [], PLAIN),
    ("", "{u}\tpp\t{v}", [], NUMBERED),
    ("", "{u} 1 {v}", [ends(1, 3), UNWEIGHTED], NUMBERED),
    ("", "knows,{a},{b}", [], PLAIN),
    ("", "{a},{b},friend", [], PLAIN),
    ("", "{a},{w},{b}", [{"weight": 2}], WEIGHTED),
    ("", "{u} {v} {w} {t}", [], NUMBERED_WEIGHTED),
    ("", "{u} {v} {t}", [UNWEIGHTED], NUMBERED),
    ("", "{a} {b} 1999", [UNWEIGHTED], PLAIN),
    ("", "{a} {b} {i}", [UNWEIGHTED], PLAIN),
    ("", "{a} {b} {w} {x}", [{"weight": 3}], WEIGHTED),
    ("", "{a}\t{b}\t{e}", [EVALUES], LOGARITHMS),
    ("", "{a}\t{b}\t98.5\t{x}\t3\t0\t1\t{x}\t1\t{x}\t{e}\t{w}", [{"weight": 12}], WEIGHTED),
    ("", "{a}\t{b}\t98.5\t{x}\t3\t0\t1\t{x}\t1\t{x}\t{e}\t{w}", [{"weight": 11}, EVALUES], LOGARITHMS),
    ("", "sp|{a}|x sp|{b}|x {w}", [], barbell([f"sp|{name}|x" for name in TREES], 5)),
]


@pytest.mark.parametrize(("header", "row", "answers", "expected"), TITLED + TEXTS)
def test_text_is_read_on_evidence_or_by_the_remedy(header, row, answers, expected):
    assert edges_of(settled(partial(read, table(header, row)), answers)) == pytest.approx(expected)


@pytest.mark.parametrize(("header", "row", "answers", "expected"), TITLED)
def test_frames_and_parquet_follow_the_same_rule(header, row, answers, expected):
    frame = pl.read_csv(table(header, row).encode())
    frame.write_parquet(stored := io.BytesIO())
    for call in (partial(Graph, frame), partial(Graph, frame.to_pandas()), partial(read, stored.getvalue())):
        assert edges_of(settled(call, answers)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "answers", "expected"),
    [
        ("biogrid.tab2.txt", [ends("Official Symbol Interactor A", "Official Symbol Interactor B")], PLAIN),
        ("biogrid.tab2.txt", [ends("Entrez Gene Interactor A", "Entrez Gene Interactor B")], NUMBERED),
        ("r_rownum_V1V2.csv", [], PLAIN),
        ("net_int.sif", [], barbell(range(101, 109))),
        ("net_tab.sif", [], PLAIN),
        ("evalue_header.tsv", [EVALUES], LOGARITHMS),
        ("pandas_noindex_01.csv", [], WEIGHTED),
        ("tuple.adjlist", [], barbell([f"({i // 4}, {i % 4})" for i in range(8)])),
        ("gephi_adjlist.csv", [{"format": "adjlist"}], PLAIN),
        ("upper_na.csv", [], WEIGHTED),
        ("r_matrix_V.csv", [], barbell(range(1, 9), 5)),
        ("corr.csv", [{"weights_are": "correlations"}], {pair: 0.8 for pair in PLAIN if pair != ("elm", "fir")}),
        ("linklist.net", [], barbell(range(1, 9))),
    ],
)
def test_files_from_other_programs(name, answers, expected):
    assert edges_of(settled(partial(read_graph, TABLES / name), answers)) == pytest.approx(expected)


def test_converted_evalues_and_correlations_give_the_two_groups():
    for name, meaning in [("evalue_header.tsv", "evalues"), ("corr.csv", "correlations")]:
        result = cheeger.partition(read_graph(TABLES / name, weights_are=meaning), 2)
        assert sorted(map(sorted, result.to_sets())) == [TREES[:4], TREES[4:]]


def test_a_splink_record_is_its_dataset_and_its_id():
    paths = TABLES / "splink_link.csv", TABLES / "splink_link_clusters.csv"
    for edges, labels in [(read_graph(paths[0]), paths[1]), map(pl.read_csv, paths), map(pd.read_csv, paths)]:
        result = cheeger.audit(edges, labels, 0.1)
        assert (result.graph.n, result.sizes.tolist(), result.outside.tolist()) == (8, [2] * 4, [0] * 4)
        assert set(result.members(0)) == {"crm-__-0", "shop-__-1"}


def test_splink_with_an_id_column_of_the_users_own():
    edges, labels = (
        pl.read_csv((TABLES / name).read_bytes().replace(b"unique_id", b"rec_id"))
        for name in ("splink_link.csv", "splink_link_clusters.csv")
    )
    assert cheeger.audit(edges.with_columns(city_l=0, city_r=0), labels).sizes.tolist() == [2] * 4


@pytest.mark.parametrize(
    ("header", "row"),
    [("x,y", "0.{i}5,{x}.5"), ("", "{i} {a}{i} {w}"), ("SUID,name,shared name", "{x},{a} (pp) {b},{a} (pp) {b}")],
)
def test_a_table_of_something_else_is_not_read(header, row):
    with pytest.raises(ValueError, match="cannot tell which columns"):
        read(table(header, row))


def test_ids_that_may_need_another_column_are_asked_about():
    text = "shop_a,id_a,shop_b,id_b\nnorth,1,south,1\nnorth,2,south,1\n"
    graph = settled(partial(read, text), [ends("shop_a,id_a", "shop_b,id_b")])
    assert edges_of(graph) == {("north-__-1", "south-__-1"): 1, ("north-__-2", "south-__-1"): 1}
    assert edges_of(read(text, source=["shop_a", 2], target=(3, "id_b"))) == edges_of(graph)


def test_two_kinds_of_vertex():
    graph = settled(partial(read_graph, TABLES / "user_item.csv"), [{"bipartite": True}])
    assert (graph.n, graph.m, edges_of(graph)["movieId:3", "userId:1"]) == (8, 8, 4)
    assert edges_of(read("user,item\n1,101\n2,101\n")) == {(1, 101): 1, (2, 101): 1}
    assert edges_of(read("1 1\n2 1\n", bipartite=True)) == {("L1", "R1"): 1, ("L2", "R1"): 1}


def test_a_rectangular_matrix_has_two_kinds_of_vertex():
    visits = pd.DataFrame([[1, 0, 2], [0, 3, 4]], index=["bee", "fly"], columns=["iris", "lily", "rose"])
    expected = {("bee", "iris"): 1, ("bee", "rose"): 2, ("fly", "lily"): 3, ("fly", "rose"): 4}
    for call in partial(Graph, visits), partial(read, visits.to_csv()), partial(read, visits.to_parquet()):
        assert edges_of(settled(call, [{"bipartite": True}])) == expected
    matrix = visits.to_numpy()
    assert edges_of(Graph(matrix, bipartite=True, names=[*visits.index, *visits.columns])) == expected
    assert edges_of(Graph(matrix, bipartite=True, symmetrize="min"))["L1", "R2"] == 4
    text = "%%MatrixMarket matrix coordinate real general\n2 3 2\n1 3 2\n2 1 5\n"
    assert edges_of(settled(partial(read, text), [{"bipartite": True}])) == {("L1", "R3"): 2, ("L2", "R1"): 5}


MATRIX = Graph.from_edges([(*pair, weight) for pair, weight in WEIGHTED.items()], names=TREES).to_scipy().toarray()


@pytest.mark.parametrize(
    ("index", "columns", "names"),
    [
        (range(101, 109), [f"X{i}" for i in range(101, 109)], range(101, 109)),
        ([f"{name}-1" for name in TREES], [f"{name}.1" for name in TREES], [f"{name}-1" for name in TREES]),
        (TREES, [f"V{i}" for i in range(1, 9)], TREES),
        (range(1, 9), TREES, TREES),
        (range(8), TREES, TREES),
        (range(8), range(8), range(8)),
    ],
)
@pytest.mark.parametrize("triangle", [False, True])
def test_matrices_with_titles_from_r_and_pandas(index, columns, names, triangle):
    frame = pd.DataFrame(np.where(np.tri(8) * triangle, np.nan, MATRIX), index, columns)
    for graph in Graph(frame), read(frame.to_csv(na_rep="NA")), read(frame.to_csv(sep="\t", index_label="id")):
        assert edges_of(graph) == barbell(list(names), 5)


def test_a_matrix_of_distances_is_asked_about():
    places = np.array([0, 1, 3, 20, 22])
    frame = pd.DataFrame(abs(places[:, None] - places), TREES[:5], TREES[:5])
    for call in partial(Graph, frame), partial(read, frame.to_csv()):
        assert edges_of(settled(call, [DISTANCES]))["ash", "elm"] == 1 / 20
        assert edges_of(settled(call, [SIMILARITIES]))["ash", "elm"] == 20


def test_conversions_keep_the_closest_repeat_and_drop_loops():
    hits = "query,subject,evalue\na,a,0\na,b,1e-5\nb,a,1e-7\nb,c,0.0\nc,d,3\n"
    assert edges_of(read(hits, **EVALUES)) == {("a", "b"): 7, ("b", "c"): 200}
    assert edges_of(read("a b 0\nb c 4\nc b 8\nc d 2\n", **DISTANCES)) == {
        ("a", "b"): 0.5,
        ("b", "c"): 0.25,
        ("c", "d"): 0.5,
    }
    assert edges_of(Graph([[1, -0.5, 0.2], [-0.5, 1, 0], [0.2, 0, 1]], weights_are="correlations")) == {(0, 2): 0.2}
    with pytest.raises(ValueError, match="needs numbers on the edges"):
        read("a b\n", **DISTANCES)
    with pytest.raises(ValueError, match="smaller is closer"):
        read(hits, weight="evalue")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n".join(" ".join(str(11 + pair[side]) for pair in PAIRS) for side in (0, 1)), NUMBERED),
        (pd.DataFrame(np.array(PAIRS).T + 11).to_csv(), NUMBERED),
        (pd.read_csv(TABLES / "base.csv").T.to_csv(header=False), WEIGHTED),
        (pd.read_csv(TABLES / "base.csv").T.to_csv(), WEIGHTED),
    ],
)
def test_edges_in_rows(text, expected):
    assert edges_of(settled(partial(read, text), [{"format": "transposed"}])) == expected


def test_stored_indexes_are_neither_ends_nor_weights():
    frame = pd.DataFrame(PAIRS, columns=["u", "v"]).sample(frac=1, random_state=0)
    dask = frame.rename_axis("__null_dask_index__")
    for stored in frame, dask, frame.rename_axis("row"), frame.set_index("u"), frame.set_index(["u", "v"]):
        assert edges_of(read(stored.to_parquet())) == edges_of(Graph(stored)) == barbell(range(8))
    stacked = pd.DataFrame(MATRIX, TREES, TREES).stack().to_frame("weight")
    assert edges_of(read(stacked.to_parquet())) == edges_of(read(stacked.to_csv())) == WEIGHTED
    assert edges_of(Graph(stacked)) == WEIGHTED


@pytest.mark.parametrize(
    "call",
    [
        partial(read_graph, TABLES / "float_ids.csv"),
        partial(read, "source,target\n1.23457E+11,1.23458E+11\n"),
        partial(Graph, pd.read_csv(TABLES / "float_ids.csv")),
        partial(Graph, pl.DataFrame({"u": [2**24 + 1], "v": [3]}).cast(pl.Float32)),
    ],
)
def test_rounded_ids_are_refused(call):
    with pytest.raises(ValueError, match=r"(line 2|row 0).*rounded to a float"):
        call()


def test_unusual_but_valid_tables():
    assert read("source,target\nx^2,y\ny,z\n").names.tolist() == ["x^2", "y", "z"]
    assert read('source,target,geometry\na,b,"' + "1 2,\n" * 400_000 + '"\nb,c,x\n').m == 2
    assert read("from,to\n1e+05,99999\n100000,3\n").names.tolist() == [3, 99999, 100000]
    wide = pl.read_csv(b"source,target\n18446744073709551615,2\n2,3\n")
    assert wide["source"].dtype == pl.Int128
    labels = pl.DataFrame({"vertex": wide["source"].append(pl.Series([3], dtype=pl.Int128)), "cluster": [0, 0, 1]})
    wide = pl.read_csv(b"source,target\n18446744073709551615,2\n2,3\n")
    assert cheeger.audit(wide, labels).to_dict() == {2**64 - 1: 0, 2: 0, 3: 1}


def test_a_printed_result_names_its_columns():
    frame = pl.read_csv(table("gene_a,gene_b,note,score", "{a},{b},x,{w}").encode())
    labels = pl.DataFrame({"gene": TREES, "module": [0] * 4 + [1] * 4})
    for printed in Graph(frame), cheeger.partition(frame, 2), cheeger.audit(frame, labels):
        assert "columns 'gene_a' and 'gene_b', weighted by 'score'" in repr(printed)
    assert "column 'module', for the vertices in column 'gene'" in repr(printed)


def test_a_question_shows_the_first_rows():
    with pytest.raises(ValueError, match=r"The table begins \[who, whom, minutes\] \[ash, birch, 5\]") as refusal:
        read(table("who,whom,minutes", "{a},{b},{w}"))
    assert remedies(refusal.value) == [{"weight": "minutes"}, UNWEIGHTED]


@pytest.mark.parametrize(
    ("line", "remedy", "outcome"),
    [
        ("info user_item.csv", "--bipartite", "8 vertices, 8 edges"),
        ("info user_item.csv", "--no-bipartite", "4 vertices, 4 edges"),
        ("info corr.csv", "--weights-are 'correlations'", "8 vertices, 12 edges"),
        ("info evalue_header.tsv", "--weights-are 'evalues'", "from 2.69897 to 80"),
        ("info gephi_adjlist.csv", "--format 'adjlist'", "8 vertices, 13 edges"),
        (
            "info biogrid.tab2.txt",
            "--source 'Entrez Gene Interactor A' --target 'Entrez Gene Interactor B'",
            "13 edges",
        ),
        ("audit base.csv seurat_meta.csv", "--cluster 'seurat_clusters'", "Each of the 2 clusters"),
        ("audit splink_dedupe.csv splink_dedupe_clusters.csv", "--cluster 'cluster_id'", "0.0246"),
    ],
)
def test_the_command_line_suggests_options_that_work(line, remedy, outcome, capfd, monkeypatch):
    monkeypatch.chdir(TABLES)
    assert cli.run(line.split()) == 2
    assert remedy in capfd.readouterr().err
    assert cli.run([*line.split(), *shlex.split(remedy)]) == 0
    assert outcome in capfd.readouterr().out
