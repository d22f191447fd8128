"""`solve` and `evaluate`: published values, arguments and errors."""

import numpy as np
import pytest

import tabrl
from tabrl import MDP, InputError
from tabrl.planning.solution_methods import METHODS

GRID_4X3_VALUES = [
    [0.811558, 0.867808, 0.917808, 1],
    [0.761558, 0.660274, -1],
    [0.705308, 0.655308, 0.611416, 0.387925],
]


@pytest.mark.parametrize("method", METHODS)
def test_grid_4x3_has_published_values_and_policy(method):
    solution = tabrl.solve(tabrl.load("grid-4x3"), method=method)
    assert solution.values == pytest.approx(np.concatenate(GRID_4X3_VALUES), abs=1.5e-6)
    expected = "right right right None up up None up left left left"
    assert [str(solution.action(state)) for state in solution.mdp.states] == expected.split()


@pytest.mark.parametrize(
    "threshold",
    [-1.649707, -1.564259, -0.731138, -0.452624, -0.084989, -0.044833, -0.027357, -0.022145],
)
def test_grid_4x3_policy_changes_at_known_state_rewards(threshold):
    def solve_policy(offset):
        mdp = tabrl.load("grid-4x3", state_reward=threshold + offset)
        return tabrl.solve(mdp, tol=1e-9).policy.tolist()

    assert solve_policy(-1e-4) == solve_policy(-1e-6) != solve_policy(1e-6) == solve_policy(1e-4)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("grid-4x3", {"state_reward": -2}, {(1, 1): -10.815340}),
        ("startup", {}, {"PU": 31.585104, "PF": 38.604016, "RU": 44.024176, "RF": 54.201599}),
        ("forest", {}, {0: 26.244, 1: 29.484, 2: 33.484}),
        ("gambler", {}, {25: 0.16, 50: 0.4, 75: 0.64}),
        ("tic-tac-toe", {}, {".........": 191 / 192}),
        ("random-walk", {}, {state: state / 6 for state in range(1, 6)}),
        ("cliff", {}, {(3, 0): -13}),
        ("chain", {}, {"near": -5 + 0.9 * 500}),
        ("deep-sea", {}, {(0, 0): 0.99}),
    ],
)
def test_built_in_models_have_known_values(name, options, expected):
    solution = tabrl.solve(tabrl.load(name, **options))
    actual = {state: solution.value(state) for state in expected}
    assert actual == pytest.approx(expected, abs=1.5e-6)


def test_car_rental_has_known_values():
    solution = tabrl.solve(tabrl.load("car-rental"))
    actual = [solution.value((0, 0)), solution.value((20, 20))]
    assert actual == pytest.approx([421.414, 636.990], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "options", "discounted_value", "finite_horizon_value"),
    [
        ("FrozenLake-v1", {}, 0.542026, 0.744190),
        ("FrozenLake8x8-v1", {}, 0.414640, 0.913220),
        ("CliffWalking-v1", {}, -12.247898, None),
        ("CliffWalkingSlippery-v1", {}, -46.352672, None),
        ("Taxi-v4", {}, 6.327464, 7.93),
        ("Taxi-v4", {"is_rainy": True}, 2.247629, None),
    ],
)
def test_gymnasium_models_have_known_values(name, options, discounted_value, finite_horizon_value):
    mdp = tabrl.load(name, **options)
    solution = tabrl.solve(mdp, discount=0.99)
    assert solution.start_value == pytest.approx(discounted_value, abs=1.5e-6)
    if finite_horizon_value is not None:
        solution = tabrl.solve(mdp, discount=1, horizon=mdp.max_episode_steps)
        assert solution.start_value == pytest.approx(finite_horizon_value, abs=1e-6)


def test_iterates_are_the_rounds_of_value_iteration():
    solution = tabrl.solve(tabrl.load("startup"), method="value-iteration", iterates=True)
    expected = [
        [0, 4.5, 14.5, 19],
        [2.025, 8.55, 16.525, 25.075],
        [4.75875, 12.195, 18.3475, 28.72],
    ]
    assert solution.iterates[2:5] == pytest.approx(np.array(expected))
    assert solution.iterates.shape == (solution.iterations + 1, 4)
    assert solution.convergence.shape == (solution.iterations, 2)


def test_warm_start_at_the_solution_needs_one_iteration():
    mdp = tabrl.load("riverswim")
    cold = tabrl.solve(mdp, method="value-iteration")
    warm = tabrl.solve(mdp, method="value-iteration", warm_start=cold)
    assert warm.iterations == 1 < cold.iterations
    assert warm.values == pytest.approx(cold.values, abs=2e-6)


def test_warm_start_and_iterates_are_costs_if_the_model_minimizes():
    rows = [("a", "go", "b", 1, 3), ("b", "go", "end", 1, 4)]
    mdp = MDP.from_outcomes(rows, minimize=True, discount=0.5)
    solution = tabrl.solve(mdp, method="value-iteration", warm_start=[5, 4, 0], iterates=True)
    assert solution.iterates.tolist() == [[5, 4, 0], [5, 4, 0]]
    assert not np.signbit(solution.values).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no discount of its own"),
        ({"discount": 0.9, "method": "value-iteraton"}, "Did you mean 'value-iteration'"),
        ({"discount": 0.9, "criterion": "average"}, "takes no discount"),
        ({"criterion": "average", "horizon": 3}, "takes no horizon, but got 3"),
        ({"discount": 0.9, "tol": 0}, "above 0"),
        ({"discount": 0.9, "horizon": 10**9}, "too long"),
        ({"discount": 0.9, "terminal_values": [1]}, "terminal_values requires horizon"),
        ({"discount": 1, "horizon": 2, "terminal_values": [np.inf]}, "'s': .*finite; got inf"),
        ({"discount": 1, "horizon": 2, "method": "gauss-seidel"}, "got 'gauss-seidel'"),
        ({"discount": 0.9, "iterates": True}, "iterates requires .* got method='auto'"),
    ],
)
def test_invalid_arguments_raise(options, message):
    with pytest.raises(InputError, match=message):
        tabrl.solve(MDP.from_outcomes([("s", "a", "s", 1)]), **options)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"a": "x"}, "State 'b': the policy's action is missing"),
        ({"a": "y", "b": "y"}, "State 'a', action 'y': .*does not have"),
        ([[0.5, 0], [0, 1]], "State 'a': .*sum to 0.5"),
        ([0, 7], "State 'b': the policy has 7"),
        ([0, 1, 1], "shape"),
    ],
)
def test_invalid_policies_raise(policy, message):
    mdp = MDP.from_outcomes([("a", "x", "b", 1), ("b", "y", "a", 1)])
    with pytest.raises(InputError, match=message):
        tabrl.evaluate(mdp, policy, discount=0.5)


def test_result_is_matched_by_label_to_a_model_in_another_order():
    rows = [("a", "go", "b", 1, 1), ("a", "stay", "a", 1, 0), ("b", "stay", "b", 1, 2)]
    mdp = MDP.from_outcomes(rows, discount=0.5, start="a")
    reordered = MDP.from_outcomes(rows[::-1], discount=0.5, start="a")
    for result in (tabrl.solve(mdp), tabrl.learn(mdp, "q-learning", steps=5000)):
        assert result.to_dict() == {"a": "go", "b": "stay"}
        assert tabrl.evaluate(reordered, result).start_value == pytest.approx(3)
    assert tabrl.evaluate(reordered, tabrl.solve(mdp, horizon=2), horizon=2).start_value == 2
    assert tabrl.solve(reordered, warm_start=tabrl.solve(mdp)).iterations == 1
