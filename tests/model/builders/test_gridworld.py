"""Moves, slips and rewards on small grids."""

import math

import numpy as np
import pytest

from tabrl import MDP
from tabrl.model.builders.gridworld import build_gridworld

# Three cells of a 2 × 2 grid, whose bottom right is a wall.
IS_STATE = np.array([[True, True], [True, False]])


def list_outcomes(raw_model, state, action):
    """(next state, probability, reward) for each outcome of a pair."""
    index = MDP(raw_model).pair_index
    pair = index.find_pair(raw_model.states.index(state), raw_model.actions.index(action))
    return [
        (
            raw_model.states[raw_model.next_state[outcome]],
            raw_model.probability[outcome],
            raw_model.outcome_reward[outcome],
        )
        for outcome in range(raw_model.row_start[pair], raw_model.row_start[pair + 1])
    ]


def test_slip_is_split_between_the_perpendicular_moves():
    entry_rewards = np.array([[0.0, 5], [7, 0]])
    raw_model, _ = build_gridworld(IS_STATE, slip=0.5, move_reward=-1, entry_rewards=entry_rewards)
    expected = [((0, 1), 0.5, 4), ((0, 0), 0.25, -1), ((1, 0), 0.25, 6)]
    assert list_outcomes(raw_model, (0, 0), "right") == expected


@pytest.mark.parametrize(("is_corner_open", "next_state"), [(True, (0, 1)), (False, (1, 0))])
def test_diagonal_move_does_not_cut_the_corner_of_a_wall(is_corner_open, next_state):
    raw_model, _ = build_gridworld(IS_STATE | is_corner_open, diagonals=True, move_reward=1)
    assert list_outcomes(raw_model, (1, 0), "up-right") == [(next_state, 1, math.sqrt(2))]


@pytest.mark.parametrize(
    ("naming", "expected"),
    [
        ("row, column", [(0, 0), (0, 1), (1, 0)]),
        ("x, y", [(0, 0), (1, 0), (0, 1)]),
        ("textbook", [(1, 2), (2, 2), (1, 1)]),
        ("index", [0, 1, 2]),
    ],
)
def test_naming_sets_the_state_labels(naming, expected):
    raw_model, grid = build_gridworld(IS_STATE, naming=naming)
    assert raw_model.states == expected
    assert grid.cells.tolist() == [[0, 1], [2, -1]]
