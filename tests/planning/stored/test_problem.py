"""The problems that `CsrOperator` derives, against dense arrays."""

from fractions import Fraction

import numpy as np
import pytest

from tests.planning.helpers import create_random_problem, create_stored_problem, to_dense_matrix


def test_mix_pairs_averages_rows_and_rewards():
    problem = create_random_problem(0, state_count=10)
    policy = np.random.default_rng(1).dirichlet(np.ones(3), 10)
    chain = problem.mix_pairs(policy.ravel())
    expected = np.einsum("sa,sat->st", policy, to_dense_matrix(problem).reshape(10, 3, 10))
    assert to_dense_matrix(chain) == pytest.approx(expected)
    assert chain.rewards == pytest.approx((policy * problem.rewards.reshape(10, 3)).sum(axis=1))
    assert chain.relative_error > problem.relative_error


def test_restrict_to_pairs_turns_transitions_to_removed_states_into_termination():
    transitions = np.tile([0.5, 0.25, 0.25], (3, 2, 1))
    problem = create_stored_problem(transitions, np.arange(6), discount=0.9)
    subproblem = problem.restrict_to_pairs(np.array([0, 1, 0, 0, 1, 1], np.bool_))
    assert subproblem.is_kept_state.tolist() == [True, False, True]
    assert subproblem.original_pairs.tolist() == subproblem.problem.rewards.tolist() == [1, 4, 5]
    assert to_dense_matrix(subproblem.problem).tolist() == [[0.5, 0.25]] * 3
    assert subproblem.problem.dynamics.termination_probability.tolist() == [0.25] * 3


def test_advantage_error_does_not_grow_with_a_constant_in_the_values():
    transitions = [[[0.75, 0.25]], [[0.5, 0.5]]]
    problem = create_stored_problem(transitions, [0.1, -0.3], discount=1.0)
    values = 1e12 + np.array([0.1, 0.7])
    difference = Fraction(values[1]) - Fraction(values[0])
    expected = [Fraction(0.1) + difference / 4, Fraction(-0.3) - difference / 2]
    advantages = problem.create_advantage_problem(values)
    for pair in range(2):
        error = abs(Fraction(advantages.rewards[pair]) - expected[pair])
        assert error <= advantages.reward_error[pair] < 1e-14


def test_step_cost_bound_is_the_tightest_that_holds_for_every_pair():
    problem = create_stored_problem([[[1], [1], [0.75]]], [-2, -3, 1], discount=1.0)
    assert problem.compute_step_cost_bound() == (2, 12)  # 1 = 12 × 0.25 - 2
