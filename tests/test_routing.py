import dataclasses
from itertools import islice

import graphs
import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import cheeger
from cheeger import Graph, audit, balanced_cut, improve_cut, sparsest_cut, verify
from cheeger.cuts.routing import rooted_flows, route, start_routing
from cheeger.verification.bounds import FALSE, TRUE, UNKNOWN, Clock
from cheeger.verification.flows import check_flows


def least_conductance(matrix, mass, share):
    """By trying every cut. It is 1 if none has that share of the mass on each side."""
    dense = matrix.toarray()
    n = len(dense)
    sides = (np.arange(1, 2 ** (n - 1))[:, None] >> np.arange(n) & 1).astype(float)
    cuts = ((sides @ dense) * (1 - sides)).sum(axis=1)
    lighter = np.minimum(sides @ mass, (1 - sides) @ mass)
    counts = lighter >= share * mass.sum()
    return np.min(cuts[counts] / np.maximum(lighter[counts], 1e-300), initial=1)


def whole(matrix, **options):
    return audit(matrix, np.zeros(matrix.shape[0], int), **options)


@pytest.mark.parametrize("decades", [0, 3, 20, 200])
def test_no_round_overstates_on_a_thousand_graphs(decades):
    rng = np.random.default_rng(decades)
    gaps = []
    for _ in range(1000):
        matrix = graphs.random_graph(rng, rng.integers(2, 11), decades=decades, loops=rng.random() < 0.5)
        csr = Graph(matrix).csr
        share = rng.choice([0, 0, 0.01, 0.2, 0.4])
        network, state = start_routing(csr, share * csr.mass.sum())
        bound = min(max(route(network, state) for _ in range(25)), 1)
        truth = least_conductance(csr.to_scipy(), csr.mass, share)
        assert bound <= truth
        gaps.append(bound / truth)
    assert np.median(gaps) > 0.8


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.sampled_from([0, 2, 12]), st.booleans(), st.sampled_from([0, 0.05, 0.3, 0.5]))
def test_audit_brackets_the_truth_and_verifies(seed, decades, keep_degrees, min_side):
    rng = np.random.default_rng(seed)
    matrix = graphs.random_graph(rng, 20, connected=rng.random() < 0.5, decades=decades, loops=True)
    labels = np.where(np.arange(20) < rng.integers(13, 18), 0, -1)
    result = audit(matrix, labels, min_side=min_side, keep_degrees=keep_degrees)
    inner = matrix[labels == 0][:, labels == 0]
    mass = matrix.sum(axis=1)[labels == 0] if keep_degrees else inner.sum(axis=1)
    assert result.inside_lower[0] <= least_conductance(inner, mass, min_side) * (1 + 1e-12)
    assert result.inside_upper[0] >= least_conductance(inner, mass, min_side * (1 - 1e-9)) * (1 - 1e-9)
    assert verify(matrix, result)


@pytest.mark.parametrize("min_side", [0, 0.2])
@pytest.mark.parametrize("seed", range(4))
def test_larger_results_verify_in_another_vertex_order(seed, min_side, tmp_path):
    network = nx.random_geometric_graph(300, 0.09, seed=seed)
    result = audit(network, np.arange(300) % 2, min_side=min_side) if seed else cheeger.partition(network)
    cheeger.save_result(result, tmp_path / "result.json")
    order = np.random.default_rng(0).permutation(300)
    shuffled = Graph(result.graph.to_scipy()[order][:, order], names=order)
    assert verify(shuffled, tmp_path / "result.json")
    assert np.array_equal(cheeger.load_result(tmp_path / "result.json", shuffled).verdicts, result.verdicts)


@pytest.mark.parametrize(
    ("matrix", "truth"),
    [(graphs.path(400), 1 / 399), (graphs.cycle(200), 1 / 100), (graphs.grid(20, 20), 20 / 760)],
)
def test_long_thin_graphs_get_tight_bounds_without_randomness(matrix, truth):
    result = whole(matrix)
    assert truth / 1.3 < result.inside_lower[0] <= truth
    assert result.inside_upper[0] == pytest.approx(truth)
    assert result.failure_probability == 0
    assert whole(matrix, effort=0).inside_lower[0] < truth / 5
    assert whole(matrix, effort=10).inside_lower[0] >= result.inside_lower[0]


def test_the_cut_of_a_tree_is_proved_optimal():
    tree = nx.random_labeled_tree(500, seed=1)
    cut = sparsest_cut(tree)
    assert cut.optimal
    assert "proved optimal" in repr(cut)
    assert improve_cut(tree, cut.members).optimal
    assert not sparsest_cut(tree, effort=0).optimal


def test_a_balanced_cut_has_a_bound_for_its_own_balance():
    matrix = graphs.chain([graphs.grid(12, 12), graphs.clique(5)], 0.01)
    cut = balanced_cut(matrix, 0.4)
    assert 20 * sparsest_cut(matrix).conductance < cut.conductance / 1.6 < cut.lower_bound <= cut.conductance


def test_a_stray_vertex_hides_no_split_from_min_side():
    matrix = sp.block_diag([graphs.barbell(12), sp.csr_array((1, 1)), graphs.path(2)], format="csr")
    assert whole(matrix).inside_upper[0] == 0
    result = whole(matrix, min_side=0.1)
    assert 0.9 / 135 < result.inside_lower[0] <= result.inside_upper[0] <= 1 / 133
    assert result.weakest_cut(0).size >= 12
    assert verify(matrix, result)


def test_a_cluster_with_no_cut_that_counts():
    result = whole(np.array([[50.0, 1], [1, 0]]), min_side=0.25, threshold=0.5)
    assert (result.inside_upper[0], result.weakest_cut(0).size, result.status[0]) == (1, 0, "certified")
    assert verify(result.graph, result)


def test_the_checker_rejects_a_forged_flow_bound():
    result = whole(graphs.chain([graphs.grid(8, 8), graphs.grid(8, 8)]))
    assert result.brackets.by_flow[0]
    hiding = result.brackets._replace(
        lower=1.01 * result.inside_upper, upper=np.array([1.0]), side=np.arange(128) == 0, splits=None
    )
    found = verify(result.graph, dataclasses.replace(result, bracket_source=hiding))
    assert "is refuted" in found.problems[0]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda flow: flow._replace(flow=flow.flow / 2),
        lambda flow: flow._replace(flow=np.where(np.arange(len(flow.flow)) == 19, 0, flow.flow)),
        lambda flow: flow._replace(carried=1, flow=flow.flow / 2),
        lambda flow: flow._replace(order=np.zeros_like(flow.order), flow=flow.flow / 2),
        lambda flow: flow._replace(flow=-flow.flow),
        lambda flow: flow._replace(share=1e-3, flow=flow.flow * np.nan),
    ],
)
def test_a_flow_that_loses_mass_proves_nothing_false(spoil):
    matrix, truth = graphs.path(40), 1 / 39
    csr = Graph(matrix).csr

    def check(bound, change):
        flows = (change(flow) for flow in islice(rooted_flows(csr, 0), 200))
        return check_flows(matrix, csr.mass, 0, bound, flows, Clock(60))

    assert check(0.99 * truth, lambda flow: flow) == TRUE
    assert check(1.01 * truth, lambda flow: flow) == FALSE
    assert check(1.01 * truth, lambda flow: spoil(flow)._replace(cut_estimate=np.inf)) == UNKNOWN


def test_the_papers_remark_promises_more_than_the_square():
    result = cheeger.expander_partition(graphs.grid(15, 15), 3)
    details = result.details
    assert 1 <= details["cut_factor"] < 1.5
    assert details["promised_inside"] < details["promised_inside_by_factor"] <= result.inside_lower.min()


@pytest.mark.parametrize("effort", [-1, float("nan"), float("inf"), "1", None])
def test_an_effort_out_of_range(effort):
    matrix = graphs.path(6)
    for call in (
        lambda: cheeger.partition(matrix, effort=effort),
        lambda: whole(matrix, effort=effort),
        lambda: cheeger.decompose(matrix, 0.1, effort=effort),
        lambda: cheeger.repair(matrix, [0] * 6, effort=effort),
        lambda: sparsest_cut(matrix, effort=effort),
        lambda: improve_cut(matrix, [0], effort=effort),
        lambda: balanced_cut(matrix, 0.3, effort=effort),
    ):
        with pytest.raises(ValueError, match="effort must be at least 0 and at most 10000"):
            call()


@pytest.mark.parametrize("share", [-0.1, 0.51, float("nan")])
def test_a_share_out_of_range(share):
    with pytest.raises(ValueError, match=r"min_side must be at least 0 and at most 0\.5"):
        whole(graphs.path(6), min_side=share)
