"""A mistake in a user-defined agent is reported in terms of the user's code."""

import pytest

import tabrl
from tabrl import InputError
from tests.learning.helpers import GRID, CustomQLearning


class AssignsAttribute(CustomQLearning):
    def observe(self, step, rng):
        self.q = self.q


class MisspellsField(CustomQLearning):
    def observe(self, step, rng):
        self.q[0] = step.rewrd


class IndexesOutOfBounds(CustomQLearning):
    def observe(self, step, rng):
        self.q[step.pair + 10**6] = 1


class ReturnsNone(CustomQLearning):
    def act(self, state, rng):
        self.task.pairs(state)[0]


class ReturnsPairOfAnotherState(CustomQLearning):
    def act(self, state, rng):
        return 0


@pytest.mark.parametrize(
    ("agent_class", "message"),
    [
        (
            AssignsAttribute,
            r"AssignsAttribute.observe, at line \d+.*\n +self.q = self.q\n"
            r".*cannot assign an attribute",
        ),
        (MisspellsField, r"(?s)MisspellsField.observe.*Unknown attribute 'rewrd'"),
        (IndexesOutOfBounds, "IndexesOutOfBounds used an index out of range"),
        (ReturnsNone, "must return one of"),
        (ReturnsPairOfAnotherState, "must return one of"),
    ],
)
def test_the_error_is_short_and_names_the_mistake(agent_class, message):
    with pytest.raises(InputError, match=message) as raised:
        tabrl.learn(GRID, agent_class(), steps=100)
    assert len(str(raised.value)) < 500
