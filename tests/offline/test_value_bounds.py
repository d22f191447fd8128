"""Bounds on values from the range of the rewards."""

import math

import pytest

import tabrl
from tabrl.offline.value_bounds import compute_reward_range
from tests.offline.helpers import (
    build_paths,
)


@pytest.mark.parametrize(("reward", "end_probability"), [(-1, 0.002), (1, 0.002), (-3, 0.01)])
def test_total_is_not_limited_by_the_longest_episode(reward, end_probability):
    outcomes = [(0, 0, 0, 1 - end_probability, reward), (0, 0, 1, end_probability, reward)]
    log = tabrl.evaluate(tabrl.MDP.from_outcomes(outcomes), "uniform", discount=1).simulate(2000)
    result = tabrl.estimate(log, discount=1)
    assert result.value == pytest.approx(reward * len(log) / log["terminated"].sum())
    assert result.interval[0] < reward / end_probability < result.interval[1]
    assert result.interval[1] - result.interval[0] < 0.3 * abs(result.value)


def test_bounds_combine_continuing_and_terminating_rewards():
    table = build_paths([[0, 1, 2, 3]] * 5, final_reward=10, step_reward=-1)
    reward_range = compute_reward_range(tabrl.read_log(table))
    assert reward_range.compute_value_bounds(0.5) == (-2, 10)
    assert reward_range.compute_value_bounds(1) == (-math.inf, 10)
    assert reward_range.compute_episode_bounds() == (-3, 10)
