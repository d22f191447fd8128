"""Q-learning and double Q-learning: off-policy temporal-difference control."""

from dataclasses import dataclass

from tabrl.agents.q_table import Table
from tabrl.agents.temporal_difference import TDControlAgent
from tabrl.agents.types import Step, Task
from tabrl.runtime.intrinsics import select_branchless
from tabrl.runtime.random import RandomStream, below
from tabrl.runtime.state_keys import declare_state


@dataclass
class QLearning(TDControlAgent):
    """Off-policy TD control: learns the optimal action values while exploring (Watkins 1989).

    Parameters
    ----------
    learning_rate : float, str or Schedule, default "power(1, 0.5)"
        The step size α, in [0, 1].
    exploration : str or Exploration, default "epsilon-greedy"
        The rule that selects actions.
    initial_value : float, default 0
        The initial value of every pair.
    trace_decay : float, default 0
        λ, in [0, 1]. Above 0, the agent is Watkins's Q(λ) with replacing traces.

    Notes
    -----
    Q(s, a) ← Q(s, a) + α [r + γ maxₐ′ Q(s′, a′) − Q(s, a)]

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import QLearning
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), QLearning(), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "q-learning"
    trace_decay: float = 0.0

    def observe(self, step: Step, rng: RandomStream) -> None:
        if self.q.values[step.pair] < self.q.best[step.state]:
            # The return after a non-greedy action is not a sample of the greedy policy's return.
            self.td_updater.clear_traces()
        next_value = self.q.best[step.next_state]
        self._apply_td_update(step, next_value, self._get_pair_learning_rate(step.pair))


@dataclass
class DoubleQ(TDControlAgent):
    """Q-learning with two tables, which avoids its maximization bias (van Hasselt 2010).

    Parameters
    ----------
    learning_rate : float, str or Schedule, default "power(1, 0.5)"
        The step size α, in [0, 1].
    exploration : str or Exploration, default "epsilon-greedy"
        The rule that selects actions.
    initial_value : float, default 0
        The initial value of every pair.

    Notes
    -----
    Each step updates one of the tables A and B, selected at random. For A, the update is
    A(s, a) ← A(s, a) + α [r + γ B(s′, argmaxₐ′ A(s′, a′)) − A(s, a)].
    The agent acts on the mean of the two tables, and reports that mean.

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import DoubleQ
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), DoubleQ(), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "double-q"

    stored_state = declare_state("q_table_a", "q_table_b")

    def reset(self, task: Task) -> None:
        super().reset(task)
        self.q_table_a = Table(task, self.initial_value)
        self.q_table_b = Table(task, self.initial_value)

    def observe(self, step: Step, rng: RandomStream) -> None:
        updates_a = below(2, rng) == 1
        updated = select_branchless(updates_a, self.q_table_a, self.q_table_b)
        evaluator = select_branchless(updates_a, self.q_table_b, self.q_table_a)
        self._update_one_table(updated, evaluator, step, rng)

    def _update_one_table(
        self, updated: Table, evaluator: Table, step: Step, rng: RandomStream
    ) -> None:
        target = step.reward
        if not step.terminated:
            next_pair = updated.best_pair(step.next_state, rng)
            target += self.task.discount * evaluator.values[next_pair]
        td_error = target - updated.values[step.pair]
        update_count = self.tries[step.pair] >> 1  # Each table has had about half of the tries.
        learning_rate = self.learning_rate.at(self.steps[0], update_count)
        self.td_updater.apply_td_error(updated, step.state, step.pair, learning_rate, td_error)
        mean_value = (updated.values[step.pair] + evaluator.values[step.pair]) / 2
        self.q.set(step.state, step.pair, mean_value)
