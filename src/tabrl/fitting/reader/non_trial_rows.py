"""Detect rows with no choice that are not missed trials, such as fixation or break screens."""

from collections.abc import Sequence

import numpy as np

from tabrl.errors import InputError
from tabrl.fitting.reader.columns import NULL_CODE, EncodedColumn
from tabrl.fitting.reader.grouping import Keys, count_groups, find_run_starts
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.column_values import find_nulls, guess_numbers
from tabrl.formats.tables.table import InputTable
from tabrl.runtime.arrays import BoolArray, IntArray

# Blank rows are too frequent to be missed trials at this ratio to choices, and this count.
_MIN_BLANK_TO_CHOICE_RATIO = 0.9
_MIN_BLANK_COUNT = 5
_MIN_CHOICE_COUNT = 10  # With fewer choices, missed trials are evenly spaced by chance.
_MAX_ROW_TYPE_LEVELS = 20  # the distinct values that a column of row types has on trials


def validate_blank_choices(
    table: InputTable,
    is_blank: BoolArray,
    *,
    subjects: IntArray,
    blocks: IntArray,
    unused_columns: Sequence[EncodedColumn],
) -> None:
    """Raise if the rows with a blank choice are systematic, which missed trials are not."""
    if not is_blank.any():
        return
    row_type_columns = [
        column for column in unused_columns if _find_non_trial_values(column, is_blank).any()
    ]
    evidence = _find_evidence(table, is_blank, subjects, blocks, row_type_columns)
    if evidence is None:
        return
    example = f" on a column such as {row_type_columns[0].name!r}" if row_type_columns else ""
    raise InputError(
        f"{table.name}: the rows with no choice {evidence}, so they may not be trials. Select the "
        f"trials with {format_option('where')}{example}, or remove every row with no choice with "
        "drop_missed=True (--drop-missed). If they are missed trials, use drop_missed=False "
        "(--keep-missed)."
    )


def _find_evidence(
    table: InputTable,
    is_blank: BoolArray,
    subjects: IntArray,
    blocks: IntArray,
    row_type_columns: Sequence[EncodedColumn],
) -> str | None:
    """The first property that distinguishes the blank rows from missed trials, as a phrase."""
    choice_count = np.count_nonzero(~is_blank)
    blank_count = np.count_nonzero(is_blank)
    if blank_count >= max(_MIN_BLANK_TO_CHOICE_RATIO * choice_count, _MIN_BLANK_COUNT):
        return "are as frequent as those that have one"
    if "subject" in table and find_nulls(table.frame["subject"])[is_blank].all():
        return "have no subject"

    order = np.argsort(subjects, kind="stable")
    if "trial" in table:
        trial_numbers = guess_numbers(table.frame["trial"])
        is_unnumbered = np.isnan(trial_numbers[is_blank]).any()
        if is_unnumbered or _follows_choice_in_trial(is_blank, subjects, blocks, trial_numbers):
            return "have no trial number of their own"
        if count_groups(subjects, trial_numbers) == len(trial_numbers):
            order = np.lexsort((trial_numbers, subjects))
    if choice_count >= _MIN_CHOICE_COUNT and any(
        _is_scheduled(column, is_blank, subjects, order) for column in row_type_columns
    ):
        return "occur on a schedule"
    return None


def _follows_choice_in_trial(is_blank: BoolArray, *trial_keys: Keys) -> bool:
    """Whether most blank rows directly follow a choice with the same trial number.

    A missed trial that is run again precedes such a choice instead.
    """
    follows_choice = (~find_run_starts(*trial_keys) & is_blank)[1:] & ~is_blank[:-1]
    return bool(2 * np.count_nonzero(follows_choice) > np.count_nonzero(is_blank))


def _find_non_trial_values(column: EncodedColumn, is_blank: BoolArray) -> BoolArray:
    """In a column of a few categories, the rows with a value that no row with a choice has."""
    trial_codes = np.unique(column.codes[~is_blank])
    if len(trial_codes) > _MAX_ROW_TYPE_LEVELS or NULL_CODE in trial_codes:
        return np.zeros(len(is_blank), np.bool_)
    return ~np.isin(column.codes, [NULL_CODE, *trial_codes])


def _is_scheduled(
    column: EncodedColumn, is_blank: BoolArray, subjects: IntArray, order: IntArray
) -> bool:
    """Whether the rows with a non-trial value are a type of their own, or are evenly spaced."""
    is_non_trial = _find_non_trial_values(column, is_blank)
    # Blank rows with a trial's value are the missed trials, so the other blank rows are not.
    is_blank_trial = is_blank & ~is_non_trial & (column.codes != NULL_CODE)
    if column.numbers is None and is_blank_trial.any():
        return True
    subject_starts = np.flatnonzero(find_run_starts(subjects[order]))
    return all(
        _is_evenly_spaced(is_non_trial[rows]) for rows in np.split(order, subject_starts[1:])
    )


def _is_evenly_spaced(is_separator: BoolArray) -> bool:
    """Whether there are separators, and they split the other rows into parts of equal length."""
    trial_counts = np.cumsum(~is_separator)
    boundaries = np.unique([0, *trial_counts[is_separator], trial_counts[-1]])
    return bool(is_separator.any()) and len(np.unique(np.diff(boundaries))) <= 1
