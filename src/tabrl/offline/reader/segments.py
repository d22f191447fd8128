"""Divide a log's ordered rows into segments: runs of consecutive steps of one episode."""

import re
from typing import NamedTuple

import numpy as np

from tabrl.errors import InputError
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.label_encoding import NO_LABEL
from tabrl.formats.tables.table import InputTable
from tabrl.offline.reader.ordering import MIN_UNIT_INCREMENT_FRACTION, Ordering, RowOrder, Times
from tabrl.offline.reader.rows import EncodedRows
from tabrl.runtime.arrays import BoolArray, IndexArray

# A column named as a clock needs more unit increments to count as a step counter, because events
# at irregular times are often one unit apart.
_CLOCK_HEADER = re.compile(r"(?i)time(?!.?step)|date")
_MIN_CLOCK_UNIT_INCREMENT_FRACTION = 0.9
_MIN_SHUFFLED_JUMP_FRACTION = 0.75  # of the jumps that a random order is expected to have
_MIN_SORTED_ROWS_PER_STATE = 4  # With fewer, one run per state is also an ordinary trajectory.


class Segments(NamedTuple):
    """Arrays by row. A segment ends with its episode, or before missing steps."""

    is_segment_start: BoolArray
    is_episode_start: BoolArray
    is_episode_end: BoolArray  # the last logged row, whether terminated or truncated
    next_state: IndexArray  # NO_LABEL if unknown
    is_shuffled: bool = False  # whether adjacent rows are unrelated

    @property
    def gap_count(self) -> int:
        """The number of segments that follow missing steps."""
        return int(np.count_nonzero(self.is_segment_start & ~self.is_episode_start))


def find_segments(
    table: InputTable, rows: EncodedRows, ordering: Ordering, row_order: RowOrder | None
) -> Segments:
    """Segment `rows`, which are in time order. An explicit `row_order` disables some checks."""
    is_marked = rows.find_marked_ends()
    is_id_end = rows.find_id_ends()
    is_end = is_marked | is_id_end
    has_action = rows.action != NO_LABEL
    table.raise_for_invalid_rows(~has_action & _find_starts(is_end), "action", "{} is blank")
    if rows.episode is not None:
        table.raise_for_invalid_rows(~has_action & ~is_id_end, "action", "{} is blank")
        _validate_times(table, rows, ordering, is_id_end, row_order)
        if row_order is None:
            _validate_early_end_flags(table, rows, is_marked & ~is_id_end)

    if rows.next_state is None:
        if rows.episode is None and ordering.times is not None:
            is_end |= _find_time_restarts(ordering.times)
            _validate_times(table, rows, ordering, is_end, row_order)
        is_start = _find_starts(is_end)
        return Segments(
            is_segment_start=is_start,
            is_episode_start=is_start,
            is_episode_end=is_end,
            next_state=np.where(is_end, np.uint32(NO_LABEL), np.roll(rows.state, -1)),
        )

    lacks_next_state = has_action & (rows.next_state == NO_LABEL)
    if rows.flags or rows.episode is not None:
        lacks_next_state &= ~is_end
    table.raise_for_invalid_rows(lacks_next_state, "next_state", "{} is blank")
    is_jump = rows.find_jumps() & ~is_end
    if rows.episode is None:
        return _split_at_jumps(rows, ordering, is_end, is_jump)
    if is_jump.any() and row_order is None:
        _validate_jumps(table, rows, ordering, is_jump)
    return Segments(
        is_segment_start=_find_starts(is_end | is_jump),
        is_episode_start=_find_starts(is_end),
        is_episode_end=is_end,
        next_state=rows.next_state,
    )


def _find_starts(is_end: BoolArray) -> BoolArray:
    """The first row, and each row that follows an end."""
    return np.append(True, is_end[:-1])


def _validate_early_end_flags(
    table: InputTable, rows: EncodedRows, is_early_end: BoolArray
) -> None:
    """Padding, repeated rows or a reversed file must not count as further episodes."""
    if is_early_end.any():
        row = int(is_early_end.argmax())
        role = next(role for role, flags in rows.flags.items() if flags[row])
        raise InputError(
            f"{table.describe_row(row)}: {table.column_names[role]!r} ends the episode here, but "
            "its id has further rows. Flag only an episode's last step, and remove any rows after "
            "it. If an id holds several episodes, confirm the order with "
            f"{format_option('row_order')}. If each row is a whole episode, pass bandit=True "
            "(--bandit)."
        )


def _find_time_restarts(times: Times) -> BoolArray:
    """The rows after which the step column restarts, in a log with no episode ids."""
    is_restart = np.zeros(len(times), np.bool_)
    is_descent = times[1:] < times[:-1]
    if is_descent.any():
        is_one_step_episode = (times[1:] == times[:-1]) & (times[1:] == times.min())
        is_restart[:-1] = is_descent | is_one_step_episode
    return is_restart


def _validate_times(
    table: InputTable,
    rows: EncodedRows,
    ordering: Ordering,
    is_end: BoolArray,
    row_order: RowOrder | None,
) -> None:
    """Raise for repeated or missing steps, unless next states make them harmless."""
    times = ordering.times
    if times is None:
        return
    has_next_state = rows.next_state is not None
    is_within_episode = ~is_end[:-1]  # by pair of adjacent rows
    is_repeated = is_within_episode & (times[1:] == times[:-1])
    if has_next_state and not is_repeated.any():
        return
    increments = np.diff(times)
    unit_fraction = 0.0
    if not ordering.is_dated:
        unit_count = int(np.count_nonzero(is_within_episode & (increments == 1)))
        unit_fraction = unit_count / max(int(np.count_nonzero(is_within_episode)), 1)
    if not has_next_state or unit_fraction >= MIN_UNIT_INCREMENT_FRACTION:
        table.raise_for_invalid_rows(
            np.append(False, is_repeated),
            "step",
            "{} occurs twice in its episode. If episode ids restart for each user, list both "
            f"columns in {format_option('episode')}. If steps can share a time, and the file has "
            "them in order, pass row_order='file' (--row-order)",
        )
    is_clock = _CLOCK_HEADER.search(table.column_names["step"])
    min_fraction = _MIN_CLOCK_UNIT_INCREMENT_FRACTION if is_clock else MIN_UNIT_INCREMENT_FRACTION
    if unit_fraction >= min_fraction and row_order is None and not has_next_state:
        is_gap = is_within_episode & (increments > 1) & ~rows.find_marked_ends()[:-1]
        table.raise_for_invalid_rows(
            np.append(False, is_gap),
            "step",
            "the step before {} is missing. If each row directly follows the previous one, pass "
            "row_order='step' (--row-order)",
        )


def _validate_jumps(
    table: InputTable, rows: EncodedRows, ordering: Ordering, is_jump: BoolArray
) -> None:
    """Raise for a jump within an episode, unless a step counter has a gap there."""
    assert rows.next_state is not None
    is_unexplained = is_jump.copy()
    if ordering.times is not None and not ordering.is_dated:
        increments = np.diff(ordering.times)
        has_same_id = ~rows.find_id_ends()[:-1]
        is_counter = (increments[has_same_id] == 1).any() and (increments % 1 == 0).all()
        if is_counter:
            is_unexplained[:-1] &= increments <= 1
    if is_unexplained.any():
        row = int(is_unexplained.argmax())
        row_order = "file" if ordering.times is None else "step"
        raise InputError(
            f"{table.describe_row(row)}: the next state is {rows.states[rows.next_state[row]]!r}, "
            f"but the episode continues in {rows.states[rows.state[row + 1]]!r}, at "
            f"{table.describe_row(row + 1)}. If the rows are out of order, name the column that "
            f"orders them with {format_option('step')}. If steps are missing, pass "
            f"row_order={row_order!r} (--row-order)."
        )


def _split_at_jumps(
    rows: EncodedRows, ordering: Ordering, is_end: BoolArray, is_jump: BoolArray
) -> Segments:
    """With no episode ids, a jump begins a new episode, unless step numbers mark the starts."""
    assert rows.next_state is not None
    is_shuffled = bool(is_jump.any()) and _is_shuffled(rows, is_end, is_jump)
    is_segment_start = _find_starts(is_end | is_jump)
    is_episode_start = _find_numbered_starts(ordering)
    if is_episode_start is None:
        is_episode_start = is_segment_start
        precedes_start = is_jump
    else:
        is_segment_start |= is_episode_start
        precedes_start = np.roll(is_episode_start, -1)
    return Segments(
        is_segment_start=is_segment_start,
        is_episode_start=is_episode_start,
        is_episode_end=is_end if is_shuffled else is_end | precedes_start,
        next_state=rows.next_state,
        is_shuffled=is_shuffled,
    )


def _find_numbered_starts(ordering: Ordering) -> BoolArray | None:
    """The rows with the first step number, if the step column counts from 0 or 1 repeatedly."""
    times = ordering.times
    if times is None or ordering.is_dated or times.min() not in (0, 1):
        return None
    is_start: BoolArray = times == times.min()
    is_counter = 1 < np.count_nonzero(is_start) < len(times) and (times % 1 == 0).all()
    return is_start if is_counter else None


def _is_shuffled(rows: EncodedRows, is_end: BoolArray, is_jump: BoolArray) -> bool:
    """Whether the rows have nearly as many jumps as in a random order, or are sorted by state."""
    assert rows.next_state is not None
    row_count = len(rows.state)
    state_counts = np.bincount(rows.state, minlength=len(rows.states))
    match_probabilities = state_counts[rows.next_state[~is_end]] / row_count
    expected_jump_count = (1 - match_probabilities).sum()
    if np.count_nonzero(is_jump) > _MIN_SHUFFLED_JUMP_FRACTION * expected_jump_count:
        return True
    change_count = np.count_nonzero(rows.state[1:] != rows.state[:-1])
    has_one_run_per_state = change_count == np.count_nonzero(state_counts) - 1
    return bool(
        has_one_run_per_state and 0 < change_count < row_count // _MIN_SORTED_ROWS_PER_STATE
    )
