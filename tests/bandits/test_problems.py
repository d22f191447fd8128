"""Bandit problems, against published results and closed forms."""

import numpy as np
import pytest

import tabrl
from tabrl import InputError
from tabrl.bandits.api import create_bandit_problem
from tabrl.runtime.random import create_streams

RANDOM_AGENT = "epsilon-greedy(1)"


def test_testbed_regret_of_random_pulls_is_the_expected_maximum_of_ten_normals():
    run = tabrl.bandit("testbed", RANDOM_AGENT, steps=100, seeds=40_000)
    assert run.regret == pytest.approx(100 * 1.5388, abs=1)


def test_bernoulli_mean_is_probability_times_payoff():
    run = tabrl.bandit("bernoulli([0.1, 0.5], payoffs=[10, 1])", RANDOM_AGENT)
    assert run.regret / run.steps == pytest.approx(0.25, abs=0.005)
    assert run.reward == pytest.approx(0.75, abs=0.005)
    assert run.best_share == pytest.approx(0.5, abs=0.005)


def test_restless_drift_and_payoffs_match_daw_et_al():
    trials = tabrl.bandit("restless", "greedy", steps=50_000, seeds=1).trials()
    means = trials["mean_0"].to_numpy()
    innovations = means[1:] - 0.9836 * means[:-1] - 0.82
    assert innovations.std() == pytest.approx(2.8, abs=0.03)
    assert set(trials["reward"]) <= set(range(1, 101))


def test_switching_moves_the_best_arm_exactly_at_each_period():
    problem = create_bandit_problem("switching([0.1, 0.2, 0.9], payoffs=[1, 2, 3], every=5)")
    rng = create_streams(0, 1)[0, 0]
    best_arms = []
    for trial in range(100):
        problem.advance_means(trial, rng)
        best_arms.append(problem.arm_means.argmax())
        assert problem.is_best_arm(best_arms[-1])
        np.testing.assert_equal(problem.arm_means, problem.arm_probabilities * problem.arm_payoffs)
    assert (1 + np.flatnonzero(np.diff(best_arms))).tolist() == list(range(5, 100, 5))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("bernoulli([0.5, 2])", "Each of probabilities must be between 0 and 1"),
        ("bernoulli([0.5, 0.6], payoffs=[1])", r"payoffs must be a list.*got shape \(1,\)"),
        ("gaussian(1)", "means must be a list"),
        ("gaussian([0, 1], deviations=-1)", "Each of deviations"),
        ([1, 2], "a row per trial and a column per arm"),
    ],
)
def test_invalid_arms_are_rejected(source, message):
    with pytest.raises(InputError, match=message):
        create_bandit_problem(source)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("bernoulli([0.2, 0.8])", "bernoulli(probabilities=[0.2, 0.8], payoffs=[1.0, 1.0])"),
        (
            f"gaussian({[0] * 11})",
            f"gaussian(means=[{'0.0, ' * 10}...], deviations=[{'1.0, ' * 10}...])",
        ),
    ],
)
def test_spec_shows_the_values_of_up_to_ten_arms(source, expected):
    assert str(create_bandit_problem(source)) == expected
