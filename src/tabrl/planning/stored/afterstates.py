"""Find pairs with identical rows, so that a backup computes each distinct expectation once.

Such rows are common in operations research: a stock of 3 with an order of 2 has the same
afterstate (post-decision state) as a stock of 4 with an order of 1.
"""

from typing import NamedTuple

import numpy as np

from tabrl.model.dynamics import Dynamics
from tabrl.runtime.arrays import IndexArray, compute_offsets, find_true_indices
from tabrl.runtime.jit import inline, kernel
from tabrl.runtime.threads import parallel_for

_HASH_TABLE_BITS = 17
_FIBONACCI_HASH_MULTIPLIER = 0x9E3779B97F4A7C15  # 2⁶⁴ divided by the golden ratio
_PROBABILITY_TO_INTEGER = 2.0**60
_MAX_DISTINCT_FRACTION = 0.5
# A chunk is abandoned if, after 100 rows plus an eighth of it, under a quarter are duplicates.
_MIN_SAMPLE_ROW_COUNT = 100
_SAMPLE_DIVISOR = 8
_MAX_ROWS_PER_DUPLICATE = 4


class Afterstates(NamedTuple):
    distinct_pairs: IndexArray  # by afterstate: a pair that has its row
    dynamics: Dynamics  # in which each pair leads to its afterstate with probability 1


def find_afterstates(dynamics: Dynamics) -> Afterstates | None:
    """The afterstates, or None if too few rows are duplicates to save work."""
    pair_count = dynamics.pair_count
    unit_offsets = np.arange(pair_count + 1, dtype=np.uint32)
    pairs = unit_offsets[:-1]
    representatives = pairs.copy()

    def match_chunk(start: int, stop: int) -> None:
        hash_table = np.full(2**_HASH_TABLE_BITS, start, np.uint32)
        _match_rows(start, stop, dynamics, hash_table, representatives)

    parallel_for(match_chunk, pair_count, len(dynamics.next_state))
    is_distinct = representatives == pairs
    if np.count_nonzero(is_distinct) > _MAX_DISTINCT_FRACTION * pair_count:
        return None
    afterstate_dynamics = dynamics._replace(
        row_start=unit_offsets,
        next_state=compute_offsets(is_distinct)[representatives],
        probability=np.ones(pair_count),
    )
    return Afterstates(find_true_indices(is_distinct), afterstate_dynamics)


@kernel
def _match_rows(
    start: int, stop: int, dynamics: Dynamics, hash_table: IndexArray, representatives: IndexArray
) -> None:
    """Compare each row with the last distinct row that had its hash."""
    sample_size = _MIN_SAMPLE_ROW_COUNT + (stop - start) // _SAMPLE_DIVISOR
    duplicate_count = 0
    for pair in range(start, stop):
        row_count = pair - start
        if row_count > sample_size and duplicate_count < row_count // _MAX_ROWS_PER_DUPLICATE:
            return
        slot = _hash_row(dynamics, pair)
        if _are_rows_equal(dynamics, pair, hash_table[slot]):
            representatives[pair] = hash_table[slot]
            duplicate_count += 1
        else:
            hash_table[slot] = pair


@inline
def _hash_row(dynamics: Dynamics, pair: int) -> np.uint64:
    """Hash the first, middle and last entries."""
    start = dynamics.row_start[pair]
    stop = dynamics.row_start[pair + 1]
    key = np.uint64(0)
    if start < stop:
        # Adding 0 gives the three indices one type, which Numba needs to iterate over a tuple.
        for entry in (start + 0, (start + stop) // 2, stop - 1):
            probability_bits = np.uint64(dynamics.probability[entry] * _PROBABILITY_TO_INTEGER)
            key += dynamics.next_state[entry] + probability_bits
            key *= np.uint64(_FIBONACCI_HASH_MULTIPLIER)
    return key >> np.uint64(64 - _HASH_TABLE_BITS)


@inline
def _are_rows_equal(dynamics: Dynamics, pair: int, other_pair: int) -> bool:
    start = dynamics.row_start[pair]
    other_start = dynamics.row_start[other_pair]
    length = np.uint32(dynamics.row_start[pair + 1] - start)
    if length != dynamics.row_start[other_pair + 1] - other_start:
        return False
    difference_count = 0  # With no early exit, the loop is vectorized.
    for offset in range(length):
        entry = np.uint64(start) + np.uint64(offset)
        other_entry = np.uint64(other_start) + np.uint64(offset)
        difference_count += dynamics.next_state[entry] != dynamics.next_state[other_entry]
        difference_count += dynamics.probability[entry] != dynamics.probability[other_entry]
    return difference_count == 0
