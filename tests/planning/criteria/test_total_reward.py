"""The total-reward criterion, against enumeration in rational arithmetic."""

import random

import pytest

import tabrl
from tabrl import MDP
from tabrl.planning.solution_methods import METHODS
from tests.planning import exact


@pytest.mark.parametrize("rewards", [exact.DEFAULT_REWARDS, (-1, 0), (0, 0, 0, 1), (-1, -1, 1)])
def test_optimal_values_are_within_the_bounds(rewards):
    solved_count = 0
    for seed, model, mdp, select_best in exact.generate_cases(rewards):
        values_by_policy = exact.evaluate_all_policies(model, exact.compute_total_values)
        for method in METHODS:
            try:
                solution = tabrl.solve(mdp, discount=1, method=method)
            except tabrl.NoTotalError:
                assert any(None in values for values in values_by_policy.values()), seed
                continue
            optimum = exact.compute_optimum(values_by_policy, select_best)
            exact.assert_bounds_hold(
                solution, solution.values, values_by_policy, optimum, (seed, method)
            )
            solved_count += 1
    assert solved_count > 0.8 * len(exact.SEEDS) * len(METHODS)


def test_stochastic_policy_values_are_within_the_bound_or_undefined():
    for seed, model, mdp, _ in exact.generate_cases():
        policy = exact.create_random_policy(model, random.Random(seed))
        table = exact.to_probability_table(policy)
        expected = exact.compute_total_values(exact.build_chain(model, policy))
        if None in expected:
            with pytest.raises(tabrl.NoTotalError, match="average"):
                tabrl.evaluate(mdp, table, discount=1)
        else:
            evaluation = tabrl.evaluate(mdp, table, discount=1)
            error = exact.compute_max_error(evaluation.values, expected)
            assert error <= evaluation.error_bound <= 1e-6, seed


def test_policy_avoids_a_zero_reward_self_loop_that_ties_for_best():
    def list_stakes(capital):
        return range(min(capital, 100 - capital) + 1) if 0 < capital < 100 else []

    def list_outcomes(capital, stake):
        return [(capital + stake, 0.4, capital + stake == 100), (capital - stake, 0.6)]

    mdp = MDP.from_function([1], list_stakes, list_outcomes)
    for method in METHODS:
        solution = tabrl.solve(mdp, discount=1, method=method)
        assert solution.value(50) == pytest.approx(0.4, abs=1e-6)
        assert all(solution.action(capital) > 0 for capital in range(1, 100))


def test_zero_gain_cycle_has_a_total_only_if_leaving_it_is_best():
    cycle = [("a", "on", "b", 1, 1), ("b", "on", "a", 1, -1)]
    solution = tabrl.solve(MDP.from_outcomes([*cycle, ("b", "off", "end", 1, 2)]), discount=1)
    assert solution.values == pytest.approx([3, 2, 0])
    assert solution.action("b") == "off"
    for exits in ([], [("b", "off", "end", 1, -5)]):
        with pytest.raises(tabrl.NoTotalError, match=r"from state 'a'.*average"):
            tabrl.solve(MDP.from_outcomes(cycle + exits), discount=1)


def test_expected_reward_within_rounding_of_zero_counts_as_zero():
    mdp = MDP.from_outcomes([("s", "bet", "s", 0.1, 0.27), ("s", "bet", "s", 0.9, -0.03)])
    assert tabrl.solve(mdp, discount=1).values == pytest.approx([0])
