"""Values, policies and visit counts on the cells of a grid."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from tabrl.model.grid_layout import WALL, GridLayout
from tabrl.model.mdp import MDP
from tabrl.runtime.arrays import FloatArray, IntArray
from tabrl.views import figures
from tabrl.views.plots.axes import set_integer_ticks
from tabrl.views.plots.color_scales import (
    choose_text_colors,
    create_count_scale,
    create_linear_scale,
    look_up_actions,
)
from tabrl.views.plots.labels import format_compact_number
from tabrl.views.plots.state_plot_data import StatePlotData
from tabrl.views.plots.style import GRAY

_ARROW_ANGLES = {arrow: index * np.pi / 4 for index, arrow in enumerate("→↗↑↖←↙↓↘")}
_WALL_COLOR = "#B0B0B0"
_MAX_SIDE_WITH_EVERY_ARROW = 51  # in cells
_SUBSAMPLED_ARROWS_PER_SIDE = 32
_MAX_MARKED_START_STATES = 10
_MAX_FULL_SIZE_MARKERS = 100
# In inches.
_MAX_CELL_SIZE = 0.85
_MIN_CELL_SIZE_FOR_NUMBERS = 0.4
_MIN_CELL_SIZE_FOR_THREE_DIGITS = 0.55
_ONE_PIXEL_CELL_SIZE = 0.015
_COLORBAR_THICKNESS = 0.14


class _Geometry(NamedTuple):
    """The size of one panel's grid, in inches."""

    cell_size: float
    width: float
    height: float
    is_wide: bool  # If so, the panels are stacked, with colour bars on the right.

    @property
    def has_numbers(self) -> bool:
        return self.cell_size >= _MIN_CELL_SIZE_FOR_NUMBERS


def plot_grids(data: StatePlotData, mdp: MDP, grid: GridLayout) -> Figure:
    """A panel for each series, on one colour scale, and one for the visits if there are any."""
    series_count = len(data.series)
    panel_count = series_count + int(data.visits is not None)
    geometry = _compute_geometry(grid, panel_count)
    figure, panels = _create_grid_figure(geometry, panel_count)
    location = "right" if geometry.is_wide else "bottom"
    aspect = (geometry.height if geometry.is_wide else geometry.width) / _COLORBAR_THICKNESS

    value_scale = create_linear_scale(data.value_name, [series.values for series in data.series])
    for panel, series, colors in zip(panels, data.series, value_scale.colors, strict=False):
        _draw_grid(panel, grid, geometry, colors, series.values, series.policy)
        panel.set_title(series.name)
    value_scale.add_colorbar(panels[:series_count], location=location, aspect=aspect * series_count)
    handles: list[Artist] = [*value_scale.legend_handles]

    if data.visits is not None:
        counts = data.visits.counts
        visit_scale = create_count_scale(data.visits.title, counts)
        positive_counts = np.where(counts > 0, counts, np.nan)
        _draw_grid(panels[-1], grid, geometry, visit_scale.colors[0], positive_counts)
        visit_scale.add_colorbar(panels[-1:], location=location, aspect=aspect)
        panels[-1].set_title(data.visits.title if series_count > 1 else "")
        handles += visit_scale.legend_handles
        if (counts[grid.cells[grid.cells != WALL]] == 0).any():
            handles.append(Patch(facecolor="white", edgecolor=GRAY, label="no steps taken"))

    if (grid.cells == WALL).any():
        handles.append(Patch(color=_WALL_COLOR, label="off limits"))
    for panel in panels:
        handles += _mark_start_and_terminal_states(panel, mdp, grid, geometry)
    figures.add_legend(figure, handles, column_count=6 if figure.get_figwidth() > 6 else 3)
    return figure


def _compute_geometry(grid: GridLayout, panel_count: int) -> _Geometry:
    """Cells large enough for numbers, unless the figure would then be too large."""
    row_count, column_count = grid.cells.shape
    is_wide = column_count >= 2 * row_count
    max_side = 4.3
    if is_wide:
        max_side = 7.5
    elif panel_count == 1:
        max_side = 6.0
    cell_size = min(_MAX_CELL_SIZE, max_side / max(row_count, column_count))
    width = max(cell_size * column_count, 2.4)
    height = max(cell_size * row_count, 0.8)
    return _Geometry(cell_size, width, height, is_wide)


def _create_grid_figure(geometry: _Geometry, panel_count: int) -> tuple[Figure, list[Axes]]:
    # The margins, in inches, hold the titles, the colour bars and the legend.
    if geometry.is_wide:
        width = geometry.width + 1.4
        height = geometry.height + 0.3 + 0.8 / panel_count
    else:
        width = geometry.width + 0.3
        height = geometry.height + 1.7
        if panel_count > 1:
            width += 1.2 / panel_count
            height += 0.4
    figure, panels = figures.panels(
        panel_count, width=width, height=height, max_columns=1 if geometry.is_wide else None
    )
    figure.set_layout_engine("compressed", w_pad=0.1, h_pad=0.06)
    return figure, panels


def _draw_grid(
    panel: Axes,
    grid: GridLayout,
    geometry: _Geometry,
    colors: FloatArray,
    numbers: FloatArray,
    policy: IntArray | None = None,
) -> None:
    image = np.where((grid.cells == WALL)[..., None], to_rgba(_WALL_COLOR), colors[grid.cells])
    is_downsampled = geometry.cell_size <= _ONE_PIXEL_CELL_SIZE
    panel.imshow(image, interpolation="auto" if is_downsampled else "nearest")
    panel.spines[:].set(visible=True, color=GRAY)
    if geometry.has_numbers:
        panel.set(xticks=[], yticks=[])
        row_offset = 0.0 if policy is None else 0.2  # below the arrow
        _draw_numbers(panel, grid, geometry.cell_size, colors, numbers, row_offset)
    else:
        panel.set(xlabel="Column", ylabel="Row")
        set_integer_ticks(panel.xaxis)
        set_integer_ticks(panel.yaxis)
    if policy is not None:
        _draw_arrows(panel, grid, geometry, colors, policy)


def _draw_numbers(
    panel: Axes,
    grid: GridLayout,
    cell_size: float,
    colors: FloatArray,
    numbers: FloatArray,
    row_offset: float,
) -> None:
    digits = 3 if cell_size > _MIN_CELL_SIZE_FOR_THREE_DIGITS else 2
    for (row, column), state in np.ndenumerate(grid.cells):
        if state == WALL or np.isnan(numbers[state]):
            continue
        text = format_compact_number(numbers[state], digits)
        fitting_font_size = 105 * cell_size / max(len(text), 5)
        panel.text(
            column,
            row + row_offset,
            text,
            ha="center",
            va="center",
            color=choose_text_colors(colors[state]).item(),
            size=min(11, fitting_font_size),
        )


def _draw_arrows(
    panel: Axes, grid: GridLayout, geometry: _Geometry, colors: FloatArray, policy: IntArray
) -> None:
    """An arrow in every cell, or in evenly spaced cells of a large grid."""
    side = max(grid.cells.shape)
    stride = 1
    if side > _MAX_SIDE_WITH_EVERY_ARROW:
        stride = math.ceil(side / _SUBSAMPLED_ARROWS_PER_SIDE)
    sampled_rows, sampled_columns = (
        np.arange(min(stride, size) // 2, size, stride) for size in grid.cells.shape
    )
    columns, rows = np.meshgrid(sampled_columns, sampled_rows)
    states = grid.cells[rows, columns]
    action_angles = np.array([_ARROW_ANGLES.get(arrow, np.nan) for arrow in grid.arrows])
    angles = look_up_actions(action_angles, policy[states])
    is_shown = (states != WALL) & ~np.isnan(angles)

    length = 0.34 if geometry.has_numbers else 0.7 * stride  # in cells
    row_offset = -0.17 if geometry.has_numbers else 0.0  # above the number
    panel.quiver(
        columns[is_shown],
        rows[is_shown] + row_offset,
        length * np.cos(angles[is_shown]),
        length * np.sin(angles[is_shown]),
        color=choose_text_colors(colors[states[is_shown]]).tolist() or "black",
        units="x",
        scale_units="x",
        scale=1,
        width=length / 9,
        pivot="middle",
        headwidth=4,
        headlength=4,
        headaxislength=3.6,
    )


def _mark_start_and_terminal_states(
    panel: Axes, mdp: MDP, grid: GridLayout, geometry: _Geometry
) -> list[Line2D]:
    """A marker is in its cell's corner if the centre has a number. Returns legend handles."""
    corner_offset = 0.36 if geometry.has_numbers else 0.0
    has_few_starts = mdp.has_start and np.count_nonzero(mdp.start) <= _MAX_MARKED_START_STATES
    is_start = (mdp.start > 0) & has_few_starts
    handles = []
    for label, is_marked, marker in (("start", is_start, "o"), ("terminal", mdp.terminal, "s")):
        rows, columns = np.nonzero(is_marked[grid.cells] & (grid.cells != WALL))
        if len(rows) == 0:
            continue
        size = 6 if len(rows) <= _MAX_FULL_SIZE_MARKERS else min(6, 50 * geometry.cell_size)
        handles += panel.plot(
            columns - corner_offset,
            rows - corner_offset,
            marker,
            label=label,
            color="white",
            markeredgecolor="black",
            markersize=size,
            markeredgewidth=size / 6,
            clip_on=False,
        )
    return handles
