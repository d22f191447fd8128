"""A backup that skips pairs equals a full backup."""

import numpy as np
import pytest

from tests.planning.helpers import (
    compute_dense_action_values,
    create_random_transitions,
    create_stored_problem,
)


@pytest.mark.parametrize("row_length", [2, 12])
@pytest.mark.parametrize("row_sum", [1, 0.7])
def test_backups_of_arbitrary_values_equal_dense_backups(row_length, row_sum):
    rng = np.random.default_rng(0)
    transitions = create_random_transitions(rng, 30, 5, row_length)
    transitions[:, 0] *= row_sum
    problem = create_stored_problem(transitions, rng.normal(size=(30, 5)), discount=0.9)
    back_up = problem.create_backup_function()
    values = np.zeros(30)
    for _ in range(30):
        backup = back_up(values)
        action_values = compute_dense_action_values(problem, values)
        expected = action_values.max(axis=1)
        assert np.abs(backup.values - expected).max() <= backup.rounding_error
        assert (backup.policy_pairs % 5).tolist() == action_values.argmax(axis=1).tolist()
        changes = backup.values - values
        assert (backup.min_change, backup.max_change) == (changes.min(), changes.max())
        values = backup.values + rng.normal(0, 3) + rng.normal(0, 0.1, 30)


def test_tie_keeps_the_incumbent_pair():
    problem = create_stored_problem(np.ones((1, 3, 1)), [1, 1, 1 - 1e-15], discount=0.5)
    for incumbent in range(3):
        back_up = problem.create_backup_function(np.array([incumbent], np.uint32))
        assert back_up(np.array([2.0])).policy_pairs.tolist() == [incumbent]
