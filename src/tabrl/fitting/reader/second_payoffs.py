"""Detect an unused column that holds a second payoff, such as a loss."""

from collections.abc import Sequence

import numpy as np

from tabrl.errors import InputError
from tabrl.fitting.reader.columns import IGNORE_HINT, EncodedColumn
from tabrl.fitting.reader.dependence import compute_correlation, is_dependent, is_function_of
from tabrl.fitting.reader.grouping import (
    MIN_BLOCK_LENGTH,
    count_groups,
    encode_groups,
    find_run_starts,
    subtract_group_means,
)
from tabrl.fitting.reader.observations import MIN_REWARD_CORRELATION, Observations
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.column_values import are_integers
from tabrl.formats.tables.table import InputTable
from tabrl.runtime.arrays import FloatArray

# Bounds on a column's largest magnitude, relative to the reward's.
_MAX_PAYOFF_RATIO = 30  # The losses of the Iowa gambling task have 12.5.
_MIN_COMPARABLE_RATIO = 0.1  # From here to 1, even values like a rating's may be amounts.

_MAX_DISTINCT_AMOUNTS = 10  # Up to this, a blank means 0. Above it, a missing measurement.
_MIN_AMOUNT_ZERO_FRACTION = 0.1  # A measurement is rarely exactly 0.
_MIN_SPARSE_ZERO_FRACTION = 0.3  # enough zeros to test whether they depend on the arm

# The fraction of a column's variance that the arm must explain. Ratings follow the arm in part.
_MIN_EXPLAINED_VARIANCE = 0.5
_MIN_EXPLAINED_RATING_VARIANCE = 0.75
_MIN_COUNTER_INCREASE_FRACTION = 0.8  # of the rows; below 1, because a counter may restart

# A rating scale has evenly spaced levels, or most of the integers in its range.
_MIN_EVENLY_SPACED_LEVELS = 4
_MIN_INTEGER_LEVELS = 3
_MIN_INTEGER_COVERAGE = 0.7
_MAX_RATING_ZERO_FRACTION = 0.45


def validate_second_payoffs(
    table: InputTable, observations: Observations, unused_columns: Sequence[EncodedColumn]
) -> None:
    """Raise InputError for the first unused column that behaves as a payoff."""
    for column in unused_columns:
        if column.numbers is None:
            continue
        # Losses of 0 and 1 that do not depend on the arm differ from a flag only by name.
        has_loss_name = column.name.casefold() == "losses"
        if has_loss_name or _is_payoff(column.numbers, observations):
            raise InputError(
                f"{table.name}: the column {column.name!r} has the pattern of a second payoff. To "
                f"subtract it, name it with {format_option('loss')}. To add it, list it beside "
                f"{table.column_names['reward']!r} in {format_option('reward')}. If it is a cue, "
                f"use {format_option('stimulus')}. {IGNORE_HINT}"
            )


def _is_payoff(numbers: FloatArray, observations: Observations) -> bool:
    """Whether a column holds amounts that are often 0, never positive, or set by the arm."""
    values = np.nan_to_num(numbers)
    if (
        _has_long_nonzero_runs(values, observations)
        or observations.is_arm_schedule(values)
        or _is_converted_reward(values, observations.rewards)
    ):
        return False

    magnitude_ratio = np.abs(values).max() / (np.abs(observations.rewards).max() or np.inf)
    has_payoff_magnitude = bool(magnitude_ratio <= _MAX_PAYOFF_RATIO)
    explicit_zero_fraction = float(np.mean(numbers == 0))
    zero_or_blank_fraction = float(np.mean(values == 0))
    has_few_amounts = len(np.unique(values)) <= _MAX_DISTINCT_AMOUNTS
    zero_fraction = zero_or_blank_fraction if has_few_amounts else explicit_zero_fraction
    is_rating = _is_rating_scale(values, explicit_zero_fraction)
    has_amount_pattern = zero_fraction >= _MIN_AMOUNT_ZERO_FRACTION or values.max() <= 0
    if has_payoff_magnitude and has_amount_pattern and not is_rating:
        return True

    # Any other column is a payoff only if it depends on the arm.
    if _is_derived_from_trial(values, observations):
        return False
    is_sparse = zero_or_blank_fraction >= _MIN_SPARSE_ZERO_FRACTION
    if is_sparse and (_MIN_COMPARABLE_RATIO <= magnitude_ratio <= 1 or not is_rating):
        return is_dependent(values != 0, observations.arms, observations.blocks)
    min_explained = _MIN_EXPLAINED_RATING_VARIANCE if is_rating else _MIN_EXPLAINED_VARIANCE
    return has_payoff_magnitude and _is_explained_by_arm(values, observations, min_explained)


def _has_long_nonzero_runs(values: FloatArray, observations: Observations) -> bool:
    """Whether the nonzero values come in runs as long as blocks, as a condition's do."""
    is_nonzero = values != 0
    run_count = np.count_nonzero(find_run_starts(observations.blocks, values) & is_nonzero)
    return bool(is_nonzero.sum() >= MIN_BLOCK_LENGTH * run_count)


def _is_converted_reward(values: FloatArray, rewards: FloatArray) -> bool:
    """Whether a column is the reward in another unit, such as money for points."""
    is_function = count_groups(rewards, values) == count_groups(rewards)
    has_same_signs = np.array_equal(values > 0, rewards > 0) and (rewards[values < 0] < 0).all()
    return bool(is_function and has_same_signs)


def _is_derived_from_trial(values: FloatArray, observations: Observations) -> bool:
    """Whether a column correlates with the reward, recodes the choice, or marks it as correct."""
    arm_groups = encode_groups(observations.blocks, observations.arms)
    return (
        abs(compute_correlation(values, observations.rewards, arm_groups)) > MIN_REWARD_CORRELATION
        or is_function_of(values, observations.blocks, observations.arms)
        or observations.is_accuracy_flag(encode_groups(values))
    )


def _is_explained_by_arm(
    values: FloatArray, observations: Observations, min_explained_variance: float
) -> bool:
    """Whether `values` are integers, and the arm explains this fraction of their variance."""
    is_counter = np.mean(np.diff(values) > 0) > _MIN_COUNTER_INCREASE_FRACTION
    if is_counter or not are_integers(values):
        return False
    deviations = subtract_group_means(values, observations.blocks)
    residuals = subtract_group_means(values, encode_groups(observations.blocks, observations.arms))
    is_explained = bool(residuals.var() < (1 - min_explained_variance) * deviations.var())
    return is_explained and is_dependent(deviations > 0, observations.arms, observations.blocks)


def _is_rating_scale(values: FloatArray, zero_fraction: float) -> bool:
    """Whether `values` are those of a flag, a count or a rating, and not amounts."""
    levels = np.unique(values)
    if np.array_equal(levels, np.arange(len(levels))):
        return True
    if levels[-1] <= 0 or zero_fraction >= _MAX_RATING_ZERO_FRACTION:
        return False
    if len(levels) >= _MIN_EVENLY_SPACED_LEVELS and np.allclose(np.diff(levels, 2), 0):
        return True
    min_level_count = max(_MIN_INTEGER_LEVELS, _MIN_INTEGER_COVERAGE * np.ptp(levels))
    return bool(are_integers(levels) and len(levels) >= min_level_count)
