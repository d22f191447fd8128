"""The columns in which a transition table stores a model's start, discount and other options.

Each value is repeated in every row to which it applies, so that rows can be sorted or filtered.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabrl.formats.tables.table import InputTable
from tabrl.model.mdp import MDP
from tabrl.model.options import MDPOptions
from tabrl.runtime.arrays import FloatArray, IndexArray
from tabrl.utils.validation import validate_int

# The names are long so that a user's own column `start` or `discount` is not read as an option.
START_COLUMN = "model_start_probability"
STATE_REWARD_COLUMN = "included_state_reward"  # the state reward, which the row's reward includes
DISCOUNT_COLUMN = "model_discount"
EPISODE_LIMIT_COLUMN = "model_max_episode_steps"
# Each column is its own role, whose only default name is that name without punctuation.
OPTION_COLUMN_NAMES = {
    name: name.replace("_", "")
    for name in (START_COLUMN, STATE_REWARD_COLUMN, DISCOUNT_COLUMN, EPISODE_LIMIT_COLUMN)
}


def create_option_columns(mdp: MDP, row_states: IndexArray) -> dict[str, NDArray[Any]]:
    """A column for each option that `mdp` has. `row_states` has the state of each row."""
    columns: dict[str, NDArray[Any]] = {}
    if mdp.state_rewards[~mdp.terminal].any():
        columns[STATE_REWARD_COLUMN] = mdp.state_rewards[row_states]
    if mdp.has_start:
        columns[START_COLUMN] = mdp.start[row_states]
    if mdp.discount is not None:
        columns[DISCOUNT_COLUMN] = np.full(len(row_states), mdp.discount)
    if mdp.max_episode_steps is not None:
        columns[EPISODE_LIMIT_COLUMN] = np.full(len(row_states), mdp.max_episode_steps)
    return columns


def read_model_options(table: InputTable, row_states: IndexArray, state_count: int) -> MDPOptions:
    """The `start`, `discount` and `max_episode_steps` of the table. Each is None if absent."""
    start = None
    if START_COLUMN in table:
        start = read_state_column(table, START_COLUMN, row_states, state_count)
    discount = _read_constant_column(table, DISCOUNT_COLUMN)
    episode_limit = _read_constant_column(table, EPISODE_LIMIT_COLUMN)
    return {
        "start": start,
        "discount": discount,
        "max_episode_steps": (
            None if episode_limit is None else validate_int("max_episode_steps", episode_limit)
        ),
    }


def read_state_column(
    table: InputTable, role: str, row_states: IndexArray, state_count: int
) -> FloatArray:
    """One number per state, on which its rows must agree. It is 0 if they are all blank."""
    row_values = table.read_numbers(role, allow_blank=True)
    is_filled = ~table.find_blank_cells(role)
    state_values = np.zeros(state_count)
    state_values[row_states[is_filled]] = row_values[is_filled]
    is_different = is_filled & (row_values != state_values[row_states])
    table.raise_for_invalid_rows(
        is_different, role, "{} differs from the value in another row of this state"
    )
    return state_values


def _read_constant_column(table: InputTable, role: str) -> float | None:
    """The number on which all non-blank cells must agree, or None if there are none."""
    if role not in table:
        return None
    is_filled = ~table.find_blank_cells(role)
    if not is_filled.any():
        return None
    row_values = table.read_numbers(role, allow_blank=True)
    value = float(row_values[is_filled.argmax()])
    table.raise_for_invalid_rows(
        is_filled & (row_values != value), role, f"{{}} differs from {value:g} above"
    )
    return value
