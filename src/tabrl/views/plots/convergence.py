"""A solver's Bellman residual and error bound, by iteration."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tabrl.planning.results import Solution
from tabrl.runtime.arrays import FloatArray
from tabrl.views import figures
from tabrl.views.plots.axes import set_integer_ticks, show_message
from tabrl.views.plots.labels import format_label
from tabrl.views.plots.style import BLUE, GRAY, VERMILION, Style

_MAX_MARKED_ITERATIONS = 60
_RESIDUAL_STYLE: Style = {"color": BLUE, "marker": "o", "linestyle": "-"}
_BOUND_STYLE: Style = {"color": VERMILION, "marker": "s", "linestyle": "--"}


def plot_convergence(solution: Solution) -> Figure:
    residuals, error_bounds = solution.convergence.T
    figure, (panel,) = figures.panels(1, width=6.5, height=4.2)
    _draw_history(panel, residuals, "Bellman residual", _RESIDUAL_STYLE)
    # Under the average criterion, the bounds are those of the solver's discounted subproblems.
    if solution.gain is None:
        _draw_history(panel, error_bounds, "error bound", _BOUND_STYLE)
    if solution.error_bound > 0:
        label = f"final bound, {solution.error_bound:.1e}"
        panel.axhline(solution.error_bound, color=GRAY, linestyle=":", label=label)
    if not panel.lines:
        show_message(panel, "Exact at once")
    _mark_zero_residuals(panel, residuals)

    panel.set(yscale="log", xlabel="Iteration", ylabel="Largest over the states")
    panel.set_xlim(0, 1.03 * len(residuals) + 0.5)
    panel.set_title(format_label(solution.method, 80), size="medium")
    set_integer_ticks(panel.xaxis)
    figures.add_legend(figure, panel.lines, column_count=3)
    figures.set_title(figure, solution.mdp.name, "convergence")
    return figure


def _draw_history(panel: Axes, history: FloatArray, label: str, style: Style) -> None:
    """Draw the elements that a log scale can show, if there are any."""
    is_shown = (history > 0) & (history < np.inf)
    if not is_shown.any():
        return
    if len(history) > _MAX_MARKED_ITERATIONS:
        style = style | {"marker": "none"}
    iterations = np.arange(1, len(history) + 1)
    panel.plot(iterations, np.where(is_shown, history, np.nan), markersize=4, label=label, **style)


def _mark_zero_residuals(panel: Axes, residuals: FloatArray) -> None:
    """A log scale has no 0, so these go on the bottom edge."""
    iterations = 1 + np.flatnonzero(residuals == 0)
    if len(iterations):
        panel.plot(
            iterations,
            np.zeros(len(iterations)),
            "v",
            transform=panel.get_xaxis_transform(),
            color=BLUE,
            label="residual of 0",
            clip_on=False,
        )
