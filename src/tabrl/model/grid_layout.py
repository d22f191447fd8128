"""The cells and arrows with which a grid problem is drawn."""

from typing import NamedTuple

from tabrl.runtime.arrays import IntArray

# In `GridLayout.cells`: the cell is drawn as a wall.
WALL = -1


class GridLayout(NamedTuple):
    cells: IntArray  # (rows, columns), top row first: each cell's state index, or WALL
    arrows: tuple[str, ...]  # by action
