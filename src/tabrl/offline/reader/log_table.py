"""The `read_log` function."""

from __future__ import annotations

from dataclasses import replace
from typing import TypedDict, get_args

import numpy as np

from tabrl.errors import InputError, create_unknown_name_error
from tabrl.formats.tables.column_lists import Columns, ListSchema, expand_roles, list_roles
from tabrl.formats.tables.column_matching import Column, format_option
from tabrl.formats.tables.label_encoding import NO_LABEL
from tabrl.formats.tables.table import InputTable
from tabrl.formats.tables.table_reader import open_table
from tabrl.formats.transitions import (
    ACTION_COLUMN_NAMES,
    NEXT_STATE_COLUMN_NAMES,
    STATE_COLUMN_NAMES,
)
from tabrl.formats.types import DateOrder, DecimalMark, LookalikeMode, TableSource
from tabrl.model.objective import Objective
from tabrl.offline.dataset import Ending, EpisodeEnds, Log, LogStructure, select_steps
from tabrl.offline.reader.ordering import Ordering, RowOrder, find_ordering
from tabrl.offline.reader.rows import EncodedRows, encode_rows
from tabrl.offline.reader.segments import Segments, find_segments
from tabrl.offline.reader.termination import classify_episode_ends
from tabrl.runtime.arrays import BoolArray, FloatArray
from tabrl.utils.notices import issue_notice

_DEFAULT_COLUMN_NAMES = {
    "state": f"{STATE_COLUMN_NAMES} context",
    "next_state": NEXT_STATE_COLUMN_NAMES,
    "action": f"{ACTION_COLUMN_NAMES} arm item itemid treatment",
    "reward": "reward r rewards payoff profit utility click outcome",
    "cost": "cost c costs",
    "episode": "episode ep episodeid trajectory trajectoryid traj",
    "step": "step t time timestep timestamp date",
    "terminated": "terminated terminal ends isterminal",
    "truncated": "truncated timeout timeouts",
    "done": "done dones",
    "propensity": "propensity propensityscore pscore actionprob actionprobability behaviourprob",
}
_NUMERIC_ROLES = "reward", "cost", "propensity"


class LogTableOptions(TypedDict, total=False):
    """The keyword arguments of `read_log`."""

    state: Columns
    action: Column | None
    reward: Column | None
    cost: Column | None
    next_state: Columns
    episode: Columns
    step: Column | None
    terminated: Column | None
    truncated: Column | None
    propensity: Column | None
    episodes_end: Ending | None
    row_order: RowOrder | None
    date_order: DateOrder | None
    bandit: bool
    lookalikes: LookalikeMode | None
    header: bool | None
    sheet: str | None
    decimal: DecimalMark | None


def read_log(
    source: TableSource,
    *,
    state: Columns = None,
    action: Column | None = None,
    reward: Column | None = None,
    cost: Column | None = None,
    next_state: Columns = None,
    episode: Columns = None,
    step: Column | None = None,
    terminated: Column | None = None,
    truncated: Column | None = None,
    propensity: Column | None = None,
    episodes_end: Ending | None = None,
    row_order: RowOrder | None = None,
    date_order: DateOrder | None = None,
    bandit: bool = False,
    lookalikes: LookalikeMode | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
) -> Log:
    """Read a log of steps once, to pass it to `estimate` several times.

    A column is given by name or by index. By default it is found by a conventional name, such as
    the option's own; docs/logs.md lists those names.

    Parameters
    ----------
    source : str, path-like or table
        A file or an in-memory table with a row per step.
    state : column or list of columns, optional
        The state. With several columns, its label is a tuple. A log with no state is a bandit log.
    action : column, optional
        The action. It may be blank in an episode's last row, which then holds the final state.
    reward, cost : column, optional
        The reward to maximize, or the cost to minimize. The log must have exactly one.
    next_state : column or list of columns, optional
        The next state. Without it, the next state is the state of the episode's following row.
    episode : column or list of columns, optional
        The episode id. Use several columns for ids that restart, for example for each user.
    step : column, optional
        Numbers or dates that order the rows of an episode.
    terminated, truncated : column, optional
        Flags for a step after which nothing could follow, and for one at a time limit.
    propensity : column, optional
        The probability, in (0, 1], with which the action was chosen.
    episodes_end : {"terminated", "truncated"}, optional
        How episodes end where those flags do not say. By default, it is inferred.
    row_order : {"file", "step"}, optional
        What orders the rows of an episode. By default, it is inferred and checked.
    date_order : {"ymd", "dmy", "mdy"}, optional
        The order of day, month and year, where the dates in `step` allow more than one.
    bandit : bool, default False
        Treat each row as a whole episode.
    lookalikes : {"merge", "keep"}, optional
        How to treat labels that differ only in spelling. By default, they are an error.
    header : bool, optional
        Whether the file has a header row, where columns are given by index.
    sheet : str, optional
        The sheet of a workbook.
    decimal : {".", ","}, optional
        The decimal mark. By default, it is inferred.

    Returns
    -------
    Log
        The steps in time order. `states` and `actions` hold the labels, and `structure` states
        how the rows were ordered and how the episodes ended.

    Raises
    ------
    InputError
        If a row is invalid, or if the log allows more than one row order or kind of episode end.
        The message gives the row and the option that decides.

    Warns
    -----
    Notice
        If columns or rows were not used, or if the log does not show where episodes start.

    Examples
    --------
    >>> import tabrl
    >>> table = {
    ...     "episode": [1, 1, 2],
    ...     "state": ["new", "worn", "new"],
    ...     "action": ["run", "sell", "sell"],
    ...     "reward": [1, 2, 5],
    ... }
    >>> log = tabrl.read_log(table, episodes_end="terminated")
    >>> log.structure.episode_ends
    [EpisodeEnds(ending='terminated', reason='by episodes_end', episode_count=2)]
    """
    for name, value, choices in (
        ("episodes_end", episodes_end, get_args(Ending)),
        ("row_order", row_order, get_args(RowOrder)),
        ("date_order", date_order, get_args(DateOrder)),
    ):
        if value is not None and value not in choices:
            raise create_unknown_name_error(name, value, choices)
    named_columns = {
        "action": action,
        "reward": reward,
        "cost": cost,
        "step": step,
        "terminated": terminated,
        "truncated": truncated,
        "propensity": propensity,
        **expand_roles({"state": state, "next_state": next_state, "episode": episode}),
    }
    schema = _create_schema(named_columns, row_order)
    with open_table(source, schema, _NUMERIC_ROLES, sheet, decimal, header) as table:
        _validate_columns(table, bandit, episodes_end)
        rows = encode_rows(table, lookalikes)
        if bandit or "state" not in table:
            return _build_bandit_log(table, rows)

        ordering = find_ordering(table, rows, row_order, date_order)
        if ordering.order is not None:
            # Encode again, so that labels are numbered by their first appearance in time order.
            table = replace(table, frame=table.frame[ordering.order])
            rows = encode_rows(table, lookalikes)
        segments = find_segments(table, rows, ordering, row_order)
        is_terminated, episode_ends = classify_episode_ends(table, rows, segments, episodes_end)
        structure = LogStructure(
            row_order=_describe_row_order(table, rows, ordering, segments),
            start_states=_describe_start_states(table, segments),
            episode_ends=episode_ends,
        )
        log = _build_log(table, rows, segments, is_terminated, structure)
        if "step" in table and ordering.times is None:
            issue_notice(
                f"{table.name}: the column {table.column_names['step']!r} was not used, because "
                "the rest of the log shows that it does not order the rows."
            )
        return log


def _create_schema(
    named_columns: dict[str, Column | None], row_order: RowOrder | None
) -> ListSchema:
    """An explicit option disables the default names of the columns that it replaces."""
    default_names = dict(_DEFAULT_COLUMN_NAMES)
    if named_columns["reward"] is not None or named_columns["cost"] is not None:
        default_names["reward"] = ""
        default_names["cost"] = ""
    if row_order == "file":
        default_names["step"] = ""
    if named_columns["terminated"] is not None:
        default_names["done"] = ""
    return ListSchema(default_names, ("action",), named_columns)


def _validate_columns(table: InputTable, is_bandit: bool, episodes_end: Ending | None) -> None:
    """Raise unless the columns and options determine what followed each step."""
    table.get_only_role("reward", "cost")
    has_state = "state" in table
    has_next_state = "next_state" in table
    has_ids = "episode" in table
    if not has_state and (has_next_state or (has_ids and not is_bandit)):
        raise InputError(
            f"{table.name} has no column for the state. Name it with {format_option('state')}, or "
            "if each row is a whole episode, pass bandit=True (--bandit)."
        )
    if is_bandit:
        return
    has_ends = episodes_end is not None or "terminated" in table or "done" in table
    if has_state and not (has_next_state or has_ids or has_ends):
        raise InputError(
            f"{table.name} does not say what followed each step. Name a column with "
            f"{format_option('next_state')} or {format_option('episode')}. If each row is a whole "
            "episode, pass bandit=True (--bandit); if the rows are one long run, "
            "episodes_end='truncated'."
        )
    if not has_state and "terminated" in table:
        table.raise_for_invalid_rows(
            ~table.read_flags("terminated"),
            "terminated",
            "{} means that the episode continues, but there is no state. Name it with "
            f"{format_option('state')}, or pass bandit=True (--bandit)",
        )


def _build_bandit_log(table: InputTable, rows: EncodedRows) -> Log:
    table.raise_for_invalid_rows(rows.action == NO_LABEL, "action", "{} is blank")
    all_rows = np.ones(len(rows.state), np.bool_)
    segments = Segments(
        is_segment_start=all_rows,
        is_episode_start=all_rows,
        is_episode_end=all_rows,
        next_state=rows.state if rows.next_state is None else rows.next_state,
    )
    structure = LogStructure(
        row_order="as in the file; each row is a whole episode",
        start_states="the state of each row",
        episode_ends=[EpisodeEnds("terminated", "after one step", len(all_rows))],
    )
    return _build_log(table, rows, segments, all_rows, structure)


def _build_log(
    table: InputTable,
    rows: EncodedRows,
    segments: Segments,
    terminated: BoolArray,
    structure: LogStructure,
) -> Log:
    """The log of the rows that have an action and a known outcome."""
    objective = Objective.from_minimize("cost" in table)
    has_action = rows.action != NO_LABEL
    propensity = _read_propensities(table, has_action)
    reward = objective.to_maximized(_read_rewards_or_costs(table, objective, has_action))
    next_state = segments.next_state
    lacks_next_state = next_state == NO_LABEL
    if lacks_next_state.any():  # A terminating step needs no next state, so any valid index serves.
        next_state = np.where(terminated & lacks_next_state, rows.state, next_state)
    log = Log(
        name=table.name,
        states=rows.states,
        actions=rows.actions,
        state=rows.state,
        action=rows.action,
        reward=reward,
        next_state=next_state,
        terminated=terminated,
        is_segment_start=segments.is_segment_start,
        is_start=segments.is_episode_start,
        propensity=propensity,
        objective=objective,
        structure=structure,
    )

    has_unknown_outcome = has_action & lacks_next_state & ~terminated
    is_counted = has_action & ~has_unknown_outcome
    if not (is_counted & segments.is_episode_start).any():
        raise InputError(f"{table.name} has no first step whose outcome is known.")
    if has_unknown_outcome.any():
        issue_notice(
            f"{table.name}: {has_unknown_outcome.sum():,} rows were not counted, because the log "
            "does not show what followed them. The first is "
            f"{table.describe_row(int(has_unknown_outcome.argmax()))}."
        )
    has_episodes = bool(rows.flags) or terminated.any()
    if segments.is_shuffled and has_episodes and not segments.gap_count:
        issue_notice(
            f"{table.name}: the rows are not in time order, so the log does not show where "
            f"episodes start. Values are averages over {structure.start_states}. For the value of "
            f"a whole episode, add a column that numbers its steps: {format_option('step')}."
        )
    return log if is_counted.all() else select_steps(log, is_counted)


def _read_propensities(table: InputTable, has_action: BoolArray) -> FloatArray | None:
    if "propensity" not in table:
        return None
    propensity = table.read_numbers("propensity", allow_blank=~has_action)
    is_invalid = has_action & ~((propensity > 0) & (propensity <= 1))
    table.raise_for_invalid_rows(is_invalid, "propensity", "{} is not a probability in (0, 1]")
    return propensity


def _read_rewards_or_costs(
    table: InputTable, objective: Objective, has_action: BoolArray
) -> FloatArray:
    role = objective.quantity
    values = table.read_numbers(role, allow_blank=~has_action)
    table.raise_for_invalid_rows(
        ~has_action & (values != 0),
        role,
        f"{{}} is in a row with no action, so it would not be counted. Put each {role} in the row "
        "of the action that caused it",
    )
    return values


def _describe_row_order(
    table: InputTable, rows: EncodedRows, ordering: Ordering, segments: Segments
) -> str:
    if segments.is_shuffled:
        return "none; the rows are separate transitions"
    text = "as in the file" if ordering.times is None else f"by {table.column_names['step']!r}"
    if rows.episode is not None:
        names = (repr(table.column_names[role]) for role in list_roles(table, "episode"))
        text += f", within each {' and '.join(names)}"
    if rows.next_state is None:
        return f"{text}; the next state is the state of the following row"
    text += f"; checked against {table.column_names['next_state']!r}"
    if segments.gap_count:
        text += f", which shows missing steps before {segments.gap_count:,} rows"
    return text


def _describe_start_states(table: InputTable, segments: Segments) -> str:
    if not segments.is_shuffled:
        return "the first state of each episode"
    if segments.gap_count:
        return f"the states with the lowest {table.column_names['step']!r}"
    return "the states of the rows that do not continue the row before"
