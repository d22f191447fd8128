"""Detect a value of the choice column, such as 0 or 99, that probably marks missed trials."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tabrl.fitting.dataset import MISSED_TRIAL
from tabrl.fitting.reader.arms import MAX_ARMS, MIN_ARMS, create_ambiguous_choice_error
from tabrl.fitting.reader.columns import NULL_CODE, EncodedColumn, select_rows
from tabrl.formats.tables.column_values import guess_numbers, is_consecutive
from tabrl.formats.tables.table import InputTable
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import BoolArray, FloatArray, IntArray

# Conventional codes for missing data are 9, 99, 999 and so on.
_MIN_MARKER_VALUE = 9
_MIN_OUTLIER_VALUE = 90
_MIN_OUTLIER_RATIO = 10  # to the median of the other labels
_MIN_SENTINEL_DISTANCE = 10  # above the other rewards, in multiples of their range

_MAX_UNREWARDED_P_VALUE = 1e-3  # that a real arm pays the lowest reward on every trial
_MIN_RARE_LABEL_COUNT = 5  # With fewer rows, tests of rewards and repeats have no power.
_MAX_RARE_LABEL_FREQUENCY = 0.5  # relative to the mean frequency of a label
_MIN_REWARD_DEFICIT_Z_SCORE = 1.5
_MIN_REPEAT_Z_SCORE = 2


def validate_undeclared_markers(
    table: InputTable,
    labels: Labels,
    choices: IntArray,
    rewards: FloatArray,
    unused_columns: Sequence[EncodedColumn],
    *,
    arm_count: int | None,
    has_declared_markers: bool,
) -> None:
    """Raise for a label that resembles a marker, unless its rows show that it is an arm."""
    if not MIN_ARMS <= len(labels) <= MAX_ARMS:
        return
    label_numbers = guess_numbers(pl.Series(labels.texts))
    is_regular = np.isnan(label_numbers).any() or is_consecutive(label_numbers)
    if arm_count == len(labels) and is_regular:
        return
    has_choice = choices != MISSED_TRIAL
    statistics = _LabelStatistics(
        labels,
        label_numbers,
        choices[has_choice],
        rewards[has_choice],
        select_rows(unused_columns, has_choice),
    )
    for index, label in enumerate(labels):
        evidence = statistics.find_evidence_in_label(index)
        if evidence is None and not has_declared_markers:
            evidence = statistics.find_evidence_in_rows(index)
        if evidence is not None:
            raise create_ambiguous_choice_error(table, label, evidence)


class _LabelStatistics:
    """The evidence that a label is a marker, as a phrase for an error message or None."""

    def __init__(
        self,
        labels: Labels,
        label_numbers: FloatArray,
        choices: IntArray,
        rewards: FloatArray,
        unused_columns: Sequence[EncodedColumn],
    ) -> None:
        self._label_numbers = label_numbers  # NaN for a label that is not a number
        self._choices = choices
        self._rewards = rewards
        self._unused_columns = unused_columns
        self._counts = np.bincount(choices)
        self._has_spare_label = len(labels) > MIN_ARMS
        self._has_equal_name_lengths = len(set(map(len, labels.texts))) == 1

        self._has_marker_reward = np.array(
            [_is_marker_reward(rewards, choices == index) for index in range(len(labels))]
        )
        # If most arms are never rewarded, that is evidence only for a rare label.
        if 2 * self._has_marker_reward.sum() > len(labels):
            is_rare = self._counts < _MAX_RARE_LABEL_FREQUENCY * self._counts.mean()
            self._has_marker_reward &= is_rare

    def find_evidence_in_label(self, index: int) -> str | None:
        number = self._label_numbers[index]
        other_numbers = np.delete(self._label_numbers, index)
        if _is_outlier(number, other_numbers):
            return "is far from the other choices"
        is_only_text = np.isnan(number) and np.isfinite(other_numbers).all()
        if is_only_text and self._has_spare_label and self._counts[index] == 1:
            return "occurs once, and the others are numbers"
        return None

    def find_evidence_in_rows(self, index: int) -> str | None:
        has_label = self._choices == index
        resembles_marker = self._resembles_marker(index)
        # If every real arm has nonzero rewards, the rows with reward 0 are the missed trials.
        has_all_zeros = self._has_spare_label and np.array_equal(self._rewards == 0, has_label)
        if (resembles_marker or has_all_zeros) and self._has_marker_reward[index]:
            return f"always has the reward {self._rewards[has_label][0]:g}"
        if not resembles_marker:
            return None
        if self._counts[index] > 1:
            for column in self._unused_columns:
                if np.array_equal(column.codes == NULL_CODE, has_label):
                    return f"alone has no value in {column.name!r}"
        if self._has_spare_label and self._is_unexplained_rare_label(has_label):
            return "is rare and seldom repeated, yet its rewards are no lower"
        return None

    def _resembles_marker(self, index: int) -> bool:
        numbers = self._label_numbers
        if not np.isnan(numbers).all():
            return _is_conventional_marker(numbers[index], np.delete(numbers, index))
        # Among text labels, a marker has an irregular name and improbably low rewards.
        p_value = np.mean(self._rewards == self._rewards.min()) ** self._counts[index]
        is_improbable = bool(p_value < _MAX_UNREWARDED_P_VALUE)
        return self._has_spare_label and is_improbable and not self._has_equal_name_lengths

    def _is_unexplained_rare_label(self, has_label: BoolArray) -> bool:
        """Whether a label's rows resemble a small random sample, as missed trials do.

        A real arm is chosen rarely because its rewards are lower, or else is chosen in runs.
        """
        rewards = self._rewards
        count = np.count_nonzero(has_label)
        mean_count = len(has_label) / len(self._counts)
        if not _MIN_RARE_LABEL_COUNT <= count < _MAX_RARE_LABEL_FREQUENCY * mean_count:
            return False
        reward_deficit = rewards[~has_label].mean() - rewards[has_label].mean()
        if reward_deficit > _MIN_REWARD_DEFICIT_Z_SCORE * rewards.std() / np.sqrt(count):
            return False
        # The repeats in a random sample are about Poisson. The 1 is for small expected counts.
        expected_repeats = count**2 / len(has_label)
        max_repeats = expected_repeats + _MIN_REPEAT_Z_SCORE * np.sqrt(expected_repeats) + 1
        return bool(np.count_nonzero(has_label[1:] & has_label[:-1]) <= max_repeats)


def _is_conventional_marker(number: float, other_numbers: FloatArray) -> bool:
    """Whether a label is text among numbers or the reverse, or is like 0 or 9 beside 1 and 2."""
    if len(other_numbers) == 1:
        return bool(number >= _MIN_MARKER_VALUE * max(abs(other_numbers[0]), 1))
    finite_numbers = other_numbers[np.isfinite(other_numbers)]
    if np.isnan(number):
        return len(finite_numbers) >= MIN_ARMS
    if len(finite_numbers) == 0:
        return True
    return bool(number <= 0 or number >= max(_MIN_MARKER_VALUE, 2 * finite_numbers.max()))


def _is_marker_reward(rewards: FloatArray, has_label: BoolArray) -> bool:
    """Whether a label has a constant reward that is 0, the minimum, or a sentinel such as 999."""
    label_rewards = rewards[has_label]
    other_rewards = rewards[~has_label]
    if np.ptp(label_rewards) > 0:
        return False
    reward = label_rewards[0]
    sentinel_threshold = other_rewards.max() + _MIN_SENTINEL_DISTANCE * np.ptp(other_rewards)
    is_sentinel = len(label_rewards) > 1 and reward > sentinel_threshold > other_rewards.max()
    is_minimum = reward <= other_rewards.min() < other_rewards.max()
    return bool(reward == 0 or is_minimum or is_sentinel)


def _is_outlier(number: float, other_numbers: FloatArray) -> bool:
    """Whether a label is like -1 or 99 among 1 and 2. Both -1, 0, 1 and -90, 0, 90 are regular."""
    if len(other_numbers) < MIN_ARMS:
        return False
    if number < 0:
        is_symmetric = 0 in other_numbers and -number in other_numbers
        is_adjacent = number + 1 in other_numbers
        return bool(other_numbers.min() >= 0 and not is_adjacent and not is_symmetric)
    upper_median = np.sort(other_numbers)[len(other_numbers) // 2]
    return bool(number >= _MIN_OUTLIER_VALUE and number >= _MIN_OUTLIER_RATIO * upper_median > 0)
