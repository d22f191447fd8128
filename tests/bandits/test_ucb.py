import pytest
from scipy import optimize, stats

from tabrl import InputError
from tabrl.bandits.ucb import compute_kl_upper_bound
from tests.bandits.agent_helpers import train_agent


def test_discounted_ucb_estimates_a_weighted_mean():
    assert train_agent("ucb(forgetting=0.5)", (0, 4), (0, 1)).get_estimates()[0] == 2


def test_sliding_window_updates_the_arm_whose_reward_left_it():
    assert train_agent("ucb(window=2)", (0, 9), (0, 4), (1, 1)).q.values.tolist() == [4, 1]


@pytest.mark.parametrize("mean", [0, 0.3, 0.99])
def test_kl_upper_bound_matches_a_root_finder(mean):
    def compute_excess_divergence(bound):
        return stats.entropy([mean, 1 - mean], [bound, 1 - bound]) - 0.05

    expected = optimize.brentq(compute_excess_divergence, mean, 1 - 1e-15)
    assert compute_kl_upper_bound(mean, 0.05) == pytest.approx(expected, abs=1e-7)


def test_kl_ucb_rejects_a_reward_outside_its_range():
    with pytest.raises(InputError, match="requires low <= reward <= high"):
        train_agent("kl-ucb(low=2, high=3)", (0, 1))
