"""The interface between an agent and the drivers that run it."""

from typing import ClassVar, NamedTuple

import numpy as np

from tabrl.agents.configurable import Configurable
from tabrl.agents.q_table import Table
from tabrl.agents.types import Choice, Step, Task
from tabrl.errors import InputError
from tabrl.runtime.arrays import FloatArray, IntArray
from tabrl.runtime.random import RandomStream
from tabrl.runtime.state_keys import declare_state

_RESERVED_ATTRIBUTES = "task", "tries", "visits", "steps"


class Conclusions(NamedTuple):
    """The policy that an agent recommends and its value estimates, from `Agent.conclusions`.

    Attributes
    ----------
    pairs : ndarray of int, shape (n_states,)
        The recommended pair in each state.
    values : ndarray, shape (n_states,)
        The estimated value of each state.
    q : ndarray of shape (n_pairs,), or None
        The estimated value of each pair, if the agent has action values.

    Examples
    --------
    >>> import numpy as np
    >>> from tabrl.agents import Conclusions
    >>> Conclusions(pairs=np.array([1, 2]), values=np.array([0.5, 0.0])).q is None
    True
    """

    pairs: IntArray
    values: FloatArray
    q: FloatArray | None = None


class Agent(Configurable):
    """The base class of learning rules.

    A subclass defines `reset`, `act` and `observe`. It keeps its action values in `self.q`, as an
    array by pair or a `Table`, or else defines `conclusions`. Its constructor stores each
    hyperparameter in an attribute of the same name.

    Attributes
    ----------
    task : Task
        The states, pairs and discount.
    tries : ndarray of int64, shape (n_pairs,)
        The number of observed steps that took each pair.
    visits : ndarray of int64, shape (n_states,)
        The number of observed steps from each state.
    steps : ndarray of int64, shape (1,)
        The number of observed steps.
    steps_per_pair : int
        A class attribute. The default length of a run in a model is this times `task.n_pairs`.

    Notes
    -----
    tabrl maintains `task`, `tries`, `visits` and `steps`; a subclass must not assign them.

    `act`, `observe`, `truncate_episode`, `is_full` and the methods that they call are compiled by
    Numba. They can change the elements of arrays, but cannot assign attributes. The other methods
    are ordinary Python.

    Examples
    --------
    >>> import numpy as np
    >>> from tabrl.agents import Agent, best_pair
    >>> class Myopic(Agent):
    ...     def __init__(self, rate=0.5):
    ...         self.rate = rate
    ...
    ...     def reset(self, task):
    ...         self.q = np.zeros(task.n_pairs)
    ...
    ...     def act(self, state, rng):
    ...         return best_pair(self.q, self.task.pairs(state), rng)
    ...
    ...     def observe(self, step, rng):
    ...         self.q[step.pair] += self.rate * (step.reward - self.q[step.pair])
    >>> print(Myopic(0.1))
    Myopic(rate=0.1)
    """

    steps_per_pair: ClassVar[int] = 500

    stored_state = declare_state("tries", "visits", "steps")

    # The methods that a subclass defines

    def reset(self, task: Task) -> None:
        """Allocate the arrays that hold what the agent learns."""
        raise NotImplementedError

    def act(self, state: int, rng: RandomStream) -> int:
        """Return one of `self.task.pairs(state)`."""
        raise NotImplementedError

    def observe(self, step: Step, rng: RandomStream) -> None:
        """Learn from `step`, which `tries`, `visits` and `steps` do not count yet."""
        raise NotImplementedError

    # The methods that a subclass may override

    def conclusions(self) -> Conclusions:
        """The recommended policy and the value estimates, without exploration or optimism."""
        q = getattr(self, "q", None)
        if isinstance(q, Table):
            return Conclusions(q.greedy_pairs.astype(np.int64), q.best, q.values)
        if not isinstance(q, np.ndarray) or q.shape != (self.task.n_pairs,):
            raise InputError(
                f"{type(self).__name__} must keep one value per pair in `self.q`, or else define "
                "`conclusions`, so that its policy can be read."
            )
        greedy_pairs = self.task.compute_greedy_pairs(q)
        return Conclusions(greedy_pairs, q[greedy_pairs], q)

    def truncate_episode(self, state: int) -> None:
        """Handle an episode that stopped in `state`, though its last step had neither end flag."""

    def is_full(self) -> bool:
        """Whether a buffer is full, so that `grow` must be called before the next step."""
        return False

    def grow(self) -> None:
        """Replace each buffer that can become full with a longer one."""

    # The methods that drivers and subclasses call

    def initialize_for_task(self, task: Task) -> None:
        """Discard everything learned, set the counters to 0, and call `reset`."""
        is_initialized = isinstance(getattr(self, "task", None), Task)
        if not is_initialized:
            self._validate_reserved_attributes(dict.fromkeys(_RESERVED_ATTRIBUTES))
        self.task = task
        self.tries = np.zeros(task.n_pairs, np.int64)
        self.visits = np.zeros(task.n_states, np.int64)
        self.steps = np.zeros(1, np.int64)
        reserved_values = {name: getattr(self, name) for name in _RESERVED_ATTRIBUTES}
        self.reset(task)
        self._validate_reserved_attributes(reserved_values)

    def learn_from_step(self, step: Step, rng: RandomStream) -> None:
        """Call `observe`, and then count the step."""
        self.observe(step, rng)
        self.tries[step.pair] += 1
        self.visits[step.state] += 1
        self.steps[0] += 1

    def create_choice(self, state: int) -> Choice:
        """The context that an exploration rule needs for a decision in `state`."""
        return Choice(state, self.task.pairs(state), self.tries, self.visits[state], self.steps[0])

    def _validate_reserved_attributes(self, expected_values: dict[str, object]) -> None:
        for name, expected in expected_values.items():
            if vars(self).get(name) is not expected:
                raise InputError(
                    f"{type(self).__name__} assigns `self.{name}`, which tabrl maintains for every "
                    "agent. Give your attribute another name."
                )
