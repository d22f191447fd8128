"""Train a bandit agent in plain Python."""

from tabrl.bandits.registry import create_bandit_agent
from tests.agents.helpers import create_rng


def train_agent(spec, *pulls):
    """A two-armed agent that has observed each (arm, reward) of `pulls`."""
    agent = create_bandit_agent(spec, 2)
    rng = create_rng()
    for arm, reward in pulls:
        agent.observe_reward(arm, reward, rng)
    return agent


def train_on_first_arm(spec, rewards):
    return train_agent(spec, *((0, reward) for reward in rewards))
