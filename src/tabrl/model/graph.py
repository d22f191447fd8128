"""Reachability and end components: properties that depend only on which transitions exist."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tabrl.model.dynamics import EPISODE_END, Dynamics, get_entry_range, get_pair_range
from tabrl.model.scc import NO_COMPONENT, create_scc_workspace, find_sccs
from tabrl.runtime.arrays import BoolArray, IndexArray, IntArray, compute_offsets
from tabrl.runtime.jit import inline, kernel

# Sentinels, both the largest uint32.
UNREACHABLE = EPISODE_END  # in place of a distance, or of the pair of a route
_NO_PREDECESSOR = EPISODE_END


class PredecessorIndex(NamedTuple):
    """For each state, the pairs (or states) with a transition to it. Self-loops are omitted."""

    offsets: IndexArray  # state s has predecessors[offsets[s]:offsets[s + 1]]
    predecessors: IndexArray


class EndComponents(NamedTuple):
    """Disjoint sets of states, in each of which a policy can stay forever."""

    component: IntArray  # by state: 0, 1, ... or NO_COMPONENT
    is_internal: BoolArray  # by pair: whether it always stays in its state's component

    @property
    def component_count(self) -> int:
        return int(self.component.max()) + 1


class TransitionGraph:
    """The graph of possible transitions. It caches the indexes that its searches share.

    Arguments named `is_goal`, `is_allowed` and `is_exit` are masks by pair.
    """

    def __init__(self, compact: Dynamics) -> None:
        self.compact = compact

    @cached_property
    def dynamics(self) -> Dynamics:
        """The dynamics with an explicit next state for every entry."""
        return self.compact.with_next_states()

    @cached_property
    def pair_state(self) -> IndexArray:
        """The state of each pair."""
        return self.compact.pair_state

    @cached_property
    def is_terminating(self) -> BoolArray:
        """By pair: whether the episode terminates with positive probability."""
        return self.compact.termination_probability > 0

    def find_states_with_pairs(self, pair_mask: BoolArray) -> BoolArray:
        """By state: whether it has a pair in `pair_mask`."""
        state_mask = np.zeros(self.compact.state_count, np.bool_)
        state_mask[self.pair_state[pair_mask]] = True
        return state_mask

    def compute_distances(self, is_goal: BoolArray, is_allowed: BoolArray) -> IndexArray:
        """The fewest allowed transitions to a state with a goal pair, or UNREACHABLE."""
        distances = np.where(self.find_states_with_pairs(is_goal), np.uint32(0), UNREACHABLE)
        queue = np.empty(len(distances), np.uint32)
        _search_backward(self._predecessor_pairs, self.pair_state, is_allowed, distances, queue)
        return distances

    def find_states_reaching(self, is_goal: BoolArray) -> BoolArray:
        """By state: whether some policy reaches a goal pair with positive probability."""
        distances = self.compute_distances(is_goal, is_allowed=np.ones_like(is_goal))
        can_reach: BoolArray = distances != UNREACHABLE
        return can_reach

    def find_nonterminating_states(self, policy_pairs: IndexArray) -> BoolArray:
        """By state: whether the policy terminates with probability 0."""
        if (
            not self._may_have_cycle
            and (self._can_leave_state[policy_pairs] | self.is_terminating[policy_pairs]).all()
        ):
            return np.zeros(len(policy_pairs), np.bool_)
        is_chosen = np.zeros(self.compact.pair_count, np.bool_)
        is_chosen[policy_pairs] = True
        distances = self.compute_distances(is_chosen & self.is_terminating, is_allowed=is_chosen)
        is_nonterminating: BoolArray = distances == UNREACHABLE
        return is_nonterminating

    def find_pairs_toward_goal(self, is_goal: BoolArray, is_allowed: BoolArray) -> IndexArray:
        """By state: a goal pair, an allowed pair that can get closer to one, or UNREACHABLE."""
        route = np.full(self.compact.state_count, UNREACHABLE)
        distances = self.compute_distances(is_goal, is_allowed)
        _select_approaching_pairs(self.dynamics, is_goal, is_allowed, distances, route)
        return route

    def find_almost_sure_pairs(self, is_exit: BoolArray) -> BoolArray:
        """By pair: whether some policy then terminates or takes an exit with probability 1."""
        is_allowed = np.ones(self.compact.pair_count, np.bool_)
        is_goal = is_exit | self.is_terminating
        while True:
            distances = self.compute_distances(is_goal & is_allowed, is_allowed)
            is_losing = (distances == UNREACHABLE)[self.pair_state]
            if not (is_allowed & is_losing).any():
                return is_allowed
            is_allowed &= ~is_losing
            self._remove_pairs_into_sinks(is_allowed, is_goal)

    def find_end_components(self, is_allowed: BoolArray) -> EndComponents:
        """The maximal end components of the allowed pairs.

        Repeat until nothing changes: find the strongly connected components, and remove the
        pairs that can leave theirs.
        """
        is_internal = is_allowed & ~self.is_terminating
        component = np.full(self.compact.state_count, NO_COMPONENT)
        if np.count_nonzero(is_internal) > len(component):  # This often leaves little to search.
            self._remove_pairs_into_sinks(is_internal)
        has_changed = bool(is_internal.any())
        while has_changed:
            component = self._find_strong_components(is_internal)
            has_changed = _remove_crossing_pairs(self.dynamics, component, is_internal)
            if has_changed and is_internal.any():
                self._remove_pairs_into_sinks(is_internal)
        is_member = self.find_states_with_pairs(is_internal)
        component[is_member] = np.unique(component[is_member], return_inverse=True)[1]
        component[~is_member] = NO_COMPONENT
        return EndComponents(component, is_internal)

    def partition_states(self, component: IntArray, is_allowed: BoolArray) -> EndComponents:
        """Treat any partition as end components, with the allowed pairs that stay in a block."""
        is_internal = is_allowed & ~self.is_terminating
        _remove_crossing_pairs(self.dynamics, component, is_internal)
        return EndComponents(component, is_internal)

    @cached_property
    def _predecessor_pairs(self) -> PredecessorIndex:
        pairs = np.arange(self.compact.pair_count, dtype=np.uint32)
        return build_predecessor_index(self.dynamics, pairs)

    @cached_property
    def _can_leave_state(self) -> BoolArray:
        """By pair: whether it has a transition to another state."""
        can_leave = np.zeros(self.compact.pair_count, np.bool_)
        _set_true(can_leave, self._predecessor_pairs.predecessors)
        return can_leave

    @cached_property
    def _may_have_cycle(self) -> bool:
        """False if no policy can cycle through two or more states forever."""
        is_allowed = ~self.is_terminating
        self._remove_pairs_into_sinks(is_allowed)
        return bool((is_allowed & self._can_leave_state).any())

    def _remove_pairs_into_sinks(
        self, is_allowed: BoolArray, is_goal: BoolArray | None = None
    ) -> None:
        """Clear `is_allowed` for each pair with a transition into a sink, until none is left.

        A sink is a state with no allowed pair that is a goal or can leave the state.
        """
        is_outgoing = self._can_leave_state if is_goal is None else is_goal | self._can_leave_state
        outgoing_counts = np.bincount(
            self.pair_state[is_allowed & is_outgoing], minlength=self.compact.state_count
        )
        stack = np.empty(len(outgoing_counts), np.uint32)
        _propagate_sinks(
            self._predecessor_pairs, self.pair_state, is_allowed, outgoing_counts, stack
        )

    def _find_strong_components(self, is_allowed: BoolArray) -> IntArray:
        offsets = self.compact.pair_start
        workspace = create_scc_workspace(self.compact.state_count)
        all_states = np.arange(self.compact.state_count, dtype=np.uint32)
        find_sccs(self.dynamics, offsets[:-1], offsets[1:], is_allowed, all_states, workspace)
        return workspace.component


def build_predecessor_index(dynamics: Dynamics, pair_key: IndexArray) -> PredecessorIndex:
    """List `pair_key[pair]` once for each next state of each pair.

    Pass the pair indices to index predecessor pairs, or their states for predecessor states.
    """
    counts = np.zeros(dynamics.state_count, np.uint32)
    last_key = np.full(dynamics.state_count, _NO_PREDECESSOR)
    _scatter_predecessors(dynamics, pair_key, last_key, counts, np.empty(0, np.uint32))

    offsets = compute_offsets(counts)
    predecessors = np.empty(offsets[-1], np.uint32)
    last_key.fill(_NO_PREDECESSOR)
    _scatter_predecessors(dynamics, pair_key, last_key, offsets[:-1].copy(), predecessors)
    return PredecessorIndex(offsets, predecessors)


@inline
def get_predecessor_range(index: PredecessorIndex, state: int) -> range:
    return range(index.offsets[state], index.offsets[state + 1])


@inline
def is_absorbing(dynamics: Dynamics, state: int) -> bool:
    """Whether no pair of `state` has a transition to another state."""
    entry = dynamics.row_start[dynamics.pair_start[state]]
    stop_entry = dynamics.row_start[dynamics.pair_start[state + 1]]
    while entry < stop_entry and dynamics.next_state[entry] == state:
        entry += 1
    return bool(entry == stop_entry)


@kernel
def has_absorbing_state(dynamics: Dynamics) -> bool:
    for state in range(len(dynamics.pair_start) - 1):  # noqa: SIM110 (Numba has no generators)
        if is_absorbing(dynamics, state):
            return True
    return False


@kernel
def _scatter_predecessors(
    dynamics: Dynamics,
    pair_key: IndexArray,
    last_key: IndexArray,
    cursors: IndexArray,
    predecessors: IndexArray,
) -> None:
    """One pass of a counting sort. If `predecessors` is empty, only advance `cursors`."""
    for state in range(len(cursors)):
        for pair in get_pair_range(dynamics, state):
            for entry in get_entry_range(dynamics, pair):
                next_state = dynamics.next_state[entry]
                if next_state != state and last_key[next_state] != pair_key[pair]:
                    last_key[next_state] = pair_key[pair]
                    if len(predecessors):
                        predecessors[cursors[next_state]] = pair_key[pair]
                    cursors[next_state] += 1


@kernel
def _set_true(mask: BoolArray, indices: IndexArray) -> None:
    """`mask[indices] = True`. NumPy would copy `indices` to int64, doubling a model's memory."""
    for index in indices:
        mask[index] = True


@kernel
def _search_backward(
    index: PredecessorIndex,
    pair_state: IndexArray,
    is_allowed: BoolArray,
    distances: IndexArray,
    queue: IndexArray,
) -> None:
    """Breadth-first search over predecessors, from the states whose distance is 0."""
    tail = 0
    for state in range(len(distances)):
        queue[tail] = state
        tail += distances[state] == 0
    head = 0
    while head < tail:
        next_state = queue[head]
        head += 1
        for edge in get_predecessor_range(index, next_state):
            pair = index.predecessors[edge]
            if is_allowed[pair] and distances[pair_state[pair]] == UNREACHABLE:
                distances[pair_state[pair]] = distances[next_state] + 1
                queue[tail] = pair_state[pair]
                tail += 1


@kernel
def _select_approaching_pairs(
    dynamics: Dynamics,
    is_goal: BoolArray,
    is_allowed: BoolArray,
    distances: IndexArray,
    route: IndexArray,
) -> None:
    """Of the pairs that can reduce the distance, select the least expected next distance.

    Any of them reaches a goal, but an arbitrary one may take exponentially many steps.
    """
    for state in range(len(route)):
        min_expected_distance = np.inf
        for pair in get_pair_range(dynamics, state):
            is_approaching = is_goal[pair]
            expected_distance = 0.0
            for entry in get_entry_range(dynamics, pair):
                next_distance = distances[dynamics.next_state[entry]]
                is_approaching |= is_allowed[pair] and next_distance < distances[state]
                expected_distance += dynamics.probability[entry] * (next_distance + 1.0)
            if is_approaching and expected_distance < min_expected_distance:
                min_expected_distance = expected_distance
                route[state] = pair


@kernel
def _propagate_sinks(
    index: PredecessorIndex,
    pair_state: IndexArray,
    is_allowed: BoolArray,
    outgoing_counts: IntArray,
    stack: IndexArray,
) -> None:
    stack_size = 0
    for state in range(len(outgoing_counts)):
        stack[stack_size] = state
        stack_size += outgoing_counts[state] == 0
    while stack_size:
        stack_size -= 1
        for edge in get_predecessor_range(index, stack[stack_size]):
            pair = index.predecessors[edge]
            if is_allowed[pair]:
                is_allowed[pair] = False
                outgoing_counts[pair_state[pair]] -= 1
                if outgoing_counts[pair_state[pair]] == 0:
                    stack[stack_size] = pair_state[pair]
                    stack_size += 1


@kernel
def _remove_crossing_pairs(dynamics: Dynamics, component: IntArray, is_allowed: BoolArray) -> bool:
    """Clear `is_allowed` for each pair that can leave its component. Return whether any did."""
    has_changed = False
    for state in range(len(component)):
        for pair in get_pair_range(dynamics, state):
            for entry in get_entry_range(dynamics, pair):
                if not is_allowed[pair]:
                    break
                if component[dynamics.next_state[entry]] != component[state]:
                    is_allowed[pair] = False
                    has_changed = True
    return has_changed
