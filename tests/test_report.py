"""What `write_report` puts into the page. test_report_browser.py uses the page."""

import html
import re
import sys
from pathlib import Path

import graphs
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from cheeger import Graph, audit, cli, decompose, partition, read_graph, write_report
from cheeger.report.drawings import drawings
from cheeger.report.findings import findings
from cheeger.report.lists import heaviest_lists, name_order

EXAMPLE = Path(__file__).parents[1] / "examples" / "les-miserables.csv"
TWO_CLIQUES = graphs.barbell(6)
HALVES = [0] * 6 + [1] * 6


def test_the_page_stands_alone_and_needs_no_matplotlib(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    write_report(audit(TWO_CLIQUES, [0] * 12, 0.2), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert '<div class="opening bad"><h1>The one cluster is weak: ' in page
    assert not re.search(r"https?:|<link|<img|url\(", page)


@pytest.mark.parametrize(
    ("make", "tone", "headline"),
    [
        (lambda: audit(TWO_CLIQUES, HALVES), "good", "Both clusters are sound: "),
        (lambda: audit(TWO_CLIQUES, HALVES, 0.2), "good", "Both clusters are certified: "),
        (lambda: audit(TWO_CLIQUES, [0] * 12), "bad", "The one cluster splits: "),
        (lambda: audit(graphs.path(4), [0, 1, 1, 0]), "bad", "1 of 2 clusters is disconnected: "),
        (lambda: audit(graphs.clique(6), [0] * 6), "plain", "There is only one cluster."),
        (lambda: audit(TWO_CLIQUES, HALVES, certify=False), "doubtful", "Certificates were skipped"),
        (lambda: audit(TWO_CLIQUES, [-1] * 12), "doubtful", "There are no clusters"),
        (lambda: audit(TWO_CLIQUES, [0] * 6 + [-1] * 6), "doubtful", "6 of 12 vertices are unassigned."),
        (lambda: audit(graphs.clique(12), np.arange(12) // 2, 0.5), "doubtful", "Most of the edges' weight, 91%, "),
        (
            lambda: audit(graphs.cycle(2716), np.arange(2716), 0.5),
            "doubtful",
            "Nothing is grouped: all 2,716 clusters are single vertices.",
        ),
        (
            lambda: audit(graphs.chain([graphs.clique(120), graphs.path(2716)]), [0] * 120 + [*range(1, 2717)], 0.3),
            "doubtful",
            "2,716 of 2,717 clusters are only single vertices.",
        ),
        (lambda: decompose(graphs.clique(9), 0.9, keep_degrees=True), "doubtful", ""),
        # Records that match nothing are no fault.
        (
            lambda: audit(sp.block_diag([TWO_CLIQUES, sp.csr_array((5, 5))]), [*HALVES, 2, 3, 4, 5, 6], 0.2),
            "good",
            "Both clusters of several vertices are certified: ",
        ),
    ],
)
def test_the_headline_is_green_only_if_nothing_is_in_doubt(make, tone, headline, tmp_path):
    write_report(make(), tmp_path / "report.html")
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    assert f'<div class="opening {tone}"><h1>{headline}' in page


def test_a_certified_pair_does_not_hide_its_faint_link():
    result = audit(Graph.from_edges([("a", "b", 0.9), ("c", "d", 0.01)]), [0, 0, 1, 1], 0.5)
    assert findings(result)[-1] == ("plain", "The weakest link that a cluster hangs on has weight 0.01.")


def test_the_page_names_its_input_but_not_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def title():
        return re.search("<title>(.*): cluster report</title>", Path("page.html").read_text("utf-8"))[1]

    result = partition(read_graph(EXAMPLE))
    write_report(result, "page.html", title="<b>Paris</b>")
    assert title() == "&lt;b&gt;Paris&lt;/b&gt;"
    write_report(result, "page.html")
    assert title() == "les-miserables.csv"
    assert cli.run(["partition", str(EXAMPLE), "-o", "labels.csv"]) == 0
    assert cli.run(["audit", str(EXAMPLE), str(tmp_path / "labels.csv"), "--report", "page.html"]) == 0
    assert title() == "les-miserables.csv with labels.csv"
    assert cli.run(["hierarchy", str(EXAMPLE), "--report", "page.html"]) == 0
    assert title() == "les-miserables.csv"
    assert "of a hierarchy with" in Path("page.html").read_text("utf-8")


def test_anything_but_a_result_is_refused_and_the_old_page_stays(tmp_path):
    (tmp_path / "report.html").write_text("old")
    with pytest.raises(TypeError, match="needs a Clustering or a Hierarchy, got list"):
        write_report([0, 1], tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text() == "old"


@pytest.mark.parametrize(
    "names",
    [
        [-10, -2, 9, 10, 1234],
        ["-10", "-2", "0.25", "0.5", "9", "10", "1e3"],
        ["3", "3.1", "3.2", "3.10", "10"],
        ["9007199254740992", "9007199254740993", "10000000000000000"],
        ["cell 9", "Cell 10", "Émile", "Zoe"],
    ],
)
def test_numeric_names_sort_as_numbers(names):
    backwards = np.array(names[::-1])
    assert backwards[name_order(backwards)].tolist() == names


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 9))), st.integers(4, 20))
def test_lists_keep_their_heaviest_items_within_the_budget(items, budget):
    clusters, weights = np.array(items, int).reshape(-1, 2).T
    lists = heaviest_lists(clusters, 4, weights, budget)
    whole = [sorted(weights[clusters == i].tolist(), reverse=True) for i in range(4)]
    longest = max(length for length in range(21) if sum(len(one[:length]) for one in whole) <= budget)
    assert [part.tolist() for part in np.split(lists["weights"], lists["starts"][1:-1])] == [x[:longest] for x in whole]
    assert lists["totals"].tolist() == list(map(len, whole))


@pytest.mark.parametrize(
    "matrix",
    [
        graphs.barbell(60),
        graphs.grid(30, 20),
        graphs.star(500),
        graphs.reweighted(graphs.expander(400), 12),
        sp.block_diag([graphs.path(2)] * 200 + [graphs.cycle(300), sp.csr_array((100, 100))], format="csr"),
    ],
    ids=["barbell", "grid", "star", "weighted", "crumbs"],
)
@pytest.mark.parametrize("k", [1, 3])
def test_a_drawing_is_a_small_true_picture_of_its_whole_cluster(matrix, k):
    labels = np.random.default_rng(0).integers(k, size=matrix.shape[0])
    labels[5] = -1
    result = audit(matrix, labels, effort=0)
    discs, lines = drawings(result)
    for i in range(k):
        vertices = result.vertices(i)
        disc, edges = discs[vertices], sp.triu(matrix[vertices][:, vertices]).tocoo()
        assert set(disc) == set(range(disc.max() + 1))
        assert disc.max() < 110
        for side in result.brackets.side[vertices], result.splitting_side[vertices]:
            assert not set(disc[side]) & set(disc[~side])

        joined = {tuple(sorted(pair)) for pair in zip(disc[edges.row], disc[edges.col], strict=True)}
        joined = {(a, b) for a, b in joined if a != b}
        rows = slice(*lines["starts"][i : i + 2])
        drawn = set(zip(lines["tails"][rows], lines["heads"][rows], strict=True))
        assert drawn <= joined
        assert (lines["totals"][i], len(drawn)) == (len(joined), min(len(joined), 300))
        near = set(disc[result.brackets.side[vertices]])
        crossing = {(a, b) for a, b in joined if (a in near) != (b in near)}
        assert bool(crossing & drawn) == bool(crossing)
