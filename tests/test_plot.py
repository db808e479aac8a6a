import io
import sys

import graphs
import numpy as np
import oracles
import pytest

from cheeger import Graph, audit, hierarchy, partition, plot, spectrum

Figure = pytest.importorskip("matplotlib.figure").Figure


def drawn(function, *arguments):
    ax = function(*arguments, ax=Figure().subplots())
    ax.figure.savefig(io.BytesIO(), format="png", dpi=20)
    return ax


@pytest.fixture(scope="module")
def result():
    graph = Graph(graphs.clique_ring(4, 4), names=[r"$\broken{$", *range(15)])
    return audit(graph, [r"$\broken{$"] * 8 + ["b"] * 4 + ["c"] * 4, 0.2)


def test_brackets_run_from_the_lower_to_the_upper_bound(result):
    ax = drawn(plot.brackets, result)
    bars = {tuple(segment.ravel()) for bars in ax.collections for segment in bars.get_segments()}
    assert bars == set(zip(result.outside, result.inside_lower, result.outside, result.inside_upper, strict=True))
    assert [text.get_text() for text in ax.get_legend().texts] == ["threshold", "certified", "weak"]


def test_the_spectrum_marks_the_chosen_or_the_widest_gap(result):
    for source, k in [(result, 3), (result.graph, 4), (spectrum(result.graph, 8), 4)]:
        assert drawn(plot.spectrum, source).get_legend().texts[0].get_text() == f"gap after k = {k}"


def test_the_spectrum_of_a_result_is_the_graphs_own():
    matrix = graphs.planted([300] * 3, 10, 2)[0]
    shown = drawn(plot.spectrum, partition(matrix, certify=False)).lines[0].get_ydata()
    assert shown == pytest.approx(oracles.eigenvalues(matrix)[: len(shown)], abs=1e-5)


def test_the_tree_has_a_bar_as_wide_as_each_cluster():
    tree = hierarchy(graphs.clique_ring(8, 5))
    for bars, labels in zip(drawn(plot.hierarchy, tree).collections, tree.levels, strict=True):
        assert sorted(np.ptp(bar.vertices[:, 0]) for bar in bars.get_paths()) == sorted(np.bincount(labels))


def test_the_sweep_marks_the_bridge():
    assert drawn(plot.sweep, graphs.barbell(10)).lines[1].get_xydata()[0] == pytest.approx([0.5, 1 / 91])
    with pytest.raises(ValueError, match="one finite number for each"):
        plot.sweep(graphs.barbell(10), [1, 2])


def test_the_drawing_keeps_cliques_together_and_shows_the_weak_cut(result):
    edges, cut, vertices = drawn(plot.graph, result).collections
    points = np.asarray(vertices.get_offsets())
    assert (len(edges.get_segments()), len(cut.get_segments())) == (28, 1)
    assert np.array_equal(cut.get_segments()[0], points[[3, 4]])
    centres = points.reshape(4, 4, 2).mean(axis=1)
    assert np.array_equal(np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1), np.arange(16) // 4)


def test_a_large_graph_is_drawn_by_its_clusters():
    matrix = graphs.clique_ring(20, 60)
    edges, discs = drawn(plot.graph, audit(matrix, np.arange(1200) // 60)).collections
    assert len(edges.get_segments()) == len(discs.get_offsets()) == 20
    with pytest.raises(ValueError, match="too many to draw"):
        plot.graph(matrix)


@pytest.mark.parametrize("function", [plot.brackets, plot.graph, plot.clusters])
@pytest.mark.parametrize("labels", [[-1] * 4, [0] * 4, [0, 1, 0, 1], [0, -1, -1, 1]])
def test_odd_results_are_drawn_within_finite_limits(function, labels):
    ax = drawn(function, audit(graphs.path(4), labels, certify=False))
    assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()


def test_without_matplotlib_the_install_command_is_given(result, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[plot\]"'):
        plot.brackets(result)
