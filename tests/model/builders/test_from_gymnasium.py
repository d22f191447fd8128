"""`MDP.from_gymnasium` applies wrappers, and rejects those that it cannot apply."""

import gymnasium
import pytest
from gymnasium import wrappers

import tabrl
from tabrl import MDP, InputError
from tests.model.builders.table_envs import (
    LAKE_VALUES,
    TableEnv,
    compute_start_value,
    create_lake,
    create_lake_table,
)


def test_transform_wrappers_are_applied():
    env = wrappers.TransformReward(gymnasium.make("FrozenLake-v1"), lambda reward: 10 * reward)
    env = wrappers.TransformAction(env, lambda action: 3 - action, env.action_space)
    env = wrappers.TransformObservation(env, lambda state: divmod(state, 4), None)
    solution = tabrl.solve(MDP.from_gymnasium(wrappers.RecordEpisodeStatistics(env)), discount=0.99)
    assert solution.value((0, 0)) == pytest.approx(5.42026, abs=1e-5)
    assert solution.action((0, 0)) == 3


@pytest.mark.parametrize(
    ("create_env", "reason"),
    [
        (lambda: gymnasium.make("Blackjack-v1"), "does not publish"),
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle"),
        (lambda: wrappers.StickyAction(gymnasium.make("Taxi-v4"), 0.2), "StickyAction"),
        (lambda: wrappers.NormalizeReward(gymnasium.make("Taxi-v4")), "NormalizeReward"),
        (
            lambda: wrappers.TransformObservation(gymnasium.make("Taxi-v4"), bool, None),
            "look alike",
        ),
    ],
)
def test_unsupported_env_or_wrapper_raises(create_env, reason):
    with pytest.raises(InputError, match=reason):
        MDP.from_gymnasium(create_env())


def test_table_on_a_wrapper_is_read():
    class Mirrored(gymnasium.Wrapper):
        def __init__(self, env):
            super().__init__(env)
            table = create_lake_table()
            self.P = {
                state: {3 - action: row for action, row in table[state].items()} for state in table
            }

        def step(self, action):
            return self.env.step(3 - action)

    class Scaled(gymnasium.RewardWrapper):
        def __init__(self, env):
            super().__init__(env)
            self.P = env.unwrapped.P  # forwarded, without the scale

        def reward(self, reward):
            return 10 * reward

    solution = tabrl.solve(MDP.from_gymnasium(Mirrored(create_lake())), discount=0.9)
    assert (solution.start_value, solution.action(0)) == (pytest.approx(0.068891, abs=1e-5), 3)
    assert compute_start_value(Scaled(create_lake())) == pytest.approx(0.68891, abs=1e-4)


def test_env_that_observes_coordinates_is_checked_by_its_state():
    class Coordinates(TableEnv):
        def reset(self, **options):
            return divmod(super().reset(**options)[0], 4), {}

        def step(self, action):
            state, *rest = super().step(action)
            return divmod(state, 4), *rest

    value = compute_start_value(Coordinates(create_lake_table()))
    assert value == pytest.approx(LAKE_VALUES[0], abs=1e-5)
