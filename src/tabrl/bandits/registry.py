"""The built-in bandit agents, by name."""

import copy
from collections.abc import Callable

from tabrl.agents.base import Agent
from tabrl.agents.registry import Hyperparameter, reject_hyperparameters
from tabrl.bandits.action_value_agents import (
    Boltzmann,
    Engagement,
    EpsilonGreedy,
    Gradient,
    Greedy,
    Optimistic,
)
from tabrl.bandits.base import BanditAgent
from tabrl.bandits.choice_models import CHOICE_MODELS
from tabrl.bandits.thompson import ChangePoint, Thompson
from tabrl.bandits.ucb import KLUCB, UCB
from tabrl.utils.specs import create_from_spec

_AGENT_CLASSES = (
    Thompson,
    Greedy,
    EpsilonGreedy,
    Boltzmann,
    Optimistic,
    UCB,
    KLUCB,
    Gradient,
    Engagement,
    ChangePoint,
)
BANDIT_AGENTS: dict[str, Callable[..., BanditAgent]] = {
    **{agent_class.name: agent_class for agent_class in _AGENT_CLASSES},
    **CHOICE_MODELS,
}


def create_bandit_agent(
    spec: Agent | str, arm_count: int, /, **hyperparameters: Hyperparameter
) -> BanditAgent:
    """An untrained agent for `arm_count` arms, from a spec or as a copy of an agent."""
    if isinstance(spec, BanditAgent):
        reject_hyperparameters(spec, hyperparameters)
        prototype = spec
    else:
        prototype = create_from_spec("bandit agent", spec, BANDIT_AGENTS, **hyperparameters)
    agent = copy.deepcopy(prototype)
    agent.initialize_arms(arm_count)
    return agent
