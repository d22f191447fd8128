"""Backward induction, against rational arithmetic and on models that change over time."""

from fractions import Fraction

import numpy as np
import pytest

import tabrl
from tabrl import MDP
from tests.planning import exact
from tests.planning.helpers import compute_returns

FOREST_TRANSITIONS = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
FOREST_REWARDS = np.array([[0.0, 0], [0, 1], [4, 2]])


@pytest.mark.parametrize("discount", ["1", "0.9"])
def test_values_are_within_the_bound_of_exact_backward_induction(discount):
    for seed, model, mdp, select_best in exact.generate_cases():
        horizon = 1 + seed % 7
        terminal_values = [(seed * state) % 5 - 2 for state in model]
        expected = exact.run_backward_induction(
            model, horizon, Fraction(discount), terminal_values, select_best
        )
        options = {
            "discount": float(discount),
            "horizon": horizon,
            "terminal_values": terminal_values,
        }
        solution = tabrl.solve(mdp, **options)
        assert solution.policy.shape == (horizon, len(model))
        error = exact.compute_max_error(solution.values, expected)
        assert error <= solution.error_bound < 1e-9, seed
        evaluation = tabrl.evaluate(mdp, solution.policy, **options)
        assert exact.compute_max_error(evaluation.values, expected) < 1e-9, seed


def test_horizon_follows_changes():
    later = MDP.from_arrays(FOREST_TRANSITIONS, 10 * FOREST_REWARDS)
    mdp = MDP.from_arrays(FOREST_TRANSITIONS, FOREST_REWARDS, changes={1: later})
    assert tabrl.solve(mdp, discount=1, horizon=2).values == pytest.approx([9, 36, 40])
    assert tabrl.solve(mdp, discount=1, horizon=1).values == pytest.approx([0, 1, 4])
    assert tabrl.solve(mdp, discount=0.9).values == pytest.approx([26.244, 29.484, 33.484])


@pytest.mark.parametrize("seed", range(4))
def test_every_result_of_a_horizon_follows_changes(seed):
    rng = np.random.default_rng(seed)
    horizon = 5
    discount = 0.8
    transitions = rng.dirichlet(np.ones(4), (3, 4, 2))
    rewards = rng.normal(size=(3, 4, 2))
    terminal_values = rng.normal(size=4)
    changes = {
        step: MDP.from_arrays(transitions[phase], rewards[phase])
        for phase, step in ((2, 4), (1, 2))
    }
    mdp = MDP.from_arrays(transitions[0], rewards[0], changes=changes, start=0)
    options = {"discount": discount, "horizon": horizon, "terminal_values": terminal_values}
    solution = tabrl.solve(mdp, **options)
    uniform = tabrl.evaluate(mdp, "uniform", **options)

    optimal_values = uniform_values = terminal_values
    for step in reversed(range(horizon)):
        phase = step // 2
        q_values = rewards[phase] + discount * transitions[phase] @ optimal_values
        optimal_values = q_values.max(axis=1)
        uniform_values = (rewards[phase] + discount * transitions[phase] @ uniform_values).mean(
            axis=1
        )
        assert solution.q_values(step) == pytest.approx(q_values)
        assert uniform.transition_matrix(step).toarray() == pytest.approx(
            transitions[phase].mean(axis=1)
        )
    assert solution.values == pytest.approx(optimal_values)
    assert uniform.values == pytest.approx(uniform_values)
    assert tabrl.evaluate(mdp, solution, **options).values == pytest.approx(optimal_values)

    for result in (solution, uniform):
        steps = result.simulate(20_000, seed=seed)
        assert compute_returns(steps, discount).mean() == pytest.approx(
            result.start_value, abs=0.04
        )
        assert np.bincount(steps["state"]) / 20_000 == pytest.approx(result.visits(), abs=0.04)


def test_absorbing_state_that_pays_after_a_change_does_not_end_the_episode():
    def create_model(reward, **model_options):
        return MDP.from_outcomes(
            [("a", "go", "b", 1, 1), ("b", "go", "b", 1, reward)], **model_options
        )

    mdp = create_model(0, start="a", changes={2: create_model(7)})
    solution = tabrl.solve(mdp, discount=1, horizon=3)
    assert (solution.start_value, solution.episode_length()) == pytest.approx((8, 3))
    assert solution.simulate()["reward"].to_list() == [1, 0, 7]
