"""A user-defined agent may not draw from a generator that the seed does not control."""

import numpy as np
import pytest

import tabrl
from tabrl import InputError
from tests.learning.helpers import GRID, CustomQLearning


class UsesGlobalGenerator(CustomQLearning):
    def act(self, state, rng):
        return self.task.pairs(state)[np.random.randint(4)]  # noqa: NPY002


def test_a_global_generator_in_compiled_code_is_rejected():
    message = r"UsesGlobalGenerator\.act uses a generator that the seed does not control"
    with pytest.raises(InputError, match=message) as raised:
        tabrl.learn(GRID, UsesGlobalGenerator(), steps=100)
    assert len(str(raised.value)) < 500
