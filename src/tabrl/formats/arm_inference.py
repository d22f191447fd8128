"""Infer which columns of a table of payoffs are arms.

A column that is certainly text, a row counter or a date is skipped, with a notice. A numeric column
with a pattern that payoffs seldom have is an error that asks for the `arms` option.
"""

import re

import numpy as np
import polars as pl

from tabrl.errors import InputError
from tabrl.formats.tables.column_matching import MAX_SHOWN_NAMES, format_option
from tabrl.formats.tables.column_values import (
    are_integers,
    find_nulls,
    guess_numbers,
    is_consecutive,
    normalize_texts,
)
from tabrl.formats.tables.date_parsing import YYYYMMDD_RANGE
from tabrl.formats.tables.header_detection import is_number
from tabrl.formats.tables.table import InputTable
from tabrl.runtime.arrays import BoolArray, FloatArray

# Such a name is evidence only together with the values.
_COUNTER_NAME = re.compile(
    r"(?i)(trial|step|time|round|day|week|date|row|index|id)[ _]?(no\.?|number|id|#)?|unnamed: \d+"
)
_YEARS = range(1900, 2101)

# Below each of these minimums, payoffs show the pattern too often by chance.
_MIN_PATTERN_ROWS = 8  # for a sorted column, or one that is a function of the others
_MIN_UNIT_STEP_ROWS = 3  # for a column in which every step is exactly +1
_MIN_COUNTER_LEVELS = 5  # distinct values; binary outcomes and small counts have fewer
_MIN_SUMMARY_LEVELS = 3  # distinct values; a binary column may equal a sum of rare payoffs
_MIN_CYCLE_REPEATS = 3  # occurrences of each value of a shuffled cycle
_MIN_CYCLE_INCREMENTS = 4  # steps of +1 in a counter that restarts
_MIN_CYCLE_SPAN = 2  # from its lowest value to its highest; binary payoffs span 1
# Independent payoffs increase as often as they decrease, so this ratio over this many is a trend.
_MIN_TREND_RATIO = 3
_MIN_TREND_CHANGES = 24
# How many times the largest payoff an integer column must exceed, to look like an id.
_MIN_ID_MAGNITUDE_RATIO = 10


def infer_arm_roles(table: InputTable) -> list[str]:
    """The roles of the arms, in a table in which each column's role is its index."""
    columns = _read_numeric_columns(table)
    _validate_header(table.name, [table.column_names[role] for role in columns])
    if len(columns) < 2:
        raise InputError(
            f"{table.name} must have two numeric columns or more that do not count the rows; got "
            f"{len(columns)}. Select the columns of payoffs with {format_option('arms')}."
        )
    reasons = _find_ambiguous_columns(columns)
    # A table has at least two arms, so two columns that both have a pattern are accepted.
    if reasons and not len(reasons) == len(columns) == 2:
        role, reason = next(iter(reasons.items()))
        raise InputError(
            f"{table.name}: the column {table.column_names[role]!r} {reason}, so it may not be an "
            f"arm. List the columns that are arms with {format_option('arms')}."
        )
    return list(columns)


def _read_numeric_columns(table: InputTable) -> dict[str, FloatArray]:
    """By role, the values of each column that could be an arm. The others are marked unused."""
    columns = {}
    for role, name in table.column_names.items():
        values = guess_numbers(table.frame[role])
        is_numeric = np.isfinite(values)
        if _is_text(table.frame[role], is_numeric) or _is_row_index(name, values):
            table.unused_cells.add_column(name, index=int(role))
            continue
        table.raise_for_invalid_rows(
            ~is_numeric,
            role,
            f"{{}} is not a number. If the column is not an arm, use {format_option('arms')}",
        )
        columns[role] = values
    return columns


def _validate_header(source_name: str, names: list[str]) -> None:
    """Numeric names are probably a row of payoffs, unless they count from 0 or 1."""
    is_index_header = any(
        names == [str(first + index) for index in range(len(names))] for first in (0, 1)
    )
    if not is_index_header and all(map(is_number, names)):
        raise InputError(
            f"{source_name} must start with a row of names for the arms; got "
            f"{names[:MAX_SHOWN_NAMES]}. Without one, give indices from 0 with "
            f"{format_option('arms')}, and header=False (--no-header)."
        )


def _is_text(column: pl.Series, is_numeric: BoolArray) -> bool:
    """Whether a column has no numbers, or more cells with a letter than numbers."""
    if not is_numeric.any():
        return True
    other_cells = column.filter(~is_numeric & ~find_nulls(column))
    return bool(normalize_texts(other_cells).str.contains(r"\p{L}").sum() > is_numeric.sum())


def _is_row_index(name: str, values: FloatArray) -> bool:
    """Whether a column certainly counts or dates the rows."""
    if len(values) < 2 or not np.isfinite(values).all():
        return False
    if _COUNTER_NAME.fullmatch(name) and (
        (np.diff(values) > 0).all() or _has_many_integer_levels(values)
    ):
        return True
    if not are_integers(values):
        return False
    return (len(values) >= _MIN_PATTERN_ROWS and is_consecutive(values)) or _is_sorted_dates(values)


def _is_sorted_dates(integers: FloatArray) -> bool:
    """Whether the values are dates such as 20240119, in increasing order and not all equal."""
    min_date, max_date = YYYYMMDD_RANGE
    steps = np.diff(integers)
    if integers[0] < min_date or integers[-1] > max_date or (steps < 0).any() or not steps.any():
        return False
    texts = pl.Series(integers.astype(np.int64)).cast(pl.String)
    return not texts.str.to_date("%Y%m%d", strict=False).has_nulls()


def _has_many_integer_levels(values: FloatArray) -> bool:
    return are_integers(values) and len(np.unique(values)) >= _MIN_COUNTER_LEVELS


def _find_ambiguous_columns(columns: dict[str, FloatArray]) -> dict[str, str]:
    """By role, the description of a pattern that the column has and payoffs seldom do."""
    payoffs = np.column_stack(list(columns.values()))
    # At least two columns are arms, so the second smallest magnitude is at most an arm's.
    magnitudes = np.sort(np.abs(payoffs).max(axis=0))
    payoff_magnitude = magnitudes[1] or magnitudes[-1]
    row_sums = payoffs.sum(axis=1)
    other_means = [
        values.mean() for values in columns.values() if not _has_many_integer_levels(values)
    ]
    reasons = {}
    for role, values in columns.items():
        if _is_trending(values) or _is_stepwise_counter(values):
            reasons[role] = "changes with the row order, as a date or a counter does"
        elif _is_identifier_sized(values, payoff_magnitude):
            reasons[role] = "is far above the other columns, as a year or an id is"
        elif (
            _has_many_integer_levels(values)
            and len(other_means) > 1
            and values.mean() > max(other_means)
        ):
            reasons[role] = "has a wide range of integers, unlike the columns with lower means"
        elif _is_balanced_cycle(values):
            reasons[role] = "has consecutive integers equally often, as a month does"
        elif _is_row_summary(values, other_sums=row_sums - values, other_count=len(columns) - 1):
            reasons[role] = "is the sum or the mean of the other columns"
    return reasons


def _is_trending(values: FloatArray) -> bool:
    """Whether a column is monotonic, or increases far more often than it decreases."""
    steps = np.diff(values)
    if len(values) >= _MIN_UNIT_STEP_ROWS and (steps == 1).all():
        return True
    increase_count = np.count_nonzero(steps > 0)
    decrease_count = np.count_nonzero(steps < 0)
    change_count = increase_count + decrease_count
    is_monotonic = increase_count == 0 or decrease_count == 0
    if is_monotonic and change_count >= _MIN_PATTERN_ROWS - 1:
        return True
    return bool(
        change_count >= _MIN_TREND_CHANGES and increase_count >= _MIN_TREND_RATIO * decrease_count
    )


def _is_stepwise_counter(values: FloatArray) -> bool:
    """Whether a column only increases by 1, or restarts from its maximum to its minimum."""
    steps = np.diff(values)
    if len(values) < _MIN_PATTERN_ROWS or not are_integers(values) or steps.max() != 1:
        return False
    restarts = np.flatnonzero(steps < 0)
    if len(restarts) == 0:
        return bool(values[-1] > 1)  # One step from 0 to 1 is an arm that starts to pay.
    is_full_restart = (values[restarts] == values.max()) & (values[restarts + 1] == values.min())
    return bool(
        is_full_restart.all()
        and np.count_nonzero(steps > 0) >= _MIN_CYCLE_INCREMENTS
        and np.ptp(values) >= _MIN_CYCLE_SPAN
    )


def _is_identifier_sized(values: FloatArray, payoff_magnitude: float) -> bool:
    """Whether a column has integers far above the payoffs, or years above them by any margin."""
    is_year = int(values.min()) in _YEARS and int(values.max()) in _YEARS
    min_ratio = 1 if is_year else _MIN_ID_MAGNITUDE_RATIO
    return are_integers(values) and bool(values.min() > min_ratio * payoff_magnitude)


def _is_balanced_cycle(values: FloatArray) -> bool:
    levels, counts = np.unique(values, return_counts=True)
    is_balanced = np.ptp(counts) <= 1 and counts.min() >= _MIN_CYCLE_REPEATS
    return bool(is_balanced and len(levels) >= _MIN_COUNTER_LEVELS and is_consecutive(levels))


def _is_row_summary(values: FloatArray, other_sums: FloatArray, other_count: int) -> bool:
    """Whether a column is the sum or the mean of the `other_count` other columns."""
    if other_count < 2 or len(values) < _MIN_PATTERN_ROWS:
        return False
    if len(np.unique(values)) < _MIN_SUMMARY_LEVELS:
        return False
    is_sum = np.allclose(values, other_sums, atol=0)
    return is_sum or np.allclose(values * other_count, other_sums, atol=0)
