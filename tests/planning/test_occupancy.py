"""Expected visits and episode lengths."""

import numpy as np
import pytest

import tabrl
from tabrl import MDP
from tabrl.planning.occupancy import compute_occupancy
from tests.planning.helpers import build_policy_system, create_random_problem


@pytest.mark.parametrize("state_count", [20, 200])
def test_discounted_occupancy_solves_the_transposed_system(state_count):
    chain = create_random_problem(0, state_count, action_count=1, discount=0.99)
    start = np.random.default_rng(0).dirichlet(np.ones(state_count))
    expected = np.linalg.solve(build_policy_system(chain, chain.get_first_pairs()).T, start)
    actual = compute_occupancy(chain, start, np.zeros(state_count, np.bool_))
    assert actual == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("size", [5, 999])
def test_random_walk_has_known_visits_and_episode_length(size):
    evaluation = tabrl.evaluate(tabrl.load("random-walk", size=size), "uniform")
    interior_visits = np.minimum(np.arange(1, size + 1), np.arange(size, 0, -1))
    assert evaluation.visits() == pytest.approx([0.5, *interior_visits, 0.5])
    assert evaluation.episode_length() == pytest.approx(((size + 1) / 2) ** 2)


def test_recurrent_state_has_infinite_visits_without_a_discount_or_horizon():
    mdp = tabrl.load("chain")
    solution = tabrl.solve(mdp)
    assert solution.visits().tolist() == [1, 1, np.inf]
    assert solution.visits(discounted=True) == pytest.approx([1, 0.9, 8.1])
    assert solution.episode_length() == np.inf
    assert tabrl.solve(mdp, horizon=5).visits() == pytest.approx([1, 1, 3])


def test_episode_too_long_for_float64_raises_and_has_no_bias():
    rows = [
        (state, 0, next_state, probability, -1)
        for state in range(1, 101)
        for next_state, probability in ((min(state + 1, 100), 0.625), (state - 1, 0.375))
    ]
    mdp = MDP.from_outcomes(rows, start=1)
    with pytest.raises(tabrl.ConvergenceError, match="too long"):
        tabrl.solve(mdp, discount=0.9).episode_length()
    assert np.isnan(tabrl.solve(mdp, criterion="average").value(1))
