"""The score of each seed, from the curves of one variant of one agent on one problem.

A score is always maximised: `ProblemSummary.get_objective` converts it to the user's sign.
"""

import numpy as np
import polars as pl

from tabrl.experiments.problem_summary import ProblemSummary
from tabrl.experiments.seed_statistics import compute_tie_tolerance
from tabrl.runtime.arrays import BoolArray, FloatArray

_MIN_REMAINING_PULLS = 50  # Fewer pulls can reach the share by chance.
_BASELINE_ROUNDING_ERROR = 1e-12  # relative


def pivot_by_seed(curves: pl.DataFrame, measure: str) -> FloatArray:
    """The column `measure` with shape (seeds, checkpoints), and NaN for null."""
    seed_count = int(curves["seed"][-1]) + 1
    return curves[measure].cast(pl.Float64).to_numpy().reshape(seed_count, -1)


def compute_scores(curves: pl.DataFrame, problem: ProblemSummary) -> FloatArray:
    """Each seed's final value of the problem's metric, maximised. A missing value is −∞."""
    if problem.metric == "steps_to_share":
        final_values = compute_steps_to_share(curves, problem)
    elif problem.metric == "return":  # It is null if no episode ended since the last checkpoint.
        final_values = _get_last_observed(pivot_by_seed(curves, "return"))
    else:
        final_values = pivot_by_seed(curves, problem.metric)[:, -1]
    scores = problem.get_objective().to_maximized(final_values)
    return np.where(np.isnan(scores), -np.inf, scores)


def compute_steps_to_share(curves: pl.DataFrame, problem: ProblemSummary) -> FloatArray:
    """Each seed's step at its first checkpoint that reaches `problem.share`, or infinity."""
    assert problem.share is not None
    steps = pivot_by_seed(curves, "step")
    if problem.kind == "bandit":
        is_reached = _has_best_arm_share(curves, steps, problem.share)
    else:
        is_reached = _has_value_share(curves, steps, problem.share, problem)
    first_steps: FloatArray = np.where(is_reached, steps, np.inf).min(axis=1)
    return first_steps


def _get_last_observed(values: FloatArray) -> FloatArray:
    """The last element of each row that is not NaN, or NaN if there is none."""
    trailing_nan_counts = np.isnan(values[:, ::-1]).argmin(axis=1)
    last_values: FloatArray = values[np.arange(len(values)), -1 - trailing_nan_counts]
    return last_values


def _has_best_arm_share(curves: pl.DataFrame, steps: FloatArray, share: float) -> BoolArray:
    """Whether `share` of the pulls chose a best arm, both at a checkpoint and from it onwards."""
    best_shares = pivot_by_seed(curves, "best_share")
    pull_counts = np.diff(steps, prepend=0)
    remaining_pulls = _compute_suffix_sums(pull_counts)
    remaining_shares = _compute_suffix_sums(pull_counts * best_shares) / remaining_pulls
    is_sustained = np.minimum(best_shares, remaining_shares) >= share
    return is_sustained & (remaining_pulls >= _MIN_REMAINING_PULLS)


def _compute_suffix_sums(values: FloatArray) -> FloatArray:
    return values[:, ::-1].cumsum(axis=1)[:, ::-1]


def _has_value_share(
    curves: pl.DataFrame, steps: FloatArray, share: float, problem: ProblemSummary
) -> BoolArray:
    """Whether value ≥ optimum − (1 − share) · |optimum − baseline|, up to numerical error."""
    objective = problem.get_objective("policy_value")
    values = objective.to_maximized(pivot_by_seed(curves, "policy_value"))
    optima = objective.to_maximized(pivot_by_seed(curves, "optimal_value"))
    baselines = objective.to_maximized(_get_baselines(steps, problem))
    gaps = np.abs(np.where(np.isfinite(optima), optima - baselines, 0.0))
    tolerances = compute_tie_tolerance(gaps) + _BASELINE_ROUNDING_ERROR * np.abs(baselines)
    return values >= optima - (1 - share) * gaps - tolerances


def _get_baselines(steps: FloatArray, problem: ProblemSummary) -> FloatArray:
    """The baseline of the phase that contains each of `steps`."""
    baselines = np.zeros_like(steps)
    for first_step, value in problem.baselines or ():
        baselines[steps > first_step] = value
    return baselines
