"""The expected next value of stored rows: sparse matrix-vector products."""

import numpy as np

from tabrl.model.dynamics import MIN_VECTORIZED_ROW_LENGTH, Dynamics, get_entry_range
from tabrl.planning.linalg.dot import compute_dot
from tabrl.runtime.arrays import FloatArray, IndexArray, to_index
from tabrl.runtime.intrinsics import FLOATS_PER_CACHE_LINE, prefetch
from tabrl.runtime.jit import inline, inline_sum, kernel
from tabrl.runtime.threads import parallel_for

# Prefetch distances, in rows. A row's offset must be in the cache before its entries are fetched.
_OFFSET_PREFETCH_DISTANCE = 16
_ENTRY_PREFETCH_DISTANCE = 8
_MAX_PREFETCHED_ENTRIES = 64  # The hardware prefetcher follows the rest of a row.


def add_expectations(
    dynamics: Dynamics, pairs: IndexArray, base: FloatArray, weight: float, values: FloatArray
) -> FloatArray:
    """`base + weight * P[pairs] @ values`."""
    row_count = len(pairs)
    result = np.empty(row_count)
    work = len(dynamics.probability) * row_count // len(dynamics.termination_probability)
    parallel_for(_add_expectations, row_count, work, dynamics, pairs, base, weight, values, result)
    return result


@kernel
def _add_expectations(
    start: int,
    stop: int,
    dynamics: Dynamics,
    pairs: IndexArray,
    base: FloatArray,
    weight: float,
    values: FloatArray,
    result: FloatArray,
) -> None:
    rows = range(to_index(start), to_index(stop))
    if has_long_rows(dynamics):
        for row in rows:
            prefetch_rows(dynamics, pairs, row)
            result[row] = base[row] + weight * compute_expectation(dynamics, pairs[row], values)
    else:
        for row in rows:
            expectation = compute_scalar_expectation(dynamics, pairs[row], values)
            result[row] = base[row] + weight * expectation


@inline
def has_long_rows(dynamics: Dynamics) -> bool:
    """Whether the mean row is long enough for vector instructions."""
    return len(dynamics.probability) >= MIN_VECTORIZED_ROW_LENGTH * len(
        dynamics.termination_probability
    )


@inline
def compute_expectation(dynamics: Dynamics, pair: int, values: FloatArray) -> float:
    """Σ P(s′ | pair) values[s′], by the fastest loop for the row."""
    entries = get_entry_range(dynamics, pair)
    if entries.stop - entries.start < MIN_VECTORIZED_ROW_LENGTH:
        return compute_scalar_expectation(dynamics, pair, values)
    if len(dynamics.next_state):
        return _compute_vectorized_expectation(dynamics, pair, values)
    return compute_dot(dynamics.probability[entries.start : entries.stop], values)  # A dense row.


@inline
def compute_scalar_expectation(dynamics: Dynamics, pair: int, values: FloatArray) -> float:
    total = 0.0
    for entry in get_entry_range(dynamics, pair):
        total += dynamics.probability[entry] * values[dynamics.next_state[entry]]
    return total


@inline_sum
def _compute_vectorized_expectation(dynamics: Dynamics, pair: int, values: FloatArray) -> float:
    """The same sum in vector instructions, whose setup costs too much for a short row."""
    total = 0.0
    for entry in get_entry_range(dynamics, pair):
        total += dynamics.probability[entry] * values[dynamics.next_state[entry]]
    return total


@inline
def prefetch_rows(dynamics: Dynamics, pairs: IndexArray, index: int) -> None:
    """Prefetch rows after `pairs[index]`, which are too far apart for the hardware to predict."""
    if index + _OFFSET_PREFETCH_DISTANCE < len(pairs):
        prefetch(dynamics.row_start, pairs[index + _OFFSET_PREFETCH_DISTANCE])
        entries = get_entry_range(dynamics, pairs[index + _ENTRY_PREFETCH_DISTANCE])
        stop = min(entries.stop, entries.start + _MAX_PREFETCHED_ENTRIES)
        for entry in range(
            entries.start, stop + (FLOATS_PER_CACHE_LINE - 1), FLOATS_PER_CACHE_LINE
        ):
            prefetch(dynamics.probability, entry)
            prefetch(dynamics.next_state, entry)
