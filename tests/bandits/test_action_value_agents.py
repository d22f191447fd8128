import numpy as np
import pytest

from tests.bandits.agent_helpers import train_agent, train_on_first_arm


def test_default_estimate_is_the_sample_mean():
    assert train_agent("epsilon-greedy", (0, 4), (0, 1)).q.values.tolist() == [2.5, 0]


def test_constant_learning_rate_starts_from_the_initial_value():
    assert train_agent("optimistic(5, 0.5)", (1, 1)).q.values.tolist() == [5, 3]


def test_gradient_update_is_relative_to_the_mean_reward():
    assert train_agent("gradient(0.1)", (0, 0), (1, 4)).q.values == pytest.approx([-0.1, 0.1])


def test_engagement_temperature_falls_after_a_brief_drop_and_rises_after_a_long_one():
    def compute_relative_temperature(rewards):
        agent = train_on_first_arm("engagement", rewards)
        return agent.choice_rule.temperature.level[0] / np.std(rewards)

    steady_rewards = [9.0, 11.0] * 150
    baseline = compute_relative_temperature(steady_rewards)
    assert compute_relative_temperature([*steady_rewards, 8, 8]) < baseline / 2
    assert compute_relative_temperature([*steady_rewards, *np.linspace(10, 2, 150)]) > 3 * baseline
