"""Bandit agents that update a reward estimate or a preference incrementally after each pull."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from tabrl.agents import exploration
from tabrl.agents.exploration import DEFAULT_EPSILON, Exploration
from tabrl.agents.hyperparameters import DEFAULT_POLICY_RATE
from tabrl.agents.q_table import Table
from tabrl.agents.schedules import MutableConstant, ScheduleField
from tabrl.agents.types import Step, Task
from tabrl.bandits.arm_statistics import ArmStatistics
from tabrl.bandits.base import BANDIT_STATE, BanditAgent
from tabrl.runtime.jit import inline
from tabrl.runtime.random import RandomStream
from tabrl.runtime.state_keys import declare_state
from tabrl.utils.validation import validate_float

_SAMPLE_MEAN_RATE = cast(ScheduleField, "power(1, 1)")  # 1 / (1 + n)
_CONSTANT_RATE = cast(ScheduleField, 0.1)
_ANNEALED_TEMPERATURE = cast(ScheduleField, "exponential(1, 0.998, end=0.05)")

_UNIFORM_TEMPERATURE = 1e100  # so high that every arm is equally likely
_MIN_COLD = 1e-9
_FULL_ENGAGEMENT = 0.5  # the engagement at which the temperature reaches `cold`


class ActionValueAgent(BanditAgent):
    """Estimates each arm's mean reward by Q(a) ← Q(a) + α [r − Q(a)]."""

    learning_rate: ScheduleField
    initial_value: float

    def reset(self, task: Task) -> None:
        self.q = Table(task, self.initial_value)
        self.choice_rule = self._create_choice_rule()

    def observe(self, step: Step, rng: RandomStream) -> None:
        self._update_estimate(step)

    def _create_choice_rule(self) -> Exploration:
        return exploration.Greedy()

    def _update_estimate(self, step: Step) -> None:
        arm = step.pair
        estimate = self.q.values[arm]
        learning_rate = self.learning_rate.at(self.steps[0], self.tries[arm])
        self.q.set(BANDIT_STATE, arm, estimate + learning_rate * (step.reward - estimate))


@dataclass
class Greedy(ActionValueAgent):
    """Always pulls an arm with the highest estimate."""

    name = "greedy"
    learning_rate: ScheduleField = _SAMPLE_MEAN_RATE
    initial_value: float = 0.0


@dataclass
class Optimistic(ActionValueAgent):
    """Greedy with optimistic initial values, so that it tries every arm several times."""

    name = "optimistic"
    initial_value: float = 5.0
    learning_rate: ScheduleField = _CONSTANT_RATE


@dataclass
class EpsilonGreedy(ActionValueAgent):
    """Pulls a random arm with probability ε. A constant learning rate tracks drift."""

    name = "epsilon-greedy"
    epsilon: ScheduleField = DEFAULT_EPSILON
    learning_rate: ScheduleField = _SAMPLE_MEAN_RATE
    initial_value: float = 0.0

    def _create_choice_rule(self) -> Exploration:
        return exploration.EpsilonGreedy(self.epsilon)


@dataclass
class Boltzmann(ActionValueAgent):
    """Pulls in proportion to exp(estimate / temperature), with a decreasing temperature."""

    name = "boltzmann"
    temperature: ScheduleField = _ANNEALED_TEMPERATURE
    learning_rate: ScheduleField = _SAMPLE_MEAN_RATE
    initial_value: float = 0.0

    def _create_choice_rule(self) -> Exploration:
        return exploration.Boltzmann(self.temperature)


@dataclass
class Engagement(ActionValueAgent):
    """Exploits after a brief fall in reward, explores after a long one (Aston-Jones and Cohen).

    The short-term and long-term utilities are exponential moving averages of the reward, with step
    sizes `short_rate` and `long_rate`. Let z be a utility's z-score among all rewards, and σ the
    logistic function. Then

        engagement = (1 − σ(sensitivity × z_short)) × σ(sensitivity × z_long).

    The softmax temperature, in standard deviations of the reward, falls geometrically from `hot` at
    engagement 0 to `cold` at engagement 0.5.
    """

    name = "engagement"
    short_rate: float = 0.3
    long_rate: float = 0.02
    sensitivity: float = 3.0
    hot: float = 3.0
    cold: float = 0.02
    learning_rate: ScheduleField = _CONSTANT_RATE
    initial_value: float = 0.0

    stored_state = declare_state(
        "reward_statistics", "short_term_utility", "long_term_utility", "engagement"
    )

    def reset(self, task: Task) -> None:
        validate_float("short_rate", self.short_rate, minimum=0, maximum=1)
        validate_float("long_rate", self.long_rate, minimum=0, maximum=1)
        validate_float("cold", self.cold, minimum=_MIN_COLD)
        validate_float("hot", self.hot, minimum=self.cold)
        super().reset(task)
        self.reward_statistics = ArmStatistics(arm_count=1)  # All arms are pooled as arm 0.
        self.short_term_utility = np.zeros(1)
        self.long_term_utility = np.zeros(1)
        self.engagement = np.zeros(1)

    def observe(self, step: Step, rng: RandomStream) -> None:
        self._update_estimate(step)
        self._update_utilities(step.reward)
        mean, variance = self.reward_statistics.compute_pooled_moments()
        if variance > 0:
            deviation = math.sqrt(variance)
            gain = self.sensitivity / deviation
            short_term = _compute_logistic(gain * (self.short_term_utility[0] - mean))
            long_term = _compute_logistic(gain * (self.long_term_utility[0] - mean))
            self.engagement[0] = (1 - short_term) * long_term
            exponent = min(self.engagement[0] / _FULL_ENGAGEMENT, 1.0)
            temperature = deviation * self.hot * (self.cold / self.hot) ** exponent
            self.choice_rule.set_randomness_level(temperature)

    def _create_choice_rule(self) -> Exploration:
        return exploration.Boltzmann(MutableConstant(_UNIFORM_TEMPERATURE))

    def _update_utilities(self, reward: float) -> None:
        self.reward_statistics.add_reward(0, reward)
        # A step size of at least 1 / n removes the bias towards the initial 0.
        sample_mean_rate = 1 / self.reward_statistics.total_count[0]
        short_rate = max(self.short_rate, sample_mean_rate)
        long_rate = max(self.long_rate, sample_mean_rate)
        self.short_term_utility[0] += short_rate * (reward - self.short_term_utility[0])
        self.long_term_utility[0] += long_rate * (reward - self.long_term_utility[0])


@dataclass
class Gradient(BanditAgent):
    """Learns a softmax preference for each arm, with the mean reward as a baseline.

    After a pull of arm a, H(b) ← H(b) + β (r − baseline) [1(b = a) − π(b)] for each arm b, where β
    is `policy_rate`. The preferences H are kept in `q`.
    """

    name = "gradient"
    policy_rate: ScheduleField = DEFAULT_POLICY_RATE

    stored_state = declare_state("baseline")

    def reset(self, task: Task) -> None:
        self.q = Table(task)
        self.choice_rule = exploration.Boltzmann(temperature=1.0)
        self.baseline = np.zeros(1)

    def observe(self, step: Step, rng: RandomStream) -> None:
        step_count = self.steps[0]
        self.baseline[0] += (step.reward - self.baseline[0]) / (step_count + 1)
        policy_step = self.policy_rate.at(step_count, step_count) * (step.reward - self.baseline[0])
        self.compute_arm_probabilities(rng)
        for arm in range(len(self.tries)):
            self.q.values[arm] += policy_step * ((arm == step.pair) - self.get_arm_probability(arm))
        self.q.recompute_best(BANDIT_STATE)


@inline
def _compute_logistic(logit: float) -> float:
    return float(1 / (1 + np.exp(-logit)))
