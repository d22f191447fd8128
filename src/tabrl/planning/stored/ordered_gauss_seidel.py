"""Gauss-Seidel sweeps over a window that slides from the best states to the worst.

If most transitions lead toward a goal, each state needs a few dozen backups, whatever its
distance from the goal, and the window stays in the cache.
"""

from typing import NamedTuple

import numpy as np

from tabrl.model.dynamics import Dynamics, get_entry_range, get_pair_range
from tabrl.model.graph import PredecessorIndex, build_predecessor_index, get_predecessor_range
from tabrl.planning.operator import TargetResidualFunction
from tabrl.planning.stored.best_first_search import BestFirstSearch, run_best_first_search
from tabrl.planning.stored.expectation import compute_scalar_expectation
from tabrl.planning.stored.gauss_seidel import solve_state_value
from tabrl.runtime.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    compute_max_abs,
    compute_offsets,
    invert_permutation,
    to_index,
)
from tabrl.runtime.jit import kernel
from tabrl.runtime.threads import parallel_for

_BACKUPS_PER_NEW_STATE = 24  # the rate at which the window's front advances
_MAX_BACKUPS_PER_STATE = 100
# One kernel call has both limits, so that Ctrl-C and the stopping rule are checked often.
_MAX_BACKUPS_PER_CALL = 4_000_000
_MAX_SWEEPS_PER_CALL = 4
# Stop if the window still starts in the first eighth of the states when its front is at the end.
_STALLED_WINDOW_DIVISOR = 8
# Rows are padded to this quantile of the lengths of about this many rows.
_PADDING_QUANTILE = 0.8
_PADDING_SAMPLE_SIZE = 1001


class _OrderedProblem(NamedTuple):
    """An equivalent problem with discount 1 and no self-loops, whose states are the ranks."""

    dynamics: Dynamics
    rewards: FloatArray


def run_ordered_sweeps(
    dynamics: Dynamics,
    rewards: FloatArray,
    discount: float,
    relative_error: float,
    get_target_residual: TargetResidualFunction,
) -> FloatArray:
    """Values with about the target residual, or as close as a fixed amount of work allows.

    A local maximum of the search is fixed at the value of receiving its reward forever. If there
    is one, the result serves only to select a first policy.
    """
    state_count = dynamics.state_count
    index = build_predecessor_index(dynamics, dynamics.pair_state)
    search = run_best_first_search(dynamics, rewards, discount, index)
    rank = invert_permutation(search.order)
    ordered = _create_ordered_problem(dynamics, rewards, discount, search, rank)
    _make_local_maxima_terminal(ordered, search)
    first_predecessor = np.empty(state_count, np.uint32)
    _find_first_predecessors(index, rank, search.is_local_maximum, first_predecessor)

    rounding_floor = relative_error * compute_max_abs(search.values) / 4
    change_threshold = max(get_target_residual(search.values), rounding_floor) / 2
    values = np.zeros(state_count)
    is_known = np.zeros(state_count)
    backup_budget = min(_MAX_BACKUPS_PER_CALL, _MAX_SWEEPS_PER_CALL * state_count)
    window_start = window_stop = backup_count = 0
    while window_stop < state_count or (
        state_count // _STALLED_WINDOW_DIVISOR < window_start < state_count
        and backup_count < _MAX_BACKUPS_PER_STATE * state_count
    ):
        window_start, window_stop = _slide_window(
            ordered.dynamics,
            ordered.rewards,
            first_predecessor,
            change_threshold,
            values,
            is_known,
            window_start,
            window_stop,
            backup_budget,
        )
        backup_count += backup_budget
    return values[rank]


def _create_ordered_problem(
    dynamics: Dynamics,
    rewards: FloatArray,
    discount: float,
    search: BestFirstSearch,
    rank: IndexArray,
) -> _OrderedProblem:
    """Renumber the states by rank, eliminate self-loops, and turn the discount into termination.

    Short rows are padded with zeros, since mispredicted loop exits cost more than extra terms.
    """
    pair_count = dynamics.pair_count
    row_lengths = np.diff(dynamics.row_start)
    sampled_lengths = row_lengths[:: 1 + pair_count // _PADDING_SAMPLE_SIZE]
    min_row_length = int(np.quantile(sampled_lengths, _PADDING_QUANTILE, method="higher"))
    padded_row_start = compute_offsets(np.maximum(row_lengths, min_row_length))
    entry_counts = np.diff(padded_row_start[dynamics.pair_start])
    first_entry = compute_offsets(entry_counts[search.order])
    ordered_dynamics = Dynamics(
        pair_start=compute_offsets(np.diff(dynamics.pair_start)[search.order]),
        row_start=np.zeros(pair_count + 1, np.uint32),
        next_state=np.zeros(first_entry[-1], np.uint32),
        probability=np.zeros(first_entry[-1]),
        termination_probability=np.empty(pair_count),
    )
    ordered_rewards = np.empty(pair_count)
    parallel_for(
        _copy_ordered_rows,
        len(rank),
        len(dynamics.probability),
        dynamics,
        rewards,
        discount,
        rank,
        min_row_length,
        first_entry,
        ordered_dynamics,
        ordered_rewards,
    )
    return _OrderedProblem(ordered_dynamics, ordered_rewards)


def _make_local_maxima_terminal(ordered: _OrderedProblem, search: BestFirstSearch) -> None:
    """Make every pair of a local maximum terminate, with its estimated value as the reward."""
    is_fixed_state = search.is_local_maximum[search.order]
    if not is_fixed_state.any():
        return
    dynamics = ordered.dynamics
    entry_counts = np.diff(dynamics.row_start[dynamics.pair_start])
    dynamics.probability[np.repeat(is_fixed_state, entry_counts)] = 0
    is_fixed_pair = np.repeat(is_fixed_state, np.diff(dynamics.pair_start))
    dynamics.termination_probability[is_fixed_pair] = 1
    ordered.rewards[is_fixed_pair] = search.values[search.order][dynamics.pair_state[is_fixed_pair]]


@kernel
def _copy_ordered_rows(
    start: int,
    stop: int,
    source: Dynamics,
    source_rewards: FloatArray,
    discount: float,
    rank: IndexArray,
    min_row_length: int,
    first_entry: IndexArray,
    target: Dynamics,
    target_rewards: FloatArray,
) -> None:
    for state in range(to_index(start), to_index(stop)):
        target_pair = target.pair_start[rank[state]]
        row_start = first_entry[rank[state]]
        for pair in get_pair_range(source, state):
            leak = 1 - discount + discount * source.termination_probability[pair]
            pivot = leak  # 1 - γ P(self-loop), summed without a subtraction
            for entry in get_entry_range(source, pair):
                pivot += discount * source.probability[entry] * (source.next_state[entry] != state)
            scale = 1 / pivot if pivot else 0.0
            target_entry = row_start
            for entry in get_entry_range(source, pair):
                is_exit = source.next_state[entry] != state  # A factor, to avoid a branch.
                probability = discount * scale * source.probability[entry] * is_exit
                target.next_state[target_entry] = rank[source.next_state[entry]]
                target.probability[target_entry] = probability
                target_entry += 1
            target_rewards[target_pair] = source_rewards[pair] * scale if pivot else -np.inf
            target.termination_probability[target_pair] = leak * scale
            target_pair += 1
            row_start = max(target_entry, row_start + min_row_length)
            target.row_start[target_pair] = row_start


@kernel
def _find_first_predecessors(
    index: PredecessorIndex,
    rank: IndexArray,
    is_local_maximum: BoolArray,
    first_predecessor: IndexArray,
) -> None:
    """By rank: the lowest rank that needs another backup if this state's value changes."""
    for state in range(len(rank)):
        min_rank = rank[state]
        for edge in get_predecessor_range(index, state):
            predecessor = index.predecessors[edge]
            min_rank = min(
                min_rank, min_rank if is_local_maximum[predecessor] else rank[predecessor]
            )
        first_predecessor[rank[state]] = min_rank


@kernel
def _slide_window(
    dynamics: Dynamics,
    rewards: FloatArray,
    first_predecessor: IndexArray,
    change_threshold: float,
    values: FloatArray,
    is_known: FloatArray,
    window_start: int,
    window_stop: int,
    backup_budget: int,
) -> tuple[int, int]:
    """Extend and sweep the window until `backup_budget` is spent. Return its new bounds."""
    state_count = len(values)
    stride = 1
    while window_start < state_count and backup_budget > 0:
        if window_start == window_stop:  # All earlier states have converged: advance faster.
            stride *= 2
        else:
            stride = 1 + (window_stop - window_start) // _BACKUPS_PER_NEW_STATE
        new_stop = min(state_count, window_stop + stride)
        for state in range(window_stop, new_stop):
            values[state] = solve_state_value(dynamics, rewards, 1.0, values, is_known, state)
            is_known[state] = 1
            window_start = min(window_start, first_predecessor[state])
            pairs = get_pair_range(dynamics, state)
            for entry in range(dynamics.row_start[pairs.start], dynamics.row_start[pairs.stop]):
                if not is_known[dynamics.next_state[entry]]:  # Estimate it by its neighbour.
                    values[dynamics.next_state[entry]] = values[state]

        window = range(to_index(window_start), to_index(new_stop))
        backup_budget -= len(window)
        window_start = window_stop = new_stop
        for state in window:
            best_value = -np.inf
            for pair in get_pair_range(dynamics, state):
                expectation = compute_scalar_expectation(dynamics, pair, values)
                best_value = max(best_value, rewards[pair] + expectation)
            has_changed = abs(best_value - values[state]) > change_threshold
            window_start = min(
                window_start, first_predecessor[state] if has_changed else window_start
            )
            values[state] = best_value
    return window_start, window_stop
