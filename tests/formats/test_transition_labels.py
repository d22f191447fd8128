"""Check the labels of a transition table."""

import pytest

import tabrl
from tabrl import InputError
from tabrl.formats.transitions import create_transition_frame
from tests.formats.samples import HEADER


def test_misspelled_next_state_is_an_error_unless_declared(load_content):
    with pytest.raises(InputError, match=r"row 2: the state 'Low' has no rows.*'low'"):
        load_content(HEADER + "low,x,Low,1,1\n")
    mdp = load_content(HEADER + "low,x,Low,1,1\nLow,,,,0\n")
    assert tabrl.load(create_transition_frame(mdp)).terminal.tolist() == [False, True]
