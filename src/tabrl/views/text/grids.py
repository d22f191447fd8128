"""Draw a grid's policy and values with text characters."""

import shutil
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from tabrl.model.grid_layout import WALL, GridLayout
from tabrl.model.state_action_index import NO_ACTION
from tabrl.runtime.arrays import FloatArray, IntArray
from tabrl.views.escaping import escape_controls
from tabrl.views.text.summary import Paragraph

_MAX_ROWS = 60
_MIN_CELL_WIDTH = 2  # an arrow and a space
_DEFAULT_TERMINAL_SIZE = 100, 40
_DECIMALS_TO_TRY = 3, 1, 0
_PANEL_GAP = "   "


class GridPanel(NamedTuple):
    title: str
    policy: IntArray | None
    values: FloatArray


def draw_grid_panels(layout: GridLayout, panels: Sequence[GridPanel]) -> Paragraph | None:
    """The panels in as much detail as the terminal's width allows, or None if they do not fit."""
    max_width = shutil.get_terminal_size(_DEFAULT_TERMINAL_SIZE).columns
    row_count, column_count = layout.cells.shape
    if row_count > _MAX_ROWS or _MIN_CELL_WIDTH * column_count > max_width:
        return None
    for decimals in _DECIMALS_TO_TRY:
        drawings = [_draw_panel(layout, panel, decimals) for panel in panels]
        if _measure_width(drawings) <= max_width:
            return _arrange_drawings(drawings, max_width)
    if any(panel.policy is None for panel in panels):
        return None
    return _arrange_drawings([_draw_panel(layout, panel, None) for panel in panels], max_width)


def _measure_width(drawings: list[list[str]]) -> int:
    return max(len(line) for drawing in drawings for line in drawing)


def _arrange_drawings(drawings: list[list[str]], max_width: int) -> Paragraph:
    """Side by side if they fit, and otherwise one below another."""
    width = _measure_width(drawings)
    if len(drawings) * width + (len(drawings) - 1) * len(_PANEL_GAP) <= max_width:
        lines = [
            _PANEL_GAP.join(part.ljust(width) for part in parts).rstrip()
            for parts in zip_longest(*drawings, fillvalue="")
        ]
    else:
        lines = drawings[0]
        for drawing in drawings[1:]:
            lines = [*lines, "", *drawing]
    return Paragraph(*lines)


def _draw_panel(layout: GridLayout, panel: GridPanel, decimals: int | None) -> list[str]:
    """The title and the framed grid. With `decimals` None, the cells have arrows only."""
    rows = [
        [None if state == WALL else _format_cell(layout, panel, state, decimals) for state in row]
        for row in layout.cells.tolist()
    ]
    cell_width = max(len(cell) for row in rows for cell in row if cell is not None)
    wall = "█" * cell_width
    gap = " " if decimals is None else "  "
    lines = [
        gap.join(wall if cell is None else cell.rjust(cell_width) for cell in row) for row in rows
    ]
    border = "─" * (len(lines[0]) + 2)
    return [panel.title, f"┌{border}┐", *(f"│ {line} │" for line in lines), f"└{border}┘"]


def _format_cell(layout: GridLayout, panel: GridPanel, state: int, decimals: int | None) -> str:
    parts = [] if decimals is None else [f"{panel.values[state]:z.{decimals}f}"]
    if panel.policy is not None:
        action = panel.policy[state]
        if action == NO_ACTION:
            parts.append("●" if decimals is None else " ")
        else:
            parts.append(escape_controls(layout.arrows[action]))
    return " ".join(parts)
