"""A table of action values that caches the maximum of each state."""

import numpy as np

from tabrl.agents.action_selection import find_top_two, sample_tied_pair
from tabrl.agents.types import Task
from tabrl.runtime.components import Component
from tabrl.runtime.intrinsics import select_branchless
from tabrl.runtime.random import RandomStream
from tabrl.runtime.state_keys import declare_state


class Table(Component):
    """Action values Q(s, a), with the maximum and the greedy pair of each state kept up to date.

    Write with `set`, or write to `values` and then call `recompute_best`.

    Parameters
    ----------
    task : Task
        The states and pairs.
    initial : float, default 0
        The initial value of every pair.

    Attributes
    ----------
    values : ndarray, shape (n_pairs,)
        The value of each pair.
    best : ndarray, shape (n_states,)
        The highest value among the pairs of each state.
    greedy_pairs : ndarray of uint32, shape (n_states,)
        A pair of each state that has that value.
    second_best_bound : ndarray, shape (n_states,)
        An upper bound on the values of the state's other pairs. While `best` exceeds it, neither
        an update nor a greedy choice needs to scan the state's pairs.

    Examples
    --------
    >>> import numpy as np
    >>> from tabrl.agents import Table, Task
    >>> first = np.array([0, 2, 4], np.uint32)
    >>> q = Table(Task(first, first[1:], discount=0.9))
    >>> q.set(state=1, pair=3, value=5.0)
    >>> q.best
    array([0., 5.])
    """

    stored_state = declare_state("values", "best", "second_best_bound", "greedy_pairs")

    def __init__(self, task: Task, initial: float = 0.0) -> None:
        self.task = task
        self.values = np.full(task.n_pairs, float(initial))
        self.best = np.full(task.n_states, float(initial))
        self.greedy_pairs = task.first[:-1].copy()
        self.second_best_bound = self.best.copy()

    def set(self, state: int, pair: int, value: float) -> None:
        """Set the value of `pair`, which must belong to `state`."""
        previous_value = self.values[pair]
        self.values[pair] = value
        is_best_pair = pair == self.greedy_pairs[state]
        best = select_branchless(is_best_pair, value, self.best[state])
        self.best[state] = best
        bound = max(self.second_best_bound[state], select_branchless(is_best_pair, -np.inf, value))
        self.second_best_bound[state] = bound
        # This is `value != previous_value and best <= bound`, with one branch in place of two.
        if select_branchless(value != previous_value, best - bound, 1.0) <= 0:
            self.recompute_best(state)

    def recompute_best(self, state: int) -> None:
        """Scan the pairs of `state` for its maximum and its greedy pair."""
        pair, max_value, second_value = find_top_two(self.values, self.task.pairs(state))
        self.greedy_pairs[state] = pair
        self.best[state] = max_value
        self.second_best_bound[state] = second_value

    def best_pair(self, state: int, rng: RandomStream) -> int:
        """A pair of `state` with the highest value. Ties are broken uniformly at random."""
        if self.best[state] > self.second_best_bound[state]:
            return int(np.int64(self.greedy_pairs[state]))
        return sample_tied_pair(self.values, self.task.pairs(state), self.best[state], rng)
