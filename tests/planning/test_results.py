"""The quantities that `Evaluation` and `Solution` derive from their values and policy."""

import numpy as np
import pytest

import tabrl
from tabrl import MDP


def test_q_values_ties_and_gaps_are_costs_if_the_model_minimizes():
    rows = [
        ("s", "a", "t", 1, 1),
        ("s", "b", "t", 1, 1),
        ("s", "c", "end", 1, 9),
        ("t", "a", "end", 1, 2),
        ("t", "c", "end", 1, 5),
    ]
    solution = tabrl.solve(MDP.from_outcomes(rows, minimize=True), discount=1)
    expected = np.array([[3, 3, 9], [2, np.nan, 5], [np.nan] * 3])
    assert solution.q_values() == pytest.approx(expected, nan_ok=True)
    best_actions = [solution.best_actions(state) for state in ("s", "t", "end")]
    assert best_actions == [["a", "b"], ["a"], []]
    assert solution.action_gaps() == pytest.approx([0, 3, np.nan], nan_ok=True)


def test_transition_matrix_mixes_the_actions_of_a_stochastic_policy():
    rows = [("a", "go", "b", 1, 1), ("a", "stay", "a", 1, 0), ("b", "stay", "b", 1, 2)]
    evaluation = tabrl.evaluate(MDP.from_outcomes(rows, discount=0.5), "uniform")
    assert evaluation.transition_matrix().toarray().tolist() == [[0.5, 0.5], [0, 1]]


def test_frame_with_a_horizon_has_a_step_column():
    solution = tabrl.solve(tabrl.load("chain"), horizon=1)
    assert solution.to_frame().row(0) == (0, "near", "left", 10)


def test_step_is_validated_against_the_horizon():
    mdp = tabrl.load("chain")
    with pytest.raises(tabrl.InputError, match="without a horizon; got step=1"):
        tabrl.solve(mdp).action("near", step=1)
    with pytest.raises(tabrl.InputError, match="step"):
        tabrl.solve(mdp, horizon=2).value("near", step=2)
