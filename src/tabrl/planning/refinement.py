"""Iterative refinement with two-sided bounds, for when one backup cannot prove the tolerance.

Given approximate values v, the correction V* - v is the optimal value of the problem whose rewards
are the advantages of v. Subtract from each advantage its rounding error and a margin, and solve to
a residual within that margin: the result is a lower bound on the correction, even for its own
policy. Add them instead, and it is an upper bound. Neither argument needs a discount.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from tabrl.planning.criteria.quotient import Quotient
from tabrl.planning.operator import AdvantageProblem, BellmanOperator, Capability
from tabrl.planning.solver_loop import run_solver_loop
from tabrl.planning.solver_types import DEFAULT_OPTIONS, SolverOptions, SolverResult, SolverStats
from tabrl.planning.stored.problem import CsrOperator
from tabrl.runtime.arrays import UNIT_ROUNDOFF, FloatArray, IndexArray, compute_max, compute_max_abs

_MAX_ROUNDS = 6
# Each round scales the margin to reach a quarter of the tolerance, by a factor in this range.
_TOLERANCE_SAFETY_FACTOR = 4
_MIN_MARGIN_FACTOR = 1e-3
_MAX_MARGIN_FACTOR = 0.01
# Lower limits on the margin. A smaller one would cost iterations and not improve the bound.
_REWARD_ERROR_PER_MARGIN = 1e4
_SECOND_ORDER_ROUNDOFF_COUNT = 16
# With discount 1 an upper bound can diverge. Abandon it at this multiple of the tolerance.
_DIVERGENCE_FACTOR = 1000
# A gap of more than this many margins between sorted values separates two level sets.
_LEVEL_SET_GAP = 100


class _Round(NamedTuple):
    result: SolverResult
    is_limited_by_rounding: bool  # If so, a smaller margin would change nothing.


def can_refine(operator: BellmanOperator) -> bool:
    """With discount 1, the lower bound is valid only if the graph shows that its policy ends."""
    return Capability.ADVANTAGE_PROBLEM in operator.capabilities and (
        operator.discount < 1 or Capability.TRANSITION_GRAPH in operator.capabilities
    )


def refine_to_tolerance(
    operator: BellmanOperator,
    estimate: SolverResult,
    tolerance: float,
    margin: float,
    options: SolverOptions,
    stats: SolverStats,
) -> SolverResult:
    """Refine `estimate` with a decreasing `margin`. Return the result with the smallest bound."""
    stats.record_technique("refinement")
    best_result = result = estimate
    for _ in range(_MAX_ROUNDS):
        result, is_limited_by_rounding = _refine(
            operator, result, tolerance, margin, options, stats
        )
        if result.error_bound < best_result.error_bound:
            best_result = result
        if best_result.error_bound <= tolerance or is_limited_by_rounding:
            break
        factor = tolerance / result.error_bound / _TOLERANCE_SAFETY_FACTOR
        margin *= min(max(factor, _MIN_MARGIN_FACTOR), _MAX_MARGIN_FACTOR)
    return best_result


def _refine(
    operator: BellmanOperator,
    estimate: SolverResult,
    tolerance: float,
    requested_margin: float,
    options: SolverOptions,
    stats: SolverStats,
) -> _Round:
    """Bound the correction to `estimate` from both sides, and apply the midpoint."""
    is_undiscounted = operator.discount == 1
    value_scale = compute_max_abs(estimate.values)
    advantages = operator.create_advantage_problem(
        estimate.values, _compute_discount_error(operator.discount)
    )
    margin = max(
        requested_margin,
        advantages.compute_policy_reward_error(estimate.policy_pairs) / _REWARD_ERROR_PER_MARGIN,
        _SECOND_ORDER_ROUNDOFF_COUNT * operator.relative_error * UNIT_ROUNDOFF * value_scale,
    )

    lower_iterate = run_solver_loop(
        advantages.create_lower_bound_problem(margin),
        options,
        stats,
        target_residual=margin,
        initial_values=operator.create_zero_values(),
        initial_pairs=estimate.policy_pairs,
    )
    policy_pairs = lower_iterate.backup.policy_pairs
    lower_bound = lower_iterate.values
    lower_values = estimate.values + lower_bound
    if lower_iterate.residual_bound > margin:
        return _Round(estimate._replace(values=lower_values, error_bound=math.inf), False)
    if is_undiscounted:
        graph = operator.get_transition_graph()
        if graph.find_nonterminating_states(policy_pairs).any():
            return _Round(estimate._replace(error_bound=math.inf), False)

    max_gap = math.inf
    if is_undiscounted:
        max_gap = _DIVERGENCE_FACTOR * tolerance * max(1.0, value_scale)
    upper_bound = _compute_upper_bound(advantages, margin, max_gap, lower_bound, policy_pairs)
    if (
        is_undiscounted
        and compute_max_abs(upper_bound - lower_bound) > 2 * tolerance
        and Capability.EXPLICIT_MATRIX in operator.capabilities
    ):
        problem = operator.to_csr_operator("Merging level sets")
        upper_values = _bound_by_merging_level_sets(problem, lower_values, margin, max_gap)
        subtraction_error = 2 * UNIT_ROUNDOFF * np.abs(upper_values)
        upper_bound = np.minimum(upper_bound, upper_values - estimate.values + subtraction_error)

    is_limited_by_rounding = margin > requested_margin
    gap = compute_max_abs(upper_bound - lower_bound)
    if gap == math.inf:
        unproven_result = SolverResult(lower_values, policy_pairs, math.inf, math.inf)
        return _Round(unproven_result, is_limited_by_rounding)
    correction = (upper_bound + lower_bound) / 2
    values = estimate.values + correction
    error_bound = (
        gap / 2
        + 2 * UNIT_ROUNDOFF * compute_max_abs(values)
        + operator.relative_error * compute_max_abs(correction)
    )
    result = SolverResult(values, policy_pairs, error_bound, policy_loss=gap)
    return _Round(result, is_limited_by_rounding)


def _compute_upper_bound(
    advantages: AdvantageProblem,
    margin: float,
    max_gap: float,
    initial_values: FloatArray,
    initial_pairs: IndexArray | None,
) -> FloatArray:
    """An upper bound on the correction. It is infinite if it grows by more than `max_gap`."""
    iterate = run_solver_loop(
        advantages.create_upper_bound_problem(margin),
        DEFAULT_OPTIONS,
        SolverStats(),
        target_residual=margin,
        initial_values=initial_values,
        initial_pairs=initial_pairs,
        max_value=compute_max(initial_values) + max_gap,
    )
    if iterate.residual_bound <= margin:
        return iterate.values
    return np.full_like(initial_values, np.inf)


def _bound_by_merging_level_sets(
    problem: CsrOperator, values: FloatArray, margin: float, max_gap: float
) -> FloatArray:
    """An upper bound on the optimal values, for when a very long episode accumulates margins.

    Such an episode stays among states of almost equal value. Free transitions between them cannot
    decrease the optimum and barely increase it, and they merge each level set into one state.
    """
    order = np.argsort(values)
    starts_level = np.diff(values[order], prepend=-np.inf) > margin * _LEVEL_SET_GAP
    levels = np.empty(len(values), np.int64)
    levels[order] = np.cumsum(starts_level) - 1
    level_quotient = Quotient(problem, problem.graph.partition_states(levels, problem.rewards <= 0))

    # Merging can create end components with zero reward, which the solver does not accept.
    merged = level_quotient.problem
    final_quotient = Quotient(merged, merged.graph.find_end_components(merged.rewards == 0))
    merged_values = final_quotient.project_values(level_quotient.project_values(values))
    correction = _compute_upper_bound(
        final_quotient.problem.create_advantage_problem(merged_values),
        margin,
        max_gap,
        initial_values=np.zeros(len(merged_values)),
        initial_pairs=None,
    )
    return level_quotient.lift_values(final_quotient.lift_values(merged_values + correction))


def _compute_discount_error(discount: float) -> float:
    """The distance from the float to the decimal that it prints as. The bound covers both."""
    return float(abs(Fraction(discount) - Fraction(repr(discount))))
