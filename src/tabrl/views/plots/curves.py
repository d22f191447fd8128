"""The learning curves of a `Run` or a `BanditRun`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from tabrl.views import figures
from tabrl.views.curves import compute_mean_band, draw_curves, is_infinity_marker
from tabrl.views.plots.axes import show_message
from tabrl.views.plots.labels import strip_arguments
from tabrl.views.plots.style import GRAY

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tabrl.bandits.results import BanditRun
    from tabrl.learning.results import Run

_COST_AXIS_LABELS = {"return": "Cost per episode", "policy_value": "Exact cost of the policy"}


def plot_learning_curves(run: Run) -> Figure:
    frame = run.to_frame()
    candidates = ["return", "rms_error"] if run.is_passive else ["return", "policy_value", "regret"]
    metrics = select_recorded_metrics(frame, candidates)
    is_cost = run.mdp is not None and run.mdp.minimize
    figure, panels = figures.panels(len(metrics), width=4.2 if len(metrics) > 1 else 6)
    handles = []
    for panel, metric in zip(panels, metrics, strict=True):
        if metric == "policy_value" and np.isfinite(optimum := run.optimal_value or 0.0):
            label = "optimum at the end" if run.has_changed else "optimum"
            handles.append(panel.axhline(optimum, color=GRAY, linestyle=":", label=label))
        draw_curves(panel, {"": frame}, "episode" if run.episodes else "step", metric)
        if is_cost and metric in _COST_AXIS_LABELS:
            panel.set(ylabel=_COST_AXIS_LABELS[metric])
        if not frame[metric].count():
            show_message(panel, "No episode ended")
        handles += [line for line in panel.lines if is_infinity_marker(line)]
    figures.add_legend(figure, handles)
    aggregation = f"median and quartiles of {run.seeds:,} seeds" if run.seeds > 1 else "one seed"
    figures.set_title(figure, strip_arguments(run.agent), aggregation)
    return figure


def plot_bandit_curves(run: BanditRun) -> Figure:
    frames = {run.agent: run.to_frame()}
    metrics = "regret", "reward", "best_share"
    figure, panels = figures.panels(len(metrics), width=4.2)
    for panel, metric in zip(panels, metrics, strict=True):
        draw_curves(panel, frames, "step", metric, compute_band=compute_mean_band)
        panel.set(xlabel="Pulls")
    panels[metrics.index("best_share")].set_ylim(-0.02, 1.02)
    aggregation = "one seed"
    if run.seeds > 1:
        aggregation = f"mean of {run.seeds:,} seeds, with a 95% interval"
    figures.set_title(figure, format_bandit_name(run), aggregation)
    return figure


def format_bandit_name(run: BanditRun) -> str:
    return f"{strip_arguments(run.agent)} on {strip_arguments(run.problem)}"


def select_recorded_metrics(frame: pl.DataFrame, metrics: list[str]) -> list[str]:
    """Those of `metrics` that have values in `frame`, or ["return"] if none has."""
    recorded = [metric for metric in metrics if metric in frame.columns and frame[metric].count()]
    return recorded or ["return"]
