"""The trials that have a choice, and tests for unused columns that are derived from them."""

from dataclasses import dataclass

import numpy as np

from tabrl.fitting.reader.columns import NULL_CODE, EncodedColumn
from tabrl.fitting.reader.dependence import compute_correlation, is_autocorrelated, is_function_of
from tabrl.fitting.reader.grouping import count_groups, find_run_starts, is_contiguous
from tabrl.runtime.arrays import FloatArray, IntArray

# Above this absolute correlation with the reward, a column is taken to describe the outcome.
MIN_REWARD_CORRELATION = 0.2

_MIN_SCHEDULE_MATCHES = 3  # nonzero rewards, since zeros often match by chance
_MIN_RUNNING_TOTAL_FRACTION = 0.8  # below 1, because a total may restart in each block
# An accuracy flag keeps its value on this fraction of repeated choices. Autocorrelation is
# further evidence, so an autocorrelated flag has lower thresholds.
_MIN_ACCURACY_PERSISTENCE = 0.85
_MIN_AUTOCORRELATED_ACCURACY_PERSISTENCE = 0.75
_MIN_AUTOCORRELATED_ACCURACY_CORRELATION = 0.1


@dataclass(frozen=True)
class Observations:
    """Arrays by trial, in time order."""

    blocks: IntArray  # a distinct code for each block of each subject
    stimuli: IntArray
    arms: IntArray
    rewards: FloatArray

    def is_redundant(self, column: EncodedColumn) -> bool:
        """Whether `column` is constant in each block, or is derived from previous trials."""
        has_previous = ~find_run_starts(self.blocks)
        if not find_run_starts(column.codes)[has_previous].any():
            return True
        if column.numbers is not None and self._is_running_total(column.numbers):
            return True
        rows = np.flatnonzero(has_previous & (column.codes != NULL_CODE))
        codes = column.codes[rows]
        arms = self.arms[rows]
        previous_arms = self.arms[rows - 1]
        previous_rewards = self.rewards[rows - 1]
        return any(
            is_function_of(codes, key) and not is_function_of(codes, arms)
            for key in (previous_rewards, previous_arms, previous_arms == arms)
        )

    def is_outcome_category(self, codes: IntArray) -> bool:
        """Whether the reward determines a column, as it determines "win" or "lose"."""
        if count_groups(self.rewards, codes) != count_groups(self.rewards):
            return False
        # Continuous rewards rarely repeat, so each category must then be an interval of them.
        return is_function_of(codes, self.rewards) or is_contiguous(codes[np.argsort(self.rewards)])

    def is_arm_schedule(self, values: FloatArray) -> bool:
        """Whether a column is one arm's payoff: it equals the reward when that arm is chosen."""
        mismatch_counts = np.bincount(self.arms, values != self.rewards)
        nonzero_counts = np.bincount(self.arms, self.rewards != 0)
        return bool(((mismatch_counts == 0) & (nonzero_counts >= _MIN_SCHEDULE_MATCHES)).any())

    def is_accuracy_flag(self, codes: IntArray) -> bool:
        """Whether a binary column marks choices of the best arm, where that arm rarely changes."""
        is_repeated_choice = ~find_run_starts(self.blocks, self.arms)
        if count_groups(codes) != 2 or not is_repeated_choice.any():
            return False
        persistence = (~find_run_starts(codes))[is_repeated_choice].mean()
        correlation = abs(compute_correlation(codes.astype(np.float64), self.rewards, self.blocks))
        if is_autocorrelated(codes, self.blocks):
            return bool(
                persistence >= _MIN_AUTOCORRELATED_ACCURACY_PERSISTENCE
                and correlation > _MIN_AUTOCORRELATED_ACCURACY_CORRELATION
            )
        return bool(
            persistence >= _MIN_ACCURACY_PERSISTENCE and correlation > MIN_REWARD_CORRELATION
        )

    def _is_running_total(self, values: FloatArray) -> bool:
        """Whether `values` accumulates the rewards, with or without that of its own trial."""
        increments = np.diff(values)
        for rewards in (self.rewards[1:], self.rewards[:-1]):
            match_count = np.isclose(increments, rewards, atol=0)[rewards != 0].sum()
            if match_count > _MIN_RUNNING_TOTAL_FRACTION * np.count_nonzero(rewards):
                return True
        return False
