"""Pairs with identical rows share an afterstate."""

import numpy as np
import pytest

from tabrl.model.dynamics import to_csr_array
from tabrl.planning.stored.afterstates import find_afterstates
from tests.planning.helpers import (
    compute_dense_action_values,
    create_dynamics,
    create_random_transitions,
    create_stored_problem,
)

STATE_COUNT = 20


def create_shared_rows(rng, distinct_count):
    rows = create_random_transitions(rng, STATE_COUNT, 1, 10)[:distinct_count, 0]
    return rows[rng.integers(distinct_count, size=(STATE_COUNT, 6))]


def assert_afterstates_factor_the_matrix(dynamics, distinct_count):
    afterstates = find_afterstates(dynamics)
    assert len(afterstates.distinct_pairs) == distinct_count
    matrix = to_csr_array(dynamics).toarray()
    representatives = afterstates.distinct_pairs[afterstates.dynamics.next_state]
    assert np.array_equal(matrix[representatives], matrix)


def test_each_pair_leads_to_the_afterstate_of_its_row():
    dynamics = create_dynamics(create_shared_rows(np.random.default_rng(0), 7))
    assert_afterstates_factor_the_matrix(dynamics, distinct_count=7)


def test_rows_with_equal_hashes_but_different_entries_stay_distinct():
    transitions = np.full((STATE_COUNT, 6, STATE_COUNT), 1 / STATE_COUNT)
    transitions[-1, -1, 1:3] = 0.03, 0.07  # The hash reads only the first, middle and last entry.
    assert_afterstates_factor_the_matrix(create_dynamics(transitions), distinct_count=2)


def test_distinct_rows_give_no_afterstates():
    transitions = create_random_transitions(np.random.default_rng(0), STATE_COUNT, 6, 10)
    assert find_afterstates(create_dynamics(transitions)) is None


def test_backup_through_afterstates_equals_a_dense_backup():
    rng = np.random.default_rng(1)
    problem = create_stored_problem(create_shared_rows(rng, 7), rng.random((STATE_COUNT, 6)), 0.9)
    back_up = problem.create_backup_function()
    for values in rng.normal(0, 10, (5, STATE_COUNT)):
        expected = compute_dense_action_values(problem, values).max(axis=1)
        assert back_up(values).values == pytest.approx(expected, abs=1e-13)
    assert back_up._afterstates is not None
