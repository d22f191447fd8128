"""Model-based policy evaluation, with margins for sampling error and for missing coverage."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tabrl.offline.empirical_model import EmpiricalModel, divide_by_counts
from tabrl.offline.intervals import (
    Margins,
    ValueEstimate,
    build_value_estimate,
    compute_sampling_margins,
    compute_tail_margins,
)
from tabrl.offline.policy_chain import PolicyChain
from tabrl.offline.transition_hashing import TransitionSums
from tabrl.runtime.arrays import FloatArray
from tabrl.utils.statistics import NORMAL_QUANTILE

# Prior variances are added for at most this many pairs in effect. One for every pair would far
# exceed the real error of long episodes.
_MAX_PRIOR_VARIANCE_TERMS = 10
# At discount 1, a state with no data has a value within this multiple of the other states' values.
_UNKNOWN_STATE_VALUE_FACTOR = 2


class PolicyEvaluation(NamedTuple):
    """One policy in one empirical model."""

    value: float  # from the start distribution
    variance: float  # of `value`
    effective_samples: float
    chain: PolicyChain
    state_values: FloatArray
    occupancy: FloatArray  # by pair


def evaluate_policy(
    model: EmpiricalModel,
    policy: FloatArray,
    *,
    behaviour_occupancy: FloatArray | None = None,
    holdout_sums: TransitionSums | None = None,
    initial_values: FloatArray | None = None,
) -> PolicyEvaluation:
    """The value of `policy` in `model`, with its variance by the delta method.

    If the model's steps were used to choose the policy, pass `holdout_sums` of steps that were
    not. Their mean Bellman residual at each pair, weighted by occupancy, removes the selection
    bias. `behaviour_occupancy` is by default that of `model`.
    """
    counts = model.counts
    chain = model.build_chain(policy)
    values = model.compute_chain_values(chain, initial_values)
    occupancy = model.compute_occupancy(chain)
    value = model.compute_start_value(values)
    start_variance = model.start_distribution @ (values - value) ** 2 / model.episode_count

    sample_sizes = np.maximum(model.pair_counts, 1)
    if holdout_sums is not None:
        holdout_counts = counts.sum_by_pair(holdout_sums.weight)
        is_in_holdout = holdout_counts > 0
        holdout_targets = model.compute_mean_targets(values, holdout_sums)
        residuals = holdout_targets - model.problem.compute_action_values(values)
        value += float((occupancy * residuals)[is_in_holdout].sum())
        sample_sizes = np.where(is_in_holdout, np.maximum(holdout_counts, 1), sample_sizes)

    # The variance of the value is Σ over pairs of occupancy² / sample size × the target's variance.
    is_observed = model.pair_counts > 0
    variance_weights = is_observed * occupancy**2 / sample_sizes
    if behaviour_occupancy is None:
        behaviour_occupancy = model.behaviour_occupancy
    behaviour_fraction = np.minimum(divide_by_counts(behaviour_occupancy, occupancy), 1.0)
    variance = sum(
        _list_variance_terms(model, values, variance_weights, behaviour_fraction), start_variance
    )
    total_weight = (variance_weights * counts.design_effect).sum()
    return PolicyEvaluation(
        value=value,
        variance=float(variance),
        effective_samples=float(occupancy[is_observed].sum() ** 2 / (total_weight or 1.0)),
        chain=chain,
        state_values=values,
        occupancy=occupancy,
    )


def _list_variance_terms(
    model: EmpiricalModel, values: FloatArray, weights: FloatArray, behaviour_fraction: FloatArray
) -> tuple[float, float, float]:
    """The observed variance of the targets, and prior variances for what small samples omit.

    `behaviour_fraction` is the part of each pair's occupancy that the behaviour policy shares.
    """
    pair_counts = np.maximum(model.pair_counts, 1)
    squared_residuals = model.sum_squared_residuals(values)
    observed = weights * model.counts.design_effect * squared_residuals / pair_counts
    # Each pair gets one pseudo-observation with its state's pooled variance. Where the policy
    # follows the behaviour, that variance is already observed at the preceding pairs, so it is
    # capped.
    pooled = weights * model.estimate_target_deviations(values) ** 2 / pair_counts
    pooled_on_policy = pooled * behaviour_fraction**2
    unseen = weights * _estimate_unseen_outcome_variances(model, values)
    return (
        observed.sum(),
        (pooled - pooled_on_policy).sum(),
        _sum_prior_variances(pooled_on_policy) + _sum_prior_variances(unseen),
    )


def _estimate_unseen_outcome_variances(model: EmpiricalModel, values: FloatArray) -> FloatArray:
    """By pair, the variance due to an outcome that is not in the log.

    It has probability 1 / (n + 1) in a state with n steps, and deviates by half the range of the
    values or of the rewards.
    """
    counts = model.counts
    is_observed = model.sums.weight > 0
    mean_rewards = model.sums.reward[is_observed] / model.sums.weight[is_observed]
    target_range = max(np.ptp(values), np.ptp(np.append(mean_rewards, 0.0)))
    state_counts = counts.sum_by_state(counts.pair_counts)
    return counts.expand_to_pairs((target_range / 2) ** 2 / (state_counts + 1))


def _sum_prior_variances(variances: FloatArray) -> float:
    """The sum, scaled down to `_MAX_PRIOR_VARIANCE_TERMS` effective terms if it has more."""
    total = float(variances.sum())
    if total == 0:
        return 0.0
    effective_term_count = 1 / float(((variances / total) ** 2).sum())
    return total * min(1.0, _MAX_PRIOR_VARIANCE_TERMS / effective_term_count)


def estimate_behaviour_value(model: EmpiricalModel) -> ValueEstimate:
    """The behaviour policy's value. Its action frequencies are estimates, which adds variance."""
    counts = model.counts
    evaluation = evaluate_policy(model, model.behaviour_policy)
    values = evaluation.state_values
    advantages = model.problem.compute_action_values(values) - counts.expand_to_pairs(values)
    advantage_variances = counts.sum_by_state(model.behaviour_policy * advantages**2)
    state_occupancy = counts.sum_by_state(evaluation.occupancy)
    state_occupancy[evaluation.chain.is_closed] = 0.0
    frequency_variances = divide_by_counts(
        state_occupancy**2 * advantage_variances, model.state_counts
    )
    variance = evaluation.variance + float(frequency_variances.sum())
    return build_model_based_estimate(model, evaluation._replace(variance=variance))


def build_model_based_estimate(
    model: EmpiricalModel,
    evaluation: PolicyEvaluation,
    *,
    half_width: float | None = None,
    extra_margins: Sequence[Margins] = (),
) -> ValueEstimate:
    """Add an interval to `evaluation`. `half_width` replaces the one that its variance gives."""
    bounds = model.counts.reward_range.compute_value_bounds(model.discount)
    value = float(np.clip(evaluation.value, bounds.low, bounds.high))
    if half_width is None:
        half_width = NORMAL_QUANTILE * math.sqrt(evaluation.variance)
    loop_margins = _compute_loop_margins(model, evaluation)
    estimate = build_value_estimate(
        value,
        effective_samples=evaluation.effective_samples,
        bounds=bounds,
        margins=[
            compute_sampling_margins(value, half_width, bounds),
            _compute_reward_tail_margins(model, evaluation),
            compute_coverage_margins(model, evaluation),
            loop_margins,
            *extra_margins,
        ],
    )
    if loop_margins.below != loop_margins.above:  # The total diverges in one direction.
        return estimate._replace(value=math.inf if loop_margins.above else -math.inf)
    return estimate


def compute_coverage_margins(model: EmpiricalModel, evaluation: PolicyEvaluation) -> Margins:
    """The worst-case error from pairs and states that the policy reaches and the log lacks."""
    counts = model.counts
    chain = evaluation.chain
    values = evaluation.state_values
    bounds = counts.reward_range.compute_value_bounds(model.discount)
    low = np.full(len(values), bounds.low)
    high = np.full(len(values), bounds.high)
    if model.discount == 1:
        # An action with no data may never terminate, but a rare state resembles the other states.
        episode_bounds = counts.reward_range.compute_episode_bounds()
        is_rare = (model.state_counts == 0) | chain.is_closed
        rare_low = min(episode_bounds.low, _UNKNOWN_STATE_VALUE_FACTOR * values.min())
        rare_high = max(episode_bounds.high, _UNKNOWN_STATE_VALUE_FACTOR * values.max())
        low[is_rare] = max(bounds.low, rare_low)
        high[is_rare] = min(bounds.high, rare_high)
    exit_probabilities = evaluation.occupancy[counts.placeholder_pairs]
    is_exit = (exit_probabilities > 0) & ~chain.is_confirmed_loop
    assumed_values = np.where(chain.is_closed, values, model.unknown_value)[is_exit]
    return Margins(
        below=float(exit_probabilities[is_exit] @ np.maximum(assumed_values - low[is_exit], 0)),
        above=float(exit_probabilities[is_exit] @ np.maximum(high[is_exit] - assumed_values, 0)),
    )


def _compute_loop_margins(model: EmpiricalModel, evaluation: PolicyEvaluation) -> Margins:
    """Infinite on each side on which a confirmed loop that the policy enters has rewards."""
    is_entered = evaluation.occupancy[model.counts.placeholder_pairs] > 0
    rewards = evaluation.chain.step_rewards[evaluation.chain.is_confirmed_loop & is_entered]
    return Margins(
        below=math.inf if (rewards < 0).any() else 0.0,
        above=math.inf if (rewards > 0).any() else 0.0,
    )


def _compute_reward_tail_margins(model: EmpiricalModel, evaluation: PolicyEvaluation) -> Margins:
    counts = model.counts
    if not model.sums.squared_deviation.any() and np.median(model.sums.weight) > 1:
        return Margins()  # The transition determines the reward, so there is no tail to miss.
    weights = divide_by_counts(evaluation.occupancy, model.pair_counts)[counts.step_pairs]
    if counts.step_weights is not None:
        weights *= counts.step_weights
    residuals = counts.log.reward - model.mean_rewards[counts.step_pairs]
    is_used = weights > 0
    return compute_tail_margins(residuals[is_used], weights[is_used])
