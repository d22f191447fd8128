"""Rank the agents on one problem by their scores."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tabrl.experiments.problem_summary import ProblemSummary
from tabrl.experiments.scores import compute_scores, compute_steps_to_share
from tabrl.experiments.seed_statistics import (
    TRIM_BY_AVERAGE,
    argsort_by_score,
    compute_bootstrap_interval,
    compute_significance_matrix,
    compute_trimmed_mean,
)
from tabrl.runtime.arrays import FloatArray
from tabrl.utils.statistics import Interval


class RankingEntry(NamedTuple):
    """The result of one agent on one problem, over the final seeds.

    Attributes
    ----------
    problem : str
        The label of the problem.
    rank : int
        One more than the number of agents that are significantly better.
    agent : str
        The label of the agent.
    metric : str
        The metric that `score`, `iqm` and `mean` are averages of.
    score : float
        `iqm` or `mean`, whichever this problem is ranked by.
    low, high : float
        The bounds of `interval`. They are infinite with fewer than five seeds.
    iqm : float
        The interquartile mean over seeds.
    mean : float
        The mean over seeds.
    tied_with : list of str
        The agents whose scores do not differ significantly from this one's.
    steps_to_share : float or None
        The median number of steps to reach `share` of the optimum. It is infinite if fewer than
        half of the seeds reach it, and None if the optimum is unknown.
    reached : float or None
        The fraction of seeds that reach `share` of the optimum.
    variant : str or None
        The selected point of the agent's grid, if it has one.
    settings : str
        The spec of the agent, with all of its hyperparameters.
    """

    problem: str
    rank: int
    agent: str
    metric: str
    score: float
    low: float
    high: float
    iqm: float
    mean: float
    tied_with: list[str]
    steps_to_share: float | None
    reached: float | None
    variant: str | None
    settings: str

    @property
    def interval(self) -> Interval[float]:
        """The 95% bootstrap interval of `score`."""
        return Interval(self.low, self.high)

    def to_dict(self) -> dict[str, Any]:
        """The attributes by name: a row of `ranking_frame`, and of the command's JSON."""
        return self._asdict()


class ScoreSummary(NamedTuple):
    """Averages of the scores over seeds, in the user's sign."""

    score: float  # `iqm` or `mean`
    interval: Interval[float]  # of `score`
    iqm: float
    mean: float


def summarize_scores(scores: FloatArray, problem: ProblemSummary) -> ScoreSummary:
    values = problem.get_objective().to_user(scores)
    averages = {
        name: float(compute_trimmed_mean(values, trim)) for name, trim in TRIM_BY_AVERAGE.items()
    }
    low, high = compute_bootstrap_interval(values, problem.trim_proportion)
    return ScoreSummary(
        score=averages[problem.average],
        interval=Interval(float(low), float(high)),
        iqm=averages["iqm"],
        mean=averages["mean"],
    )


def rank_agents(
    problem: ProblemSummary, curves_by_agent: Mapping[str, pl.DataFrame]
) -> list[RankingEntry]:
    """An entry for each agent, best first."""
    labels = list(curves_by_agent)
    scores = [compute_scores(curves, problem) for curves in curves_by_agent.values()]
    order = argsort_by_score(scores, problem.trim_proportion)
    labels = [labels[index] for index in order]
    scores = [scores[index] for index in order]

    is_better = compute_significance_matrix(scores, problem.trim_proportion)
    is_tied = ~(is_better | is_better.T)
    np.fill_diagonal(is_tied, False)

    ranking = []
    for index, label in enumerate(labels):
        curves = curves_by_agent[label]
        summary = summarize_scores(scores[index], problem)
        median_steps, reached_fraction = _summarize_steps_to_share(curves, problem)
        entry = RankingEntry(
            problem=problem.label,
            rank=1 + int(is_better[:, index].sum()),
            agent=label,
            metric=problem.metric,
            score=summary.score,
            low=summary.interval.low,
            high=summary.interval.high,
            iqm=summary.iqm,
            mean=summary.mean,
            tied_with=[labels[other] for other in np.flatnonzero(is_tied[index])],
            steps_to_share=median_steps,
            reached=reached_fraction,
            variant=curves["variant"][0],
            settings=curves["settings"][0],
        )
        ranking.append(entry)
    return ranking


def _summarize_steps_to_share(
    curves: pl.DataFrame, problem: ProblemSummary
) -> tuple[float | None, float | None]:
    """The lower median over seeds, and the fraction of seeds for which it is finite."""
    if problem.share is None:
        return None, None
    steps = np.sort(compute_steps_to_share(curves, problem))
    return float(steps[(len(steps) - 1) // 2]), float(np.isfinite(steps).mean())
