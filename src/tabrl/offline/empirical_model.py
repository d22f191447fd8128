"""The maximum-likelihood model of some of a log's folds.

Throughout this package, a `policy` array holds the probability of each pair of the log.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tabrl.model.builders.from_counts import build_dynamics_from_counts
from tabrl.model.graph import TransitionGraph
from tabrl.offline.folds import FOLD_COUNT
from tabrl.offline.policy_chain import PolicyChain, build_transient_chain, terminate_closed_classes
from tabrl.offline.transition_counts import TransitionCounts
from tabrl.offline.transition_hashing import TransitionSums
from tabrl.planning.occupancy import compute_occupancy
from tabrl.planning.solver import solve_to_residual
from tabrl.planning.stored.problem import CsrOperator
from tabrl.runtime.arrays import UNIT_ROUNDOFF, BoolArray, FloatArray, compute_max_abs

# Replaces discount 1 while a policy is chosen, since a candidate may take 1e16 steps to terminate.
_SEARCH_DISCOUNT = 1 - 1e-6
# The weight of the whole log's start states, so that folds with no start have a distribution.
_START_SMOOTHING = 1e-9

_RELATIVE_BACKUP_ERROR = 1000 * UNIT_ROUNDOFF  # the solver's allowance for rounding in one backup
_RELATIVE_VALUE_RESIDUAL = 1e-9  # the solver's target, relative to the largest mean reward
# A sum of squares below these two terms is cancellation error, or rounding in the values.
_RELATIVE_CANCELLATION_ERROR = 1e-12
_RELATIVE_TARGET_ERROR = 1e-11

# The weight, in degrees of freedom, of the log's overall variance in the variance of each state.
_VARIANCE_PRIOR_DEGREES = 10


def divide_by_counts(sums: FloatArray, counts: FloatArray) -> FloatArray:
    """`sums / counts`, with a count of 0 read as 1. A weighted count can be between 0 and 1."""
    return sums / np.where(counts > 0, counts, 1.0)


class EmpiricalModel:
    """Transition frequencies and mean rewards, for policy evaluation and improvement.

    A pair with no steps in this model terminates the episode, with the pessimistic reward
    `unknown_value`.

    Attributes
    ----------
    counts
        The counts of the whole log.
    has_fold
        By fold: whether the model's start states come from it. By default its steps do too.
    sums
        The sums by transition from which the model is estimated.
    discount
        The user's discount. `problem.discount` differs from it only if it is 1 and the model was
        created without `is_exact`.
    pair_counts, state_counts
        The number of steps in `sums`, by pair and by state.
    start_distribution, episode_count
        The distribution of start states, and the number of starts that it is estimated from.
    behaviour_policy
        The empirical action frequencies. A state with no steps takes its placeholder pair.
    unknown_value
        The lowest value of a visited state under the behaviour policy.
    problem
        The planning problem, with one row for each pair of the log.
    """

    def __init__(
        self,
        counts: TransitionCounts,
        has_fold: BoolArray,
        discount: float,
        *,
        sums: TransitionSums | None = None,
        is_exact: bool = False,
    ) -> None:
        self.counts = counts
        self.has_fold = has_fold
        self.sums = counts.sum_folds(has_fold) if sums is None else sums
        self.discount = discount
        self.pair_counts = counts.sum_by_pair(self.sums.weight)
        self.state_counts = counts.sum_by_state(self.pair_counts)

        start_counts = counts.fold_start_counts[has_fold].sum(axis=0)
        start_weights = start_counts + _START_SMOOTHING * counts.fold_start_counts.sum(axis=0)
        self.episode_count: float = max(start_weights.sum(), 1.0)
        self.start_distribution: FloatArray = start_weights / start_weights.sum()

        self.behaviour_policy = divide_by_counts(
            self.pair_counts, counts.expand_to_pairs(self.state_counts)
        )
        self.behaviour_policy[counts.placeholder_pairs] = self.state_counts == 0

        # `unknown_value` depends on the behaviour's values, so those are first solved with 0.
        problem = self._build_problem(is_exact)
        self._reward_scale = compute_max_abs(problem.rewards) or 1.0
        chain = build_transient_chain(problem, self.behaviour_policy)
        if discount == 1:
            chain = terminate_closed_classes(chain, problem, counts, unknown_value=0.0)
        self._behaviour_terminates = not chain.is_closed.any()
        self._initial_behaviour_values = self.compute_chain_values(chain)
        known_values = self._initial_behaviour_values[(self.state_counts > 0) & ~chain.is_closed]
        self.unknown_value = float(known_values.min()) if len(known_values) else 0.0
        self.problem = problem.replace_rewards(
            np.where(self.pair_counts > 0, problem.rewards, self.unknown_value)
        )

    @classmethod
    def from_all_folds(cls, counts: TransitionCounts, discount: float) -> EmpiricalModel:
        return cls(counts, np.ones(FOLD_COUNT, np.bool_), discount, is_exact=True)

    @cached_property
    def policy_search_model(self) -> EmpiricalModel:
        """The model of the same steps in which to choose a policy. Its discount is below 1."""
        if self.problem.discount < 1:
            return self
        return EmpiricalModel(self.counts, self.has_fold, self.discount, sums=self.sums)

    @cached_property
    def mean_rewards(self) -> FloatArray:
        """By pair, with 0 for a pair that has no steps."""
        return divide_by_counts(self.counts.sum_by_pair(self.sums.reward), self.pair_counts)

    @cached_property
    def behaviour_values(self) -> FloatArray:
        return self.compute_values(self.behaviour_policy, self._initial_behaviour_values)

    @cached_property
    def behaviour_occupancy(self) -> FloatArray:
        return self.compute_occupancy(self.build_chain(self.behaviour_policy))

    @cached_property
    def behaviour_target_deviations(self) -> FloatArray:
        return self.estimate_target_deviations(self.behaviour_values)

    @property
    def action_value_errors(self) -> FloatArray:
        """By pair, the standard error of the mean Bellman target under the behaviour policy."""
        sample_sizes = np.maximum(self.pair_counts, 1)
        errors: FloatArray = self.behaviour_target_deviations / np.sqrt(sample_sizes)
        return errors

    @property
    def is_stochastic(self) -> bool:
        """Whether the estimates have sampling noise, from which selection bias could arise."""
        return bool(self.behaviour_target_deviations.any())

    def build_chain(self, policy: FloatArray) -> PolicyChain:
        chain = build_transient_chain(self.problem, policy)
        if self.discount < 1:
            return chain
        # A policy that includes every action of a terminating behaviour policy terminates too.
        if self._behaviour_terminates and policy[self.behaviour_policy > 0].all():
            return chain
        return terminate_closed_classes(chain, self.problem, self.counts, self.unknown_value)

    def compute_values(
        self, policy: FloatArray, initial_values: FloatArray | None = None
    ) -> FloatArray:
        """The value of each state under `policy`."""
        return self.compute_chain_values(self.build_chain(policy), initial_values)

    def compute_chain_values(
        self, chain: PolicyChain, initial_values: FloatArray | None = None
    ) -> FloatArray:
        target_residual = _RELATIVE_VALUE_RESIDUAL * self._reward_scale
        return solve_to_residual(chain.problem, target_residual, initial_values=initial_values)

    def compute_start_value(self, values: FloatArray) -> float:
        return float(self.start_distribution @ values)

    def compute_advantages(self, values: FloatArray) -> FloatArray:
        """By pair, Q(s, a) − Σ_b behaviour(b | s) Q(s, b), where Q looks ahead to `values`."""
        action_values = self.problem.compute_action_values(values)
        baselines = self.counts.sum_by_state(self.behaviour_policy * action_values)
        return action_values - self.counts.expand_to_pairs(baselines)

    def compute_occupancy(self, chain: PolicyChain) -> FloatArray:
        """The expected discounted number of steps with each pair, from the start distribution."""
        no_states = np.zeros(len(self.start_distribution), np.bool_)
        state_occupancy = compute_occupancy(chain.problem, self.start_distribution, no_states)
        return chain.policy * self.counts.expand_to_pairs(state_occupancy)

    def compute_mean_targets(self, values: FloatArray, sums: TransitionSums) -> FloatArray:
        """By pair, the mean of the Bellman target r + γV(s′) over the steps in `sums`."""
        target_sums = sums.reward + sums.weight * self._compute_continuation_values(values)
        return divide_by_counts(
            self.counts.sum_by_pair(target_sums), self.counts.sum_by_pair(sums.weight)
        )

    def sum_squared_residuals(self, values: FloatArray) -> FloatArray:
        """By pair, the sum over its steps of (r + γV(s′) − the mean of that target)²."""
        counts = self.counts
        weight, reward_sum, squared_deviation = self.sums
        reference_reward = counts.transitions.reference_reward
        mean_targets = self.compute_mean_targets(values, self.sums)[counts.transition_pairs]
        # With d = r − reference_reward, a residual is d + offset: Σd² + (2 Σd + n offset) offset.
        offset = reference_reward + self._compute_continuation_values(values) - mean_targets
        deviation_sum = reward_sum - weight * reference_reward
        squares = squared_deviation + (2 * deviation_sum + weight * offset) * offset
        rounding_error = (
            _RELATIVE_CANCELLATION_ERROR * squared_deviation
            + weight * (_RELATIVE_TARGET_ERROR * self._reward_scale) ** 2
        )
        return counts.sum_by_pair(np.where(squares > rounding_error, squares, 0.0))

    def estimate_target_deviations(self, values: FloatArray) -> FloatArray:
        """By pair, the standard deviation of one step's Bellman target.

        The variance is pooled over the pairs of a state, and shrunk towards that of all states.
        """
        counts = self.counts
        squares = counts.sum_by_state(self.sum_squared_residuals(values))
        degrees_of_freedom = counts.sum_by_state(np.maximum(self.pair_counts - 1, 0))
        if degrees_of_freedom.sum() >= _VARIANCE_PRIOR_DEGREES:
            overall_variance = squares.sum() / degrees_of_freedom.sum()
        else:
            overall_variance = self._reward_scale**2
        variances = (squares + _VARIANCE_PRIOR_DEGREES * overall_variance) / (
            degrees_of_freedom + _VARIANCE_PRIOR_DEGREES
        )
        deviations: FloatArray = np.sqrt(counts.expand_to_pairs(variances) * counts.design_effect)
        return deviations

    def _compute_continuation_values(self, values: FloatArray) -> FloatArray:
        """By transition, γV(s′), or 0 if it terminates."""
        transitions = self.counts.transitions
        next_values = self.problem.discount * values[transitions.next_state]
        return np.where(transitions.terminated, 0.0, next_values)

    def _build_problem(self, is_exact: bool) -> CsrOperator:
        dynamics = build_dynamics_from_counts(
            self.counts.pair_index,
            self.counts.weight_transitions(self.sums.weight),
            pair_counts=self.pair_counts,
        )
        return CsrOperator(
            graph=TransitionGraph(dynamics),
            rewards=self.mean_rewards,
            reward_error=np.zeros(len(self.mean_rewards)),
            discount=_SEARCH_DISCOUNT if self.discount == 1 and not is_exact else self.discount,
            relative_error=_RELATIVE_BACKUP_ERROR,
        )


def iterate_training_models(counts: TransitionCounts, discount: float) -> Iterator[EmpiricalModel]:
    """For each fold in order, the model of the other folds."""
    for fold in range(FOLD_COUNT):
        yield EmpiricalModel(counts, np.arange(FOLD_COUNT) != fold, discount)
