import pytest

from tabrl.agents.reward_scale import RewardScale
from tests.agents.helpers import create_step


@pytest.mark.parametrize(("discount", "horizon"), [(0.5, 2), (1, 100)])
def test_only_non_terminating_rewards_are_multiplied_by_the_horizon(discount, horizon):
    scale = RewardScale(discount)
    for reward, terminated in [(2, False), (1, False), (-3, False), (-7, True), (5, True)]:
        scale.record(create_step(reward=reward, terminated=terminated))
    result = scale.compute_return_scale(gain_weight=10, loss_weight=1, terminal_weight=1000)
    assert result == pytest.approx((10 * 2 + 3) * horizon + 1000 * 7)
