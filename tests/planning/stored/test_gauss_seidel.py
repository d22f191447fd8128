"""In-place sweeps, against dense linear algebra."""

import numpy as np
import pytest
import scipy.linalg

from tests.planning.helpers import build_policy_system, create_random_problem, create_stored_problem


def test_sweep_of_a_chain_is_a_triangular_solve():
    chain = create_random_problem(0, state_count=15, action_count=1, row_length=6)
    rng = np.random.default_rng(1)
    order = rng.permutation(15).astype(np.uint32)
    values = rng.normal(size=15)
    system = build_policy_system(chain, chain.get_first_pairs())[np.ix_(order, order)]
    right_side = chain.rewards[order] - np.triu(system, k=1) @ values[order]
    expected = scipy.linalg.solve_triangular(system, right_side, lower=True)
    original_values = values.copy()
    assert chain.sweep_in_place(values, order)[order] == pytest.approx(expected, rel=1e-12)
    assert np.array_equal(values, original_values)


def test_one_sweep_in_reverse_topological_order_is_exact_despite_self_loops():
    transitions = np.zeros((4, 3, 4))
    transitions[:, 0] = np.eye(4)  # Never leaves, so its total is -∞.
    transitions[:, 1] = np.eye(4, k=1)  # Advances at a cost of 3.
    transitions[:, 2] = (np.eye(4) + np.eye(4, k=1)) / 2  # Advances in 2 steps that cost 1 each.
    problem = create_stored_problem(transitions, [[-1, -3, -1]] * 4, discount=1.0)
    order = np.arange(4, dtype=np.uint32)[::-1]
    assert problem.sweep_in_place(np.zeros(4), order).tolist() == [-8, -6, -4, -2]
