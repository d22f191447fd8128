"""Passive agents, which follow a given policy and estimate its state values."""

from dataclasses import dataclass

import numpy as np

from tabrl.agents.action_selection import random_pair
from tabrl.agents.base import Conclusions
from tabrl.agents.count_model import CountModel
from tabrl.agents.eligibility_traces import create_td_updater
from tabrl.agents.episode_buffer import EpisodeBuffer
from tabrl.agents.hyperparameters import DEFAULT_LEARNING_RATE, ValidatedAgent
from tabrl.agents.model_based import ModelBasedPlanner
from tabrl.agents.q_table import Table
from tabrl.agents.schedules import ScheduleField
from tabrl.agents.types import Step, Task
from tabrl.model.alias_table import AliasTable, build_alias_table, sample_entry
from tabrl.runtime.arrays import FloatArray
from tabrl.runtime.components import Batch, Leaves, get_batch_item, make_read_only
from tabrl.runtime.random import RandomStream
from tabrl.runtime.state_keys import declare_state

# `PassiveADP` starts value iteration only while its mean backups per step are at most this.
_MAX_MEAN_BACKUPS_PER_STEP = 20


class PassiveAgent(ValidatedAgent):
    """Follows a target policy, which must be set after `initialize_for_task`."""

    def set_target_policy(
        self, pair_probabilities: FloatArray, follows_masks: bool = False
    ) -> None:
        """Take each pair with its probability; or, with `follows_masks`, uniformly if unmasked."""
        self.follows_masks = follows_masks
        alias_table = build_alias_table(self.task.first.copy(), pair_probabilities)
        self.policy = AliasTable._make(map(make_read_only, alias_table))
        self.likeliest_pairs = make_read_only(self.task.compute_greedy_pairs(pair_probabilities))

    def act(self, state: int, rng: RandomStream) -> int:
        if self.follows_masks:
            return random_pair(self.task.pairs(state), rng)
        return int(np.int64(sample_entry(self.policy, state, rng)))

    def conclusions(self) -> Conclusions:
        return Conclusions(self.likeliest_pairs, self._compute_state_values())

    def _compute_state_values(self) -> FloatArray:
        raise NotImplementedError


@dataclass
class DirectUtility(PassiveAgent):
    """Every-visit Monte Carlo evaluation of a given policy (Widrow and Hoff 1960).

    Notes
    -----
    V(s) is the mean return after a visit to s. The return of a truncated episode has two parts: the
    observed rewards, and the discounted estimate of the value of its last state. Early estimates
    are poor, so the second part is averaged with step size 1 / √n, which favours recent ones.

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import DirectUtility
    >>> grid = tabrl.load("grid-4x3")
    >>> run = tabrl.learn(grid, DirectUtility(), policy="optimal", steps=20_000)
    >>> round(float(run.learner().values[grid.states.index((3, 3))]), 1)
    0.9
    """

    name = "direct-utility"

    stored_state = declare_state(
        "episode", "return_counts", "mean_observed_returns", "mean_bootstrapped_returns"
    )

    def reset(self, task: Task) -> None:
        self.episode = EpisodeBuffer()
        self.return_counts = np.zeros(task.n_states, np.int64)
        self.mean_observed_returns = np.zeros(task.n_states)
        self.mean_bootstrapped_returns = np.zeros(task.n_states)

    def observe(self, step: Step, rng: RandomStream) -> None:
        self.episode.append(step)
        if step.terminated:
            self._learn_from_episode(0.0)
        elif step.truncated:
            self.truncate_episode(step.next_state)

    def truncate_episode(self, state: int) -> None:
        final_value = self.mean_observed_returns[state] + self.mean_bootstrapped_returns[state]
        self._learn_from_episode(final_value)

    def is_full(self) -> bool:
        return self.episode.is_full()

    def grow(self) -> None:
        self.episode.grow()

    def _learn_from_episode(self, final_value: float) -> None:
        observed_means = self.mean_observed_returns
        bootstrapped_means = self.mean_bootstrapped_returns
        observed_return = 0.0
        bootstrapped_return = final_value
        for time in self.episode.drain_reversed():
            state = self.episode.states[time]
            observed_return = self.episode.rewards[time] + self.task.discount * observed_return
            bootstrapped_return *= self.task.discount
            self.return_counts[state] += 1
            count = self.return_counts[state]
            observed_means[state] += (observed_return - observed_means[state]) / count
            bootstrap_error = bootstrapped_return - bootstrapped_means[state]
            bootstrapped_means[state] += bootstrap_error / np.sqrt(count)

    def _compute_state_values(self) -> FloatArray:
        return self.mean_observed_returns + self.mean_bootstrapped_returns


@dataclass
class PassiveADP(PassiveAgent, ModelBasedPlanner):
    """Estimates the Markov chain of a given policy from counts, and solves it.

    Parameters
    ----------
    prior : float, default 0
        A pseudocount for each state, spread uniformly over all next states.
    forgetting : float, default 1
        The factor, in (0, 1], by which each visit to a state multiplies its earlier counts.

    Notes
    -----
    V(s) = R̂(s) + γ Σ T̂(s′ | s) V(s′)

    The agent does not act on V, so it limits its backups while it learns, and iterates to
    convergence when its values are read.

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import PassiveADP
    >>> grid = tabrl.load("grid-4x3")
    >>> run = tabrl.learn(grid, PassiveADP(), policy="optimal", steps=20_000)
    >>> round(float(run.learner().values[grid.states.index((3, 3))]), 1)
    0.9
    """

    name = "passive-adp"
    prior: float = 0.0
    forgetting: float = 1.0

    def reset(self, task: Task) -> None:
        model = CountModel(task.create_state_value_task(), self.prior, self.forgetting)
        self._initialize_planner(model)

    def observe(self, step: Step, rng: RandomStream) -> None:
        chain_step = Step(
            state=step.state,
            pair=step.state,
            reward=step.reward,
            next_state=step.next_state,
            terminated=step.terminated,
            truncated=False,
        )
        self._record_step(chain_step)
        has_changed = self._back_up_state(step.state) > self._get_backup_tolerance()
        if has_changed and self.backup_count[0] <= _MAX_MEAN_BACKUPS_PER_STEP * self.steps[0]:
            self._run_value_iteration()

    def _compute_state_values(self) -> FloatArray:
        batch = Batch([self])  # This copies the arrays, so reading values does not alter a run.
        batch.compile(_solve_chain)(batch.leaves)
        return batch[0].q.best


def _solve_chain(leaves: Leaves) -> None:
    get_batch_item(leaves, 0)._run_value_iteration()


@dataclass
class PassiveTD(PassiveAgent):
    """TD(λ) evaluation of a given policy (Sutton 1988).

    Parameters
    ----------
    learning_rate : float, str or Schedule, default "power(1, 0.5)"
        The step size α, in [0, 1].
    initial_value : float, default 0
        The initial value of every state.
    trace_decay : float, default 0
        λ, in [0, 1]. The traces are replacing traces.

    Notes
    -----
    V(s) ← V(s) + α [r + γ V(s′) − V(s)]

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import PassiveTD
    >>> grid = tabrl.load("grid-4x3")
    >>> run = tabrl.learn(grid, PassiveTD(), policy="optimal", steps=20_000)
    >>> round(float(run.learner().values[grid.states.index((3, 3))]), 1)
    0.9
    """

    name = "passive-td"
    learning_rate: ScheduleField = DEFAULT_LEARNING_RATE
    initial_value: float = 0.0
    trace_decay: float = 0.0

    stored_state = declare_state("state_value_table", "td_updater")

    def reset(self, task: Task) -> None:
        state_value_task = task.create_state_value_task()
        self.state_value_table = Table(state_value_task, self.initial_value)
        self.td_updater = create_td_updater(state_value_task, self.trace_decay)

    def observe(self, step: Step, rng: RandomStream) -> None:
        table = self.state_value_table
        state = step.state
        values = table.values
        future_value = 0.0 if step.terminated else self.task.discount * values[step.next_state]
        td_error = step.reward + future_value - values[state]
        learning_rate = self.learning_rate.at(self.steps[0], self.visits[state])
        self.td_updater.apply_td_error(table, state, state, learning_rate, td_error)
        if step.terminated or step.truncated:
            self.td_updater.clear_traces()

    def truncate_episode(self, state: int) -> None:
        self.td_updater.clear_traces()

    def _compute_state_values(self) -> FloatArray:
        return self.state_value_table.values
