"""Every method of a `Run` refers to the same seed and the same policy."""

import gymnasium
import numpy as np
import pytest

import tabrl
from tabrl import InputError
from tests.learning.helpers import GRID


@pytest.mark.parametrize(
    ("environment", "options"),
    [
        (GRID, {"agent": "q-learning"}),
        (GRID, {"agent": "passive-td", "policy": "uniform"}),
        (gymnasium.make("Blackjack-v1"), {"agent": "explorer", "discount": 1}),
    ],
)
def test_the_default_learner_is_the_typical_seed(environment, options):
    run = tabrl.learn(environment, steps=600, seeds=9, **options)
    assert run.typical_seed != 0
    assert np.array_equal(run.learner().values, run.values[run.typical_seed])
    assert np.array_equal(run.visits() > 0, run.visited)
    for seed in (0, 8):
        assert np.array_equal(run.learner(seed).policy, run.policies[seed])


def test_the_command_saves_the_seed_that_it_shows(command):
    record = command("learn grid-4x3 --agent q-learning --steps 600 --seeds 9 --save agent --json")
    assert record["typical_seed"] != 0
    assert tabrl.Learner.load("agent", GRID).values.tolist() == list(record["values"].values())


def test_a_run_is_accepted_as_its_typical_seeds_policy():
    run = tabrl.learn(GRID, "q-learning", steps=600, seeds=9)
    assert tabrl.evaluate(GRID, run).start_value == pytest.approx(np.median(run.policy_values))
    assert run.to_dict(3) == {state: run.action(state, 3) for state in run.to_dict()}


def test_training_a_learner_leaves_the_run_unchanged():
    run = tabrl.learn(GRID, "q-learning", steps=100)
    run.learner().observe((1, 1), GRID.actions[0], 5, (1, 2))
    assert run.visits().sum() == run.learner().steps == 100


def test_a_seed_out_of_range_is_rejected():
    with pytest.raises(InputError, match="seed is 2"):
        tabrl.learn(GRID, "q-learning", steps=10, seeds=2).to_dict(2)
