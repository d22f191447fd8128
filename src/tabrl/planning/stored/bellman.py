"""The Bellman backup over stored rows, with temporary action elimination."""

import numpy as np

from tabrl.model.dynamics import MIN_VECTORIZED_ROW_LENGTH, Dynamics, get_pair_range
from tabrl.model.graph import TransitionGraph
from tabrl.planning.operator import Backup
from tabrl.planning.stored.afterstates import Afterstates, find_afterstates
from tabrl.planning.stored.expectation import (
    add_expectations,
    compute_expectation,
    has_long_rows,
    prefetch_rows,
)
from tabrl.runtime.arrays import FloatArray, IndexArray, compute_max, compute_max_abs, to_index
from tabrl.runtime.jit import kernel
from tabrl.runtime.threads import parallel_for

# The fraction of pairs that the first backup is assumed to evaluate. It sets the thread count.
_INITIAL_EVALUATED_FRACTION = 0.25
# Search for afterstates once the non-incumbent pairs have cost this many full backups.
_AFTERSTATE_SEARCH_THRESHOLD = 0.8
# Roundings per backup that the upper bounds allow for, in units of the relative error.
_UPPER_BOUND_ROUNDING_COUNT = 4


class PruningBackup:
    """A `BackupFunction` that skips each pair whose action value cannot be the maximum.

    Between calls, an action value increases by at most γ max(v - previous v). The sum of those
    increases is `total_increase`, and `upper_bounds[pair] + total_increase` bounds the action
    value. The result equals that of a full backup.
    """

    def __init__(
        self,
        graph: TransitionGraph,
        rewards: FloatArray,
        discount: float,
        relative_error: float,
        can_terminate: bool,
        initial_pairs: IndexArray,
    ) -> None:
        self._graph = graph
        self._rewards = rewards
        self._discount = discount
        self._relative_error = relative_error
        self._can_terminate = can_terminate
        self._policy_pairs = initial_pairs
        self._previous_values = np.zeros(len(initial_pairs))
        self._upper_bounds = rewards.copy()  # Exact while all values are 0.
        self._total_increase = 0.0
        self._max_magnitude = 0.0  # of any value or `total_increase` so far
        self._evaluated_fraction = _INITIAL_EVALUATED_FRACTION
        self._challenger_work = 0.0  # in full backups
        self._afterstates: Afterstates | None = None
        mean_row_length = len(graph.compact.probability) / len(rewards)
        self._should_find_afterstates = mean_row_length > MIN_VECTORIZED_ROW_LENGTH

    def __call__(self, values: FloatArray) -> Backup:
        value_scale = compute_max_abs(values)
        is_all_zero = value_scale == 0
        self._update_total_increase(values, value_scale)

        dynamics = self._graph.compact
        next_values = values
        if self._afterstates is not None:
            distinct_pairs = self._afterstates.distinct_pairs
            zeros = np.zeros(len(distinct_pairs))
            next_values = add_expectations(dynamics, distinct_pairs, zeros, 1.0, values)
            dynamics = self._afterstates.dynamics

        if is_all_zero:
            work = len(self._rewards)
        else:
            work = int(self._evaluated_fraction * len(dynamics.probability))
        tie_tolerance = self._relative_error * value_scale
        new_values = np.empty_like(values)
        self._policy_pairs = policy_pairs = self._policy_pairs.copy()
        chunk_results = parallel_for(
            _back_up_states,
            len(values),
            work,
            dynamics,
            self._rewards,
            self._discount,
            next_values,
            is_all_zero,
            self._upper_bounds,
            self._total_increase,
            tie_tolerance,
            values,
            new_values,
            policy_pairs,
        )
        min_changes, max_changes, challenger_counts = zip(*chunk_results, strict=True)
        if not is_all_zero:
            self._record_work(sum(challenger_counts))
        min_change = min(min_changes)
        max_change = max(max_changes)
        rounding_error = self._relative_error * (value_scale + max(-min_change, max_change))
        return Backup(values, new_values, policy_pairs, min_change, max_change, rounding_error)

    def _update_total_increase(self, values: FloatArray, value_scale: float) -> None:
        increase = compute_max(values - self._previous_values)
        if self._can_terminate:  # The value after termination stays 0.
            increase = max(increase, 0.0)
        self._total_increase += self._discount * increase
        self._max_magnitude = max(self._max_magnitude, value_scale, abs(self._total_increase))
        self._total_increase += (
            _UPPER_BOUND_ROUNDING_COUNT * self._relative_error * self._max_magnitude
        )
        self._previous_values = values

    def _record_work(self, challenger_count: int) -> None:
        """Update the work estimate, and search for afterstates once if pruning saves too little."""
        pair_count = len(self._rewards)
        self._evaluated_fraction = (len(self._policy_pairs) + challenger_count) / pair_count
        self._challenger_work += challenger_count / pair_count
        if self._should_find_afterstates and self._challenger_work > _AFTERSTATE_SEARCH_THRESHOLD:
            self._should_find_afterstates = False
            self._afterstates = find_afterstates(self._graph.dynamics)


@kernel
def _back_up_states(
    start: int,
    stop: int,
    dynamics: Dynamics,
    rewards: FloatArray,
    discount: float,
    next_values: FloatArray,
    is_all_zero: bool,
    upper_bounds: FloatArray,
    total_increase: float,
    tie_tolerance: float,
    values: FloatArray,
    new_values: FloatArray,
    policy_pairs: IndexArray,
) -> tuple[float, float, int]:
    """Return the minimum and maximum change, and the count of non-incumbent pairs evaluated."""
    min_change = np.inf
    max_change = -np.inf
    challenger_count = 0
    should_prefetch = has_long_rows(dynamics) and not is_all_zero
    for state in range(to_index(start), to_index(stop)):
        if should_prefetch:
            prefetch_rows(dynamics, policy_pairs, state)
        incumbent = best_pair = policy_pairs[state]
        expectation = 0.0 if is_all_zero else compute_expectation(dynamics, incumbent, next_values)
        incumbent_value = best_value = rewards[incumbent] + discount * expectation
        upper_bounds[incumbent] = incumbent_value - total_increase
        for pair in get_pair_range(dynamics, state):
            if upper_bounds[pair] + total_increase > best_value and pair != incumbent:
                challenger_count += 1
                expectation = (
                    0.0 if is_all_zero else compute_expectation(dynamics, pair, next_values)
                )
                action_value = rewards[pair] + discount * expectation
                upper_bounds[pair] = action_value - total_increase
                if action_value > best_value:
                    best_value = action_value
                    best_pair = pair
        # A tie keeps the incumbent, so that rounding cannot make policies cycle.
        is_improved = best_value > incumbent_value + tie_tolerance
        policy_pairs[state] = best_pair if is_improved else incumbent
        new_values[state] = best_value
        change = best_value - values[state]
        min_change = min(min_change, change)
        max_change = max(max_change, change)
    return min_change, max_change, challenger_count
