import dataclasses
import json
from pathlib import Path

import graphs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cheeger import Graph, audit, load_result, save_result, verify
from cheeger.io.saved import to_document

VERSION_1 = Path(__file__).parent / "data" / "result-v1.json"
NAMES = ["007", "7", "NA", "Zoë", "<script>", "a b", "東京", "=1+1", "leaf"]


def named_graph(order=range(9), scale=1.0):
    matrix = graphs.chain([graphs.barbell(3, 0.25), graphs.path(3, 2.0)], 0.1).toarray() * scale
    matrix[0, 0] = 0.5
    return Graph(matrix[np.ix_(order, order)], names=np.array(NAMES, object)[order])


@pytest.fixture
def result():
    return audit(named_graph(), ["big"] * 6 + ["small"] * 2 + [None], 0.1)


def test_integer_names_have_the_fingerprint_of_their_text():
    names = [10, -3, 2, 0, -20, 2**52, 100]
    as_numbers = audit(Graph(graphs.path(7), names=names), [0, 0, 0, 1, 1, 1, 1])
    as_text = audit(Graph(graphs.path(7), names=list(map(str, names))), as_numbers.labels)
    assert to_document(as_numbers)["graph"] == to_document(as_text)["graph"]
    for saved, other in ((as_numbers, as_text), (as_text, as_numbers)):
        assert load_result(to_document(saved), other.graph).labels.tolist() == saved.labels.tolist()


def test_a_version_1_file_still_opens_and_verifies():
    loaded = load_result(VERSION_1, named_graph())
    assert loaded.cluster_names.tolist() == ["big", "small"]
    assert loaded.labels.tolist() == [0] * 6 + [1] * 2 + [-1]
    assert loaded.status.tolist() == ["weak", "certified"]
    assert loaded.inside_upper.tolist() == pytest.approx([0.25 / 6.25, 1])
    assert loaded.weakest_cut(0).members.tolist() == ["Zoë", "<script>", "a b"]
    assert verify(named_graph(), VERSION_1)


@given(graphs.small_graphs(max_n=20, connected=False, loops=True), st.integers(0, 99), st.booleans(), st.booleans())
def test_a_round_trip_through_strict_json_loses_nothing(matrix, seed, certify, keep_degrees):
    rng, n = np.random.default_rng(seed), matrix.shape[0]
    made = audit(matrix, rng.integers(-1, 3, n), 0.1, certify=certify, keep_degrees=keep_degrees)
    made = dataclasses.replace(made, cores=made.cores & (rng.random(n) < 0.5))
    loaded = load_result(json.loads(json.dumps(to_document(made), allow_nan=False)), matrix)
    for name in ("labels", "cores", "outside", "inside_lower", "inside_upper", "exact", "status", "cluster_names"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(made, name))
    assert repr(loaded) == repr(made)


def test_vertex_order_and_the_last_bit_of_a_weight_do_not_matter(result, tmp_path):
    save_result(result, tmp_path / "result.json")
    shuffled = named_graph([4, 8, 0, 2, 6, 1, 3, 7, 5], scale=1 + 2**-52)
    loaded = load_result(tmp_path / "result.json", shuffled)
    assert loaded.to_dict() == result.to_dict()
    assert set(loaded.weakest_cut(0).members) == set(result.weakest_cut(0).members)
    assert verify(shuffled, tmp_path / "result.json")


def test_another_program_may_lay_the_file_out_again(result):
    text = json.dumps(to_document(result) | {"added": "by a pipeline"}, indent=2, sort_keys=True, ensure_ascii=False)
    rewritten = json.loads(text, parse_float=lambda x: int(float(x)) if float(x).is_integer() else float(x))
    assert repr(load_result(rewritten, result.graph)) == repr(result)


@pytest.mark.parametrize("names", [[(0, 0), (0, 1), (1, 1)], [2**60, 2**60 + 1, 3], [1, "one", 1.5]])
def test_any_names_are_saved_as_text(names):
    graph = Graph(graphs.path(3), names=names)
    document = to_document(audit(graph, [0, 0, 1]))
    assert document["vertices"] == list(map(str, names))
    assert load_result(document, graph).labels.tolist() == [0, 0, 1]


def test_details_become_plain_values(result):
    details = {"values": np.array([1.0, np.nan]), 2: (np.int64(3), np.inf)}
    document = to_document(dataclasses.replace(result, details=details))
    assert json.dumps(document["details"]) == '{"values": [1.0, null], "2": [3, null]}'


def test_another_graph_is_refused_with_the_difference(result):
    document, matrix = to_document(result), result.graph.to_scipy()
    others = {
        "9 vertices and 10 edges; this one has 3 and 2": graphs.path(3),
        "other vertex names or other edges": Graph(matrix, names=NAMES[::-1]),
        "other weights": Graph(matrix + graphs.from_edges(9, [5], [6], 1e-9), names=NAMES),
    }
    for difference, graph in others.items():
        with pytest.raises(ValueError, match=f"another graph, with .*{difference}"):
            load_result(document, graph)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text[:100], "not complete JSON"),
        (lambda text: "[1, 2]", "not a saved result"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "version 3.*upgrade"),
        (lambda text: text.replace('"labels"', '"lables"'), '"labels" is missing'),
        (lambda text: text.replace('"threshold": 0.1', '"threshold": NaN'), '"threshold" cannot be nan'),
        (lambda text: text.replace('"007"', '"7"'), "names '7' twice"),
        (lambda text: text.replace('"leaf"', '"twig"'), "'twig', which is not a vertex"),
        (lambda text: text.replace('"big"', '"huge"'), "edited after it was saved"),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(edit, cause, tmp_path):
    (tmp_path / "bad.json").write_text(edit(VERSION_1.read_text()))
    with pytest.raises(ValueError, match=rf"bad\.json.*{cause}"):
        load_result(tmp_path / "bad.json", named_graph())


def test_a_failed_save_keeps_the_old_file(tmp_path):
    (tmp_path / "result.json").write_text("old")
    with pytest.raises(ValueError, match="both be saved as '7'"):
        save_result(audit(Graph(graphs.path(2), names=[7, "7"]), [0, 0]), tmp_path / "result.json")
    assert (tmp_path / "result.json").read_text() == "old"
