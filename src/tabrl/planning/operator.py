"""The interface between the solvers and a model's storage.

The solver loop, the methods, the error bounds and backward induction see a model only as a
`BellmanOperator`. `stored.problem.CsrOperator` implements it for CSR arrays.
"""

from __future__ import annotations

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

import numpy as np

from tabrl.errors import InputError
from tabrl.runtime.arrays import UNIT_ROUNDOFF, FloatArray, IndexArray

if TYPE_CHECKING:
    from tabrl.model.graph import TransitionGraph
    from tabrl.planning.stored.problem import CsrOperator


class Capability(enum.StrEnum):
    """An optional part of `BellmanOperator`. The value describes it in error messages."""

    IN_PLACE_SWEEPS = "in-place sweeps"
    ORDERED_SWEEPS = "ordered sweeps"
    POLICY_FACTORIZATION = "a factorization of the policy's matrix"
    ADVANTAGE_PROBLEM = "advantages with rounding-error bounds"
    TRANSITION_GRAPH = "an explicit transition graph"
    EXPLICIT_MATRIX = "an explicit transition matrix"


class Backup(NamedTuple):
    """The result of one application of the Bellman operator."""

    input_values: FloatArray  # v
    values: FloatArray  # Tv
    policy_pairs: IndexArray  # by state: a pair that is greedy for v, to within `rounding_error`
    min_change: float  # min(Tv - v)
    max_change: float  # max(Tv - v)
    rounding_error: float  # a bound on the floating-point error of each of `values`


# Computes Tv. It must not modify v or an earlier result, but may keep state between calls.
BackupFunction = Callable[[FloatArray], Backup]
# Returns the Bellman residual that meets the tolerance, for values of about this size.
TargetResidualFunction = Callable[[FloatArray], float]


class StepCostBound(NamedTuple):
    """Constants such that r ≤ termination_reward × P(terminate) - min_step_cost for every pair.

    With discount 1, a positive `min_step_cost` bounds the expected length of an episode.
    """

    min_step_cost: float
    termination_reward: float


NO_STEP_COST = StepCostBound(min_step_cost=0.0, termination_reward=0.0)


class PolicyOperator(Protocol):
    """The rewards r and transition matrix P of one deterministic policy."""

    def compute_rewards(self) -> FloatArray:
        """r, by state."""

    def add_expectation(self, base: FloatArray, weight: float, values: FloatArray) -> FloatArray:
        """`base + weight * P @ values`, as a new array."""


# The two extreme drop tolerances of `PolicyFactorizer.factorize`.
NO_FILL = np.inf  # Eliminate nothing: the symmetric Gauss-Seidel preconditioner.
NO_DROP = 0.0  # The exact factors.


class PolicyFactorizer(Protocol):
    """Approximate LU factors of I - γP, for one policy at a time."""

    def factorize(self, policy_pairs: IndexArray, order: IndexArray, drop_tolerance: float) -> bool:
        """Eliminate the states in `order`. Return False if that exceeds the budget.

        Entries below `drop_tolerance` times a row's largest are dropped. NO_FILL always succeeds.
        """

    def solve(self, right_side: FloatArray) -> FloatArray:
        """Approximately (I - γP)⁻¹ right_side."""

    def solve_transposed(self, right_side: FloatArray) -> FloatArray:
        """Approximately (I - γP)⁻ᵀ right_side."""


class AdvantageProblem(Protocol):
    """The problem whose rewards are the advantages r + γPv - v, and whose values are V* - v."""

    def compute_policy_reward_error(self, policy_pairs: IndexArray) -> float:
        """The largest rounding error in the advantage of one of `policy_pairs`."""

    def create_lower_bound_problem(self, margin: float) -> BellmanOperator:
        """Subtract from each advantage its rounding error and `margin`."""

    def create_upper_bound_problem(self, margin: float) -> BellmanOperator:
        """Add to each advantage its rounding error and `margin`."""


class BellmanOperator(ABC):
    """(Tv)(s) = max over a of r(s, a) + γ Σ P(s′ | s, a) v(s′), however it is computed.

    Rewards are always maximized. A row of P sums to 1 minus its termination probability. A policy
    is an array with one pair index per state, which solvers compare but never interpret.

    A subclass implements the abstract members, which suffice for the discounted and finite-horizon
    criteria. For each of its `capabilities`, it also overrides the methods listed under that name.
    """

    capabilities: ClassVar[frozenset[Capability]] = frozenset()

    discount: float
    # The relative error of one expectation, such as `compute_relative_error(max_row_length)`.
    relative_error: float

    @property
    @abstractmethod
    def state_count(self) -> int: ...

    @property
    @abstractmethod
    def pair_count(self) -> int: ...

    @property
    @abstractmethod
    def entry_count(self) -> int:
        """The number of transitions that a full backup reads. An estimate is enough."""

    @property
    @abstractmethod
    def can_terminate(self) -> bool:
        """False only if every row of P sums to 1."""

    @property
    def is_shift_invariant(self) -> bool:
        """Whether T(v + c) = Tv + γc for every constant c, with γ < 1."""
        return self.discount < 1 and not self.can_terminate

    def create_zero_values(self) -> FloatArray:
        return np.zeros(self.state_count)

    @abstractmethod
    def create_backup_function(self, initial_pairs: IndexArray | None = None) -> BackupFunction:
        """The backup for one run of a solver.

        A state keeps the pair that it had in the previous call, or in `initial_pairs`, unless
        another is better by more than the rounding error. Otherwise policies could cycle.
        """

    @abstractmethod
    def create_policy_operator(self, policy_pairs: IndexArray) -> PolicyOperator:
        """The expectation under one policy. It is applied many times, so it may cache rows."""

    @abstractmethod
    def compute_action_values(self, values: FloatArray) -> FloatArray:
        """Q = r + γPv, by pair."""

    def restrict_to_policy(self, policy_pairs: IndexArray) -> BellmanOperator:
        """The operator of a deterministic policy. By default it needs EXPLICIT_MATRIX."""
        return self.to_csr_operator("Policy evaluation").restrict_to_policy(policy_pairs)

    def mix_pairs(self, pair_probabilities: FloatArray) -> BellmanOperator:
        """The operator of a stochastic policy. By default it needs EXPLICIT_MATRIX."""
        return self.to_csr_operator("Policy evaluation").mix_pairs(pair_probabilities)

    # Bounds for the error analysis.

    @abstractmethod
    def compute_reward_scale(self) -> float:
        """An upper bound on |r|."""

    @abstractmethod
    def compute_max_reward_error(self) -> float:
        """An upper bound on the rounding error in the expected reward of any pair."""

    def compute_greedy_reward_error(self, backup: Backup) -> float:
        """As `compute_max_reward_error`, but pairs that cannot be greedy may be left out."""
        return self.compute_max_reward_error()

    def compute_step_cost_bound(self) -> StepCostBound:
        """Without a positive step cost, one backup proves no error bound at discount 1."""
        return NO_STEP_COST

    # Capabilities.

    def require_capability(self, capability: Capability, purpose: str) -> None:
        """Raise InputError if `capability` is absent. `purpose` names what needs it."""
        if capability not in self.capabilities:
            raise self._create_capability_error(capability, purpose)

    def sweep_in_place(self, values: FloatArray, order: IndexArray) -> FloatArray:
        """IN_PLACE_SWEEPS: a copy of `values` after a Gauss-Seidel backup of each of `order`."""
        raise self._create_capability_error(Capability.IN_PLACE_SWEEPS)

    def run_ordered_sweeps(self, get_target_residual: TargetResidualFunction) -> FloatArray:
        """ORDERED_SWEEPS: approximate optimal values, propagated from the best states outward."""
        raise self._create_capability_error(Capability.ORDERED_SWEEPS)

    def has_absorbing_state(self) -> bool:
        """ORDERED_SWEEPS: whether some state has no transition to another."""
        raise self._create_capability_error(Capability.ORDERED_SWEEPS)

    def create_factorizer(self) -> PolicyFactorizer:
        """POLICY_FACTORIZATION: the preconditioner and direct solver of policy evaluation."""
        raise self._create_capability_error(Capability.POLICY_FACTORIZATION)

    def create_advantage_problem(
        self, values: FloatArray, discount_error: float = 0.0
    ) -> AdvantageProblem:
        """ADVANTAGE_PROBLEM: the input of iterative refinement.

        Its reward errors must also cover a change of `discount_error` in the discount.
        """
        raise self._create_capability_error(Capability.ADVANTAGE_PROBLEM)

    def get_transition_graph(self) -> TransitionGraph:
        """TRANSITION_GRAPH: the graph, with the pair indices of this operator."""
        raise self._create_capability_error(Capability.TRANSITION_GRAPH)

    def to_csr_operator(self, purpose: str) -> CsrOperator:
        """EXPLICIT_MATRIX: this operator as CSR arrays. `purpose` names what needs them."""
        raise self._create_capability_error(Capability.EXPLICIT_MATRIX, purpose)

    def _create_capability_error(
        self, capability: Capability, purpose: str = "This operation"
    ) -> InputError:
        return InputError(
            f"{purpose} requires {capability}, which this model of {self.state_count:,} states "
            f"and {self.entry_count:,} transitions does not provide."
        )


def compute_relative_error(max_row_length: int) -> float:
    """A bound on the relative error of r + γ Σ p v over at most `max_row_length` terms.

    Each term gets three roundoffs: for the summation, for a row sum that is not exactly 1, and
    for inputs that were decimals. The constant covers the operations outside the sum.
    """
    return (3 * max_row_length + 10) * UNIT_ROUNDOFF
