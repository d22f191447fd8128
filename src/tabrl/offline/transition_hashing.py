"""Aggregate a log's steps by distinct transition and fold, in one pass over a hash table."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabrl.errors import InputError
from tabrl.offline.dataset import Log
from tabrl.offline.folds import FOLD_COUNT, HASH_MULTIPLIER, FoldArray
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray, IntArray
from tabrl.runtime.jit import inline, kernel

_MAX_KEY_COUNT = 2**62  # so that a key fits in an int64
_INITIAL_CAPACITY = 2**14
_GROWTH_FACTOR = 4
_EMPTY_SLOT = 0
_HASH_SHIFT = np.uint64(31)  # The high bits of a multiplicative hash are the well-mixed ones.


class TransitionSums(NamedTuple):
    """Sums over the steps of each transition. The last axis of each array is by transition."""

    weight: FloatArray  # the number of steps, or the sum of their weights
    reward: FloatArray
    squared_deviation: FloatArray  # of the reward from the transition's reference reward


# The kernel interleaves the three sums, so that each step updates one cache line.
_WEIGHT, _REWARD, _SQUARED_DEVIATION = range(len(TransitionSums._fields))


class DistinctTransitions(NamedTuple):
    """Arrays by transition, sorted by state, action, next state and termination."""

    state: IntArray
    action: IntArray
    next_state: IndexArray
    terminated: BoolArray
    reference_reward: FloatArray  # the first one logged; deviations from it avoid cancellation
    fold_sums: TransitionSums  # each of shape (folds, transitions)


class _Steps(NamedTuple):
    state: IndexArray
    action: IndexArray
    next_state: IndexArray
    terminated: BoolArray
    reward: FloatArray
    weight: FloatArray  # empty if every weight is 1
    fold: FoldArray


class _HashTable(NamedTuple):
    """Open addressing with linear probing. All arrays but `slots` are by transition."""

    slots: IndexArray  # a transition's index plus 1, or _EMPTY_SLOT; the length is a power of 2
    keys: IntArray
    reference_reward: FloatArray
    sums: FloatArray  # (transitions, folds, 3)


def aggregate_transitions(
    log: Log, step_folds: FoldArray, step_weights: FloatArray | None
) -> DistinctTransitions:
    state_count = len(log.states)
    action_count = len(log.actions)
    if 2 * state_count**2 * action_count >= _MAX_KEY_COUNT:
        raise InputError(
            f"{log.name} has too many states ({state_count:,}) and actions ({action_count:,}) to "
            "count its transitions."
        )
    steps = _Steps(
        state=log.state,
        action=log.action,
        next_state=log.next_state,
        terminated=log.terminated,
        reward=log.reward,
        weight=np.empty(0) if step_weights is None else step_weights,
        fold=step_folds,
    )
    step_count = len(step_folds)
    table = _create_table(0)
    next_row = 0
    size = 0
    while next_row < step_count:  # A kernel cannot allocate, so it returns when the table is full.
        capacity = min(max(_GROWTH_FACTOR * size, _INITIAL_CAPACITY), step_count + 1)
        table = _grow_table(table, capacity)
        next_row, size = _insert_steps(steps, state_count, action_count, table, next_row, size)

    order = np.argsort(table.keys[:size])
    pair_keys, outcome_keys = np.divmod(table.keys[order], 2 * state_count)
    state, action = np.divmod(pair_keys, action_count)
    next_state, terminated = np.divmod(outcome_keys, 2)
    return DistinctTransitions(
        state=state,
        action=action,
        next_state=next_state.astype(np.uint32),
        terminated=terminated == 1,
        reference_reward=table.reference_reward[order],
        fold_sums=TransitionSums._make(np.ascontiguousarray(table.sums[order].T)),
    )


def _create_table(capacity: int) -> _HashTable:
    return _HashTable(
        slots=np.zeros(2 << capacity.bit_length(), np.uint32),  # The load factor is below 1/2.
        keys=np.zeros(capacity, np.int64),
        reference_reward=np.zeros(capacity),
        sums=np.zeros((capacity, FOLD_COUNT, len(TransitionSums._fields))),
    )


def _grow_table(table: _HashTable, capacity: int) -> _HashTable:
    """A table with the same transitions and empty slots, which `_insert_steps` refills."""
    larger = _create_table(capacity)
    size = len(table.keys)
    larger.keys[:size] = table.keys
    larger.reference_reward[:size] = table.reference_reward
    larger.sums[:size] = table.sums
    return larger


@kernel
def _insert_steps(
    steps: _Steps, state_count: int, action_count: int, table: _HashTable, first_row: int, size: int
) -> tuple[int, int]:
    """Add steps from `first_row` until the table is full. Return the next row and the new size."""
    slots, keys, reference_reward, sums = table
    state, action, next_state, terminated, reward, weight, fold = steps
    for transition in range(size):
        slots[_find_slot(slots, keys, keys[transition])] = transition + 1
    for row in range(first_row, len(state)):
        pair_key = np.int64(state[row]) * action_count + action[row]
        key = (pair_key * state_count + next_state[row]) * 2 + terminated[row]
        slot = _find_slot(slots, keys, key)
        if slots[slot] == _EMPTY_SLOT:
            if size == len(keys):
                return row, size
            keys[size] = key
            reference_reward[size] = reward[row]
            size += 1
            slots[slot] = size
        transition = slots[slot] - 1
        step_weight = weight[row] if len(weight) else 1.0
        deviation = reward[row] - reference_reward[transition]
        fold_sums = sums[transition, fold[row]]
        fold_sums[_WEIGHT] += step_weight
        fold_sums[_REWARD] += step_weight * reward[row]
        fold_sums[_SQUARED_DEVIATION] += step_weight * deviation**2
    return len(state), size


@inline
def _find_slot(slots: IndexArray, keys: NDArray[np.int64], key: Any) -> int:
    """The slot that holds `key`, or else the empty slot in which to insert it."""
    mask = len(slots) - 1
    slot = int(np.int64(np.multiply(np.uint64(key), HASH_MULTIPLIER) >> _HASH_SHIFT)) & mask
    while slots[slot] != _EMPTY_SLOT and keys[slots[slot] - 1] != key:
        slot = (slot + 1) & mask
    return slot
