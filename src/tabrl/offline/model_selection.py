"""Select a policy optimizer by cross-validation, and estimate the value of its policy."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tabrl.offline.cross_fitting import FoldResult, HoldoutEvaluator, mix_with_behaviour
from tabrl.offline.empirical_model import EmpiricalModel, iterate_training_models
from tabrl.offline.evaluation import (
    build_model_based_estimate,
    estimate_behaviour_value,
    evaluate_policy,
)
from tabrl.offline.folds import FOLD_COUNT
from tabrl.offline.intervals import Margins, ValueEstimate
from tabrl.offline.transition_counts import TransitionCounts, count_transitions
from tabrl.runtime.arrays import FloatArray
from tabrl.utils.statistics import NORMAL_QUANTILE, compute_t_quantile

# A function from a model to the policy that it chooses there.
PolicyOptimizer = Callable[[EmpiricalModel], FloatArray]
RepeatedResults = list[list[FoldResult]]  # by repeat, and then by fold
_CandidateResults = list[list[FoldResult]]  # by fold, and then by candidate optimizer

# The split into folds adds variance, so it is repeated while the work stays within a budget. The
# unit of work is one distinct transition, or the counting of _STEPS_PER_WORK_UNIT steps.
_MAX_REPEATS = 4
_WORK_BUDGET = 16_000
_STEPS_PER_WORK_UNIT = 100

# The folds' results are correlated, because each fold also trains the other folds' policies.
_FOLD_VARIANCE_INFLATION = 1.5
_RELATIVE_TIE_TOLERANCE = 1e-9


class Selection(NamedTuple):
    optimizer: PolicyOptimizer  # the candidate with the best score over all folds
    results: RepeatedResults  # of `optimizer`
    nested_results: RepeatedResults  # for each fold, of the best candidate on the other folds


def select_by_cross_validation(
    full_model: EmpiricalModel,
    candidates: Sequence[PolicyOptimizer],
    seed: int,
    report_progress: Callable[[float], None],
) -> Selection:
    """Run repeated k-fold cross-validation. Of candidates that tie, the first is selected."""
    repeat_count = _choose_repeat_count(full_model.counts)
    repeats: list[_CandidateResults] = []
    for repeat in range(repeat_count):
        counts = full_model.counts
        if repeat > 0:
            counts = count_transitions(counts.log, (seed, repeat))
        folds = []
        for training_model in iterate_training_models(counts, full_model.discount):
            folds.append(_evaluate_candidates(candidates, training_model, full_model))
            report_progress((repeat + len(folds) / FOLD_COUNT) / repeat_count)
        repeats.append(folds)

    best = _find_best_candidate(np.sum([_score_candidates(folds) for folds in repeats], axis=0))
    return Selection(
        optimizer=candidates[best],
        results=[[by_candidate[best] for by_candidate in folds] for folds in repeats],
        nested_results=[_select_nested_results(folds) for folds in repeats],
    )


def estimate_selected_value(
    full_model: EmpiricalModel, policy: FloatArray, selection: Selection
) -> ValueEstimate:
    """The value of `policy`, which was chosen in `full_model`, without its selection bias."""
    if np.array_equal(policy, full_model.behaviour_policy):
        return estimate_behaviour_value(full_model)
    in_sample = evaluate_policy(full_model, policy)
    if not full_model.is_stochastic:
        return build_model_based_estimate(full_model, in_sample)

    # Nested results also remove the bias from selecting the optimizer, which cannot be negative.
    repeats = min(
        selection.results,
        selection.nested_results,
        key=lambda results: _average_results(results).holdout_value,
    )
    cross_fitted = _average_results(repeats)
    non_nested = _average_results(selection.results)

    # The folds' policies represent `policy` only if it is as good in its own training model.
    mixture = mix_with_behaviour(full_model, policy)
    search_model = full_model.policy_search_model
    training_value = full_model.compute_start_value(search_model.compute_values(mixture))
    training_gap = training_value - non_nested.training_value
    value = cross_fitted.holdout_value + min(training_gap, 0.0)
    if search_model is not full_model:  # Remove the effect of the discount that the folds used.
        value += full_model.compute_start_value(full_model.compute_values(mixture)) - training_value

    # The value takes the pessimistic side of each correction, and the interval covers the other.
    max_overcorrection = non_nested.holdout_value - cross_fitted.holdout_value + abs(training_gap)
    correction_margins = Margins(
        below=max(-cross_fitted.untested_gain, 0.0),
        above=max(cross_fitted.untested_gain, max_overcorrection),
    )
    corrected = in_sample._replace(
        value=min(value, in_sample.value),
        effective_samples=FOLD_COUNT * cross_fitted.effective_samples,
    )
    return build_model_based_estimate(
        full_model,
        corrected,
        half_width=float(np.mean([_compute_half_width(folds) for folds in repeats])),
        extra_margins=[correction_margins],
    )


def _choose_repeat_count(counts: TransitionCounts) -> int:
    work = len(counts.transition_pairs) + len(counts.step_folds) // _STEPS_PER_WORK_UNIT
    return min(max(_WORK_BUDGET // work, 1), _MAX_REPEATS)


def _evaluate_candidates(
    candidates: Sequence[PolicyOptimizer],
    training_model: EmpiricalModel,
    full_model: EmpiricalModel,
) -> list[FoldResult]:
    """Each candidate's result on one fold. Equal policies are evaluated once."""
    evaluator = HoldoutEvaluator(training_model, full_model.behaviour_occupancy)
    results_by_policy: dict[bytes, FoldResult] = {}
    results = []
    for optimize_policy in candidates:
        policy = optimize_policy(training_model)
        key = policy.tobytes()
        if key not in results_by_policy:
            results_by_policy[key] = evaluator.evaluate_policy(policy)
        results.append(results_by_policy[key])
    return results


def _select_nested_results(folds: _CandidateResults) -> list[FoldResult]:
    results = []
    for fold, by_candidate in enumerate(folds):
        other_folds = folds[:fold] + folds[fold + 1 :]
        results.append(by_candidate[_find_best_candidate(_score_candidates(other_folds))])
    return results


def _score_candidates(folds: _CandidateResults) -> FloatArray:
    """Each candidate's mean held-out value, minus one standard error."""
    scores = []
    for results in zip(*folds, strict=True):
        mean_value = np.mean([result.holdout_value for result in results])
        scores.append(mean_value - _compute_standard_error(results))
    return np.array(scores)


def _find_best_candidate(scores: FloatArray) -> int:
    tolerance = _RELATIVE_TIE_TOLERANCE * np.abs(scores).max()
    return int(np.argmax(scores >= scores.max() - tolerance))


def _average_results(repeats: RepeatedResults) -> FoldResult:
    return FoldResult._make(np.mean(repeats, axis=(0, 1)).tolist())


def _compute_standard_error(folds: Sequence[FoldResult]) -> float:
    """The standard error of the mean held-out value, if the folds are independent."""
    return float(np.sqrt(sum(result.variance for result in folds))) / len(folds)


def _compute_half_width(folds: Sequence[FoldResult]) -> float:
    """The wider of the delta-method interval and the t-interval of the folds' values.

    The latter is wider when the log has few nonzero rewards.
    """
    delta_half_width = (
        NORMAL_QUANTILE * _compute_standard_error(folds) * np.sqrt(_FOLD_VARIANCE_INFLATION)
    )
    values = [result.holdout_value for result in folds]
    t_half_width = (
        round(compute_t_quantile(FOLD_COUNT), 2) * np.std(values, ddof=1) / np.sqrt(FOLD_COUNT)
    )
    return float(max(delta_half_width, t_half_width))
