"""Expected total reward, with discount 1.

The methods require that every policy that may never terminate has value -∞ in some state. Each
stage here removes one kind of end component that violates this, solves the rest, and extends the
result to the removed states. The kinds are: all rewards zero, positive gain, no way to terminate,
and zero gain from nonzero rewards.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tabrl.errors import NoTotalError
from tabrl.model.graph import UNREACHABLE, EndComponents
from tabrl.model.scc import NO_COMPONENT
from tabrl.planning.criteria.gain_bounds import compute_gain_bounds
from tabrl.planning.criteria.quotient import Quotient
from tabrl.planning.operator import BellmanOperator
from tabrl.planning.solver import solve_to_tolerance
from tabrl.planning.solver_types import SolverOptions, SolverResult, SolverStats
from tabrl.planning.stored.problem import CsrOperator
from tabrl.runtime.arrays import UNIT_ROUNDOFF, BoolArray, FloatArray, compute_max_abs

# A reward per step below this, relative to the potential, counts as exactly 0.
_ZERO_GAIN_TOLERANCE = 1e-12
# The error of a shaping potential is added on every step, so it must be far below the tolerance.
_POTENTIAL_TOLERANCE_DIVISOR = 1e6
_OSCILLATION_REASON = "gains and losses cancel out but never stop"
_OPPOSITE_INFINITIES_REASON = "unbounded gains are possible only at the risk of unbounded losses"

LabelFunction = Callable[[int], object]  # from a state's index to its label, for error messages


class _RecurrentPairs(NamedTuple):
    """Masks of pairs that a policy can repeat forever without its total tending to -∞."""

    has_positive_gain: BoolArray  # the pairs of one policy whose total tends to +∞
    has_zero_gain: BoolArray  # the pairs of end components whose rewards cancel


def solve_total_reward(
    operator: BellmanOperator,
    tolerance: float,
    options: SolverOptions,
    stats: SolverStats,
    get_label: LabelFunction,
    initial_values: FloatArray | None = None,
) -> SolverResult:
    """Merge the end components whose rewards are all 0, and solve. Staying in one has value 0."""
    problem = operator.to_csr_operator("The total-reward criterion (discount 1)")
    components = problem.graph.find_end_components(problem.rewards == 0)
    if components.component_count == 0:
        return _solve_with_infinite_values(
            problem, tolerance, options, stats, get_label, initial_values
        )
    stats.record_technique("merging free loops")
    quotient = Quotient(problem, components, stay_rewards=np.zeros(components.component_count))
    result = _solve_with_infinite_values(
        quotient.problem,
        tolerance,
        options,
        stats,
        get_label=lambda state: get_label(quotient.find_first_member(state)),
        initial_values=None if initial_values is None else quotient.project_values(initial_values),
    )
    return quotient.lift_result(result)


def _solve_with_infinite_values(
    problem: CsrOperator,
    tolerance: float,
    options: SolverOptions,
    stats: SolverStats,
    get_label: LabelFunction,
    initial_values: FloatArray | None,
) -> SolverResult:
    """Decide which states have value ±∞ from the graph, and solve for the others."""
    graph = problem.graph
    has_positive_gain, has_zero_gain = _classify_recurrent_pairs(problem, options)
    has_nonnegative_gain = has_positive_gain | has_zero_gain
    if not has_nonnegative_gain.any() and graph.find_states_reaching(graph.is_terminating).all():
        return solve_to_tolerance(problem, tolerance, options, initial_values, stats)

    # A safe pair does not risk a total that is -∞ or undefined.
    is_safe_pair = graph.find_almost_sure_pairs(is_exit=has_positive_gain)
    if has_zero_gain.any():
        avoids_losses = graph.find_states_with_pairs(
            graph.find_almost_sure_pairs(has_nonnegative_gain)
        )
        undefined_states = avoids_losses & ~graph.find_states_with_pairs(is_safe_pair)
        _raise_if_undefined(undefined_states, get_label, _OSCILLATION_REASON)
    positive_gain_route = graph.find_pairs_toward_goal(has_positive_gain, is_safe_pair)
    is_unbounded = positive_gain_route != UNREACHABLE
    undefined_states = graph.find_states_reaching(has_positive_gain) & ~is_unbounded
    _raise_if_undefined(undefined_states, get_label, _OPPOSITE_INFINITIES_REASON)

    values = np.where(is_unbounded, np.inf, -np.inf)
    policy_pairs = np.where(is_unbounded, positive_gain_route, problem.get_first_pairs())
    is_finite_pair = is_safe_pair & ~is_unbounded[graph.pair_state]
    if not is_finite_pair.any():
        return SolverResult(values, policy_pairs, error_bound=0.0, policy_loss=0.0)

    finite_problem, is_finite_state, original_pairs = problem.restrict_to_pairs(is_finite_pair)
    components = finite_problem.graph.find_end_components(has_zero_gain[original_pairs])
    if components.component_count:
        result = _solve_with_zero_gain(finite_problem, components, tolerance, options, stats)
    else:
        if initial_values is not None:
            initial_values = initial_values[is_finite_state]
        result = solve_to_tolerance(finite_problem, tolerance, options, initial_values, stats)
    values[is_finite_state] = result.values
    policy_pairs[is_finite_state] = original_pairs[result.policy_pairs]

    # Staying in a zero-gain component has no total. That matters only if leaving has a loss.
    undefined_states = graph.find_states_with_pairs(has_zero_gain) & (values < -result.error_bound)
    _raise_if_undefined(undefined_states, get_label, _OSCILLATION_REASON)
    return result._replace(values=values, policy_pairs=policy_pairs)


def _raise_if_undefined(undefined_states: BoolArray, get_label: LabelFunction, reason: str) -> None:
    if undefined_states.any():
        label = get_label(int(undefined_states.argmax()))
        raise NoTotalError(
            f"With discount 1, there is no expected total from state {label!r}: {reason}. "
            'Use criterion="average" (--criterion average), or a discount below 1.'
        )


def _classify_recurrent_pairs(problem: CsrOperator, options: SolverOptions) -> _RecurrentPairs:
    graph = problem.graph
    pair_state = graph.pair_state
    has_positive_gain = np.zeros(problem.pair_count, np.bool_)
    has_zero_gain = np.zeros(problem.pair_count, np.bool_)
    is_rewarding = (problem.rewards > 0) & ~graph.is_terminating
    if not is_rewarding.any():
        return _RecurrentPairs(has_positive_gain, has_zero_gain)

    # With no negative reward, one positive reward makes the gain positive, however rare it is.
    is_lossless = graph.find_end_components(problem.rewards >= 0).is_internal
    lossless_route = graph.find_pairs_toward_goal(is_lossless & is_rewarding, is_lossless)
    has_positive_gain[lossless_route[lossless_route != UNREACHABLE]] = True

    # The other components with a positive reward have both signs, so their gain must be computed.
    remaining = graph.find_end_components(lossless_route[pair_state] == UNREACHABLE)
    mixed_indices = np.unique(remaining.component[pair_state[remaining.is_internal & is_rewarding]])
    if len(mixed_indices) == 0:
        return _RecurrentPairs(has_positive_gain, has_zero_gain)
    is_mixed_state = np.isin(remaining.component, mixed_indices)
    mixed = graph.find_end_components(remaining.is_internal & is_mixed_state[pair_state])
    bounds = compute_gain_bounds(
        problem,
        mixed,
        tolerance=0.0,
        options=SolverOptions(progress=options.progress),
        stats=SolverStats(),
        stop_at_sign=True,
    )
    is_member = mixed.component != NO_COMPONENT
    has_positive_gain[bounds.policy_pairs[is_member & (bounds.lower > 0)[mixed.component]]] = True

    is_zero_gain_state = is_member & ((bounds.lower <= 0) & (bounds.upper >= 0))[mixed.component]
    if is_zero_gain_state.any():
        # Only the pairs with zero advantage attain that gain.
        potential_error = _ZERO_GAIN_TOLERANCE * compute_max_abs(bounds.potential)
        slack = (bounds.upper - bounds.lower)[mixed.component] + potential_error
        is_tight = problem.create_advantage_problem(bounds.potential).rewards >= -slack[pair_state]
        is_candidate = mixed.is_internal & is_zero_gain_state[pair_state] & is_tight
        has_zero_gain = graph.find_end_components(is_candidate).is_internal
    return _RecurrentPairs(has_positive_gain, has_zero_gain)


def _solve_with_zero_gain(
    problem: CsrOperator,
    components: EndComponents,
    tolerance: float,
    options: SolverOptions,
    stats: SolverStats,
) -> SolverResult:
    """Solve with components whose rewards cancel, such as +1 for a step and -1 for the step back.

    Potential-based shaping makes their rewards 0, so that they can be merged.
    """
    stats.record_technique("merging loops whose rewards cancel")
    potential, potential_error = _compute_shaping_potential(
        problem, components, tolerance / _POTENTIAL_TOLERANCE_DIVISOR
    )
    shaped = problem.create_advantage_problem(potential)
    shaped = shaped.replace_rewards(shaped.rewards, shaped.reward_error + 2 * potential_error)
    quotient = Quotient(shaped, components)
    result = solve_to_tolerance(quotient.problem, tolerance / 2, options, stats=stats)
    result = quotient.lift_result(result)
    values = result.values + potential
    return SolverResult(
        values,
        result.policy_pairs,
        error_bound=result.error_bound + potential_error + UNIT_ROUNDOFF * compute_max_abs(values),
        policy_loss=result.policy_loss + 2 * potential_error,
    )


def _compute_shaping_potential(
    problem: CsrOperator, components: EndComponents, tolerance: float
) -> tuple[FloatArray, float]:
    """The expected reward until each component's first state, and a bound on its error."""
    graph = problem.graph
    is_reference = np.zeros(problem.state_count, np.bool_)
    is_reference[np.unique(components.component, return_index=True)[1]] = True
    is_internal = components.is_internal
    route = graph.find_pairs_toward_goal(is_internal & is_reference[graph.pair_state], is_internal)
    is_on_route = np.zeros(problem.pair_count, np.bool_)
    is_on_route[route[(route != UNREACHABLE) & ~is_reference]] = True
    chain, is_chain_state, _ = problem.restrict_to_pairs(is_on_route)
    result = solve_to_tolerance(chain, tolerance)
    potential = np.zeros(problem.state_count)
    potential[is_chain_state] = result.values
    return potential, result.error_bound
