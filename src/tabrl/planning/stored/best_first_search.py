"""Order the states by decreasing estimated value, as Dijkstra's algorithm does."""

from typing import NamedTuple

import numpy as np

from tabrl.model.dynamics import Dynamics, get_pair_range, prefetch_pair
from tabrl.model.graph import PredecessorIndex, get_predecessor_range, is_absorbing
from tabrl.planning.stored.gauss_seidel import solve_state_value
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray
from tabrl.runtime.heap import (
    Heap,
    create_heap,
    get_max_priority,
    is_heap_empty,
    pop_heap,
    push_heap,
)
from tabrl.runtime.intrinsics import prefetch
from tabrl.runtime.jit import inline, kernel

_MIN_VALUE = -1e300  # Replaces -∞, whose product with 0 is NaN.


class BestFirstSearch(NamedTuple):
    """The result of the search. All arrays but `order` are by state."""

    order: IndexArray
    values: FloatArray  # estimated from the states that come earlier in `order`
    is_known: FloatArray  # 1.0 once the state is in `order`
    is_local_maximum: BoolArray  # It cannot terminate, and precedes all of its other next states.
    first_entry: IndexArray  # for prefetching


def run_best_first_search(
    dynamics: Dynamics, rewards: FloatArray, discount: float, index: PredecessorIndex
) -> BestFirstSearch:
    """`index` lists the predecessor states of each state."""
    state_count = dynamics.state_count
    search = BestFirstSearch(
        order=np.empty(state_count, np.uint32),
        values=np.zeros(state_count),
        is_known=np.zeros(state_count),
        is_local_maximum=np.ones(state_count, np.bool_),
        first_entry=dynamics.row_start[dynamics.pair_start],
    )
    heap = create_heap(state_count)
    absorbing_count = _initialize_search(dynamics, rewards, discount, index, search, heap)
    _expand_states(dynamics, rewards, discount, index, absorbing_count, search, heap)
    return search


@kernel
def _initialize_search(
    dynamics: Dynamics,
    rewards: FloatArray,
    discount: float,
    index: PredecessorIndex,
    search: BestFirstSearch,
    heap: Heap,
) -> int:
    """Order the absorbing states, whose values are exact, and return their count.

    Then estimate the other states, and queue those whose estimate is above the minimum.
    """
    values = search.values
    is_known = search.is_known
    absorbing_count = 0
    for state in range(len(values)):
        if is_absorbing(dynamics, state):
            values[state] = solve_state_value(dynamics, rewards, discount, values, is_known, state)
            is_known[state] = 1
            search.is_local_maximum[state] = False
            search.order[absorbing_count] = state
            absorbing_count += 1
            for edge in get_predecessor_range(index, state):
                search.is_local_maximum[index.predecessors[edge]] = False

    min_estimate = np.inf
    for state in range(len(values)):
        for pair in get_pair_range(dynamics, state):
            search.is_local_maximum[state] &= dynamics.termination_probability[pair] == 0
        if not is_known[state]:
            estimate = solve_state_value(dynamics, rewards, discount, values, is_known, state)
            values[state] = max(estimate, _MIN_VALUE)
            min_estimate = min(min_estimate, values[state])
    for state in range(len(values)):
        if values[state] > min_estimate and not is_known[state]:
            push_heap(heap, state, values[state])
    return absorbing_count


@kernel
def _expand_states(
    dynamics: Dynamics,
    rewards: FloatArray,
    discount: float,
    index: PredecessorIndex,
    ordered_count: int,
    search: BestFirstSearch,
    heap: Heap,
) -> None:
    """Repeatedly order the state with the highest estimate, and re-estimate its predecessors."""
    values = search.values
    is_known = search.is_known
    restart_state = 0
    for rank in range(ordered_count, len(values)):
        while is_heap_empty(heap):  # No remaining state can reach an ordered one.
            if not is_known[restart_state]:
                push_heap(heap, restart_state, values[restart_state])
            restart_state += 1
        value = get_max_priority(heap)
        state = search.order[rank] = pop_heap(heap)
        values[state] = value
        is_known[state] = 1
        for edge in get_predecessor_range(index, state):
            predecessor = index.predecessors[edge]
            if not is_known[predecessor]:
                if search.is_local_maximum[predecessor]:  # This is its first estimate.
                    _prefetch_predecessors(
                        dynamics, rewards, search.first_entry, index, predecessor
                    )
                search.is_local_maximum[predecessor] = False
                estimate = solve_state_value(
                    dynamics, rewards, discount, values, is_known, predecessor
                )
                push_heap(heap, predecessor, estimate)


@inline
def _prefetch_predecessors(
    dynamics: Dynamics,
    rewards: FloatArray,
    first_entry: IndexArray,
    index: PredecessorIndex,
    state: int,
) -> None:
    """The search reads memory in random order, so cache misses would dominate its time."""
    for edge in get_predecessor_range(index, state):
        predecessor = index.predecessors[edge]
        prefetch(index.predecessors, index.offsets[predecessor])
        prefetch(rewards, dynamics.pair_start[predecessor])
        prefetch_pair(dynamics, dynamics.pair_start[predecessor], first_entry[predecessor])
