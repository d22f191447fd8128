"""Gauss-Seidel sweeps: backups in place, so that each state reads the newest values."""

import numpy as np

from tabrl.model.dynamics import Dynamics, get_entry_range, get_pair_range, prefetch_pair
from tabrl.runtime.arrays import FloatArray, IndexArray
from tabrl.runtime.jit import inline, kernel

_PREFETCH_DISTANCE = 8  # states


def run_gauss_seidel_sweep(
    dynamics: Dynamics, rewards: FloatArray, discount: float, values: FloatArray, order: IndexArray
) -> FloatArray:
    """A copy of `values` after one backup of each state in `order`."""
    new_values = values.copy()
    is_known = np.ones(len(values))
    _sweep_states(dynamics, rewards, discount, np.ascontiguousarray(order), new_values, is_known)
    return new_values


@kernel
def _sweep_states(
    dynamics: Dynamics,
    rewards: FloatArray,
    discount: float,
    order: IndexArray,
    values: FloatArray,
    is_known: FloatArray,
) -> None:
    for index, state in enumerate(order):
        upcoming_pair = dynamics.pair_start[order[min(index + _PREFETCH_DISTANCE, len(order) - 1)]]
        prefetch_pair(dynamics, upcoming_pair, dynamics.row_start[upcoming_pair])
        is_known[state] = 0  # This solves the state's self-loop exactly.
        values[state] = solve_state_value(dynamics, rewards, discount, values, is_known, state)
        is_known[state] = 1


@inline
def solve_state_value(
    dynamics: Dynamics,
    rewards: FloatArray,
    discount: float,
    values: FloatArray,
    is_known: FloatArray,
    state: int,
) -> float:
    """The optimal value of `state` if each transition to an unknown state were a self-loop.

        max over a of (r + γ Σ_known P(s′) v(s′)) / (1 - γ + γ (P(terminate) + Σ_known P(s′)))

    `is_known` holds 0.0 or 1.0, so that a multiplication replaces a branch.
    """
    best_value = -np.inf
    for pair in get_pair_range(dynamics, state):
        expectation = 0.0
        exit_probability = dynamics.termination_probability[pair]
        for entry in get_entry_range(dynamics, pair):
            probability = dynamics.probability[entry] * is_known[dynamics.next_state[entry]]
            expectation += probability * values[dynamics.next_state[entry]]
            exit_probability += probability
        pivot = 1 - discount + discount * exit_probability
        action_value = (rewards[pair] + discount * expectation) / pivot if pivot else -np.inf
        best_value = max(best_value, action_value)
    return best_value
