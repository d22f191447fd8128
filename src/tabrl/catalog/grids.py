"""Grid problems from the textbooks."""

import numpy as np

from tabrl.model.builders.gridworld import build_gridworld
from tabrl.model.grid_layout import WALL
from tabrl.model.mdp import MDP
from tabrl.utils.validation import validate_float, validate_int

_MAZE_SHAPE = (6, 9)
_MAZE_WALL_ROW = 3
_MAZE_LEFT_GAP = 0
_MAZE_RIGHT_GAP = 8


def build_grid_4x3(state_reward: float = -0.04, slip: float = 0.2) -> MDP:
    """Russell and Norvig's slippery grid, whose exits have the values +1 and −1."""
    is_state = np.ones((3, 4), np.bool_)
    is_state[1, 1] = False
    raw_model, grid = build_gridworld(is_state, slip=slip, naming="textbook")
    exit_rewards = {(4, 3): 1.0, (4, 2): -1.0}
    step_rewards = dict.fromkeys(raw_model.states, validate_float("state_reward", state_reward))
    return MDP(
        raw_model,
        start=(1, 1),
        terminals=list(exit_rewards),
        state_rewards=step_rewards | exit_rewards,
        discount=1,
        grid=grid,
    )


def build_cliff(slip: float = 0.0) -> MDP:
    """Sutton and Barto's cliff walk: a step costs 1; a fall costs 100 and returns to the start."""
    start = (3, 0)
    goal = (3, 11)
    cliff_cells = [(3, column) for column in range(1, 11)]
    is_cliff = np.zeros((4, 12), np.bool_)
    for cell in cliff_cells:
        is_cliff[cell] = True
    raw_model, grid = build_gridworld(
        np.ones_like(is_cliff),
        terminal=is_cliff,  # Never reached, because entering one returns to the start.
        slip=slip,
        move_reward=-1,
        entry_rewards=np.where(is_cliff, -99.0, 0.0),  # -100 with the move's own reward
        teleports=dict.fromkeys(cliff_cells, start),
    )
    grid.cells[is_cliff] = WALL
    return MDP(raw_model, start=start, terminals=[goal], discount=1, grid=grid)


def build_changing_maze(change_at: int = 3000, shortcut: bool = True) -> MDP:
    """Sutton and Barto's maze, in which a shortcut opens, or else the short route is blocked."""
    if shortcut:
        initial_gaps = [_MAZE_LEFT_GAP]
        later_gaps = [_MAZE_LEFT_GAP, _MAZE_RIGHT_GAP]
    else:
        initial_gaps = [_MAZE_RIGHT_GAP]
        later_gaps = [_MAZE_LEFT_GAP]
    changes = {validate_int("change_at", change_at): _build_maze(later_gaps)}
    return _build_maze(initial_gaps, changes)


def _build_maze(gap_columns: list[int], changes: dict[int, MDP] | None = None) -> MDP:
    """A wall between the start and the goal. Its cells are states, so that it can change."""
    is_wall = np.zeros(_MAZE_SHAPE, np.bool_)
    is_wall[_MAZE_WALL_ROW] = True
    is_wall[_MAZE_WALL_ROW, gap_columns] = False
    is_goal = np.zeros(_MAZE_SHAPE, np.bool_)
    is_goal[0, -1] = True
    raw_model, grid = build_gridworld(
        np.ones(_MAZE_SHAPE, np.bool_),
        blocked=is_wall,
        terminal=is_goal,
        entry_rewards=is_goal.astype(np.float64),
    )
    grid.cells[is_wall] = WALL
    return MDP(raw_model, start=(5, 3), discount=0.95, grid=grid, changes=changes)
