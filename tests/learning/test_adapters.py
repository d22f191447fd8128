"""Action masks restrict a live env's pairs, once per state."""

import pytest
from gymnasium import spaces

from tabrl import InputError
from tabrl.learning.adapters import EnvAdapter
from tabrl.learning.observation_encoding import ObservationEncoder
from tabrl.model.labels import Labels


def create_adapter(use_masks=True):
    """Two states, and the actions 5, 6 and 7."""
    encoder = ObservationEncoder(spaces.Discrete(2), None)
    return EnvAdapter(encoder, Labels("action", range(5, 8)), use_masks)


def test_a_mask_moves_the_allowed_actions_to_the_first_pairs():
    adapter = create_adapter()
    adapter.encode_state(1, {"action_mask": [1, 0, 1]})
    assert [adapter.find_pair(1, action) for action in (5, 7)] == [3, 4]
    assert [adapter.decode_action(pair) for pair in (3, 4)] == [5, 7]
    assert adapter.pair_index.list_actions(0) == [0, 1, 2]
    with pytest.raises(InputError, match="State 1 does not have the action 6"):
        adapter.find_pair(1, 6)


def test_masks_are_ignored_without_use_masks():
    adapter = create_adapter(use_masks=False)
    adapter.encode_state(1, {"action_mask": [1, 0, 1]})
    assert adapter.pair_index.list_actions(1) == [0, 1, 2]


@pytest.mark.parametrize("first_info", [{"action_mask": [0, 1, 1]}, {}])
def test_a_states_mask_cannot_change(first_info):
    adapter = create_adapter()
    adapter.encode_state(1, first_info)
    with pytest.raises(InputError, match="State 1 was observed with two different action masks"):
        adapter.encode_state(1, {"action_mask": [1, 0, 1]})


@pytest.mark.parametrize("mask", [[0, 0, 0], [1, 1], [1, 2, 0], 1])
def test_a_malformed_mask_is_rejected(mask):
    with pytest.raises(InputError, match="0 or 1 for each of the 3 actions"):
        create_adapter().encode_state(0, {"action_mask": mask})
