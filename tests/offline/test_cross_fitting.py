"""Evaluation on a held-out fold."""

import numpy as np
import polars as pl
import pytest

import tabrl
from tabrl.offline.cross_fitting import HoldoutEvaluator
from tabrl.offline.empirical_model import iterate_training_models
from tabrl.offline.transition_counts import count_transitions


def test_estimate_interval_covers_zero_on_noise():
    rng = np.random.default_rng(0)
    noise = pl.DataFrame(
        {"state": rng.integers(50, size=5000), "action": rng.integers(10, size=5000)}
    )
    noise = noise.with_columns(reward=rng.normal(size=5000))
    naive = tabrl.estimate(noise, bandit=True, method="certainty-equivalent")
    assert tabrl.solve(naive.mdp).start_value > 0.4
    assert naive.interval[0] < 0 < naive.interval[1] < 0.3
    assert tabrl.estimate(noise, bandit=True).to_frame()["changed"].mean() < 0.2


def test_holdout_value_of_an_arm_is_its_mean_reward_in_the_fold():
    rng = np.random.default_rng(0)
    log = tabrl.read_log({"action": [0, 1] * 200, "reward": rng.normal(size=400)})
    counts = count_transitions(log, seed=0)
    is_chosen = log.action == 0
    for fold, model in enumerate(iterate_training_models(counts, 0.5)):
        evaluator = HoldoutEvaluator(model, model.behaviour_occupancy)
        result = evaluator.evaluate_policy(np.array([1.0, 0.0, 0.0]))
        is_held_out = counts.step_folds == fold
        assert result.holdout_value == pytest.approx(log.reward[is_chosen & is_held_out].mean())
        assert result.training_value == pytest.approx(log.reward[is_chosen & ~is_held_out].mean())
