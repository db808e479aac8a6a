"""The workflow for linked records: every record comes back, phi is chosen, and doubtful links are reviewed."""

import json
from itertools import combinations
from pathlib import Path

import graphs
import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

import cheeger
from cheeger import Graph, audit, cli, load_result, repair, review_queue, scan_phi, verify
from cheeger.io.saved import checksum, to_document

LINKS = [
    *((*pair, 0.9) for group in ("abcd", "efghi") for pair in combinations(group, 2)),
    ("a", "e", 0.6),
    ("b", "f", 0.7),
    ("j", "k", 0.01),
    *[("l", "m", 0.9), ("m", "n", 0.9), ("l", "n", 0.02)],
]
MATCHES = pl.DataFrame(LINKS, ["unique_id_l", "unique_id_r", "match_probability"], orient="row")
CLUSTERS = ["alone"] + ["merged"] * 9 + ["faint"] * 2 + ["firm"] * 3 + [None]
ENTITIES = pl.DataFrame({"unique_id": [*"yabcdefghijklmnz"], "cluster_id": CLUSTERS})


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MATCHES.write_csv("matches.csv")
    ENTITIES.write_csv("entities.csv")
    return lambda line: cli.run(line.replace("BOTH", "matches.csv entities.csv").split())


@pytest.mark.parametrize("job", [audit, repair])
@pytest.mark.parametrize("level", [None, 0.2])
def test_every_record_comes_back_and_is_verified(job, level):
    result = job(MATCHES, ENTITIES, level)
    found = dict(result.to_polars().select("vertex", "cluster_name").rows())
    assert list(found) == [*Graph(MATCHES).names, "y", "z"]
    assert (found["y"], found["z"], found["j"]) == ("alone", None, "faint")
    document = to_document(result)
    for graph in (MATCHES, MATCHES.reverse(), result.graph):
        assert verify(graph, document)
        assert load_result(document, graph).to_dict() == result.to_dict()
    assert not verify(MATCHES.head(-1), document)
    assert not verify(Graph.from_edges([*LINKS, ("y", "z", 1)]), document)


@pytest.mark.parametrize(
    ("linked", "listed", "names"),
    [
        ([1, 2], [1, 2, 3], [1, 2, 3]),
        ([1, 2], ["1", "2", "3"], [1, 2, 3]),
        ([1, 2], ["1", "2", "x3"], ["1", "2", "x3"]),
        (["1", "b"], ["1", "b", "3"], ["1", "b", "3"]),
    ],
)
def test_the_ids_that_come_back_are_of_one_type(linked, listed, names):
    graph = Graph.from_edges([linked])
    result = audit(graph, dict(zip(listed, "aab", strict=True)))
    assert result.to_polars()["vertex"].to_list() == names
    assert load_result(to_document(result), graph).graph.names.tolist() == names


def test_a_member_without_links_must_be_asked_for():
    firm = MATCHES.filter(pl.col("match_probability") > 0.5)
    with pytest.raises(ValueError, match=r"2 unknown vertices: 'j', 'k'; .* partial=True"):
        audit(firm, ENTITIES)
    checked = audit(firm, ENTITIES, 0.01, partial=True)
    assert verify(firm, checked)
    assert review_queue(checked).to_polars().select("reason", "source", "target", "weight").rows() == [
        ("no link", "k", "j", 0)
    ]
    mended = repair(firm, ENTITIES, 0.01, partial=True).to_dict()
    assert (len(mended), mended["j"] != mended["k"]) == (16, True)


def test_the_queue_has_the_links_that_matter_worst_first():
    queue = review_queue(audit(MATCHES, ENTITIES, 0.2))
    assert queue.to_polars().select("rank", "cluster_name", "reason", "source", "target", "weight").rows() == [
        (1, "faint", "faint link", "j", "k", 0.01),
        (2, "merged", "weak cut", "b", "f", 0.7),
        (2, "merged", "weak cut", "a", "e", 0.6),
    ]
    assert queue.to_pandas()["side_size"].tolist() == [1, 4, 4]
    assert repr(queue).startswith("In doubt: 2 of 4 clusters, with 3 links to check.")
    assert review_queue(audit(MATCHES, ENTITIES), 0).to_polars()["reason"].to_list() == ["splitting cut"] * 2
    empty = review_queue(audit(MATCHES, ENTITIES, 0.01), 0)
    assert (empty.to_polars().columns, len(empty.to_pandas())) == (queue.to_polars().columns, 0)
    undecided = review_queue(audit(graphs.cycle(40), [0] * 40, 0.04, effort=0))
    assert undecided.to_polars()["reason"].to_list() == ["undecided cut"] * 2


@pytest.mark.parametrize("seed", range(25))
def test_the_queue_lists_exactly_the_doubtful_links(seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((30, 30)) * (rng.random((30, 30)) < 0.35))
    matrix, labels = upper + upper.T, rng.integers(-1, 4, 30)
    result = audit(matrix, labels, 0.15)
    inner = matrix * ((labels[:, None] == labels) & (labels >= 0))
    firm, joined = (connected_components(sp.csr_array(kept))[1] for kept in (inner >= 0.5, inner > 0))
    side = result.brackets.side & np.append(result.status != "certified", False)[result.labels]
    doubtful = np.triu(inner > 0) & ((firm[:, None] != firm) | (side[:, None] != side))
    rows = review_queue(result).to_polars()
    links = rows.filter(pl.col("reason") != "no link").select("source", "target", "weight").rows()
    assert sorted((min(u, v), max(u, v), w) for u, v, w in links) == [
        (u, v, inner[u, v]) for u, v in np.argwhere(doubtful)
    ]
    gaps = rows.filter(reason="no link").select("source", "target").rows()
    assert len(gaps) == len(set(joined[labels >= 0])) - result.k
    assert all(labels[u] == labels[v] and joined[u] != joined[v] for u, v in gaps)
    assert (rows["inside_upper"] * rows["weakest_link"]).is_sorted()


@pytest.mark.parametrize("seed", range(6))
def test_a_scan_foretells_each_repair(seed):
    rng = np.random.default_rng(seed)
    parts = [graphs.random_graph(rng, int(size), decades=1) for size in rng.integers(2, 30, 12)]
    matrix = sp.block_diag(parts, format="csr")
    labels = np.sort(rng.integers(-1, 14, matrix.shape[0])) if seed % 2 else connected_components(matrix)[1]
    options = {"keep_degrees": seed == 3, "min_side": 0.2 * (seed == 4)}
    edges = sp.triu(matrix).tocoo()
    rows = scan_phi(matrix, labels, [0.5, 0.001, 0.2], **options).to_polars().rows()
    assert [row[0] for row in rows] == [0.001, 0.2, 0.5]
    for phi, split, clusters, _, weight, _ in rows:
        result = repair(matrix, labels, phi, **options)
        cut = (labels[edges.row] == labels[edges.col]) & (result.labels[edges.row] != result.labels[edges.col])
        assert (split, clusters) == (result.details["changes"]["split_clusters"], result.k)
        assert weight == pytest.approx(edges.data[cut].sum())
    assert weight > 0


def test_a_scan_is_drawn():
    found = scan_phi(MATCHES, ENTITIES, [0.05, 0.2])
    share = 1.3 / MATCHES["match_probability"].sum()
    np.testing.assert_allclose(found.to_pandas(), [[0.05, 0, 4, 0, 0, 0], [0.2, 1, 5, 4, 1.3, share]])
    figure = pytest.importorskip("matplotlib.figure").Figure()
    cheeger.plot.scan(found, figure.subplots())
    np.testing.assert_allclose([ax.lines[0].get_ydata() for ax in figure.axes], [[0, 1], [0, 100 * share]])


@pytest.mark.parametrize("link", [0.02, 0.005, 0, None, "0.01", -1])
def test_a_false_weakest_link_is_rejected(link):
    document = to_document(audit(MATCHES, ENTITIES))
    assert [cluster["weakest_link"] for cluster in document["clusters"]] == [None, 0.01, 0.9, 0.7]
    document["clusters"][1]["weakest_link"] = link
    document["checksum"] = checksum(document)
    assert verify(MATCHES, document).problems == ["cluster faint: its weakest link is not as saved"]


def test_the_whole_job_on_the_command_line(run):
    assert run("scan BOTH --phi 0.05,0.2 -o scan.csv --plot scan.png") == 0
    assert pl.read_csv("scan.csv")["split_clusters"].to_list() == [0, 1]
    assert Path("scan.png").read_bytes().startswith(b"\x89PNG")
    assert run("scan BOTH -o scan.json") == 0
    assert json.loads(Path("scan.json").read_text())["clusters"] == [4] * 4 + [5] * 4

    assert run("audit BOTH --threshold 0.2 --review queue.csv -o audited.csv") == 1
    assert pl.read_csv("queue.csv").equals(review_queue(audit(MATCHES, ENTITIES, 0.2)).to_polars())
    assert [run(f"audit BOTH --threshold 0.05 {gate}") for gate in ("", "--min-link 0.01", "--min-link 0.5")] == [
        0,
        0,
        1,
    ]

    assert run("repair BOTH --phi 0.2 -o repaired.csv --save repaired.json --review left.parquet") == 0
    assert pl.read_parquet("left.parquet")["cluster_name"].to_list() == ["faint"]
    for name in ("audited.csv", "repaired.csv"):
        assert sorted(pl.read_csv(name)["vertex"]) == sorted(ENTITIES["unique_id"])
    assert run("verify matches.csv repaired.json") == run("audit matches.csv repaired.csv --threshold 0.2") == 0


def test_historical_figures_are_linked_well(shared):
    matrix = sp.triu(sp.load_npz(shared / "graphs" / "linkage-historical50k.npz")).tocoo()
    truth = np.load(shared / "graphs" / "linkage-historical50k.labels.npy")
    matches = pl.DataFrame({"source": matrix.row, "target": matrix.col, "weight": matrix.data})
    matches = matches.filter(pl.col("weight") >= 0.5)
    entities = dict(enumerate(connected_components(matrix.tocsr() >= 0.5, directed=False)[1].tolist()))
    result = repair(matches, entities, 0.2)
    assert result.graph.n == 50_578
    assert cheeger.compare(result.graph, result, truth[result.graph.names]).pairwise_f1 >= 0.84
