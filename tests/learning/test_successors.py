"""The slots that record each pair's distinct outcomes."""

import numpy as np

from tabrl.agents.types import Step
from tabrl.learning.successors import EMPTY, OVERFLOWED, TERMINATED, SuccessorTable


def record_outcomes(*outcomes):
    """Each outcome is (next_state, reward, terminated). Return the slots of their pair."""
    table = SuccessorTable(pair_count=2)
    for next_state, reward, terminated in outcomes:
        table.record(Step(0, 1, reward, next_state, terminated, False))
    assert np.all(table.codes[0] == EMPTY)
    return table.codes[1].tolist()


def test_outcomes_differ_by_next_state_and_by_whether_they_pay():
    slots = record_outcomes((3, 0, False), (3, 5, False), (3, -1, False), (7, 0, True))
    assert slots == [10, 11, TERMINATED, EMPTY]


def test_an_overflow_keeps_the_termination():
    continuing = [(state, 0, False) for state in range(4)]
    expected = [TERMINATED, 6, 8, OVERFLOWED]
    assert record_outcomes(*continuing, (9, 0, True)) == expected
    assert record_outcomes(*continuing[:3], (9, 0, True), continuing[3]) == expected
