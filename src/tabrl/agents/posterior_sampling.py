"""Posterior sampling for reinforcement learning (PSRL)."""

import math
from dataclasses import dataclass

import numpy as np

from tabrl.agents.base import Conclusions
from tabrl.agents.buffers import double_capacity
from tabrl.agents.count_model import END_OF_LIST, CountModel
from tabrl.agents.hyperparameters import ValidatedAgent
from tabrl.agents.q_table import Table
from tabrl.agents.reward_scale import RewardScale
from tabrl.agents.stochasticity import StochasticityEstimate
from tabrl.agents.types import Step, Task
from tabrl.runtime.random import RandomStream, draw_gamma, normal, uniform
from tabrl.runtime.state_keys import declare_state

_MAX_PLANNING_DISCOUNT = 0.995  # A sampled model may have a cycle with positive reward.
_MAX_SWEEPS = 300
_RELATIVE_TOLERANCE = 1e-5  # times the sampled return scale

# The backup budget is a token bucket, which bounds the mean planning time per step.
_BUDGET_PER_STEP = 2000
_MAX_BUDGET = 1_000_000
# An episode boundary ends a sample only once it has lasted for the run's length divided by this.
_MIN_SAMPLE_AGE_DIVISOR = 200

_MIN_GAMMA_SHAPE = 1e-9  # The shape must be positive, but a prior or a decayed count can be 0.
_MIN_TOTAL_WEIGHT = 1e-300  # Every gamma draw of a pair can underflow to 0.


@dataclass
class PosteriorSampling(ValidatedAgent):
    """Samples a model from its posterior, solves it and follows its policy (Strens 2000).

    It recommends the optimal policy of its count model.

    Parameters
    ----------
    prior : float, default 1
        The pseudocount of a novel outcome, for each pair. It is multiplied by the estimated
        fraction of pairs that are stochastic, so a deterministic environment is explored less.
    forgetting : float, default 1
        The factor, in (0, 1], by which each try of a pair multiplies its earlier counts.

    Notes
    -----
    The posterior of a pair's outcomes is Dirichlet, over its observed outcomes and one novel
    outcome. That of its mean reward is normal. The value of the novel outcome is sampled on the
    scale of the observed returns, with a heavy tail, since far larger rewards may be undiscovered.

    A sample is replaced when the tries of a pair have doubled, or at the end of an episode. Late in
    a run it is kept for several episodes.

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import PosteriorSampling
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), PosteriorSampling(), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "posterior-sampling"
    steps_per_pair = 30
    prior: float = 1.0
    forgetting: float = 1.0

    stored_state = declare_state(
        "model",
        "q",
        "observed_reward_scale",
        "stochasticity_estimate",
        "reward_squared_deviations",
        "last_sample_step",
        "backup_budget",
        "tries_at_last_sample",
        "sampled_probabilities",
        "sampled_rewards",
    )

    def reset(self, task: Task) -> None:
        self.model = CountModel(task, forgetting=self.forgetting)
        self.q = Table(task)  # of the sampled model
        self.observed_reward_scale = RewardScale(task.discount)
        self.stochasticity_estimate = StochasticityEstimate()
        self.reward_squared_deviations = np.zeros(task.n_pairs)  # Σ (reward − mean)²
        self.last_sample_step = np.zeros(1, np.int64)
        self.backup_budget = np.zeros(1, np.int64)
        self.tries_at_last_sample = np.zeros(task.n_pairs, np.int64)
        self.sampled_probabilities = np.zeros(len(self.model.transitions))  # 0 if it terminates
        self.sampled_rewards = np.zeros(task.n_pairs)  # including the novel outcome's value

    def act(self, state: int, rng: RandomStream) -> int:
        return self.q.best_pair(state, rng)

    def observe(self, step: Step, rng: RandomStream) -> None:
        if self.tries[step.pair] == 1:
            self.stochasticity_estimate.record_second_try(step, self.model)
        self.observed_reward_scale.record(step)
        # Welford's update multiplies the deviations from the means before and after the step.
        deviation_before = step.reward - self._get_mean_reward(step.pair)
        self.model.record(step)
        deviation_after = step.reward - self._get_mean_reward(step.pair)
        self.reward_squared_deviations[step.pair] *= self.forgetting
        self.reward_squared_deviations[step.pair] += deviation_before * deviation_after

        self.backup_budget[0] = min(self.backup_budget[0] + _BUDGET_PER_STEP, _MAX_BUDGET)
        if self.backup_budget[0] >= 0 and self._is_sample_stale(step):
            self.last_sample_step[0] = self.steps[0] + 1
            observed_scale = self.observed_reward_scale.compute_return_scale(
                gain_weight=1.0, loss_weight=1.0, terminal_weight=1.0
            )
            return_scale = observed_scale / math.sqrt(1 - uniform(rng))  # Pareto, with shape 2
            for index in range(self.model.visited_state_count[0]):
                for pair in self.task.pairs(self.model.visited_states[index]):
                    self._sample_pair_model(pair, return_scale, rng)
            self._solve_sampled_model(return_scale)

    def conclusions(self) -> Conclusions:
        return self.model.solve(self.task.discount)

    def is_full(self) -> bool:
        return self.model.is_full()

    def grow(self) -> None:
        self.model.grow()
        self.sampled_probabilities = double_capacity(self.sampled_probabilities)

    def _is_sample_stale(self, step: Step) -> bool:
        age = self.steps[0] + 1 - self.last_sample_step[0]
        has_doubled = self.tries[step.pair] > 2 * self.tries_at_last_sample[step.pair]
        is_episode_boundary = (
            step.terminated or step.truncated or age >= self.observed_reward_scale.horizon
        )
        is_old_enough = age * _MIN_SAMPLE_AGE_DIVISOR >= self.steps[0]
        return bool(has_doubled or (is_episode_boundary and is_old_enough))

    def _get_mean_reward(self, pair: int) -> float:
        return float(self.model.reward_sum[pair] / max(self.model.count[pair], 1.0))

    def _sample_pair_model(self, pair: int, return_scale: float, rng: RandomStream) -> None:
        """Sample the outcome probabilities and the mean reward of `pair` from their posteriors."""
        model = self.model
        self.tries_at_last_sample[pair] = self.tries[pair]

        # A Dirichlet sample is a vector of gamma samples divided by their sum.
        novel_count = self.prior * self.stochasticity_estimate.compute_mismatch_rate(1.0)
        novel_weight = draw_gamma(novel_count + _MIN_GAMMA_SHAPE, rng) + _MIN_TOTAL_WEIGHT
        total_weight = novel_weight
        link = model.pair_heads[pair]
        while link != END_OF_LIST:
            transition = model.transitions[link]
            weight = draw_gamma(transition["count"] + _MIN_GAMMA_SHAPE, rng)
            self.sampled_probabilities[link] = weight
            total_weight += weight
            link = transition["pair_link"]
        link = model.pair_heads[pair]
        while link != END_OF_LIST:
            transition = model.transitions[link]
            self.sampled_probabilities[link] *= (not transition["terminated"]) / total_weight
            link = transition["pair_link"]

        squared_deviations = max(self.reward_squared_deviations[pair], 0.0)
        standard_error = math.sqrt(squared_deviations) / max(model.count[pair], 1.0)
        reward = self._get_mean_reward(pair) + standard_error * normal(rng)
        novel_value = return_scale * (1 + normal(rng))
        self.sampled_rewards[pair] = reward + novel_weight / total_weight * (novel_value - reward)

    def _solve_sampled_model(self, return_scale: float) -> None:
        """Gauss-Seidel value iteration. An unvisited state has the value `return_scale`."""
        model = self.model
        values = self.q.best
        discount = min(self.task.discount, _MAX_PLANNING_DISCOUNT)
        for _ in range(_MAX_SWEEPS):
            max_change = 0.0
            for index in range(model.visited_state_count[0] - 1, -1, -1):
                state = model.visited_states[index]
                previous_value = values[state]
                for pair in self.task.pairs(state):
                    next_value = self._compute_sampled_next_value(pair, return_scale)
                    self.q.values[pair] = self.sampled_rewards[pair] + discount * next_value
                self.q.recompute_best(state)
                max_change = max(max_change, abs(values[state] - previous_value))
            self.backup_budget[0] -= model.size[0]
            if max_change <= _RELATIVE_TOLERANCE * return_scale:
                break

    def _compute_sampled_next_value(self, pair: int, unvisited_value: float) -> float:
        """Σ T(s′ | s, a) V(s′) in the sampled model."""
        expected_value = 0.0
        link = self.model.pair_heads[pair]
        while link != END_OF_LIST:
            transition = self.model.transitions[link]
            next_state = transition["next_state"]
            next_value = self.q.best[next_state] if self.visits[next_state] else unvisited_value
            expected_value += self.sampled_probabilities[link] * next_value
            link = transition["pair_link"]
        return expected_value
