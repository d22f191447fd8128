"""Episodic tasks get the long default limit, and tasks that need restarts get the short one."""

import pytest

import tabrl
from tabrl import MDP
from tests.learning.helpers import FixedLengthEnv

TRAP = [("s", "a", "trap", 1, 0), ("s", "b", "end", 1, 1), ("trap", "a", "trap", 1, -1)]
REWARDING_LOOP = [("s", "a", "t", 1, 0), ("t", "a", "t", 1, 1), ("t", "b", "end", 1, 0)]


class RareTrapEnv(FixedLengthEnv):
    """Episodes last one step, but 1 in 200 enters a state that never terminates."""

    def reset(self, *, seed=None, options=None):
        self.is_trapped = self.np_random.random() < 0.005
        return int(self.is_trapped), {}

    def step(self, action):
        return int(self.is_trapped), 0.0, not self.is_trapped, False, {}


def build_geometric_model(reward):
    return MDP.from_outcomes([("s", "a", "s", 0.998, reward), ("s", "a", "end", 0.002, reward)])


def test_a_rare_trap_does_not_consume_the_step_budget():
    run = tabrl.learn(RareTrapEnv(), "q-learning", steps=20_000, discount=0.9)
    assert run.cut_episodes[0] >= 10


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (tabrl.load("changing-maze"), {"agent": "dyna-q"}),
        (tabrl.load("cliff"), {"agent": "passive-td", "policy": "uniform"}),
        (build_geometric_model(-1), {"agent": "q-learning", "discount": 1}),
        (build_geometric_model(1), {"agent": "q-learning", "discount": 1}),
    ],
    ids=["maze", "cliff", "geometric costs", "geometric rewards"],
)
def test_first_episodes_in_an_episodic_model_are_not_truncated(model, options):
    options = options | {"episodes": 1, "seeds": 20}
    curves = tabrl.learn(model, **options).to_frame()
    assert curves.equals(tabrl.learn(model, max_episode_steps=10**9, **options).to_frame())
    short_limit = max(100, 10 * len(model.states))
    assert curves["step"].max() > short_limit


@pytest.mark.parametrize(
    "outcomes", [None, TRAP, REWARDING_LOOP], ids=["continuing", "trap", "loop"]
)
def test_models_that_need_restarts_keep_the_short_limit(outcomes):
    model = (
        MDP.from_outcomes(outcomes, start="s", discount=0.9) if outcomes else tabrl.load("chain")
    )
    run = tabrl.learn(model, steps=1000, seeds=3)
    explicit_run = tabrl.learn(model, steps=1000, seeds=3, max_episode_steps=100)
    assert run.to_frame().drop("cut_episodes").equals(explicit_run.to_frame())
    assert run.cut_episodes.min() > 0
    assert explicit_run.cut_episodes.max() == 0
