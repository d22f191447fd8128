"""Strongly connected components, against SciPy."""

import numpy as np
import pytest
from scipy.sparse import csgraph

from tabrl.model.scc import NO_COMPONENT, create_scc_workspace, find_sccs
from tests.planning.helpers import create_dynamics, create_random_transitions

STATE_COUNT = 40


def search_components(transitions, is_allowed, source_states):
    dynamics = create_dynamics(transitions)
    workspace = create_scc_workspace(len(transitions))
    offsets = dynamics.pair_start
    sources = np.array(source_states, np.uint32)
    visited_count = find_sccs(
        dynamics, offsets[:-1], offsets[1:], is_allowed.ravel(), sources, workspace
    )
    return workspace.component, workspace.order[:visited_count]


def create_random_graph(seed):
    rng = np.random.default_rng(seed)
    transitions = create_random_transitions(rng, STATE_COUNT, 2, row_length=2)
    is_allowed = rng.random((STATE_COUNT, 2)) < 0.45
    adjacency = (transitions > 0).any(axis=1, where=is_allowed[:, :, np.newaxis])
    return transitions, is_allowed, adjacency


@pytest.mark.parametrize("seed", range(10))
def test_components_equal_those_of_scipy_in_reverse_topological_order(seed):
    transitions, is_allowed, adjacency = create_random_graph(seed)
    component, order = search_components(transitions, is_allowed, range(STATE_COUNT))
    _, expected = csgraph.connected_components(adjacency, connection="strong")
    assert np.array_equal(np.equal.outer(component, component), np.equal.outer(expected, expected))

    rank = np.argsort(order)
    root_rank = rank[component]
    assert (rank <= root_rank).all()
    assert (np.diff(root_rank[order]) >= 0).all()  # Each component is contiguous.
    states, next_states = np.nonzero(adjacency)
    assert (root_rank[next_states] <= root_rank[states]).all()


@pytest.mark.parametrize("seed", range(10))
def test_only_states_reachable_from_the_sources_are_visited(seed):
    transitions, is_allowed, adjacency = create_random_graph(seed)
    component, order = search_components(transitions, is_allowed, [0])
    expected = sorted(csgraph.breadth_first_order(adjacency, 0, return_predecessors=False))
    assert sorted(order) == np.flatnonzero(component != NO_COMPONENT).tolist() == expected
