from itertools import pairwise

import pytest

import tabrl
from tests.agents.helpers import TERMINATED, TRUNCATED


@pytest.mark.parametrize(
    ("agent", "expected"),
    [("passive-td(0.5)", [1, 4, 0]), ("passive-td(0.5, trace_decay=1)", [3, 4, 0])],
)
def test_passive_td_update(train_learner, agent, expected):
    steps = ("a", "x", 2, "b"), ("b", "x", 8, "c", TERMINATED)
    assert train_learner(agent, *steps, policy="uniform").values.tolist() == expected


def test_direct_utility_matches_the_textbook_trial(train_learner):
    states = [(1, 1), (1, 2), (1, 3), (1, 2), (1, 3), (2, 3), (3, 3)]
    steps = [(state, "up", -0.04, next_state) for state, next_state in pairwise(states)]
    steps.append(((3, 3), "up", 0.96, (4, 3), TERMINATED))
    grid = tabrl.load("grid-4x3")
    learner = train_learner("direct-utility", *steps, model=grid, policy="uniform")
    values = [learner.values[grid.states.index(state)] for state in dict.fromkeys(states)]
    assert values == pytest.approx([0.72, 0.80, 0.84, 0.92, 0.96])


def test_direct_utility_bootstraps_a_truncated_return(train_learner):
    steps = ("b", "x", 8, "c", TERMINATED), ("a", "x", 1, "b", TRUNCATED)
    assert train_learner("direct-utility", *steps, policy="uniform").values[0] == 1 + 0.5 * 8


def test_passive_adp_solves_the_estimated_chain(train_learner):
    steps = ("a", "x", 3, "a"), ("a", "y", 3, "b", TERMINATED)
    learner = train_learner("passive-adp", *steps, policy="uniform")
    assert learner.values[0] == pytest.approx(3 / (1 - 0.5 * 0.5), abs=1e-4)
