import math

import graphs
import numpy as np
import oracles
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from cheeger import ConvergenceError, balanced_separator
from cheeger.cuts import separator


def assert_separates(matrix, found, balance, gamma):
    degrees = matrix.sum(axis=1)
    assert balance / 2 * (1 - 1e-12) <= degrees[found.cut.mask].sum() / degrees.sum() <= 0.5 + 1e-12
    assert found.cut.conductance == pytest.approx(oracles.conductance(matrix, found.cut.mask))
    assert found.cut.conductance <= 5 / 3 * math.sqrt(8 * gamma)


@pytest.mark.parametrize("careful_rounds", [0, 8])
@settings(max_examples=300)
@given(
    st.booleans().flatmap(lambda connected: graphs.small_graphs(connected=connected, loops=True)),
    st.sampled_from([0.05, 0.2, 0.35, 0.5]), st.sampled_from([0, 1e-4, 0.003, 0.02, 0.1, 0.3, 1]),
)  # fmt: skip
def test_every_answer_is_right(careful_rounds, matrix, balance, gamma):
    if np.count_nonzero(matrix.sum(axis=1)) < 2:
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(separator, "_CAREFUL_ROUNDS", careful_rounds)
        found = balanced_separator(matrix, balance, gamma)
    _, cuts, inside, outside = oracles.all_cuts(matrix)
    lighter = np.minimum(inside, outside)
    balanced = lighter >= balance * (inside + outside)
    assert found.lower_bound <= (cuts[balanced] / lighter[balanced]).min(initial=np.inf)
    assert found.failure_probability <= 1e-9
    if found.cut is None:
        assert found.lower_bound > gamma
    else:
        assert_separates(matrix, found, balance, gamma)


def test_the_rewritten_test_of_the_slides_would_say_no_wrongly():
    assert balanced_separator(graphs.barbell(10), 0.5, 1 / 70).cut.conductance == pytest.approx(1 / 91)
    path = graphs.path(5, [30, 1, 3, 1])
    assert_separates(path, balanced_separator(path, 0.5, 0.96), 0.5, 0.96)


def test_appendages_do_not_hide_an_expander():
    matrix = graphs.chain([graphs.clique(6), graphs.expander(2000), graphs.clique(7)], 0.01)
    found = balanced_separator(matrix, 0.25, 0.02)
    assert found.cut is None
    assert found.lower_bound > 0.1
    assert 0 < found.failure_probability <= 1e-9


def test_components_add_up_to_a_separator():
    matrix = sp.csr_array(sp.block_diag([graphs.expander(300), sp.csr_array((3, 3)), *[graphs.clique(3)] * 500]))
    found = balanced_separator(matrix, 0.5, 0)
    assert_separates(matrix, found, 0.5, 0)
    assert found.lower_bound == 0


@pytest.mark.parametrize(("balance", "gamma"), [(0, 0.1), (0.6, 0.1), (np.nan, 0.1), (0.3, -1), (0.3, 2)])
def test_arguments_out_of_range_are_named(balance, gamma):
    with pytest.raises(ValueError, match="gamma" if balance == 0.3 else "balance"):
        balanced_separator(graphs.path(4), balance, gamma)


def test_a_target_under_rounding_gets_a_cut_or_an_error_and_never_a_no():
    matrix = graphs.barbell(10, 1e-28)
    assert_separates(matrix, balanced_separator(matrix, 0.4, 1e-40), 0.4, 1e-40)
    with pytest.raises(ConvergenceError, match="raise gamma"):
        balanced_separator(matrix, 0.4, 1e-70)
