"""A table `P` is read with or without its environment."""

import gymnasium
import pytest

from tabrl import MDP, InputError
from tests.model.builders.table_envs import LAKE_VALUES, compute_start_value, create_lake_table


def test_key_order_of_the_table_does_not_matter():
    env = gymnasium.make("FrozenLake-v1")
    table = env.unwrapped.P
    env.unwrapped.P = {state: dict(reversed(table[state].items())) for state in reversed(table)}
    assert compute_start_value(env) == pytest.approx(LAKE_VALUES[0], abs=1e-5)
    assert list(MDP.from_gymnasium(env).states) == list(range(16))


@pytest.mark.parametrize(
    "convert",
    [
        dict,
        lambda table: dict(reversed(table.items())),
        lambda table: [list(rows.values()) for rows in table.values()],
        lambda table: {state: table[state] for state in table if state not in (5, 7, 11, 12, 15)},
    ],
)
def test_bare_table_is_read(convert):
    value = compute_start_value(convert(create_lake_table()), start=14)
    assert value == pytest.approx(LAKE_VALUES[14], abs=1e-5)


def test_malformed_bare_table_raises():
    with pytest.raises(InputError, match="must be a list of"):
        MDP.from_gymnasium({0: {0: [(1.0, 0)]}})
