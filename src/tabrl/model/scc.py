"""Strongly connected components (Tarjan 1972), without recursion, for kernels to call.

SciPy's `connected_components` would need a copy of the allowed transitions on every call.
"""

from typing import NamedTuple

import numpy as np

from tabrl.model.dynamics import Dynamics
from tabrl.runtime.arrays import BoolArray, IndexArray, IntArray, to_index
from tabrl.runtime.jit import kernel

NO_COMPONENT = -1
_UNVISITED = 0
_ONE = np.uint64(1)  # Unsigned counters need no check for a negative index.


class SccWorkspace(NamedTuple):
    """The output of `find_sccs` (the first two fields) and its scratch arrays."""

    component: IntArray  # by state: the root of its component, or NO_COMPONENT if not visited
    order: IndexArray  # components in reverse topological order, each with its root last
    discovery_time: IndexArray  # by state, from 1
    lowlink: IndexArray  # by state on the path
    resume_pair: IndexArray  # by state on the path: where its search continues
    resume_entry: IndexArray
    path: IndexArray  # the call stack of the depth-first search
    stack: IndexArray  # visited states that have no component yet


def create_scc_workspace(state_count: int) -> SccWorkspace:
    return SccWorkspace(
        component=np.empty(state_count, np.int64),
        order=np.empty(state_count, np.uint32),
        discovery_time=np.empty(state_count, np.uint32),
        lowlink=np.empty(state_count, np.uint32),
        resume_pair=np.empty(state_count, np.uint32),
        resume_entry=np.empty(state_count, np.uint32),
        path=np.empty(state_count, np.uint32),
        stack=np.empty(state_count, np.uint32),
    )


@kernel
def find_sccs(
    dynamics: Dynamics,
    pair_start: IndexArray,
    pair_stop: IndexArray,
    is_allowed: BoolArray,
    source_states: IndexArray,
    workspace: SccWorkspace,
) -> int:
    """Find the components that `source_states` can reach, and return their total state count.

    The edges of a state are the entries of its allowed pairs in `pair_start[s]:pair_stop[s]`.
    """
    component = workspace.component
    discovery_time = workspace.discovery_time
    component[:] = NO_COMPONENT
    discovery_time[:] = _UNVISITED
    time = depth = stack_size = finished_count = np.uint64(0)
    for source_state in source_states:
        state = source_state
        while discovery_time[state] == _UNVISITED:
            time += _ONE
            discovery_time[state] = lowlink = time
            workspace.stack[stack_size] = state
            stack_size += _ONE
            pair = pair_start[state]
            entry = dynamics.row_start[pair]
            while True:
                if pair == pair_stop[state]:
                    # All edges are explored. If `state` is a root, pop its component.
                    while lowlink == discovery_time[state] and component[state] == NO_COMPONENT:
                        stack_size -= _ONE
                        member = workspace.stack[stack_size]
                        component[member] = state
                        workspace.order[finished_count] = member
                        finished_count += _ONE
                    if not depth:
                        break
                    depth -= _ONE  # Return to the parent.
                    state = workspace.path[depth]
                    pair = workspace.resume_pair[state]
                    entry = workspace.resume_entry[state]
                    lowlink = min(lowlink, workspace.lowlink[state])
                elif entry == dynamics.row_start[pair + 1] or not is_allowed[pair]:
                    pair = to_index(pair + 1)
                    entry = dynamics.row_start[pair]
                else:
                    next_state = dynamics.next_state[entry]
                    entry = to_index(entry + 1)
                    if discovery_time[next_state] == _UNVISITED:  # Descend.
                        workspace.resume_pair[state] = pair
                        workspace.resume_entry[state] = entry
                        workspace.lowlink[state] = lowlink
                        workspace.path[depth] = state
                        depth += _ONE
                        state = next_state
                        break
                    if component[next_state] == NO_COMPONENT:
                        lowlink = min(lowlink, discovery_time[next_state])
    return int(finished_count)
