"""Models and reference solutions that the model tests share."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import tabrl
from tabrl import MDP
from tabrl.model.labels import Labels
from tabrl.model.state_action_index import StateActionIndex

# The forest problem, as (A, S, S) and (S, A), and its optimal values at discount 0.9.
FOREST_TRANSITIONS = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
FOREST_REWARDS = np.array([[0.0, 0], [0, 1], [4, 2]])
FOREST_VALUES = [26.244, 29.484, 33.484]
FOREST_SAS = FOREST_TRANSITIONS.transpose(1, 0, 2)
FOREST_TRANSITION_REWARDS = np.repeat(FOREST_REWARDS[:, :, None], 3, axis=2)
DISCOUNT = 0.9
LABEL_SETS = {
    "text": (["ok", "worn", "broken"], ["run", "fix"]),
    "range": ([0, 1, 2], [0, 1]),
    "permuted": ([2, 0, 1], [1, 0]),
    "from one": ([3, 1, 2], [2, 1]),
    "float": ([0.5, 0.1, -2.0], [0.25, 0.1]),
    "tuple": ([(1, "b"), (0, "a"), (1, "a")], ["run", "fix"]),
    "square text": (["ok", "broken"], ["run", "fix"]),
}
SELF_LOOPS = np.array([[1.0, 0], [1, 0], [0, 1], [0, 1]])  # (S*A, S), with S = A = 2


def solve_values(mdp, discount=DISCOUNT):
    return tabrl.solve(mdp, discount=discount).values


def evaluate_exactly(transitions, rewards, weights):
    """The values of the (S, A) policy `weights`, by a direct linear solve."""
    chain = np.einsum("sa,sat->st", weights, transitions)
    return np.linalg.solve(np.eye(len(chain)) - DISCOUNT * chain, (weights * rewards).sum(axis=1))


class LabelledIndex(NamedTuple):
    """A `StateActionSpace` that stands in for a log or a live environment."""

    states: Labels
    actions: Labels
    pair_index: StateActionIndex


class RandomModel:
    """A random model, with its optimal values from a plain value iteration."""

    def __init__(self, states, actions, seed):
        self.states = states
        self.actions = actions
        self.rng = np.random.default_rng(seed)
        self.transitions = self.rng.dirichlet(np.ones(len(states)), (len(states), len(actions)))
        self.rewards = self.rng.normal(size=(len(states), len(actions)))
        self.values = np.zeros(len(states))
        for _ in range(300):
            self.values = (self.rewards + DISCOUNT * self.transitions @ self.values).max(axis=1)

    def create_model(self, **settings):
        labels = {"states": self.states, "actions": self.actions}
        return MDP.from_arrays(self.transitions, self.rewards, layout="SAS", **labels, **settings)

    def shuffle(self, table):
        """In a random order. Integer labels that come out as 0, 1, ... get a default index."""
        for axis, index in enumerate(table.axes):
            table = table.take(self.rng.permutation(len(index)), axis=axis)
            if table.axes[axis].tolist() == list(range(len(index))):
                table = table.set_axis(pd.RangeIndex(len(index)), axis=axis)
        return table

    def create_series(self, values):
        return self.shuffle(pd.Series(list(values), pd.Index(self.states)))

    def create_frame(self, values, columns):
        return self.shuffle(pd.DataFrame(values, pd.Index(self.states), pd.Index(columns)))

    def create_matrices(self, array):
        return [self.create_frame(array[:, index], self.states) for index in range(array.shape[1])]

    def create_pair_frame(self, array, names=("state", "action")):
        pairs = [(state, action) for state in self.states for action in self.actions]
        index = pd.MultiIndex.from_tuples(pairs, names=names)
        return self.shuffle(
            pd.DataFrame(array.reshape(len(pairs), -1), index, pd.Index(self.states))
        )


def create_machine_model(**options):
    """Its pairs are (ok, run), (ok, sell), (worn, fix), (worn, sell) and that of "sold"."""
    outcomes = [
        ("ok", "run", "ok", 0.75, 4),
        ("ok", "run", "worn", 0.25, 0),
        ("ok", "sell", "sold", 1, 8),
        ("worn", "fix", "ok", 0.5, -2),
        ("worn", "fix", "worn", 0.5, -6, True),
        ("worn", "sell", "sold", 1, 1),
    ]
    return MDP.from_outcomes(outcomes, actions=["run", "fix", "sell"], **options)
