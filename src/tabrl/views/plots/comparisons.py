"""Plots of a `Comparison`: its learning curves and its ranking."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tabrl.experiments.problem_summary import ProblemSummary
from tabrl.experiments.ranking import RankingEntry
from tabrl.experiments.results import Comparison
from tabrl.experiments.scores import compute_scores, pivot_by_seed
from tabrl.experiments.seed_statistics import (
    MIN_SEED_COUNT,
    compute_bootstrap_interval,
    compute_trimmed_mean,
)
from tabrl.runtime.arrays import FloatArray
from tabrl.views import figures
from tabrl.views.curves import Band, draw_bands, is_infinity_marker
from tabrl.views.plots.color_scales import compute_finite_range
from tabrl.views.plots.curves import select_recorded_metrics
from tabrl.views.plots.labels import (
    capitalize_first,
    format_compact_number,
    format_distinct_labels,
    format_label,
)
from tabrl.views.plots.style import CHARACTER_WIDTH, GRAY, get_series_color
from tabrl.views.text.experiments import AVERAGE_NAMES, describe_metric

MAX_PLOTTED_PROBLEMS = 12
_MAX_PLOTTED_SEEDS = 200
_OPTIMUM_LABEL = "optimum"
# In inches.
_LEGEND_ROW_HEIGHT = 0.22
_LEGEND_HANDLE_WIDTH = 0.8
_LEGEND_CHARACTER_WIDTH = 0.08


def plot_comparison_curves(comparison: Comparison, problem: str | None = None) -> Figure:
    """Up to two metrics for the problem labelled `problem`, or by default for each problem."""
    problems = comparison.select_problems(problem)[:MAX_PLOTTED_PROBLEMS]
    contents = [
        (summary, metric) for summary in problems for metric in _select_metrics(comparison, summary)
    ]
    figure, panels = figures.panels(len(contents), width=4.6, height=3.4, max_columns=2)
    for panel, (summary, metric) in zip(panels, contents, strict=True):
        _draw_metric_curves(panel, comparison, summary, metric)
        panel.set_title(format_label(summary.label) if len(problems) > 1 else "", size="medium")
    _add_agent_legend(figure, panels, comparison.agents)
    _set_comparison_title(figure, comparison, problems, "with a 95% band")
    return figure


def _select_metrics(comparison: Comparison, problem: ProblemSummary) -> list[str]:
    """The usual two for this kind of problem. The ranking's metric replaces the second."""
    runs = comparison.get_final_curves(problem)[comparison.agents[0]]
    has_optimum = problem.share is not None
    if problem.kind == "bandit":
        primary, secondary = "regret", "best_share"
    else:
        primary = "policy_value" if has_optimum else "rms_error"
        secondary = "return"
    if problem.metric not in (primary, "steps_to_share", "policy_value"):
        secondary = problem.metric
    if has_optimum and secondary == "return" and not runs["return"].count():
        secondary = "rms_error"
    return select_recorded_metrics(runs, [primary, secondary])


def _draw_metric_curves(
    panel: Axes, comparison: Comparison, problem: ProblemSummary, metric: str
) -> None:
    runs_by_agent = comparison.get_final_curves(problem)
    bands = {
        agent: _compute_bootstrap_band(runs, problem, metric)
        for agent, runs in runs_by_agent.items()
    }
    if metric == "policy_value":
        first_agent = comparison.agents[0]
        optimum = np.median(pivot_by_seed(runs_by_agent[first_agent], "optimal_value"), axis=0)
        panel.step(
            bands[first_agent].x,
            optimum,
            ":",
            where="pre",
            color=GRAY,
            linewidth=1,
            label=_OPTIMUM_LABEL,
            zorder=1,
        )
    draw_bands(panel, bands)
    unit = "Pulls" if problem.kind == "bandit" else f"{problem.time_unit.capitalize()}s"
    panel.set(xlabel=unit, ylabel=format_metric_label(problem, metric), xlim=(0, None))


def _compute_bootstrap_band(runs: pl.DataFrame, problem: ProblemSummary, metric: str) -> Band:
    """The problem's average over seeds, in which a missing value counts as the worst possible."""
    if metric == "return":  # A seed's latest return holds until it finishes another episode.
        runs = runs.with_columns(pl.col("return").forward_fill().over("seed"))
    samples = pivot_by_seed(runs, metric)
    is_missing = np.isnan(samples)
    samples = np.where(is_missing, problem.get_objective(metric).to_user(-np.inf), samples)
    center = low = high = compute_trimmed_mean(samples, problem.trim_proportion)
    if len(samples) >= MIN_SEED_COUNT:
        low, high = compute_bootstrap_interval(samples, problem.trim_proportion)
    if metric == "return":  # The curve starts once every seed has finished an episode.
        center, low, high = np.where(is_missing.any(axis=0), np.nan, [center, low, high])
    return Band(pivot_by_seed(runs, problem.time_unit)[0], center, low, high)


def _add_agent_legend(figure: Figure, panels: list[Axes], agents: list[str]) -> None:
    """The agents come first, in as many columns as fit, and the figure grows to hold the rows."""
    labels = [*format_distinct_labels(agents, 40).values(), _OPTIMUM_LABEL]
    entry_width = _LEGEND_HANDLE_WIDTH + _LEGEND_CHARACTER_WIDTH * max(map(len, labels))
    column_count = max(1, int(figure.get_figwidth() / entry_width))
    lines = [line for panel in panels for line in panel.lines]
    lines.sort(key=lambda line: line.get_label() == _OPTIMUM_LABEL or is_infinity_marker(line))
    figures.add_legend(figure, lines, column_count)
    row_count = 1 + len(agents) // column_count
    figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_HEIGHT * row_count)


def plot_ranking(comparison: Comparison, problem: str | None = None) -> Figure:
    """A row per agent, with each seed's score and their average, for `problem` or for each."""
    problems = comparison.select_problems(problem)[:MAX_PLOTTED_PROBLEMS]
    agent_labels = format_distinct_labels(comparison.agents, 32)
    figure, panels = figures.panels(
        len(problems),
        width=4.6 + CHARACTER_WIDTH * max(map(len, agent_labels.values())),
        height=1.5 + 0.4 * len(comparison.agents),
        max_columns=2,
    )
    for panel, summary in zip(panels, problems, strict=True):
        _draw_ranking(panel, comparison, summary, agent_labels)
        panel.set_title(format_label(summary.label) if len(problems) > 1 else "", size="medium")
    _set_comparison_title(figure, comparison, problems, "and its 95% interval")
    return figure


def _draw_ranking(
    panel: Axes, comparison: Comparison, problem: ProblemSummary, agent_labels: dict[str, str]
) -> None:
    ranking = comparison.get_ranking(problem)
    seed_scores = {
        agent: problem.get_objective().to_user(compute_scores(runs, problem)[:_MAX_PLOTTED_SEEDS])
        for agent, runs in comparison.get_final_curves(problem).items()
    }
    averages = np.array([entry.score for entry in ranking])
    lowest, highest = compute_finite_range([averages, *seed_scores.values()])
    margin = 0.06 * (highest - lowest or abs(highest) or 1.0)
    limits = lowest - margin, highest + margin
    for row, entry in enumerate(ranking):
        color = get_series_color(comparison.agents.index(entry.agent))
        _draw_ranking_row(panel, row, entry, seed_scores[entry.agent], limits, color)

    row_labels = [f"{entry.rank}. {agent_labels[entry.agent]}" for entry in ranking]
    panel.set_yticks(range(len(ranking)), row_labels)
    panel.set(ylim=(len(ranking) - 0.5, -0.5), xlabel=format_metric_label(problem))
    panel.locator_params(axis="x", nbins=5)


def _draw_ranking_row(
    panel: Axes,
    row: int,
    entry: RankingEntry,
    seed_scores: FloatArray,
    limits: tuple[float, float],
    color: str,
) -> None:
    """Infinite scores and bounds are drawn at `limits`."""
    jitter = np.linspace(-0.28, 0.28, len(seed_scores) + 2)[1:-1]
    panel.scatter(seed_scores.clip(*limits), row + jitter, s=8, c=color, alpha=0.4, linewidths=0)
    if len(seed_scores) >= MIN_SEED_COUNT:
        interval = np.clip(entry.interval, *limits)
        panel.plot(interval, [row, row], color="black", linewidth=1.5)
        panel.plot(interval[0], row, "<" if np.isinf(entry.low) else "|", color="black")
        panel.plot(interval[1], row, ">" if np.isinf(entry.high) else "|", color="black")
    position = np.clip(entry.score, *limits)
    panel.plot(position, row, "D", color=color, markeredgecolor="black", clip_on=False)
    if np.isinf(entry.score):
        panel.annotate(format_compact_number(entry.score), (position, row - 0.2), ha="center")


def format_metric_label(problem: ProblemSummary, metric: str | None = None) -> str:
    return capitalize_first(describe_metric(problem, metric))


def describe_averages(problems: Iterable[ProblemSummary]) -> str:
    """Such as "mean", or "interquartile mean or mean" if the problems differ."""
    return " or ".join(dict.fromkeys(AVERAGE_NAMES[problem.average] for problem in problems))


def _set_comparison_title(
    figure: Figure,
    comparison: Comparison,
    problems: Sequence[ProblemSummary],
    interval_description: str,
) -> None:
    seed_count = comparison.seeds
    title = "one seed"
    if seed_count > 1:
        title = f"{describe_averages(problems)} of {seed_count:,} seeds"
    if seed_count >= MIN_SEED_COUNT:
        title += f", {interval_description}"

    if len(problems) == 1:
        title = f"{format_label(problems[0].label)}: {title}"
    elif len(problems) < len(comparison.problems):
        title = f"The first {len(problems)} of {len(comparison.problems)} problems: {title}"
    else:
        title = title.capitalize()
    figure.suptitle(title, size="medium", wrap=True)
