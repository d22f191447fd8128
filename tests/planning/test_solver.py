"""The discounted criterion, by every method, against enumeration in rational arithmetic."""

import random
from fractions import Fraction
from functools import partial

import pytest

import tabrl
from tabrl.planning.solution_methods import METHODS
from tabrl.planning.solver import solve_to_residual, solve_to_tolerance
from tabrl.planning.solver_types import SolverOptions, SolverStats
from tests.planning import exact
from tests.planning.helpers import compute_dense_action_values, create_random_problem


@pytest.mark.parametrize("discount", ["0", "0.5", "0.95", "0.9999999"])
def test_optimal_values_are_within_the_bounds(discount):
    is_near_one = discount == "0.9999999"
    methods = ["auto", "policy-iteration", "linear-programming"] if is_near_one else METHODS
    evaluate_chain = partial(exact.compute_discounted_values, discount=Fraction(discount))
    for seed, model, mdp, select_best in exact.generate_cases():
        values_by_policy = exact.evaluate_all_policies(model, evaluate_chain)
        optimum = exact.compute_optimum(values_by_policy, select_best)
        tolerance = max(1e-6, 1e-7 * max(map(abs, optimum))) if is_near_one else 1e-6
        for method in methods:
            solution = tabrl.solve(mdp, discount=float(discount), method=method)
            exact.assert_bounds_hold(
                solution, solution.values, values_by_policy, optimum, (seed, method), tolerance
            )


def test_stochastic_policy_values_are_within_the_bound():
    for seed, model, mdp, _ in exact.generate_cases():
        policy = exact.create_random_policy(model, random.Random(seed))
        chain = exact.build_chain(model, policy)
        expected = exact.compute_discounted_values(chain, Fraction("0.99"))
        evaluation = tabrl.evaluate(mdp, exact.to_probability_table(policy), discount=0.99)
        error = exact.compute_max_error(evaluation.values, expected)
        assert error <= evaluation.error_bound <= 1e-6, seed


def test_solve_to_residual_meets_its_target():
    problem = create_random_problem(0)
    values = solve_to_residual(problem, 1e-4, SolverOptions(method="value-iteration"))
    residual = abs(compute_dense_action_values(problem, values).max(axis=1) - values).max()
    assert 1e-7 < residual <= 1e-4


def test_stats_accumulate_over_calls_and_record_each_backup():
    problem = create_random_problem(0)
    stats = SolverStats()
    result = solve_to_tolerance(problem, 1e-6, stats=stats)
    first_count = stats.iteration_count
    assert stats.history[-1] == result.error_bound
    solve_to_tolerance(problem, 1e-6, stats=stats)
    assert stats.iteration_count == 2 * first_count == len(stats.history) / 2


def test_iteration_limit_raises_with_the_proven_bound():
    with pytest.raises(tabrl.ConvergenceError, match=r"After 3 iterations.*at most"):
        tabrl.solve(tabrl.load("riverswim"), method="value-iteration", max_iterations=3)
