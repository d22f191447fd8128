"""Transition probabilities, as the CSR matrix that planning reads."""

from typing import Any, NamedTuple

import numpy as np

from tabrl.runtime.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    compute_offsets,
    expand_offsets,
    find_true_indices,
    to_index,
)
from tabrl.runtime.intrinsics import FLOATS_PER_CACHE_LINE, prefetch
from tabrl.runtime.jit import inline, kernel

# A sentinel in an array of states or pairs: the episode terminates.
EPISODE_END = np.uint32(2**32 - 1)
# For rows with at least this many entries, SIMD instructions repay their setup cost.
MIN_VECTORIZED_ROW_LENGTH = 8


class Dynamics(NamedTuple):
    """A substochastic matrix with a row per pair and a column per state.

    Every state has at least one pair. In the *compact* form, the next states are omitted (the array
    is empty) if every row is dense, with one entry per state in order, and has at least
    `MIN_VECTORIZED_ROW_LENGTH` entries. Only the Bellman backup and `select_pairs` read that form.
    """

    pair_start: IndexArray  # state s has the pairs pair_start[s]:pair_start[s + 1]
    row_start: IndexArray  # pair k has the entries row_start[k]:row_start[k + 1]
    next_state: IndexArray  # by entry
    probability: FloatArray  # by entry, never 0
    termination_probability: (
        FloatArray  # by pair: the probability of terminating, which completes the row to 1
    )

    @property
    def state_count(self) -> int:
        return len(self.pair_start) - 1

    @property
    def pair_count(self) -> int:
        return len(self.termination_probability)

    @property
    def pair_state(self) -> IndexArray:
        """The state of each pair, computed on each access."""
        return expand_offsets(self.pair_start)

    def with_next_states(self) -> "Dynamics":
        """These dynamics with an explicit next state for every entry."""
        next_states = expand_next_states(self.next_state, len(self.probability), self.state_count)
        return self._replace(next_state=next_states)


def expand_next_states(next_states: IndexArray, entry_count: int, state_count: int) -> IndexArray:
    """`next_states`, or the array that it stands for if it was omitted because rows are dense."""
    if len(next_states) == entry_count:
        return next_states
    return np.tile(np.arange(state_count, dtype=np.uint32), entry_count // state_count)


@inline
def get_pair_range(dynamics: Dynamics, state: int) -> range:
    return range(dynamics.pair_start[state], dynamics.pair_start[state + 1])


@inline
def get_entry_range(dynamics: Dynamics, pair: int) -> range:
    return range(dynamics.row_start[pair], dynamics.row_start[pair + 1])


@inline
def prefetch_pair(dynamics: Dynamics, pair: int, entry: int) -> None:
    """Start loading the row of `pair`, whose first entry is `entry`, into the CPU cache."""
    prefetch(dynamics.row_start, pair)
    prefetch(dynamics.termination_probability, pair)
    prefetch(dynamics.next_state, entry)
    prefetch(dynamics.probability, entry)
    prefetch(dynamics.probability, entry + FLOATS_PER_CACHE_LINE)


def to_csr_array(dynamics: Dynamics) -> Any:
    """A `scipy.sparse.csr_array` copy, with a row per pair and a column per state."""
    import scipy.sparse

    return scipy.sparse.csr_array(
        (dynamics.probability, dynamics.next_state, dynamics.row_start),
        shape=(dynamics.pair_count, dynamics.state_count),
        copy=True,
    )


def select_pairs(
    dynamics: Dynamics,
    pairs: IndexArray,
    pair_start: IndexArray,
    state_map: IndexArray | None = None,
) -> Dynamics:
    """New dynamics whose rows are the rows `pairs`, grouped into states by `pair_start`.

    `EPISODE_END` in `pairs` creates a pair that always terminates. `state_map` gives the new index
    of each old state, or `EPISODE_END` to turn transitions into that state into termination.
    """
    if state_map is None:
        state_map = np.arange(dynamics.state_count, dtype=np.uint32)
    copied_pairs = pairs[pairs != EPISODE_END]
    capacity = int((dynamics.row_start[copied_pairs + 1] - dynamics.row_start[copied_pairs]).sum())
    selected = Dynamics(
        pair_start=pair_start,
        row_start=np.zeros(len(pairs) + 1, np.uint32),
        next_state=np.empty(capacity, np.uint32),
        probability=np.empty(capacity),
        termination_probability=np.ones(len(pairs)),
    )
    entry_count = _copy_rows(dynamics, pairs, state_map, selected)
    return selected._replace(
        next_state=selected.next_state[:entry_count], probability=selected.probability[:entry_count]
    )


def restrict_to_policy(dynamics: Dynamics, policy_pairs: IndexArray) -> Dynamics:
    """The Markov chain of taking the pair `policy_pairs[state]` in each state."""
    return select_pairs(dynamics, policy_pairs, np.arange(len(policy_pairs) + 1, dtype=np.uint32))


def mix_pairs(dynamics: Dynamics, weights: FloatArray) -> Dynamics:
    """The Markov chain of taking each pair with probability `weights[pair]`.

    A state's row concatenates the weighted rows of its pairs, so a next state may be repeated.
    """
    is_taken: BoolArray = weights > 0
    pairs = find_true_indices(is_taken)
    pair_weights = weights[pairs]
    selected = select_pairs(dynamics, pairs, compute_offsets(is_taken)[dynamics.pair_start])
    return Dynamics(
        pair_start=np.arange(dynamics.state_count + 1, dtype=np.uint32),
        row_start=selected.row_start[selected.pair_start],
        next_state=selected.next_state,
        probability=selected.probability * np.repeat(pair_weights, np.diff(selected.row_start)),
        termination_probability=np.add.reduceat(
            selected.termination_probability * pair_weights, selected.pair_start[:-1]
        ),
    )


@kernel
def _copy_rows(source: Dynamics, pairs: IndexArray, state_map: IndexArray, target: Dynamics) -> int:
    """Fill the rows of `target`, and return the number of entries written."""
    entry_count = 0
    for row in range(len(pairs)):
        target.row_start[row + 1] = entry_count
        if pairs[row] == EPISODE_END:
            continue
        target.termination_probability[row] = source.termination_probability[pairs[row]]
        entries = get_entry_range(source, pairs[row])
        for entry in entries:
            column = source.next_state[entry] if len(source.next_state) else entry - entries.start
            next_state = state_map[to_index(column)]
            if next_state == EPISODE_END:
                target.termination_probability[row] += source.probability[entry]
            else:
                target.next_state[entry_count] = next_state
                target.probability[entry_count] = source.probability[entry]
                entry_count += 1
        target.row_start[row + 1] = entry_count
    return entry_count
