"""A seed's result is independent of batches, threads and checkpoints."""

import numpy as np
import pytest

import tabrl
from tabrl.agents import QLearning
from tabrl.learning.metrics import Measure
from tabrl.learning.problem import initialize_run
from tabrl.learning.run_state import STREAM_COUNT
from tabrl.learning.training import Trainer, resolve_stop_condition
from tabrl.runtime import batch_runner
from tabrl.runtime.random import create_streams
from tests.learning.helpers import GRID


def create_trainer(seed_count, steps=None, episodes=None):
    problem, initial_state = initialize_run(GRID, QLearning(), None, None, None)
    stop = resolve_stop_condition(steps, episodes)
    episode_limit = problem.compute_episode_limit(None, stop.steps)
    streams = create_streams(0, seed_count, STREAM_COUNT)
    return Trainer(problem, initial_state, streams, stop, episode_limit)


@pytest.mark.parametrize("agent", ["explorer", "q-learning"])
def test_a_seed_does_not_depend_on_threads_batches_or_checkpoints(agent, monkeypatch):
    monkeypatch.setattr(batch_runner, "get_thread_count", lambda: 2)
    parallel_run = tabrl.learn(GRID, agent, steps=3000, seeds=40, seed=1)
    monkeypatch.setattr(batch_runner, "get_thread_count", lambda: 1)
    sequential_run = tabrl.learn(GRID, agent, steps=3000, seeds=3, seed=1, checkpoints=7)
    assert np.array_equal(parallel_run.values[:3], sequential_run.values)
    assert np.array_equal(parallel_run.learner(39).values, parallel_run.values[39])
    assert len(np.unique(parallel_run.values, axis=0)) == 40


@pytest.mark.parametrize(
    ("unit", "measure"), [("steps", Measure.STEP), ("episodes", Measure.EPISODE)]
)
def test_callbacks_follow_the_checkpoints_of_the_stop_condition(unit, measure):
    fractions = []
    checkpoint_seeds = []
    result = create_trainer(3, **{unit: 10}).train(
        checkpoint_count=4,
        on_progress=fractions.append,
        use_threads=False,
        on_checkpoint=lambda seeds, batch, estimates: checkpoint_seeds.append(seeds),
    )
    assert result.curves[:, :, measure].tolist() == [[2, 5, 7, 10]] * 3
    assert checkpoint_seeds == [range(3)] * 4
    assert fractions == sorted(fractions)
    assert {0.2, 0.5, 0.7} < set(fractions)
    assert fractions[-1] == 1


def test_a_subrange_of_seeds_repeats_their_results():
    trainer = create_trainer(5, steps=200)
    all_seeds = trainer.train(on_progress=lambda _: None)
    subrange = trainer.train(range(2, 4), on_progress=lambda _: None)
    assert np.array_equal(subrange.estimates.values, all_seeds.estimates.values[2:4])
    assert np.array_equal(subrange.first_state.agent.visits > 0, all_seeds.is_visited[2])
    assert (all_seeds.curves, all_seeds.compressed_states) == (None, {})
    assert trainer.initial_state.agent.steps[0] == 0
