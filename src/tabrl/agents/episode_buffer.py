"""The steps of the current episode, for Monte Carlo agents."""

import numpy as np

from tabrl.agents.buffers import INITIAL_CAPACITY, double_capacity
from tabrl.agents.types import Step
from tabrl.runtime.components import Component
from tabrl.runtime.state_keys import declare_state


class EpisodeBuffer(Component):
    stored_state = declare_state("states", "pairs", "rewards", "length")

    def __init__(self) -> None:
        self.states = np.zeros(INITIAL_CAPACITY, np.uint32)
        self.pairs = np.zeros(INITIAL_CAPACITY, np.uint32)
        self.rewards = np.zeros(INITIAL_CAPACITY)
        self.length = np.zeros(1, np.int64)

    def append(self, step: Step) -> None:
        time = self.length[0]
        self.states[time] = step.state
        self.pairs[time] = step.pair
        self.rewards[time] = step.reward
        self.length[0] += 1

    def drain_reversed(self) -> range:
        """Empty the buffer, and return the indices of its steps from last to first.

        The steps stay readable until the next `append`.
        """
        length = self.length[0]
        self.length[0] = 0
        return range(length - 1, -1, -1)

    def is_full(self) -> bool:
        return bool(self.length[0] == len(self.rewards))

    def grow(self) -> None:
        self.states = double_capacity(self.states)
        self.pairs = double_capacity(self.pairs)
        self.rewards = double_capacity(self.rewards)
