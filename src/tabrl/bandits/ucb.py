"""Upper confidence bound agents: UCB1 and KL-UCB."""

import math
from dataclasses import dataclass
from typing import Any

from tabrl.agents import exploration
from tabrl.agents.exploration import UCB1_COEFFICIENT
from tabrl.agents.types import Choice, Step, Task
from tabrl.bandits.arm_statistics import MIN_PULLED_COUNT, ArmStatisticsAgent
from tabrl.bandits.base import BANDIT_STATE
from tabrl.errors import InputError
from tabrl.runtime.components import CompileTimeInt
from tabrl.runtime.jit import inline
from tabrl.runtime.random import RandomStream
from tabrl.utils.validation import validate_float

_REWARD_RANGE_MESSAGE = (
    "kl-ucb requires low <= reward <= high; set the range with kl-ucb(low=..., high=...)."
)
_MIN_REWARD_RANGE = 1e-100
_UNPULLED_KL_BOUND = 2.0  # above every bound on a mean in [0, 1]

# p and q stay this far inside (0, 1), so that their logarithms are finite and q can exceed p.
_P_MARGIN = 1e-12
_Q_MARGIN = 1e-13
_MAX_NEWTON_ITERATIONS = 30
_MIN_BOUND_WIDTH = 1e-9  # The derivative of KL(p, q) vanishes as q approaches p.
_NEWTON_RELATIVE_TOLERANCE = 1e-6  # of 1 − q


@dataclass
class UCB(ArmStatisticsAgent):
    """Maximises mean + c √(ln(all pulls) / the arm's pulls), with c in units of reward.

    With `forgetting` it is discounted UCB, and with `window` it is sliding-window UCB.
    """

    name = "ucb"
    c: float = UCB1_COEFFICIENT
    forgetting: float = 1.0
    window: int = 0

    def reset(self, task: Task) -> None:
        super().reset(task)
        self.choice_rule = exploration.UCB(self.c)
        self.has_window = CompileTimeInt(self.window > 0)

    def create_choice(self, state: int) -> Choice:
        """The bound uses the discounted or windowed counts, which are floats."""
        counts: Any = self.statistics.count
        return Choice(
            state=BANDIT_STATE,
            pairs=range(len(counts)),
            tries=counts,
            visits=self.statistics.total_count[0],
            steps=self.steps[0],
        )

    def observe(self, step: Step, rng: RandomStream) -> None:
        self.statistics.add_reward(step.pair, step.reward)
        # The rule reads only `q.values`, so `q.best` need not be kept up to date.
        self.q.values[step.pair] = self.statistics.compute_mean(step.pair)
        if self.has_window:  # A reward of any arm may have left the window.
            for arm in range(len(self.tries)):
                self.q.values[arm] = self.statistics.compute_mean(arm)


@dataclass
class KLUCB(ArmStatisticsAgent):
    """UCB with a Kullback-Leibler bound, for rewards in [low, high] (Garivier and Cappé 2011).

    With rewards rescaled to [0, 1], an arm's score is the largest q such that
    pulls × KL(mean, q) ≤ ln(all pulls).
    """

    name = "kl-ucb"
    low: float = 0.0
    high: float = 1.0
    forgetting: float = 1.0
    window: int = 0

    def reset(self, task: Task) -> None:
        validate_float("high", self.high, minimum=self.low + _MIN_REWARD_RANGE)
        super().reset(task)

    def validate_reward(self, reward: float) -> None:
        if not self.low <= reward <= self.high:
            raise InputError(
                f"{_REWARD_RANGE_MESSAGE} Got reward={reward}, low={self.low}, high={self.high}."
            )

    def observe(self, step: Step, rng: RandomStream) -> None:
        if not self.low <= step.reward <= self.high:
            raise InputError(_REWARD_RANGE_MESSAGE)  # A kernel cannot format the values.
        statistics = self.statistics
        statistics.add_reward(step.pair, step.reward)
        log_total_count = math.log(max(statistics.total_count[0], 1.0))
        for arm in range(len(self.tries)):
            count = statistics.count[arm]
            if count > MIN_PULLED_COUNT:
                mean = (statistics.compute_mean(arm) - self.low) / (self.high - self.low)
                self.q.values[arm] = compute_kl_upper_bound(mean, log_total_count / count)
            else:
                self.q.values[arm] = _UNPULLED_KL_BOUND
        self.q.recompute_best(BANDIT_STATE)


@inline
def compute_kl_upper_bound(mean: float, max_divergence: float) -> float:
    """The largest q with Bernoulli KL(mean, q) ≤ max_divergence, by Newton's method from above."""
    p = min(max(mean, _P_MARGIN), 1 - _P_MARGIN)
    # KL(p, q) is the cross-entropy of p and q minus the entropy of p.
    max_cross_entropy = max_divergence - p * math.log(p) - (1 - p) * math.log(1 - p)
    pinsker_bound = p + math.sqrt(max_divergence / 2)
    tail_bound = 1 - math.exp(-max_cross_entropy / (1 - p))  # omits the term −p ln q ≥ 0
    q = min(pinsker_bound, tail_bound, 1 - _Q_MARGIN)
    for _ in range(_MAX_NEWTON_ITERATIONS):
        if q - p < _MIN_BOUND_WIDTH:
            break
        excess = -p * math.log(q) - (1 - p) * math.log(1 - q) - max_cross_entropy
        newton_step = excess * q * (1 - q) / (q - p)
        q -= max(newton_step, 0.0)
        if newton_step < _NEWTON_RELATIVE_TOLERANCE * (1 - q):
            break
    return q
