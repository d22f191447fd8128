"""Graph searches, against SciPy and against enumeration of their definitions."""

import itertools

import numpy as np
import pytest
from scipy.sparse import csgraph

from tabrl.model.graph import (
    UNREACHABLE,
    TransitionGraph,
    build_predecessor_index,
    has_absorbing_state,
)
from tabrl.model.scc import NO_COMPONENT
from tests.planning.helpers import create_dynamics

STATE_COUNT = 5
ACTION_COUNT = 2
STATES = np.arange(STATE_COUNT)
POLICIES = [np.array(policy) for policy in itertools.product(range(2), repeat=STATE_COUNT)]


def generate_graphs():
    """Yield (S, A, S) transitions, their graph, and a random mask by state and action."""
    for seed in range(40):
        rng = np.random.default_rng(seed)
        transitions = np.zeros((STATE_COUNT, ACTION_COUNT, STATE_COUNT + 1))  # The last terminates.
        for row in transitions.reshape(-1, STATE_COUNT + 1):
            outcome_count = rng.integers(1, 3)
            row[rng.choice(STATE_COUNT + 1, outcome_count, replace=False)] = 1 / outcome_count
        transitions = transitions[:, :, :-1]
        is_allowed = rng.random((STATE_COUNT, ACTION_COUNT)) < 0.85
        yield transitions, TransitionGraph(create_dynamics(transitions)), is_allowed


def compute_reachability(adjacency):
    return np.linalg.matrix_power(np.eye(STATE_COUNT) + adjacency, STATE_COUNT) > 0


def compute_termination_probabilities(matrix):
    return 1 - np.linalg.matrix_power(matrix, 2**14).sum(axis=1)


def test_end_components_are_the_unions_of_overlapping_recurrent_classes():
    nonempty_count = 0
    for transitions, graph, is_allowed in generate_graphs():
        # A pair is in an end component if some deterministic policy takes it in a recurrent class.
        is_internal = np.zeros_like(is_allowed)
        for policy in POLICIES:
            matrix = transitions[STATES, policy]
            reaches = compute_reachability(matrix)
            can_continue = is_allowed[STATES, policy] & (matrix.sum(axis=1) == 1)
            is_internal[STATES, policy] |= (reaches.T & can_continue).all(axis=1, where=reaches)
        components = graph.find_end_components(is_allowed.ravel())
        assert components.is_internal.tolist() == is_internal.ravel().tolist()

        is_member = is_internal.any(axis=1)
        assert (components.component != NO_COMPONENT).tolist() == is_member.tolist()
        reaches = compute_reachability((transitions * is_internal[:, :, np.newaxis]).sum(axis=1))
        labels = components.component[is_member]
        assert np.array_equal(np.equal.outer(labels, labels), reaches[np.ix_(is_member, is_member)])
        assert components.component_count == len(set(labels))
        nonempty_count += is_member.any()
    assert nonempty_count > 15


def test_nonterminating_states_have_zero_termination_probability():
    for transitions, graph, _ in generate_graphs():
        for policy in POLICIES[::5]:
            policy_pairs = (ACTION_COUNT * STATES + policy).astype(np.uint32)
            expected = compute_termination_probabilities(transitions[STATES, policy]) < 1e-9
            assert graph.find_nonterminating_states(policy_pairs).tolist() == expected.tolist()


def test_almost_sure_pairs_lead_only_to_states_that_can_terminate_with_probability_one():
    for transitions, graph, _ in generate_graphs():
        probabilities = [
            compute_termination_probabilities(transitions[STATES, policy]) for policy in POLICIES
        ]
        is_winning = np.max(probabilities, axis=0) > 1 - 1e-9
        expected = is_winning[:, np.newaxis] & ~transitions[:, :, ~is_winning].any(axis=2)
        actual = graph.find_almost_sure_pairs(is_exit=np.zeros(expected.size, np.bool_))
        assert actual.tolist() == expected.ravel().tolist()


def test_distances_equal_shortest_paths_and_the_route_decreases_them():
    for transitions, graph, is_allowed in generate_graphs():
        is_goal = np.arange(is_allowed.size) == 0
        adjacency = (transitions * is_allowed[:, :, np.newaxis]).sum(axis=1)
        expected = csgraph.dijkstra(adjacency.T, indices=0, unweighted=True)
        distances = graph.compute_distances(is_goal, is_allowed.ravel())
        assert np.where(distances == UNREACHABLE, np.inf, distances).tolist() == expected.tolist()

        route = graph.find_pairs_toward_goal(is_goal, is_allowed.ravel())
        assert route[0] == 0
        assert (route == UNREACHABLE).tolist() == np.isinf(expected).tolist()
        for state in np.flatnonzero(np.isfinite(expected))[1:]:
            action = route[state] - ACTION_COUNT * state
            assert is_allowed[state, action]
            assert expected[transitions[state, action] > 0].min() == expected[state] - 1


def test_predecessor_index_lists_each_other_state_once():
    for transitions, graph, _ in generate_graphs():
        index = build_predecessor_index(graph.dynamics, graph.pair_state)
        adjacency = transitions.any(axis=1) & ~np.eye(STATE_COUNT, dtype=np.bool_)
        actual = [part.tolist() for part in np.split(index.predecessors, index.offsets[1:-1])]
        assert actual == [np.flatnonzero(column).tolist() for column in adjacency.T]


@pytest.mark.parametrize(("last_row", "expected"), [([0, 1], True), ([0.5, 0.5], False)])
def test_state_is_absorbing_only_if_every_action_stays(last_row, expected):
    transitions = np.array([[[0, 1], [1, 0]], [[0, 1], last_row]], float)
    assert has_absorbing_state(create_dynamics(transitions)) == expected
