"""The mapping between pairs and (state, action), for models, logs and masked environments."""

import numpy as np
import pytest

from tabrl.model.state_action_index import NO_ACTION, NO_PAIR, StateActionIndex


@pytest.fixture
def model_index():
    """State 0 has the actions 0 and 2, state 1 is terminal, and state 2 has action 1."""
    return StateActionIndex.from_sorted_pairs(
        np.array([0, 0, 1, 2]), np.array([0, 2, NO_ACTION, 1]), action_count=3
    )


def test_pairs_map_to_their_states_and_actions(model_index):
    assert (model_index.state_count, model_index.pair_count) == (3, 4)
    assert model_index.pair_state.tolist() == [0, 0, 1, 2]
    assert model_index.get_actions(np.array([[1, 2], [3, 0]])).tolist() == [[2, -1], [1, 0]]
    assert model_index.is_terminal.tolist() == [False, True, False]
    assert list(map(model_index.list_actions, range(3))) == [[0, 2], [], [1]]
    assert model_index.sum_by_state(np.array([1.0, 2, 4, 8])).tolist() == [3, 4, 8]


def test_scalar_and_vector_lookups_find_the_same_pairs(model_index):
    expected = [[0, NO_PAIR, 1], [NO_PAIR] * 3, [NO_PAIR, 3, NO_PAIR]]
    assert model_index.find_pairs(*np.indices((3, 3))).tolist() == expected
    for state, action in np.ndindex(3, 3):
        assert model_index.find_pair(state, action) == expected[state][action]


def test_tables_round_trip_with_fill_values(model_index):
    table = model_index.to_table(np.array([1.0, 2, 3, 4]))
    expected = [[1, np.nan, 2], [np.nan] * 3, [np.nan, 4, np.nan]]
    np.testing.assert_array_equal(table, expected)
    assert model_index.to_table(np.arange(4), fill_value=-1).dtype == np.int64


def test_unlogged_actions_find_the_placeholder_of_their_state():
    index = StateActionIndex.from_sorted_pairs(
        np.array([0, 0, 1, 2, 2]), np.array([1, NO_ACTION, NO_ACTION, 0, NO_ACTION]), action_count=2
    )
    pairs = index.find_pairs_or_placeholders([0, 0, 0, 1, 2, 2], [1, 0, NO_ACTION, 1, 0, 2])
    assert pairs.tolist() == [0, 1, 1, 2, 3, 4]
    assert index.is_terminal.tolist() == [False, True, False]


def test_lookups_follow_a_mask_that_is_applied_in_place():
    index = StateActionIndex.create_dense(2, 3, maskable=True)
    assert index.find_pairs([0, 0, 1], [0, 2, 1]).tolist() == [0, 2, 4]
    index.pair_action[0] = 2
    index.pair_stop[0] = 1
    assert index.find_pairs([0, 0, 0, 1], [0, 1, 2, 1]).tolist() == [NO_PAIR, NO_PAIR, 0, 4]
    assert [index.find_pair(0, action) for action in range(3)] == [NO_PAIR, NO_PAIR, 0]
    assert index.to_table(np.arange(1, 7), fill_value=0).tolist() == [[0, 0, 1], [4, 5, 6]]
    assert not index.has_same_pairs(StateActionIndex.create_dense(2, 3))


def test_from_offsets_numbers_the_actions_within_each_state():
    index = StateActionIndex.from_offsets(np.array([0, 2, 3, 6], np.uint32))
    assert index.pair_action.tolist() == [0, 1, 0, 0, 1, 2]
    assert index.action_count == 3


def test_lookup_does_not_overflow_32_bits():
    states = np.arange(100_000, dtype=np.uint32)
    index = StateActionIndex.from_sorted_pairs(states, states, action_count=100_000)
    assert (index.find_pairs(states, states) == states).all()
