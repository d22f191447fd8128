"""Small results, which the tests must not modify."""

import pytest

import tabrl
from tests.views.helpers import MARKUP_LABEL


@pytest.fixture(scope="session")
def markup_model():
    """Its labels look like HTML, mathtext and a label that a legend hides."""
    outcomes = [(MARKUP_LABEL, "_go", "b", 1, 2), ("b", MARKUP_LABEL, MARKUP_LABEL, 1, 0)]
    return tabrl.MDP.from_outcomes(outcomes, discount=0.5)


@pytest.fixture(scope="session")
def grid_solution():
    return tabrl.solve(tabrl.load("grid-4x3"))


@pytest.fixture(scope="session")
def grid_run():
    return tabrl.learn(tabrl.load("grid-4x3"), "q-learning", steps=2000, seeds=5)


@pytest.fixture(scope="session")
def bandit_run():
    return tabrl.bandit("restless", steps=50, seeds=3)


@pytest.fixture(scope="session")
def tuned_comparison():
    grid = {"learning_rate": [0.01, 0.5], "initial_value": [0, 1, 2]}
    return tabrl.compare("grid-4x3", {MARKUP_LABEL: "q-learning"}, grid=grid, steps=2000, seeds=5)


@pytest.fixture(scope="session")
def trials():
    return tabrl.bandit("restless", "kalman-softmax", steps=100, seeds=1).trials(0)


@pytest.fixture(scope="session")
def fits(trials):
    return tabrl.fit(trials.select("choice", "reward"), ["delta-softmax", "delta-epsilon-greedy"])


@pytest.fixture(scope="session")
def recovery():
    return tabrl.recover("delta-softmax", "restless", subjects=3, steps=40)


@pytest.fixture(scope="session")
def estimate(trials):
    return tabrl.estimate(trials.select(action="choice", reward="reward"))
