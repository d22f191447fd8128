"""`MDP.from_outcomes` reads tuples, dicts and named tuples."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

import tabrl
from tabrl import MDP, InputError
from tests.model.helpers import (
    solve_values,
)


@pytest.mark.parametrize(
    ("outcome", "message"),
    [((0, "b", 0, 1, 1, "no"), "True or False"), ((0, "b", 0, 0, 5), "sum to 0")],
)
def test_invalid_flag_or_zero_probability_row_raises(outcome, message):
    with pytest.raises(InputError, match=message):
        MDP.from_outcomes([(0, "a", 0, 1), outcome])


def test_named_fields_are_read_by_name():
    row = {"reward": 5, "next_state": "end", "probability": 1, "action": "go", "state": "a"}
    for outcome in (row, namedtuple("Row", row)(**row)):
        assert solve_values(MDP.from_outcomes([outcome])) == pytest.approx([5, 0])
    misplaced = namedtuple("Row", "s a sp reward p")("a", "go", "end", 1, 0.5)
    for outcomes in ([misplaced], pd.DataFrame([row])):
        with pytest.raises(InputError, match="outcome"):
            MDP.from_outcomes(outcomes)


@pytest.mark.parametrize("next_states", [(0.5, "0"), ("0.50", -0.0), (np.float32(0.5), "-0.0")])
def test_next_state_matches_a_number_in_any_representation(next_states):
    rows = [(0, "go", next_states[0], 1, 1), (0.5, "go", next_states[1], 1, 1)]
    assert tabrl.solve(MDP.from_outcomes(rows), discount=0.9).values == pytest.approx([10, 10])
