import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from cheeger import Graph, balanced_cut, conductance, sparsest_cut, sweep_cut
from cheeger.cuts import merge
from cheeger.cuts.coarsen import coarsen
from cheeger.cuts.measures import part_totals
from cheeger.cuts.merge import merge_down
from cheeger.cuts.objective import part_cost, surprise, worst_conductance
from cheeger.cuts.refine import refine
from cheeger.graph.blocks import subgraph
from cheeger.runtime.jit import kernel


def share(matrix, mask):
    degrees = matrix.sum(axis=1)
    return min(degrees[mask].sum(), degrees[~mask].sum()) / degrees.sum()


@given(graphs.small_graphs(max_n=16, loops=True))
def test_cheegers_inequality_brackets_the_optimum(matrix):
    swept, best = sweep_cut(matrix), sparsest_cut(matrix)
    optimum, gap = oracles.graph_conductance(matrix), oracles.eigenvalues(matrix)[1]
    assert 0.89 * gap / 2 <= swept.lower_bound <= optimum * (1 + 1e-12)
    assert best.lower_bound <= optimum * (1 + 1e-14)
    assert optimum <= best.conductance * (1 + 1e-12) <= swept.conductance * (1 + 2e-12) <= np.sqrt(2.001 * gap)
    assert best.conductance == pytest.approx(oracles.conductance(matrix, best.mask))


@given(graphs.small_graphs(min_n=17, max_n=120))
def test_search_is_never_worse_than_the_sweep(matrix):
    cut = sparsest_cut(matrix, certify=False)
    assert cut.conductance <= sweep_cut(matrix, certify=False).conductance * (1 + 1e-12)
    assert cut.volume <= matrix.sum() / 2 * (1 + 1e-12)
    assert np.isnan(cut.lower_bound)


def test_search_straightens_the_cut_of_a_square_grid():
    assert sparsest_cut(graphs.grid(40, 40)).conductance == pytest.approx(40 / 3120)


def test_components_and_isolated_vertices():
    matrix = sp.block_diag([graphs.barbell(10), np.zeros((3, 3))])
    assert sparsest_cut(matrix).conductance == balanced_cut(matrix, 0.5).conductance == pytest.approx(1 / 91)
    apart = sp.block_diag([graphs.clique(20), np.zeros((1, 1)), graphs.clique(3)])
    for cut in (sparsest_cut(apart), sweep_cut(apart)):
        assert (cut.members.tolist(), cut.conductance, cut.lower_bound) == ([21, 22, 23], 0, 0)
    with pytest.raises(ValueError, match="no cut"):
        sparsest_cut(np.zeros((3, 3)))


@given(graphs.small_graphs(max_n=11, connected=False), st.sampled_from([0.1, 0.3, 0.45, 0.5]))
def test_balanced_cut_of_a_tiny_graph_is_optimal_or_impossible(matrix, balance):
    _, cuts, inside, outside = oracles.all_cuts(matrix)
    lighter = np.minimum(inside, outside)
    allowed = (lighter >= (balance - 1e-15) * matrix.sum()) & (lighter > 0)
    if allowed.any():
        assert balanced_cut(matrix, balance).conductance == pytest.approx((cuts[allowed] / lighter[allowed]).min())
    else:
        with pytest.raises(ValueError, match="no cut"):
            balanced_cut(matrix, balance)


@given(st.integers(0, 10**6), st.integers(30, 150), st.booleans(), st.sampled_from([0.05, 0.3, 0.45, 0.49]))
def test_balance_is_met(seed, n, connected, balance):
    matrix = sp.block_diag([graphs.random_graph(np.random.default_rng(seed), n, connected, 1), graphs.clique(4)])
    matrix = sp.csr_array(matrix)[: n if connected else None, : n if connected else None]
    cut = balanced_cut(matrix, balance)
    assert share(matrix, cut.mask) >= balance - 1e-12
    assert cut.lower_bound <= cut.conductance == pytest.approx(conductance(matrix, cut.mask))


@pytest.mark.parametrize("matrix", [graphs.grid(20, 21), graphs.cycle(100), graphs.planted([150, 50], 8, 1)[0]])
def test_exact_bisection(matrix):
    assert share(matrix, balanced_cut(matrix, 0.5).mask) == 0.5


def test_impossible_balance_says_why():
    with pytest.raises(ValueError, match=r"vertex 0 alone holds 91.7% .* at most 0.0833"):
        balanced_cut([[10, 1], [1, 0]], 0.2)
    with pytest.raises(ValueError, match="do not divide that evenly"):
        balanced_cut(graphs.cycle(41), 0.5)
    with pytest.raises(ValueError, match=r"balance must be above 0 and at most 0\.5"):
        balanced_cut(graphs.cycle(8), 0.6)


@given(graphs.small_graphs(min_n=8, max_n=60), st.integers(2, 6), st.booleans(), st.sampled_from([0, 1e4]))
def test_refinement_reports_its_cost_and_never_raises_it(matrix, k, likelihood, climb):
    csr, labels = Graph(matrix).csr, (np.arange(matrix.shape[0]) % k).astype(np.int32)
    objective = surprise(csr) if likelihood else worst_conductance(csr, 1)

    def cost():
        return sum(part_cost.py_func(objective, *part) for part in zip(*part_totals(csr, labels, k), strict=True))

    before = cost()
    reported = refine(csr, labels, k, objective, climb)
    assert len(set(labels)) == k
    assert reported == pytest.approx(cost(), abs=1e-6)
    assert reported <= before + 1e-9


def test_a_hypercubes_repeated_eigenvalue_seldom_hides_its_best_cut():
    cube = Graph(graphs.grid(*[2] * 9))
    found = [sparsest_cut(cube, certify=False, seed=seed).conductance for seed in range(30)]
    assert np.isclose(found, 1 / 9).sum() >= 28


def test_shared_cases(cases):
    for name, build in cases.CASES.items():
        matrix, expected = build()
        if "phi" in expected:
            cut = sparsest_cut(matrix)
            assert cut.lower_bound <= cut.conductance == pytest.approx(expected["phi"], rel=1e-9, abs=0), name
        if "phi_at_most" in expected:
            assert sparsest_cut(matrix).conductance <= expected["phi_at_most"] * (1 + 1e-12), name
    matrix, expected = cases.self_loops()
    assert conductance(matrix, [0, 1, 2]) == pytest.approx(expected["phi_loops_once"])


@given(graphs.small_graphs(max_n=60, connected=False), st.integers(1, 8), st.booleans())
def test_merging_gives_connected_parts(matrix, count, likelihood):
    graph = Graph(matrix + sp.eye_array(matrix.shape[0]))
    objective = surprise(graph.csr) if likelihood else worst_conductance(graph.csr, 1)
    labels = merge_down(graph.csr, count, objective)
    assert len(set(labels)) == min(max(count, graph.components.count), graph.n)
    assert oracles.are_connected(matrix, labels)


@pytest.mark.parametrize("hubs", [1, 3])
@pytest.mark.parametrize("likelihood", [True, False])
def test_merging_reads_a_hub_only_so_often(hubs, likelihood, monkeypatch):
    """Work is counted, with the loop run as Python around its compiled steps."""
    leaves, work = 3000, []
    csr = Graph(
        graphs.from_edges(hubs + leaves, np.arange(hubs * leaves) % hubs, hubs + np.arange(leaves).repeat(hubs))
    ).csr
    best_neighbor = kernel(merge._best_neighbor.py_func)

    def counted(csr, objective, parts, part, *scratch):
        work.append(parts.arcs[part])
        return best_neighbor(csr, objective, parts, part, *scratch)

    for name in ("set_key", "pop", "_join"):
        monkeypatch.setattr(merge, name, kernel(getattr(merge, name).py_func))
    monkeypatch.setattr(merge, "_best_neighbor", counted)
    monkeypatch.setattr(merge, "_merge", merge._merge.py_func)
    labels = merge_down(csr, 2, surprise(csr) if likelihood else worst_conductance(csr, 1))
    assert len(set(labels)) == 2
    assert sum(work) < 200 * csr.arcs  # Strict order reads each about `leaves` times.


def test_a_large_random_like_graph_leaps_to_spectral_cells_and_keeps_its_planted_cut():
    matrix, labels = graphs.planted([50_000] * 2, 7, 1)
    graph = Graph(matrix)
    csr = subgraph(graph.csr, giant := graph.components.labels == np.bincount(graph.components.labels).argmax())
    assert coarsen(csr, 60, np.random.default_rng(0)).leapt
    cut = balanced_cut(graph, 0.45, certify=False)
    assert cut.conductance <= conductance(graph, labels == 0)
    assert abs(np.mean((cut.mask == labels)[giant]) - 0.5) > 0.48


def test_refinement_that_pauses_for_interrupts_ends_the_same(monkeypatch):
    csr = Graph(graphs.reweighted(graphs.grid(20, 20), 1)).csr
    whole, paused = (np.random.default_rng(0).integers(3, size=400, dtype=np.int32) for _ in range(2))
    cost = refine(csr, whole, 3, worst_conductance(csr), 1e4)
    monkeypatch.setattr("cheeger.cuts.refine._ARCS_PER_CALL", 50)
    assert refine(csr, paused, 3, worst_conductance(csr), 1e4) == cost
    assert np.array_equal(whole, paused)


def test_balance_beside_a_heavy_vertex_that_has_only_a_loop():
    matrix = sp.block_diag([[[70.0]], graphs.path(16)], format="csr")
    assert balanced_cut(matrix, 0.3).members.tolist() == list(range(1, 17))
