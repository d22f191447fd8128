"""The summary of a `Comparison`. The report and the plots share its wording."""

import math

from tabrl.experiments.problem_summary import ProblemSummary
from tabrl.experiments.ranking import RankingEntry
from tabrl.experiments.results import REPORT_FILE_NAME, Comparison
from tabrl.experiments.seed_statistics import MIN_SEED_COUNT, SIGNIFICANCE_LEVEL
from tabrl.model.objective import Objective
from tabrl.views.text.formatting import format_count
from tabrl.views.text.summary import Block, Column, Paragraph, Summary, SummaryOptions, Table
from tabrl.views.text.tables import build_frame_table

AVERAGE_NAMES = {"iqm": "interquartile mean", "mean": "mean"}
_MAX_LISTED_TIES = 5
# Why a seed has the worst possible score, by metric.
_INFINITE_SCORE_CAUSES = {
    "return": "no episode ended",
    "steps_to_share": "that share was never reached",
}
_DEFAULT_INFINITE_SCORE_CAUSE = "the policy's loss is unbounded"


def summarize_comparison(comparison: Comparison, options: SummaryOptions) -> Summary:
    blocks: list[Block] = []
    for problem in comparison.problems:
        heading = f"{problem.label}: {describe_runs(comparison, problem)}"
        blocks.append(Paragraph(heading, describe_ranking_metric(comparison, problem)))
        blocks.append(build_ranking_table(comparison, problem))
        blocks.append(Paragraph(*describe_ranking(comparison, problem)))
    if options.show_all_rows and comparison.is_tuned:
        columns = "problem", "agent", "variant", "score", "low", "high"
        blocks.append(build_frame_table(comparison.tuning_frame().select(columns)))
    if comparison.folder is not None:
        new_runs = format_count(comparison.new_runs, "new run")
        report_path = comparison.folder / REPORT_FILE_NAME
        blocks.append(Paragraph(f"After {new_runs}, the report is {report_path}"))
    return Summary(blocks)


def describe_metric(problem: ProblemSummary, metric: str | None = None) -> str:
    """The name of `metric` in words. By default, that of the metric that ranks the agents."""
    return_name = "cost" if problem.minimize else "return"
    value_name = "cost" if problem.minimize else "value"
    evaluation = "sampled" if problem.share is None else "exact"
    descriptions = {
        "policy_value": f"{evaluation} {value_name} of the policy",
        "return": f"{return_name} per episode",
        "regret": "cumulative regret",
        "rms_error": "RMS error of the values",
        "reward": "reward per pull",
        "best_share": "share of pulls on a best arm",
        "steps_to_share": f"steps to {problem.share or 0:.4g} of the optimum",
    }
    return descriptions[metric or problem.metric]


def describe_runs(comparison: Comparison, problem: ProblemSummary) -> str:
    """Such as "32 seeds of 5,000 steps, discount 0.9"."""
    seeds = format_count(comparison.seeds, "seed")
    length = problem.options[f"{problem.time_unit}s"]
    if problem.kind == "bandit":
        return f"{seeds} of {format_count(length, 'pull')}"
    discount = problem.options["discount"]
    text = f"{seeds} of {format_count(length, problem.time_unit)}, discount {discount:.10g}"
    return f"{text}, live" if problem.kind == "live" else text


def describe_ranking_metric(comparison: Comparison, problem: ProblemSummary) -> str:
    direction = "higher" if problem.get_objective() is Objective.MAXIMIZE else "lower"
    sentences = [f"Ranked by {describe_metric(problem)}; {direction} is better."]
    runs = comparison.get_final_curves(problem)[comparison.agents[0]]
    has_optimum = problem.metric == "policy_value" and "optimal_value" in runs.columns
    if has_optimum and (optimum := runs["optimal_value"][-1]) is not None:
        sentences.append(f"The optimum is {optimum:.6g}.")
    if problem.baselines:
        _, baseline = problem.baselines[-1]
        sentences.append(f"Shares count from the uniform policy's value, {baseline:.6g}.")
    return " ".join(sentences)


def build_ranking_table(comparison: Comparison, problem: ProblemSummary) -> Table:
    ranking = comparison.get_ranking(problem)
    seed_count = comparison.seeds
    other_average = "mean" if problem.average == "iqm" else "iqm"
    numeric_cells = {
        AVERAGE_NAMES[problem.average]: [_format_score(entry.score) for entry in ranking],
        "95% interval": [_format_score_interval(entry, seed_count) for entry in ranking],
        AVERAGE_NAMES[other_average]: [
            _format_score(getattr(entry, other_average)) for entry in ranking
        ],
    }
    if problem.share is not None:
        steps_header = f"median steps to {100 * problem.share:g}%"
        numeric_cells[steps_header] = [_format_steps(entry.steps_to_share) for entry in ranking]
        numeric_cells["reached"] = [f"{entry.reached:.0%}" for entry in ranking]
    return Table(
        [
            Column("rank", [str(entry.rank) for entry in ranking]),
            Column("agent", [entry.agent for entry in ranking]),
            *(Column(header, cells, is_numeric=True) for header, cells in numeric_cells.items()),
        ]
    )


def _format_score(score: float) -> str:
    if math.isnan(score):
        return "undefined"
    return f"{score:z.7g}" if abs(score) >= 1e4 else f"{score:z.5g}"


def _format_score_interval(entry: RankingEntry, seed_count: int) -> str:
    if seed_count < MIN_SEED_COUNT:
        return f"needs {MIN_SEED_COUNT} seeds"
    return f"{_format_score(entry.low)} to {_format_score(entry.high)}"


def _format_steps(steps: float | None) -> str:
    return "never" if steps is None or math.isinf(steps) else f"{steps:,.0f}"


def describe_ranking(comparison: Comparison, problem: ProblemSummary) -> list[str]:
    """Sentences that say what the ranking supports, and what qualifies it."""
    ranking = comparison.get_ranking(problem)
    return [
        *_describe_significance(ranking, comparison.seeds),
        *_describe_outlier_seeds(ranking, problem),
        *_describe_tied_grids(comparison, problem),
        *comparison.describe_truncations(problem),
        *_describe_selected_variants(comparison, ranking),
    ]


def _describe_significance(ranking: list[RankingEntry], seed_count: int) -> list[str]:
    sentences = []
    for index, entry in enumerate(ranking):
        tied_agents = [
            lower.agent for lower in ranking[index + 1 :] if lower.agent in entry.tied_with
        ]
        if len(tied_agents) > _MAX_LISTED_TIES:
            tied_agents = [f"{len(tied_agents)} of those below it"]
        if tied_agents:
            sentences.append(f"{entry.agent} cannot be told apart from {', '.join(tied_agents)}.")
    if len(ranking) > 1 and not sentences:
        return ["Each agent is significantly better than those below it."]

    # The signed-rank test's smallest two-sided p-value, after Holm's correction.
    test_count = math.comb(len(ranking), 2)
    min_p_value = test_count * 2.0 ** (1 - seed_count)
    if min_p_value > SIGNIFICANCE_LEVEL:
        return [f"With {format_count(seed_count, 'seed')}, no difference can be significant."]
    return sentences


def _describe_outlier_seeds(ranking: list[RankingEntry], problem: ProblemSummary) -> list[str]:
    sentences = []
    to_maximized = problem.get_objective().to_maximized
    best_by_mean = max(ranking, key=lambda entry: to_maximized(entry.mean))
    if best_by_mean.rank > 1:
        sentences.append(
            f"By the mean, which includes the worst seeds, {best_by_mean.agent} ranks first."
        )
    failed_agents = [entry.agent for entry in ranking if to_maximized(entry.score) == -math.inf]
    if failed_agents:
        cause = _INFINITE_SCORE_CAUSES.get(problem.metric, _DEFAULT_INFINITE_SCORE_CAUSE)
        sentences.append(f"In many seeds of {', '.join(failed_agents)}, {cause}.")
    return sentences


def _describe_tied_grids(comparison: Comparison, problem: ProblemSummary) -> list[str]:
    if not comparison.is_tuned:
        return []
    grids = comparison.tuning_frame().filter(problem=problem.label).partition_by("agent")
    return [
        f"Every grid point of {grid['agent'][0]} has the same score, so the selection is arbitrary."
        for grid in grids
        if grid["score"].n_unique() == 1
    ]


def _describe_selected_variants(comparison: Comparison, ranking: list[RankingEntry]) -> list[str]:
    selection = ""
    if comparison.is_tuned:
        selection = f", selected on {format_count(comparison.tuning_seeds, 'other seed')}"
    return [
        f"{entry.agent} ran with {entry.variant}{selection}."
        for entry in ranking
        if entry.variant is not None
    ]
