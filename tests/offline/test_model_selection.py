"""The value and the interval of a policy that was chosen from the log."""

import numpy as np
import polars as pl
import pytest

import tabrl
from benchmarks.log_cases import estimate_one_log, get_case


def test_unchanged_policy_has_the_value_of_the_behaviour(shared):
    path = shared / "data/regressions/buses.csv"
    for seed in range(3):
        result = tabrl.estimate(path, discount=0.99, episodes_end="truncated", seed=seed)
        assert result.behaviour.value == pytest.approx(14.6416, abs=1e-4)
        if seed == 0 or not result.to_frame()["changed"].any():
            assert (result.value, result.interval) == result.behaviour[:2]


def test_reported_value_is_at_most_that_of_the_returned_policy_in_the_estimated_model():
    unchanged_count = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        log = pl.DataFrame({"action": rng.integers(4, size=200), "reward": rng.normal(size=200)})
        result = tabrl.estimate(log)
        assert result.value <= tabrl.evaluate(result.mdp, result).start_value + 1e-9
        if not result.to_frame()["changed"].any():
            unchanged_count += 1
            assert result.value == pytest.approx(log["reward"].mean())
    assert 0 < unchanged_count < 12


@pytest.mark.parametrize(("name", "episodes"), [("FrozenLake-v1", 1000), ("inventory", 200)])
def test_intervals_cover_the_true_value(name, episodes):
    outcomes = [estimate_one_log(name, episodes, seed) for seed in range(30)]
    _, true_value, _, low, high = np.array(outcomes).T
    assert np.count_nonzero((low <= true_value) & (true_value <= high)) >= 26
    assert np.median(true_value) > 0.97 * tabrl.solve(get_case(name).mdp).start_value
    assert np.median(high - low) < 0.5 * np.median(true_value)


def test_icu_sepsis_policy_reaches_its_target_inside_the_interval(shared):
    _, true_value, _, low, high = estimate_one_log("ICU-Sepsis", 20_000, seed=0)
    assert true_value >= 0.82
    assert low <= true_value <= high < low + 0.1
