"""The sampler returns the model's outcomes, with terminal rewards kept separate."""

import numpy as np
import pytest

from tabrl import InputError
from tabrl.model.sampling import create_sampler, sample_start_state, sample_step
from tests.model.helpers import create_machine_model


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (0, {(0, 4, 0, False), (1, 0, 0, False)}),
        (1, {(2, 8, 10, True)}),
        (2, {(0, -2, 0, False), (1, -6, 0, True)}),
    ],
)
def test_steps_are_the_outcomes_of_the_pair(pair, expected):
    sampler = create_sampler(create_machine_model(state_rewards={"sold": 10}))
    rng = np.ones(1, np.uint64)
    assert {sample_step(sampler, pair, rng) for _ in range(100)} == expected


def test_episodes_never_start_in_a_terminal_state():
    sampler = create_sampler(create_machine_model(start={"worn": 0.1, "sold": 0.9}))
    rng = np.ones(1, np.uint64)
    assert {sample_start_state(sampler, rng) for _ in range(100)} == {1}
    with pytest.raises(InputError, match="all start states are terminal"):
        create_sampler(create_machine_model(start="sold"))
