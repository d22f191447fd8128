"""Find the time order of a log's rows, and check it against the other columns."""

import re
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabrl.errors import InputError
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.column_values import are_integers, guess_numbers
from tabrl.formats.tables.date_parsing import are_dates_unsorted, read_times
from tabrl.formats.tables.table import InputTable
from tabrl.formats.types import DateOrder
from tabrl.offline.reader.rows import EncodedRows
from tabrl.runtime.arrays import BoolArray, IntArray, argsort_stable

RowOrder = Literal["file", "step"]
Times = NDArray[Any]  # integers or floats

# A column counts steps if at least this fraction of its increments is 1.
MIN_UNIT_INCREMENT_FRACTION = 0.5

# These default names of the step column are also those of a duration or a countdown.
_AMBIGUOUS_HEADER = re.compile(r"(?i)\W*(t|time)\W*([(\[].*)?")
_MIN_TREND_LENGTH = 10  # Fewer increments can all be negative by chance.
# Without episode ids both orders have jumps, so sorting must reduce them by more than this factor.
_MIN_CONFLICT_RATIO = 2


class Ordering(NamedTuple):
    order: IntArray | None  # the row indices in time order; None if the rows are in that order
    times: Times | None = None  # the step column in that order; None if it does not order the rows
    is_dated: bool = False


def find_ordering(
    table: InputTable, rows: EncodedRows, row_order: RowOrder | None, date_order: DateOrder | None
) -> Ordering:
    """Group the rows by episode, and order them by the step column or as in the file."""
    file_order = None
    if rows.episode is not None and (rows.episode[1:] < rows.episode[:-1]).any():
        file_order = argsort_stable(rows.episode.astype(np.int64))
    if "step" not in table or row_order == "file":
        if row_order == "step":
            raise InputError(f"row_order='step' needs a step column: {format_option('step')}.")
        if row_order is None and rows.next_state is None:
            _validate_unused_columns(table, rows.reorder(file_order), file_order)
        return Ordering(file_order)

    times, is_dated = read_times(table, "step", date_order)
    file_times = times if file_order is None else times[file_order]
    by_file = Ordering(file_order, file_times, is_dated)
    is_descent = np.append(file_times[1:] < file_times[:-1], False)
    is_descent &= ~rows.reorder(file_order).find_id_ends()
    if not is_descent.any():
        return by_file
    if rows.episode is None and _are_descents_restarts(rows, times, is_descent):
        return by_file

    step_order = _argsort_by_time(rows, times)
    by_step = Ordering(step_order, times[step_order], is_dated)
    is_explicit = row_order == "step" or table.is_selected("step")
    is_time_point = is_explicit or is_dated or _names_time_point(table.column_names["step"], times)
    return _choose_ordering(table, rows, by_file, by_step, is_time_point)


def _names_time_point(header: str, times: Times) -> bool:
    """Whether a column of numbers with this `header` must hold points in time."""
    if "date" in header.casefold() and not are_integers(times):
        return False  # 12.2024 and 01.2025 do not sort as numbers.
    return not _AMBIGUOUS_HEADER.fullmatch(header)


def _choose_ordering(
    table: InputTable, rows: EncodedRows, by_file: Ordering, by_step: Ordering, is_time_point: bool
) -> Ordering:
    """Where the step column is not sorted, use the order that the other columns support."""
    assert by_file.times is not None
    header = table.column_names["step"]
    file_rows = rows.reorder(by_file.order)
    step_rows = rows.reorder(by_step.order)
    file_conflict_count = _count_conflicts(file_rows)
    step_conflict_count = _count_conflicts(step_rows)
    without_step_column = Ordering(by_file.order)

    if rows.episode is None and rows.next_state is not None:
        if _MIN_CONFLICT_RATIO * step_conflict_count < file_conflict_count:
            return by_step
        return by_file if is_time_point else without_step_column
    if file_conflict_count < step_conflict_count:
        if not is_time_point:
            return without_step_column
        raise InputError(
            f"{table.name}: sorted by {header!r}, {step_conflict_count:,} rows contradict the next "
            f"states or end flags, against {file_conflict_count:,} in the order of the file. "
            f"Remove any repeated rows, name another column with {format_option('step')}, or pass "
            "row_order='file' (--row-order)."
        )
    if (
        is_time_point
        or step_conflict_count < file_conflict_count
        or _is_shuffled_counter(by_file.times, file_rows)
    ):
        return by_step
    if rows.next_state is not None and np.array_equal(file_rows.state, step_rows.state):
        return without_step_column
    raise InputError(
        f"{table.name}: the rows are not in the order of {header!r}, which may or may not be a "
        f"point in time. Set {format_option('row_order')} to step to sort by it, or to file to "
        "keep the order of the file."
    )


def _argsort_by_time(rows: EncodedRows, times: Times) -> IntArray:
    return np.lexsort((times,) if rows.episode is None else (times, rows.episode))


def _are_descents_restarts(rows: EncodedRows, times: Times, is_descent: BoolArray) -> bool:
    """Whether the times of a log with no episode ids decrease only where an episode begins."""
    if not (is_descent & ~rows.find_marked_ends()).any():
        return True
    is_unit_increment = np.diff(times) == 1
    is_reset = times[1:] == times.min()
    is_counter = is_unit_increment.mean() >= MIN_UNIT_INCREMENT_FRACTION
    return bool(is_counter and (is_unit_increment | is_reset).all())


def _count_conflicts(rows: EncodedRows) -> int:
    """The rows inside an episode that are marked as its end, or that have a jump."""
    is_marked = rows.find_marked_ends()
    is_conflict = rows.find_jumps() & ~is_marked
    if rows.episode is not None:
        is_conflict |= is_marked
    return int(np.count_nonzero(is_conflict & ~rows.find_id_ends()))


def _is_shuffled_counter(times: Times, rows: EncodedRows) -> bool:
    """Whether each episode's `times` are consecutive numbers, and not a countdown."""
    has_same_id = ~rows.find_id_ends()[:-1]
    sorted_times = times[_argsort_by_time(rows, times)]
    is_consecutive = (np.diff(sorted_times)[has_same_id] == 1).all()
    return bool(is_consecutive and (np.diff(times)[has_same_id] > 0).any())


def _validate_unused_columns(
    table: InputTable, rows: EncodedRows, file_order: IntArray | None
) -> None:
    """Raise if an unused column contradicts the order of the file, or the episode ids."""
    # Both masks are by pair of adjacent rows.
    has_same_id = ~rows.find_id_ends()[:-1]
    is_within_episode = has_same_id & ~rows.find_marked_ends()[:-1]
    if not is_within_episode.any():
        return
    for column in table.read_unused_columns().iter_columns():
        if file_order is not None:
            column = column.gather(file_order)
            if _changes_where_ids_recur(column, has_same_id, file_order):
                raise InputError(
                    f"{table.name}: the ids in {table.column_names['episode']!r} recur for each "
                    f"{column.name!r}. If they restart, list both columns in "
                    f"{format_option('episode')}. If each id is one episode, pass "
                    "row_order='file' (--row-order)."
                )
        if contradiction := _describe_contradiction(column, rows, is_within_episode):
            raise InputError(
                f"{table.name}: the column {column.name!r} {contradiction}. If it gives the order "
                f"of the rows, name it with {format_option('step')}. If the file does, with no "
                "steps missing, pass row_order='file' (--row-order)."
            )


def _changes_where_ids_recur(
    column: pl.Series, has_same_id: BoolArray, file_order: IntArray
) -> bool:
    """Whether `column` changes exactly where an episode id reappears later in the file."""
    is_change = column.slice(1).ne_missing(column.head(-1)).to_numpy()[has_same_id]
    is_recurrence = (np.diff(file_order) != 1)[has_same_id]
    if is_recurrence.all() or not is_recurrence.any():
        return False
    return np.array_equal(is_change, is_recurrence)


def _describe_contradiction(
    column: pl.Series, rows: EncodedRows, is_within_episode: BoolArray
) -> str | None:
    """How a column of dates or step numbers contradicts the order of `rows`, if it does."""
    are_unsorted = are_dates_unsorted(column, is_within_episode)
    if are_unsorted is not None:
        return "has dates that are out of order" if are_unsorted else None
    numbers = guess_numbers(column)
    if not np.isfinite(numbers).all():
        return None
    increments = np.diff(numbers)[is_within_episode]
    # End flags would reveal a reversed file, so in a log with flags this is a countdown.
    if (increments < 0).all() and len(increments) >= _MIN_TREND_LENGTH and not rows.flags:
        return "decreases in every row"
    if not are_integers(numbers):
        return None
    if (increments < 0).any() and _is_shuffled_counter(numbers, rows):
        return "numbers the rows in another order"
    if (increments > 0).all() and MIN_UNIT_INCREMENT_FRACTION <= (increments == 1).mean() < 1:
        return "counts the rows, with gaps"
    return None
