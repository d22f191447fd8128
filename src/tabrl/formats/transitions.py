"""Read and write a model as a transition table, which has one row per outcome.

A *terminal row* has only a state and a reward. It makes that state terminal, with that reward.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from tabrl.errors import InputError
from tabrl.formats.model_option_columns import (
    OPTION_COLUMN_NAMES,
    STATE_REWARD_COLUMN,
    create_option_columns,
    read_model_options,
    read_state_column,
)
from tabrl.formats.tables.column_matching import Column, ColumnSchema, format_option
from tabrl.formats.tables.label_encoding import NO_LABEL
from tabrl.formats.tables.number_spellings import find_numeric_groups
from tabrl.formats.tables.table import InputTable
from tabrl.formats.tables.table_reader import open_table
from tabrl.formats.tables.table_writer import write_table
from tabrl.formats.transition_labels import merge_equal_numbers, validate_next_states
from tabrl.formats.types import DecimalMark, TableSource
from tabrl.model.builders.misspellings import Declarations
from tabrl.model.builders.raw_model import RawModel, build_from_outcome_columns
from tabrl.model.input_conversion import clip_rounding_residues
from tabrl.model.labels import Labels
from tabrl.model.mdp import MDP
from tabrl.runtime.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    expand_offsets,
    find_true_indices,
)
from tabrl.utils.notices import issue_notice

# Default column names, in the form that `ColumnSchema` takes.
STATE_COLUMN_NAMES = (
    "state s from fromstate statefrom idstatefrom source currentstate st obs observation"
)
ACTION_COLUMN_NAMES = "action a idaction act decision choice"
NEXT_STATE_COLUMN_NAMES = (
    "nextstate sp s' s2 snext nexts to tostate stateto idstateto target next destination newstate "
    "statenext successor state' sprime nextobs nextobservation"
)
PROBABILITY_COLUMN_NAMES = "probability p prob pr chance transitionprobability"
_DEFAULT_COLUMN_NAMES = {
    "state": STATE_COLUMN_NAMES,
    "action": ACTION_COLUMN_NAMES,
    "next_state": NEXT_STATE_COLUMN_NAMES,
    "probability": PROBABILITY_COLUMN_NAMES,
    "reward": "reward r rewards payoff profit utility",
    "cost": "cost c costs",
    "ends": "ends end done terminated terminal isterminal terminates episodeend",
    **OPTION_COLUMN_NAMES,
}
_REQUIRED_ROLES = "state", "action", "next_state"
_NUMERIC_ROLES = "probability", "reward", "cost", *OPTION_COLUMN_NAMES
# A smaller excess over 1 may be rounding, which the model's check of each sum decides.
_MAX_CELL_PROBABILITY = 1.001


@dataclass(frozen=True)
class _TransitionRows:
    """The validated columns of a table, with states and actions as indices."""

    states: Labels
    actions: Labels
    state: IndexArray
    action: IndexArray
    next_state: IndexArray
    probability: FloatArray
    reward: FloatArray  # or cost
    terminated: BoolArray | None
    is_terminal_row: BoolArray


def read_transition_table(
    source: TableSource,
    declarations: Declarations,
    /,
    *,
    state: Column | None = None,
    action: Column | None = None,
    next_state: Column | None = None,
    probability: Column | None = None,
    reward: Column | None = None,
    cost: Column | None = None,
    ends: Column | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
) -> MDP:
    """Read a model from a table. `tabrl.load` documents the options."""
    selected_columns = {
        "state": state,
        "action": action,
        "next_state": next_state,
        "probability": probability,
        "reward": reward,
        "cost": cost,
        "ends": ends,
    }
    default_names = _DEFAULT_COLUMN_NAMES
    if reward is not None or cost is not None:  # Selecting either leaves the other column unused.
        default_names = default_names | {"reward": "", "cost": ""}
    schema = ColumnSchema(
        default_names, _REQUIRED_ROLES, selected_columns, roles_without_options=OPTION_COLUMN_NAMES
    )
    with open_table(
        source, schema, _NUMERIC_ROLES, sheet=sheet, decimal=decimal, header=header
    ) as table:
        reward_role = table.get_only_role("reward", "cost")
        rows = _read_rows(table, reward_role)
        validate_next_states(
            table, rows.states, rows.state, rows.next_state, rows.terminated, declarations
        )
        raw_model = _build_raw_model(table, rows)
        options = read_model_options(table, rows.state, len(rows.states))
        options["minimize"] = reward_role == "cost"
        return MDP(raw_model, **options)


def _read_rows(table: InputTable, reward_role: str) -> _TransitionRows:
    states, (state, next_state) = table.read_labels("state", "state", "next_state")
    actions, (action,) = table.read_labels("action", "action")
    table.raise_for_invalid_rows(state == NO_LABEL, "state", "{} is blank")
    is_terminal_row = (action == NO_LABEL) & (next_state == NO_LABEL)
    table.raise_for_invalid_rows((action == NO_LABEL) & ~is_terminal_row, "action", "{} is blank")
    terminated = None
    if "ends" in table:
        terminated = table.read_flags("ends")
        # An outcome that terminates the episode needs no next state.
        next_state = np.where(terminated & (next_state == NO_LABEL), state, next_state)
    table.raise_for_invalid_rows(
        (next_state == NO_LABEL) & ~is_terminal_row, "next_state", "{} is blank"
    )
    probability = _read_probabilities(table, is_terminal_row)
    reward = table.read_numbers(reward_role)
    states, (state, next_state) = merge_equal_numbers(
        table, states, [state, next_state], partner_codes=action, probability=probability
    )
    actions, (action,) = merge_equal_numbers(
        table, actions, [action], partner_codes=state, probability=probability
    )
    return _TransitionRows(
        states=states,
        actions=actions,
        state=state,
        action=action,
        next_state=next_state,
        probability=probability,
        reward=reward,
        terminated=terminated,
        is_terminal_row=is_terminal_row,
    )


def _read_probabilities(table: InputTable, is_terminal_row: BoolArray) -> FloatArray:
    if "probability" not in table:
        return np.ones(len(is_terminal_row))
    probability = clip_rounding_residues(
        table.read_numbers("probability", allow_blank=is_terminal_row)
    )
    table.raise_for_invalid_rows(
        (probability < 0) | (probability > _MAX_CELL_PROBABILITY),
        "probability",
        "{} is not between 0 and 1; a percentage needs its % sign",
    )
    return probability


def _build_raw_model(table: InputTable, rows: _TransitionRows) -> RawModel:
    has_terminal_rows = rows.is_terminal_row.any()
    terminal_rewards = _read_terminal_rewards(table, rows) if has_terminal_rows else None
    outcome_rows = ~rows.is_terminal_row if has_terminal_rows else slice(None)  # A slice is a view.
    raw_model = build_from_outcome_columns(
        rows.states,
        rows.actions,
        rows.state[outcome_rows],
        rows.action[outcome_rows],
        rows.next_state[outcome_rows],
        rows.probability[outcome_rows],
        rows.reward[outcome_rows],
        None if rows.terminated is None else rows.terminated[outcome_rows],
    )
    raw_model = replace(
        raw_model,
        describe_source=partial(_describe_pair_row, table, rows),
        state_reward=terminal_rewards,
    )
    if STATE_REWARD_COLUMN not in table:
        return raw_model
    state_rewards = read_state_column(table, STATE_REWARD_COLUMN, rows.state, len(rows.states))
    state_rewards[rows.state[rows.is_terminal_row]] = 0.0
    # The rows already include the state reward. A pair reward cancels it exactly, whereas
    # subtracting it from each row would round.
    return replace(
        raw_model,
        pair_reward=-state_rewards[expand_offsets(raw_model.pair_start)],
        state_reward=state_rewards
        if terminal_rewards is None
        else state_rewards + terminal_rewards,
    )


def _read_terminal_rewards(table: InputTable, rows: _TransitionRows) -> FloatArray:
    """By state, the reward in its terminal row, or 0."""
    state_count = len(rows.states)
    row_counts = np.bincount(rows.state, minlength=state_count)
    has_other_rows = rows.is_terminal_row & (row_counts[rows.state] > 1)
    if has_other_rows.any():
        raise InputError(
            f"{table.describe_row(int(has_other_rows.argmax()))}: a row with no action and no next "
            "state makes its state terminal, but that state has other rows."
        )
    terminal_rewards = np.zeros(state_count)
    terminal_rewards[rows.state[rows.is_terminal_row]] += rows.reward[rows.is_terminal_row]
    return terminal_rewards


def _describe_pair_row(table: InputTable, rows: _TransitionRows, state: int, action: int) -> str:
    """The first row of a pair, as the prefix of an error from the model's validation."""
    location = table.describe_row(int(np.argmax((rows.state == state) & (rows.action == action))))
    if "probability" not in table:
        location += f" (no column of probabilities; select it with {format_option('probability')})"
    return f"{location}: "


def write_transition_table(mdp: MDP, path: Path) -> None:
    write_table(create_transition_frame(mdp), path)
    omitted_names = [
        name for name, value in (("grid", mdp.grid), ("changes", mdp.changes)) if value
    ]
    if omitted_names:
        issue_notice(
            f"A table cannot store the model's {' or '.join(omitted_names)}. A .tabrl file stores "
            "the whole model."
        )


def create_transition_frame(mdp: MDP) -> pl.DataFrame:
    """The table from which `read_transition_table` reads `mdp` back."""
    _validate_writable_labels(mdp.states)
    _validate_writable_labels(mdp.actions)
    states = _quote_equal_numbers(mdp.states)
    actions = _quote_equal_numbers(mdp.actions)
    outcomes = mdp.storage.outcomes
    row_pairs = expand_offsets(outcomes.row_start)
    row_states = mdp.pair_index.pair_state[row_pairs]
    reward_name = mdp.objective.quantity
    outcome_rewards = 0.0 if outcomes.reward is None else outcomes.reward
    frame = pl.DataFrame(
        {
            "state": states.to_series("state", row_states),
            "action": actions.to_series("action", mdp.pair_index.pair_action[row_pairs]),
            "next_state": states.to_series("next_state", outcomes.next_state),
            "probability": outcomes.probability,
            reward_name: outcomes.pair_reward[row_pairs] + outcome_rewards,
        }
    )
    if outcomes.terminated is not None and outcomes.terminated.any():
        frame = frame.with_columns(ends=outcomes.terminated)

    terminal_states = _select_states_with_terminal_rows(mdp, states)
    if len(terminal_states):
        terminal_rows = pl.DataFrame(
            {
                "state": states.to_series("state", terminal_states),
                reward_name: mdp.state_rewards[terminal_states],
            }
        )
        # The reader orders text labels by first appearance, so the rows must be sorted by state.
        row_states = np.append(row_states, terminal_states)
        order = np.argsort(row_states, kind="stable")
        frame = pl.concat([frame, terminal_rows], how="diagonal")[order]
        row_states = row_states[order]
    return frame.with_columns(**create_option_columns(mdp, row_states))


def _select_states_with_terminal_rows(mdp: MDP, states: Labels) -> IndexArray:
    """A text label needs the row to keep its order and to pass the spelling check.

    An integer label needs it only if no row leads to it, or to store a reward or start probability.
    """
    needs_row = mdp.terminal.copy()
    if needs_row.any() and states.to_series("state").dtype.is_integer():
        is_unreached = np.bincount(mdp.storage.outcomes.next_state, minlength=len(states)) == 0
        needs_row &= is_unreached | (mdp.state_rewards != 0) | (mdp.has_start & (mdp.start > 0))
    return find_true_indices(needs_row)


def _quote_equal_numbers(labels: Labels) -> Labels:
    """Put quotes around distinct labels such as "1" and "1.0", which the reader would merge."""
    if labels == range(len(labels)):
        return labels
    groups = find_numeric_groups(pl.Series(labels.texts, dtype=pl.String))
    if not groups:
        return labels
    grouped_texts = {text for group in groups for text in group}
    texts = [f'"{text}"' if text in grouped_texts else text for text in labels.texts]
    return Labels(labels.kind, texts)


def _validate_writable_labels(labels: Labels) -> None:
    for text in labels.texts:
        if not text or text != text.strip() or text[0] == text[-1] == '"':
            raise InputError(
                f"The {labels.kind} {text!r} would not be read back from a table, which drops "
                "spaces and quotes around a label. Use a .tabrl file."
            )
