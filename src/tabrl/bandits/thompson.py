"""Thompson sampling that is invariant to the scale and offset of the rewards."""

import math
from dataclasses import dataclass

import numpy as np

from tabrl.agents.action_selection import best_pair
from tabrl.agents.types import Step, Task
from tabrl.bandits.arm_statistics import MIN_PULLED_COUNT, ArmStatisticsAgent
from tabrl.bandits.base import BANDIT_STATE
from tabrl.errors import InputError
from tabrl.runtime.arrays import FloatArray
from tabrl.runtime.random import RandomStream, draw_gamma, normal
from tabrl.runtime.state_keys import declare_state

_PROBABILITY_SAMPLE_COUNT = 1000

# Change detection. The residuals are in standard deviations of the arm's rewards.
_MIN_DETECTION_COUNT = 4  # An arm with fewer pulls has no usable variance estimate.
_MAX_RESIDUAL = 3.0  # so that one outlier cannot signal a change
_CUSUM_SLACK = 0.5  # the usual reference value for detecting a shift of one standard deviation
_RELATIVE_NOISE_FLOOR = 1e-6  # A deviation computed from sums of squares is rounding below this.
_ABSOLUTE_NOISE_FLOOR = 1e-150  # prevents division by 0 when all rewards are equal


@dataclass
class Thompson(ArmStatisticsAgent):
    """Pulls each arm with its posterior probability of being the best.

    Posteriors are beta while the rewards have at most two distinct values, and otherwise normal.
    Each decision writes one sample from each posterior to `q.values`.
    """

    name = "thompson"
    forgetting: float = 1.0
    window: int = 0

    stored_state = declare_state("is_binary", "origin", "gap")

    def reset(self, task: Task) -> None:
        super().reset(task)
        self.is_binary = np.ones(1, np.bool_)
        # `statistics` holds rewards minus `origin`, the first one, so an offset costs no precision.
        self.origin = np.zeros(1)
        self.gap = np.zeros(1)  # the second distinct reward minus `origin`; 0 until there is one

    def observe(self, step: Step, rng: RandomStream) -> None:
        self._record_reward(step)

    def act(self, state: int, rng: RandomStream) -> int:
        if self.is_binary[0]:
            self._sample_beta_posteriors(rng)
        else:
            self._sample_normal_posteriors(rng)
        return best_pair(self.q.values, range(len(self.q.values)), rng)

    def compute_arm_probabilities(self, rng: RandomStream) -> None:
        """A Monte Carlo estimate. `Bandit` samples from it, so its propensities are still exact."""
        probabilities = self.choice_rule.weights
        probabilities[:] = 0.0
        for _ in range(_PROBABILITY_SAMPLE_COUNT):
            probabilities[self.act(BANDIT_STATE, rng)] += 1 / _PROBABILITY_SAMPLE_COUNT

    def get_estimates(self) -> FloatArray:
        return np.where(self.statistics.count > 0, self.origin + super().get_estimates(), 0.0)

    def _record_reward(self, step: Step) -> None:
        if self.steps[0] == 0:
            self.origin[0] = step.reward
        shifted_reward = step.reward - self.origin[0]
        if self.gap[0] == 0:
            self.gap[0] = shifted_reward
        self.is_binary[0] &= (shifted_reward == 0) | (shifted_reward == self.gap[0])
        self.statistics.add_reward(step.pair, shifted_reward)

    def _sample_beta_posteriors(self, rng: RandomStream) -> None:
        """Sample Beta(1 + successes, 1 + failures), where the higher reward is a success.

        While all rewards are equal they count as failures, so that every arm is explored.
        """
        statistics = self.statistics
        failure_reward = min(self.gap[0], 0.0)
        inverse_range = 1 / (abs(self.gap[0]) or 1.0)
        for arm in range(len(self.q.values)):
            count = statistics.count[arm]
            successes = (statistics.sum[arm] - failure_reward * count) * inverse_range
            success_draw = draw_gamma(1 + max(successes, 0.0), rng)
            failure_draw = draw_gamma(1 + max(count - successes, 0.0), rng)
            self.q.values[arm] = success_draw / (success_draw + failure_draw)

    def _sample_normal_posteriors(self, rng: RandomStream) -> None:
        """Sample Normal(mean, variance / count). An arm with no pulls is selected first."""
        statistics = self.statistics
        _, pooled_variance = statistics.compute_pooled_moments()
        prior_variance = pooled_variance or self.gap[0] ** 2
        for arm in range(len(self.q.values)):
            count = statistics.count[arm]
            if count > MIN_PULLED_COUNT:
                standard_error = math.sqrt(statistics.compute_variance(arm, prior_variance) / count)
                self.q.values[arm] = statistics.compute_mean(arm) + standard_error * normal(rng)
            else:
                self.q.values[arm] = np.inf


@dataclass
class ChangePoint(Thompson):
    """Thompson sampling that discards its statistics when a CUSUM test detects a change.

    Each arm has a two-sided CUSUM of its standardized residuals z (Page 1954; Yu and Dayan 2005):
    S⁺ ← max(S⁺ + z − 0.5, 0) and S⁻ ← max(S⁻ − z − 0.5, 0). A sum above `threshold` is a change.
    """

    name = "change-point"
    threshold: float = 7.0

    stored_state = declare_state("upper_cusum", "lower_cusum", "change_count")

    def reset(self, task: Task) -> None:
        super().reset(task)
        if self.window:
            raise InputError(
                "change-point discards old rewards when it detects a change, so it takes no "
                f"window; got window={self.window}."
            )
        self.upper_cusum = np.zeros(task.n_pairs)
        self.lower_cusum = np.zeros(task.n_pairs)
        self.change_count = np.zeros(1, np.int64)

    def observe(self, step: Step, rng: RandomStream) -> None:
        arm = step.pair
        if self.statistics.count[arm] >= _MIN_DETECTION_COUNT:
            residual = self._compute_standardized_residual(arm, step.reward)
            self.upper_cusum[arm] = max(self.upper_cusum[arm] + residual - _CUSUM_SLACK, 0.0)
            self.lower_cusum[arm] = max(self.lower_cusum[arm] - residual - _CUSUM_SLACK, 0.0)
            if max(self.upper_cusum[arm], self.lower_cusum[arm]) > self.threshold:
                self.statistics.discount_counts(0.0)
                self.upper_cusum[:] = 0.0
                self.lower_cusum[:] = 0.0
                self.change_count[0] += 1
        self._record_reward(step)

    def _compute_standardized_residual(self, arm: int, reward: float) -> float:
        """The error of the arm's mean as a prediction of `reward`, over its standard deviation."""
        statistics = self.statistics
        mean = statistics.compute_mean(arm)
        _, pooled_variance = statistics.compute_pooled_moments()
        variance = statistics.compute_variance(arm, pooled_variance)
        deviation = math.sqrt(variance * (1 + 1 / statistics.count[arm]))
        deviation = max(deviation, _RELATIVE_NOISE_FLOOR * abs(mean), _ABSOLUTE_NOISE_FLOOR)
        residual = (reward - self.origin[0] - mean) / deviation
        return float(min(max(residual, -_MAX_RESIDUAL), _MAX_RESIDUAL))
