"""A policy is read by its labels, whatever its container and order."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tabrl
from tabrl import MDP, InputError
from tests.model.helpers import DISCOUNT, SELF_LOOPS, evaluate_exactly


def test_policies_are_invariant_to_container_and_order(example, tmp_path):
    mdp = example.create_model()
    actions = example.actions
    weights = example.rng.dirichlet(np.ones(len(actions)), len(example.states))
    frame = example.create_frame(weights, actions)
    nested = frame.to_dict("index")
    table = pl.DataFrame(
        [
            (str(state), str(action), probability)
            for state, row in nested.items()
            for action, probability in row.items()
        ],
        ["state", "action", "probability"],
        orient="row",
    )
    table.write_csv(tmp_path / "policy.csv")
    table.write_excel(tmp_path / "policy.xlsx")
    stacked = pd.Series(
        {
            (state, action): probability
            for state, row in nested.items()
            for action, probability in row.items()
        }
    )
    forms = [weights, frame, nested, nested.get, table, table.to_dict(as_series=False), stacked]
    forms += [{state: pd.Series(row) for state, row in nested.items()}]
    expected = evaluate_exactly(example.transitions, example.rewards, weights)
    for form in [*forms, tmp_path / "policy.csv", tmp_path / "policy.xlsx"]:
        values = tabrl.evaluate(mdp, form, discount=DISCOUNT).values
        assert values == pytest.approx(expected, abs=1e-5)

    indices = weights.argmax(axis=1)
    series = example.create_series(actions[index] for index in indices)
    expected = evaluate_exactly(example.transitions, example.rewards, np.eye(len(actions))[indices])
    for form in (series, series.to_frame("action"), series.astype(str), series.astype("category")):
        values = tabrl.evaluate(mdp, form, discount=DISCOUNT).values
        assert values == pytest.approx(expected, abs=1e-5)


def test_policy_by_step_is_read_by_its_labels(example):
    mdp = example.create_model()
    solution = tabrl.solve(mdp, discount=DISCOUNT, horizon=4)
    by_step = [[step[state] for state in example.states] for step in solution.to_dict()]
    frame = example.shuffle(pd.DataFrame(by_step, columns=pd.Index(example.states)))
    for form in (frame, [example.create_series(step) for step in by_step]):
        values = tabrl.evaluate(mdp, form, discount=DISCOUNT, horizon=4).values
        assert values == pytest.approx(solution.values)


def test_list_that_is_both_probabilities_and_steps_raises():
    mdp = MDP.from_arrays(SELF_LOOPS, [[0, 1], [0, 2]])
    policy = [[0, 1], [0, 1]]
    with pytest.raises(InputError, match="could be"):
        tabrl.evaluate(mdp, policy, discount=1, horizon=2)
    for dtype, expected in ((float, [2, 4]), (int, [0, 4])):
        evaluation = tabrl.evaluate(mdp, np.array(policy, dtype), discount=1, horizon=2)
        assert evaluation.values == pytest.approx(expected)


def test_function_is_accepted_as_a_policy_but_not_as_a_model():
    mdp = tabrl.load("grid-4x3")
    solution = tabrl.solve(mdp)
    assert tabrl.evaluate(mdp, solution.action).values == pytest.approx(solution.values, abs=1e-5)
    with pytest.raises(InputError, match="must take one argument"):
        tabrl.evaluate(mdp, lambda state, step: "up")
    for function in (
        tabrl.load,
        tabrl.solve,
        lambda model: tabrl.learn(model, "q-learning", steps=1),
    ):
        with pytest.raises(InputError, match="function"):
            function(lambda: mdp)
