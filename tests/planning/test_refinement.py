"""Bounds that one backup cannot prove."""

from fractions import Fraction

import gymnasium
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import tabrl
from tabrl import MDP
from tests.planning import exact


def test_bound_gets_below_the_rounding_error_of_a_backup():
    """The values are about 1e6, so a backup's rounding alone adds up to more than 1e-3."""
    rows = [("a", "go", "b", 1, 1), ("b", "go", "a", 1, 2), ("end", "go", "end", 1, 0, True)]
    solution = tabrl.solve(MDP.from_outcomes(rows), discount=0.999999, tol=1e-4)
    discount = Fraction("0.999999")
    expected = [(1 + 2 * discount) / (1 - discount**2), (2 + discount) / (1 - discount**2), 0]
    assert solution.convergence[:, 1].min() > 1e-3
    assert "refinement" in solution.method
    assert exact.compute_max_error(solution.values, expected) <= solution.error_bound <= 1e-4


@pytest.mark.parametrize("success_rate", [1 / 3, 0.8])
def test_bound_is_proven_when_nearly_optimal_policies_have_very_long_episodes(success_rate):
    lake = generate_random_map(30, 0.9, seed=1)
    mdp = MDP.from_gymnasium(gymnasium.make("FrozenLake-v1", desc=lake, success_rate=success_rate))
    solution = tabrl.solve(mdp, discount=1, tol=1e-6)
    evaluation = tabrl.evaluate(mdp, solution, discount=1)
    assert evaluation.values == pytest.approx(solution.values, abs=3e-6)
    assert (solution.values >= tabrl.solve(mdp, discount=1 - 1e-7).values - 1e-5).all()
    assert solution.values.max() <= 1 + solution.error_bound
