"""Policies and values along one axis of states: as lines over a number, or as a row per state."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tabrl.model.state_action_index import NO_ACTION
from tabrl.runtime.arrays import FloatArray, IntArray
from tabrl.views import figures
from tabrl.views.plots.axes import mark_infinities, set_integer_ticks, set_label_ticks
from tabrl.views.plots.color_scales import look_up_actions
from tabrl.views.plots.coordinates import parse_action_numbers
from tabrl.views.plots.labels import format_compact_number, format_label
from tabrl.views.plots.state_plot_data import StatePlotData
from tabrl.views.plots.style import BLUE, CHARACTER_WIDTH, GRAY, ORANGE, Style

# The second series is hollow and larger, so that both are visible where they agree.
_SERIES_STYLES: tuple[Style, Style] = (
    {"color": BLUE, "marker": "o", "markersize": 4, "zorder": 3},
    {"color": ORANGE, "marker": "s", "markersize": 7, "fillstyle": "none", "linestyle": "--"},
)
_VISIT_STYLE = _SERIES_STYLES[0] | {"color": GRAY}
_NO_LINE: Style = {"linestyle": "none"}
_NO_LEGEND_LABEL = "_"
_MAX_FULL_SIZE_MARKERS = 40
_MAX_CONNECTED_MARKERS = 300
_MAX_ACTIONS_WITH_UNUSED_SHOWN = 8


def plot_state_lines(data: StatePlotData, positions: FloatArray, axis_name: str) -> Figure:
    """Panels of actions, values and visits, with each state at its element of `positions`."""
    has_actions = bool(data.policies)
    panel_count = 1 + int(has_actions) + int(data.visits is not None)
    figure, panels = figures.panels(panel_count, width=4.2, sharex=True)
    order = np.argsort(positions)
    positions = positions[order]

    if has_actions:
        _draw_action_markers(panels[0], data, positions, order)
    handles = _draw_value_lines(panels[1 if has_actions else 0], data, positions, order)
    if data.visits is not None:
        counts = data.visits.counts[order]
        panels[-1].plot(positions, counts, **_scale_style(_VISIT_STYLE, len(positions)))
        handles += mark_infinities(panels[-1], positions, counts, GRAY)
        panels[-1].set(ylabel=data.visits.title, ylim=(0, None))

    for panel in panels:
        panel.set(xlabel=axis_name)
    if np.array_equal(positions, positions.round(), equal_nan=True):
        set_integer_ticks(panels[0].xaxis)
    figures.add_legend(figure, handles)
    for legend in figure.legends:
        for line in legend.get_lines():
            line.set_markersize(6)  # The plotted markers may be too small for a legend.
    return figure


def _draw_value_lines(
    panel: Axes, data: StatePlotData, positions: FloatArray, order: IntArray
) -> list[Line2D]:
    """Terminal states are not joined to the line. Returns legend handles."""
    is_terminal = data.is_terminal[order]
    handles = []
    for series, base_style in zip(data.series, _SERIES_STYLES, strict=False):
        style = _scale_style(base_style, len(positions))
        values = series.values[order]
        label = series.name or _NO_LEGEND_LABEL
        handles += panel.plot(
            positions, np.where(is_terminal, np.nan, values), label=label, **style
        )
        panel.plot(positions, np.where(is_terminal, values, np.nan), **(style | _NO_LINE))
        handles += mark_infinities(panel, positions, values, style["color"])
    panel.set(ylabel=data.value_name)
    return handles


def _draw_action_markers(
    panel: Axes, data: StatePlotData, positions: FloatArray, order: IntArray
) -> None:
    """A numeric action is drawn at its own value, and any other in a labelled row."""
    heights = parse_action_numbers(data.actions)
    if heights is None:
        all_actions = np.arange(len(data.actions))
        shown_actions = all_actions
        if len(data.actions) > _MAX_ACTIONS_WITH_UNUSED_SHOWN:
            shown_actions = np.setdiff1d(np.concatenate(data.policies), NO_ACTION)
        heights = np.searchsorted(shown_actions, all_actions).astype(np.float64)
        labels = [data.actions[action] for action in shown_actions.tolist()]
        set_label_ticks(panel.yaxis, labels, max_count=15)
        panel.set_ylim(-0.5, len(shown_actions) - 0.5)
    elif (heights == heights.round()).all():
        set_integer_ticks(panel.yaxis)
    panel.set(ylabel="Action")
    for policy, base_style in zip(data.policies, _SERIES_STYLES, strict=False):
        style = _scale_style(base_style, len(positions)) | _NO_LINE
        panel.plot(positions, look_up_actions(heights, policy[order]), **style)


def _scale_style(style: Style, point_count: int) -> Style:
    """Smaller markers for more points, and no line through very many."""
    size_factor = np.clip((_MAX_FULL_SIZE_MARKERS / point_count) ** 0.5, 0.5, 1)
    style = style | {"markersize": style["markersize"] * size_factor, "linewidth": 1.2}
    if point_count > _MAX_CONNECTED_MARKERS:
        style |= _NO_LINE | {"rasterized": True, "fillstyle": "full", "markeredgewidth": 0}
    return style


def plot_state_dots(data: StatePlotData) -> Figure:
    """A dot plot with a row for each state, whose label includes its action."""
    labels = [_format_row_label(data, state) for state in range(len(data.states))]
    label_width = CHARACTER_WIDTH * max(map(len, labels))
    panel_count = 1 if data.visits is None else 2
    figure, panels = figures.panels(
        panel_count,
        width=4 + label_width / panel_count,
        height=1.6 + 0.27 * len(labels),
        sharey=True,
    )
    handles = []
    for series, style in zip(data.series, _SERIES_STYLES, strict=False):
        label = series.name or _NO_LEGEND_LABEL
        handles += _draw_dots(panels[0], series.values, style | {"label": label})
    if data.visits is not None:
        _draw_dots(panels[1], data.visits.counts, _VISIT_STYLE)
        panels[1].set(xlabel=data.visits.title, xlim=(0, None))
    panels[0].set(xlabel=data.value_name, ylabel="State → action" if data.policies else "State")
    panels[0].set(yticks=range(len(labels)), yticklabels=labels, ylim=(len(labels) - 0.5, -0.5))
    figures.add_legend(figure, handles)
    return figure


def _format_row_label(data: StatePlotData, state: int) -> str:
    text = format_label(data.states[state], 30)
    if not data.policies:
        return text
    action = data.policies[0][state]
    exact_action = data.policies[-1][state]
    if action != NO_ACTION:
        text += f" → {format_label(data.actions[action], 20)}"
    if exact_action not in (action, NO_ACTION):
        text += f" (optimal: {format_label(data.actions[exact_action], 20)})"
    return text


def _draw_dots(panel: Axes, numbers: FloatArray, style: Style) -> list[Line2D]:
    """A dot in each row. An infinity is written at the panel's edge."""
    panel.grid(True, axis="y", color="#E5E5E5")
    panel.locator_params(axis="x", nbins=5)
    for row in np.flatnonzero(np.isinf(numbers)).tolist():
        is_positive = numbers[row] > 0
        panel.text(
            0.99 if is_positive else 0.01,
            row,
            format_compact_number(numbers[row]),
            transform=panel.get_yaxis_transform(),
            ha="right" if is_positive else "left",
            va="center",
            color=style["color"],
            size=12,
        )
    style = style | _NO_LINE | {"markersize": style["markersize"] + 2, "clip_on": False}
    return panel.plot(numbers, range(len(numbers)), **style)
