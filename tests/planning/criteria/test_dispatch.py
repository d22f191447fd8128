"""Each criterion proves its tolerance, or raises."""

import pytest

import tabrl
from tabrl import MDP


@pytest.mark.parametrize(
    "options", [{"discount": 0.999}, {"discount": 1}, {"discount": 1, "horizon": 9}]
)
def test_huge_penalty_on_a_suboptimal_action_costs_no_accuracy(options):
    mdp = MDP.from_outcomes([("a", "good", "b", 1, -1), ("a", "never", "b", 1, -1e30)])
    solution = tabrl.solve(mdp, tol=1e-9, **options)
    assert solution.value("a") == pytest.approx(-1, abs=1e-9)


def test_tolerance_below_float64_precision_raises_with_the_proven_bound():
    with pytest.raises(tabrl.ConvergenceError, match="but only") as raised:
        tabrl.solve(tabrl.load("forest"), tol=1e-18)
    assert 1e-18 < raised.value.error_bound < 1e-12


def test_default_tolerance_is_relative_for_large_values():
    solution = tabrl.solve(MDP.from_outcomes([("s", "a", "s", 1, 1e15)]), discount=0.5)
    assert abs(solution.values[0] - 2e15) <= solution.error_bound < 100
