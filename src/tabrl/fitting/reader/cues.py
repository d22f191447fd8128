"""Detect an unused column on which the rewards or the choices depend, as they do on a cue."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tabrl.errors import InputError
from tabrl.fitting.reader.columns import IGNORE_HINT, EncodedColumn
from tabrl.fitting.reader.dependence import (
    MIN_MEAN_GROUP_SIZE,
    compute_correlation,
    is_autocorrelated,
    is_dependent,
    is_function_of,
)
from tabrl.fitting.reader.grouping import (
    MIN_BLOCK_LENGTH,
    compute_run_lengths,
    count_groups,
    encode_groups,
    find_run_starts,
    has_long_runs,
    is_contiguous,
    subtract_group_means,
)
from tabrl.fitting.reader.observations import MIN_REWARD_CORRELATION, Observations
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.column_values import are_integers
from tabrl.formats.tables.table import InputTable
from tabrl.runtime.arrays import IntArray

_MAX_NUMERIC_CATEGORIES = 4  # A column with more distinct numbers may be a measurement.
_MIN_MEASUREMENT_LEVELS = 3
_MIN_SWITCH_CORRELATION = 0.15  # of a measurement with changes of arm, as of a reaction time
_WINDOW_LENGTH = 30  # trials, within which the best arm is assumed not to change
_MIN_CYCLE_COUNT = 30  # repetitions of a fixed order, for it to be more than a short design
_MAX_BALANCED_DISPERSION = 2  # variance / mean of the level counts; about 1 for uniform draws
# Choices follow a context if they switch at this fraction of its changes, at this significance.
_MIN_CONTEXT_SWITCH_RATE = 0.5
_MAX_CONTEXT_P_VALUE = 0.01


def validate_cues(
    table: InputTable, observations: Observations, unused_columns: Sequence[EncodedColumn]
) -> None:
    """Raise InputError for the first unused column that behaves as a cue or a subject id."""
    for column in unused_columns:
        if "subject" not in table and _is_cyclic(column.codes):
            raise InputError(
                f"{table.name}: the values of {column.name!r} repeat in a fixed cycle. If they "
                f"identify subjects, name the column with {format_option('subject')}. If it is a "
                f"cue, use {format_option('stimulus')}. {IGNORE_HINT}"
            )
        if not _is_cue_candidate(column, observations):
            continue
        if dependent_variable := _find_dependent_variable(column, observations):
            raise InputError(
                f"{table.name}: the {dependent_variable} depend on the column {column.name!r}. If "
                "it is a cue with its own values for the arms, name it with "
                f"{format_option('stimulus')}. If it identifies subjects, include it in "
                f"{format_option('subject')}. No model fits a task with two stages, or whose arms "
                f"on offer vary by trial. {IGNORE_HINT}"
            )


def _is_cyclic(codes: IntArray) -> bool:
    """Whether several values repeat in a fixed order, as subjects do in rows sorted by trial."""
    period = count_groups(codes)
    if period <= 1 or len(codes) < _MIN_CYCLE_COUNT * period:
        return False
    return np.array_equal(codes[period:], codes[:-period])


def _is_cue_candidate(column: EncodedColumn, observations: Observations) -> bool:
    """Whether `column` is categorical, and is neither a hidden state nor a result of the trial."""
    codes = column.codes
    blocks = observations.blocks
    if MIN_MEAN_GROUP_SIZE * count_groups(blocks, codes) > len(codes):
        return False
    changes_slowly = compute_run_lengths(blocks, codes).mean() >= MIN_BLOCK_LENGTH
    if changes_slowly and not _is_visible_context(codes, observations):
        return False
    if column.numbers is not None and count_groups(codes) > _MAX_NUMERIC_CATEGORIES:
        values = np.nan_to_num(column.numbers)
        if not are_integers(values):
            return False
        correlation = compute_correlation(values, observations.rewards, blocks)
        if abs(correlation) > MIN_REWARD_CORRELATION and not _is_balanced(codes):
            return False
    return not (
        is_function_of(codes, blocks, observations.stimuli, observations.arms)
        or observations.is_outcome_category(codes)
        or observations.is_accuracy_flag(codes)
    )


def _is_visible_context(codes: IntArray, observations: Observations) -> bool:
    """Whether values recur, and the choice switches when they change, before any feedback."""
    from scipy.special import bdtrc

    blocks = observations.blocks
    if is_contiguous(blocks, codes) or not has_long_runs(blocks, codes):
        return False
    has_previous = ~find_run_starts(blocks)
    is_change = find_run_starts(codes)[has_previous]
    is_switch = find_run_starts(observations.arms)[has_previous]
    # A one-sided binomial test against the overall switch rate.
    switch_count = np.count_nonzero(is_switch & is_change)
    p_value = bdtrc(switch_count - 1, np.count_nonzero(is_change), is_switch.mean())
    switch_rate = is_switch[is_change].mean()
    return bool(switch_rate > _MIN_CONTEXT_SWITCH_RATE and p_value < _MAX_CONTEXT_P_VALUE)


def _is_balanced(codes: IntArray) -> bool:
    """Whether the values are about equally frequent, as the cues of a design are."""
    counts = np.unique(codes, return_counts=True)[1]
    return bool(counts.var() <= _MAX_BALANCED_DISPERSION * counts.mean())


def _find_dependent_variable(
    column: EncodedColumn, observations: Observations
) -> Literal["rewards", "choices"] | None:
    """The variable that depends on `column`, given the block and the stimulus."""
    codes = column.codes
    contexts = encode_groups(observations.blocks, observations.stimuli)
    windows = encode_groups(contexts, np.arange(len(codes)) // _WINDOW_LENGTH)
    is_drifting = is_autocorrelated(codes, observations.blocks)
    is_schedule = column.numbers is not None and observations.is_arm_schedule(column.numbers)
    # Stratifying by window reveals a cue whose best arm reverses, and removes the spurious
    # correlation between two drifting series.
    for strata in [windows] if is_drifting else [contexts, windows]:
        arm_strata = encode_groups(strata, observations.arms)
        is_above_mean = subtract_group_means(observations.rewards, arm_strata) > 0
        if not is_schedule and is_dependent(codes, is_above_mean, arm_strata):
            return "rewards"
        if (is_schedule and is_drifting) or _is_measurement(column, observations, is_drifting):
            continue
        if is_dependent(codes, observations.arms, strata):
            return "choices"
    return None


def _is_measurement(column: EncodedColumn, observations: Observations, is_drifting: bool) -> bool:
    """Whether `column` resembles a rating or a reaction time, which the choice affects."""
    level_count = count_groups(column.codes)
    if column.numbers is None or level_count < _MIN_MEASUREMENT_LEVELS:
        return False
    is_balanced = _is_balanced(column.codes)
    if level_count > _MAX_NUMERIC_CATEGORIES:
        return is_drifting or not is_balanced
    is_switch = find_run_starts(observations.arms).astype(np.float64)
    correlation = compute_correlation(np.nan_to_num(column.numbers), is_switch, observations.blocks)
    return not is_balanced and abs(correlation) > _MIN_SWITCH_CORRELATION
