"""The bound that one backup proves, for arbitrary input values."""

import math

import numpy as np
import pytest

from tabrl.planning.error_bounds import ErrorBoundCalculator
from tests.planning.helpers import (
    build_policy_system,
    create_random_transitions,
    create_stored_problem,
    solve_by_dense_policy_iteration,
)


def compute_bound(problem, values):
    backup = problem.create_backup_function()(np.array(values, float))
    return backup, ErrorBoundCalculator(problem).compute_bound(backup)


@pytest.mark.parametrize(("discount", "row_sum"), [(0.5, 1), (0.99, 1), (0.99, 0.9), (1.0, 0.9)])
def test_bound_covers_the_values_and_the_greedy_policy(discount, row_sum):
    rng = np.random.default_rng(0)
    for noise_scale in np.geomspace(1e-9, 0.1, 9):
        transitions = row_sum * create_random_transitions(rng, 12, 3, 3)
        problem = create_stored_problem(transitions, rng.normal(size=(12, 3)), discount)
        optimum = solve_by_dense_policy_iteration(problem)
        backup, bound = compute_bound(problem, optimum + noise_scale * rng.uniform(-1, 1, 12))
        values = backup.values + bound.shift
        policy_values = np.linalg.solve(
            build_policy_system(problem, backup.policy_pairs), problem.rewards[backup.policy_pairs]
        )
        assert np.abs(values - optimum).max() <= bound.max_error < 300 * noise_scale
        assert np.abs(values - policy_values).max() <= bound.max_error


def test_constant_error_is_removed_by_the_shift():
    problem = create_stored_problem([[[0, 1]], [[1, 0]]], [1, 1], discount=0.75)
    backup, bound = compute_bound(problem, [100, 100])
    assert (backup.values + bound.shift).tolist() == [4, 4]
    assert bound.residual == 0
    assert 0 < bound.max_error < 1e-11


def test_discounted_bound_is_the_residual_over_one_minus_the_discount():
    problem = create_stored_problem([[[0.5]]], [1], discount=0.75)
    _, bound = compute_bound(problem, [0])
    assert bound == pytest.approx((0, 1, 4))


def test_reward_error_is_added_to_the_residual():
    problem = create_stored_problem([[[0.0]]], [1], discount=0.75)
    _, bound = compute_bound(problem.replace_rewards(problem.rewards, np.array([0.01])), [1])
    assert bound.max_error == pytest.approx(0.04)


def test_step_cost_bounds_the_episode_length_without_a_discount():
    corridor = np.eye(5, k=1)[:, np.newaxis]
    calculator = ErrorBoundCalculator(create_stored_problem(corridor, [-2] * 5, discount=1.0))
    values = np.array([-10.0, -8, -6, -4, -2])
    assert calculator.compute_max_episode_length(values) == 6
    assert calculator.compute_max_episode_length(values, residual_bound=1) == math.inf


def test_no_bound_is_proven_without_a_discount_or_step_cost():
    problem = create_stored_problem([[[0, 1]], [[0, 0]]], [0, 1], discount=1.0)
    _, bound = compute_bound(problem, [1, 1])
    assert bound.max_error == math.inf
