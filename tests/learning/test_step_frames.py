"""The columns that `Learner.replay` reads."""

import polars as pl
import pytest

import tabrl
from tabrl import MDP, InputError
from tests.learning.helpers import GRID


def test_replay_reads_the_costs_that_simulate_writes():
    outcomes = [("s", "expensive", "end", 1, 100), ("s", "cheap", "end", 1, 1)]
    model = MDP.from_outcomes(outcomes, minimize=True, discount=0.5, state_rewards={"end": 4})
    steps = tabrl.evaluate(model, "uniform").simulate(20)
    learner = tabrl.Learner(model, "q-learning(1)")
    learner.replay(steps)
    assert (learner.recommend("s"), learner.values.tolist()) == ("cheap", [3, 4])
    with pytest.raises(InputError, match="minimises costs, but the steps have a 'reward' column"):
        learner.replay(steps.rename({"cost": "reward"}))
    with pytest.raises(InputError, match="maximises rewards, but the steps have a 'cost' column"):
        tabrl.Learner(MDP.from_outcomes(outcomes), discount=1).replay(steps)


def test_replay_reports_unused_columns():
    steps = tabrl.evaluate(GRID, "uniform").simulate(2).with_columns(weight=2)
    with pytest.warns(tabrl.Notice, match=r"not used: 'weight'\.$"):
        tabrl.Learner(GRID, "q-learning").replay(steps)


def test_replay_names_the_missing_columns():
    steps = tabrl.evaluate(GRID, "uniform").simulate(2).drop("action", "truncated")
    with pytest.raises(InputError, match=r"columns too: action, truncated\.$"):
        tabrl.Learner(GRID, "q-learning").replay(steps)


@pytest.mark.parametrize("boundary", [{"episode": [0, 1]}, {"step": [0, 0]}])
def test_replay_does_not_join_episodes(boundary):
    model = MDP.from_outcomes([("s", "a", "t", 1, 0), ("t", "a", "end", 1, 8)], discount=0.5)
    columns = {"state": ["s", "t"], "action": "a", "reward": [0, 8], "next_state": ["t", "end"]}
    flags = {"terminated": [False, True], "truncated": False}
    learner = tabrl.Learner(model, "sarsa(1, trace_decay=1)")
    learner.replay(pl.DataFrame(columns | flags | boundary))
    assert learner.values.tolist() == [0, 8, 0]
