"""Copy rows of probabilities, and compute what validation needs while they are in the CPU cache."""

from typing import NamedTuple

import numpy as np

from tabrl.model.dynamics import MIN_VECTORIZED_ROW_LENGTH
from tabrl.runtime.arrays import FloatArray, IndexArray, compute_offsets, to_index
from tabrl.runtime.intrinsics import copy_into
from tabrl.runtime.jit import inline, inline_sum, kernel
from tabrl.runtime.threads import parallel_for

MAX_OUTCOMES = 2**31 - 1
# Enough entries for a fast copy, and few enough to stay in the cache.
_ENTRIES_PER_BLOCK = 32_768
# A matrix is treated as dense if this many evenly spaced rows have no zeros.
_DENSITY_SAMPLE_ROW_COUNT = 7


class SparseRows(NamedTuple):
    """A CSR matrix of probabilities. `next_state` may be omitted, as in compact `Dynamics`."""

    row_start: IndexArray
    next_state: IndexArray
    probability: FloatArray


class RowStatistics(NamedTuple):
    totals: FloatArray  # by row: the sum of its probabilities
    are_entries_valid: bool  # whether every probability is above 0 and every next state exists


def compute_row_statistics(
    rows: SparseRows, state_count: int, copy: bool
) -> tuple[SparseRows, RowStatistics]:
    """Return `rows`, or a copy of them if `copy`, and their statistics, in one pass."""
    target = rows
    if copy:
        target = SparseRows(
            rows.row_start, np.empty_like(rows.next_state), np.empty_like(rows.probability)
        )
    totals = np.empty(len(rows.row_start) - 1)
    are_chunks_valid = parallel_for(
        _scan_rows, len(totals), len(rows.probability), rows, target, copy, state_count, totals
    )
    return target, RowStatistics(totals, all(are_chunks_valid))


def compress_dense_rows(
    matrix: FloatArray, row_order: IndexArray, copy: bool
) -> tuple[SparseRows, RowStatistics]:
    """Return `matrix[row_order]` as sparse rows, and their statistics.

    If `matrix` seems to have no zeros, the rows stay dense, with no next states. They then share
    the memory of `matrix`, unless `copy` is true or `row_order` permutes them.
    """
    state_count = matrix.shape[1]
    row_lengths = np.full(len(row_order), state_count, np.uint32)
    if _should_stay_dense(matrix):
        if not matrix.flags.writeable or (row_order[1:] < row_order[:-1]).any():
            matrix = matrix.take(row_order, axis=0)
            copy = False
        rows = SparseRows(compute_offsets(row_lengths), np.empty(0, np.uint32), matrix.ravel())
        return compute_row_statistics(rows, state_count, copy)

    matrix = matrix.view()
    matrix.flags.writeable = False  # Numba would compile once each for writable and read-only.
    parallel_for(_count_nonzeros, len(row_order), matrix.size, matrix, row_order, row_lengths)
    entry_count = int(row_lengths.sum())
    rows = SparseRows(
        compute_offsets(row_lengths), np.empty(entry_count, np.uint32), np.empty(entry_count)
    )
    totals = np.empty(len(row_order))
    are_chunks_valid = parallel_for(
        _copy_nonzeros, len(row_order), matrix.size, matrix, row_order, rows, totals
    )
    return rows, RowStatistics(totals, all(are_chunks_valid))


def _should_stay_dense(matrix: FloatArray) -> bool:
    """Zeros that the sample misses are removed later, by `validate_raw_model`."""
    sample = matrix[:: 1 + len(matrix) // _DENSITY_SAMPLE_ROW_COUNT]
    return (
        matrix.shape[1] >= MIN_VECTORIZED_ROW_LENGTH
        and matrix.size <= MAX_OUTCOMES
        and bool(sample.all())
    )


@kernel
def _scan_rows(
    first_row: int,
    stop_row: int,
    source: SparseRows,
    target: SparseRows,
    copy: bool,
    state_count: int,
    totals: FloatArray,
) -> bool:
    """Fill `totals`, and `target` if `copy`. Return whether the entries are valid."""
    is_valid = True
    rows_per_block = 1 + _ENTRIES_PER_BLOCK * len(totals) // (1 + len(source.probability))
    for block_start in range(first_row, stop_row, rows_per_block):
        block_stop = min(block_start + rows_per_block, stop_row)
        entries = slice(source.row_start[block_start], source.row_start[block_stop])
        if copy:
            copy_into(target.next_state[entries], source.next_state[entries])
            copy_into(target.probability[entries], source.probability[entries])
        is_valid &= _are_all_below(target.next_state[entries], state_count)
        is_valid &= _are_all_positive(target.probability[entries])
        for row in range(block_start, block_stop):
            totals[row] = _sum_range(
                target.probability, target.row_start[row], target.row_start[row + 1]
            )
    return is_valid


@kernel
def _count_nonzeros(
    first_row: int, stop_row: int, matrix: FloatArray, row_order: IndexArray, counts: IndexArray
) -> None:
    for row in range(first_row, stop_row):
        dense_row = matrix[row_order[row]]
        count = 0
        for column in range(len(dense_row)):
            count += dense_row[column] != 0
        counts[row] = count


@kernel
def _copy_nonzeros(
    first_row: int,
    stop_row: int,
    matrix: FloatArray,
    row_order: IndexArray,
    target: SparseRows,
    totals: FloatArray,
) -> bool:
    """Fill `target` and `totals`. Return whether the entries are valid."""
    is_valid = True
    for row in range(first_row, stop_row):
        dense_row = matrix[row_order[row]]
        next_states = target.next_state[target.row_start[row] : target.row_start[row + 1]]
        probabilities = target.probability[target.row_start[row] : target.row_start[row + 1]]
        entry = to_index(0)
        column = to_index(0)
        # Branch-free: every element is written, and a zero is overwritten by the next element.
        while entry < len(probabilities) and column < len(dense_row):
            next_states[entry] = column
            probabilities[entry] = dense_row[column]
            entry = to_index(entry + (dense_row[column] != 0))
            column = to_index(column + 1)
        is_valid &= _are_all_positive(probabilities)
        totals[row] = _sum_range(probabilities, 0, len(probabilities))
    return is_valid


# These loops have no early exit, so that they are vectorised.


@inline
def _are_all_below(states: IndexArray, state_count: int) -> bool:
    max_state = to_index(0)
    for index in range(len(states)):
        max_state = max(max_state, states[index])
    return max_state < state_count


@inline
def _are_all_positive(probabilities: FloatArray) -> bool:
    positive_count = 0
    for index in range(len(probabilities)):
        positive_count += probabilities[index] > 0
    return positive_count == len(probabilities)


@inline_sum
def _sum_range(values: FloatArray, start: int, stop: int) -> float:
    total = 0.0
    for index in range(to_index(start), to_index(stop)):
        total += values[index]
    return total
