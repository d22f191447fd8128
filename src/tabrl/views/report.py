"""Render a comparison as one self-contained HTML page."""

import base64
import io
from typing import Any, NamedTuple

import jinja2
import matplotlib
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from tabrl.experiments.problem_summary import ProblemSummary
from tabrl.experiments.ranking import RankingEntry
from tabrl.experiments.results import Comparison
from tabrl.experiments.scores import pivot_by_seed
from tabrl.views import figures
from tabrl.views.escaping import escape_controls
from tabrl.views.json_output import Record, encode_numbers
from tabrl.views.plots.comparisons import plot_comparison_curves
from tabrl.views.plots.tuning import plot_tuning
from tabrl.views.text.experiments import (
    build_ranking_table,
    describe_metric,
    describe_ranking,
    describe_ranking_metric,
    describe_runs,
)

_PALETTE_SIZE = 64


class _Section(NamedTuple):
    """What the template shows of one problem."""

    label: str
    description: str
    header: list[str]
    rows: list[tuple[str, ...]]
    conclusions: list[str]
    image_urls: dict[str, str]  # by title
    replay: Record | None
    config: dict[str, Any]
    ranking: list[RankingEntry]


def render_report(comparison: Comparison) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("tabrl.views", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["escape_controls"] = escape_controls
    colormap = matplotlib.colormaps["viridis"].resampled(_PALETTE_SIZE)
    return templates.get_template("report.html").render(
        sections=[_build_section(comparison, problem) for problem in comparison.problems],
        rerun_command=comparison.rerun,
        seed=comparison.seed,
        versions=comparison.to_frame()["versions"].unique().sort(),
        palette=[to_hex(color) for color in colormap(range(_PALETTE_SIZE))],
    )


def _build_section(comparison: Comparison, problem: ProblemSummary) -> _Section:
    columns = build_ranking_table(comparison, problem).columns
    figures_by_title = {"Learning curves": plot_comparison_curves(comparison, problem.label)}
    if comparison.is_tuned and problem.label in comparison.tuning_frame()["problem"]:
        figures_by_title["Hyperparameter grids"] = plot_tuning(comparison, problem.label)
    runs_description = describe_runs(comparison, problem)
    return _Section(
        label=problem.label,
        description=f"{runs_description}. {describe_ranking_metric(comparison, problem)}",
        header=[column.header for column in columns],
        rows=list(zip(*(column.cells for column in columns), strict=True)),
        conclusions=describe_ranking(comparison, problem),
        image_urls={title: _encode_data_url(figure) for title, figure in figures_by_title.items()},
        replay=_build_replay(comparison, problem),
        config=problem.options,
        ranking=comparison.get_ranking(problem),
    )


def _encode_data_url(figure: Figure) -> str:
    """An SVG for an `img` element, in which no script can run, unlike in an inline one."""
    buffer = io.BytesIO()
    # With a fixed salt and no date, the same results give the same page.
    with matplotlib.rc_context({"svg.hashsalt": "tabrl"}):
        figures.finish(figure).savefig(buffer, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _build_replay(comparison: Comparison, problem: ProblemSummary) -> Record | None:
    """The input of templates/replay.js: each agent's first seed, checkpoint by checkpoint."""
    stored_replay = comparison.replays.get(problem.label)
    if stored_replay is None:
        return None
    has_optimum = problem.share is not None
    metric = "policy_value" if has_optimum else "rms_error"
    runs_by_agent = comparison.get_final_curves(problem)
    agents = [
        {
            "label": escape_controls(agent),
            **stored_replay["agents"][agent],
            "steps": pivot_by_seed(runs, "step")[0].tolist(),
            "scores": encode_numbers(pivot_by_seed(runs, metric)[0]),
        }
        for agent, runs in runs_by_agent.items()
    ]
    checkpoints = pivot_by_seed(runs_by_agent[comparison.agents[-1]], problem.time_unit)[0]
    return {
        "eras": stored_replay["eras"],
        "agents": agents,
        "checkpointLabels": [f"After {count:,.0f} {problem.time_unit}s" for count in checkpoints],
        "metricName": describe_metric(problem, metric),
        "referenceTitle": "Optimum" if has_optimum else "True values",
    }
