"""The base classes of the agents that estimate a count model and apply Bellman backups in it."""

from dataclasses import dataclass

import numpy as np

from tabrl.agents.base import Conclusions
from tabrl.agents.count_model import CountModel
from tabrl.agents.exploration import DirectedExploration, ExplorationField
from tabrl.agents.hyperparameters import DEFAULT_EXPLORATION, ValidatedAgent
from tabrl.agents.q_table import Table
from tabrl.agents.types import Step, Task
from tabrl.runtime.random import RandomStream
from tabrl.runtime.state_keys import declare_state

_RELATIVE_TOLERANCE = 1e-5  # times the largest absolute reward observed
_MAX_SWEEPS = 1000


class ModelBasedPlanner(ValidatedAgent):
    """Keeps a count model, and action values `q` that Bellman backups make consistent with it.

    A subclass's `reset` calls `_initialize_planner`, and its `observe` schedules the backups.
    """

    steps_per_pair = 30

    stored_state = declare_state("model", "q", "mean_value", "max_abs_reward", "backup_count")

    def is_full(self) -> bool:
        return self.model.is_full()

    def grow(self) -> None:
        self.model.grow()

    def _initialize_planner(self, model: CountModel, initial_value: float = 0.0) -> None:
        self.model = model
        self.q = Table(model.task, initial_value)
        # The mean of `q.best`, which is the expected next value under the model's uniform prior.
        self.mean_value = np.full(1, initial_value)
        self.max_abs_reward = np.zeros(1)
        self.backup_count = np.zeros(1, np.int64)  # of single pairs

    def _record_step(self, step: Step) -> bool:
        """Add `step` to the model, and return whether its outcome is new for its pair."""
        self.max_abs_reward[0] = max(self.max_abs_reward[0], abs(step.reward))
        return self.model.record(step)

    def _get_backup_tolerance(self) -> float:
        """The largest change in a state's value that is not propagated to its predecessors."""
        return float(_RELATIVE_TOLERANCE * self.max_abs_reward[0])

    def _compute_backup_value(self, pair: int) -> float:
        """R̂(s, a) + γ Σ T̂(s′ | s, a) maxₐ′ Q(s′, a′), for a pair that has been tried."""
        return self.model.look_ahead(pair, self.q.best, self.mean_value[0])

    def _back_up_state(self, state: int) -> float:
        """Back up the tried pairs of `state`. Return the absolute change in the state's value."""
        previous_value = self.q.best[state]
        pairs = self.model.task.pairs(state)
        has_changed = False
        for pair in pairs:
            if self.model.count[pair]:
                value = self._compute_backup_value(pair)
                has_changed |= value != self.q.values[pair]
                self.q.values[pair] = value
        if has_changed:
            self.q.recompute_best(state)
        change = self.q.best[state] - previous_value
        self._record_value_change(change, backup_count=len(pairs))
        return float(abs(change))

    def _record_value_change(self, change: float, backup_count: int) -> None:
        """Update `mean_value` and the count of backups after a state's value has changed."""
        self.backup_count[0] += backup_count
        if self.model.prior:
            self.mean_value[0] += change / self.task.n_states

    def _run_value_iteration(self) -> None:
        """Gauss-Seidel value iteration over the visited states, in reverse order of first visit."""
        for _ in range(_MAX_SWEEPS):
            max_change = 0.0
            for index in range(self.model.visited_state_count[0] - 1, -1, -1):
                max_change = max(max_change, self._back_up_state(self.model.visited_states[index]))
            if max_change <= self._get_backup_tolerance():
                break


@dataclass
class ModelBasedAgent(ModelBasedPlanner):
    """A planner that acts by an exploration rule, and includes the rule's optimism in backups."""

    exploration: ExplorationField = DEFAULT_EXPLORATION
    prior: float = 0.0
    forgetting: float = 1.0

    def reset(self, task: Task) -> None:
        self.exploration.reset(task)
        untried_value = self.exploration.apply_optimism(0.0, 0)
        self._initialize_planner(CountModel(task, self.prior, self.forgetting), untried_value)

    def act(self, state: int, rng: RandomStream) -> int:
        choice = self.create_choice(state)
        return self.exploration.choose_from_optimistic_values(self.q, choice, rng)

    def conclusions(self) -> Conclusions:
        if isinstance(self.exploration, DirectedExploration):  # `q` may include its optimism.
            return self.model.solve(self.task.discount)
        return self._get_greedy_conclusions()

    def _get_greedy_conclusions(self) -> Conclusions:
        return super().conclusions()

    def _compute_backup_value(self, pair: int) -> float:
        value = self.model.look_ahead(pair, self.q.best, self.mean_value[0])
        return self.exploration.apply_optimism(value, self.model.count[pair])
