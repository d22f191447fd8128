"""Make a greedy policy terminate at discount 1, using only the transitions that were observed.

Without a discount, a move that makes no progress has the same action value as one that does, so a
greedy policy can cycle for ever and collect none of its value. Two passes repair it:

1. A state is *overestimated* if its estimate is positive but the policy collects no reward from it.
   `_reconnect_overestimated_states` connects such states to the others, at the least loss of value.
2. Among tied pairs, `_select_nearest_pairs` follows a shortest path to the best termination.
"""

from typing import NamedTuple

import numpy as np

from tabrl.agents.types import Task
from tabrl.learning.successors import EMPTY, FIRST_STATE_CODE, OVERFLOWED, SLOT_COUNT, TERMINATED
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray, IntArray
from tabrl.runtime.heap import (
    Heap,
    create_heap,
    get_max_priority,
    is_heap_empty,
    pop_heap,
    push_heap,
)
from tabrl.runtime.jit import inline, kernel

_TIE_TOLERANCE = 1e-9  # relative to the state's value
_ROUNDING_TOLERANCE = 1e-14  # relative to the largest value of any state
_NONE = -1  # no edge or pair
_UNREACHED = 2**40  # greater than any distance, and small enough to sum without overflow


class _Estimates(NamedTuple):
    """One agent's arrays. Only `policy` is modified."""

    pair_start: IndexArray  # by state
    pair_stop: IndexArray  # by state
    codes: IndexArray  # by pair and slot, from `SuccessorTable`
    q: FloatArray  # by pair
    policy: IndexArray  # by state: its pair


class _Workspace(NamedTuple):
    """An edge is a slot that holds a next state; its index is pair × SLOT_COUNT + slot."""

    first_edge: IntArray  # by state: the first edge into it
    next_edge: IntArray  # by edge: the next edge into the same state
    pair_state: IndexArray
    is_candidate: BoolArray  # by pair
    is_marked: BoolArray  # by state
    is_overestimated: BoolArray  # by state
    best_pair: IntArray  # by state: the best exit pair so far
    best_priority: FloatArray  # by state: the priority of that pair
    distance: IntArray  # by state
    queue: IntArray
    heap: Heap  # of states


def break_ties(
    task: Task, codes: IndexArray, q: FloatArray, policies: IndexArray | IntArray
) -> IndexArray:
    """Return `policies`, changed where that lets them terminate. Arrays have a row per agent."""
    workspace = _Workspace(
        first_edge=np.empty(task.n_states, np.int64),
        next_edge=np.empty(task.n_pairs * SLOT_COUNT, np.int64),
        pair_state=np.empty(task.n_pairs, np.uint32),
        is_candidate=np.empty(task.n_pairs, np.bool_),
        is_marked=np.empty(task.n_states, np.bool_),
        is_overestimated=np.empty(task.n_states, np.bool_),
        best_pair=np.empty(task.n_states, np.int64),
        best_priority=np.empty(task.n_states),
        distance=np.empty(task.n_states, np.int64),
        queue=np.empty(task.n_states, np.int64),
        heap=create_heap(task.n_states),
    )
    result = np.array(policies, np.uint32)
    q = np.require(q, np.float64, ["C", "W"])
    _break_ties(task.first, task.stop, codes, q, result, workspace)
    return result


@kernel
def _break_ties(
    pair_start: IndexArray,
    pair_stop: IndexArray,
    codes: IndexArray,
    q: FloatArray,
    policies: IndexArray,
    workspace: _Workspace,
) -> None:
    for row in range(len(policies)):
        estimates = _Estimates(pair_start, pair_stop, codes[row], q[row], policies[row])
        has_ties = _mark_tied_pairs(estimates, workspace)
        may_overestimate = _may_overestimate(estimates)
        if not (has_ties or may_overestimate):
            continue
        _index_edges(estimates, workspace, only_candidates=True)
        if may_overestimate and _mark_overestimated_states(estimates, workspace):
            _index_edges(estimates, workspace, only_candidates=False)
            _reconnect_overestimated_states(estimates, workspace)
        if has_ties:
            _compute_distances(estimates, workspace)
            _select_nearest_pairs(estimates, workspace)


@inline
def _get_pairs(estimates: _Estimates, state: int) -> range:
    return range(np.int64(estimates.pair_start[state]), np.int64(estimates.pair_stop[state]))


@inline
def _get_next_state(estimates: _Estimates, pair: int, slot: int) -> int:
    """Negative if the slot holds no state."""
    return int(np.int64(estimates.codes[pair, slot]) - FIRST_STATE_CODE) >> 1


@inline
def _has_code(estimates: _Estimates, pair: int, code: int) -> bool:
    is_present = False
    for slot in range(SLOT_COUNT):
        is_present |= estimates.codes[pair, slot] == code
    return is_present


@inline
def _may_terminate(estimates: _Estimates, pair: int) -> bool:
    return _has_code(estimates, pair, TERMINATED) or _has_code(estimates, pair, OVERFLOWED)


@inline
def _always_continues_with_zero_reward(estimates: _Estimates, pair: int) -> bool:
    """Whether the pair has been tried, and has always continued with a reward of 0."""
    is_zero_reward = estimates.codes[pair, 0] != EMPTY
    for slot in range(SLOT_COUNT):
        code = estimates.codes[pair, slot]
        is_zero_reward &= code == EMPTY or (code >= FIRST_STATE_CODE and code % 2 == 0)
    return bool(is_zero_reward)


@inline
def _is_goal_pair(estimates: _Estimates, pair: int) -> bool:
    """Terminating with value 0 is no better than cycling, and may be a failure state."""
    return _has_code(estimates, pair, TERMINATED) and estimates.q[pair] != 0


@inline
def _may_overestimate(estimates: _Estimates) -> bool:
    """Whether the policy has a zero-reward pair with a positive estimate: a necessary test."""
    for pair in estimates.policy:  # not `any`, since Numba has no generator expressions
        if estimates.q[pair] > 0 and _always_continues_with_zero_reward(estimates, pair):
            return True
    return False


@inline
def _mark_tied_pairs(estimates: _Estimates, workspace: _Workspace) -> bool:
    """Make each tried pair that ties with the policy's a candidate. Return whether any differs."""
    largest_value = 0.0
    for pair in estimates.policy:
        largest_value = max(largest_value, abs(estimates.q[pair]))
    has_ties = False
    for state in range(len(estimates.policy)):
        value = estimates.q[estimates.policy[state]]
        threshold = value - _TIE_TOLERANCE * abs(value) - _ROUNDING_TOLERANCE * largest_value
        for pair in _get_pairs(estimates, state):
            is_tied = (estimates.q[pair] >= threshold) & (estimates.codes[pair, 0] != EMPTY)
            workspace.is_candidate[pair] = is_tied
            has_ties |= is_tied & (pair != estimates.policy[state])
    return has_ties


@inline
def _index_edges(estimates: _Estimates, workspace: _Workspace, only_candidates: bool) -> None:
    """Build the reverse graph: a linked list of the edges into each state."""
    workspace.first_edge[:] = _NONE
    for state in range(len(estimates.policy)):
        for pair in _get_pairs(estimates, state):
            if only_candidates and not workspace.is_candidate[pair]:
                continue
            workspace.pair_state[pair] = state
            for slot in range(SLOT_COUNT):
                next_state = _get_next_state(estimates, pair, slot)
                if next_state >= 0:
                    edge = pair * SLOT_COUNT + slot
                    workspace.next_edge[edge] = workspace.first_edge[next_state]
                    workspace.first_edge[next_state] = edge


@inline
def _mark_ancestors(estimates: _Estimates, workspace: _Workspace) -> None:
    """Extend `is_marked` to each state from which the policy can reach a marked one."""
    queue_length = 0
    for state in range(len(estimates.policy)):
        workspace.queue[queue_length] = state
        queue_length += workspace.is_marked[state]
    while queue_length:
        queue_length -= 1
        edge = workspace.first_edge[workspace.queue[queue_length]]
        while edge != _NONE:
            pair = edge // SLOT_COUNT
            source = workspace.pair_state[pair]
            if estimates.policy[source] == pair and not workspace.is_marked[source]:
                workspace.is_marked[source] = True
                workspace.queue[queue_length] = source
                queue_length += 1
            edge = workspace.next_edge[edge]


@inline
def _mark_overestimated_states(estimates: _Estimates, workspace: _Workspace) -> bool:
    """Find the states with a positive estimate from which the policy collects no reward, ever."""
    for state in range(len(estimates.policy)):
        workspace.is_marked[state] = not _always_continues_with_zero_reward(
            estimates, estimates.policy[state]
        )
    _mark_ancestors(estimates, workspace)
    has_overestimate = False
    for state in range(len(estimates.policy)):
        is_overestimated = (
            not workspace.is_marked[state] and estimates.q[estimates.policy[state]] > 0
        )
        workspace.is_overestimated[state] = is_overestimated
        has_overestimate |= is_overestimated
    return has_overestimate


@inline
def _reconnect_overestimated_states(estimates: _Estimates, workspace: _Workspace) -> None:
    """Connect the overestimated states to the others by Prim's algorithm, losing least value.

    Noise or an optimistic `initial_value` can rank a cycle strictly first. It returns 0, so any
    pair with a positive estimate is better.
    """
    for state in range(len(estimates.policy)):
        workspace.is_marked[state] = workspace.is_overestimated[state]
    _mark_ancestors(estimates, workspace)  # A state stays marked until it is connected.
    for state in range(len(estimates.policy)):
        if not workspace.is_marked[state]:
            workspace.best_pair[state] = estimates.policy[state]
            push_heap(workspace.heap, state, np.inf)
            continue
        workspace.best_pair[state] = _NONE
        for pair in _get_pairs(estimates, state):
            if _may_terminate(estimates, pair):
                _enqueue_exit_pair(estimates, workspace, pair)
    while not is_heap_empty(workspace.heap):
        connected = pop_heap(workspace.heap)
        workspace.is_marked[connected] = False
        estimates.policy[connected] = workspace.best_pair[connected]
        workspace.is_candidate[workspace.best_pair[connected]] = True
        edge = workspace.first_edge[connected]
        while edge != _NONE:
            _enqueue_exit_pair(estimates, workspace, edge // SLOT_COUNT)
            edge = workspace.next_edge[edge]


@inline
def _enqueue_exit_pair(estimates: _Estimates, workspace: _Workspace, pair: int) -> None:
    """Queue the state of `pair`, which leads to a connected state, at minus the value lost."""
    state = workspace.pair_state[pair]
    current_pair = estimates.policy[state]
    is_allowed = pair == current_pair or (
        workspace.is_overestimated[state] and estimates.q[pair] > 0
    )
    if not (workspace.is_marked[state] and is_allowed):
        return
    priority = np.inf if pair == current_pair else estimates.q[pair] - estimates.q[current_pair]
    if workspace.best_pair[state] == _NONE or priority > workspace.best_priority[state]:
        workspace.best_pair[state] = pair
        workspace.best_priority[state] = priority
        push_heap(workspace.heap, state, priority)


@inline
def _compute_distances(estimates: _Estimates, workspace: _Workspace) -> None:
    """Breadth-first search from the goal pairs through the candidates, best goal value first."""
    heap = workspace.heap
    distance = workspace.distance
    queue = workspace.queue
    for state in range(len(estimates.policy)):
        distance[state] = _UNREACHED
        for pair in _get_pairs(estimates, state):
            if workspace.is_candidate[pair] and _is_goal_pair(estimates, pair):
                push_heap(heap, state, estimates.q[pair])
    queue_head = 0
    queue_length = 0
    while not is_heap_empty(heap):
        goal_value = get_max_priority(heap)
        threshold = goal_value - _TIE_TOLERANCE * abs(goal_value)
        # Unlike `>=`, `not <` is true for a NaN threshold, so the loop always makes progress.
        while not is_heap_empty(heap) and not get_max_priority(heap) < threshold:
            source = pop_heap(heap)
            if distance[source] == _UNREACHED:
                distance[source] = queue_head + 1  # more than any distance to a better goal
                queue[queue_length] = source
                queue_length += 1
        while queue_head < queue_length:
            target = queue[queue_head]
            queue_head += 1
            edge = workspace.first_edge[target]
            while edge != _NONE:
                source = workspace.pair_state[edge // SLOT_COUNT]
                if workspace.is_candidate[edge // SLOT_COUNT] and distance[source] == _UNREACHED:
                    distance[source] = distance[target] + 1
                    queue[queue_length] = source
                    queue_length += 1
                edge = workspace.next_edge[edge]


@inline
def _select_nearest_pairs(estimates: _Estimates, workspace: _Workspace) -> None:
    """Among the candidates that can reduce the distance, take the lowest mean next distance."""
    for state in range(len(estimates.policy)):
        own_distance = workspace.distance[state]
        if own_distance == _UNREACHED:
            continue
        min_mean_distance = np.inf
        original_pair = estimates.policy[state]
        for pair in _get_pairs(estimates, state):
            if not workspace.is_candidate[pair]:
                continue
            is_nearer = _is_goal_pair(estimates, pair)
            distance_sum = 0.0
            outcome_count = 1 if is_nearer else 0
            for slot in range(SLOT_COUNT):
                next_state = _get_next_state(estimates, pair, slot)
                if next_state >= 0:
                    is_nearer |= workspace.distance[next_state] < own_distance
                    distance_sum += workspace.distance[next_state]
                    outcome_count += 1
            mean_distance = distance_sum / max(outcome_count, 1)
            is_better = mean_distance < min_mean_distance or (
                mean_distance == min_mean_distance and pair == original_pair
            )
            if is_nearer and is_better:
                min_mean_distance = mean_distance
                estimates.policy[state] = pair
