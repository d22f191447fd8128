"""Classify the end of each episode as a termination or a truncation, and record the reason.

A sink is a state that the log reaches and never leaves. It may be terminal, or merely rare.
"""

from typing import get_args

import numpy as np

from tabrl.errors import InputError
from tabrl.formats.tables.label_encoding import NO_LABEL
from tabrl.formats.tables.table import InputTable
from tabrl.model.builders.misspellings import find_misspelled_state
from tabrl.offline.dataset import Ending, EpisodeEnds
from tabrl.offline.reader.rows import EncodedRows
from tabrl.offline.reader.segments import Segments
from tabrl.runtime.arrays import BoolArray, IntArray

_MIN_TERMINAL_ARRIVALS = 3  # A sink that is reached less often may merely be rare.

# Episodes of the maximum length suggest a time limit if they are this fraction of all episodes, or
# if they outnumber those that are one step shorter by this ratio and this margin.
_MIN_TIME_LIMIT_FRACTION = 0.01
_MIN_TIME_LIMIT_SPIKE_RATIO = 3
_MIN_TIME_LIMIT_SPIKE_MARGIN = 5

_MAX_NEW_STATE_Z_SCORE = 4  # of the ends in sinks, if rare states alone are to explain them


def classify_episode_ends(
    table: InputTable, rows: EncodedRows, segments: Segments, episodes_end: Ending | None
) -> tuple[BoolArray, list[EpisodeEnds]]:
    """Return whether each row terminates its episode, and the episode count for each reason.

    Flags take precedence, then `episodes_end`, and then the evidence of states and lengths.
    """
    ends = _EndClassifier(rows, segments)
    for ending in get_args(Ending):
        if ending in ends.flags:
            ends.classify(ends.flags[ending], ending, f"flagged in {table.column_names[ending]!r}")
    if "done" in ends.flags:
        ends.classify(
            ~ends.flags["done"], "truncated", f"not flagged in {table.column_names['done']!r}"
        )
    if segments.is_shuffled:
        is_unmarked = ~ends.is_in_sink & ~ends.flags.get("done", np.False_)
        ends.classify(is_unmarked, "truncated", "at the end of the log")
    if episodes_end is not None:
        ends.classify_remaining(episodes_end, "by episodes_end")
    if "terminated" in ends.flags:
        ends.classify_remaining("truncated", f"not flagged in {table.column_names['terminated']!r}")
    if ends.is_unclassified.any():
        _infer_endings(table, rows, segments, ends)
    if ends.is_unclassified.any():
        row = int(ends.last_rows[ends.is_unclassified.argmax()])
        raise InputError(
            f"{table.describe_row(row)}: an episode stops here, and the log does not show whether "
            "it terminated or was truncated, which changes the values. Add a column `terminated`, "
            "or set episodes_end=... (--episodes-end) to terminated if nothing more could follow, "
            "or to truncated if it was a time limit or the end of the records."
        )
    terminated = np.zeros(len(rows.state), np.bool_)
    terminated[ends.last_rows] = ends.is_terminated
    return terminated, ends.summary


class _EndClassifier:
    """The last step of each episode, and its classification. Arrays are by episode."""

    def __init__(self, rows: EncodedRows, segments: Segments) -> None:
        has_action = rows.action != NO_LABEL
        departed_states = rows.state if has_action.all() else rows.state[has_action]
        self.departure_counts = np.bincount(departed_states, minlength=len(rows.states))  # by state

        # A row with no action only holds the final state of the step before it.
        precedes_final_state = np.append(~has_action[1:], False)
        is_last_step = has_action & (segments.is_episode_end | precedes_final_state)
        if rows.episode is None and not self.departure_counts.all():
            is_sink = np.append(self.departure_counts == 0, False)  # NO_LABEL clips to the False.
            is_last_step |= has_action & is_sink.take(segments.next_state, mode="clip")
        self.last_rows = np.flatnonzero(is_last_step)
        final_rows = self.last_rows + precedes_final_state[self.last_rows]
        self.flags = {
            role: flags[self.last_rows] | flags[final_rows] for role, flags in rows.flags.items()
        }
        self.is_last_in_file = final_rows == len(has_action) - 1

        final_state = segments.next_state[self.last_rows]
        has_final_state = final_state != NO_LABEL
        self.final_state = np.where(has_final_state, final_state, 0)
        self.is_in_sink = has_final_state & (self.departure_counts[self.final_state] == 0)
        self.could_continue = has_final_state & ~self.is_in_sink

        start_rows = np.append(0, np.flatnonzero(segments.is_episode_start))
        first_rows = start_rows[np.searchsorted(start_rows, self.last_rows, "right") - 1]
        self.lengths: IntArray = self.last_rows + 1 - first_rows

        self.is_unclassified = np.ones(len(self.last_rows), np.bool_)
        self.is_terminated = np.zeros(len(self.last_rows), np.bool_)
        self.summary: list[EpisodeEnds] = []

    def classify(self, is_selected: BoolArray | bool, ending: Ending, reason: str) -> None:
        """Assign `ending` to the selected episodes that no earlier rule has classified."""
        is_selected = is_selected & self.is_unclassified
        if not is_selected.any():
            return
        self.is_unclassified &= ~is_selected
        if ending == "terminated":
            self.is_terminated |= is_selected
        self.summary.append(EpisodeEnds(ending, reason, int(is_selected.sum())))

    def classify_remaining(self, ending: Ending, reason: str) -> None:
        self.classify(True, ending, reason)


def _infer_endings(
    table: InputTable, rows: EncodedRows, segments: Segments, ends: _EndClassifier
) -> None:
    """Apply rules 4 to 7 of "Episode ends" in docs/logs.md."""
    has_ids = rows.episode is not None
    has_truncated_column = "truncated" in ends.flags
    is_longest = (ends.lengths == ends.lengths.max()) & (not segments.is_shuffled)
    # The maximum length is a time limit if an episode of that length could have continued.
    is_at_time_limit = is_longest & (is_longest & ends.could_continue).any()

    is_in_terminal_state = _find_ends_in_terminal_states(ends, is_at_time_limit)
    has_terminal_states = bool(is_in_terminal_state.any())
    _validate_spelling(table, rows, ends, is_in_terminal_state)
    ends.classify(is_in_terminal_state, "terminated", "in a state that is never left")

    if "done" in ends.flags:
        if has_truncated_column or not _suggests_time_limit(ends, is_longest, has_terminal_states):
            ends.classify_remaining("terminated", f"flagged in {table.column_names['done']!r}")
        return

    if has_truncated_column:
        # Among episodes that reach terminal states, a single exception is the end of the log.
        continuable_count = np.count_nonzero(ends.is_unclassified & ends.could_continue)
        is_single_exception = has_terminal_states and continuable_count == 1
        if (has_ids or rows.next_state is None) and not is_single_exception:
            reason = f"not flagged in {table.column_names['truncated']!r}"
            ends.classify(has_ids | ~ends.is_last_in_file, "terminated", reason)
    elif (has_terminal_states or not has_ids) and np.count_nonzero(is_at_time_limit) > 1:
        # Without ids, an end outside a sink is a jump, which is classified below at any length.
        is_selected = is_at_time_limit & (has_ids | ends.is_in_sink)
        ends.classify(is_selected, "truncated", "at a time limit")

    if has_ids:
        # Whatever the order of the file, a single unfinished episode is where the log ends.
        is_only_unfinished = np.count_nonzero(ends.is_unclassified) == 1 and (
            has_terminal_states or len(ends.last_rows) == 1
        )
        if is_only_unfinished or has_truncated_column:
            is_selected = ends.could_continue | ends.is_last_in_file
            ends.classify(is_selected, "truncated", "at the end of the log")
        return

    ends.classify(ends.is_last_in_file, "truncated", "at the end of the log")
    if not has_truncated_column or segments.is_shuffled:
        are_sinks_rare_states = not has_terminal_states and _has_many_new_states(ends, segments)
        is_selected = ends.could_continue | are_sinks_rare_states
        ends.classify(is_selected, "truncated", "at a jump between rows")


def _find_ends_in_terminal_states(ends: _EndClassifier, is_at_time_limit: BoolArray) -> BoolArray:
    """The ends in a sink that is reached often, and at least once before any time limit."""
    state_count = len(ends.departure_counts)
    arrival_counts = np.bincount(ends.final_state[ends.is_in_sink], minlength=state_count)
    is_reached_early = np.zeros(state_count, np.bool_)
    is_reached_early[ends.final_state[ends.is_in_sink & ~is_at_time_limit]] = True
    is_terminal = (arrival_counts >= _MIN_TERMINAL_ARRIVALS) & is_reached_early
    is_in_terminal_state: BoolArray = ends.is_in_sink & is_terminal[ends.final_state]
    return is_in_terminal_state


def _validate_spelling(
    table: InputTable, rows: EncodedRows, ends: _EndClassifier, is_in_terminal_state: BoolArray
) -> None:
    """Raise if an inferred terminal state is a misspelled next state, which is a sink too."""
    terminal_states = ends.final_state[is_in_terminal_state & ends.is_unclassified]
    if match := find_misspelled_state(rows.states, ends.departure_counts > 0, terminal_states):
        misspelled, intended = match
        row = ends.last_rows[(ends.is_in_sink & (ends.final_state == misspelled)).argmax()]
        raise InputError(
            f"{table.describe_row(int(row))}: no row leaves the state {rows.states[misspelled]!r}. "
            f"Is it meant to be {rows.states[intended]!r}? If it is terminal, add a column "
            "`terminated`."
        )


def _suggests_time_limit(
    ends: _EndClassifier, is_longest: BoolArray, has_terminal_states: bool
) -> bool:
    """Whether the unclassified episodes are concentrated at the maximum length."""
    max_length = ends.lengths.max()
    longest_count = np.count_nonzero(is_longest & ends.is_unclassified)
    if max_length == 1 or longest_count == 0:
        return False
    if has_terminal_states and longest_count == np.count_nonzero(ends.is_unclassified):
        return True
    shorter_count = np.count_nonzero(ends.lengths == max_length - 1)
    is_common = longest_count >= _MIN_TIME_LIMIT_FRACTION * len(is_longest)
    spike_count = _MIN_TIME_LIMIT_SPIKE_RATIO * shorter_count + _MIN_TIME_LIMIT_SPIKE_MARGIN
    return bool(longest_count > 1 and (is_common or longest_count >= spike_count))


def _has_many_new_states(ends: _EndClassifier, segments: Segments) -> bool:
    """Whether new states are so common that truncation explains the ends in sinks.

    The fraction of steps from states that occur once is the Good-Turing estimate of the
    probability of a new state. The number of ends in new states is then about Poisson.
    """
    row_count = len(segments.next_state)
    new_state_probability = np.count_nonzero(ends.departure_counts == 1) / row_count
    expected_count = new_state_probability * np.count_nonzero(segments.is_segment_start)
    max_count = expected_count + _MAX_NEW_STATE_Z_SCORE * np.sqrt(expected_count) + 1
    return bool(np.count_nonzero(ends.is_unclassified & ends.is_in_sink) <= max_count)
