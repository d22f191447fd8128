"""Learning rules, exploration rules, schedules, and the components for writing an agent."""

from tabrl.agents.action_selection import best_pair, best_value, random_pair
from tabrl.agents.base import Agent, Conclusions
from tabrl.agents.certainty_equivalence import CertaintyEquivalent
from tabrl.agents.count_model import CountModel
from tabrl.agents.dyna import DynaQ
from tabrl.agents.exploration import (
    UCB,
    Boltzmann,
    CountBonus,
    EpsilonGreedy,
    Exploration,
    Greedy,
    Optimism,
    Random,
)
from tabrl.agents.one_step_lookahead import ActiveTD, OneBackup
from tabrl.agents.optimistic_planning import Explorer
from tabrl.agents.policy_gradient import ActorCritic, Reinforce
from tabrl.agents.posterior_sampling import PosteriorSampling
from tabrl.agents.prediction import DirectUtility, PassiveADP, PassiveTD
from tabrl.agents.prioritized_sweeping import PrioritizedSweeping
from tabrl.agents.q_learning import DoubleQ, QLearning
from tabrl.agents.q_table import Table
from tabrl.agents.registry import AGENTS, as_agent
from tabrl.agents.sarsa import ExpectedSarsa, Sarsa
from tabrl.agents.schedules import Constant, Exponential, Linear, Power, Schedule
from tabrl.agents.types import Choice, Step, Task
from tabrl.runtime.random import below, normal, uniform

__all__ = [
    "AGENTS", "UCB", "ActiveTD", "ActorCritic", "Agent", "Boltzmann", "CertaintyEquivalent",
    "Choice", "Conclusions", "Constant", "CountBonus", "CountModel", "DirectUtility", "DoubleQ",
    "DynaQ", "EpsilonGreedy", "ExpectedSarsa", "Exploration", "Explorer", "Exponential", "Greedy",
    "Linear", "OneBackup", "Optimism", "PassiveADP", "PassiveTD", "PosteriorSampling", "Power",
    "PrioritizedSweeping", "QLearning", "Random", "Reinforce", "Sarsa", "Schedule", "Step", "Table",
    "Task", "as_agent", "below", "best_pair", "best_value", "normal", "random_pair", "uniform",
]  # fmt: skip
