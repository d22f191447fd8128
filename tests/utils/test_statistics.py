import numpy as np
import pytest
from scipy import stats

from tabrl.utils.statistics import compute_mean_interval, compute_t_interval


@pytest.mark.parametrize("sample_count", [2, 5, 100])
def test_mean_interval_matches_scipy(sample_count):
    samples = np.random.default_rng(0).normal(3, 2, sample_count)
    expected = stats.ttest_1samp(samples, 0).confidence_interval(0.95)
    assert compute_mean_interval(samples) == pytest.approx(tuple(expected), rel=1e-12)


def test_one_sample_gives_an_unbounded_interval():
    assert compute_mean_interval(np.ones(1)) == (-np.inf, np.inf)


def test_t_interval_of_arrays_matches_tabulated_quantiles():
    interval = compute_t_interval(np.array([0.0, 1.0]), np.array([1.0, 2.0]), np.array([2, 11]))
    assert interval.high == pytest.approx([12.706, 1 + 2 * 2.228], abs=1e-3)
    assert interval.low == pytest.approx([-12.706, 1 - 2 * 2.228], abs=1e-3)
