"""Threshold incomplete LU factorization of I - γP, within a fixed budget of memory and work.

A pivot is the sum of the probabilities of leaving its state, never a difference (Grassmann, Taksar
and Heyman 1985), so it stays accurate however close the matrix is to singular. A row's `leak` is
its row sum: the probability, discounting included, of reaching no remaining state.
"""

from typing import NamedTuple

import numpy as np

from tabrl.model.dynamics import Dynamics, get_entry_range, prefetch_pair
from tabrl.planning.operator import NO_FILL
from tabrl.runtime.arrays import FloatArray, IndexArray, invert_permutation, to_index
from tabrl.runtime.jit import inline, kernel

# Relaxed modified ILU: this fraction of each dropped entry becomes a self-loop, which keeps the
# slow modes of the chain in the factors.
_RELAXATION = 0.97
# The factors may hold this many entries, or the model's entry count over the divisor if larger.
_MIN_ENTRY_BUDGET = 24_000_000
_MODEL_ENTRY_DIVISOR = 8
_MAX_WORK_PER_ENTRY = 30
_MAX_WORK_PER_CALL = 20_000_000  # Short kernel calls let Python handle Ctrl-C.
_MIN_PIVOT = 1e-300
_PREFETCH_DISTANCE = 8  # rows
_OUT_OF_CAPACITY = -1


class _Factors(NamedTuple):
    """L and U in one CSR matrix. Row and column i belong to the state `order[i]`."""

    order: IndexArray
    row_start: IndexArray  # L is row_start[i]:upper_start[i]
    upper_start: IndexArray  # U is upper_start[i]:row_start[i + 1]
    column: IndexArray
    weight: FloatArray  # the negated entry, divided by the row's pivot
    inverse_pivot: FloatArray


class _Workspace(NamedTuple):
    rank: IndexArray  # by state: its row
    leak: FloatArray  # by finished row, divided by its pivot
    dense_row: FloatArray  # by column: the row being eliminated
    lower_columns: IndexArray  # its nonzero columns left of the diagonal
    upper_columns: IndexArray  # and right of it


class IncompleteLU:
    """A `PolicyFactorizer` for stored dynamics. It reuses its memory from policy to policy."""

    def __init__(self, dynamics: Dynamics, discount: float) -> None:
        self._dynamics = dynamics
        self._discount = discount
        self._weight_buffer = np.empty(0)
        self._column_buffer = np.empty(0, np.uint32)

    def factorize(self, policy_pairs: IndexArray, order: IndexArray, drop_tolerance: float) -> bool:
        """Drop entries below `drop_tolerance` times a row's largest. False if over budget."""
        dynamics = self._dynamics
        row_count = len(order)
        rank = invert_permutation(order)
        if drop_tolerance == NO_FILL:
            row_lengths = dynamics.row_start[policy_pairs + 1] - dynamics.row_start[policy_pairs]
            self._factors = self._allocate_factors(order, capacity=int(row_lengths.sum()))
            _split_rows(dynamics, self._discount, policy_pairs, rank, self._factors)
            return True

        entry_budget = max(_MIN_ENTRY_BUDGET, len(dynamics.probability) // _MODEL_ENTRY_DIVISOR)
        self._factors = self._allocate_factors(order, capacity=min(row_count**2, entry_budget))
        workspace = _Workspace(
            rank=rank,
            leak=np.empty(row_count),
            dense_row=np.zeros(row_count),
            lower_columns=np.empty(row_count, np.uint32),
            upper_columns=np.empty(row_count, np.uint32),
        )
        row = total_work = 0
        while row < row_count:
            if row == _OUT_OF_CAPACITY or total_work >= _MAX_WORK_PER_ENTRY * entry_budget:
                return False
            row, work = _eliminate_rows(
                dynamics,
                self._discount,
                policy_pairs,
                drop_tolerance,
                self._factors,
                workspace,
                row,
            )
            total_work += work
        return True

    def solve(self, right_side: FloatArray) -> FloatArray:
        solution = np.empty_like(right_side)
        _substitute(self._factors, right_side, np.empty_like(right_side), solution)
        return solution

    def solve_transposed(self, right_side: FloatArray) -> FloatArray:
        solution = np.empty_like(right_side)
        _substitute_transposed(self._factors, right_side[self._factors.order], solution)
        return solution

    def _allocate_factors(self, order: IndexArray, capacity: int) -> _Factors:
        if len(self._weight_buffer) < capacity:  # Pages that are never written cost no memory.
            self._weight_buffer = np.empty(2 * capacity)
            self._column_buffer = np.empty(2 * capacity, np.uint32)
        return _Factors(
            order=order,
            row_start=np.zeros(len(order) + 1, np.uint32),
            upper_start=np.empty(len(order), np.uint32),
            column=self._column_buffer[:capacity],
            weight=self._weight_buffer[:capacity],
            inverse_pivot=np.empty(len(order)),
        )


@kernel
def _split_rows(
    dynamics: Dynamics,
    discount: float,
    policy_pairs: IndexArray,
    rank: IndexArray,
    factors: _Factors,
) -> None:
    """Partition each row into L and U without elimination. The loop has no branches."""
    entry_count = 0
    for row in range(len(policy_pairs)):
        pair = _get_pair_and_prefetch(dynamics, policy_pairs, factors.order, row)
        entries = get_entry_range(dynamics, pair)
        pivot = 1 - discount + discount * dynamics.termination_probability[pair]
        lower_cursor = entry_count
        upper_cursor = entry_count + len(entries) - 1
        for entry in entries:
            column = rank[dynamics.next_state[entry]]
            weight = discount * dynamics.probability[entry] * (column != row)
            target = to_index(lower_cursor if column < row else upper_cursor)
            factors.column[target] = column
            factors.weight[target] = weight
            lower_cursor += column < row
            upper_cursor -= column >= row
            pivot += weight
        inverse_pivot = factors.inverse_pivot[row] = 1 / max(pivot, _MIN_PIVOT)
        for entry in range(to_index(entry_count), to_index(entry_count + len(entries))):
            factors.weight[entry] *= inverse_pivot
        entry_count += len(entries)
        factors.upper_start[row] = lower_cursor
        factors.row_start[row + 1] = entry_count


@kernel
def _eliminate_rows(
    dynamics: Dynamics,
    discount: float,
    policy_pairs: IndexArray,
    drop_tolerance: float,
    factors: _Factors,
    workspace: _Workspace,
    start_row: int,
) -> tuple[int, int]:
    """Factorize rows from `start_row`. Return the next row or _OUT_OF_CAPACITY, and the work."""
    dense_row = workspace.dense_row
    capacity = len(factors.weight)
    work = 0
    for row in range(start_row, len(policy_pairs)):
        if work > _MAX_WORK_PER_CALL:
            return row, work

        # Scatter the row of γP.
        pair = _get_pair_and_prefetch(dynamics, policy_pairs, factors.order, row)
        leak = 1 - discount + discount * dynamics.termination_probability[pair]
        lower_count = upper_count = 0
        max_weight = dropped_weight = 0.0
        for entry in get_entry_range(dynamics, pair):
            column = workspace.rank[dynamics.next_state[entry]]
            weight = discount * dynamics.probability[entry]
            lower_count, upper_count = _add_to_row(
                workspace, row, column, weight, lower_count, upper_count
            )
            max_weight = max(max_weight, dense_row[column])
        drop_threshold = drop_tolerance * max_weight

        # Eliminate the columns left of the diagonal, in increasing order.
        entry_count = factors.row_start[row]
        if entry_count + lower_count + upper_count > capacity:
            return _OUT_OF_CAPACITY, work
        while lower_count:
            column = _pop_min(workspace.lower_columns, lower_count)
            lower_count -= 1
            weight = dense_row[column]
            dense_row[column] = 0.0
            if weight < drop_threshold:
                dropped_weight += weight
                continue
            if entry_count == capacity:
                return _OUT_OF_CAPACITY, work
            factors.column[entry_count] = column
            factors.weight[entry_count] = weight
            entry_count += 1
            leak += weight * workspace.leak[column]
            upper_entries = range(factors.upper_start[column], factors.row_start[column + 1])
            work += lower_count + len(upper_entries)
            for entry in upper_entries:
                fill = weight * factors.weight[entry]
                lower_count, upper_count = _add_to_row(
                    workspace, row, factors.column[entry], fill, lower_count, upper_count
                )

        # Gather the row of U.
        factors.upper_start[row] = entry_count
        if entry_count + upper_count > capacity:
            return _OUT_OF_CAPACITY, work
        upper_weight = 0.0
        for column in workspace.upper_columns[:upper_count]:
            weight = dense_row[column]
            dense_row[column] = 0.0
            if weight < drop_threshold:
                dropped_weight += weight
            else:
                factors.column[entry_count] = column
                factors.weight[entry_count] = weight
                entry_count += 1
                upper_weight += weight
        factors.row_start[row + 1] = entry_count

        # Divide by the pivot.
        leak += (1 - _RELAXATION) * dropped_weight
        inverse_pivot = 1 / max(leak + upper_weight, _MIN_PIVOT)
        factors.inverse_pivot[row] = inverse_pivot
        workspace.leak[row] = leak * inverse_pivot
        for entry in range(factors.row_start[row], entry_count):
            factors.weight[entry] *= inverse_pivot
    return len(policy_pairs), work


@inline
def _get_pair_and_prefetch(
    dynamics: Dynamics, policy_pairs: IndexArray, order: IndexArray, row: int
) -> int:
    """The pair of `row`. Also prefetch that of a later row."""
    upcoming_pair = policy_pairs[order[min(row + _PREFETCH_DISTANCE, len(order) - 1)]]
    prefetch_pair(dynamics, upcoming_pair, dynamics.row_start[upcoming_pair])
    return int(policy_pairs[order[row]])


@inline
def _add_to_row(
    workspace: _Workspace, row: int, column: int, weight: float, lower_count: int, upper_count: int
) -> tuple[int, int]:
    """Add an off-diagonal entry to `dense_row`, and return the new lengths of the column lists."""
    if column == row or weight == 0:
        return lower_count, upper_count
    if workspace.dense_row[column] == 0:  # Write to both lists and extend one: no branch.
        workspace.lower_columns[lower_count] = workspace.upper_columns[upper_count] = column
        lower_count += column < row
        upper_count += column > row
    workspace.dense_row[column] += weight
    return lower_count, upper_count


@inline
def _pop_min(columns: IndexArray, count: int) -> int:
    """Return the minimum of `columns[:count]`, and overwrite it with the last of them."""
    min_index = 0
    min_column = columns[0]
    for index in range(1, count):
        if columns[index] < min_column:
            min_index = index
            min_column = columns[index]
    columns[min_index] = columns[count - 1]
    return int(min_column)


@kernel
def _substitute(
    factors: _Factors, right_side: FloatArray, by_row: FloatArray, solution: FloatArray
) -> None:
    """Forward substitution with L, then back substitution with U. `by_row` is scratch space."""
    row_count = len(by_row)
    for row in range(row_count):
        total = right_side[factors.order[row]] * factors.inverse_pivot[row]
        for entry in range(factors.row_start[row], factors.upper_start[row]):
            total += factors.weight[entry] * by_row[factors.column[entry]]
        by_row[row] = total
    for rows_from_end in range(row_count):
        row = to_index(row_count - 1 - rows_from_end)
        total = by_row[row]
        for entry in range(factors.upper_start[row], factors.row_start[row + 1]):
            total += factors.weight[entry] * by_row[factors.column[entry]]
        by_row[row] = solution[factors.order[row]] = total


@kernel
def _substitute_transposed(factors: _Factors, by_row: FloatArray, solution: FloatArray) -> None:
    """Substitute with Uᵀ, then Lᵀ. `by_row` holds the permuted right side, and is overwritten."""
    for row in range(len(by_row)):
        for entry in range(factors.upper_start[row], factors.row_start[row + 1]):
            by_row[factors.column[entry]] += factors.weight[entry] * by_row[row]
    for row in range(len(by_row) - 1, -1, -1):
        for entry in range(factors.row_start[row], factors.upper_start[row]):
            by_row[factors.column[entry]] += factors.weight[entry] * by_row[row]
        solution[factors.order[row]] = by_row[row] * factors.inverse_pivot[row]
