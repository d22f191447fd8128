"""One agent's or subject's choices, trial by trial, over the values of the arms."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.lines import Line2D

from tabrl.fitting.dataset import MISSED_TRIAL
from tabrl.fitting.results import predict_trials
from tabrl.views import figures
from tabrl.views.plots.axes import set_integer_ticks, set_label_ticks
from tabrl.views.plots.curves import format_bandit_name
from tabrl.views.plots.labels import format_label
from tabrl.views.plots.style import (
    GRAY,
    MAX_VECTOR_MARKERS,
    ORANGE,
    SERIES_COLORS,
    Style,
    get_series_color,
    get_series_line_style,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from tabrl.bandits.results import BanditRun
    from tabrl.fitting.results import Fits
    from tabrl.runtime.arrays import FloatArray, IntArray

# Limits on the default of `steps`.
_MAX_PULLS = 1000
_MAX_ARM_VALUES = 10_000_000  # pulls × arms
_MAX_FULL_SIZE_MARKERS = 400


def plot_bandit_choices(run: BanditRun, seed: int = 0, steps: int | None = None) -> Figure:
    """The first `steps` pulls of `seed`."""
    if steps is None:
        steps = min(run.steps, _MAX_PULLS, _MAX_ARM_VALUES // len(run.arms))
    trace = run.record_trace(seed, steps)
    choices = trace.arm[0]
    figure, panels = _plot_choices(run.arms, trace.mean[0], choices, "Mean payoff")
    panels[-1].set(xlabel="Pull")
    description = f"seed {seed}"
    if len(choices) < run.steps:
        description += f", first {len(choices):,} of {run.steps:,} pulls"
    figures.set_title(figure, format_bandit_name(run), description)
    return figure


def plot_subject_choices(
    fits: Fits, subject: Hashable | None = None, model: str | None = None
) -> Figure:
    """By default, the first subject under the best model."""
    dataset = fits.choices
    model_fits = fits.select_fits(model)
    subject_index = 0 if subject is None else dataset.subjects.index(subject)
    arm_values, probabilities = predict_trials(dataset, model_fits, [subject_index])
    choices = dataset.get_subject_trials(subject_index).arm
    figure, panels = _plot_choices(
        dataset.arms, arm_values, choices, "Value, by the model", extra_panel_heights=[1.2]
    )
    probabilities = np.where(choices == MISSED_TRIAL, np.nan, probabilities)
    _draw_choice_probabilities(panels[-1], probabilities, chance_level=1 / len(dataset.arms))
    subject_label = format_label(dataset.subjects[subject_index])
    figures.set_title(figure, model_fits[0].model, f"subject {subject_label}")
    return figure


def _draw_choice_probabilities(panel: Axes, probabilities: FloatArray, chance_level: float) -> None:
    trials = np.arange(1, len(probabilities) + 1)
    panel.plot(trials, probabilities, ".", color=GRAY, markersize=3)
    panel.axhline(chance_level, color="black", linestyle=":", linewidth=1)
    panel.set(xlabel="Trial", ylabel="Probability\nof the choice", ylim=(-0.05, 1.05))
    transform = panel.get_yaxis_transform()
    panel.text(1.005, chance_level, "chance", transform=transform, va="center", size="small")


def _plot_choices(
    arms: Sequence[object],
    arm_values: FloatArray,
    choices: IntArray,
    value_name: str,
    extra_panel_heights: Sequence[float] = (),
) -> tuple[Figure, list[Axes]]:
    """A line per arm above a raster of the choices; with many arms, one heat map of both.

    `arm_values` is (trials, arms). The extra panels, at the bottom, are left empty.
    """
    has_few_arms = len(arms) <= len(SERIES_COLORS)
    heights = [2.8, 0.5 + 0.17 * len(arms)] if has_few_arms else [4.0]
    heights += extra_panel_heights
    figure, panels = figures.panels(
        len(heights),
        width=9,
        height=(sum(heights) + 1.2) / len(heights),
        max_columns=1,
        sharex=True,
        height_ratios=heights,
    )
    if has_few_arms:
        handles = _draw_value_lines(panels[0], arms, arm_values, choices)
        panels[0].set(ylabel=value_name)
        choice_panel = panels[1]
        _draw_choice_raster(choice_panel, len(arms), choices)
    else:
        choice_panel = panels[0]
        handles = _draw_value_heatmap(choice_panel, arm_values, choices, value_name)

    choice_panel.set(ylabel="Arm", ylim=(len(arms) - 0.5, -0.5), xlim=(0.5, len(choices) + 0.5))
    set_label_ticks(choice_panel.yaxis, arms)
    set_integer_ticks(choice_panel.xaxis)
    has_short_labels = all(len(str(label)) < 6 for label in arms)
    figures.add_legend(figure, handles, column_count=8 if has_short_labels else 4)
    figure.align_ylabels(panels)
    return figure, panels


def _get_choice_style(trial_count: int) -> Style:
    return {
        "marker": "o",
        "linestyle": "",
        "markersize": 4 if trial_count <= _MAX_FULL_SIZE_MARKERS else 2.5,
        "rasterized": trial_count > MAX_VECTOR_MARKERS,
    }


def _draw_value_lines(
    panel: Axes, arms: Sequence[object], arm_values: FloatArray, choices: IntArray
) -> list[Line2D]:
    """Each arm's line has a dot where that arm was chosen. Returns legend handles."""
    trials = np.arange(1, len(choices) + 1)
    choice_style = _get_choice_style(len(choices))
    handles = []
    for arm, label in enumerate(arms):
        color = get_series_color(arm)
        handles += panel.plot(
            trials,
            arm_values[:, arm],
            color=color,
            label=format_label(label, 20),
            linestyle=get_series_line_style(arm),
            linewidth=1.1,
        )
        is_chosen = choices == arm
        panel.plot(trials[is_chosen], arm_values[is_chosen, arm], color=color, **choice_style)
    return [*handles, Line2D([], [], color=GRAY, label="chosen", **choice_style)]


def _draw_choice_raster(panel: Axes, arm_count: int, choices: IntArray) -> None:
    style: Style = _get_choice_style(len(choices)) | {"marker": "|", "markersize": 8}
    for arm in range(arm_count):
        trials = 1 + np.flatnonzero(choices == arm)
        panel.plot(trials, np.full(len(trials), arm), color=get_series_color(arm), **style)


def _draw_value_heatmap(
    panel: Axes, arm_values: FloatArray, choices: IntArray, value_name: str
) -> list[Line2D]:
    """A row per arm, with a dot on each choice. Returns legend handles."""
    trial_count, arm_count = arm_values.shape
    extent = 0.5, trial_count + 0.5, arm_count - 0.5, -0.5
    image = panel.imshow(
        arm_values.T, "Blues", aspect="auto", extent=extent, interpolation="nearest"
    )
    panel.figure.colorbar(image, label=value_name, pad=0.01)
    has_choice = choices != MISSED_TRIAL
    return panel.plot(
        1 + np.flatnonzero(has_choice),
        choices[has_choice],
        label="chosen",
        color=ORANGE,
        markeredgecolor="black",
        markeredgewidth=0.3,
        **_get_choice_style(trial_count),
    )
