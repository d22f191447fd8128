"""Sort the rows into time order, and detect subjects or blocks that no option names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabrl.errors import InputError
from tabrl.fitting.reader.columns import (
    IGNORE_HINT,
    EncodedColumn,
    format_column_names,
    select_rows,
)
from tabrl.fitting.reader.grouping import (
    MIN_BLOCK_LENGTH,
    compute_run_lengths,
    count_contiguous_runs,
    count_groups,
    encode_groups,
    find_first_rows,
    find_run_starts,
    has_long_runs,
    is_contiguous,
)
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.column_values import are_integers, is_consecutive
from tabrl.formats.tables.date_parsing import are_dates_unsorted, has_dates, read_times
from tabrl.formats.tables.table import InputTable
from tabrl.runtime.arrays import BoolArray, FloatArray, IntArray
from tabrl.utils.notices import issue_notice

_MAX_KEY_COLUMNS = 3  # Enough columns of any kind make every row unique.
_MAX_UNIQUE_TRIAL_FRACTION = 0.75  # Above this, any column might separate the few repeats.
# The groups of a key column have, on average, this fraction of the trial numbers, and this size.
_MIN_KEY_GROUP_COVERAGE = 0.25
_MIN_KEY_GROUP_SIZE = 2
_MAX_DESCENT_FRACTION = 0.2  # of the rows, at which trial numbers decrease without restarting


@dataclass(frozen=True)
class StudyLayout:
    """The columns that assign each row to a subject, block and stimulus, in file order."""

    table: InputTable
    subjects: IntArray
    block_columns: list[EncodedColumn]
    stimuli: IntArray
    unused_columns: list[EncodedColumn]
    has_block_option: bool  # true for block="none" too

    def compute_row_order(self) -> IntArray:
        """Sort by subject, block and trial number where they are known, and else by file order."""
        file_order = np.argsort(self.subjects, kind="stable")
        if "trial" not in self.table:
            self._validate_unused_counters(file_order)
            return file_order
        trial_numbers = self._read_trial_numbers()
        for block_columns in ([], self.block_columns):
            ranks = self._rank_trials(block_columns, trial_numbers)
            are_ranks_unique = ranks.max() + 1 == len(ranks)
            if are_ranks_unique:
                return np.argsort(ranks)
        return self._order_repeated_trials(trial_numbers, file_order)

    def encode_blocks(self, order: IntArray) -> IntArray:
        """For the rows in `order`, a code from 0 that increases at each new subject or block."""
        keys = [self.subjects[order], *(column.codes[order] for column in self.block_columns)]
        lengths = compute_run_lengths(*keys)
        if self.block_columns and lengths.mean() < MIN_BLOCK_LENGTH and not is_contiguous(*keys):
            raise InputError(
                f"{self.table.name}: the values of {format_column_names(self.block_columns)} "
                "interleave, so they are not blocks. For separate values per cue, use "
                f"{format_option('stimulus')}. If block numbers restart in each session, list "
                f"both columns in {format_option('block')}."
            )
        return np.repeat(np.arange(len(lengths)), lengths)

    def validate_partitions(self, order: IntArray, blocks: IntArray, rewards: FloatArray) -> None:
        """Raise for an unused column that splits a subject's trials into consecutive parts.

        `blocks` and `rewards` are already sorted by `order`.
        """
        has_trial = "trial" in self.table
        if "subject" in self.table and (has_trial or self.has_block_option):
            return
        subjects = self.subjects[order]
        candidates = [
            column
            for column in select_rows(self.unused_columns, order)
            if _has_long_runs_within_subject(column, subjects)
            and not _changes_with_rewards(column, rewards)
        ]
        run_counts = [count_contiguous_runs(subjects, column.codes) for column in candidates]
        partitions = []
        for column, run_count in zip(candidates, run_counts, strict=True):
            if self.block_columns:  # It is at least as fine as the blocks that `block` names.
                is_explained = run_count > blocks[-1]
            elif self.has_block_option:  # block="none" refers to the finest partition.
                is_explained = run_count == max(run_counts)
            else:  # Trial numbers that continue through blocks show that learning does too.
                is_explained = has_trial and column.name.casefold() == "block"
            if not is_explained and is_contiguous(subjects, column.codes):
                partitions.append(column)
        if partitions:
            raise self._create_grouping_error("the trials are split into parts by", partitions)

    def _read_trial_numbers(self) -> FloatArray:
        if not has_dates(self.table.frame["trial"]):
            return self.table.read_numbers("trial")
        times: FloatArray = read_times(self.table, "trial", None)[0]
        return times

    def _rank_trials(
        self, block_columns: Sequence[EncodedColumn], trial_numbers: FloatArray
    ) -> IntArray:
        """Dense ranks by subject, block and trial number."""
        keys = [self.subjects]
        for column in block_columns:
            keys.append(_rank_blocks(column, keys))
        return encode_groups(*keys, trial_numbers)

    def _order_repeated_trials(self, trial_numbers: FloatArray, file_order: IntArray) -> IntArray:
        """The row order, where trial numbers are not unique within a subject and block."""
        groups = encode_groups(self.subjects, *(column.codes for column in self.block_columns))
        stimulus_groups = encode_groups(groups, self.stimuli)
        if count_groups(stimulus_groups, trial_numbers) == len(trial_numbers):
            self._validate_file_order(stimulus_groups, trial_numbers)
            return file_order

        key_columns = _find_key_columns(self.unused_columns, groups, trial_numbers)
        is_block_none = self.has_block_option and not self.block_columns
        if not is_block_none:
            self._validate_restarts(key_columns, groups, trial_numbers, file_order)
        elif key_columns:
            # With block="none" the keys only order the rows, unless they interleave as cues do.
            sequences = encode_groups(groups, *(column.codes for column in key_columns))
            if is_contiguous(sequences[file_order]) or _is_unsorted(sequences, trial_numbers):
                return np.argsort(self._rank_trials(key_columns, trial_numbers))
        self._validate_file_order(self.subjects, trial_numbers)
        if not self.has_block_option and "ignore" not in self.table:
            issue_notice(
                f"{self.table.name}: a subject's trial numbers repeat, so the rows were fitted as "
                "one sequence in the order of the file."
            )
        return file_order

    def _validate_restarts(
        self,
        key_columns: list[EncodedColumn],
        groups: IntArray,
        trial_numbers: FloatArray,
        file_order: IntArray,
    ) -> None:
        """Raise if an unused column explains why trial numbers repeat within `groups`."""
        groups = groups[file_order]
        is_restart = np.append(False, np.diff(trial_numbers[file_order]) <= 0)
        is_restart &= ~find_run_starts(groups)
        if not is_restart.any() and not _is_unsorted(self.subjects, trial_numbers):
            return  # Trial numbers restart only where a named block changes.
        explaining_columns = key_columns or [
            column
            for column in select_rows(self.unused_columns, file_order)
            if _changes_only_at(column.codes, groups, is_restart)
        ]
        if explaining_columns:
            raise self._create_grouping_error(
                "trial numbers repeat for each value of", explaining_columns
            )

    def _validate_file_order(self, groups: IntArray, trial_numbers: FloatArray) -> None:
        if _is_unsorted(groups, trial_numbers):
            raise InputError(
                f"{self.table.name}: the numbers in {self.table.column_names['trial']!r} repeat "
                "and are not in order. Name what they count within with "
                f"{format_option('subject')}, {format_option('block')} or "
                f"{format_option('stimulus')}. To use the order of the file, name the column with "
                f"{format_option('ignore')}."
            )

    def _validate_unused_counters(self, file_order: IntArray) -> None:
        """Raise if an unused column numbers or dates the rows, and none is in file order."""
        is_subject_start = find_run_starts(self.subjects[file_order])
        subject_starts = np.flatnonzero(is_subject_start)
        if len(file_order) < MIN_BLOCK_LENGTH * len(subject_starts):
            return
        has_same_subject = ~is_subject_start[1:]  # by pair of adjacent rows
        counters = []
        for column in select_rows(self.unused_columns, file_order):
            if column.numbers is None:
                continue
            if (np.diff(column.numbers) > 0)[has_same_subject].all():
                return
            if all(map(is_consecutive, np.split(column.numbers, subject_starts[1:]))):
                counters.append(column)
        for series in self.table.read_unused_columns().iter_columns():
            if are_dates_unsorted(series.gather(file_order), has_same_subject):
                counters.append(EncodedColumn.from_series(series))
        if counters:
            raise InputError(
                f"{self.table.name}: {format_column_names(counters)} puts the rows in another "
                f"order than the file. To order the trials by it, use {format_option('trial')}. "
                f"{IGNORE_HINT}"
            )

    def _create_grouping_error(self, evidence: str, columns: Sequence[EncodedColumn]) -> InputError:
        names = format_column_names(columns)
        return InputError(
            f"{self.table.name}: {evidence} {names}. If that identifies subjects, include it in "
            f"{format_option('subject')}. If learning restarts at each {names}, include it in "
            f"{format_option('block')}; if learning continues, set that to 'none'. If it is a "
            f"cue, use {format_option('stimulus')}. If it marks practice, select the trials with "
            f"{format_option('where')}. {IGNORE_HINT}"
        )


def _rank_blocks(column: EncodedColumn, outer_keys: Sequence[IntArray]) -> IntArray:
    """A sort key for blocks: their number, or for names such as "pre" and "post" their first row.

    The first row means nothing where the rows are shuffled, so names are then sorted.
    """
    if column.numbers is not None:
        return column.codes
    outer_groups = encode_groups(*outer_keys)
    blocks = encode_groups(outer_groups, column.codes)
    sorted_blocks = blocks[np.argsort(outer_groups, kind="stable")]
    run_counts = np.bincount(sorted_blocks[find_run_starts(sorted_blocks)])
    is_shuffled = np.bincount(outer_groups, run_counts[blocks] > 1)[outer_groups] > 0
    return np.where(is_shuffled, column.codes, find_first_rows(blocks))


def _find_key_columns(
    columns: Sequence[EncodedColumn], groups: IntArray, trial_numbers: FloatArray
) -> list[EncodedColumn]:
    """Greedily select columns that make trial numbers unique within `groups`, outermost first.

    Return an empty list if no few columns do.
    """
    row_count = len(trial_numbers)
    if count_groups(groups, trial_numbers) > _MAX_UNIQUE_TRIAL_FRACTION * row_count:
        return []
    min_group_size = max(
        _MIN_KEY_GROUP_COVERAGE * len(np.unique(trial_numbers)), _MIN_KEY_GROUP_SIZE
    )
    key_columns: list[EncodedColumn] = []
    while len(key_columns) < _MAX_KEY_COLUMNS:
        # Prefer the most unique rows, and then the fewest groups.
        scores = {}
        for index, column in enumerate(columns):
            group_count = count_groups(groups, column.codes)
            if group_count <= row_count / min_group_size:
                scores[index] = count_groups(groups, column.codes, trial_numbers), -group_count
        if not scores:
            break
        best_index = max(scores, key=scores.__getitem__)
        key_columns.append(columns[best_index])
        unique_row_count, _ = scores[best_index]
        if unique_row_count == row_count:
            return sorted(key_columns, key=lambda column: count_contiguous_runs(column.codes))
        groups = encode_groups(groups, columns[best_index].codes)
    return []


def _is_unsorted(groups: IntArray, trial_numbers: FloatArray) -> bool:
    """Whether trial numbers often decrease within a group, other than to their minimum."""
    order = np.argsort(groups, kind="stable")
    numbers = trial_numbers[order]
    is_descent = np.append(False, np.diff(numbers) < 0) & ~find_run_starts(groups[order])
    return bool(np.mean(is_descent & (numbers > numbers.min())) > _MAX_DESCENT_FRACTION)


def _changes_only_at(codes: IntArray, groups: IntArray, is_allowed: BoolArray) -> bool:
    is_change = find_run_starts(codes) & ~find_run_starts(groups)
    return bool(is_change.any() and is_allowed[is_change].all())


def _has_long_runs_within_subject(column: EncodedColumn, subjects: IntArray) -> bool:
    """Whether a column of names or integers changes within a subject, but has long runs."""
    if column.numbers is not None and not are_integers(np.nan_to_num(column.numbers)):
        return False
    changes_within_subject = count_contiguous_runs(subjects, column.codes) > count_contiguous_runs(
        subjects
    )
    return changes_within_subject and has_long_runs(subjects, column.codes)


def _changes_with_rewards(column: EncodedColumn, rewards: FloatArray) -> bool:
    """Whether most of a column's changes are those of an outcome or a running total."""
    is_change = find_run_starts(column.codes)[1:]
    outcome_changes = np.diff(rewards) != 0
    total_changes = rewards[1:] != 0
    lagged_total_changes = rewards[:-1] != 0
    return any(
        is_change[is_expected].all() and 2 * is_expected.sum() > is_change.sum()
        for is_expected in (outcome_changes, total_changes, lagged_total_changes)
    )
