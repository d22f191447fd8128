"""Solve a Bellman equation to a proven tolerance, or to a small residual."""

import math

from tabrl.planning.operator import BellmanOperator
from tabrl.planning.refinement import can_refine, refine_to_tolerance
from tabrl.planning.solver_loop import Iterate, run_solver_loop
from tabrl.planning.solver_types import DEFAULT_OPTIONS, SolverOptions, SolverResult, SolverStats
from tabrl.runtime.arrays import FloatArray, compute_max_abs

# With discount 1, the episode length that the first target residual assumes.
_ASSUMED_EPISODE_LENGTH = 1e5
# The target residual is this many times smaller than the tolerance needs in exact arithmetic.
_RESIDUAL_SAFETY_FACTOR = 8
_RELATIVE_STEP_PENALTY = 1e-8


def solve_to_tolerance(
    operator: BellmanOperator,
    tolerance: float,
    options: SolverOptions = DEFAULT_OPTIONS,
    initial_values: FloatArray | None = None,
    stats: SolverStats | None = None,
) -> SolverResult:
    """Solve to `tolerance`, or as closely as float64 allows: check the result's `error_bound`.

    With discount 1, every policy that may never terminate must have value -∞ in some state.
    """
    stats = stats or SolverStats()
    is_discounted = operator.discount < 1
    inverse_episode_length = 1 - operator.discount if is_discounted else 1 / _ASSUMED_EPISODE_LENGTH
    target_residual = tolerance * inverse_episode_length / _RESIDUAL_SAFETY_FACTOR
    if is_discounted or operator.compute_step_cost_bound().min_step_cost > 0:
        iterate = run_solver_loop(
            operator,
            options,
            stats,
            target_residual=target_residual,
            tolerance=tolerance,
            initial_values=initial_values,
        )
        error_bound = iterate.bound.max_error
    else:
        iterate = _solve_with_step_penalty(
            operator, target_residual, options, initial_values, stats
        )
        error_bound = math.inf
    # Both the optimal values and the policy's values are within `error_bound` of the result.
    policy_loss = 2 * error_bound
    result = SolverResult(iterate.values, iterate.backup.policy_pairs, error_bound, policy_loss)
    if error_bound <= tolerance or not can_refine(operator):
        return result
    return refine_to_tolerance(operator, result, tolerance, target_residual, options, stats)


def solve_to_residual(
    operator: BellmanOperator,
    target_residual: float,
    options: SolverOptions = DEFAULT_OPTIONS,
    initial_values: FloatArray | None = None,
    stats: SolverStats | None = None,
) -> FloatArray:
    """Values with a small Bellman residual, for a caller that has its own error bound."""
    iterate = run_solver_loop(
        operator,
        options,
        stats or SolverStats(),
        target_residual=target_residual,
        initial_values=initial_values,
    )
    return iterate.values


def _solve_with_step_penalty(
    operator: BellmanOperator,
    fallback_penalty: float,
    options: SolverOptions,
    initial_values: FloatArray | None,
    stats: SolverStats,
) -> Iterate:
    """Subtract `step_penalty` from every reward, so that ties favour short expected episodes.

    The result is only a starting point for refinement, which proves the bound.
    """
    problem = operator.to_csr_operator("Discount 1 without a cost on every step")
    max_rewards = problem.rewards[problem.compute_greedy_pairs(problem.rewards)]
    step_penalty = _RELATIVE_STEP_PENALTY * compute_max_abs(max_rewards) or fallback_penalty
    return run_solver_loop(
        problem.replace_rewards(problem.rewards - step_penalty),
        options,
        stats,
        target_residual=step_penalty,
        initial_values=initial_values,
    )
