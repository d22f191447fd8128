"""Arguments by state are aligned to the model's labels, whatever their container and order."""

from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tabrl
from tabrl import MDP
from tests.model.helpers import (
    FOREST_REWARDS,
    FOREST_TRANSITIONS,
    FOREST_VALUES,
)


def test_boolean_masks_and_pandas_labels_are_aligned():
    assert tabrl.load("forest", terminals=np.arange(3) == 2).terminal.tolist() == [
        False,
        False,
        True,
    ]
    rewards = pd.DataFrame(FOREST_REWARDS[:, ::-1], columns=["cut", "wait"])
    mdp = MDP.from_arrays(
        FOREST_TRANSITIONS, rewards, actions=["wait", "cut"], start=pd.Series({2: 1.0, 0: 0.0})
    )
    assert tabrl.solve(mdp, discount=0.9).start_value == pytest.approx(FOREST_VALUES[2])
    policy = {2: "cut", 1: "wait", 0: "wait"}
    by_series, by_dict = (
        tabrl.evaluate(mdp, form, discount=0.9).values for form in (pd.Series(policy), policy)
    )
    assert by_series.tolist() == by_dict.tolist()


def test_arguments_by_state_are_invariant_to_container_and_order(example):
    weights = example.rng.dirichlet(np.ones(len(example.states)))
    series = example.create_series(weights)
    texts = [str(state) for state in series.index]
    forms = [series, series.to_dict(), series.to_frame("x"), series.set_axis(texts)]
    forms += [pl.DataFrame({"value": series.to_numpy(), "state": texts}), pl.Series(weights)]
    forms.append(forms[-2].lazy())
    mdp = example.create_model()
    for form in forms:
        assert example.create_model(start=form).start == pytest.approx(weights)
        assert example.create_model(state_rewards=form).state_rewards == pytest.approx(weights)
        assert tabrl.load(mdp, state_rewards=form).state_rewards == pytest.approx(weights)
        solution = tabrl.solve(mdp, discount=1, horizon=1, terminal_values=form)
        assert solution.values_by_step[1] == pytest.approx(weights)
        warm = tabrl.solve(
            mdp, discount=0.1, warm_start=form, method="value-iteration", iterates=True
        )
        assert warm.iterates[0] == pytest.approx(weights)


def test_terminals_are_invariant_to_container_and_order(example):
    mask = np.arange(len(example.states)) == 0
    series = example.create_series(mask)
    state = example.states[0]
    mappings = [series.to_dict(), series.astype(int).to_dict()]
    for form in (mask, series, *mappings, pl.Series(mask), [str(state)], {state}, state):
        assert example.create_model(terminals=form).terminal.tolist() == mask.tolist()


def test_terminals_mapping_with_a_zero_selects_its_key():
    outcomes = [("ok", "a", "broken", 1, 1), ("broken", "a", "ok", 1, 0)]
    mdp = tabrl.MDP.from_outcomes(outcomes, terminals={"broken": 0})
    assert mdp.terminal.tolist() == [False, True]


def test_warm_start_from_a_result_follows_its_labels():
    rows = [("a", "stay", "a", 1, 1), ("b", "stay", "b", 1, 2)]
    first = tabrl.solve(MDP.from_outcomes(rows), discount=0.5)
    options = {"discount": 0.5, "method": "value-iteration", "iterates": True}
    for warm_start in (first, first.to_frame()):
        second = tabrl.solve(MDP.from_outcomes(rows[::-1]), warm_start=warm_start, **options)
        assert second.iterates[0] == pytest.approx([4, 2])


def test_state_with_a_field_named_columns_is_not_a_frame():
    board = namedtuple("Board", "columns player")
    rows = [(board(0, "x"), "go", board(1, "o"), 1), (board(1, "o"), "go", board(0, "x"), 1)]
    assert MDP.from_outcomes(rows, terminals=board(1, "o")).terminal.tolist() == [False, True]
