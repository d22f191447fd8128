"""A run repeats its training only where that is documented."""

import pickle

import numpy as np
import pytest

import tabrl
from tabrl.learning.training import Trainer
from tests.learning.helpers import GRID, FixedLengthEnv


@pytest.fixture
def trained_seeds(monkeypatch):
    """The `seeds` of each call of `Trainer.train`; None stands for all."""
    calls = []
    original_train = Trainer.train

    def train(trainer, seeds=None, **options):
        calls.append(seeds)
        return original_train(trainer, seeds, **options)

    monkeypatch.setattr(Trainer, "train", train)
    return calls


def test_default_curves_are_recorded_once_on_request(trained_seeds):
    run = tabrl.learn(GRID, "q-learning", steps=200, seeds=3)
    assert run.policy_values.shape == (3,)
    assert trained_seeds == [None]
    assert run.to_frame().equals(run.to_frame())
    assert trained_seeds == [None, None]
    recorded_run = tabrl.learn(GRID, "q-learning", steps=200, seeds=3, checkpoints=50)
    assert recorded_run.to_frame().equals(run.to_frame())
    assert trained_seeds == [None, None, None]


def test_only_the_requested_seed_is_trained_again(trained_seeds):
    run = tabrl.learn(GRID, "q-learning", steps=200, seeds=3)
    for seed in (0, 2):
        assert np.array_equal(run.learner(seed).values, run.values[seed])
    assert trained_seeds == [None, range(2, 3)]


def test_a_live_env_is_never_run_again(trained_seeds):
    run = tabrl.learn(FixedLengthEnv(2), "q-learning", steps=100, seeds=3, discount=0.5)
    assert run.to_frame().height == 150
    assert np.array_equal(run.learner(2).values, run.values[2])
    assert trained_seeds == [None]


def test_providers_survive_pickling():
    run = tabrl.learn(GRID, "q-learning", steps=200, seeds=3)
    expected_values = run.policy_values
    restored_run = pickle.loads(pickle.dumps(run))
    assert np.array_equal(restored_run.policy_values, expected_values)
    assert restored_run.to_frame().equals(run.to_frame())
    assert np.array_equal(restored_run.learner(1).values, run.values[1])
