from decimal import Decimal

import graphs
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cheeger import Graph, audit
from cheeger.clustering.summary import cluster_table, rounded_down, rounded_up, summary_lines

NAMES = ["<script>", "=1+1", "two\nlines", *"defghijklmn"]
LABELS = ["tight"] * 4 + ["<b>loose"] * 8 + ["alone", None]


@pytest.fixture(scope="module")
def graph():
    parts = [graphs.clique(4), graphs.barbell(4), graphs.clique(2)]
    return Graph(graphs.chain(parts), names=NAMES[8:12] + NAMES[:8] + NAMES[12:])


@given(st.floats(1e-300, 1))
def test_printed_bounds_stay_true_and_close(value):
    low, high = float(rounded_down(value)), float(rounded_up(value))
    assert 0.99 * value <= low <= value <= high <= 1.01 * value
    assert len(Decimal(rounded_down(value)).as_tuple().digits) <= 3


def test_the_verdict_comes_first(graph):
    lines = summary_lines(audit(graph, LABELS, 0.1))
    assert lines[0] == "3 clusters: 1 sound, 1 splits, 1 single. A sparse cut splits cluster <b>loose."
    assert lines[1] == "1 of 3 clusters is weak, with a cut of conductance below 0.1 inside; 2 certified, 0 undecided."
    assert "cluster <b>loose: it separates 4 of 8 vertices at conductance 0.077, which is proved optimal." in lines[2]
    assert lines[-2:] == ["Unassigned (label -1): 1 vertex.", "All lower bounds were proved without randomness."]


@pytest.mark.parametrize(
    ("matrix", "labels", "options", "words"),
    [
        (graphs.barbell(4), [0] * 4 + [1] * 4, {"threshold": 0.5}, "Each of the 2 clusters is certified"),
        (graphs.barbell(4), [0] * 8, {}, "connected, and no cut inside it has conductance below 0.0769."),
        (graphs.barbell(4), [0, 1] * 2 + [1, 0] * 2, {}, "1 of 2 clusters is disconnected."),
        (graphs.barbell(4), [0] * 8, {"certify": False}, "Certificates were skipped"),
        (graphs.barbell(4), [0] * 8, {"keep_degrees": True}, "degrees of the whole graph"),
        (graphs.cycle(40), [0] * 40, {"threshold": 0.04, "effort": 0}, "1 of 1 cluster is undecided"),
        (graphs.expander(3000), [0] * 3000, {}, "any lower bound is wrong is at most 1e-09"),
        (graphs.barbell(4), [-1] * 8, {}, "There are no clusters."),
    ],
)
def test_each_kind_of_result_is_told_plainly(matrix, labels, options, words):
    assert words in repr(audit(matrix, labels, **options))


def test_the_table_is_worst_first_and_counts_what_it_leaves_out(graph):
    table = cluster_table(audit(graph, LABELS, 0.1), 2)
    assert table.headers == (
        "cluster",
        "size",
        "outside",
        "inside lower",
        "inside upper",
        "verdict",
        "status",
        "weakest cut",
    )
    assert table.rows[0][:7] == ("<b>loose", "8", "0.0714", "0.0769", "0.077", "splits", "weak")
    assert table.rows[1][0] == "tight"
    assert table.footer == "... and 1 more cluster"


def test_names_stay_text(graph):
    result = audit(graph, LABELS)
    assert "<script>, =1+1, 'two\\nlines', d" in repr(result)
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<script>" not in result._repr_html_()
    assert "<b>loose" not in result._repr_html_()


@pytest.mark.parametrize("convert", ["to_pandas", "to_polars"])
def test_frames(graph, convert):
    result = audit(graph, LABELS, 0.1)
    vertices, clusters = getattr(result, convert)(), getattr(result, convert)("cluster")
    assert list(vertices["vertex"]) == graph.names.tolist()
    assert list(vertices["cluster_name"])[:-1] == LABELS[:-1]
    assert list(vertices["cluster"])[-1] == -1
    assert sum(vertices["in_weakest_cut"]) == sum(clusters["weakest_cut_size"]) == 6
    assert dict(zip(clusters["cluster_name"], clusters["status"], strict=True))["<b>loose"] == "weak"
    assert np.array_equal(clusters["inside_lower"], result.inside_lower)
    with pytest.raises(ValueError, match="per must be"):
        getattr(result, convert)("edge")


def test_frames_keep_any_names_and_mark_skipped_bounds_as_missing():
    result = audit(Graph(graphs.path(3), names=[(0, 1), "b", 2]), [0, 0, 0], certify=False)
    assert result.to_polars()["vertex"].to_list() == result.to_pandas()["vertex"].tolist() == [(0, 1), "b", 2]
    assert result.to_polars("cluster").select(pl.col("inside_lower").is_null().all()).item()
