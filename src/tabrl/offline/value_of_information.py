"""Rank the pairs of a log by how much more data on them could improve a policy."""

import numpy as np

from tabrl.offline.empirical_model import EmpiricalModel
from tabrl.runtime.arrays import FloatArray

_MAX_Z_SCORE = 40  # The normal density underflows to 0 beyond this.
_MIN_STANDARD_ERROR = 1e-300  # avoids 0 / 0 in a deterministic log


def compute_information_values(
    model: EmpiricalModel, policy: FloatArray, values: FloatArray
) -> FloatArray:
    """By pair, the expected gain in start value from knowing its action value exactly.

    `values` are those of `policy` in `model`. A placeholder pair has no estimate, so its gain is
    taken to be the range of `values`.
    """
    counts = model.counts
    occupancy = model.compute_occupancy(model.build_chain(policy))
    state_occupancy = counts.expand_to_pairs(counts.sum_by_state(occupancy))
    # A closed class terminates through its placeholder pairs, which `policy` itself does not take.
    placeholder_occupancy = np.where(policy > 0, occupancy, 0.0)
    return np.where(
        model.pair_counts > 0,
        state_occupancy * _compute_expected_improvements(model, values),
        placeholder_occupancy * np.ptp(values),
    )


def _compute_expected_improvements(model: EmpiricalModel, values: FloatArray) -> FloatArray:
    """By pair, σ (φ(z) − z Φ(−z)): the normal loss function for a gap of z standard errors σ."""
    from scipy.special import ndtr

    standard_errors = np.maximum(model.action_value_errors, _MIN_STANDARD_ERROR)
    with np.errstate(all="ignore"):  # A state with fewer than two actions has infinite gaps.
        z_scores = _compute_action_gaps(model, values) / standard_errors
    z_scores = np.nan_to_num(z_scores, posinf=_MAX_Z_SCORE).clip(max=_MAX_Z_SCORE)
    densities = np.exp(-(z_scores**2) / 2) / np.sqrt(2 * np.pi)
    improvements: FloatArray = standard_errors * (densities - z_scores * ndtr(-z_scores))
    return improvements


def _compute_action_gaps(model: EmpiricalModel, values: FloatArray) -> FloatArray:
    """By pair, the distance from the best action, or for that action from the second best."""
    counts = model.counts

    def compute_state_maxima(pair_values: FloatArray) -> FloatArray:
        maxima = np.maximum.reduceat(pair_values, counts.pair_index.first_pairs)
        return counts.expand_to_pairs(maxima)

    advantages = np.where(model.pair_counts > 0, model.compute_advantages(values), -np.inf)
    best = compute_state_maxima(advantages)
    is_best = advantages == best
    second_best = compute_state_maxima(np.where(is_best, -np.inf, advantages))
    return np.where(is_best, best - second_best, best - advantages)
