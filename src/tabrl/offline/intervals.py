"""Confidence intervals for skewed and heavy-tailed estimates."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tabrl.offline.value_bounds import Bounds
from tabrl.runtime.arrays import FloatArray
from tabrl.utils.statistics import NORMAL_QUANTILE, Interval

_RELATIVE_ROUNDING_MARGIN = 1e-12
_MIN_TAIL_SIZE = 10
_MIN_RELATIVE_RESIDUAL = 1e-9  # Smaller residuals, relative to the largest, are rounding error.
_MAX_TAIL_INDEX = 0.8  # From 1, the mean would not exist.
# The rule of three: a sample misses a tail of 3 expected draws with probability e⁻³, or 5%.
_MISSED_DRAW_COUNT = 3.0


class ValueEstimate(NamedTuple):
    """One estimator's result for the value of a policy.

    Attributes
    ----------
    value : float
        The expected discounted return from the logged start states.
    interval : Interval
        An approximate 95% confidence interval, as a tuple `(low, high)`.
    effective_samples : float
        The effective sample size: episodes for importance sampling, and steps for a model.
    """

    value: float
    interval: Interval[float]
    effective_samples: float


class Margins(NamedTuple):
    """How far one source of error extends an interval on each side."""

    below: float = 0.0
    above: float = 0.0

    def scale(self, factor: float) -> Margins:
        """A `factor` of 0 gives no margin, even from an infinite one."""
        return Margins(factor * self.below, factor * self.above) if factor > 0 else Margins()


def build_value_estimate(
    value: float, *, effective_samples: float, bounds: Bounds, margins: Sequence[Margins]
) -> ValueEstimate:
    """`value` with an interval that adds up all `margins`, clipped to `bounds`."""
    if bounds.low == bounds.high == 0:  # A log whose rewards are all 0 gives no scale.
        interval = Interval(-math.inf, math.inf)
    else:
        rounding_margin = _RELATIVE_ROUNDING_MARGIN * abs(value)
        low = value - rounding_margin - sum(margin.below for margin in margins)
        high = value + rounding_margin + sum(margin.above for margin in margins)
        interval = Interval(*np.clip([low, high], bounds.low, bounds.high).tolist())
    return ValueEstimate(float(value), interval, float(effective_samples))


def compute_sampling_margins(value: float, half_width: float, bounds: Bounds) -> Margins:
    """At least ± `half_width`, extended away from a near bound as Wilson's score interval is.

    A value that depends on a few rare events has a low estimate and a low standard error
    together. So the variance at a true value v is taken to be proportional to
    (v − bounds.low)(bounds.high − v), and the score equation is solved for v.
    """
    if half_width == 0:
        return Margins()
    standard_error = half_width / NORMAL_QUANTILE
    lower_ratio = half_width / max(value - bounds.low, standard_error)
    upper_ratio = half_width / max(bounds.high - value, standard_error)
    shift = (lower_ratio - upper_ratio) / 2
    radius = math.hypot(1, (lower_ratio + upper_ratio) / 2)
    denominator = 1 + lower_ratio * upper_ratio
    return Margins(
        below=half_width * max(1, (radius - shift) / denominator),
        above=half_width * max(1, (radius + shift) / denominator),
    )


def compute_tail_margins(residuals: FloatArray, weights: FloatArray | float) -> Margins:
    """The bias of Σ weights × residuals if the sample has missed the far tails.

    With tail index ξ, a draw beyond the maximum exceeds it by ξ / (1 − ξ) times that maximum on
    average. Bounded rewards have ξ near 0, and so almost no margin.
    """
    return Margins(
        below=_compute_upper_tail_margin(-residuals, weights),
        above=_compute_upper_tail_margin(residuals, weights),
    )


def _compute_upper_tail_margin(residuals: FloatArray, weights: FloatArray | float) -> float:
    tail_index = _estimate_tail_index(residuals)
    max_term = float((weights * residuals).max(initial=0.0))
    return _MISSED_DRAW_COUNT * max_term * tail_index / (1 - tail_index)


def _estimate_tail_index(residuals: FloatArray) -> float:
    """Hill's (1975) estimator for the upper tail, from the √n largest residuals."""
    positive = residuals[residuals > _MIN_RELATIVE_RESIDUAL * residuals.max(initial=0.0)]
    if len(positive) < 2:
        return 0.0
    tail_size = min(max(math.isqrt(len(residuals)), _MIN_TAIL_SIZE), len(positive) - 1)
    largest = np.partition(positive, -tail_size - 1)[-tail_size - 1 :]
    threshold = largest[0]
    return min(float(np.log(largest[1:] / threshold).mean()), _MAX_TAIL_INDEX)
