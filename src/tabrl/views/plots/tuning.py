"""The scores of a comparison's hyperparameter grids, as heat maps."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tabrl.experiments.problem_summary import ProblemSummary
from tabrl.experiments.results import Comparison
from tabrl.model.objective import Objective
from tabrl.runtime.arrays import FloatArray
from tabrl.views import figures
from tabrl.views.plots.axes import set_label_ticks
from tabrl.views.plots.color_scales import choose_text_colors, create_linear_scale
from tabrl.views.plots.comparisons import describe_averages, format_metric_label
from tabrl.views.plots.labels import format_compact_number, format_label
from tabrl.views.plots.style import VERMILION

_HYPERPARAMETER_PREFIX = "grid_"  # of the columns of `tuning_frame`
_MAX_PLOTTED_GRIDS = 12
_MAX_SIDE_WITH_NUMBERS = 8
_OUTLINE_HALF_SIDE = 0.48  # in cells


def plot_tuning(comparison: Comparison, problem: str | None = None) -> Figure:
    """A heat map for each agent's grid on `problem`, or by default on each problem."""
    problems = {summary.label: summary for summary in comparison.select_problems(problem)}
    grid_points = comparison.tuning_frame().filter(pl.col("problem").is_in(list(problems)))
    grids = grid_points.partition_by("problem", "agent")[:_MAX_PLOTTED_GRIDS]
    figure, panels = figures.panels(len(grids), width=5, height=3.2, max_columns=2)
    for panel, grid in zip(panels, grids, strict=True):
        summary = problems[grid["problem"][0]]
        _draw_grid_scores(panel, grid, summary)
        title = format_label(grid["agent"][0], 32)
        if len(problems) > 1:
            title += f" on {format_label(summary.label, 24)}"
        panel.set_title(title, size="medium")
    average = describe_averages(problems.values()).capitalize()
    seed_count = comparison.tuning_seeds
    figure.suptitle(
        f"{average} of {seed_count:,} tuning seeds; the pick is outlined", size="medium"
    )
    return figure


def _draw_grid_scores(panel: Axes, grid: pl.DataFrame, problem: ProblemSummary) -> None:
    """The axes are the first two hyperparameters that vary. A cell is the best over the others."""
    varying = [
        series
        for series in grid.iter_columns()
        if series.name.startswith(_HYPERPARAMETER_PREFIX) and series.n_unique() > 1
    ]
    x_values = varying[0].to_list()
    y_values = varying[1].to_list() if len(varying) > 1 else [""] * len(grid)
    x_levels = list(dict.fromkeys(x_values))
    y_levels = list(dict.fromkeys(y_values))

    # Later points overwrite earlier ones, so the best comes last, and the selected one last of all.
    objective = problem.get_objective()
    order = np.lexsort(
        (objective.to_maximized(grid["score"].to_numpy()), grid["picked"].to_numpy())
    )
    scores = np.full((len(y_levels), len(x_levels)), np.nan)
    for point in order.tolist():
        cell = y_levels.index(y_values[point]), x_levels.index(x_values[point])
        scores[cell] = grid["score"][point]

    colormap = "viridis" if objective is Objective.MAXIMIZE else "viridis_r"
    scale = create_linear_scale(format_metric_label(problem), [scores], colormap)
    panel.imshow(scale.colors[0], aspect="auto")
    scale.add_colorbar([panel])
    _outline_cell(panel, *cell)
    if max(scores.shape) <= _MAX_SIDE_WITH_NUMBERS:
        _draw_scores(panel, scores, scale.colors[0])

    set_label_ticks(panel.xaxis, x_levels, max_count=10)
    set_label_ticks(panel.yaxis, y_levels, max_count=12)
    panel.tick_params(left=len(y_levels) > 1)
    x_name, *other_names = (
        format_label(series.name.removeprefix(_HYPERPARAMETER_PREFIX)) for series in varying
    )
    if hidden_names := other_names[1:]:
        x_name += f", at the best {' and '.join(hidden_names)}"
    panel.set(xlabel=x_name, ylabel=other_names[0] if other_names else "")


def _outline_cell(panel: Axes, row: int, column: int) -> None:
    x = column + _OUTLINE_HALF_SIDE * np.array([-1, 1, 1, -1, -1])
    y = row + _OUTLINE_HALF_SIDE * np.array([-1, -1, 1, 1, -1])
    panel.plot(x, y, color=VERMILION, linewidth=2.5)


def _draw_scores(panel: Axes, scores: FloatArray, cell_colors: FloatArray) -> None:
    text_colors = choose_text_colors(cell_colors)
    for (row, column), score in np.ndenumerate(scores):
        text = format_compact_number(score)
        color = text_colors[row, column]
        panel.text(column, row, text, ha="center", va="center", color=color, size="small")
