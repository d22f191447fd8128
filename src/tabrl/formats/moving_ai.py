"""Read a map of the Moving AI pathfinding benchmarks as a shortest-path problem."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tabrl.errors import InputError
from tabrl.formats.grids import create_symbol_array
from tabrl.formats.text_decoding import read_text_file
from tabrl.model.builders.gridworld import build_gridworld
from tabrl.model.mdp import MDP

_PASSABLE_SYMBOLS = [".", "G", "S"]  # ground, ground and swamp
_BLOCKED_SYMBOLS = ["@", "O", "T", "W"]  # out of bounds (twice), trees and water
_SIZE_LINE = re.compile(r"(?m)^(height|width)\s+(\S+)$")
_COORDINATES = re.compile(r"[(\[]?\s*(?P<x>\d{1,9})\s*,\s*(?P<y>\d{1,9})\s*[)\]]?")


def read_moving_ai_map(
    path: Path, *, goal: tuple[int, int] | str | None = None, slip: float = 0.0
) -> MDP:
    """Read a map, in which a move costs its length. `goal` is (x, y), or the text "x,y"."""
    is_passable = np.isin(_read_symbols(path), _PASSABLE_SYMBOLS)
    x, y = _parse_goal(path, goal)
    height, width = is_passable.shape
    if not (y < height and x < width and is_passable[y, x]):
        raise InputError(f"The goal ({x}, {y}) is outside {path}, or is a blocked cell.")
    is_goal = np.zeros_like(is_passable)
    is_goal[y, x] = True
    raw_model, layout = build_gridworld(
        is_passable, terminal=is_goal, slip=slip, diagonals=True, move_reward=1, naming="x, y"
    )
    return MDP(raw_model, minimize=True, discount=1, grid=layout)


def _read_symbols(path: Path) -> NDArray[np.str_]:
    lines = [line.strip() for line in read_text_file(path).splitlines()]
    if "map" not in lines:
        raise InputError(f'{path} is not a Moving AI map: it has no line "map".')
    header_length = lines.index("map") + 1
    rows = {
        line_number: list(line)
        for line_number, line in enumerate(lines[header_length:], start=header_length + 1)
        if line
    }
    symbols = create_symbol_array(path, rows)

    height, width = symbols.shape
    header = dict(_SIZE_LINE.findall("\n".join(lines[:header_length])))
    if header.get("height") != str(height) or header.get("width") != str(width):
        raise InputError(
            f"{path} declares height {header.get('height')} and width {header.get('width')}, "
            f"but has {height} rows of {width}."
        )
    valid_symbols = _PASSABLE_SYMBOLS + _BLOCKED_SYMBOLS
    is_invalid = ~np.isin(symbols, valid_symbols)
    if is_invalid.any():
        y, x = np.argwhere(is_invalid)[0]
        raise InputError(
            f"{path}: the cell ({x}, {y}) is {str(symbols[y, x])!r}, not one of "
            f"{' '.join(valid_symbols)}."
        )
    return symbols


def _parse_goal(path: Path, goal: object) -> tuple[int, int]:
    # `tolist` converts NumPy integers, whose repr includes their type.
    match = _COORDINATES.fullmatch(str(np.asarray(goal).tolist()))
    if match is None:
        raise InputError(
            f"{path} needs a goal: goal=(x, y) or --goal X,Y, counted from 0 at the top left."
        )
    return int(match["x"]), int(match["y"])
