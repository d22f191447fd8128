"""A small model, or a policy on it, as a transition graph."""

import textwrap
from collections import defaultdict

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path

from tabrl.model.mdp import MDP
from tabrl.planning.results import Evaluation
from tabrl.runtime.arrays import BoolArray, FloatArray
from tabrl.views import figures
from tabrl.views.outcomes import Outcome, list_outcomes
from tabrl.views.plots.graph_layout import (
    NODE_RADIUS,
    Box,
    Edge,
    Points,
    lay_out_nodes,
    place_edge_label,
    route_edge,
)
from tabrl.views.plots.labels import format_compact_number, format_label
from tabrl.views.plots.state_plot_data import describe_policy
from tabrl.views.plots.style import BLUE, GRAY, Style

_NODE_COLOR = "#DCECF7"
_START_NODE_COLOR = "#FCE3B0"
# In inches.
_MIN_EDGE_LENGTH = 1.9
_TERMINAL_RING_GAP = 0.045
_LABEL_CHARACTER_WIDTH = 0.064
_LABEL_LINE_HEIGHT = 0.14
_MARGIN = 0.1
_MIN_FIGURE_WIDTH = 4.5
_TITLE_AND_LEGEND_HEIGHT = 0.85
# Labels avoid other edges, each of which is approximated by a small box at every 8th point.
_EDGE_OBSTACLE_STRIDE = 8
_EDGE_OBSTACLE_HALF_SIZE = 0.05 + 0.05j


def plot_model_graph(mdp: MDP) -> Figure:
    """Every outcome, and the nonzero rewards of terminal states."""
    first_pair_rewards = mdp.storage.rewards[mdp.pair_index.first_pairs]
    node_values = np.where(mdp.terminal & (first_pair_rewards != 0), first_pair_rewards, np.nan)
    figure = _plot_graph(mdp, np.ones(mdp.pair_index.pair_count), node_values)
    figures.set_title(figure, mdp.name, "transitions")
    return figure


def plot_policy_graph(evaluation: Evaluation) -> Figure:
    """The outcomes of the actions that the policy takes, and each state's value."""
    figure = _plot_graph(evaluation.mdp, evaluation.get_pair_probabilities(), evaluation.values)
    figures.set_title(figure, evaluation.mdp.name, describe_policy(evaluation, include_values=True))
    return figure


def _plot_graph(mdp: MDP, pair_weights: FloatArray, node_values: FloatArray) -> Figure:
    edge_labels = _build_edge_labels(mdp, pair_weights)
    positions = _compute_edge_length(edge_labels) * lay_out_nodes(len(mdp.states), edge_labels)
    curves = {edge: route_edge(positions, edge, edge_labels) for edge in edge_labels}
    is_start = (mdp.start > 0) & mdp.has_start

    figure, (panel,) = figures.panels(1)
    panel.set(aspect="equal")
    panel.set_axis_off()
    for state, position in enumerate(positions):
        _draw_node(panel, position, is_start=is_start[state], is_terminal=mdp.terminal[state])
        _draw_node_label(panel, position, mdp.states[state], node_values[state])

    boxes = [Box(position, (1 + 1j) * NODE_RADIUS) for position in positions]
    # Loops go first, because their labels have only one possible position.
    for edge in sorted(curves, key=lambda edge: not edge.is_loop):
        obstacles = boxes + [
            Box(point, _EDGE_OBSTACLE_HALF_SIZE)
            for other_edge, curve in curves.items()
            if other_edge != edge
            for point in curve[::_EDGE_OBSTACLE_STRIDE]
        ]
        half_size = _estimate_half_size(edge_labels[edge])
        label_box = place_edge_label(edge, curves[edge], half_size, obstacles)
        _draw_edge(panel, curves[edge], edge_labels[edge], label_box.center)
        boxes.append(label_box)

    corners = np.array([box.center + sign * box.half_size for box in boxes for sign in (1, -1)])
    _fit_figure(figure, panel, np.concatenate([corners, *curves.values()]))
    figures.add_legend(figure, _create_legend_handles(mdp, is_start, has_edges=bool(curves)))
    return figure


def _build_edge_labels(mdp: MDP, pair_weights: FloatArray) -> dict[Edge, list[str]]:
    """For each edge, a line of text for each of its outcomes whose pair has positive weight."""
    labels = defaultdict(list)
    for outcome in list_outcomes(mdp, mdp.storage.outcome_count):
        if (weight := pair_weights[outcome.pair]) > 0:
            edge = Edge(outcome.state, outcome.next_state)
            labels[edge].append(_format_outcome(mdp, outcome, weight))
    return dict(labels)


def _format_outcome(mdp: MDP, outcome: Outcome, pair_weight: float) -> str:
    action = format_label(mdp.actions[outcome.action], 16)
    text = f"{action}: {format_compact_number(pair_weight * outcome.probability)}"
    if outcome.reward != 0:
        plus_sign = "+" if outcome.reward > 0 else ""
        text += f" ({plus_sign}{format_compact_number(outcome.reward)})"
    if outcome.is_terminated and not mdp.terminal[outcome.next_state]:
        text += ", ends"
    return text


def _estimate_half_size(lines: list[str]) -> complex:
    return complex(
        _LABEL_CHARACTER_WIDTH / 2 * max(map(len, lines)), _LABEL_LINE_HEIGHT / 2 * len(lines)
    )


def _compute_edge_length(edge_labels: dict[Edge, list[str]]) -> float:
    """A distance between adjacent nodes that leaves room for the largest label and an arrowhead."""
    length = _MIN_EDGE_LENGTH
    for edge, lines in edge_labels.items():
        if not edge.is_loop:
            half_size = _estimate_half_size(lines)
            length = max(length, 2 * (NODE_RADIUS + half_size.real + 2 * half_size.imag) + 0.4)
    return length


def _draw_node(panel: Axes, position: complex, *, is_start: bool, is_terminal: bool) -> None:
    radii = [NODE_RADIUS, NODE_RADIUS - _TERMINAL_RING_GAP] if is_terminal else [NODE_RADIUS]
    color = _START_NODE_COLOR if is_start else _NODE_COLOR
    for radius in radii:
        center = position.real, position.imag
        panel.add_patch(Circle(center, radius, facecolor=color, edgecolor=BLUE))


def _draw_node_label(panel: Axes, position: complex, label: object, value: float) -> None:
    lines = textwrap.wrap(format_label(label, 20), width=11)
    if not np.isnan(value):
        lines.append(format_compact_number(value, digits=4))
    is_short = len(lines) <= 2 and all(len(line) <= 8 for line in lines)
    size = 10 if is_short else 7.5
    panel.text(position.real, position.imag, "\n".join(lines), ha="center", va="center", size=size)


def _draw_edge(panel: Axes, curve: Points, lines: list[str], label_position: complex) -> None:
    path = Path(np.column_stack([curve.real, curve.imag]))
    panel.add_patch(FancyArrowPatch(path=path, arrowstyle="->", mutation_scale=15, color=GRAY))
    panel.text(
        label_position.real,
        label_position.imag,
        "\n".join(lines),
        ha="center",
        va="center",
        size=8,
        bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
    )


def _fit_figure(figure: Figure, panel: Axes, points: Points) -> None:
    """Resize the figure to contain `points` at their true scale."""
    left, right = points.real.min() - _MARGIN, points.real.max() + _MARGIN
    bottom, top = points.imag.min() - _MARGIN, points.imag.max() + _MARGIN
    panel.set(xlim=(left, right), ylim=(bottom, top))
    figure.set_size_inches(
        max(right - left, _MIN_FIGURE_WIDTH) + _MARGIN, top - bottom + _TITLE_AND_LEGEND_HEIGHT
    )


def _create_legend_handles(mdp: MDP, is_start: BoolArray, *, has_edges: bool) -> list[Line2D]:
    node_style: Style = {"linestyle": "", "markersize": 11, "color": BLUE}
    handles = []
    if has_edges:
        label = f"action: probability ({mdp.objective.quantity})"
        handles.append(Line2D([], [], color=GRAY, label=label))
    if is_start.any():
        start_style: Style = {"marker": "o", "markerfacecolor": _START_NODE_COLOR}
        handles.append(Line2D([], [], label="start", **start_style, **node_style))
    if mdp.terminal.any():
        terminal_style: Style = {"marker": r"$\circledcirc$", "markeredgewidth": 0}
        handles.append(Line2D([], [], label="terminal", **terminal_style, **node_style))
    return handles
