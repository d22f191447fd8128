"""The default agent: optimistic planning in a count model, with small backups."""

import math
from dataclasses import dataclass

import numpy as np

from tabrl.agents.base import Conclusions
from tabrl.agents.count_model import END_OF_LIST, CountModel
from tabrl.agents.model_based import ModelBasedPlanner
from tabrl.agents.reward_scale import MIN_RETURN_SCALE, RewardScale
from tabrl.agents.stochasticity import StochasticityEstimate
from tabrl.agents.types import Step, Task
from tabrl.runtime.queue import UniqueQueue
from tabrl.runtime.random import RandomStream
from tabrl.runtime.state_keys import declare_state

_MAX_PLANNING_DISCOUNT = 0.999  # keeps the values of a cycle with positive reward finite

# Beyond this many tries n, the probability of a novel outcome falls as 1 / n² instead of 1 / n, so
# that the agent comes to exploit.
_QUADRATIC_DECAY_TRIES = 200

# The optimistic value is a multiple of the observed rewards, since larger ones may be undiscovered.
_GAIN_WEIGHT = 8.0
_TERMINAL_WEIGHT = 2.0
# The weight of losses grows with the exploration weight, and reaches 1 when that reaches this.
_FULL_LOSS_EXPLORATION_WEIGHT = 4
# A change in optimism recomputes every value, so it is deferred until it is at least this factor.
_MIN_OPTIMISM_GROWTH = 1.2

# The backup tolerance is the optimistic value per step of the horizon, divided by this.
_TOLERANCE_DIVISOR = 200

# The backup budget is a token bucket: steps that change few values fund those that change many.
_BUDGET_PER_STEP = 50
_BASE_MAX_BUDGET = 100_000
_MAX_BUDGET_PER_TRIED_PAIR = 50


@dataclass
class Explorer(ModelBasedPlanner):
    """Optimistic planning in a count model, with no hyperparameters to tune.

    It aims at a good final policy from few steps, not at a high return while learning. It
    recommends the optimal policy of its count model, without the optimism.

    Parameters
    ----------
    forgetting : float, default 1
        The factor, in (0, 1], by which each try of a pair multiplies its earlier counts.

    Notes
    -----
    The agent plans as if each try had a probability p of a novel outcome, whose value U exceeds any
    return that the observed rewards allow:

    Q(s, a) = (1 − p) [R̂(s, a) + γ Σ T̂(s′ | s, a) V(s′)] + p U,

    where p = min(1, σ / (n (1 + n / 200))) after n tries, and an untried pair has the value U.

    σ = (mismatches + w) / (second tries + 1) measures how often the second try of a pair has
    differed from its first, so a deterministic environment is traversed about once. σ is at least 1
    in a state where any action has had two outcomes. The exploration weight w follows
    √(steps / tried pairs), so no pair is abandoned permanently.

    A change in V(s′) is propagated to its predecessors by small backups. The states are processed
    in FIFO order, since a priority queue would cost more time than it saved.

    References
    ----------
    van Seijen and Sutton (2013), "Planning by prioritized sweeping with small backups".

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import Explorer
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), Explorer(), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "explorer"
    forgetting: float = 1.0

    stored_state = declare_state(
        "observed_reward_scale",
        "stochasticity_estimate",
        "is_stochastic",
        "optimistic_value",
        "exploration_weight",
        "tried_pair_count",
        "backup_queue",
        "propagated_values",
        "backup_weights",
        "backup_budget",
    )

    def reset(self, task: Task) -> None:
        planning_task = Task(task.first, task.stop, min(task.discount, _MAX_PLANNING_DISCOUNT))
        model = CountModel(planning_task, forgetting=self.forgetting)
        self._initialize_planner(model, initial_value=MIN_RETURN_SCALE)
        self.observed_reward_scale = RewardScale(task.discount)
        self.stochasticity_estimate = StochasticityEstimate()
        # By pair: whether any pair of the same state has had two outcomes.
        self.is_stochastic = np.zeros(task.n_pairs, np.bool_)
        self.optimistic_value = np.full(1, MIN_RETURN_SCALE)  # U
        self.exploration_weight = np.ones(1)  # w
        self.tried_pair_count = np.zeros(1)
        # The states whose value in `q.best` differs from that in `propagated_values`.
        self.backup_queue = UniqueQueue(task.n_states)
        # The V(s′) from which the current action values were computed.
        self.propagated_values = np.full(task.n_states, MIN_RETURN_SCALE)
        # By pair: (1 − p) γ / n, the derivative of Q(s, a) with respect to one try's V(s′).
        self.backup_weights = np.zeros(task.n_pairs)
        self.backup_budget = np.full(1, self._get_max_backup_budget())

    def act(self, state: int, rng: RandomStream) -> int:
        return self.q.best_pair(state, rng)

    def observe(self, step: Step, rng: RandomStream) -> None:
        tries = self.tries[step.pair]
        self.tried_pair_count[0] += tries == 0
        if tries == 1:
            self.stochasticity_estimate.record_second_try(step, self.model)
        is_new_outcome = self._record_step(step)
        if is_new_outcome and tries:
            for pair in self.task.pairs(step.state):
                self.is_stochastic[pair] = True
        self.observed_reward_scale.record(step)
        self._update_optimism()

        self._back_up_state(step.state)
        max_budget = self._get_max_backup_budget()
        self.backup_budget[0] = min(self.backup_budget[0] + _BUDGET_PER_STEP, max_budget)
        self._propagate_value_change(step.state)
        while self.backup_budget[0] > 0 and not self.backup_queue.is_empty():
            self._propagate_value_change(self.backup_queue.pop())

    def conclusions(self) -> Conclusions:
        return self.model.solve(self.task.discount)

    def _compute_backup_value(self, pair: int) -> float:
        """The optimistic Q(s, a). This also updates the pair's weight for later small backups."""
        tries = self.model.count[pair]
        rate = self.stochasticity_estimate.compute_mismatch_rate(self.exploration_weight[0])
        stochasticity = max(rate, np.float64(self.is_stochastic[pair]))
        effective_tries = tries * (1 + tries / _QUADRATIC_DECAY_TRIES)
        novelty_probability = min(stochasticity / effective_tries, 1.0)
        self.backup_weights[pair] = (1 - novelty_probability) * self.model.task.discount / tries
        value = self.model.look_ahead(pair, self.propagated_values, mean_value=0.0)
        return float(value + novelty_probability * (self.optimistic_value[0] - value))

    def _propagate_value_change(self, state: int) -> None:
        """Small backups: Q(s, a) ← Q(s, a) + (1 − p) γ T̂(state | s, a) ΔV(state)."""
        q = self.q
        tolerance = self._get_backup_tolerance()
        change = q.best[state] - self.propagated_values[state]
        if abs(change) <= tolerance:
            return
        self.propagated_values[state] = q.best[state]
        backup_count = 0
        link = self.model.predecessor_heads[state]
        while link != END_OF_LIST:
            transition = self.model.transitions[link]
            predecessor = transition["state"]
            pair = transition["pair"]
            link = transition["predecessor_link"]
            pair_change = self.backup_weights[pair] * transition["count"] * change
            q.set(predecessor, pair, q.values[pair] + pair_change)
            if abs(q.best[predecessor] - self.propagated_values[predecessor]) > tolerance:
                self.backup_queue.push(predecessor)
            backup_count += 1
        self.backup_budget[0] -= backup_count
        self.backup_count[0] += backup_count

    def _update_optimism(self) -> None:
        """Increase U and w to their targets, once either is far enough below its target."""
        weight = self.exploration_weight[0]
        target_value = self.observed_reward_scale.compute_return_scale(
            gain_weight=_GAIN_WEIGHT,
            loss_weight=min(weight / _FULL_LOSS_EXPLORATION_WEIGHT, 1.0),
            terminal_weight=_TERMINAL_WEIGHT,
        )
        target_weight = math.sqrt(self.steps[0] / self.tried_pair_count[0])
        is_weight_stale = target_weight > max(_MIN_OPTIMISM_GROWTH * weight, weight + 1)
        if is_weight_stale or target_value > _MIN_OPTIMISM_GROWTH * self.optimistic_value[0]:
            self.optimistic_value[0] = max(target_value, self.optimistic_value[0])
            self.exploration_weight[0] = max(target_weight, weight)
            self._reinitialize_values()

    def _reinitialize_values(self) -> None:
        """Restart planning from V = U, with every state queued and a full budget."""
        self.propagated_values[:] = self.optimistic_value[0]
        for state in range(self.task.n_states):
            for pair in self.task.pairs(state):
                if self.model.count[pair]:
                    self.q.values[pair] = self._compute_backup_value(pair)
                else:
                    self.q.values[pair] = self.optimistic_value[0]
            self.q.recompute_best(state)
            self.backup_queue.push(state)
        self.backup_budget[0] = self._get_max_backup_budget()

    def _get_max_backup_budget(self) -> int:
        return _BASE_MAX_BUDGET + _MAX_BUDGET_PER_TRIED_PAIR * int(self.tried_pair_count[0])

    def _get_backup_tolerance(self) -> float:
        value_per_step = self.optimistic_value[0] / self.observed_reward_scale.horizon
        return float(value_per_step / _TOLERANCE_DIVISOR)
