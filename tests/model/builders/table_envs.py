"""Gymnasium environments whose published table and true dynamics can differ."""

import bisect
import itertools

import gymnasium
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.spaces import Discrete

import tabrl
from tabrl import MDP

LAKE_VALUES = {0: 0.068891, 14: 0.639020}  # slippery 4x4 FrozenLake at discount 0.9


def compute_start_value(env, **settings):
    return tabrl.solve(MDP.from_gymnasium(env, **settings), discount=0.9).start_value


class TableEnv(gymnasium.Env):
    """Publishes `P`, and draws its steps from `true_table`."""

    def __init__(self, table, true_table=None):
        self.P = table
        self.true_table = true_table or table
        self.observation_space = Discrete(len(table))
        self.action_space = Discrete(len(table[0]))
        self.step_count = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = self.step_count = 0
        return self.s, {}

    def step(self, action):
        row = self.true_table[self.s][action]
        cumulative = list(itertools.accumulate(outcome[0] for outcome in row[:-1]))
        _, self.s, reward, terminated = row[bisect.bisect(cumulative, self.draw_uniform())]
        self.step_count += 1
        return self.s, reward, terminated, False, {}

    def draw_uniform(self):
        return self.np_random.random()


def create_lake(name="FrozenLake-v1"):
    return gymnasium.make(name)


def create_lake_table(**settings):
    return FrozenLakeEnv(**settings).P
