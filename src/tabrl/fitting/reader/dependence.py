"""Statistical tests of whether one column of the trials depends on another."""

import numpy as np

from tabrl.fitting.reader.grouping import (
    Keys,
    count_groups,
    encode_groups,
    find_run_starts,
    subtract_group_means,
)
from tabrl.runtime.arrays import FloatArray, IntArray

MIN_MEAN_GROUP_SIZE = 4  # With smaller groups, almost any column is a function of the keys.

_MIN_G_TEST_ROWS = 20
_PERMUTATION_COUNT = 300  # The test of an independent column returns after a few.
_G_TIE_TOLERANCE = 1e-6
_MIN_G_Z_SCORE = 3.7  # about one false positive in 10,000 tests
_MIN_G_PER_ROW = 0.01  # an effect size, since a large study makes negligible effects significant

_MIN_REPEAT_Z_SCORE = 3
_MIN_EXCESS_REPEAT_RATE = 0.03  # an effect size, likewise


def is_function_of(values: Keys, *keys: Keys) -> bool:
    """Whether the keys determine `values`, in groups large enough for that to be evidence."""
    group_count = count_groups(*keys)
    is_testable = MIN_MEAN_GROUP_SIZE * group_count <= len(values)
    return is_testable and count_groups(*keys, values) == group_count


def is_dependent(first: Keys, second: Keys, strata: IntArray) -> bool:
    """A seeded permutation G-test of two categorical columns, conditional on `strata`."""
    row_count = len(strata)
    if row_count < _MIN_G_TEST_ROWS:
        return False
    order = np.argsort(strata, kind="stable")
    strata = encode_groups(strata[order])
    first = encode_groups(strata, first[order])
    second = encode_groups(strata, second[order])
    marginal_terms = _sum_n_log_n(first) + _sum_n_log_n(second) - _sum_n_log_n(strata)

    def compute_g_statistic(permuted_second: IntArray) -> float:
        joint_codes = first * row_count + permuted_second
        return 2 * (_sum_n_log_n(joint_codes) - marginal_terms)

    observed_g = compute_g_statistic(second)
    rng = np.random.default_rng(0)
    null_gs = np.empty(_PERMUTATION_COUNT)
    for index in range(_PERMUTATION_COUNT):
        permutation_within_strata = np.argsort(strata + rng.random(row_count))
        null_gs[index] = compute_g_statistic(second[permutation_within_strata])
        if observed_g - null_gs[index] < _G_TIE_TOLERANCE:
            return False
    null_roots = np.cbrt(null_gs)  # The cube root of a chi-square variable is nearly normal.
    is_significant = np.cbrt(observed_g) > null_roots.mean() + _MIN_G_Z_SCORE * null_roots.std()
    return bool(is_significant and observed_g - null_gs.mean() > _MIN_G_PER_ROW * row_count)


def is_autocorrelated(codes: IntArray, groups: IntArray) -> bool:
    """Whether a value repeats on the next row of its group more often than in a random order."""
    has_previous = ~find_run_starts(groups)
    levels = encode_groups(groups, codes)
    other_row_counts = np.maximum(np.bincount(groups)[groups] - 1, 1)
    expected_rate = ((np.bincount(levels)[levels] - 1) / other_row_counts).mean()
    observed_rate = (~find_run_starts(levels))[has_previous].mean()
    standard_error = np.sqrt(expected_rate * (1 - expected_rate) / has_previous.sum())
    threshold = max(_MIN_REPEAT_Z_SCORE * standard_error, _MIN_EXCESS_REPEAT_RATE)
    return bool(observed_rate - expected_rate > threshold)


def compute_correlation(first: FloatArray, second: FloatArray, groups: IntArray) -> float:
    """Pearson's correlation within `groups`, or 0 if either column is constant in them."""
    first = subtract_group_means(first, groups)
    second = subtract_group_means(second, groups)
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1.0))


def _sum_n_log_n(codes: Keys) -> float:
    """Σ n log n over the counts n of the distinct codes."""
    counts = np.unique(codes, return_counts=True)[1]
    return float(counts @ np.log(counts))
