"""The chain problems have their closed-form values."""

import numpy as np
import pytest

import tabrl


def test_startup_values_solve_the_bellman_equations_of_its_optimal_policy():
    solution = tabrl.solve("startup")
    assert solution.to_dict() == {"PU": "advertise", "PF": "save", "RU": "save", "RF": "save"}
    chain = np.array([[1, 1, 0, 0], [1, 0, 0, 1], [1, 0, 1, 0], [0, 0, 1, 1]]) / 2
    expected = np.linalg.solve(np.eye(4) - 0.9 * chain, [0, 0, 10, 10])
    assert solution.values == pytest.approx(expected, abs=1e-6)


def test_chain_start_value_is_that_of_moving_right():
    assert tabrl.solve("chain").start_value == pytest.approx(-5 + 0.9 * 50 / 0.1)


def test_random_walk_values_are_linear():
    expected = [0, 0.2, 0.4, 0.6, 0.8, 0]
    assert tabrl.solve("random-walk(size=4)").values == pytest.approx(expected, abs=1e-6)


def test_riverswim_values_of_swimming_right_solve_its_linear_system():
    evaluation = tabrl.evaluate("riverswim(size=3)", lambda state: "right")
    chain = np.array([[0.7, 0.3, 0], [0.1, 0.6, 0.3], [0, 0.7, 0.3]])
    expected = np.linalg.solve(np.eye(3) - 0.95 * chain, [0, 0, 3000])
    assert evaluation.values == pytest.approx(expected)


@pytest.mark.parametrize("shuffle", [0, 1])
def test_deep_sea_optimal_return_is_the_treasure_minus_the_move_costs(shuffle):
    mdp = tabrl.load("deep-sea", size=5, shuffle=shuffle)
    assert tabrl.solve(mdp).start_value == pytest.approx(0.99)
