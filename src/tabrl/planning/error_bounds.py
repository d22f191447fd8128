"""The bound that one backup proves on the distance to the optimal values.

    |Tv + shift - V*| ≤ N × (residual + 2 × rounding error + reward error)

N bounds the expected discounted length of an episode: it is 1 / (1 - γ) with a discount, and
follows from the cost of a step without one. The same bound holds for the greedy policy's values.
"""

import math
from typing import NamedTuple

from tabrl.planning.operator import NO_STEP_COST, Backup, BellmanOperator
from tabrl.runtime.arrays import UNIT_ROUNDOFF, FloatArray, compute_min

# The relative error of γ / (1 - γ) is this many roundoffs times the episode length, because a
# discount such as 0.9999999 is itself rounded.
_SHIFT_ROUNDOFF_COUNT = 4


class ErrorBound(NamedTuple):
    shift: float  # the constant to add to `Backup.values`
    residual: float  # the Bellman residual that the shift leaves
    max_error: float  # of the shifted values, or infinity


def compute_shift_and_residual(
    operator: BellmanOperator, min_change: float, max_change: float
) -> tuple[float, float]:
    """The best constant to add after a sweep with this range of changes, and the residual left.

    If no episode terminates, a change that all states share recurs, discounted, in every later
    sweep, so only the span of the changes is error (MacQueen 1966).
    """
    if not operator.is_shift_invariant:
        return 0.0, max(-min_change, max_change)
    shift = operator.discount / (1 - operator.discount) * (min_change + max_change) / 2
    return shift, (max_change - min_change) / 2


class ErrorBoundCalculator:
    """Holds the constants of one operator that the bound needs."""

    def __init__(self, operator: BellmanOperator) -> None:
        self._operator = operator
        self._reward_error = operator.compute_max_reward_error()
        is_discounted = operator.discount < 1
        self._step_cost = NO_STEP_COST if is_discounted else operator.compute_step_cost_bound()

    def compute_bound(self, backup: Backup) -> ErrorBound:
        shift, residual = compute_shift_and_residual(
            self._operator, backup.min_change, backup.max_change
        )
        # Rounding counts twice: in the values, and in the ties that the policy kept.
        residual_bound = residual + 2 * backup.rounding_error + self._reward_error
        episode_length = self.compute_max_episode_length(backup.values, residual_bound)
        if episode_length == math.inf:
            return ErrorBound(shift, residual, math.inf)
        shift_error = _SHIFT_ROUNDOFF_COUNT * UNIT_ROUNDOFF * abs(shift)
        return ErrorBound(shift, residual, episode_length * (residual_bound + shift_error))

    def compute_max_episode_length(self, values: FloatArray, residual_bound: float = 0.0) -> float:
        """N, for an optimal or greedy policy of `values`, or infinity if none can be proven."""
        discount = self._operator.discount
        if discount < 1:
            return 1 / (1 - discount)
        min_step_cost, termination_reward = self._step_cost
        if min_step_cost <= 2 * residual_bound:
            return math.inf
        # In expectation, each step reduces termination_reward - v(state) by `min_decrease`.
        min_decrease = min_step_cost - residual_bound
        max_distance = max(termination_reward - compute_min(values), 0.0)
        return 1 + (max_distance + residual_bound) / min_decrease
