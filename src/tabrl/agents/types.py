"""The inputs of an agent: its task, each observed step, and the context of each decision."""

from typing import NamedTuple

import numpy as np

from tabrl.runtime.arrays import FloatArray, IndexArray, IntArray, expand_offsets
from tabrl.runtime.components import Component, make_read_only


class Step(NamedTuple):
    """One observed transition, which `Agent.observe` receives.

    Attributes
    ----------
    state : int
        The index of the state in which the action was taken.
    pair : int
        The index of the state-action pair that was taken.
    reward : float
        The reward to maximise. In a model of costs it is the negated cost.
    next_state : int
        The index of the next state.
    terminated : bool
        Whether the episode ended, so that a target must not bootstrap from `next_state`.
    truncated : bool
        Whether a time limit stopped the episode. A target still bootstraps from `next_state`.

    Examples
    --------
    >>> from tabrl.agents import Step
    >>> step = Step(state=0, pair=1, reward=2.0, next_state=3, terminated=True, truncated=False)
    >>> step.reward
    2.0
    """

    state: int
    pair: int
    reward: float
    next_state: int
    terminated: bool
    truncated: bool


class Choice(NamedTuple):
    """The context of one decision, which an `Exploration` rule receives.

    Attributes
    ----------
    state : int
        The index of the current state.
    pairs : range
        The pairs that are available in `state`.
    tries : ndarray, shape (n_pairs,)
        The number of times that each pair of the task has been taken.
    visits : int
        The number of earlier steps from `state`.
    steps : int
        The number of earlier steps from all states.

    Examples
    --------
    >>> import numpy as np
    >>> from tabrl.agents import Choice
    >>> choice = Choice(state=1, pairs=range(2, 4), tries=np.array([5, 1, 0, 3]), visits=3, steps=9)
    >>> [pair for pair in choice.pairs if choice.tries[pair] == 0]
    [2]
    """

    state: int
    pairs: range
    tries: IntArray
    visits: int
    steps: int


class Task(Component):
    """The states, the available actions and the discount, without the transitions or rewards.

    Each available (state, action) has a pair index, and the pairs of a state are consecutive.

    Parameters
    ----------
    first : ndarray of uint32, shape (n_states + 1,)
        The first pair of each state, followed by the number of pairs.
    stop : ndarray of uint32, shape (n_states,)
        One past the last available pair of each state. It is ``first[1:]`` unless an action mask
        excludes some actions.
    discount : float
        The discount factor γ.

    Attributes
    ----------
    first, stop : ndarray of uint32
        Read-only views of the arguments.
    discount : float
        The discount factor γ.
    n_states, n_pairs : int
        The lengths of an array by state, and of an array by pair.

    Examples
    --------
    >>> import numpy as np
    >>> from tabrl.agents import Task
    >>> first = np.array([0, 2, 5], np.uint32)
    >>> task = Task(first, first[1:], discount=0.9)
    >>> task.n_pairs, task.pairs(1)
    (5, range(2, 5))
    """

    def __init__(self, first: IndexArray, stop: IndexArray, discount: float) -> None:
        self.first = make_read_only(first)
        self.stop = make_read_only(stop)
        self.discount = discount
        self.n_states = len(stop)
        self.n_pairs = int(first[-1])

    def pairs(self, state: int) -> range:
        """The pairs that are available in `state`."""
        return range(np.int64(self.first[state]), np.int64(self.stop[state]))

    def create_state_value_task(self) -> "Task":
        """The task with one pair per state, in which an action value is a state value."""
        first = np.arange(self.n_states + 1, dtype=np.uint32)
        return Task(first, first[1:], self.discount)

    def compute_greedy_pairs(self, scores: FloatArray) -> IntArray:
        """The first available pair with the highest score in each state, ignoring NaN.

        Compiled code cannot call this method.
        """
        first_pairs = self.first[:-1]
        pairs = np.arange(self.n_pairs)
        pair_state = expand_offsets(self.first)
        is_candidate = (pairs < self.stop[pair_state]) & ~np.isnan(scores)
        scores = np.where(is_candidate, scores, -np.inf)
        is_best = scores == np.maximum.reduceat(scores, first_pairs)[pair_state]
        return np.minimum.reduceat(np.where(is_best, pairs, self.n_pairs), first_pairs)
