"""The solution methods. Each maps the latest backup to the input of the next one.

`tabrl list` shows the first line of each docstring.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from tabrl.planning.error_bounds import compute_shift_and_residual
from tabrl.planning.operator import Backup, BellmanOperator, Capability, TargetResidualFunction
from tabrl.planning.policy_evaluation import PolicyEvaluationSolver
from tabrl.planning.solver_types import SolverStats
from tabrl.planning.stored.linear_program import solve_linear_program
from tabrl.runtime.arrays import FloatArray, IndexArray, argsort_approximately

_MODIFIED_POLICY_ITERATION_SWEEPS = 20

# Policy iteration.
# After this many evaluations, policies may be cycling: evaluate exactly, and count repeats.
_MAX_INEXACT_EVALUATIONS = 12
_MAX_POLICY_OCCURRENCES = 2
# An unchanged policy is evaluated again only if the residual fell below this fraction.
_MIN_RESIDUAL_REDUCTION = 0.9
# An evaluation is exact if its residual is this many times below a backup's rounding error.
_EXACT_RESIDUAL_DIVISOR = 16

# Auto.
_MAX_SPARSE_ENTRIES_PER_STATE = 50
_MIN_ORDERED_SWEEP_STATES = 201
_MIN_STATES_PER_REWARDING_STATE = 10
_MIN_CHANGED_STATES_FOR_SWEEP = 21
_MAX_EVALUATIONS_WITH_SWEEPS = 48
# The residual of an inexact evaluation, relative to the Bellman residual.
_LOOSE_FORCING_TERM = 0.1
_TIGHT_FORCING_TERM = 1e-6


class Method(ABC):
    """One run of a method. The solver loop performs the backups and decides when to stop."""

    # Whether a constant added to the input only shifts the output, if the operator allows that.
    is_shift_invariant: ClassVar[bool] = True

    def __init__(
        self,
        operator: BellmanOperator,
        get_target_residual: TargetResidualFunction,
        stats: SolverStats,
        is_cold_start: bool,
    ) -> None:
        self._operator = operator
        self._get_target_residual = get_target_residual
        self._stats = stats
        self._is_cold_start = is_cold_start  # whether the current values are arbitrary
        self._adapt_to_capabilities()

    @abstractmethod
    def improve_values(self, backup: Backup, residual: float) -> FloatArray | None:
        """The values to back up next, or None if the method can make no more progress."""

    def _adapt_to_capabilities(self) -> None:  # noqa: B027 (most methods need none)
        """If the operator lacks a capability, select a fallback or raise InputError."""


class ValueIteration(Method):
    """Back up every state from the previous iteration's values."""

    def improve_values(self, backup: Backup, residual: float) -> FloatArray:
        return backup.values


class GaussSeidel(Method):
    """Back up in place, from the best state to the worst."""

    is_shift_invariant = False

    def improve_values(self, backup: Backup, residual: float) -> FloatArray:
        decreasing_order = argsort_approximately(backup.values)[::-1]
        return self._operator.sweep_in_place(backup.values, decreasing_order)

    def _adapt_to_capabilities(self) -> None:
        self._operator.require_capability(Capability.IN_PLACE_SWEEPS, 'method="gauss-seidel"')


class ModifiedPolicyIteration(Method):
    """Follow each backup with a few sweeps of its policy."""

    def improve_values(self, backup: Backup, residual: float) -> FloatArray:
        policy = self._operator.create_policy_operator(backup.policy_pairs)
        rewards = policy.compute_rewards()
        values = backup.values
        for _ in range(_MODIFIED_POLICY_ITERATION_SWEEPS):
            values = policy.add_expectation(rewards, self._operator.discount, values)
        return values


class PolicyIteration(Method):
    """Evaluate each policy exactly. A tie keeps the current action."""

    _previous_pairs: IndexArray | None = None  # the policy that was evaluated last
    _previous_residual = math.inf
    _evaluation_count = 0

    def improve_values(self, backup: Backup, residual: float) -> FloatArray | None:
        operator = self._operator
        policy_pairs = backup.policy_pairs
        if operator.discount == 1:
            policy_pairs = self._make_policy_proper(policy_pairs)
        is_unchanged = self._previous_pairs is not None and np.array_equal(
            policy_pairs, self._previous_pairs
        )
        if is_unchanged and not residual < _MIN_RESIDUAL_REDUCTION * self._previous_residual:
            return None
        self._evaluation_count += 1
        if not is_unchanged and self._detect_cycle(policy_pairs):
            return None
        self._previous_pairs = policy_pairs
        self._previous_residual = residual

        tolerance = self._select_evaluation_tolerance(backup, residual, is_unchanged)
        policy = operator.create_policy_operator(policy_pairs)
        values = backup.input_values
        swept_values = backup.values
        if is_unchanged or policy_pairs is not backup.policy_pairs:
            # A pair that was kept in a tie, or substituted, is below the maximum in `backup`.
            rewards = policy.compute_rewards()
            swept_values = policy.add_expectation(rewards, operator.discount, values)
        return self._evaluation_solver.evaluate_policy(
            policy_pairs, policy, values, swept_values - values, tolerance
        )

    def _adapt_to_capabilities(self) -> None:
        # Exact evaluation needs factors: BiCGSTAB alone can stall.
        purpose = 'method="policy-iteration"'
        if self._operator.discount == 1:
            self._operator.require_capability(
                Capability.TRANSITION_GRAPH, f"{purpose} with discount 1"
            )
        self._operator.require_capability(Capability.POLICY_FACTORIZATION, purpose)

    @cached_property
    def _evaluation_solver(self) -> PolicyEvaluationSolver:
        return PolicyEvaluationSolver(self._operator, self._stats)

    @cached_property
    def _occurrence_counts(self) -> Counter[int]:
        return Counter()

    def _detect_cycle(self, policy_pairs: IndexArray) -> bool:
        """Near discount 1, rounding can exceed the tie tolerance. Refinement then takes over."""
        if self._evaluation_count <= _MAX_INEXACT_EVALUATIONS:
            return False
        policy_hash = hash(policy_pairs.tobytes())
        self._occurrence_counts[policy_hash] += 1
        return self._occurrence_counts[policy_hash] > _MAX_POLICY_OCCURRENCES

    def _select_evaluation_tolerance(
        self, backup: Backup, residual: float, is_unchanged: bool
    ) -> float:
        exact_tolerance = backup.rounding_error / _EXACT_RESIDUAL_DIVISOR
        final_tolerance = max(self._get_target_residual(backup.values) / 2, exact_tolerance)
        if is_unchanged:
            return final_tolerance
        may_cycle = self._evaluation_count > _MAX_INEXACT_EVALUATIONS
        min_tolerance = exact_tolerance if may_cycle else final_tolerance
        return max(min_tolerance, self._update_inexact_tolerance(residual))

    def _update_inexact_tolerance(self, residual: float) -> float:
        """The tolerance for evaluating a policy that may still change."""
        return 0.0

    def _make_policy_proper(self, policy_pairs: IndexArray) -> IndexArray:
        """Replace the pairs of states that never terminate, which have no finite value."""
        graph = self._operator.get_transition_graph()
        is_nonterminating = graph.find_nonterminating_states(policy_pairs)
        if not is_nonterminating.any():
            return policy_pairs
        proper_pairs = self._previous_pairs
        if proper_pairs is None:
            is_allowed = np.ones_like(graph.is_terminating)
            proper_pairs = graph.find_pairs_toward_goal(graph.is_terminating, is_allowed)
        return np.where(is_nonterminating, proper_pairs, policy_pairs)


class LinearProgramming(PolicyIteration):
    """Minimize Σv subject to v ≥ r + γPv with HiGHS, then refine by policy iteration."""

    _PURPOSE = 'method="linear-programming"'
    _is_program_solved = False

    def improve_values(self, backup: Backup, residual: float) -> FloatArray | None:
        if self._is_program_solved:
            return super().improve_values(backup, residual)
        self._is_program_solved = True
        problem = self._operator.to_csr_operator(self._PURPOSE)
        values = solve_linear_program(problem, backup.policy_pairs)
        return backup.values if values is None else values

    def _adapt_to_capabilities(self) -> None:
        self._operator.require_capability(Capability.EXPLICIT_MATRIX, self._PURPOSE)
        super()._adapt_to_capabilities()


class Auto(PolicyIteration):
    """Inexact policy iteration, with Gauss-Seidel sweeps where they help.

    Each policy-improvement step propagates a change by about one transition. If rows are short,
    backups are cheap and propagate it further: ordered sweeps at the start if the model has a goal,
    and one Gauss-Seidel sweep between evaluations. Each is skipped if the operator lacks it.
    """

    _has_just_swept = False
    _used_ordered_sweeps = False
    _uses_value_iteration = False
    _reference_residual = math.inf

    def improve_values(self, backup: Backup, residual: float) -> FloatArray | None:
        operator = self._operator
        if self._uses_value_iteration:
            return backup.values
        is_sparse = operator.entry_count < _MAX_SPARSE_ENTRIES_PER_STATE * operator.state_count

        if self._is_cold_start:
            self._is_cold_start = False
            if is_sparse and self._should_run_ordered_sweeps(backup):
                self._stats.record_technique("a Gauss-Seidel wave")
                self._used_ordered_sweeps = True
                return operator.run_ordered_sweeps(self._get_target_residual)

        self._has_just_swept = is_sparse and not self._has_just_swept and self._should_sweep(backup)
        if self._has_just_swept:
            # Start from below: the policy just evaluated changes every value by the minimum.
            shift, _ = compute_shift_and_residual(operator, backup.min_change, backup.min_change)
            values = backup.values + shift
            return operator.sweep_in_place(
                values, self._evaluation_solver.sort_states(values)[::-1]
            )

        new_values = super().improve_values(backup, residual)
        if new_values is None and Capability.POLICY_FACTORIZATION not in operator.capabilities:
            # Unpreconditioned BiCGSTAB can stall far above the rounding error.
            self._switch_to_value_iteration()
            return backup.values
        return new_values

    def _adapt_to_capabilities(self) -> None:
        operator = self._operator
        if operator.discount == 1 and Capability.TRANSITION_GRAPH not in operator.capabilities:
            self._switch_to_value_iteration()

    def _switch_to_value_iteration(self) -> None:
        self._stats.record_technique("value iteration")
        self._uses_value_iteration = True

    def _should_run_ordered_sweeps(self, first_backup: Backup) -> bool:
        """Whether the model is large, has choices, and has a goal or sparse rewards."""
        operator = self._operator
        if not (
            _MIN_ORDERED_SWEEP_STATES <= operator.state_count < operator.pair_count
            and Capability.ORDERED_SWEEPS in operator.capabilities
        ):
            return False
        rewarding_count = np.count_nonzero(first_backup.values > first_backup.min_change)
        if rewarding_count * _MIN_STATES_PER_REWARDING_STATE < operator.state_count:
            return True
        return operator.can_terminate or operator.has_absorbing_state()

    def _should_sweep(self, backup: Backup) -> bool:
        """Whether evaluations are expensive and the policy still changes in many states."""
        if (
            self._previous_pairs is None
            or self._evaluation_solver.uses_sweeps
            or self._evaluation_count > _MAX_EVALUATIONS_WITH_SWEEPS
            or Capability.IN_PLACE_SWEEPS not in self._operator.capabilities
        ):
            return False
        changed_count = np.count_nonzero(backup.policy_pairs != self._previous_pairs)
        return bool(changed_count >= _MIN_CHANGED_STATES_FOR_SWEEP)

    def _update_inexact_tolerance(self, residual: float) -> float:
        # This at least halves each time, so the method tends to exact policy iteration and ends.
        self._reference_residual = min(residual, self._reference_residual / 2)
        # A loose evaluation would lose the small value differences that ordered sweeps found. With
        # discount 1, it could also select a policy with an extremely long expected episode.
        needs_accuracy = self._used_ordered_sweeps or (
            self._operator.discount == 1 and not self._evaluation_solver.uses_sweeps
        )
        forcing_term = _TIGHT_FORCING_TERM if needs_accuracy else _LOOSE_FORCING_TERM
        return self._reference_residual * forcing_term


MethodName = Literal[
    "auto",
    "value-iteration",
    "gauss-seidel",
    "policy-iteration",
    "modified-policy-iteration",
    "linear-programming",
]
METHODS: dict[str, type[Method]] = {
    "auto": Auto,
    "value-iteration": ValueIteration,
    "gauss-seidel": GaussSeidel,
    "policy-iteration": PolicyIteration,
    "modified-policy-iteration": ModifiedPolicyIteration,
    "linear-programming": LinearProgramming,
}
