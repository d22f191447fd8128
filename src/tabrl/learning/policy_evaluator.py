"""Compare learned policies and values with the exact ones of a model."""

import contextlib
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tabrl.errors import ConvergenceError, NoTotalError
from tabrl.learning.adapters import Adapter
from tabrl.learning.termination import find_reachable_states
from tabrl.model.mdp import MDP
from tabrl.model.policy import Policy
from tabrl.model.state_action_index import NO_PAIR
from tabrl.planning.api import evaluate, solve
from tabrl.planning.batch_evaluation import evaluate_policy_batch
from tabrl.planning.model_conversion import create_bellman_operator
from tabrl.planning.results import Evaluation, Solution
from tabrl.planning.stored.problem import CsrOperator
from tabrl.runtime.arrays import FloatArray, IndexArray, IntArray, compute_max_abs
from tabrl.runtime.jit import inline_sum, kernel

Result = TypeVar("Result")

_RELATIVE_TOLERANCE = 1e-6
_SMALL_REWARD_SCALE = 0.1  # Above this, the planner's default absolute tolerance is adequate.


class PolicyEvaluator:
    """Exact quantities of one model, each computed on first use.

    Arguments have a row per seed, and use the state and pair indices of `adapter`. Those differ
    from the model's if the environment is a live env.

    Parameters
    ----------
    mdp
        The model.
    adapter
        The agents' numbering of states and pairs.
    discount
        The discount of every value.
    policy
        The policy over `mdp` whose values passive agents estimate, or None for control.
    """

    def __init__(self, mdp: MDP, adapter: Adapter, discount: float, policy: Policy | None) -> None:
        self.mdp = mdp
        self._adapter = adapter
        self._discount = discount
        self._policy = policy
        self._has_model_indices = adapter.states is mdp.states
        self._start_values_by_hash: dict[int, float] = {}

    @cached_property
    def optimal(self) -> Solution:
        return _plan_with_relative_tolerance(solve, self.mdp, discount=self._discount)

    @cached_property
    def ground_truth(self) -> Evaluation:
        """The values that agents estimate: those of the given policy, or else the optimal ones."""
        return self.optimal if self._policy is None else self._evaluate_policy(self._policy)

    def compute_policy_values(self, pairs: IndexArray) -> FloatArray:
        """The start value of each deterministic policy, or NaN where it is undefined."""
        if self._policy is not None:
            return np.full(len(pairs), self.ground_truth.start_value)
        model_pairs = self.to_model_pairs(pairs)
        values = evaluate_policy_batch(self._planning_problem, self.mdp.start, model_pairs)
        values = self.mdp.objective.to_user(values) + 0.0  # The addition turns -0.0 into 0.0.
        for row in np.flatnonzero(np.isnan(values)):  # the cases that need the general evaluator
            values[row] = self._compute_start_value(model_pairs[row])
        return values

    def compute_regrets(self, pair_counts: IntArray) -> FloatArray:
        """Σ N(s, a) · (V*(s) − Q*(s, a)), where N is `pair_counts`."""
        # A live env's pairs change as its action masks are observed, so they cannot be cached.
        gaps = self._cached_pair_gaps if self._has_model_indices else self._compute_pair_gaps()
        regrets = np.empty(len(pair_counts))
        _compute_weighted_sums(pair_counts, gaps, regrets)
        return regrets

    def compute_rms_errors(self, values: FloatArray) -> FloatArray:
        """The root mean square error over the reachable, non-terminal states of finite value."""
        states, true_values = self._learnable_states_and_values
        squared_errors = np.empty(len(values))
        _sum_squared_errors(values, states, true_values, squared_errors)
        return np.sqrt(squared_errors / (len(states) or np.nan))

    def select_model_states(self, array: NDArray[Any]) -> NDArray[Any]:
        """Reindex the last axis of `array` from the adapter's states to the model's."""
        return array if self._has_model_indices else array.take(self._adapter_states, axis=-1)

    def to_model_pairs(self, pairs: IndexArray) -> IndexArray:
        """The same policies in the model. An action that a state lacks there becomes its first."""
        if self._has_model_indices:
            return pairs
        actions = self._adapter.pair_index.pair_action[self.select_model_states(pairs)]
        states = np.arange(len(self.mdp.states))
        return np.ascontiguousarray(self._model_pair_table[states, actions])

    def _evaluate_policy(self, policy: Policy) -> Evaluation:
        return _plan_with_relative_tolerance(evaluate, self.mdp, policy, discount=self._discount)

    def _compute_start_value(self, model_pairs: IndexArray) -> float:
        key = hash(model_pairs.tobytes())
        if key not in self._start_values_by_hash:
            try:
                value = self._evaluate_policy(Policy.from_pairs(self.mdp, model_pairs)).start_value
            except (NoTotalError, ConvergenceError):
                value = np.nan
            self._start_values_by_hash[key] = value
        return self._start_values_by_hash[key]

    def _compute_pair_gaps(self) -> FloatArray:
        """`_action_gaps` for each of the adapter's pairs."""
        pair_index = self._adapter.pair_index
        model_states = np.zeros(pair_index.state_count, np.int64)
        model_states[self._adapter_states] = np.arange(len(self.mdp.states))
        gaps: FloatArray = self._action_gaps[
            model_states[pair_index.pair_state], pair_index.pair_action
        ]
        return gaps

    @cached_property
    def _cached_pair_gaps(self) -> FloatArray:
        return self._compute_pair_gaps()

    @cached_property
    def _action_gaps(self) -> FloatArray:
        """V*(s) − Q*(s, a) by model state and action; 0 where the error bound allows a tie."""
        with np.errstate(invalid="ignore"):  # ∞ − ∞ is NaN, which becomes a gap of 0 below.
            differences = self.optimal.values[:, None] - self.optimal.q_values()
        gaps = self.mdp.objective.to_maximized(differences)
        return np.where(gaps > 2 * self.optimal.error_bound, gaps, 0.0)

    @cached_property
    def _planning_problem(self) -> CsrOperator:
        return create_bellman_operator(self.mdp, self._discount)

    @cached_property
    def _learnable_states_and_values(self) -> tuple[IndexArray, FloatArray]:
        true_values = self.ground_truth.values
        is_reachable = find_reachable_states(self.mdp, self._policy)
        is_learnable = is_reachable & ~self.mdp.final & np.isfinite(true_values)
        return self._adapter_states[is_learnable].astype(np.uint32), true_values[is_learnable]

    @cached_property
    def _adapter_states(self) -> IntArray:
        """The adapter's index of each of the model's states."""
        if self._has_model_indices:
            return np.arange(len(self.mdp.states))
        return np.array([self._adapter.states.index(label) for label in self.mdp.states])

    @cached_property
    def _model_pair_table(self) -> IndexArray:
        """By model state and action: the pair, or the state's first if it lacks the action."""
        pair_index = self.mdp.pair_index
        table = pair_index.to_table(np.arange(pair_index.pair_count), fill_value=NO_PAIR)
        return np.where(table == NO_PAIR, pair_index.first_pairs[:, None], table).astype(np.uint32)


def compute_uniform_value(mdp: MDP, discount: float) -> float:
    """The start value of the uniform random policy."""
    return _plan_with_relative_tolerance(evaluate, mdp, "uniform", discount=discount).start_value


def _plan_with_relative_tolerance(
    planner: Callable[..., Result], mdp: MDP, *arguments: Any, discount: float
) -> Result:
    """Call `solve` or `evaluate`, with a tolerance that scales down with small rewards."""
    plan = partial(planner, mdp, *arguments, discount=discount, progress=False)
    rewards = mdp.storage.rewards
    reward_scale = float(np.ptp(rewards)) or compute_max_abs(rewards)
    if 0 < reward_scale < _SMALL_REWARD_SCALE:
        with contextlib.suppress(ConvergenceError):
            return plan(tol=_RELATIVE_TOLERANCE * reward_scale)
    return plan()


# These sums are kernels because NumPy's order of summation, and so the last bit of a seed's result,
# would depend on the number of rows.
@kernel
def _compute_weighted_sums(counts: IntArray, weights: FloatArray, sums: FloatArray) -> None:
    for row in range(len(sums)):
        sums[row] = _compute_weighted_sum(counts[row], weights)


@inline_sum
def _compute_weighted_sum(counts: IntArray, weights: FloatArray) -> float:
    total = 0.0
    for index in range(len(weights)):
        weight = weights[index]
        total += counts[index] * weight if counts[index] else 0.0  # A weight may be infinite.
    return total


@kernel
def _sum_squared_errors(
    values: FloatArray, states: IndexArray, true_values: FloatArray, sums: FloatArray
) -> None:
    for row in range(len(sums)):
        total = 0.0
        for index in range(len(states)):
            total += (values[row, states[index]] - true_values[index]) ** 2
        sums[row] = total
