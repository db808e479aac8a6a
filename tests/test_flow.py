import math

import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import maximum_flow

from cheeger import Graph, improve_cut
from cheeger.cuts.flow import flow_improve, mqi
from cheeger.cuts.measures import mask_conductance


def lighter_side(csr, rng):
    mask = rng.permutation(csr.n) < rng.integers(1, csr.n)
    return mask if csr.mass[mask].sum() < csr.mass[~mask].sum() else ~mask


@settings(max_examples=300)
@given(graphs.small_graphs(loops=True), st.integers(0, 99), st.sampled_from([1e-3, 0.1, 1, math.inf]), st.booleans())
def test_flow_reaches_the_least_quotient(matrix, seed, locality, pinned):
    rng = np.random.default_rng(seed)
    csr = Graph(matrix).csr
    csr = csr.with_mass(csr.mass * rng.uniform(1, 2, csr.n))
    mask = lighter_side(csr, rng)
    keep = np.flatnonzero(mask)[: int(pinned)]
    masks, cuts, _, _ = oracles.all_cuts(csr.to_scipy(), csr.mass)
    penalty = min(csr.mass[mask].sum() / csr.mass[~mask].sum() + locality, 1e100)
    overlaps = (masks & mask) @ csr.mass - penalty * ((masks & ~mask) @ csr.mass)
    allowed = (overlaps > 0) & masks[:, keep].all(axis=1)
    found = flow_improve(csr, mask, locality, keep=keep)
    assert found[keep].all()
    assert mask_conductance(csr, found) <= (cuts[allowed] / overlaps[allowed]).min() * (1 + 1e-8)
    assert mask_conductance(csr, found) <= mask_conductance(csr, mask)
    assert np.array_equal(flow_improve(csr, ~mask, locality, keep=keep), ~found)
    assert locality < math.inf or not (found & ~mask).any()


@pytest.mark.parametrize("matrix", [graphs.grid(30, 30), graphs.planted([300] * 3, 5, 1)[0]])
def test_scipy_finds_no_better_subset_than_mqi(matrix):
    n, degrees = matrix.shape[0], matrix.sum(axis=1)
    mask = (np.arange(n) < 0.35 * n) ^ (np.random.default_rng(0).random(n) < 0.1)
    found = mqi(Graph(matrix).csr, mask)
    cut, volume = found @ matrix @ ~found, degrees[found].sum()
    assert cut / volume < oracles.conductance(matrix, mask)
    network = np.zeros((mask.sum() + 2,) * 2)
    network[:-2, :-2] = volume * matrix[mask][:, mask].toarray()
    network[-2, :-2], network[:-2, -1] = cut * degrees[mask], volume * (matrix @ ~mask)[mask]
    assert maximum_flow(sp.csr_array(network.astype(np.int32)), len(network) - 2, len(network) - 1).flow_value == (
        cut * degrees[mask].sum()
    )


@pytest.mark.parametrize("bridge", [1.0, 1e-8, 1e-30])
def test_flow_finds_a_bridge_of_any_weight(bridge):
    csr, truth = Graph(graphs.chain([graphs.clique(10), graphs.clique(30)], bridge)).csr, np.arange(40) < 10
    assert np.array_equal(mqi(csr, np.arange(40) < 14), truth)
    assert np.array_equal(flow_improve(csr, (np.arange(40) > 1) & (np.arange(40) < 11)), truth)


def test_a_budget_stops_the_search_early_and_never_hurts():
    csr = Graph(graphs.reweighted(graphs.grid(40, 40), 2)).csr
    mask = np.arange(csr.n) < 700
    values = [mask_conductance(csr, flow_improve(csr, mask, budget=budget)) for budget in (0, 3e4, math.inf)]
    assert mask_conductance(csr, mask) == values[0] >= values[1] >= values[2]
    assert values[2] < values[0] / 2


def test_components_and_isolated_vertices():
    csr = Graph(sp.block_diag([graphs.clique(4), graphs.clique(9), sp.csr_array((1, 1))])).csr
    assert np.flatnonzero(mqi(csr, np.arange(14) < 5)).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(flow_improve(csr, np.arange(14) < 3)).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(flow_improve(csr, np.arange(14) == 13)).tolist() == [13]


@settings(max_examples=200)
@given(graphs.small_graphs(loops=True), st.integers(0, 999))
def test_improve_cut_beats_every_subset_and_brackets_the_optimum(matrix, seed):
    masks, cuts, inside, outside = oracles.all_cuts(matrix)
    conductances, chosen = cuts / np.minimum(inside, outside), seed % len(masks)
    found = improve_cut(matrix, masks[chosen])
    lighter = masks[chosen] if inside[chosen] <= outside[chosen] else ~masks[chosen]
    assert found.conductance == pytest.approx(oracles.conductance(matrix, found.mask))
    assert found.conductance <= conductances[chosen] * (1 + 1e-12)
    if abs(inside[chosen] / outside[chosen] - 1) > 1e-9:
        assert found.conductance <= conductances[~(masks & ~lighter).any(axis=1)].min() * (1 + 1e-8)
    assert 0.44 * oracles.eigenvalues(matrix)[1] - 1e-14 <= found.lower_bound <= conductances.min()


def test_improve_cut_mends_a_noisy_community():
    matrix, labels = graphs.planted([200] * 10, 16, 2)
    found = improve_cut(matrix * 1e-7, np.r_[40:200, 200:2000:50], certify=False)
    assert np.array_equal(found.mask, labels == 0)
    assert np.isnan(found.lower_bound)
    for members, cause in [([], "is empty"), (range(2000), "every vertex"), ([-1], "unknown vertex")]:
        with pytest.raises(ValueError, match=cause):
            improve_cut(matrix, members)


def test_isolated_vertices_do_not_lower_the_bound():
    matrix = sp.block_diag([graphs.barbell(10), sp.csr_array((2, 2))])
    assert 0.008 < improve_cut(matrix, range(8)).lower_bound <= 1 / 91
    assert improve_cut(sp.block_diag([matrix, graphs.clique(2)]), range(8)).lower_bound == 0


@pytest.mark.parametrize("locality", [0.1, math.inf])
@pytest.mark.parametrize(
    "matrix",
    [
        graphs.reweighted(graphs.path(3000), 1),
        graphs.reweighted(graphs.grid(40, 50), 3),
        graphs.planted([50] * 40, 3, 0.2)[0],
    ],
)
def test_forgetting_the_settled_region_changes_no_conductance(matrix, locality, monkeypatch):
    csr = Graph(matrix).csr
    mask = np.random.default_rng(0).random(csr.n) < 0.4
    found = []
    for share in (0, 0.1, 1):
        monkeypatch.setattr("cheeger.cuts.flow._FEW_TRAPPED", share)
        found.append(mask_conductance(csr, flow_improve(csr, mask, locality)))
    assert found == pytest.approx([found[0]] * 3, rel=1e-8)
    assert found[0] < mask_conductance(csr, mask) / 2
