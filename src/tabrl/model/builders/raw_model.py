"""The unvalidated model that every builder and file reader passes to `MDP`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tabrl.errors import InputError
from tabrl.model.dynamics import expand_next_states
from tabrl.model.labels import Labels
from tabrl.model.row_statistics import MAX_OUTCOMES, RowStatistics
from tabrl.runtime.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    IntArray,
    argsort_stable,
    compute_offsets,
)
from tabrl.runtime.threads import parallel_take


@dataclass(frozen=True)
class RawModel:
    """One row of outcomes per pair, sorted by state and then by action.

    A state may have no pairs. The reward of a step is the sum of the three kinds of reward.
    """

    states: Labels
    actions: Labels
    pair_start: IndexArray  # state s has the pairs pair_start[s]:pair_start[s + 1]
    pair_action: NDArray[np.int32]
    row_start: IndexArray  # pair k has the outcomes row_start[k]:row_start[k + 1]
    next_state: IndexArray  # by outcome; may be omitted, as in compact `Dynamics`
    probability: FloatArray  # by outcome
    pair_reward: FloatArray
    outcome_reward: FloatArray | None = None
    terminated: BoolArray | None = None  # by outcome: whether it terminates the episode
    state_reward: FloatArray | None = None
    # Whether a row of zeros means an unavailable action, as in arrays, and is not an error.
    allows_zero_rows: bool = False
    # From a state and an action to a prefix for error messages, such as the file and the row.
    describe_source: Callable[[int, int], str] | None = None
    row_statistics: RowStatistics | None = None  # if the builder has already computed them

    def describe_pair(self, pair: int) -> str:
        """The source location, state and action of `pair`, to begin an error message."""
        state = int(np.searchsorted(self.pair_start, pair, side="right")) - 1
        action = int(self.pair_action[pair])
        location = self.describe_source(state, action) if self.describe_source else ""
        return f"{location}State {self.states[state]!r}, action {self.actions[action]!r}"

    def describe_outcome(self, outcome: int) -> str:
        """`describe_pair` for the pair to which `outcome` belongs."""
        return self.describe_pair(int(np.searchsorted(self.row_start, outcome, side="right")) - 1)

    def get_next_states(self) -> IndexArray:
        """The next state of each outcome, even if `next_state` is omitted."""
        return expand_next_states(self.next_state, len(self.probability), len(self.states))

    def select_outcomes(self, is_kept: BoolArray) -> "RawModel":
        """The model with only these outcomes. Pairs that lose all of theirs remain, empty."""
        return replace(
            self,
            row_start=compute_offsets(is_kept)[self.row_start],
            next_state=self.get_next_states()[is_kept],
            probability=self.probability[is_kept],
            outcome_reward=None if self.outcome_reward is None else self.outcome_reward[is_kept],
            terminated=None if self.terminated is None else self.terminated[is_kept],
            row_statistics=None,
        )

    def remove_empty_pairs(self) -> "RawModel":
        has_outcomes = self.row_start[1:] > self.row_start[:-1]
        if has_outcomes.all():
            return self
        return replace(
            self,
            pair_start=compute_offsets(has_outcomes)[self.pair_start],
            pair_action=self.pair_action[has_outcomes],
            row_start=self.row_start[np.append(has_outcomes, True)],
            pair_reward=self.pair_reward[has_outcomes],
        )

    def make_terminal(self, is_terminal: BoolArray) -> "RawModel":
        """The model in which the selected states have no outcomes and no pair rewards."""
        is_terminal_pair = np.repeat(is_terminal, np.diff(self.pair_start))
        is_terminal_outcome = np.repeat(is_terminal, np.diff(self.row_start[self.pair_start]))
        pair_reward = np.where(is_terminal_pair, 0.0, self.pair_reward)
        return replace(self, pair_reward=pair_reward).select_outcomes(~is_terminal_outcome)


class _OutcomeColumns(NamedTuple):
    state: IndexArray
    action: IndexArray
    next_state: IndexArray
    probability: FloatArray
    reward: FloatArray
    terminated: BoolArray | None


def validate_outcome_count(outcome_count: int) -> None:
    if outcome_count > MAX_OUTCOMES:
        raise InputError(
            f"The model has {outcome_count:,} outcomes; the limit is {MAX_OUTCOMES:,}."
        )


def build_from_outcome_columns(
    states: Labels,
    actions: Labels,
    state: ArrayLike,
    action: ArrayLike,
    next_state: ArrayLike,
    probability: ArrayLike,
    reward: ArrayLike,
    terminated: ArrayLike | None = None,
) -> RawModel:
    """From columns with one element per outcome, in any order. States and actions are indices."""
    columns = _OutcomeColumns(
        state=_to_kernel_array(state, np.uint32),
        action=_to_kernel_array(action, np.uint32),
        next_state=_to_kernel_array(next_state, np.uint32),
        probability=_to_kernel_array(probability, np.float64),
        reward=_to_kernel_array(reward, np.float64),
        terminated=None if terminated is None else _to_kernel_array(terminated, np.bool_),
    )
    validate_outcome_count(len(columns.state))
    row_start = _find_row_starts(columns.state, columns.action)
    if row_start is None:
        order = argsort_stable(columns.state.astype(np.int64) * len(actions) + columns.action)
        columns = _OutcomeColumns._make(
            None if column is None else parallel_take(column, order) for column in columns
        )
        row_start = _find_row_starts(columns.state, columns.action)
        assert row_start is not None
    first_outcomes = row_start[:-1]
    pair_counts = np.bincount(columns.state[first_outcomes], minlength=len(states))
    return RawModel(
        states,
        actions,
        pair_start=compute_offsets(pair_counts),
        pair_action=columns.action[first_outcomes].astype(np.int32),
        row_start=row_start,
        next_state=columns.next_state,
        probability=columns.probability,
        pair_reward=np.zeros(len(first_outcomes)),
        outcome_reward=columns.reward,
        terminated=columns.terminated,
    )


def build_from_pair_rows(
    states: Labels,
    actions: Labels,
    *,
    pair_state: IntArray,
    pair_action: IntArray,
    row_start: IntArray,
    next_state: IndexArray,
    probability: FloatArray,
    reward: FloatArray,
    terminated: BoolArray,
) -> RawModel:
    """As `build_from_outcome_columns`, with the state and action given once per row of outcomes."""
    pair_keys = pair_state * len(actions) + pair_action
    if not (pair_keys[1:] > pair_keys[:-1]).all():
        row_lengths = np.diff(row_start)
        return build_from_outcome_columns(
            states,
            actions,
            state=pair_state.repeat(row_lengths),
            action=pair_action.repeat(row_lengths),
            next_state=next_state,
            probability=probability,
            reward=reward,
            terminated=terminated,
        )
    return RawModel(
        states,
        actions,
        pair_start=compute_offsets(np.bincount(pair_state, minlength=len(states))),
        pair_action=pair_action.astype(np.int32),
        row_start=row_start.astype(np.uint32),
        next_state=next_state,
        probability=probability,
        pair_reward=np.zeros(len(pair_keys)),
        outcome_reward=reward,
        terminated=terminated,
    )


def _to_kernel_array(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """A contiguous, writable, plain array: any other kind would compile the kernels again."""
    return np.require(values, dtype, ["C", "W", "E"])


def _find_row_starts(state: IndexArray, action: IndexArray) -> IndexArray | None:
    """The CSR offsets of the runs of equal (state, action), or None if they are not sorted."""
    if not (state[1:] >= state[:-1]).all():
        return None
    is_new_state = state[1:] != state[:-1]
    if not (is_new_state | (action[1:] >= action[:-1])).all():
        return None
    if len(state) == 0:
        return np.zeros(1, np.uint32)
    boundaries = np.flatnonzero(is_new_state | (action[1:] != action[:-1])) + 1
    return np.concatenate([[0], boundaries, [len(state)]]).astype(np.uint32)
