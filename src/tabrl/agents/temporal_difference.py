"""The base class of the temporal-difference control agents: Q-learning, SARSA and Dyna-Q."""

from dataclasses import dataclass

from tabrl.agents.eligibility_traces import create_td_updater
from tabrl.agents.exploration import ExplorationField
from tabrl.agents.hyperparameters import DEFAULT_EXPLORATION, DEFAULT_LEARNING_RATE, ValidatedAgent
from tabrl.agents.q_table import Table
from tabrl.agents.schedules import ScheduleField
from tabrl.agents.types import Step, Task
from tabrl.runtime.random import RandomStream
from tabrl.runtime.state_keys import declare_state


@dataclass
class TDControlAgent(ValidatedAgent):
    """Moves Q(s, a) towards r + γ v after each step. A subclass's `observe` supplies v."""

    learning_rate: ScheduleField = DEFAULT_LEARNING_RATE
    exploration: ExplorationField = DEFAULT_EXPLORATION
    initial_value: float = 0.0

    stored_state = declare_state("q", "td_updater")

    def reset(self, task: Task) -> None:
        self.q = Table(task, self.initial_value)
        # Only the subclasses that support traces have `trace_decay`.
        self.td_updater = create_td_updater(task, getattr(self, "trace_decay", 0.0))
        self.exploration.reset(task)

    def act(self, state: int, rng: RandomStream) -> int:
        return self.exploration.choose(self.q, self.create_choice(state), rng)

    def truncate_episode(self, state: int) -> None:
        self.td_updater.clear_traces()

    def _apply_td_update(self, step: Step, next_value: float, learning_rate: float) -> None:
        """δ = r + γ next_value − Q(s, a), and Q(s, a) ← Q(s, a) + α δ."""
        future_value = 0.0 if step.terminated else self.task.discount * next_value
        td_error = step.reward + future_value - self.q.values[step.pair]
        self.td_updater.apply_td_error(self.q, step.state, step.pair, learning_rate, td_error)
        if step.terminated or step.truncated:
            self.td_updater.clear_traces()

    def _get_pair_learning_rate(self, pair: int) -> float:
        return self.learning_rate.at(self.steps[0], self.tries[pair])

    def _compute_on_policy_value(self, state: int) -> float:
        """Σₐ π(a | s) Q(s, a), where π is the exploration rule."""
        return self.exploration.compute_expected_value(self.q, self.create_choice(state))
