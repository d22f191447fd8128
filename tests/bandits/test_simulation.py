import numpy as np

import tabrl
from tabrl.bandits import simulation


def test_run_is_independent_of_threads_batch_size_and_call_length(monkeypatch):
    expected = tabrl.bandit("restless", "kalman-bonus", steps=200, seeds=50).regrets[:3]
    monkeypatch.setattr(simulation, "_MAX_WORK_PER_CALL", 3)
    monkeypatch.setattr(simulation, "_MIN_WORK_FOR_THREADS", 0)
    run = tabrl.bandit("restless", "kalman-bonus", steps=200, seeds=3)
    np.testing.assert_array_equal(run.regrets, expected)


def test_arm_means_are_the_same_for_every_agent():
    def record_means(agent):
        return tabrl.bandit("restless", agent, steps=50, seeds=2).record_trace(1, 50).mean

    np.testing.assert_array_equal(record_means("greedy"), record_means("kalman-bonus"))
