import numpy as np
import pytest

from tabrl import InputError
from tabrl.bandits.arm_statistics import create_arm_statistics

AGES = np.arange(50)[::-1]  # of each of 50 pulls, after the last one


@pytest.mark.parametrize(
    ("forgetting", "window", "weights"),
    [(1, 0, np.ones(50)), (0.9, 0, 0.9**AGES), (1, 12, (AGES < 12).astype(float))],
)
def test_statistics_equal_weighted_moments(forgetting, window, weights):
    generator = np.random.default_rng(0)
    arms = generator.integers(2, size=50)
    rewards = generator.normal(arms, 2)
    statistics = create_arm_statistics(2, forgetting, window)
    for arm, reward in zip(arms, rewards, strict=True):
        statistics.add_reward(arm, reward)

    mean = np.average(rewards, weights=weights)
    variance = np.average((rewards - mean) ** 2, weights=weights)
    assert statistics.compute_pooled_moments() == pytest.approx((mean, variance))
    for arm in range(2):
        arm_weights = np.where(arms == arm, weights, 0)
        arm_mean = np.average(rewards, weights=arm_weights)
        assert statistics.compute_mean(arm) == pytest.approx(arm_mean)
        expected = (arm_weights @ (rewards - arm_mean) ** 2 + 2 * 5) / (arm_weights.sum() + 1)
        assert statistics.compute_variance(arm, prior_variance=5) == pytest.approx(expected)


def test_forgetting_and_window_cannot_be_combined():
    with pytest.raises(InputError, match=r"got forgetting=0\.5 and window=3"):
        create_arm_statistics(2, forgetting=0.5, window=3)
