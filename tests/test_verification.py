import contextlib
import copy
import dataclasses

import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from cheeger import Graph, audit, partition, verify
from cheeger.io.saved import checksum, to_document
from cheeger.verification.bounds import (
    ENUMERATED,
    FALSE,
    TRUE,
    UNKNOWN,
    Clock,
    _Pencil,
    check_conductances,
    check_eigenvalue,
)


def claiming(result, lower):
    """The same result with other lower bounds. Its checksum is valid, so only the mathematics can object."""
    return dataclasses.replace(result, bracket_source=result.brackets._replace(lower=np.atleast_1d(lower)))


def whole(matrix, **options):
    return audit(matrix, np.zeros(matrix.shape[0], int), **options)


@given(graphs.small_graphs(max_n=60, connected=False, loops=True), st.integers(0, 99), st.booleans(), st.booleans())
def test_honest_results_verify(matrix, seed, certify, keep_degrees):
    labels = np.random.default_rng(seed).integers(-1, seed % 4, matrix.shape[0])
    found = verify(matrix, audit(matrix, labels, 0.05, certify=certify, keep_degrees=keep_degrees))
    assert found.status == "verified", found


@settings(max_examples=40)
@given(graphs.small_graphs(max_n=16, loops=True))
def test_a_tiny_cluster_may_claim_its_conductance_and_no_more(matrix):
    result, truth = whole(matrix), oracles.graph_conductance(matrix)
    assert verify(matrix, claiming(result, truth))
    assert verify(matrix, claiming(result, truth * 1.000001)).status == "rejected"


def test_enumeration_finds_the_cut_that_a_result_hides():
    result, hidden = whole(graphs.barbell(8)), np.arange(16) == 0
    brackets = result.brackets._replace(lower=np.array([0.5]), upper=np.array([1.0]), side=hidden)
    found = verify(result.graph, dataclasses.replace(result, bracket_source=brackets))
    assert found.problems == ["in cluster 0, the lower bound 0.5 is refuted"]


@pytest.mark.parametrize(
    "matrix",
    [
        graphs.grid(6, 9),
        graphs.grid(20, 30),
        graphs.path(500),
        graphs.expander(600),
        graphs.reweighted(graphs.grid(8, 8, 8), 6),
        graphs.planted([200, 300], 30, 0.02)[0] * 1e200,
    ],
)
def test_half_the_spectral_gap_is_the_limit(matrix):
    result, gap = whole(matrix, effort=0), oracles.eigenvalues(matrix)[1]
    assert verify(matrix, result)
    assert verify(matrix, claiming(result, 0.999 * gap / 2))
    assert verify(matrix, claiming(result, 1.001 * gap / 2)).status == "rejected"


@pytest.mark.parametrize("size", [20, 150])
def test_cliques_bridged_at_1e_16_cannot_claim_more(size):
    matrix = graphs.barbell(size, 1e-16)
    result, truth = whole(matrix, effort=0), 1e-16 / (size * (size - 1))
    # The result owns up to a single vertex as its weakest cut, so no figure gives the bridge away.
    brackets = result.brackets._replace(upper=np.array([1.0]), side=np.arange(2 * size) == 0)
    hiding = dataclasses.replace(result, bracket_source=brackets)
    assert verify(matrix, result)
    assert verify(matrix, claiming(hiding, 0.95 * truth))
    for inflated in truth * np.array([1.01, 2, 10, 100, 1e3, 1e4, 1e6, 1e15]):
        assert "is refuted" in verify(matrix, claiming(hiding, inflated)).problems[0]


def test_only_the_false_bounds_among_many_are_named():
    sizes = [250, 30, 300, 5, 260, 30]
    matrix = graphs.chain([graphs.cycle(size) for size in sizes])
    result = audit(matrix, np.repeat(np.arange(6), sizes), effort=0)
    found = verify(matrix, claiming(result, result.inside_lower * [1, 1, 1.2, 1, 1.2, 1.2]))
    assert [problem[:12] for problem in found.problems] == ["in cluster 2", "in cluster 4", "in cluster 5"]
    assert found.bounds_confirmed == 3


def test_bounds_of_the_induced_subgraph_do_not_pass_for_those_with_degrees_kept():
    matrix = graphs.clique(40)
    strict, induced = (audit(matrix, np.arange(40) // 20, keep_degrees=keep) for keep in (True, False))
    assert verify(matrix, claiming(strict, induced.inside_lower)).status == "rejected"
    assert verify(matrix, dataclasses.replace(induced, keep_degrees=True)).status == "rejected"


EDITS = {
    '"size"': lambda document: document["clusters"][0].update(size=3),
    '"outside"': lambda document: document["clusters"][0].update(outside=0.0),
    '"inside_upper"': lambda document: document["clusters"][0].update(inside_upper=0.9),
    '"status"': lambda document: document["clusters"][0].update(status="certified"),
    "but is certified": lambda document: document.update(threshold=1e-6),
    "empty side": lambda document: document["clusters"][0].update(weakest_cut=[]),
    "outside its cluster": lambda document: document["clusters"][0]["weakest_cut"].append(12),
    "saved as 4, but is 3": lambda document: document["labels"].__setitem__(11, -1),
    "lower bound 0.1 is refuted": lambda document: document["clusters"][2].update(inside_lower=0.1),
    "lower bound -1.0 is refuted": lambda document: document["clusters"][1].update(inside_lower=-1.0),
    "failure probability 0.5": lambda document: document.update(failure_probability=0.5),
    "not exact": lambda document: document["clusters"][0].update(exact=False),
    "another graph": lambda document: document["graph"].update(edges=1),
}


@pytest.mark.parametrize("problem", EDITS)
def test_an_edit_is_rejected_even_with_a_new_checksum(problem):
    matrix = graphs.chain([graphs.barbell(4), graphs.clique(4), graphs.path(4)])
    document = copy.deepcopy(to_document(audit(matrix, [0] * 8 + [1] * 4 + [-1, 2, -1, 2], 0.2)))
    document["clusters"][1].update(weakest_cut=[8, 9])
    assert verify(matrix, document | {"checksum": checksum(document)})
    EDITS[problem](document)
    found = verify(matrix, document | {"checksum": checksum(document)})
    assert not found
    assert found.lines()[0].startswith("Rejected")
    assert problem in repr(found)


def test_an_edit_that_claims_nothing_false_breaks_the_checksum():
    result = whole(graphs.barbell(4))
    assert "checksum" in verify(result.graph, to_document(result) | {"notes": ["All is well."]}).problems[0]


def test_what_the_budget_does_not_cover_is_not_checked():
    result = whole(graphs.grid(20, 20))
    found = verify(result.graph, result, budget=0)
    assert (found.status, found.ok, found.problems) == ("not checked", False, [])
    assert found.lines()[1] == "Not checked: 1 lower bound (cluster 0), because the budget of 0 s ran out."


@pytest.mark.parametrize(
    ("matrix", "k"),
    [
        (graphs.barbell(3), 2),
        (graphs.path(5), 5),
        (graphs.clique_ring(6, 8), 6),
        (graphs.grid(20, 20), 5),
        (graphs.expander(300), 4),
        (sp.block_diag([graphs.cycle(100), graphs.grid(10, 20)], format="csr"), 4),
    ],
)
def test_the_floor_is_at_most_half_the_kth_eigenvalue(matrix, k):
    result, half = audit(matrix, np.arange(matrix.shape[0]) % k), oracles.eigenvalues(matrix)[k - 1] / 2
    assert verify(matrix, dataclasses.replace(result, details={"outside_floor": 0.99 * half}))
    found = verify(matrix, dataclasses.replace(result, details={"outside_floor": 1.01 * half}))
    assert "floor" in found.problems[0]


@pytest.mark.parametrize("k", [2, 5])
def test_the_floor_of_partition_verifies_beside_strays(k):
    matrix = sp.block_diag([graphs.planted([150] * 4, 8, 0.5)[0], graphs.clique(2), [[0]]], format="csr")
    result = partition(matrix, k + 1, regularization=0)
    assert result.details["outside_floor"] > 0
    assert verify(matrix, result)


@pytest.mark.parametrize("weight", [1e-15, 1e-20, 1e-240])
def test_the_floor_of_a_path_with_a_faint_end_verifies(weight):
    matrix = graphs.path(4, [1, 1, weight])
    result = partition(matrix, 4, regularization=0)
    assert result.details["outside_floor"] > 0.9
    assert verify(matrix, result)


def test_a_faint_pair_on_a_star_verifies_every_time():
    matrix = graphs.chain([graphs.star(301), 1e-24 * graphs.clique(2)], 1e-27)
    result = whole(matrix, effort=0)
    assert result.inside_lower[0] > 2e-4
    assert all(verify(matrix, result) for _ in range(20))


@pytest.mark.parametrize("seed", [*range(30), 43, 44, 53, 100, 121, 174, 184, 234, 374])
def test_honest_results_verify_at_any_range_of_weights(seed):
    graph = Graph(graphs.faint_graph(seed))
    halves = np.arange(graph.n) % 2 if seed % 4 == 0 else 2 * np.arange(graph.n) // graph.n
    for result in (
        partition(graph, 3, effort=0),
        partition(graph, min(2 + seed % 11, np.count_nonzero(graph.degrees)), regularization=0),
        audit(graph, halves, keep_degrees=True, effort=seed % 2),
        audit(graph, halves, 0.1, min_side=0.2, effort=seed // 2 % 2),
    ):
        found = verify(graph, result)
        assert found.status == "verified", found


@pytest.mark.parametrize("seed", range(60))
def test_a_false_bound_never_verifies_at_any_range_of_weights(seed):
    matrix = graphs.faint_graph(seed)
    matrix.setdiag(0)
    matrix.eliminate_zeros()
    if Graph(matrix).components.count > 1:
        matrix = sp.csr_array(matrix + 1e-30 * graphs.path(matrix.shape[0]))
    n, gap = matrix.shape[0], oracles.accurate_gap(matrix.toarray())
    arguments = matrix, matrix.sum(axis=1), np.zeros(n, int)
    for factor, wrong, right in ((1.01, TRUE, FALSE), (1e6, TRUE, FALSE), (0.9, FALSE, TRUE)):
        verdicts = [UNKNOWN]
        with contextlib.suppress(FloatingPointError):
            verdicts = [check_eigenvalue(*arguments, 2, factor * gap, Clock(60))]
        if n > ENUMERATED:
            bounds = np.array([factor * gap / 2])
            verdicts += [*check_conductances(*arguments[:2], np.array([n]), bounds, np.zeros(1), Clock(60))]
        assert wrong not in verdicts
        assert gap < 1e-24 or set(verdicts) == {right}


def test_a_witness_that_is_only_rounding_refutes_nothing(monkeypatch):
    monkeypatch.setattr(_Pencil, "counterexample", lambda pencil: np.full(len(pencil.mass), 0.1))
    matrix = graphs.chain([graphs.reweighted(graphs.cycle(250), 1)] * 2)
    found = verify(matrix, audit(matrix, np.arange(500) // 250, effort=0))
    assert found.lines()[1].startswith("Not checked: 2 lower bounds (cluster 0, 1), because the checker's precision")


@pytest.mark.parametrize("floor", [0.01, -0.1, 1.5, "high"])
def test_an_impossible_floor_is_rejected(floor):
    """Two components can be two clusters with nothing outside."""
    result = audit(sp.block_diag([graphs.clique(4)] * 2), np.arange(8) // 4)
    assert verify(result.graph, dataclasses.replace(result, details={"outside_floor": 0}))
    found = verify(result.graph, dataclasses.replace(result, details={"outside_floor": floor}))
    assert found.problems == [f"the floor {floor!r} under outside conductance is refuted"]


def test_a_floor_under_rounding_is_neither_passed_nor_rejected():
    result = audit(graphs.barbell(4, 1e-60), np.arange(8) // 4)
    found = verify(result.graph, dataclasses.replace(result, details={"outside_floor": 1e-62}))
    assert (found.status, found.not_checked[0][:9]) == ("not checked", "the floor")
