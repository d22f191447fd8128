"""Recorded steps are validated before any of them reaches a kernel."""

import numpy as np
import pytest

import tabrl
from tabrl import MDP, InputError
from tabrl.learning.drivers.replay import RecordedSteps

MODEL = MDP.from_outcomes([("s", "a", "t", 1, 0), ("t", "a", "end", 1, 8)], discount=0.5)
VALID_STEPS = RecordedSteps(
    state=[1, 0],
    pair=[1, 0],
    reward=[8, 0],
    next_state=[2, 1],
    terminated=[True, False],
    truncated=[False, False],
)


def test_steps_are_applied_in_order():
    learner = tabrl.Learner(MODEL, "q-learning(1)")
    learner.replay(VALID_STEPS)
    assert learner.values.tolist() == [4, 8, 0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"state": [1, 3]}, "a state or pair"),
        ({"next_state": [2, 3]}, "a state or pair"),
        ({"pair": [0, 0]}, "a state or pair"),
        ({"pair": [1, 1]}, "a state or pair"),
        ({"reward": [8]}, "differ in length"),
        ({"reward": [8, np.nan]}, "finite number.*not nan"),
    ],
)
def test_invalid_steps_leave_the_agent_unchanged(columns, message):
    learner = tabrl.Learner(MODEL, "q-learning(1)")
    with pytest.raises(InputError, match=message):
        learner.replay(VALID_STEPS._replace(**columns))
    assert learner.steps == 0
