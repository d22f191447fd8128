"""Exact policy values, regrets and errors, against hand calculations."""

import numpy as np
import pytest

from tabrl import MDP
from tabrl.learning.environments.factory import create_environment
from tabrl.learning.problem import LearningProblem


@pytest.fixture(params=[1, -1], ids=["rewards", "costs"])
def sign(request):
    return request.param


@pytest.fixture
def evaluator(sign):
    """At discount 0.5, V*(s) = 4 and V*(t) = 8. State "u" is unreachable."""
    outcomes = [
        ("s", "a", "t", 1, 0),
        ("s", "b", "end", 1, sign * 1),
        ("t", "a", "end", 1, sign * 8),
        ("t", "b", "end", 1, sign * 2),
        ("u", "a", "end", 1, sign * 5),
    ]
    model = MDP.from_outcomes(outcomes, start="s", minimize=sign < 0)
    return LearningProblem(create_environment(model), discount=0.5).get_evaluator(model)


def find_pair(model, state, action):
    return model.pair_index.find_pair(model.states.index(state), model.actions.index(action))


def test_policy_values_are_in_the_users_sign(evaluator, sign):
    model = evaluator.mdp
    pairs = np.tile(model.pair_index.first_pairs, (2, 1))
    pairs[1, model.states.index("t")] = find_pair(model, "t", "b")
    assert evaluator.compute_policy_values(pairs) == pytest.approx([sign * 4, sign * 1])


def test_regret_is_the_sum_of_action_gaps(evaluator):
    counts = np.full((1, evaluator.mdp.pair_index.pair_count), 100)
    counts[0, find_pair(evaluator.mdp, "s", "b")] = 1
    counts[0, find_pair(evaluator.mdp, "t", "b")] = 10
    assert evaluator.compute_regrets(counts) == pytest.approx([1 * (4 - 1) + 10 * (8 - 2)])


def test_rms_error_excludes_terminal_and_unreachable_states(evaluator, sign):
    estimates = {"s": 4 + 1, "t": 8 - 7, "u": 1000, "end": 1000}
    values = sign * np.array([[estimates[state] for state in evaluator.mdp.states]], float)
    assert evaluator.compute_rms_errors(values) == pytest.approx([5])
