"""The sufficient statistics of each arm's rewards: over all pulls, discounted, or in a window."""

import numpy as np

from tabrl.agents.exploration import Greedy
from tabrl.agents.q_table import Table
from tabrl.agents.types import Task
from tabrl.bandits.base import BanditAgent
from tabrl.errors import InputError
from tabrl.runtime.arrays import FloatArray
from tabrl.runtime.components import Component
from tabrl.runtime.state_keys import declare_state

# An arm whose discounted count is at most this is treated as never pulled.
MIN_PULLED_COUNT = 1e-9
# Discounting sets a count below this to 0, since arithmetic on subnormal numbers is slow.
_MIN_COUNT = 1e-100
_VARIANCE_PSEUDOCOUNT = 2


class ArmStatistics(Component):
    """The count, sum and sum of squares of each arm's rewards."""

    stored_state = declare_state("count", "sum", "sum_of_squares", "total_count")

    def __init__(self, arm_count: int) -> None:
        self.count = np.zeros(arm_count)
        self.sum = np.zeros(arm_count)
        self.sum_of_squares = np.zeros(arm_count)
        self.total_count = np.zeros(1)

    def add_reward(self, arm: int, reward: float) -> None:
        self._accumulate_reward(arm, reward, weight=1.0)

    def discount_counts(self, factor: float) -> None:
        """Multiply the weight of every earlier reward by `factor`."""
        for arm in range(len(self.count)):
            arm_factor = factor if self.count[arm] > _MIN_COUNT else 0.0
            self.count[arm] *= arm_factor
            self.sum[arm] *= arm_factor
            self.sum_of_squares[arm] *= arm_factor
        self.total_count[0] *= factor

    def compute_mean(self, arm: int) -> float:
        """The mean reward of `arm`, or 0 if it has none."""
        return float(self.sum[arm] / self.count[arm]) if self.count[arm] > 0 else 0.0

    def compute_variance(self, arm: int, prior_variance: float) -> float:
        """The sample variance of `arm`, with two more degrees of freedom at `prior_variance`."""
        squared_deviations = self.sum_of_squares[arm] - self.sum[arm] * self.compute_mean(arm)
        total = max(squared_deviations, 0.0) + _VARIANCE_PSEUDOCOUNT * prior_variance
        return float(total / (self.count[arm] + (_VARIANCE_PSEUDOCOUNT - 1)))

    def compute_pooled_moments(self) -> tuple[float, float]:
        """The mean and variance of the rewards of all arms together."""
        pooled_sum = 0.0
        pooled_sum_of_squares = 0.0
        for arm in range(len(self.count)):
            pooled_sum += self.sum[arm]
            pooled_sum_of_squares += self.sum_of_squares[arm]
        total_count = max(self.total_count[0], _MIN_COUNT)
        mean = pooled_sum / total_count
        return mean, max(pooled_sum_of_squares / total_count - mean * mean, 0.0)

    def _accumulate_reward(self, arm: int, reward: float, weight: float) -> None:
        self.count[arm] += weight
        self.sum[arm] += weight * reward
        self.sum_of_squares[arm] += weight * reward * reward
        self.total_count[0] += weight


class DiscountedStatistics(ArmStatistics):
    """Each pull multiplies the weight of the earlier rewards of all arms by `forgetting`."""

    def __init__(self, arm_count: int, forgetting: float) -> None:
        super().__init__(arm_count)
        self.forgetting = forgetting

    def add_reward(self, arm: int, reward: float) -> None:
        self.discount_counts(self.forgetting)
        self._accumulate_reward(arm, reward, weight=1.0)


class SlidingWindowStatistics(ArmStatistics):
    """Only the last `window` pulls count. A ring buffer holds their arms and rewards."""

    stored_state = declare_state("arms", "rewards", "next_slot")

    def __init__(self, arm_count: int, window: int) -> None:
        super().__init__(arm_count)
        self.arms = np.zeros(window, np.uint32)
        self.rewards = np.zeros(window)
        self.next_slot = np.zeros(1, np.int64)

    def add_reward(self, arm: int, reward: float) -> None:
        slot = self.next_slot[0]
        window = len(self.arms)
        if self.total_count[0] == window:
            self._accumulate_reward(self.arms[slot], self.rewards[slot], weight=-1.0)
        self._accumulate_reward(arm, reward, weight=1.0)
        self.arms[slot] = arm
        self.rewards[slot] = reward
        self.next_slot[0] = slot + 1 if slot + 1 < window else 0


def create_arm_statistics(arm_count: int, forgetting: float, window: int) -> ArmStatistics:
    """`forgetting=1` disables discounting, and `window=0` disables the window."""
    if forgetting < 1 and window:
        raise InputError(
            f"forgetting and window cannot be combined; got {forgetting=} and {window=}."
        )
    if window:
        return SlidingWindowStatistics(arm_count, window)
    if forgetting < 1:
        return DiscountedStatistics(arm_count, forgetting)
    return ArmStatistics(arm_count)


class ArmStatisticsAgent(BanditAgent):
    """An agent that computes its scores from `ArmStatistics`. A subclass defines `observe`."""

    forgetting: float
    window: int

    stored_state = declare_state("statistics")

    def reset(self, task: Task) -> None:
        self.q = Table(task)
        self.choice_rule = Greedy()
        self.statistics = create_arm_statistics(task.n_pairs, self.forgetting, self.window)

    def get_estimates(self) -> FloatArray:
        return np.array([self.statistics.compute_mean(arm) for arm in range(self.task.n_pairs)])
