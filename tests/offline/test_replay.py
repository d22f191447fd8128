"""Agents that learn from a log."""

import polars as pl
import pytest

import tabrl
from tests.offline.helpers import GRID_STEPS


def test_agents_replay_a_log():
    passive = tabrl.estimate(GRID_STEPS, discount=0.9, agent="passive-adp")
    assert passive.learner.values[0] == pytest.approx(passive.behaviour.value, abs=1e-3)
    active = tabrl.estimate(GRID_STEPS, discount=0.9, agent="q-learning")
    assert active.interval[0] > active.behaviour.interval[1]
    assert active.to_dict()["(3, 3)"] == {"right": 1}


def test_replayed_agent_reaches_the_goal_despite_ties():
    outcomes = [(cell, "stay", cell, 1, 0) for cell in range(4)]
    outcomes += [(cell, "advance", cell + 1, 1, cell == 3) for cell in range(4)]
    mdp = tabrl.MDP.from_outcomes(outcomes, start=0, discount=1)
    log = tabrl.evaluate(mdp, "uniform").simulate(100)
    # A plain argmax would take the action that appears first.
    log = log.filter(pl.col("episode") >= log.filter(step=0, action="stay")["episode"][0])
    result = tabrl.estimate(log, discount=1, agent="q-learning(learning_rate=1)")
    assert result.to_dict() == {cell: {"advance": 1} for cell in range(4)}
    assert result.value == pytest.approx(1)
