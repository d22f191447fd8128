"""Dyna-Q and Dyna-Q+: Q-learning on real steps and on steps sampled from a learned model."""

import math
from dataclasses import dataclass

import numpy as np

from tabrl.agents.base import Conclusions
from tabrl.agents.count_model import CountModel
from tabrl.agents.temporal_difference import TDControlAgent
from tabrl.agents.types import Step, Task
from tabrl.runtime.arrays import to_index
from tabrl.runtime.random import RandomStream, below
from tabrl.runtime.state_keys import declare_state


@dataclass
class DynaQ(TDControlAgent):
    """Q-learning that also learns from steps sampled from a count model (Sutton 1990).

    Parameters
    ----------
    learning_rate : float, str or Schedule, default "power(1, 0.5)"
        The step size α, in [0, 1]. A schedule by visits counts real and simulated updates.
    exploration : str or Exploration, default "epsilon-greedy"
        The rule that selects actions.
    initial_value : float, default 0
        The initial value of every pair.
    replays : int, default 10
        The number of simulated steps after each real step.
    recency_bonus : float, default 0
        κ of Dyna-Q+, for an environment that changes. A simulated reward is increased by κ √τ,
        where τ is the number of steps since the pair was last tried.
    forgetting : float, default 1
        The factor, in (0, 1], by which each try of a pair multiplies its earlier counts.

    Notes
    -----
    A simulated step starts in a uniformly random visited state, with a uniformly random tried
    action. With `recency_bonus`, untried actions are simulated too, as self-transitions with reward
    0; and since Q then includes the bonus, the agent recommends the optimal policy of its model.

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import DynaQ
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), DynaQ(replays=5), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "dyna-q"
    steps_per_pair = 100
    replays: int = 10
    recency_bonus: float = 0.0
    forgetting: float = 1.0

    stored_state = declare_state("model", "pair_update_counts", "last_try_times")

    def reset(self, task: Task) -> None:
        super().reset(task)
        self.model = CountModel(task, forgetting=self.forgetting)
        self.pair_update_counts = np.zeros(task.n_pairs, np.int64)  # real and simulated
        self.last_try_times = np.zeros(task.n_pairs, np.int64)

    def observe(self, step: Step, rng: RandomStream) -> None:
        self._apply_q_learning_update(step)
        self.model.record(step)
        self.last_try_times[step.pair] = self.steps[0]
        for _ in range(self.replays):
            self._apply_q_learning_update(self._simulate_step(rng))

    def conclusions(self) -> Conclusions:
        if self.recency_bonus:
            return self.model.solve(self.task.discount)
        return super().conclusions()

    def is_full(self) -> bool:
        return self.model.is_full()

    def grow(self) -> None:
        self.model.grow()

    def _apply_q_learning_update(self, step: Step) -> None:
        learning_rate = self.learning_rate.at(self.steps[0], self.pair_update_counts[step.pair])
        self._apply_td_update(step, self.q.best[step.next_state], learning_rate)
        self.pair_update_counts[step.pair] += 1

    def _simulate_step(self, rng: RandomStream) -> Step:
        state = self.model.visited_states[below(self.model.visited_state_count[0], rng)]
        pairs = self.task.pairs(state)
        while True:
            pair = to_index(pairs.start + below(len(pairs), rng))
            if self.model.count[pair] or self.recency_bonus:
                break
        step = Step(state, pair, reward=0.0, next_state=state, terminated=False, truncated=False)
        if self.model.count[pair]:
            step = self.model.sample(pair, rng)
        bonus = self.recency_bonus * math.sqrt(self.steps[0] - self.last_try_times[pair])
        return Step(
            state, pair, step.reward + bonus, step.next_state, step.terminated, truncated=False
        )
