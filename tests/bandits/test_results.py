import numpy as np
import pytest
from scipy import stats

import tabrl


def test_interval_is_students_t_interval():
    run = tabrl.bandit("restless", "greedy", steps=50, seeds=7)
    expected = stats.ttest_1samp(run.regrets, 0).confidence_interval(0.95)
    assert (run.interval.low, run.interval.high) == pytest.approx(expected)


def test_interval_of_one_seed_spans_every_possible_regret():
    assert tabrl.bandit("restless", "greedy", seeds=1).interval == (0, np.inf)
    assert tabrl.bandit(np.eye(2), "epsilon-greedy(1)", seeds=1).interval == (-np.inf, np.inf)


def test_curves_are_aggregates_of_the_trials():
    run = tabrl.bandit("restless", "greedy", steps=60, seeds=3, checkpoints=4)
    trials = run.trials(seed=2)
    means = trials.select("^mean_.*$").to_numpy()
    regrets = means.max(axis=1) - means[np.arange(60), trials["choice"].to_numpy()]
    curves = run.to_frame().filter(seed=2)
    assert curves["step"].to_list() == [15, 30, 45, 60]
    np.testing.assert_allclose(curves["regret"], regrets.cumsum()[14::15])
    np.testing.assert_allclose(curves["reward"], trials["reward"].to_numpy().reshape(4, 15).mean(1))
    np.testing.assert_allclose(curves["best_share"], (regrets == 0).reshape(4, 15).mean(1))
    assert run.regrets[2] == pytest.approx(regrets.sum())
