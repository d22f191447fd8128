"""Averages over seeds, their bootstrap intervals, and paired significance tests between agents.

`trim` is the proportion of seeds that a trimmed mean drops at each end. Scores may be infinite.
"""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from tabrl.runtime.arrays import BoolArray, FloatArray, IntArray, compute_max_abs
from tabrl.utils.statistics import Interval, compute_t_quantile

TRIM_BY_AVERAGE = {"iqm": 0.25, "mean": 0.0}
SIGNIFICANCE_LEVEL = 0.05
# With fewer seeds, even their range misses the median more than 10% of the time.
MIN_SEED_COUNT = 5

_RESAMPLE_COUNT = 2000
_MAX_BIN_COUNT = 200
# Infinite scores are clipped to this, since a weight of 0 would turn them into NaN.
_CLIPPED_INFINITY = 1e140
# A weighted mean above this includes a clipped score, since no weight is as small as 1e-15.
_INFINITY_THRESHOLD = _CLIPPED_INFINITY * 1e-15
# Up to this size, Wilcoxon's "auto" runs a permutation test if there are ties. That takes half a
# second and gains little power.
_MAX_EXACT_WILCOXON_SIZE = 13
_SOLVER_ERROR = 2e-6  # Two values that are each within the solver's tolerance can differ by this.
_RELATIVE_ROUNDING_ERROR = 1e-12


def compute_trimmed_mean(samples: FloatArray, trim: float) -> FloatArray:
    """The trimmed mean along the first axis."""
    return _compute_sorted_trimmed_mean(_clip_and_sort(samples), trim)


def compute_bootstrap_interval(samples: FloatArray, trim: float) -> Interval[FloatArray]:
    """The 95% interval of the trimmed mean along the first axis. It always contains that mean.

    This is the expanded percentile interval (Hesterberg 2015): the percentiles move outwards as
    for Student's t, since the plain ones are too narrow for small samples.
    """
    from scipy.special import ndtr

    sample_count = len(samples)
    sorted_samples = _clip_and_sort(samples)
    mean = _compute_sorted_trimmed_mean(sorted_samples, trim)
    if sample_count < MIN_SEED_COUNT:
        return Interval(np.full_like(mean, -np.inf), np.full_like(mean, np.inf))

    bin_edges, weights = _compute_resample_weights(sample_count, int(trim * sample_count))
    bin_sums = np.add.reduceat(sorted_samples, bin_edges[:-1])
    bin_means = (bin_sums.T / np.diff(bin_edges)).T
    resampled_means = np.einsum("rb,b...->r...", weights, bin_means)

    expansion = np.sqrt(sample_count / (sample_count - 1))
    tail_probability = ndtr(-expansion * compute_t_quantile(sample_count))
    quantiles = np.quantile(
        resampled_means, [tail_probability, 1 - tail_probability], axis=0, method="nearest"
    )
    low, high = _restore_infinities(quantiles)
    return Interval(np.minimum(low, mean), np.maximum(high, mean))


@functools.lru_cache(16)
def _compute_resample_weights(sample_count: int, trimmed_count: int) -> tuple[IntArray, FloatArray]:
    """The edges of bins of sorted samples, and each bin's weight in each resample's trimmed mean.

    A resample is determined by how often it draws each rank, so one set of weights serves all
    samples of one size. The bins are narrowest in the tails, where the samples differ most.
    """
    bin_edges = np.arange(sample_count + 1)
    if sample_count > _MAX_BIN_COUNT:
        fractions = np.sin(np.linspace(0, np.pi / 2, _MAX_BIN_COUNT)) ** 2
        bin_edges = np.unique((sample_count * fractions).round())
    bin_probabilities = np.diff(bin_edges) / sample_count
    rng = np.random.default_rng(0)
    draw_counts = rng.multinomial(sample_count, bin_probabilities, _RESAMPLE_COUNT)
    cumulative_counts = draw_counts.cumsum(axis=1).clip(trimmed_count, sample_count - trimmed_count)
    retained_counts = np.diff(cumulative_counts, prepend=trimmed_count)
    return bin_edges.astype(np.int64), retained_counts / (sample_count - 2 * trimmed_count)


def argsort_by_score(scores: Sequence[FloatArray], trim: float) -> list[int]:
    """The indices of `scores` by decreasing trimmed mean, with ties broken by the plain mean."""
    tolerance = compute_tie_tolerance(np.concatenate(scores)) or 1.0
    sort_keys = [
        (_clip_infinities(compute_trimmed_mean(samples, trim)), _clip_and_sort(samples).mean())
        for samples in scores
    ]

    def compare_indices(left: int, right: int) -> int:
        for left_key, right_key in zip(sort_keys[left], sort_keys[right], strict=True):
            if abs(left_key - right_key) > tolerance:
                return -1 if left_key > right_key else 1
        return 0

    return sorted(range(len(scores)), key=functools.cmp_to_key(compare_indices))


def compute_significance_matrix(scores: Sequence[FloatArray], trim: float) -> BoolArray:
    """Element [i, j] is whether agent i is significantly better than agent j.

    `scores` must be sorted best first, and paired by seed. The Holm–Bonferroni method keeps the
    family-wise error rate below `SIGNIFICANCE_LEVEL`.
    """
    agent_pairs = list(itertools.combinations(range(len(scores)), 2))
    p_values = [
        _compute_p_value(scores[leader], scores[follower], trim) for leader, follower in agent_pairs
    ]
    is_significant = np.zeros((len(scores), len(scores)), np.bool_)
    for rejected_count, index in enumerate(np.argsort(p_values)):
        if p_values[index] > SIGNIFICANCE_LEVEL / (len(agent_pairs) - rejected_count):
            break
        is_significant[agent_pairs[index]] = True
    return is_significant


def _compute_p_value(leader_scores: FloatArray, follower_scores: FloatArray, trim: float) -> float:
    """Wilcoxon's signed-rank test; or for a plain mean, which outliers affect, a paired t-test."""
    differences = _clip_infinities(leader_scores) - _clip_infinities(follower_scores)
    tolerance = compute_tie_tolerance(np.append(leader_scores, follower_scores))
    untied_differences = differences[np.abs(differences) > tolerance]
    if len(untied_differences) < 2:
        return 1.0
    if trim > 0:
        one_sided = _compute_wilcoxon_p_value(untied_differences)
    else:
        one_sided = _compute_t_test_p_value(differences)
    sign_test_bound = 0.5 ** len(untied_differences)  # the probability of leading on every seed
    return 2 * max(one_sided, sign_test_bound)  # two-sided, since the data selected the leader


def _compute_wilcoxon_p_value(differences: FloatArray) -> float:
    from scipy.stats import wilcoxon

    method = "exact" if len(differences) <= _MAX_EXACT_WILCOXON_SIZE else "auto"
    return float(wilcoxon(differences, alternative="greater", method=method).pvalue)


def _compute_t_test_p_value(differences: FloatArray) -> float:
    from scipy.special import stdtr

    standard_error = differences.std(ddof=1) / np.sqrt(len(differences))
    if standard_error == 0:
        return 0.0
    return float(stdtr(len(differences) - 1, -differences.mean() / standard_error))


def compute_tie_tolerance(values: FloatArray) -> float:
    """The greatest difference that numerical error in values of this magnitude can explain."""
    scale = compute_max_abs(values[np.isfinite(values)])
    return _SOLVER_ERROR * min(scale, 1.0) + _RELATIVE_ROUNDING_ERROR * scale


def _compute_sorted_trimmed_mean(sorted_samples: FloatArray, trim: float) -> FloatArray:
    trimmed_count = int(trim * len(sorted_samples))
    retained = sorted_samples[trimmed_count : len(sorted_samples) - trimmed_count]
    return _restore_infinities(retained.mean(axis=0))


def _clip_and_sort(samples: FloatArray) -> FloatArray:
    return np.sort(_clip_infinities(samples), axis=0)


def _clip_infinities(values: FloatArray) -> FloatArray:
    return values.clip(-_CLIPPED_INFINITY, _CLIPPED_INFINITY)


def _restore_infinities(values: FloatArray) -> FloatArray:
    return np.where(np.abs(values) > _INFINITY_THRESHOLD, np.copysign(np.inf, values), values)
