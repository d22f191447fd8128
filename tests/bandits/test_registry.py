"""Tests that apply to several bandit agents."""

import pytest

import tabrl
from tabrl import InputError
from tabrl.bandits.registry import BANDIT_AGENTS, create_bandit_agent
from tests.bandits.agent_helpers import train_agent


def get_two_armed_problem(agent_name):
    """A problem whose rewards are on the scale that the agent's defaults assume."""
    if agent_name == "kl-ucb":
        return "bernoulli([0.2, 0.8])"
    if agent_name.startswith("kalman"):
        return "gaussian([40, 60], 4)"
    if agent_name.startswith("delta"):
        return "gaussian([-10, 10], 4)"
    return "gaussian([0, 1])"


@pytest.mark.parametrize("name", BANDIT_AGENTS)
def test_every_agent_mostly_pulls_the_better_arm(name):
    assert tabrl.bandit(get_two_armed_problem(name), name, seeds=200).best_share > 0.7


@pytest.mark.parametrize(
    ("agent", "expected"), [("greedy", 1.04), ("epsilon-greedy(0.1)", 1.38), ("ucb(2)", 1.50)]
)
def test_final_reward_on_the_ten_armed_testbed(agent, expected):
    curves = tabrl.bandit("testbed", agent, seeds=20_000, checkpoints=10).to_frame()
    assert curves.filter(step=1000)["reward"].mean() == pytest.approx(expected, abs=0.02)


def test_nonstationary_agents_halve_the_regret_on_switching_arms():
    def compute_regret(agent):
        return tabrl.bandit("switching", agent, steps=2000, seeds=200).regret

    stationary_regret = compute_regret("thompson")
    for agent in (
        "change-point",
        "thompson(forgetting=0.98)",
        "kl-ucb(window=100)",
        "ucb(0.6, window=100)",
    ):
        assert compute_regret(agent) < stationary_regret / 2, agent


def test_an_instance_is_copied_without_its_training():
    trained = train_agent("greedy", (0, 4))
    assert create_bandit_agent(trained, 3).get_estimates().tolist() == [0, 0, 0]
    assert trained.get_estimates().tolist() == [4, 0]
    with pytest.raises(InputError, match="initial_value cannot be set on an agent instance"):
        create_bandit_agent(trained, 3, initial_value=1)
