"""Monte Carlo estimates of a policy's value."""

import gymnasium
import numpy as np
import pytest
from scipy import stats

import tabrl
from tabrl.learning.environments.factory import create_environment
from tabrl.learning.problem import LearningProblem
from tabrl.learning.rollouts import compute_effective_horizon
from tests.learning.helpers import FixedLengthEnv


class CountingEnv(FixedLengthEnv):
    """Episodes last one step, and the k-th pays k."""

    episode_count = 0

    def step(self, action):
        self.episode_count += 1
        return 0, float(self.episode_count), True, False, {}


@pytest.mark.parametrize(("training_step_count", "episode_count"), [(10, 30), (200, 40)])
def test_the_interval_is_students_t_interval(training_step_count, episode_count):
    problem = LearningProblem(create_environment(CountingEnv()), discount=0.5)
    pairs = problem.adapter.pair_index.first_pairs
    estimate = problem.create_rollout_evaluator(None).evaluate(pairs, training_step_count, 0)
    returns = np.arange(1, episode_count + 1)
    low, high = stats.t.interval(0.95, episode_count - 1, returns.mean(), stats.sem(returns))
    assert tuple(estimate) == pytest.approx((returns.mean(), low, high, episode_count, 0))


@pytest.mark.parametrize(("discount", "expected"), [(0, 1), (0.5, 20), (1 - 1e-9, 100_000)])
def test_the_horizon_is_where_the_discount_falls_below_one_millionth(discount, expected):
    assert compute_effective_horizon(discount) == expected


def test_blackjack_is_learned_and_evaluated_without_a_model():
    run = tabrl.learn(gymnasium.make("Blackjack-v1"), "q-learning", steps=40_000, discount=1)
    hands = [(20, 10, 0), (19, 5, 0), (9, 10, 0)]
    assert [run.learner().recommend(hand) for hand in hands] == [0, 0, 1]
    assert run.policy_values is None
    estimate = run.rollouts[0]
    assert -0.16 < estimate.low < estimate.value < estimate.high < 0
