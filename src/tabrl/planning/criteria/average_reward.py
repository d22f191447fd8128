"""Long-run average reward, for any chain structure."""

from typing import NamedTuple

import numpy as np

from tabrl.planning.criteria.gain_bounds import compute_gain_bounds
from tabrl.planning.criteria.quotient import Quotient
from tabrl.planning.operator import BellmanOperator
from tabrl.planning.solver import solve_to_tolerance
from tabrl.planning.solver_types import DEFAULT_OPTIONS, SolverOptions, SolverResult, SolverStats
from tabrl.planning.stored.problem import CsrOperator
from tabrl.runtime.arrays import FloatArray, compute_max_abs

_PURPOSE = 'criterion="average"'
_MAX_POLICY_COUNT = 1000
# Divisors of the tolerance, for the solves that contribute to a result. The bias is only as
# accurate as the potential, which needs more digits than the gain.
_POTENTIAL_TOLERANCE_DIVISOR = 1e4
_RECURRENT_BIAS_TOLERANCE_DIVISOR = 100
_TRANSIENT_BIAS_TOLERANCE_DIVISOR = 4
# Policy improvement stops if a policy's gain has this many times the error of the optimal gain.
_MAX_ERROR_GROWTH = 10
_BIAS_ROUNDING_COUNT = 1000  # Bias differences below this many rounding errors are ties.


class AverageRewardResult(NamedTuple):
    gain_result: SolverResult  # Its values are the optimal gains.
    bias: FloatArray  # of its policy


def solve_average_reward(
    operator: BellmanOperator, tolerance: float, options: SolverOptions, stats: SolverStats
) -> AverageRewardResult:
    """The optimal gains, and a policy that attains them with its bias.

    Many policies have the optimal gain, since it ignores any finite number of steps. Howard's
    policy improvement then searches among them for a higher bias.
    """
    problem = operator.to_csr_operator(_PURPOSE)
    optimum, potential = _solve_gains(problem, tolerance / 2, options, stats)
    if problem.pair_count == problem.state_count:
        bias = _compute_bias(problem, optimum.values, potential, tolerance)
        return AverageRewardResult(optimum, bias)

    evaluation_options = SolverOptions(progress=options.progress)
    policy_pairs = optimum.policy_pairs
    policy_hashes: set[int] = set()
    result = None
    for _ in range(_MAX_POLICY_COUNT):
        policy_hash = hash(policy_pairs.tobytes())
        if policy_hash in policy_hashes:
            break
        policy_hashes.add(policy_hash)

        chain = problem.restrict_to_policy(policy_pairs)
        evaluation, potential = _solve_gains(
            chain, tolerance / 2, evaluation_options, SolverStats()
        )
        bias = _compute_bias(chain, evaluation.values, potential, tolerance)
        gain_loss = compute_max_abs(optimum.values - evaluation.values)
        loss_error = optimum.error_bound + evaluation.error_bound
        is_gain_optimal = (
            evaluation.error_bound <= max(tolerance, _MAX_ERROR_GROWTH * optimum.error_bound)
            and gain_loss <= tolerance + loss_error
        )
        if not is_gain_optimal or np.isnan(bias).any():
            return result or AverageRewardResult(optimum, bias)
        gain_result = optimum._replace(
            policy_pairs=policy_pairs, policy_loss=gain_loss + loss_error
        )
        result = AverageRewardResult(gain_result, bias)

        advantages = compute_bias_advantages(problem, optimum.values, optimum.error_bound, bias)
        bias_error = problem.relative_error * _BIAS_ROUNDING_COUNT * compute_max_abs(bias)
        advantages[policy_pairs] = tolerance + bias_error  # Only a clear improvement replaces one.
        policy_pairs = problem.compute_greedy_pairs(advantages, policy_pairs)
    assert result is not None
    return result


def compute_bias_advantages(
    operator: BellmanOperator, gain: FloatArray, gain_error: float, bias: FloatArray
) -> FloatArray:
    """r - gain + P bias - bias by pair, or -∞ for a pair that decreases the gain."""
    problem = operator.to_csr_operator(_PURPOSE)
    gain_change = problem.replace_rewards(np.zeros(problem.pair_count)).create_advantage_problem(
        gain
    )
    preserves_gain = gain_change.rewards >= -(2 * gain_error + gain_change.reward_error)
    advantages = problem.create_advantage_problem(bias).rewards - gain[problem.graph.pair_state]
    return np.where(preserves_gain, advantages, -np.inf)


def _solve_gains(
    problem: CsrOperator, tolerance: float, options: SolverOptions, stats: SolverStats
) -> tuple[SolverResult, FloatArray]:
    """A result whose values are the optimal gains, and the potential in each end component.

    Every policy terminates or stays in an end component. So find the gain of each component, and
    then choose among them by a total-reward solve in which staying pays that gain once.
    """
    components = problem.graph.find_end_components(np.ones(problem.pair_count, np.bool_))
    zeros = np.zeros(problem.state_count)
    if components.component_count == 0:
        return SolverResult(zeros, problem.get_first_pairs(), 0.0, 0.0), zeros
    inner_tolerance = tolerance / _POTENTIAL_TOLERANCE_DIVISOR
    bounds = compute_gain_bounds(problem, components, inner_tolerance, options, stats)
    gains = bounds.midpoint
    if components.component_count == 1 and components.is_internal.all():
        result = SolverResult(zeros + gains, bounds.policy_pairs, 0.0, 0.0)
    else:
        unrewarded = problem.replace_rewards(np.zeros(problem.pair_count))
        quotient = Quotient(unrewarded, components, stay_rewards=gains)
        result = solve_to_tolerance(quotient.problem, inner_tolerance, options, stats=stats)
        result = quotient.lift_result(result, stay_policy=bounds.policy_pairs)
    gain_error = compute_max_abs(bounds.upper - bounds.lower) / 2
    error_bound = result.error_bound + gain_error + problem.relative_error * compute_max_abs(gains)
    return result._replace(error_bound=error_bound, policy_loss=2 * error_bound), bounds.potential


def _compute_bias(
    chain: CsrOperator, gain: FloatArray, potential: FloatArray, tolerance: float
) -> FloatArray:
    """The expected total of reward minus gain. Its stationary mean in a recurrent class is 0.

    It is NaN in the transient states if the chain stays in them for too long for float64.
    """
    classes = chain.graph.find_end_components(np.ones(chain.state_count, np.bool_))
    is_recurrent = classes.is_internal  # A chain's pairs are its states.
    bias = np.zeros(chain.state_count)
    if classes.component_count:
        # The stationary mean of the potential is the gain of a chain that pays it.
        mean_potentials = compute_gain_bounds(
            chain.replace_rewards(potential),
            classes,
            tolerance / _RECURRENT_BIAS_TOLERANCE_DIVISOR,
            DEFAULT_OPTIONS,
            SolverStats(),
        ).midpoint
        bias[is_recurrent] = (potential - mean_potentials[classes.component])[is_recurrent]
    if not is_recurrent.all():
        # Entering a recurrent class terminates, and pays the bias of the state that is entered.
        rewards = chain.compute_action_values(bias) - gain
        transient_chain = chain.replace_rewards(rewards).restrict_to_pairs(~is_recurrent).problem
        result = solve_to_tolerance(transient_chain, tolerance / _TRANSIENT_BIAS_TOLERANCE_DIVISOR)
        scale = max(1.0, compute_max_abs(result.values), transient_chain.compute_reward_scale())
        bias[~is_recurrent] = result.values if result.error_bound <= tolerance * scale else np.nan
    return bias
