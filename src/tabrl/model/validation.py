"""Validate a raw model's probabilities and rewards. Every message names the state and action."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tabrl.errors import InputError
from tabrl.model.builders.raw_model import RawModel
from tabrl.model.input_conversion import clip_rounding_residues
from tabrl.model.objective import Objective
from tabrl.model.row_statistics import RowStatistics, SparseRows, compute_row_statistics
from tabrl.runtime.arrays import (
    UNIT_ROUNDOFF,
    FloatArray,
    compute_max_abs,
    compute_max_segment_length,
    compute_offsets,
)
from tabrl.utils.notices import issue_notice

# A sum of probabilities this close to 1 is taken as rounded. The 1e-12 lets 0.999 itself pass.
PROBABILITY_SUM_TOLERANCE = 1e-3 + 1e-12
# Rescaling a row whose sum is further than this from 1 issues a `Notice`.
_RESCALING_NOTICE_THRESHOLD = 1e-6 + 1e-12
# Values, which are sums of many rewards, and their squares must not overflow.
MAX_REWARD = 1e100


def validate_and_normalize_model(raw_model: RawModel, objective: Objective) -> RawModel:
    """Return the model with rows that sum to 1, and no zero entry, forbidden pair or empty pair."""
    if len(raw_model.states) == 0:
        raise InputError("The model has no states.")
    raw_model = _remove_forbidden_outcomes(raw_model, objective)
    statistics = raw_model.row_statistics or _compute_statistics(raw_model)
    if not statistics.are_entries_valid:
        clipped = clip_rounding_residues(raw_model.probability)
        if clipped is not raw_model.probability:
            raw_model = replace(raw_model, probability=clipped)
            statistics = _compute_statistics(raw_model)
        _validate_entries(raw_model)
        raw_model = _remove_zero_entries(raw_model)
    raw_model = raw_model.remove_empty_pairs()
    _validate_rewards(raw_model)
    totals = statistics.totals
    if len(totals) != len(raw_model.pair_action):  # The removed pairs are those with total 0.
        totals = totals[totals > 0]
    return _rescale_rows(raw_model, totals)


def _compute_statistics(raw_model: RawModel) -> RowStatistics:
    rows = SparseRows(raw_model.row_start, raw_model.next_state, raw_model.probability)
    _, statistics = compute_row_statistics(rows, len(raw_model.states), copy=False)
    return statistics


def _remove_forbidden_outcomes(raw_model: RawModel, objective: Objective) -> RawModel:
    """Empty each pair whose reward is -∞ (or cost +∞), which is how QuantEcon forbids an action."""
    forbidding_reward = objective.to_user(-np.inf)
    is_forbidden = raw_model.pair_reward == forbidding_reward
    if not is_forbidden.any():
        return raw_model
    allowed_counts = np.diff(compute_offsets(~is_forbidden)[raw_model.pair_start])
    has_only_forbidden = (allowed_counts == 0) & (np.diff(raw_model.pair_start) > 0)
    if has_only_forbidden.any():
        pair = raw_model.pair_start[has_only_forbidden.argmax()]
        raise InputError(
            f"{raw_model.describe_pair(pair)}: the reward is {forbidding_reward}, as is that of "
            "every other action. To make the state terminal, list it in `terminals`."
        )
    return raw_model.select_outcomes(np.repeat(~is_forbidden, np.diff(raw_model.row_start)))


def _validate_entries(raw_model: RawModel) -> None:
    is_outside = raw_model.next_state >= len(raw_model.states)
    if is_outside.any():
        location = raw_model.describe_outcome(int(is_outside.argmax()))
        raise InputError(f"{location}: a next state is outside the model.")
    is_invalid = ~(raw_model.probability >= 0)  # NaN included
    if is_invalid.any():
        outcome = int(is_invalid.argmax())
        next_state = raw_model.states[int(raw_model.get_next_states()[outcome])]
        raise InputError(
            f"{raw_model.describe_outcome(outcome)}: the probability of next state "
            f"{next_state!r} is {raw_model.probability[outcome]}, and must be between 0 and 1."
        )


def _remove_zero_entries(raw_model: RawModel) -> RawModel:
    result = raw_model.select_outcomes(raw_model.probability > 0)
    is_zero_row = (np.diff(result.row_start) == 0) & (np.diff(raw_model.row_start) > 0)
    if is_zero_row.any() and not raw_model.allows_zero_rows:
        raise InputError(
            f"{raw_model.describe_pair(int(is_zero_row.argmax()))}: the probabilities sum to 0, "
            "not 1. To forbid an action, leave it out."
        )
    return result


def _rescale_rows(raw_model: RawModel, totals: FloatArray) -> RawModel:
    """Divide each row by its total, which must be within `PROBABILITY_SUM_TOLERANCE` of 1."""
    if len(totals) == 0:
        return raw_model
    worst_pair = int(max(totals.argmin(), totals.argmax(), key=lambda pair: abs(totals[pair] - 1)))
    max_deviation = abs(totals[worst_pair] - 1)
    if max_deviation > PROBABILITY_SUM_TOLERANCE:
        invalid_pairs = np.flatnonzero(np.abs(totals - 1) > PROBABILITY_SUM_TOLERANCE)
        message = (
            f"{raw_model.describe_pair(invalid_pairs[0])}: the probabilities sum to "
            f"{totals[invalid_pairs[0]]:.10g}, not 1."
        )
        if len(invalid_pairs) > 1:
            message += f" {len(invalid_pairs) - 1:,} more of the pairs do not sum to 1 either."
        raise InputError(message)
    if max_deviation > _RESCALING_NOTICE_THRESHOLD:
        row_count = np.count_nonzero(np.abs(totals - 1) > _RESCALING_NOTICE_THRESHOLD)
        issue_notice(
            f"Rescaled {row_count:,} rounded probability rows to sum to 1. "
            f"{raw_model.describe_pair(worst_pair)} was furthest, at {totals[worst_pair]:.10g}."
        )
    # The planner's error bounds allow for this much, so the probabilities need not be copied.
    summation_error = (compute_max_segment_length(raw_model.row_start) + 2) * UNIT_ROUNDOFF
    if max_deviation <= summation_error:
        return raw_model
    divisors = np.repeat(totals, np.diff(raw_model.row_start))
    return replace(raw_model, probability=np.divide(raw_model.probability, divisors, out=divisors))


def _validate_rewards(raw_model: RawModel) -> None:
    _validate_reward_array(raw_model.pair_reward, raw_model.describe_pair)
    _validate_reward_array(raw_model.outcome_reward, raw_model.describe_outcome)
    _validate_reward_array(
        raw_model.state_reward, lambda state: f"State {raw_model.states[state]!r}"
    )


def _validate_reward_array(rewards: FloatArray | None, describe: Callable[[int], str]) -> None:
    if rewards is not None and not compute_max_abs(rewards) <= MAX_REWARD:  # NaN fails too.
        index = int(np.argmin(np.abs(rewards) <= MAX_REWARD))
        raise InputError(
            f"{describe(index)}: the reward is {rewards[index]}, and must be a number within "
            f"±{MAX_REWARD:g}. To forbid an action, give it no outcomes."
        )
