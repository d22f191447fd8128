"""Agents that update one state value per step, and act by one-step lookahead in a count model."""

from dataclasses import dataclass

from tabrl.agents.base import Conclusions
from tabrl.agents.hyperparameters import DEFAULT_LEARNING_RATE
from tabrl.agents.model_based import ModelBasedAgent
from tabrl.agents.q_table import Table
from tabrl.agents.schedules import ScheduleField
from tabrl.agents.types import Step, Task
from tabrl.runtime.random import RandomStream
from tabrl.runtime.state_keys import declare_state


class LookaheadAgent(ModelBasedAgent):
    """Keeps state values in `q.best`, and recomputes action values from them when it acts."""

    steps_per_pair = 500

    stored_state = declare_state("lookahead_q")

    def reset(self, task: Task) -> None:
        super().reset(task)
        self.lookahead_q = Table(task)

    def act(self, state: int, rng: RandomStream) -> int:
        for pair in self.task.pairs(state):
            if self.model.count[pair] > 0:
                self.lookahead_q.values[pair] = self._compute_backup_value(pair)
            else:
                self.lookahead_q.values[pair] = self.q.values[pair]  # still the initial value
        self.lookahead_q.recompute_best(state)
        choice = self.create_choice(state)
        return self.exploration.choose_from_optimistic_values(self.lookahead_q, choice, rng)

    def _get_greedy_conclusions(self) -> Conclusions:
        q = self.model.compute_action_values(self.q.best)
        return Conclusions(self.task.compute_greedy_pairs(q), self.q.best, q)


@dataclass
class OneBackup(LookaheadAgent):
    """One Bellman backup per step in its count model, of the state that the step left.

    Parameters
    ----------
    exploration : str or Exploration, default "epsilon-greedy"
        The rule that selects actions.
    prior : float, default 0
        A pseudocount for each pair, spread uniformly over all next states.
    forgetting : float, default 1
        The factor, in (0, 1], by which each try of a pair multiplies its earlier counts.

    Notes
    -----
    V(s) ← maxₐ [R̂(s, a) + γ Σ T̂(s′ | s, a) V(s′)], with the estimates of `CountModel`.

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import OneBackup
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), OneBackup(), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "one-backup"

    def observe(self, step: Step, rng: RandomStream) -> None:
        self._record_step(step)
        self._back_up_state(step.state)


@dataclass
class ActiveTD(LookaheadAgent):
    """Learns state values by TD(0), and uses its count model only for one-step lookahead.

    Parameters
    ----------
    exploration : str or Exploration, default "epsilon-greedy"
        The rule that selects actions.
    prior : float, default 0
        A pseudocount for each pair, spread uniformly over all next states.
    forgetting : float, default 1
        The factor, in (0, 1], by which each try of a pair multiplies its earlier counts.
    learning_rate : float, str or Schedule, default "power(1, 0.5)"
        The step size α, in [0, 1].

    Notes
    -----
    V(s) ← V(s) + α [r + γ V(s′) − V(s)]

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import ActiveTD
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), ActiveTD(), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "active-td"
    learning_rate: ScheduleField = DEFAULT_LEARNING_RATE

    def observe(self, step: Step, rng: RandomStream) -> None:
        self._record_step(step)
        values = self.q.best
        future_value = 0.0 if step.terminated else self.task.discount * values[step.next_state]
        target = step.reward + future_value
        target = self.exploration.apply_optimism(target, self.model.count[step.pair])
        learning_rate = self.learning_rate.at(self.steps[0], self.visits[step.state])
        change = learning_rate * (target - values[step.state])
        values[step.state] += change
        self._record_value_change(change, backup_count=0)
