"""The start values of many deterministic policies at once, for learning curves.

The chain of a learned policy mostly has small strongly connected components. Dense Gaussian
elimination solves each in microseconds, whereas `evaluate` takes a millisecond. As in
`linalg/ilu.py`, each pivot is a sum and never a difference.
"""

from typing import NamedTuple

import numpy as np

from tabrl.model.dynamics import Dynamics, get_entry_range
from tabrl.model.scc import SccWorkspace, create_scc_workspace, find_sccs
from tabrl.planning.operator import BellmanOperator
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray, find_true_indices, to_index
from tabrl.runtime.jit import inline, inline_sum, kernel

_MAX_COMPONENT_SIZE = 200  # states
# A row of the augmented matrix has a column for each state of the component, and then these.
_LEAK_COLUMN = 0  # the probability, discounting included, of leaving the component
_REWARD_COLUMN = 1  # the reward, plus the expected value of leaving
_EXTRA_COLUMN_COUNT = 2


class _Workspace(NamedTuple):
    scc: SccWorkspace
    is_allowed: BoolArray  # by pair: all true
    pair_stop: IndexArray  # by state: one past the policy's pair
    matrix_row: IndexArray  # by state
    matrix: FloatArray  # the augmented matrix of one component, in row-major order
    values: FloatArray  # by state


def evaluate_policy_batch(
    operator: BellmanOperator, start: FloatArray, policies: IndexArray
) -> FloatArray:
    """The expected value under the distribution `start` of each row of pairs in `policies`.

    It is NaN if a component is too large, or if the policy has both gains and losses forever.
    """
    problem = operator.to_csr_operator("Evaluating a batch of policies")
    state_count = problem.state_count
    max_size = min(state_count, _MAX_COMPONENT_SIZE)
    workspace = _Workspace(
        scc=create_scc_workspace(state_count),
        is_allowed=np.ones(problem.pair_count, np.bool_),
        pair_stop=np.empty(state_count, np.uint32),
        matrix_row=np.empty(state_count, np.uint32),
        matrix=np.empty(max_size * (max_size + _EXTRA_COLUMN_COUNT)),
        values=np.empty(state_count),
    )
    start_states = find_true_indices(start > 0)
    start_values = np.empty(len(policies))
    _evaluate_policies(
        problem.dynamics,
        problem.rewards,
        problem.discount,
        start,
        start_states,
        policies,
        workspace,
        start_values,
    )
    return start_values


@kernel
def _evaluate_policies(
    dynamics: Dynamics,
    rewards: FloatArray,
    discount: float,
    start: FloatArray,
    start_states: IndexArray,
    policies: IndexArray,
    workspace: _Workspace,
    start_values: FloatArray,
) -> None:
    scc = workspace.scc
    for policy_index in range(len(policies)):
        policy_pairs = policies[policy_index]
        for state in range(len(policy_pairs)):
            workspace.pair_stop[state] = policy_pairs[state] + 1
        reachable_count = find_sccs(
            dynamics, policy_pairs, workspace.pair_stop, workspace.is_allowed, start_states, scc
        )
        component_start = 0
        for index in range(reachable_count):
            state = scc.order[index]
            workspace.matrix_row[state] = index - component_start
            if index - component_start == _MAX_COMPONENT_SIZE:
                workspace.values[:] = np.nan
                break
            if scc.component[state] == state:  # A component's root comes last.
                states = scc.order[component_start : index + 1]
                _solve_component(dynamics, rewards, discount, policy_pairs, states, workspace)
                component_start = index + 1
        start_value = 0.0
        for start_state in start_states:
            start_value += start[start_state] * workspace.values[start_state]
        start_values[policy_index] = start_value


@inline
def _solve_component(
    dynamics: Dynamics,
    rewards: FloatArray,
    discount: float,
    policy_pairs: IndexArray,
    states: IndexArray,
    workspace: _Workspace,
) -> None:
    """Compute the values of `states`, given those of every component that they can reach."""
    component = workspace.scc.component
    matrix = workspace.matrix
    values = workspace.values
    size = len(states)
    width = size + _EXTRA_COLUMN_COUNT
    has_leak = has_gain = has_loss = False
    for row in range(size):
        state = states[row]
        pair = policy_pairs[state]
        offset = row * width
        for element in range(to_index(offset), to_index(offset + size)):
            matrix[element] = 0.0
        leak = 1 - discount + discount * dynamics.termination_probability[pair]
        reward = rewards[pair]
        for entry in get_entry_range(dynamics, pair):
            next_state = dynamics.next_state[entry]
            weight = discount * dynamics.probability[entry]
            if component[next_state] == component[state]:
                matrix[to_index(offset + workspace.matrix_row[next_state])] += weight
            else:
                leak += weight
                reward += weight * values[next_state]
        matrix[offset + size + _LEAK_COLUMN] = leak
        matrix[offset + size + _REWARD_COLUMN] = reward
        has_leak = has_leak or leak > 0
        has_gain = has_gain or reward > 0
        has_loss = has_loss or reward < 0

    if not has_leak:  # A recurrent class with discount 1. With both signs, ∞ - ∞ is NaN.
        for state in states:
            values[state] = (np.inf if has_gain else 0.0) - (np.inf if has_loss else 0.0)
    elif size == 1:
        values[states[0]] = matrix[1 + _REWARD_COLUMN] / matrix[1 + _LEAK_COLUMN]
    else:
        _solve_dense_system(matrix, states, values)


@inline_sum
def _solve_dense_system(matrix: FloatArray, states: IndexArray, values: FloatArray) -> None:
    """Gaussian elimination on the augmented matrix, and then back substitution into `values`."""
    size = len(states)
    width = size + _EXTRA_COLUMN_COUNT
    for row in range(size):
        pivot_row = matrix[row * width + row + 1 : (row + 1) * width]  # right of the diagonal
        pivot = 0.0
        for column in range(len(pivot_row) - 1):  # all but the reward
            pivot += pivot_row[column]
        for column in range(len(pivot_row)):
            pivot_row[column] *= 1 / pivot
        for later_row in range(row + 1, size):
            weight = matrix[to_index(later_row * width + row)]
            if weight:
                target_row = matrix[later_row * width + row + 1 :]
                for column in range(len(pivot_row)):
                    target_row[column] += weight * pivot_row[column]
    for row in range(size - 1, -1, -1):
        total = matrix[row * width + size + _REWARD_COLUMN]
        for column in range(row + 1, size):
            weight = matrix[to_index(row * width + column)]
            total += weight * values[states[column]] if weight else 0.0  # 0 × ∞ is NaN.
        values[states[row]] = total
