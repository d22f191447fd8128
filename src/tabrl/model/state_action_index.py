"""The numbering of state-action pairs that models, logs and live environments share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tabrl.model.labels import Labels
from tabrl.runtime.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    IntArray,
    compute_offsets,
    expand_offsets,
)

# The action of a placeholder pair. See `StateActionIndex`.
NO_ACTION = -1
# The result of a lookup for an action that the state does not have.
NO_PAIR = -1


@dataclass(frozen=True, eq=False)
class StateActionIndex:
    """Maps each available (state, action) to a pair index, and back.

    The pairs of a state are consecutive and sorted by action, and every state has at least one.
    A state's last pair may be a placeholder, whose action is `NO_ACTION`: in a model it is the
    only pair of a terminal state, and in a log it stands for every action that was not logged.

    Attributes
    ----------
    pair_start
        CSR offsets, of length `state_count + 1`: the first pair of each state.
    pair_action
        The action index of each pair.
    action_count
        The number of distinct actions.
    pair_stop
        Only for an environment with action masks: state s uses the pairs
        `pair_start[s]:pair_stop[s]`, and its remaining slots are unused. The owner may update
        `pair_stop` and `pair_action` in place, so nothing derived from them is cached.
    """

    pair_start: IndexArray
    pair_action: NDArray[np.signedinteger[Any]]
    action_count: int
    pair_stop: IndexArray | None = None

    @classmethod
    def create_dense(
        cls, state_count: int, action_count: int, *, maskable: bool = False
    ) -> StateActionIndex:
        """Every action in every state. With `maskable`, `pair_stop` is a writable array."""
        pair_start = np.arange(state_count + 1, dtype=np.uint32) * np.uint32(action_count)
        pair_action = np.tile(np.arange(action_count, dtype=np.int32), state_count)
        pair_stop = pair_start[1:].copy() if maskable else None
        return cls(pair_start, pair_action, action_count, pair_stop)

    @classmethod
    def from_offsets(cls, pair_start: IndexArray) -> StateActionIndex:
        """For pairs whose actions are unknown: the k-th pair of each state gets action k."""
        pair_counts = np.diff(pair_start)
        pair_action = np.arange(pair_start[-1]) - np.repeat(pair_start[:-1], pair_counts)
        return cls(pair_start, pair_action.astype(np.int32), int(pair_counts.max()))

    @classmethod
    def from_sorted_pairs(
        cls, pair_state: NDArray[np.integer], pair_action: NDArray[np.integer], action_count: int
    ) -> StateActionIndex:
        """From the state and action of each pair, in the order that the class describes."""
        return cls(
            compute_offsets(np.bincount(pair_state)), pair_action.astype(np.int32), action_count
        )

    @property
    def state_count(self) -> int:
        return len(self.pair_start) - 1

    @property
    def pair_count(self) -> int:
        """The length of a by-pair vector, which includes placeholders and unused slots."""
        return len(self.pair_action)

    @cached_property
    def pair_state(self) -> IndexArray:
        """The state of each pair."""
        return expand_offsets(self.pair_start)

    @property
    def first_pairs(self) -> IndexArray:
        """The first pair of each state."""
        return self.pair_start[:-1]

    @property
    def stop_pairs(self) -> IndexArray:
        """One past the last used pair of each state."""
        return self.pair_start[1:] if self.pair_stop is None else self.pair_stop

    @property
    def is_terminal(self) -> BoolArray:
        """By state: whether it has no action."""
        is_terminal: BoolArray = self.pair_action[self.first_pairs] == NO_ACTION
        return is_terminal

    @property
    def is_used(self) -> BoolArray:
        """By pair: false for the slots that an action mask has left unused."""
        if self.pair_stop is None:
            return np.ones(self.pair_count, np.bool_)
        return np.arange(self.pair_count) < self.pair_stop[self.pair_state]

    @property
    def has_action(self) -> BoolArray:
        """By pair: whether it is an available action, and not a placeholder or an unused slot."""
        has_action: BoolArray = self.pair_action != NO_ACTION
        return has_action if self.pair_stop is None else has_action & self.is_used

    def get_pair_slice(self, state: int) -> slice:
        """The pairs of `state`, as a slice of a by-pair vector."""
        return slice(self.pair_start.item(state), self.stop_pairs.item(state))

    def list_actions(self, state: int) -> list[int]:
        """The indices of the actions that `state` has."""
        actions: list[int] = self.pair_action[self.get_pair_slice(state)].tolist()
        return [action for action in actions if action != NO_ACTION]

    def find_pair(self, state: int, action: int) -> int:
        """The pair of one state and action, or `NO_PAIR`. Cheap enough to call on every step."""
        first_pair: int = self.pair_start.item(state)
        if self.pair_stop is None:
            stop_pair = self.pair_start.item(state + 1)
        else:
            stop_pair = self.pair_stop.item(state)
        actions: list[int] = self.pair_action[first_pair:stop_pair].tolist()
        try:
            return first_pair + actions.index(action)
        except ValueError:
            return NO_PAIR

    def find_pairs(self, states: ArrayLike, actions: ArrayLike) -> IntArray:
        """The pair of each state and action, or `NO_PAIR`. The arguments are broadcast.

        `NO_ACTION` and `action_count` both find the state's placeholder.
        """
        keys = self._compute_keys(states, actions)
        if self.pair_stop is None:
            return _search_sorted(self._compute_keys(self.pair_state, self.pair_action), keys)
        used_pairs = np.flatnonzero(self.is_used)
        used_keys = self._compute_keys(self.pair_state[used_pairs], self.pair_action[used_pairs])
        matches = _search_sorted(used_keys, keys)
        return np.where(matches == NO_PAIR, NO_PAIR, used_pairs[matches])

    def find_pairs_or_placeholders(self, states: ArrayLike, actions: ArrayLike) -> IntArray:
        """`find_pairs` for a log, in which each state's last pair stands for any other action."""
        pairs = self.find_pairs(states, actions)
        return np.where(pairs == NO_PAIR, self.stop_pairs[np.asarray(states)] - 1, pairs)

    def get_actions(self, pairs: NDArray[np.integer]) -> IntArray:
        """The action index of each of `pairs`, in a new array of the same shape."""
        actions: IntArray = self.pair_action[pairs].astype(np.int64)
        return actions

    def sum_by_state(self, pair_values: FloatArray) -> FloatArray:
        """The sum over each state's pairs. Unused slots must hold 0."""
        return np.add.reduceat(pair_values, self.first_pairs)

    def to_table(self, pair_values: NDArray[Any], fill_value: float = np.nan) -> NDArray[Any]:
        """A by-pair vector as an (S, A) table, with `fill_value` for unavailable actions."""
        has_action = self.has_action
        shape = (self.state_count, self.action_count)
        table = np.full(shape, fill_value, np.result_type(pair_values, fill_value))
        table[self.pair_state[has_action], self.pair_action[has_action]] = pair_values[has_action]
        return table

    def has_same_pairs(self, other: StateActionIndex) -> bool:
        """Whether every pair index means the same state and action in `other`."""
        return (
            np.array_equal(self.pair_start, other.pair_start)
            and np.array_equal(self.stop_pairs, other.stop_pairs)
            and np.array_equal(self.pair_action, other.pair_action)
        )

    def _compute_keys(self, states: ArrayLike, actions: ArrayLike) -> IntArray:
        """Integers that increase with the pair index. A placeholder sorts after every action."""
        actions = np.asarray(actions, np.int64)
        columns = np.where(actions == NO_ACTION, self.action_count, actions)
        keys: IntArray = np.asarray(states, np.int64) * (self.action_count + 1) + columns
        return keys


class StateActionSpace(Protocol):
    """Labelled states and actions with their pairs: an `MDP`, a log or a live environment."""

    @property
    def states(self) -> Labels: ...

    @property
    def actions(self) -> Labels: ...

    @property
    def pair_index(self) -> StateActionIndex: ...


def _search_sorted(sorted_keys: IntArray, keys: IntArray) -> IntArray:
    """The index in `sorted_keys` of each key, or `NO_PAIR`."""
    indices = np.minimum(np.searchsorted(sorted_keys, keys), len(sorted_keys) - 1)
    return np.where(sorted_keys[indices] == keys, indices, NO_PAIR)
