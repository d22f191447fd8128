"""Merging an end component into one state, and lifting a policy back."""

import numpy as np
import pytest

from tabrl.planning.criteria.quotient import Quotient
from tabrl.planning.solver import solve_to_tolerance
from tests.planning.helpers import create_stored_problem


@pytest.mark.parametrize(
    ("stay_reward", "expected_values", "expected_actions"),
    [(0.0, [5, 5, 5], [0, 0, 1]), (7.0, [7, 7, 7], [0, 0, 0])],
)
def test_lifted_policy_takes_the_best_exit_or_stays(stay_reward, expected_values, expected_actions):
    transitions = np.zeros((3, 2, 3))  # Action 0 follows a cycle, and action 1 terminates.
    transitions[:, 0] = np.roll(np.eye(3), 1, axis=1)
    problem = create_stored_problem(transitions, [[0, 1], [0, 2], [0, 5]], discount=1.0)
    components = problem.graph.find_end_components(problem.rewards == 0)
    quotient = Quotient(problem, components, stay_rewards=np.array([stay_reward]))
    assert quotient.problem.rewards.tolist() == [stay_reward, 1, 2, 5]
    result = quotient.lift_result(solve_to_tolerance(quotient.problem, 1e-9))
    assert result.values == pytest.approx(expected_values)
    assert (result.policy_pairs % 2).tolist() == expected_actions
