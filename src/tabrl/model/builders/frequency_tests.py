"""Sequential tests of whether draws follow given categorical distributions.

Each statistic is the logarithm of an e-value: a likelihood ratio that is a nonnegative martingale
with mean 1 if the distributions are right, however the rows to draw from were chosen. By Ville's
inequality, it ever exceeds 1 / alpha with probability at most alpha.
"""

import math
from collections.abc import Sequence

import numpy as np

from tabrl.runtime.arrays import BoolArray, FloatArray

FALSE_ALARM_RATE = 1e-10  # of one family of tests

_JEFFREYS_PSEUDOCOUNT = 0.5
# Shifts of the log-odds, in both directions, from barely detectable to gross.
_TILTS = np.outer([-1, 1], 0.03 * 2.0 ** np.arange(8)).ravel()


def is_significant(log_e_value: float, test_count: int) -> bool:
    """Whether to reject, with the Bonferroni correction for a family of `test_count` tests."""
    return log_e_value > math.log(test_count / FALSE_ALARM_RATE)


def compute_count_log_e_value(counts: Sequence[int], probabilities: Sequence[float]) -> float:
    """The log e-value of `counts` against `probabilities`, under Jeffreys' Dirichlet mixture."""
    prior_total = len(counts) * _JEFFREYS_PSEUDOCOUNT
    log_normalizer = math.lgamma(prior_total) - math.lgamma(prior_total + sum(counts))
    return log_normalizer + sum(
        math.lgamma(count + _JEFFREYS_PSEUDOCOUNT)
        - math.lgamma(_JEFFREYS_PSEUDOCOUNT)
        - count * math.log(probability)
        for count, probability in zip(counts, probabilities, strict=True)
    )


def compute_event_log_e_value(occurred: BoolArray, probabilities: FloatArray) -> float:
    """The log e-value of a sequence of events against their individual `probabilities`.

    It is a lower bound on the running maximum of a uniform mixture of exponential tilts.
    """
    tilts = _TILTS[:, None]
    log_ratios = tilts * occurred - np.log1p(probabilities * np.expm1(tilts))
    return float(log_ratios.cumsum(axis=1).max(initial=0.0)) - math.log(len(_TILTS))
