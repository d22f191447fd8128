"""Plots of a policy and its values, in the layout that suits the states."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from tabrl.utils.validation import validate_int
from tabrl.views import figures
from tabrl.views.plots.axes import set_label_ticks
from tabrl.views.plots.color_scales import create_action_scale, create_linear_scale
from tabrl.views.plots.coordinates import Coordinates, parse_coordinates
from tabrl.views.plots.grids import plot_grids
from tabrl.views.plots.heatmaps import draw_heatmap, plot_heatmaps, split_into_planes
from tabrl.views.plots.labels import strip_arguments
from tabrl.views.plots.state_plot_data import (
    StatePlotData,
    Visits,
    describe_policy,
    extract_evaluation_data,
    extract_run_data,
    get_value_name,
)
from tabrl.views.plots.state_series import plot_state_dots, plot_state_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tabrl.learning.results import Run
    from tabrl.planning.results import Evaluation, Solution
    from tabrl.runtime.arrays import IntArray

_MAX_STATE_ROWS = 40
_MAX_HEATMAP_SIDE = 1000  # in cells


def plot_policy(evaluation: Evaluation) -> Figure:
    figure = plot_states(extract_evaluation_data(evaluation))
    figures.set_title(figure, evaluation.mdp.name, describe_policy(evaluation))
    return figure


def plot_visits(evaluation: Evaluation) -> Figure:
    """The policy with its expected visits, which are discounted if they would be infinite."""
    visits = Visits("Visits per episode", evaluation.visits())
    if np.isinf(visits.counts).any() and evaluation.discount < 1:
        visits = Visits("Discounted visits", evaluation.visits(discounted=True))
    figure = plot_states(extract_evaluation_data(evaluation)._replace(visits=visits))
    figures.set_title(figure, evaluation.mdp.name, describe_policy(evaluation))
    return figure


def plot_learned_policy(run: Run, seed: int | None = None) -> Figure:
    """One seed's policy, values and visits. By default, the typical seed's."""
    if seed is None:
        seed = run.typical_seed
    seed = validate_int("seed", seed, minimum=0, maximum=run.seeds - 1)
    figure = plot_states(extract_run_data(run, seed))
    length = f"{run.episodes:,} episodes" if run.episodes else f"{run.steps:,} steps"
    description = f"seed {seed} after {length}" if run.seeds > 1 else f"after {length}"
    figures.set_title(figure, strip_arguments(run.agent), description)
    return figure


def plot_policy_by_step(solution: Solution) -> Figure:
    """Heat maps of the action and the value, over the steps of the horizon and the states."""
    assert solution.horizon is not None
    assert solution.values_by_step is not None
    mdp = solution.mdp
    step_grid, state_grid = np.meshgrid(_subsample(solution.horizon), _subsample(len(mdp.states)))
    steps = step_grid.ravel()
    states = state_grid.ravel()

    coordinates = parse_coordinates(mdp.states, mdp.terminal)
    if coordinates is not None and coordinates.dimension_count > 1:
        coordinates = None
    if coordinates is None:
        positions = Coordinates(np.column_stack([steps, states]), ["Step", "State"])
    else:
        points = np.column_stack([steps, coordinates.points[states, 0]])
        positions = Coordinates(points, ["Step", *coordinates.axis_names])

    action_scale = create_action_scale("Action", [solution.policy[steps, states]], mdp.actions)
    values = solution.values_by_step[steps, states]
    value_scale = create_linear_scale(get_value_name(solution), [values])
    figure, panels = figures.panels(2, height=4.0)
    for panel, scale in zip(panels, (action_scale, value_scale), strict=True):
        draw_heatmap(panel, positions, scale)
        if coordinates is None:
            set_label_ticks(panel.yaxis, mdp.states, max_count=15)
    figures.add_legend(figure, action_scale.legend_handles)
    figures.set_title(figure, mdp.name, "optimal policy at each step")
    return figure


def _subsample(count: int) -> IntArray:
    return np.arange(0, count, math.ceil(count / _MAX_HEATMAP_SIDE))


def plot_states(data: StatePlotData) -> Figure:
    """Choose the layout: a grid, lines over one number, heat maps over two, or a row per state."""
    if data.mdp is not None and data.mdp.grid is not None:
        return plot_grids(data, data.mdp, data.mdp.grid)
    coordinates = parse_coordinates(data.states, data.is_terminal)
    if coordinates is not None:
        if coordinates.dimension_count == 1:
            return plot_state_lines(data, coordinates.points[:, 0], coordinates.axis_names[0])
        if planes := split_into_planes(coordinates):
            return plot_heatmaps(data, coordinates, planes)
    if len(data.states) <= _MAX_STATE_ROWS:
        return plot_state_dots(data)
    order = np.argsort(data.series[-1].values, kind="stable")
    ranks = (1 + np.argsort(order)).astype(np.float64)
    return plot_state_lines(data, ranks, f"States, in order of {data.value_name.lower()}")
