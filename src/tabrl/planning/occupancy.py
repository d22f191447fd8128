"""Occupancy measures, reachability and episode lengths of a policy's Markov chain.

A `chain` is an operator with one pair per state. All of this needs its explicit matrix.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tabrl.errors import ConvergenceError
from tabrl.model.dynamics import to_csr_array
from tabrl.planning.criteria.total_reward import solve_total_reward
from tabrl.planning.operator import BellmanOperator
from tabrl.planning.policy_evaluation import PolicyEvaluationSolver
from tabrl.planning.solver import solve_to_residual
from tabrl.planning.solver_types import DEFAULT_OPTIONS, SolverStats
from tabrl.planning.stored.problem import CsrOperator
from tabrl.runtime.arrays import (
    UNIT_ROUNDOFF,
    BoolArray,
    FloatArray,
    argsort_approximately,
    compute_max_abs,
)

if TYPE_CHECKING:
    import scipy.sparse

_MAX_RELATIVE_ERROR = 1e-6
_EPISODE_LENGTH_TOLERANCE = 1e-9
# Episode lengths that only order the states and scale an error need few digits.
_APPROXIMATE_LENGTH_RESIDUAL = 1e-3


def create_transition_matrix(chain: BellmanOperator) -> scipy.sparse.csr_array:
    """The chain's (S, S) matrix, as a copy. It may have duplicate entries."""
    return to_csr_array(chain.to_csr_operator("A policy's transition matrix").dynamics)


def compute_occupancy(chain: BellmanOperator, start: FloatArray, is_final: BoolArray) -> FloatArray:
    """The expected discounted visits d = start + γPᵀd to each state.

    A final state counts once. With discount 1, a reachable recurrent state has infinitely many.
    """
    problem = chain.to_csr_operator("An occupancy measure")
    is_recurrent = np.zeros(problem.state_count, np.bool_)
    if problem.discount == 1:
        is_recurrent = problem.graph.find_end_components(~is_final).is_internal
    is_transient = ~is_final & ~is_recurrent
    visits: FloatArray = np.zeros(problem.state_count)
    if is_transient.any():
        transient_chain = problem.restrict_to_pairs(is_transient).problem
        visits[is_transient] = _compute_transient_occupancy(transient_chain, start[is_transient])
    visits[:] = start + problem.discount * (create_transition_matrix(problem).T @ visits)
    if is_recurrent.any():
        is_reachable = find_reachable_states(problem, start)
        visits[is_recurrent] = np.where(is_reachable[is_recurrent], np.inf, 0.0)
    return visits


def compute_finite_horizon_occupancy(
    get_chain: Callable[[int], BellmanOperator],
    horizon: int,
    start: FloatArray,
    is_final: BoolArray,
) -> FloatArray:
    """The expected discounted visits in `horizon` steps. Each follows `get_chain(step)`."""
    visits = np.zeros(len(start))
    distribution = start
    previous_chain = None
    for step in range(horizon):
        chain = get_chain(step)
        if chain is not previous_chain:
            forward_matrix = chain.discount * create_transition_matrix(chain).T
            previous_chain = chain
        visits += distribution
        distribution = forward_matrix @ np.where(is_final, 0.0, distribution)
    return visits


def compute_episode_lengths(chain: BellmanOperator, is_final: BoolArray) -> FloatArray:
    """The expected steps from each state until the undiscounted chain ends. It may be infinite."""
    problem = chain.to_csr_operator("An episode length")
    step_counter = problem.replace_rewards(np.where(is_final, 0.0, 1.0))
    result = solve_total_reward(
        step_counter, _EPISODE_LENGTH_TOLERANCE, DEFAULT_OPTIONS, SolverStats(), get_label=str
    )
    max_finite_length = compute_max_abs(result.values[np.isfinite(result.values)])
    if not result.error_bound <= _MAX_RELATIVE_ERROR * max(1.0, max_finite_length):
        raise ConvergenceError(
            "Episodes are too long to compute their expected length in float64.", result.error_bound
        )
    return result.values


def find_reachable_states(chain: BellmanOperator, start: FloatArray) -> BoolArray:
    """By state: whether the chain reaches it from the distribution `start`."""
    from scipy.sparse.csgraph import dijkstra

    distances = dijkstra(
        create_transition_matrix(chain),
        indices=np.flatnonzero(start),
        unweighted=True,
        min_only=True,
    )
    is_reachable: BoolArray = distances < np.inf
    return is_reachable


def _compute_transient_occupancy(chain: CsrOperator, start: FloatArray) -> FloatArray:
    """Solve (I - γP)ᵀd = start. The 1-norm of the residual times an episode's length bounds it."""
    step_counter = chain.replace_rewards(np.ones(chain.state_count))
    episode_lengths = solve_to_residual(step_counter, _APPROXIMATE_LENGTH_RESIDUAL)
    transposed_matrix = create_transition_matrix(chain).T
    forward_matrix = chain.discount * transposed_matrix
    visits = PolicyEvaluationSolver(chain, SolverStats()).solve_system(
        multiply=lambda vector: vector - forward_matrix @ vector,
        right_side=start,
        tolerance=UNIT_ROUNDOFF,
        policy_pairs=chain.get_first_pairs(),
        order=argsort_approximately(-episode_lengths),
        is_transposed=True,
    )
    residual = start + chain.discount * (transposed_matrix @ visits) - visits
    error_bound = float(np.abs(residual).sum()) * compute_max_abs(episode_lengths)
    if not error_bound <= _MAX_RELATIVE_ERROR * max(visits.sum(), 1.0):
        raise ConvergenceError(
            f"The expected visits could be computed only to within {error_bound:.3g}.", error_bound
        )
    return np.maximum(visits, 0.0)
