"""Policy improvement that departs from the behaviour policy only where the data supports it."""

import math
from typing import NamedTuple

import numpy as np

from tabrl.offline.empirical_model import EmpiricalModel
from tabrl.planning.solver import solve_to_tolerance
from tabrl.runtime.arrays import FloatArray, compute_max_abs

_MAX_ITERATIONS = 30  # Regularized policy iteration is not monotone, so it may cycle.
# These two are relative to the largest value. The first breaks ties by the actions' labels. The
# second, with a fraction of the penalty, is a bonus for the current pair that prevents oscillation.
_RELATIVE_TIE_BREAK = 1e-8
_RELATIVE_HYSTERESIS = 1e-7
_PENALTY_HYSTERESIS = 0.02
_RELATIVE_SOLVER_TOLERANCE = 1e-7  # relative to the largest reward


class Regularization(NamedTuple):
    """How much evidence an action needs to replace the behaviour policy in a state."""

    pseudocount: float  # steps with an advantage of 0 that are added to each pair
    z_threshold: float  # standard errors by which the advantage must exceed 0


# From the behaviour policy itself to nearly certainty equivalence.
REGULARIZATION_LEVELS = (
    Regularization(pseudocount=math.inf, z_threshold=0),
    Regularization(pseudocount=300, z_threshold=0.5),
    Regularization(pseudocount=100, z_threshold=0.25),
    Regularization(pseudocount=30, z_threshold=0.25),
    Regularization(pseudocount=10, z_threshold=0.25),
    Regularization(pseudocount=3, z_threshold=0.25),
    Regularization(pseudocount=0.1, z_threshold=0.1),
)


def improve_policy_safely(model: EmpiricalModel, regularization: Regularization) -> FloatArray:
    """Policy iteration in which each state takes one logged action or keeps the behaviour policy.

    A pair with n steps has the score w × (advantage − z_threshold × standard error), where
    w = n / (n + pseudocount). Keeping the behaviour policy has the score 0. In the evaluation
    step, a chosen action has weight w and the behaviour policy the rest.
    """
    behaviour_policy = model.behaviour_policy
    if regularization.pseudocount == math.inf:
        return behaviour_policy
    counts = model.counts
    pair_counts = model.pair_counts
    data_weights = pair_counts / (pair_counts + regularization.pseudocount * counts.design_effect)
    penalties = (
        regularization.z_threshold
        * data_weights
        * model.behaviour_target_deviations
        / np.sqrt(np.maximum(pair_counts, 1))
    )
    baseline_pairs = counts.placeholder_pairs  # Here they stand for the behaviour policy.
    chosen_pairs = baseline_pairs
    values = model.behaviour_values
    for _ in range(_MAX_ITERATIONS):
        value_scale = compute_max_abs(values)
        scores = data_weights * model.compute_advantages(values) - penalties
        scores -= _RELATIVE_TIE_BREAK * value_scale * counts.action_ranks
        scores[pair_counts == 0] = -np.inf
        scores[baseline_pairs] = 0.0
        scores[chosen_pairs] += (
            _RELATIVE_HYSTERESIS * value_scale + _PENALTY_HYSTERESIS * penalties[chosen_pairs]
        )
        greedy_pairs = model.problem.compute_greedy_pairs(scores, chosen_pairs)
        if np.array_equal(greedy_pairs, chosen_pairs):
            break
        chosen_pairs = greedy_pairs
        mixture = behaviour_policy * counts.expand_to_pairs(1 - data_weights[chosen_pairs])
        mixture[chosen_pairs] += data_weights[chosen_pairs]
        values = model.compute_values(mixture, initial_values=values)

    is_changed = chosen_pairs != baseline_pairs
    policy = np.where(is_changed[counts.pair_index.pair_state], 0.0, behaviour_policy)
    policy[chosen_pairs[is_changed]] = 1.0
    return _revert_closed_classes(model, policy)


def solve_certainty_equivalent(model: EmpiricalModel) -> FloatArray:
    """The optimal policy of `model`, among the logged actions."""
    problem, _, original_pairs = model.problem.restrict_to_pairs(model.behaviour_policy > 0)
    tolerance = _RELATIVE_SOLVER_TOLERANCE * (compute_max_abs(problem.rewards) or 1)
    optimal_pairs = solve_to_tolerance(problem, tolerance).policy_pairs
    policy = np.zeros(len(model.pair_counts))
    policy[original_pairs[optimal_pairs]] = 1.0
    return _revert_closed_classes(model, policy)


def _revert_closed_classes(model: EmpiricalModel, policy: FloatArray) -> FloatArray:
    """At discount 1, use the behaviour policy in the states from which `policy` never leaves.

    A confirmed loop with no rewards is kept where the behaviour policy's value is negative.
    """
    if model.discount < 1:
        return policy
    pair_state = model.counts.pair_index.pair_state
    while True:  # Reverting one class can close another.
        chain = model.build_chain(policy)
        is_beneficial_loop = (
            chain.is_confirmed_loop & (chain.step_rewards == 0) & (model.behaviour_values < 0)
        )
        is_reverted = chain.is_closed & ~is_beneficial_loop
        reverted_policy = np.where(is_reverted[pair_state], model.behaviour_policy, policy)
        if np.array_equal(reverted_policy, policy):
            return policy
        policy = reverted_policy
