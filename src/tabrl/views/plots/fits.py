"""Plots of fitted choice models, and of parameter and model recovery."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tabrl.fitting.recovery import Recovery
from tabrl.fitting.results import Fit, Fits
from tabrl.runtime.arrays import FloatArray
from tabrl.views import figures
from tabrl.views.plots.axes import set_integer_ticks, set_label_ticks, show_message
from tabrl.views.plots.color_scales import choose_text_colors
from tabrl.views.plots.labels import format_compact_number, format_label
from tabrl.views.plots.style import BLUE, GRAY, MAX_VECTOR_MARKERS, ORANGE, SKY_BLUE

_MAX_LABELED_SUBJECTS = 25
_MAX_PARAMETER_COLUMNS = 4
_MAX_FULL_SIZE_ESTIMATES = 100
_MAX_FULL_SIZE_RECOVERY_MARKERS = 200
_MAX_LINEAR_SCALE_RATIO = 20  # of the maximum to the median


def plot_fitted_parameters(fits: Fits, model: str | None = None) -> Figure:
    """Each subject's estimate of each free parameter of `model`, which by default is the best."""
    model_fits = fits.select_fits(model)
    parameter_names = list(model_fits[0].errors)
    if not parameter_names:
        return _plot_no_free_parameters()
    subject_count = len(model_fits)
    has_labels = subject_count <= _MAX_LABELED_SUBJECTS
    height = 1.3 + 0.2 * subject_count if has_labels else 3.0
    figure, panels = _create_parameter_figure(len(parameter_names), height, sharey=True)

    handles = []
    for panel, name in zip(panels, parameter_names, strict=True):
        rows = model_fits
        if not has_labels:
            rows = sorted(model_fits, key=lambda fit: fit.parameters[name], reverse=True)
        handles += _draw_parameter_estimates(panel, rows, name)
        subplot = panel.get_subplotspec()
        if subplot is not None and subplot.is_first_col():
            panel.set(ylabel="Subject" if has_labels else "Subjects, in order of estimate")

    if has_labels:
        subjects = ["pooled" if fit.subject is None else fit.subject for fit in model_fits]
        set_label_ticks(panels[0].yaxis, subjects, max_count=_MAX_LABELED_SUBJECTS)
    else:
        panels[0].set(yticks=[])
    margin = 0.5 + 0.02 * subject_count
    panels[0].set_ylim(subject_count - 1 + margin, -margin)
    figures.add_legend(figure, handles, column_count=3 if len(parameter_names) > 1 else 2)
    figures.set_title(figure, model_fits[0].model, "fitted parameters")
    return figure


def _draw_parameter_estimates(panel: Axes, fits: list[Fit], name: str) -> list[Line2D]:
    """A row for each of `fits`, with its estimate of `name`. Returns legend handles."""
    estimates = np.array([fit.parameters[name] for fit in fits])
    standard_errors = np.array([fit.errors[name] for fit in fits])
    is_unidentified = np.array([name in fit.unidentified for fit in fits])
    is_at_bound = np.array([name in fit.at_bound for fit in fits]) & ~is_unidentified
    marker_size = 5 if len(fits) <= _MAX_FULL_SIZE_ESTIMATES else 2.5
    handles = []
    for label, is_included, marker, color in (
        ("estimate ± standard error", ~is_at_bound & ~is_unidentified, "o", BLUE),
        ("at a bound", is_at_bound, "s", ORANGE),
        ("unidentified", is_unidentified, "x", GRAY),
    ):
        rows = np.flatnonzero(is_included)
        if len(rows):
            handles += panel.plot(
                estimates[rows], rows, marker, color=color, markersize=marker_size, label=label
            )
    panel.set(xlabel=name, xscale=_choose_axis_scale(estimates))
    _draw_error_bars(panel, estimates, standard_errors, line_width=marker_size / 4)
    return handles


def _draw_error_bars(
    panel: Axes, estimates: FloatArray, standard_errors: FloatArray, line_width: float
) -> None:
    """The axis grows only for bars that are shorter than the range of the estimates."""
    left, right = panel.get_xlim()
    if panel.get_xscale() == "linear":
        is_short = standard_errors <= (np.ptp(estimates) or np.inf)
        left = (estimates - 1.1 * standard_errors).min(where=is_short, initial=left)
        right = (estimates + 1.1 * standard_errors).max(where=is_short, initial=right)
        panel.locator_params(axis="x", nbins=4)
    panel.hlines(
        np.arange(len(estimates)),
        np.maximum(estimates - standard_errors, left),
        estimates + standard_errors,
        color=SKY_BLUE,
        linewidth=line_width,
        zorder=1,
    )
    panel.set_xlim(left, right)


def plot_model_comparison(fits: Fits) -> Figure:
    """A bar chart over the models for each criterion."""
    table = fits.comparison()
    criteria = {"BIC above the best": table["bic"] - table["bic"].min()}
    if "held_out_nll" in table.columns:
        held_out_nll = table["held_out_nll"]
        criteria["Held-out NLL above the best"] = held_out_nll - held_out_nll.min()
    if fits.fits[0].subject is not None:
        criteria["Subjects best fitted, by BIC"] = table["best_for"]

    model_count = len(table)
    figure, panels = figures.panels(
        len(criteria), width=3.2 + 2 / len(criteria), height=1.3 + 0.4 * model_count, sharey=True
    )
    for panel, (title, scores) in zip(panels, criteria.items(), strict=True):
        bars = panel.barh(range(model_count), scores, height=0.6, color=BLUE)
        panel.bar_label(bars, [format_compact_number(score) for score in scores], padding=3)
        panel.set(xlabel=title, xlim=(0, 1.25 * max(*scores, 1)))  # with room for the labels
        set_integer_ticks(panel.xaxis)
    models = table["model"].to_list()
    set_label_ticks(panels[0].yaxis, models, max_count=model_count, max_length=40)
    panels[0].invert_yaxis()
    figures.set_title(figure, fits.choices.name, "models compared")
    return figure


def plot_parameter_recovery(recovery: Recovery) -> Figure:
    """The fitted value against the true one, for each free parameter of each model."""
    if recovery.parameters.is_empty():
        return _plot_no_free_parameters()
    correlations = recovery.correlations().select("model", "parameter", "correlation").rows()
    figure, panels = _create_parameter_figure(len(correlations), height=3.2)
    for panel, (model, name, correlation) in zip(panels, correlations, strict=True):
        subjects = recovery.parameters.filter(model=model, parameter=name)
        handles = _draw_recovery(panel, subjects["true"].to_numpy(), subjects["fitted"].to_numpy())
        panel.set(xlabel=f"True {name}", ylabel="Fitted")
        subtitle = ""
        if correlation is not None:
            subtitle = f"Spearman ρ = {format_compact_number(correlation, digits=2)}"
        panel.set_title(f"{format_label(model, 32)}\n{subtitle}", size="medium")
    figures.add_legend(figure, handles)
    figures.set_title(figure, "", "recovery of parameters")
    return figure


def _draw_recovery(panel: Axes, true_values: FloatArray, fitted_values: FloatArray) -> list[Line2D]:
    """A scatter plot and the identity line. Returns legend handles."""
    panel.plot(
        true_values,
        fitted_values,
        "o",
        color=BLUE,
        alpha=0.7,
        markersize=4 if len(true_values) <= _MAX_FULL_SIZE_RECOVERY_MARKERS else 2,
        markeredgewidth=0,
        rasterized=len(true_values) > MAX_VECTOR_MARKERS,
    )
    panel.set(yscale=_choose_axis_scale(np.append(true_values, fitted_values)))
    panel.locator_params(axis="x", nbins=4)
    identity = np.linspace(true_values.min(), true_values.max())  # It is a curve on a log scale.
    return panel.plot(identity, identity, ":", color="black", label="fitted = true")


def plot_model_recovery(recovery: Recovery) -> Figure:
    """The confusion matrix of generating models and best-fitting models."""
    models = recovery.models["generated_by"].unique(maintain_order=True).to_list()
    shares = np.zeros((len(models), len(models)))
    for generating_model, best_model, share in recovery.models.rows():
        shares[models.index(generating_model), models.index(best_model)] = share

    matrix_side = 0.7 * len(models)
    figure, (panel,) = figures.panels(1, width=4.4 + matrix_side, height=2.8 + matrix_side)
    image = panel.imshow(shares, "Blues", vmin=0, vmax=1)
    text_colors = choose_text_colors(np.asarray(image.to_rgba(shares)))
    for (row, column), share in np.ndenumerate(shares):
        color = text_colors[row, column]
        panel.text(column, row, f"{share:.0%}", ha="center", va="center", color=color)
    figure.colorbar(image, label="Share of subjects", format=lambda share, _: f"{share:.0%}")
    labels = [format_label(model, 32) for model in models]
    panel.set_xticks(range(len(labels)), labels, rotation=30, ha="right", rotation_mode="anchor")
    panel.set_yticks(range(len(labels)), labels)
    panel.set(xlabel="Best model, by BIC", ylabel="Generated by")
    figures.set_title(figure, "", "recovery of models")
    return figure


def _create_parameter_figure(
    parameter_count: int, height: float, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """A panel per parameter, in rows of about equal length."""
    row_count = math.ceil(parameter_count / _MAX_PARAMETER_COLUMNS)
    return figures.panels(
        parameter_count,
        width=3.1 if parameter_count > 1 else 5.5,
        height=height + 0.6 / row_count,
        max_columns=math.ceil(parameter_count / row_count),
        sharey=sharey,
    )


def _choose_axis_scale(values: FloatArray) -> str:
    """Logarithmic if a few large values would compress the rest."""
    has_outliers = values.max() > _MAX_LINEAR_SCALE_RATIO * np.median(values)
    return "log" if values.min() > 0 and has_outliers else "linear"


def _plot_no_free_parameters() -> Figure:
    figure, (panel,) = figures.panels(1, height=1)
    panel.set_axis_off()
    show_message(panel, "Every parameter is fixed")
    return figure
