"""Prioritized sweeping."""

from dataclasses import dataclass

from tabrl.agents.count_model import END_OF_LIST
from tabrl.agents.model_based import ModelBasedAgent
from tabrl.agents.types import Step, Task
from tabrl.runtime.heap import create_heap, is_heap_empty, pop_heap, push_heap
from tabrl.runtime.random import RandomStream
from tabrl.runtime.state_keys import declare_state


@dataclass
class PrioritizedSweeping(ModelBasedAgent):
    """Backs up the pairs whose successors' values changed most (Moore and Atkeson 1993).

    Parameters
    ----------
    exploration : str or Exploration, default "epsilon-greedy"
        The rule that selects actions.
    prior : float, default 0
        A pseudocount for each pair, spread uniformly over all next states.
    forgetting : float, default 1
        The factor, in (0, 1], by which each try of a pair multiplies its earlier counts.
    backups : int, default 10
        The maximum number of queued pairs to back up per step, after the step's own state.

    Notes
    -----
    When V(s′) changes by Δ, each observed predecessor (s, a) is queued with priority
    T̂(s′ | s, a) |Δ|, unless it is already queued with a higher one.

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import PrioritizedSweeping
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), PrioritizedSweeping(backups=5), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "prioritized-sweeping"
    steps_per_pair = 100
    backups: int = 10

    stored_state = declare_state(
        queue_size="backup_heap.size",
        queue_items="backup_heap.item",
        queue_priorities="backup_heap.priority",
        queue_slots="backup_heap.slot",
    )

    def reset(self, task: Task) -> None:
        super().reset(task)
        self.backup_heap = create_heap(task.n_pairs)

    def observe(self, step: Step, rng: RandomStream) -> None:
        self._record_step(step)
        self._queue_predecessors(step.state, self._back_up_state(step.state))
        for _ in range(self.backups):
            if is_heap_empty(self.backup_heap):
                break
            self._back_up_pair(pop_heap(self.backup_heap))

    def _back_up_pair(self, pair: int) -> None:
        state = self.model.transitions[self.model.pair_heads[pair]]["state"]
        previous_value = self.q.best[state]
        self.q.set(state, pair, self._compute_backup_value(pair))
        change = self.q.best[state] - previous_value
        self._record_value_change(change, backup_count=1)
        self._queue_predecessors(state, abs(change))

    def _queue_predecessors(self, state: int, abs_change: float) -> None:
        if abs_change <= self._get_backup_tolerance():
            return
        link = self.model.predecessor_heads[state]
        while link != END_OF_LIST:
            transition = self.model.transitions[link]
            pair = transition["pair"]
            probability = transition["count"] / (self.model.count[pair] + self.model.prior)
            push_heap(self.backup_heap, pair, probability * abs_change)
            link = transition["predecessor_link"]
