"""Confidence intervals."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Bound = TypeVar("Bound", float, NDArray[np.float64])

CONFIDENCE_LEVEL = 0.95
NORMAL_QUANTILE = 1.96  # half the width of a normal interval at that level, in standard errors


class Interval(NamedTuple, Generic[Bound]):
    """A 95% confidence interval, or an array of them.

    Attributes
    ----------
    low, high : float or ndarray
        The lower and upper bounds.
    """

    low: Bound
    high: Bound


def compute_t_quantile(sample_count: Bound) -> Bound:
    """Half the width of Student's t-interval for a mean, in standard errors."""
    from scipy.special import stdtrit

    quantile: Bound = stdtrit(sample_count - 1, (1 + CONFIDENCE_LEVEL) / 2)
    return quantile


def compute_t_interval(mean: Bound, standard_error: Bound, sample_count: Bound) -> Interval[Bound]:
    """Student's t-interval for the mean of at least two independent samples."""
    margin = compute_t_quantile(sample_count) * standard_error
    return Interval(mean - margin, mean + margin)


def compute_mean_interval(samples: NDArray[np.float64]) -> Interval[float]:
    """`compute_t_interval` for a vector of samples. With one sample it is unbounded."""
    if len(samples) < 2:
        return Interval(-np.inf, np.inf)
    standard_error = samples.std(ddof=1) / np.sqrt(len(samples))
    low, high = compute_t_interval(samples.mean(), standard_error, len(samples))
    return Interval(float(low), float(high))
