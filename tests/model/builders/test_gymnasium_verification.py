"""`MDP.from_gymnasium` gives the model that an env's steps and resets follow, or an error."""

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv

import tabrl
from tabrl import MDP
from tabrl.errors import NoModelError
from tests.model.builders.table_envs import (
    LAKE_VALUES,
    TableEnv,
    compute_start_value,
    create_lake,
    create_lake_table,
)


def create_random_table(seed, state_count=200, noise=0.0):
    """Every pair has its own probabilities, of which `noise` is spread evenly."""
    generator = np.random.default_rng(seed)
    return {
        state: {
            action: [
                ((1 - noise) * probability + noise / 3, int(next_state), float(next_state), False)
                for probability, next_state in zip(
                    generator.dirichlet([0.5] * 3), generator.choice(state_count, 3), strict=True
                )
            ]
            for action in range(2)
        }
        for state in range(state_count)
    }


def create_lake_with_starts(choose_start):
    class Lake(FrozenLakeEnv):
        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.s = choose_start(self.np_random)
            return self.s, {}

    return Lake()


def test_overridden_reset_gives_the_true_start():
    env = create_lake_with_starts(lambda generator: 14)
    assert compute_start_value(env) == pytest.approx(LAKE_VALUES[14], abs=1e-5)


@pytest.mark.parametrize("rate", [0.5, 0.01])
def test_random_starts_that_contradict_the_published_ones_raise(rate):
    env = create_lake_with_starts(lambda generator: 14 * (generator.random() < rate))
    with pytest.raises(NoModelError, match="resets do not follow"):
        MDP.from_gymnasium(env)


def test_start_probabilities_are_tested_within_the_same_support():
    env = create_lake_with_starts(lambda generator: 14 * (generator.random() < 0.3))
    env.initial_state_distrib = np.bincount([0, 14], [0.7, 0.3], 16)
    expected = 0.7 * LAKE_VALUES[0] + 0.3 * LAKE_VALUES[14]
    assert compute_start_value(env) == pytest.approx(expected, abs=1e-5)
    env.initial_state_distrib = np.bincount([0, 14], [0.6, 0.4], 16)
    with pytest.raises(NoModelError, match="resets do not follow"):
        MDP.from_gymnasium(env)


class RandomAction(gymnasium.ActionWrapper):
    def __init__(self, env, rate):
        super().__init__(env)
        self.rate = rate

    def action(self, action):
        return int(self.np_random.integers(4)) if self.np_random.random() < self.rate else action


class DroppedGoalReward(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward * (np.random.random() > 0.01)  # noqa: NPY002


class VisitBonus(gymnasium.RewardWrapper):
    """It depends on the state, so repeated calls outside an episode agree."""

    def reward(self, reward):
        return reward + (getattr(self.unwrapped, "s", 0) == 62)


class Curriculum(gymnasium.RewardWrapper):
    call_count = 0

    def reward(self, reward):
        self.call_count += 1
        return reward * (1 + (self.call_count > 15_000))


class NoisyReward(TableEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward + self.np_random.normal(0, 0.01), *rest


class HiddenDeadline(TableEnv):
    def step(self, action):
        state, reward, terminated, *rest = super().step(action)
        return state, reward, terminated or self.step_count == 500, *rest


class CorrelatedDraws(TableEnv):
    """Each draw is uniform, but half of them repeat the one before."""

    previous = 0.5

    def draw_uniform(self):
        if self.np_random.random() < 0.5:
            self.previous = self.np_random.random()
        return self.previous


def create_lake_with_state_dependent_lambda():
    env = create_lake()
    env.reset(seed=0)
    return wrappers.TransformReward(env, lambda reward: reward - env.unwrapped.s / 100)


def create_lake_with_patched_step():
    env = FrozenLakeEnv()
    original_step = env.step
    env.step = lambda action: original_step(3 - action)
    return env


def create_lake_with_unused_table():
    env = create_lake()
    env.P = create_lake_table(is_slippery=False)  # on a wrapper, which the steps do not read
    return env


def create_taxi_with_one_wrong_reward():
    table = gymnasium.make("Taxi-v4").unwrapped.P
    true_table = {state: dict(rows) for state, rows in table.items()}
    true_table[16][5] = [(1.0, 0, 19, True)]  # the drop-off at the first location
    return TableEnv(table, true_table)


@pytest.mark.parametrize(
    ("create_env", "reason"),
    [
        (lambda: RandomAction(create_lake(), 0.05), "random or stateful"),
        (lambda: RandomAction(create_lake(), 0.01), "random or stateful"),
        (lambda: DroppedGoalReward(create_lake("FrozenLake8x8-v1")), "random or stateful"),
        (lambda: VisitBonus(create_lake("FrozenLake8x8-v1")), "next_state=62, reward=1 "),
        (lambda: Curriculum(create_lake()), "reward=2 and terminated=True"),
        (create_lake_with_state_dependent_lambda, "not an outcome"),
        (create_lake_with_patched_step, "not an outcome"),
        (create_lake_with_unused_table, "not an outcome"),
        (create_taxi_with_one_wrong_reward, "action 5 in state 16 gave next_state=0, reward=19"),
        (lambda: NoisyReward(create_lake_table()), "not an outcome"),
        (lambda: HiddenDeadline(create_lake_table()), "terminated=True, which is not"),
        (lambda: CorrelatedDraws(create_lake_table()), "probabilities"),
        (
            lambda: TableEnv(create_lake_table(), create_lake_table(success_rate=0.38)),
            "probabilities",
        ),
        (
            lambda: TableEnv(create_random_table(0), create_random_table(0, noise=0.1)),
            "probabilities",
        ),
    ],
)
def test_env_that_contradicts_its_table_raises(create_env, reason):
    with pytest.raises(NoModelError, match=reason):
        MDP.from_gymnasium(create_env())


@pytest.mark.parametrize("seed", range(3))
def test_correct_env_is_accepted(seed):
    table = create_random_table(seed, state_count=[3, 30, 300][seed])
    mdp = MDP.from_gymnasium(TableEnv(table))
    transitions = np.zeros((len(table), len(table)))
    for state, rows in table.items():
        for probability, next_state, _, _ in rows[0]:
            transitions[state, next_state] += probability
    rewards = transitions @ np.arange(len(table))
    expected = np.linalg.solve(np.eye(len(table)) - 0.9 * transitions, rewards)
    result = tabrl.evaluate(mdp, dict.fromkeys(table, 0), discount=0.9)
    assert result.values == pytest.approx(expected, abs=1e-5)


def test_absorbing_state_in_the_table_may_terminate_in_step():
    table = {0: {0: [(0.5, 0, 0, False), (0.5, 1, 1, False)]}, 1: {0: [(1.0, 1, 0, False)]}}
    true_table = table | {0: {0: [(0.5, 0, 0, False), (0.5, 1, 1, True)]}}
    mdp = tabrl.MDP.from_gymnasium(TableEnv(table, true_table))
    assert tabrl.solve(mdp, discount=0.9).start_value == pytest.approx(0.5 / 0.55)
