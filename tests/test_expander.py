import json
from collections import Counter

import graphs
import numpy as np
import oracles
import paper
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from cheeger import Graph, expander_partition
from cheeger.clustering.expander import STEPS, take_steps, thresholds
from cheeger.clustering.moves import Search


def assert_theorem_1_6(a, labels, k):
    previous, last = np.maximum(oracles.eigenvalues(a)[k - 2 : k], 0)
    assert labels.max() + 1 < k
    assert paper.phis(a, labels).max() <= 55 * k**3 * np.sqrt(previous + 1e-15)
    assert min(paper.inside(a, labels == i) for i in range(labels.max() + 1)) >= (last / (140 * k**2)) ** 2 / 4


@settings(max_examples=200)
@given(st.integers(0, 2**32), st.integers(2, 6), st.sampled_from([0, 3, 8, 12]))
def test_the_promised_bounds_hold(seed, k, decades):
    rng = np.random.default_rng(seed)
    a = graphs.random_graph(rng, rng.integers(k, 11), decades=decades, loops=True).toarray()
    result = expander_partition(a, k)
    details = json.loads(json.dumps(result.details))
    assert_theorem_1_6(a, result.labels, k)
    assert details["lambda_k"] == pytest.approx(oracles.eigenvalues(a)[k - 1], rel=1e-4, abs=1e-14)
    assert details["achieved_inside"] == result.inside_lower.min() >= details["promised_inside"]
    assert details["achieved_outside"] == result.outside.max() <= details["promised_outside"]


def test_every_step_is_taken_and_the_bounds_hold_from_any_valid_start():
    """From one part, small graphs need only the first kind of split. The proof allows any start with good cores."""
    taken, rng = Counter(), np.random.default_rng(0)
    for _ in range(500):
        n, k = rng.integers(7, 11), rng.integers(3, 6)
        a = graphs.random_graph(rng, n, decades=12).toarray()
        rho, sweep_goal = thresholds(k, *oracles.eigenvalues(a)[k - 2 : k])
        masks, cuts, volumes, _ = oracles.all_cuts(a)
        good, labels = masks[cuts <= rho * volumes], np.full(n, -1)
        while len(good := good[~good[:, labels >= 0].any(axis=1)]) and labels.max() < k - 3 + rng.integers(2):
            labels[rng.choice(good)] = labels.max() + 1
        if labels.max() >= 0:
            start = np.where(labels >= 0, labels, rng.integers(labels.max() + 1, size=n))
            search = Search(Graph(a).csr, start, labels >= 0)
            taken.update(take_steps(search, k, rho, sweep_goal))
            assert_theorem_1_6(a, search.labels, k)
            assert paper.phis(a, search.labels, search.cores).max() <= rho * (1 + 1 / k) ** search.count
    assert all(taken[step] > 0 for step in STEPS), taken


def test_the_core_shrinks_where_the_printed_line_8_would_spin():
    matrix = graphs.path(5, [1000, 1e-6, 1, 1000])
    search = Search(Graph(matrix).csr, np.array([0, 0, 0, 1, 1]))
    steps = take_steps(search, 3, *thresholds(3, *oracles.eigenvalues(matrix)[1:3]))
    assert search.labels.tolist() == [0, 0, 1, 1, 1]
    assert steps["shrink_core"] == steps["move_fringe"] == 1


def test_only_a_very_wide_gap_splits_the_graph():
    whole = expander_partition(graphs.clique_ring(6, 8), 7)
    assert whole.k == 1
    assert "Use partition" in " ".join(whole.notes)
    assert expander_partition(graphs.clique_ring(3, 60), 4, certify=False).k == 1
    assert oracles.same_partition(expander_partition(graphs.clique_ring(3, 90), 4).labels, np.arange(270) // 90)
    assert expander_partition(graphs.barbell(5, 1e-9), 2).k == 1
    chain = graphs.chain([graphs.expander(700, seed) for seed in range(3)], 1e-3)
    assert oracles.same_partition(expander_partition(chain, 4).labels, np.arange(2100) // 700)


def test_components_isolated_vertices_and_loops():
    matrix = sp.block_diag([graphs.barbell(4, 1e-8), sp.csr_array((1, 1)), graphs.clique(3), sp.eye_array(1)])
    assert expander_partition(matrix, 4).labels.tolist() == [0] * 8 + [-1] + [1] * 3 + [2]
    assert expander_partition(matrix, 4).details["promised_outside"] == 0
    assert oracles.same_partition(expander_partition(matrix, 5).labels, [0] * 4 + [3] * 4 + [-1] + [1] * 3 + [2])
    for k, cause in [(3, "3 components; use k > 3"), (1, "k must be"), (13, "k must be"), (4.5, "k must be")]:
        with pytest.raises(ValueError, match=cause):
            expander_partition(matrix, k)
