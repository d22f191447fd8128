"""Off-policy evaluation by per-decision importance sampling, and its doubly robust form.

Below, w_t is the product of the ratios policy(a | s) / propensity up to step t of an episode. Where
an episode is truncated, a model's value of its last next state stands for the remaining return.
"""

import math
from typing import NamedTuple

import numpy as np

from tabrl.offline.dataset import Log, select_steps
from tabrl.offline.empirical_model import EmpiricalModel, iterate_training_models
from tabrl.offline.folds import FoldArray
from tabrl.offline.intervals import (
    Margins,
    ValueEstimate,
    build_value_estimate,
    compute_sampling_margins,
    compute_tail_margins,
)
from tabrl.offline.transition_counts import TransitionCounts
from tabrl.runtime.arrays import FloatArray, IntArray
from tabrl.utils.statistics import NORMAL_QUANTILE

# With fewer effective episodes, the sample variance of the weighted returns is unreliable.
_MIN_EFFECTIVE_EPISODES = 30
# A mean weight shows a lack of overlap if it is below 1 by this many standard errors, and by more
# than rounding.
_OVERLAP_Z_THRESHOLD = 3.0
_OVERLAP_TOLERANCE = 1e-9
# A behaviour policy without overlap is often adaptive: an action's sample size depends on its
# rewards. The error of such a mean has heavier tails than with a fixed sample size.
_ADAPTIVE_SAMPLING_INFLATION = 1.2
_MAX_LOG_WEIGHT = 200  # so that the square of a weight does not overflow
_MIN_DENOMINATOR = 1e-300
_UNBOUNDED = Margins(math.inf, math.inf)


class _Episodes(NamedTuple):
    """The first segment of each episode. After missing steps, the importance weight is unknown."""

    log: Log
    first_rows: IntArray  # by episode
    last_rows: IntArray  # by episode
    # The other arrays are by step.
    episode: IntArray
    time: IntArray  # the step's index in its episode
    pair: IntArray
    fold: FoldArray


class _ModelPredictions(NamedTuple):
    """Predictions for the target policy, each from the model that omits the step's fold."""

    start_values: FloatArray  # V(s_0), by episode
    action_values: FloatArray  # Q(s, a), by step
    continuation_values: FloatArray  # γV(s′) or 0 at termination, by step


class _PointEstimate(NamedTuple):
    value: float
    influence: FloatArray  # each episode's contribution to the error


def estimate_by_importance_sampling(
    full_model: EmpiricalModel,
    policy: FloatArray,
    model_based: ValueEstimate,
    coverage_margins: Margins,
) -> dict[str, ValueEstimate]:
    """The ordinary, weighted and doubly robust estimates of the value of `policy`, by name.

    `model_based` is the estimate in `full_model`, and `coverage_margins` the part of its interval
    that is due to pairs which the log lacks.
    """
    counts = full_model.counts
    discount = full_model.discount
    episodes = _index_episodes(counts)
    last_rows = episodes.last_rows
    weights = _compute_importance_weights(counts, episodes, policy)
    discounts = np.power(discount, episodes.time, dtype=np.float64)
    predictions = _predict_out_of_fold(counts, discount, episodes, policy)
    rewards = episodes.log.reward.copy()
    rewards[last_rows] += predictions.continuation_values[last_rows]

    final_weights = weights[last_rows]
    effective_episodes = final_weights.sum() ** 2 / max((final_weights**2).sum(), _MIN_DENOMINATOR)
    unsupported_probability = _estimate_unsupported_probability(final_weights)
    bounds = counts.reward_range.compute_value_bounds(discount)
    model_margins = _get_margins(model_based)
    bootstrap_weights = (weights * discounts * discount * ~episodes.log.terminated)[last_rows]
    coverage_width = coverage_margins.below + coverage_margins.above
    shared_margins = [
        model_margins.scale(float(np.mean(bootstrap_weights))),
        Margins(coverage_width, coverage_width),
        _UNBOUNDED if effective_episodes < _MIN_EFFECTIVE_EPISODES else Margins(),
    ]

    def add_interval(estimate: _PointEstimate, unsupported_margins: Margins) -> ValueEstimate:
        half_width = NORMAL_QUANTILE * math.sqrt((estimate.influence**2).sum())
        return build_value_estimate(
            estimate.value,
            effective_samples=effective_episodes,
            bounds=bounds,
            margins=[
                compute_sampling_margins(estimate.value, half_width, bounds),
                compute_tail_margins(estimate.influence, 1.0),
                unsupported_margins.scale(unsupported_probability),
                *shared_margins,
            ],
        )

    # Weights carry no information on actions outside the behaviour policy's support. Only the
    # doubly robust estimator has a model for them.
    full_range = Margins(bounds.high - bounds.low, bounds.high - bounds.low)
    discounted_weights = discounts * weights
    return {
        "importance-sampling": add_interval(
            _estimate_ordinary(episodes, discounted_weights, rewards), full_range
        ),
        "weighted-importance-sampling": add_interval(
            _estimate_weighted(episodes, weights, discounts, rewards), full_range
        ),
        "doubly-robust": add_interval(
            _estimate_doubly_robust(episodes, discounted_weights, predictions),
            model_margins.scale(_ADAPTIVE_SAMPLING_INFLATION),
        ),
    }


def _estimate_ordinary(
    episodes: _Episodes, discounted_weights: FloatArray, rewards: FloatArray
) -> _PointEstimate:
    """The mean over episodes of Σ_t γ^t w_t r_t."""
    returns = np.bincount(episodes.episode, discounted_weights * rewards)
    return _average_returns(returns.astype(np.float64))


def _estimate_doubly_robust(
    episodes: _Episodes, discounted_weights: FloatArray, predictions: _ModelPredictions
) -> _PointEstimate:
    """The mean over episodes of V(s_0) + Σ_t γ^t w_t (r_t + γV(s_t+1) − Q(s_t, a_t))."""
    residuals = episodes.log.reward + predictions.continuation_values - predictions.action_values
    corrections = np.bincount(episodes.episode, discounted_weights * residuals)
    return _average_returns(predictions.start_values + corrections)


def _estimate_weighted(
    episodes: _Episodes, weights: FloatArray, discounts: FloatArray, rewards: FloatArray
) -> _PointEstimate:
    """Σ_t γ^t (Σ w_t r_t / Σ w_t), where the inner sums are over episodes.

    An episode that has ended keeps its final weight, and has reward 0.
    """
    time = episodes.time
    lengths = time[episodes.last_rows] + 1
    final_weights = weights[episodes.last_rows]
    ended_weights = np.cumsum(np.bincount(lengths, final_weights))[:-1]
    total_weights = np.maximum(np.bincount(time, weights) + ended_weights, _MIN_DENOMINATOR)
    mean_rewards = np.bincount(time, discounts * weights * rewards) / total_weights

    # The delta method for a ratio. After its end, an episode still affects the denominators.
    step_influence = weights * (discounts * rewards - mean_rewards[time]) / total_weights[time]
    influence_after_end = np.append(np.cumsum((mean_rewards / total_weights)[::-1])[::-1], 0.0)
    influence = np.bincount(episodes.episode, step_influence)
    return _PointEstimate(
        mean_rewards.sum(), influence - final_weights * influence_after_end[lengths]
    )


def _average_returns(returns: FloatArray) -> _PointEstimate:
    mean = float(returns.mean())
    return _PointEstimate(mean, (returns - mean) / len(returns))


def _index_episodes(counts: TransitionCounts) -> _Episodes:
    log = counts.log
    pair = counts.step_pairs
    fold = counts.step_folds
    segment = np.cumsum(log.is_segment_start) - 1
    is_in_first_segment = log.is_start[log.is_segment_start][segment]
    if not is_in_first_segment.all():
        log = select_steps(log, is_in_first_segment)
        pair = pair[is_in_first_segment]
        fold = fold[is_in_first_segment]
    first_rows = np.flatnonzero(log.is_segment_start)
    episode = np.cumsum(log.is_segment_start) - 1
    return _Episodes(
        log=log,
        first_rows=first_rows,
        last_rows=np.append(first_rows[1:], len(pair)) - 1,
        episode=episode,
        time=np.arange(len(pair)) - first_rows[episode],
        pair=pair,
        fold=fold,
    )


def _compute_importance_weights(
    counts: TransitionCounts, episodes: _Episodes, policy: FloatArray
) -> FloatArray:
    """w_t for each step. Without logged propensities, the action frequencies are used."""
    propensity = episodes.log.propensity
    if propensity is None:
        state_counts = counts.sum_by_state(counts.pair_counts)
        propensity = counts.pair_counts[episodes.pair] / state_counts[episodes.log.state]
    ratios = policy[episodes.pair] / propensity

    def accumulate_by_episode(terms: FloatArray) -> FloatArray:
        sums = np.cumsum(terms)
        episode_sums: FloatArray = sums - (sums - terms)[episodes.first_rows][episodes.episode]
        return episode_sums

    is_positive = accumulate_by_episode((ratios == 0).astype(np.float64)) == 0
    log_weights = accumulate_by_episode(np.log(np.where(ratios > 0, ratios, 1.0)))
    return np.where(is_positive, np.exp(np.minimum(log_weights, _MAX_LOG_WEIGHT)), 0.0)


def _predict_out_of_fold(
    counts: TransitionCounts, discount: float, episodes: _Episodes, policy: FloatArray
) -> _ModelPredictions:
    values_by_fold = []
    action_values_by_fold = []
    for model in iterate_training_models(counts, discount):
        values = model.compute_values(policy)
        values_by_fold.append(values)
        action_values_by_fold.append(model.problem.compute_action_values(values))
    value_table = np.array(values_by_fold)
    log = episodes.log
    first_rows = episodes.first_rows
    next_values = value_table[episodes.fold, log.next_state]
    return _ModelPredictions(
        start_values=value_table[episodes.fold[first_rows], log.state[first_rows]],
        action_values=np.array(action_values_by_fold)[episodes.fold, episodes.pair],
        continuation_values=np.where(log.terminated, 0.0, discount * next_values),
    )


def _get_margins(estimate: ValueEstimate) -> Margins:
    if not math.isfinite(estimate.value):
        return _UNBOUNDED
    return Margins(estimate.value - estimate.interval.low, estimate.interval.high - estimate.value)


def _estimate_unsupported_probability(final_weights: FloatArray) -> float:
    """The probability that the policy leaves the behaviour policy's support, if significant.

    With full overlap, importance weights have mean 1.
    """
    deficit = 1 - float(final_weights.mean())
    standard_error = float(final_weights.std()) / math.sqrt(len(final_weights))
    is_significant = deficit > _OVERLAP_Z_THRESHOLD * standard_error + _OVERLAP_TOLERANCE
    return deficit if is_significant else 0.0
