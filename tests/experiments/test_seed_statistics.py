"""The statistics of comparisons, against SciPy and against known distributions."""

import numpy as np
import pytest
from scipy import stats

from tabrl.experiments.seed_statistics import (
    argsort_by_score,
    compute_bootstrap_interval,
    compute_significance_matrix,
    compute_trimmed_mean,
)


@pytest.mark.parametrize("sample_count", [1, 4, 7, 32, 1001])
def test_trimmed_mean_matches_scipy(sample_count):
    samples = np.random.default_rng(sample_count).lognormal(size=(sample_count, 3))
    assert compute_trimmed_mean(samples, 0.25) == pytest.approx(stats.trim_mean(samples, 0.25))


@pytest.mark.parametrize("sample_count", [100, 1000])
@pytest.mark.parametrize("trim", [0, 0.25])
def test_interval_matches_scipy_percentile_bootstrap(sample_count, trim):
    samples = np.random.default_rng(0).lognormal(size=sample_count)
    expected = stats.bootstrap(
        (samples,),
        lambda resamples, axis: stats.trim_mean(resamples, trim, axis),
        method="percentile",
        n_resamples=4000,
        rng=1,
    ).confidence_interval
    tolerance = 0.07 * (expected.high - expected.low)
    assert compute_bootstrap_interval(samples, trim) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("sample_count", [5, 10, 32])
@pytest.mark.parametrize("distribution", [stats.norm(), stats.expon()])
def test_interval_has_nominal_coverage(sample_count, distribution):
    lower_quartile, upper_quartile = distribution.ppf([0.25, 0.75])
    true_iqm = distribution.expect(lb=lower_quartile, ub=upper_quartile, conditional=True)
    samples = distribution.rvs((sample_count, 2000), random_state=0)
    low, high = compute_bootstrap_interval(samples, 0.25)
    assert 0.92 < np.mean((low <= true_iqm) & (true_iqm <= high)) < 0.98


def test_interval_of_four_samples_is_unbounded():
    assert compute_bootstrap_interval(np.arange(4.0), 0.25) == (-np.inf, np.inf)


def test_trimmed_infinite_samples_affect_only_the_interval():
    samples = np.array([-np.inf, -np.inf, 1, 2, 3, 4, 5, 6])
    assert compute_trimmed_mean(samples, 0.25) == 2.5
    interval = compute_bootstrap_interval(samples, 0.25)
    assert interval.low == -np.inf
    assert 2.5 < interval.high <= 6


def test_equal_trimmed_means_are_ordered_by_the_mean():
    scores = [np.array([0.0, 2, 2, 2]), np.array([1.0, 2, 2, 2]), np.array([-9.0, 3, 3, 3])]
    assert argsort_by_score(scores, 0.25) == [2, 1, 0]


@pytest.mark.parametrize("trim", [0, 0.25])
def test_significance_test_controls_false_positives_and_has_power(trim):
    def has_significant_lead(scores):
        order = argsort_by_score(list(scores), trim)
        return compute_significance_matrix(list(scores[order]), trim).any()

    def compute_rejection_rate(effect_size):
        experiments = np.random.default_rng(0).normal(size=(200, 4, 20))  # 4 agents, 20 seeds
        experiments[:, 0] += effect_size
        return np.mean([has_significant_lead(scores) for scores in experiments])

    assert compute_rejection_rate(0) <= 0.06
    assert compute_rejection_rate(1.5) > 0.9


@pytest.mark.parametrize("trim", [0, 0.25])
@pytest.mark.parametrize(("seed_count", "is_significant"), [(5, False), (6, True)])
def test_lead_on_every_seed_needs_six_seeds(trim, seed_count, is_significant):
    # The two-sided sign test gives 2 / 2⁵ = 0.0625 and 2 / 2⁶ = 0.03125.
    scores = [np.ones(seed_count), np.zeros(seed_count)]
    assert compute_significance_matrix(scores, trim)[0, 1] == is_significant


def test_rounding_error_is_not_significant():
    assert not compute_significance_matrix([np.ones(50) + 1e-9, np.ones(50)], 0.25).any()
