"""REINFORCE and actor-critic: agents that learn a softmax policy directly."""

from dataclasses import dataclass

import numpy as np

from tabrl.agents.action_selection import compute_softmax, random_pair
from tabrl.agents.base import Conclusions
from tabrl.agents.episode_buffer import EpisodeBuffer
from tabrl.agents.hyperparameters import DEFAULT_LEARNING_RATE, DEFAULT_POLICY_RATE, ValidatedAgent
from tabrl.agents.schedules import ScheduleField
from tabrl.agents.types import Step, Task
from tabrl.runtime.arrays import to_index
from tabrl.runtime.intrinsics import select_branchless
from tabrl.runtime.random import RandomStream, uniform
from tabrl.runtime.state_keys import declare_state

# Actor-critic updates a softmax weight by a cubic Taylor polynomial of exp, when the preference
# changes by less than this. The relative error of one update is then below 3e-7.
_MAX_TAYLOR_STEP = 0.05
# It recomputes a state's weights exactly on every 256th update, so that errors do not accumulate.
_RECOMPUTE_PERIOD_MASK = 256 - 1


@dataclass
class PolicyGradientAgent(ValidatedAgent):
    """Keeps a softmax policy π(a | s) ∝ exp(H(s, a)), and state values V as a baseline."""

    policy_rate: ScheduleField = DEFAULT_POLICY_RATE
    learning_rate: ScheduleField = DEFAULT_LEARNING_RATE

    stored_state = declare_state(
        "action_preferences",
        "baseline",
        "baseline_update_counts",
        "softmax_weights",
        "softmax_totals",
        "likeliest_pairs",
    )

    def reset(self, task: Task) -> None:
        self.action_preferences = np.zeros(task.n_pairs)  # H
        self.baseline = np.zeros(task.n_states)  # V
        self.baseline_update_counts = np.zeros(task.n_states, np.int64)
        # π(a | s) = softmax_weights[pair] / softmax_totals[state]. A total of 0 marks a state whose
        # weights have not been computed yet.
        self.softmax_weights = np.ones(task.n_pairs)
        self.softmax_totals = np.zeros(task.n_states)
        self.likeliest_pairs = task.first[:-1].copy()  # a hint for `act`, which may be stale

    def act(self, state: int, rng: RandomStream) -> int:
        """Inverse transform sampling. The likeliest pair is tested first: a predictable branch."""
        likeliest_pair = self.likeliest_pairs[state]
        pairs = self.task.pairs(state)
        weights = self.softmax_weights
        if not self.softmax_totals[state]:
            return random_pair(pairs, rng)
        remaining_mass = uniform(rng) * self.softmax_totals[state] - weights[likeliest_pair]
        if remaining_mass < 0:
            return int(np.int64(likeliest_pair))
        selected_pair = pairs.start
        for pair in range(to_index(pairs.start), to_index(pairs.stop - 1)):
            remaining_mass -= select_branchless(pair == likeliest_pair, 0.0, weights[pair])
            selected_pair += remaining_mass >= 0
        if weights[selected_pair] > weights[likeliest_pair]:
            self.likeliest_pairs[state] = selected_pair
        return selected_pair

    def conclusions(self) -> Conclusions:
        return Conclusions(self.task.compute_greedy_pairs(self.action_preferences), self.baseline)

    def _recompute_softmax(self, state: int) -> None:
        pairs = self.task.pairs(state)
        weights = self.softmax_weights[pairs.start :]
        compute_softmax(self.action_preferences, pairs, temperature=1.0, out=weights)
        self.softmax_totals[state] = 1.0

    def _update_baseline(self, state: int, target: float) -> float:
        """V(s) ← V(s) + α δ, where δ = target − V(s). Return the policy's step β δ."""
        advantage = target - self.baseline[state]
        update_count = self.baseline_update_counts[state]
        self.baseline[state] += self.learning_rate.at(self.steps[0], update_count) * advantage
        self.baseline_update_counts[state] += 1
        return float(self.policy_rate.at(self.steps[0], update_count) * advantage)


@dataclass
class Reinforce(PolicyGradientAgent):
    """Monte Carlo policy gradient with a state-value baseline (Williams 1992).

    Parameters
    ----------
    policy_rate : float, str or Schedule, default 0.1
        The step size β of the action preferences H. It must not be negative.
    learning_rate : float, str or Schedule, default "power(1, 0.5)"
        The step size α of the baseline V, in [0, 1].

    Notes
    -----
    The policy is π(a | s) ∝ exp(H(s, a)). At the end of an episode, for each step (s, a) with
    return G and δ = G − V(s), and for each action b:

    H(s, b) ← H(s, b) + β δ [1(b = a) − π(b | s)], and V(s) ← V(s) + α δ.

    The return of a truncated episode bootstraps from V.

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import Reinforce
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), Reinforce(policy_rate=0.2), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "reinforce"

    stored_state = declare_state("episode")

    def reset(self, task: Task) -> None:
        super().reset(task)
        self.episode = EpisodeBuffer()

    def observe(self, step: Step, rng: RandomStream) -> None:
        self.episode.append(step)
        if step.terminated or step.truncated:
            self._learn_from_episode(0.0 if step.terminated else self.baseline[step.next_state])

    def truncate_episode(self, state: int) -> None:
        self._learn_from_episode(self.baseline[state])

    def is_full(self) -> bool:
        return self.episode.is_full()

    def grow(self) -> None:
        self.episode.grow()

    def _learn_from_episode(self, final_value: float) -> None:
        episode = self.episode
        return_to_go = final_value
        for time in episode.drain_reversed():
            return_to_go = episode.rewards[time] + self.task.discount * return_to_go
            self._apply_policy_gradient(episode.states[time], episode.pairs[time], return_to_go)

    def _apply_policy_gradient(self, state: int, taken_pair: int, return_to_go: float) -> None:
        if not self.softmax_totals[state]:
            self._recompute_softmax(state)
        policy_step = self._update_baseline(state, return_to_go)
        for pair in self.task.pairs(state):
            log_probability_gradient = (pair == taken_pair) - self.softmax_weights[pair]
            self.action_preferences[pair] += policy_step * log_probability_gradient
        self._recompute_softmax(state)


@dataclass
class ActorCritic(PolicyGradientAgent):
    """A softmax actor, trained by a critic's TD error (Barto, Sutton and Anderson 1983).

    Parameters
    ----------
    policy_rate : float, str or Schedule, default 0.1
        The step size β of the actor's preferences H. It must not be negative.
    learning_rate : float, str or Schedule, default "power(1, 0.5)"
        The step size α of the critic's state values V, in [0, 1].

    Notes
    -----
    The policy is π(a | s) ∝ exp(H(s, a)). After each step, with δ = r + γ V(s′) − V(s):

    H(s, a) ← H(s, a) + β δ [1 − π(a | s)], and V(s) ← V(s) + α δ.

    Only the preference of the action taken changes (Sutton and Barto 1998, section 6.6).

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import ActorCritic
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), ActorCritic(policy_rate=0.2), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "actor-critic"

    def observe(self, step: Step, rng: RandomStream) -> None:
        state = step.state
        pair = step.pair
        if self.baseline_update_counts[state] & _RECOMPUTE_PERIOD_MASK == 0:
            self._recompute_softmax(state)
        values = self.baseline
        future_value = 0.0 if step.terminated else self.task.discount * values[step.next_state]
        policy_step = self._update_baseline(state, step.reward + future_value)
        change = policy_step * (1 - self.softmax_weights[pair] / self.softmax_totals[state])
        self.action_preferences[pair] += change

        if abs(change) < _MAX_TAYLOR_STEP:
            expm1_of_change = change + change * change * (1 / 2 + change * (1 / 6))
            weight_change = self.softmax_weights[pair] * expm1_of_change
            self.softmax_weights[pair] += weight_change
            self.softmax_totals[state] += weight_change
        else:
            self._recompute_softmax(state)
