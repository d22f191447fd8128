"""The average-reward criterion, against enumeration in rational arithmetic."""

import random

import numpy as np
import pytest

import tabrl
from tabrl.planning.solution_methods import METHODS
from tests.planning import exact


def test_optimal_gain_is_within_the_bounds_and_bias_is_that_of_the_policy():
    for seed, model, mdp, select_best in exact.generate_cases():
        evaluations = exact.evaluate_all_policies(model, exact.compute_gain_and_bias)
        gains_by_policy = {policy: gain for policy, (gain, _) in evaluations.items()}
        optimum = exact.compute_optimum(gains_by_policy, select_best)
        for method in METHODS:
            solution = tabrl.solve(mdp, criterion="average", method=method)
            exact.assert_bounds_hold(
                solution, solution.gain, gains_by_policy, optimum, (seed, method)
            )
            _, expected_bias = evaluations[tuple(solution.policy)]
            assert exact.compute_max_error(solution.values, expected_bias) < 1e-6, seed
            reduce_actions = np.nanmin if mdp.minimize else np.nanmax
            best_q_values = reduce_actions(solution.q_values()[~mdp.terminal], axis=1)
            assert best_q_values == pytest.approx(solution.values[~mdp.terminal], abs=1e-5), seed


def test_stochastic_policy_gain_is_within_the_bound():
    for seed, model, mdp, _ in exact.generate_cases():
        policy = exact.create_random_policy(model, random.Random(seed))
        gain, bias = exact.compute_gain_and_bias(exact.build_chain(model, policy))
        evaluation = tabrl.evaluate(mdp, exact.to_probability_table(policy), criterion="average")
        error = exact.compute_max_error(evaluation.gain, gain)
        assert error <= evaluation.error_bound <= 1e-6, seed
        assert exact.compute_max_error(evaluation.values, bias) < 1e-6, seed
