"""What the agents and the copies of one problem share."""

import gymnasium
import pytest

from tabrl.learning.environments.factory import create_environment
from tabrl.learning.problem import LearningProblem
from tests.learning.helpers import GRID, FixedLengthEnv


def test_a_models_problem_is_shared_with_its_evaluators():
    problem = LearningProblem(create_environment(GRID), discount=None)
    with problem.open_copy() as problem_copy:
        assert problem_copy.get_evaluator(GRID) is problem.get_evaluator(GRID)


def test_a_copy_of_an_envs_problem_shares_the_model_but_not_the_masks():
    problem = LearningProblem(create_environment(gymnasium.make("FrozenLake-v1")), discount=0.9)
    with problem.open_copy() as problem_copy:
        problem_copy.adapter.encode_state(0, {"action_mask": [0, 1, 0, 0]})
        assert problem_copy.adapter.pair_index.list_actions(0) == [1]
        assert problem_copy.model is problem.model
    assert problem.adapter.pair_index.list_actions(0) == [0, 1, 2, 3]


def test_a_policy_function_is_called_once_per_state():
    queried_states = []

    def select_action(state):
        queried_states.append(state)
        return GRID.actions[0]

    problem = LearningProblem(create_environment(GRID), 0.9, select_action)
    assert problem.get_evaluator(GRID).ground_truth.start_value < 1
    assert len(queried_states) == (~GRID.terminal).sum()


@pytest.mark.parametrize(
    ("source", "policy", "needs_rollouts"),
    [(GRID, None, False), (FixedLengthEnv(1), "uniform", False), (FixedLengthEnv(1), None, True)],
)
def test_only_control_without_a_model_needs_rollouts(source, policy, needs_rollouts):
    problem = LearningProblem(create_environment(source), 0.5, policy)
    assert (problem.create_rollout_evaluator(None) is not None) == needs_rollouts
