"""Importance-sampling and doubly robust estimates."""

import polars as pl
import pytest

import tabrl
from benchmarks.log_cases import UCB_LOGGER, estimate_one_log


def test_estimators_of_a_given_policy_agree_with_the_true_value():
    walk = tabrl.MDP.from_outcomes(
        [
            (state, action, state + 1, 1, reward)
            for state in range(3)
            for action, reward in (("x", 1), ("y", 0))
        ]
        + [(0, "z", 3, 1, 2)],
        start=0,
        discount=0.5,
    )
    log = tabrl.evaluate(walk, "uniform").simulate(6000)
    policy = {0: {"x": 0.9, "z": 0.1}, 1: "x", 2: {"x": 0.5, "y": 0.5}}
    true_value = tabrl.evaluate(walk, policy).start_value
    result = tabrl.estimate(log, discount=0.5, policy=policy)
    assert len(result.estimates) == 4
    for value, (low, high), samples in result.estimates.values():
        assert low <= true_value <= high < low + 0.3
        assert value == pytest.approx(true_value, abs=0.08)
        assert samples > 500


@pytest.mark.parametrize(("name", "episodes"), [(UCB_LOGGER, 1000), ("deterministic logger", 100)])
def test_intervals_cover_without_overlap(name, episodes):
    assert sum(estimate_one_log(name, episodes, seed).is_covered for seed in range(40)) >= 36


@pytest.mark.parametrize("propensity", [1.0, 0.9])
def test_weighted_estimates_cover_without_overlap(propensity):
    log = pl.DataFrame(
        {
            "action": [0] * 1900 + [1] * 100,
            "reward": [1, 1, 1, 0] * 475 + [0, 1] * 50,
            "propensity": propensity,
        }
    )
    result = tabrl.estimate(log, policy={"all": 1})
    for estimate in result.estimates.values():
        assert estimate.interval[0] < 0.42 < 0.58 < estimate.interval[1]
    assert result.interval == pytest.approx((0.4, 0.6), abs=0.03)


def test_public_logs_match_reference_values(shared):
    with pytest.warns(tabrl.Notice, match="position"):
        result = tabrl.estimate(shared / "data/logs/obd_bts_men.csv", policy="uniform").estimates
    plain = result["importance-sampling"]
    weighted = result["weighted-importance-sampling"]
    assert (plain.value, weighted.value) == pytest.approx((0.00300863, 0.00318942), abs=1e-8)
    assert plain.effective_samples == pytest.approx(655.7, abs=0.05)
    course = tabrl.estimate(shared / "data/logs/aa228_small.csv", discount=0.95)
    assert course.counts.shape == (100, 4)
    assert course.behaviour.interval[1] < course.value < tabrl.solve(course.mdp).start_value


def test_per_decision_estimates_match_their_formulas_for_unequal_lengths():
    table = {
        "episode": [0, 0, 1],
        "state": ["s", "t", "s"],
        "action": ["a", "a", "b"],
        "reward": [1, 8, 3],
        "propensity": [0.5, 0.25, 0.5],
        "terminated": [False, True, True],
    }
    policy = {"s": {"a": 0.75, "b": 0.25}, "t": "a"}
    estimates = tabrl.estimate(table, discount=0.5, policy=policy).estimates
    # The weights are 1.5 and 6 in the first episode, and 0.5 in the second.
    ordinary = (1.5 * 1 + 0.5 * 6 * 8 + 0.5 * 3) / 2
    weighted = (1.5 * 1 + 0.5 * 3) / (1.5 + 0.5) + 0.5 * 6 * 8 / (6 + 0.5)
    assert estimates["importance-sampling"].value == pytest.approx(ordinary)
    assert estimates["weighted-importance-sampling"].value == pytest.approx(weighted)
