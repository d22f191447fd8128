"""Build the model of movement on a rectangular grid."""

import math
from typing import Literal, NamedTuple

import numpy as np

from tabrl.errors import InputError
from tabrl.model.builders.raw_model import RawModel, build_from_outcome_columns
from tabrl.model.grid_layout import WALL, GridLayout
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import BoolArray, FloatArray, IntArray
from tabrl.utils.validation import validate_float

# How states are labelled. "textbook" is (x, y) from (1, 1) at the bottom left. The other
# coordinates start from (0, 0) at the top left, and "index" numbers the states row by row.
CellNaming = Literal["row, column", "x, y", "textbook", "index"]


class _Move(NamedTuple):
    name: str
    arrow: str
    row_offset: int
    column_offset: int


_CLOCKWISE_MOVES = [
    _Move("up", "↑", -1, 0),
    _Move("up-right", "↗", -1, 1),
    _Move("right", "→", 0, 1),
    _Move("down-right", "↘", 1, 1),
    _Move("down", "↓", 1, 0),
    _Move("down-left", "↙", 1, -1),
    _Move("left", "←", 0, -1),
    _Move("up-left", "↖", -1, -1),
]


def build_gridworld(
    is_state: BoolArray,
    *,
    blocked: BoolArray | None = None,
    terminal: BoolArray | None = None,
    slip: float = 0.0,
    diagonals: bool = False,
    move_reward: float = 0.0,
    entry_rewards: FloatArray | None = None,
    teleports: dict[tuple[int, int], tuple[int, int]] | None = None,
    naming: CellNaming = "row, column",
) -> tuple[RawModel, GridLayout]:
    """Build a grid's model and layout. Arrays are indexed by (row, column), top row first.

    Parameters
    ----------
    is_state
        The cells that are states. A move off the grid or into another cell stays where it is.
    blocked
        States that cannot be entered either, for a model whose walls change.
    terminal
        States that have no actions.
    slip
        The probability of making one of the two adjacent moves instead, split equally.
    diagonals
        Whether there are eight moves instead of four. A diagonal move cannot cut a wall's corner.
    move_reward
        The reward of a move per unit of its length, even if a wall stops it.
    entry_rewards
        An additional reward, by the cell in which a move ends.
    teleports
        Maps a cell to the one in which the agent is put on entering it.
    naming
        The form of the state labels.
    """
    slip = validate_float("slip", slip, 0, 1)
    if not is_state.any():
        raise InputError("The grid has no open cell.")
    cell_states = np.where(is_state, is_state.cumsum().reshape(is_state.shape) - 1, WALL)
    arrival_states = cell_states.copy()
    for cell, destination in (teleports or {}).items():
        arrival_states[cell] = cell_states[destination]
    is_open_padded = np.pad(is_state if blocked is None else is_state & ~blocked, 1)
    rows, columns = np.nonzero(is_state if terminal is None else is_state & ~terminal)

    # The result of each move from each non-terminal cell, if there is no slip.
    moves = _CLOCKWISE_MOVES if diagonals else _CLOCKWISE_MOVES[::2]
    next_states = np.empty((len(rows), len(moves)), np.uint32)
    rewards = np.empty((len(rows), len(moves)))
    for index, move in enumerate(moves):
        target_cells = _apply_move(move, rows, columns, is_open_padded)
        next_states[:, index] = arrival_states[target_cells]
        rewards[:, index] = move_reward * math.hypot(move.row_offset, move.column_offset)
        rewards[:, index] += 0 if entry_rewards is None else entry_rewards[target_cells]

    # Each action makes its own move, or the previous or the next one in clockwise order.
    probabilities = np.array([1 - slip, slip / 2, slip / 2])
    turns = np.array([0, -1, 1])[probabilities > 0]
    actions = np.arange(len(moves))[:, None]
    actual_moves = (actions + turns) % len(moves)  # by action and outcome
    shape = (len(rows), *actual_moves.shape)
    raw_model = build_from_outcome_columns(
        Labels("state", _list_cell_labels(is_state, naming), distinct=True),
        Labels("action", [move.name for move in moves]),
        state=np.repeat(cell_states[rows, columns], actual_moves.size),
        action=np.broadcast_to(actions, shape).ravel(),
        next_state=next_states[:, actual_moves].ravel(),
        probability=np.broadcast_to(probabilities[probabilities > 0], shape).ravel(),
        reward=rewards[:, actual_moves].ravel(),
    )
    return raw_model, GridLayout(cell_states, tuple(move.arrow for move in moves))


def _apply_move(
    move: _Move, rows: IntArray, columns: IntArray, is_open_padded: BoolArray
) -> tuple[IntArray, IntArray]:
    """The cells in which `move` ends. `is_open_padded` has a border of one closed cell."""

    def is_open(row_offset: int, column_offset: int) -> BoolArray:
        return is_open_padded[rows + 1 + row_offset, columns + 1 + column_offset]

    can_move = is_open(move.row_offset, move.column_offset)
    if move.row_offset and move.column_offset:
        can_move &= is_open(move.row_offset, 0) & is_open(0, move.column_offset)
    return (
        np.where(can_move, rows + move.row_offset, rows),
        np.where(can_move, columns + move.column_offset, columns),
    )


def _list_cell_labels(is_state: BoolArray, naming: CellNaming) -> list[tuple[int, int]] | range:
    rows, columns = np.nonzero(is_state)
    if naming == "index":
        return range(len(rows))
    first_coordinates, second_coordinates = {
        "row, column": (rows, columns),
        "x, y": (columns, rows),
        "textbook": (columns + 1, len(is_state) - rows),
    }[naming]
    return list(zip(first_coordinates.tolist(), second_coordinates.tolist(), strict=True))
