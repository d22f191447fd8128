"""The arrays of a validated model, which planners and samplers read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabrl.model.builders.raw_model import RawModel
from tabrl.model.dynamics import Dynamics
from tabrl.model.state_action_index import NO_ACTION
from tabrl.runtime.arrays import (
    UNIT_ROUNDOFF,
    BoolArray,
    FloatArray,
    IndexArray,
    compute_offsets,
    expand_offsets,
)
from tabrl.runtime.jit import kernel
from tabrl.runtime.threads import parallel_for


class Outcomes(NamedTuple):
    """Every outcome of every pair, including those that terminate, which `Dynamics` omits.

    If no outcome terminates, the first three arrays are shared with the `Dynamics`.
    """

    row_start: IndexArray  # pair k has the outcomes row_start[k]:row_start[k + 1]
    next_state: IndexArray  # by outcome
    probability: FloatArray  # by outcome
    reward: FloatArray | None  # by outcome, in addition to `pair_reward`
    terminated: BoolArray | None  # by outcome: whether it terminates the episode
    pair_reward: FloatArray  # by pair, including the state's reward


@dataclass(frozen=True, eq=False)
class ModelStorage:
    """A model's transitions and rewards. Rewards are in the user's sign.

    A terminal state has one placeholder pair, with `NO_ACTION`, that pays the state's reward and
    terminates, so no algorithm needs a special case for terminal states.
    """

    compact: Dynamics  # may omit the next states; see `Dynamics`
    compact_outcomes: Outcomes  # likewise
    pair_action: NDArray[np.int32]
    rewards: FloatArray  # by pair: the expected reward
    reward_error: FloatArray  # by pair: a bound on the rounding error of `rewards`
    # The two terms of `Outcomes.pair_reward`, which a sum in floating point cannot give back.
    state_reward: FloatArray | None
    action_reward: FloatArray  # by pair

    @property
    def outcome_count(self) -> int:
        return len(self.compact_outcomes.probability)

    @cached_property
    def dynamics(self) -> Dynamics:
        """`compact` with explicit next states, which take memory for a dense model."""
        return self.compact.with_next_states()

    @cached_property
    def outcomes(self) -> Outcomes:
        """`compact_outcomes` with explicit next states."""
        outcomes = self.compact_outcomes
        if len(outcomes.next_state) == len(outcomes.probability):
            return outcomes
        return outcomes._replace(next_state=self.dynamics.next_state)

    def find_zero_reward_absorbing_states(self) -> BoolArray:
        """By state: whether every outcome of every action stays in the state, with reward 0."""
        outcomes = self.outcomes
        pair_start = self.compact.pair_start
        outcome_start = outcomes.row_start[pair_start]  # by state
        has_effect = outcomes.next_state != expand_offsets(outcome_start)
        if outcomes.reward is not None:
            has_effect |= outcomes.reward != 0
        effect_counts = np.diff(compute_offsets(has_effect)[outcome_start])
        rewarded_pair_counts = np.diff(compute_offsets(outcomes.pair_reward != 0)[pair_start])
        is_absorbing: BoolArray = (effect_counts == 0) & (rewarded_pair_counts == 0)
        return is_absorbing


def build_storage(raw_model: RawModel) -> ModelStorage:
    """The storage of a raw model that `validate_raw_model` has returned."""
    raw_model = _insert_terminal_pairs(raw_model)
    pair_rewards = raw_model.pair_reward
    if raw_model.state_reward is not None:
        pair_counts = np.diff(raw_model.pair_start)
        pair_rewards = pair_rewards + np.repeat(raw_model.state_reward, pair_counts)
    if raw_model.outcome_reward is None:
        expected_rewards = pair_rewards
        reward_error = np.zeros(len(pair_rewards))
    else:
        expected_rewards, reward_error = compute_weighted_sums(
            raw_model.probability, raw_model.outcome_reward, raw_model.row_start, pair_rewards
        )
    outcomes = Outcomes(
        row_start=raw_model.row_start,
        next_state=raw_model.next_state,
        probability=raw_model.probability,
        reward=raw_model.outcome_reward,
        terminated=raw_model.terminated,
        pair_reward=pair_rewards,
    )
    return ModelStorage(
        compact=_build_dynamics(raw_model),
        compact_outcomes=outcomes,
        pair_action=raw_model.pair_action,
        rewards=expected_rewards,
        reward_error=reward_error,
        state_reward=raw_model.state_reward,
        action_reward=raw_model.pair_reward,
    )


def compute_weighted_sums(
    weights: FloatArray, terms: FloatArray, starts: IndexArray, base: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """For each row, `base[row]` + Σ weights × terms, and a bound on its rounding error.

    The sum is over `starts[row]:starts[row + 1]`. A result within its error bound of 0 is set to 0:
    otherwise repeating a fair bet forever would have an infinite value.
    """
    sums = np.empty(len(base))
    errors = np.empty(len(base))
    parallel_for(_sum_rows, len(base), len(terms), weights, terms, starts, base, sums, errors)
    return sums, errors


@kernel
def _sum_rows(
    first_row: int,
    stop_row: int,
    weights: FloatArray,
    terms: FloatArray,
    starts: IndexArray,
    base: FloatArray,
    sums: FloatArray,
    errors: FloatArray,
) -> None:
    for row in range(first_row, stop_row):
        total = base[row]
        magnitude = abs(base[row])
        for term in range(starts[row], starts[row + 1]):
            total += weights[term] * terms[term]
            magnitude += abs(weights[term] * terms[term])
        # One rounding per product and per addition, and a margin for that of the inputs.
        rounding_count = 2.0 * (starts[row + 1] - starts[row]) + 4
        error = magnitude * rounding_count * UNIT_ROUNDOFF
        is_zero = abs(total) <= error
        sums[row] = 0.0 if is_zero else total
        errors[row] = 2 * error if is_zero else error


def _insert_terminal_pairs(raw_model: RawModel) -> RawModel:
    """Give each state that has no pair a placeholder with no outcomes."""
    pair_counts = np.diff(raw_model.pair_start)
    if pair_counts.all():
        return raw_model
    indices = raw_model.pair_start[:-1][pair_counts == 0].astype(np.int64)
    return replace(
        raw_model,
        pair_start=compute_offsets(np.maximum(pair_counts, 1)),
        pair_action=np.insert(raw_model.pair_action, indices, NO_ACTION),
        row_start=np.insert(raw_model.row_start, indices, raw_model.row_start[indices]),
        pair_reward=np.insert(raw_model.pair_reward, indices, 0.0),
    )


def _build_dynamics(raw_model: RawModel) -> Dynamics:
    """Move the probability of each terminating outcome out of its row."""
    termination_probabilities = (raw_model.pair_action == NO_ACTION).astype(np.float64)
    is_terminating = raw_model.terminated
    if is_terminating is not None and is_terminating.any():
        termination_probabilities += np.bincount(
            expand_offsets(raw_model.row_start)[is_terminating],
            weights=raw_model.probability[is_terminating],
            minlength=len(termination_probabilities),
        )
        raw_model = replace(raw_model, outcome_reward=None).select_outcomes(~is_terminating)
    return Dynamics(
        pair_start=raw_model.pair_start,
        row_start=raw_model.row_start,
        next_state=raw_model.next_state,
        probability=raw_model.probability,
        termination_probability=termination_probabilities,
    )
