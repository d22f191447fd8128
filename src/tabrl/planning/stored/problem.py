"""`CsrOperator`: the Bellman operator of stored rewards and CSR transitions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from tabrl.model.dynamics import EPISODE_END, Dynamics, mix_pairs, restrict_to_policy, select_pairs
from tabrl.model.graph import TransitionGraph, has_absorbing_state
from tabrl.model.storage import compute_weighted_sums
from tabrl.planning.linalg.ilu import IncompleteLU
from tabrl.planning.operator import (
    Backup,
    BellmanOperator,
    Capability,
    StepCostBound,
    TargetResidualFunction,
    compute_relative_error,
)
from tabrl.planning.stored.advantages import compute_advantages
from tabrl.planning.stored.bellman import PruningBackup
from tabrl.planning.stored.expectation import add_expectations
from tabrl.planning.stored.gauss_seidel import run_gauss_seidel_sweep
from tabrl.planning.stored.ordered_gauss_seidel import run_ordered_sweeps
from tabrl.runtime.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    compute_max,
    compute_max_abs,
    compute_max_segment_length,
    compute_offsets,
    find_true_indices,
)


class Subproblem(NamedTuple):
    """A problem made of some states and pairs of another, in the same order."""

    problem: CsrOperator
    is_kept_state: BoolArray  # by original state
    original_pairs: IndexArray  # by pair of `problem`


@dataclass(frozen=True, eq=False)
class CsrOperator(BellmanOperator):
    """Rewards to maximize over explicit transitions. It has every `Capability`.

    It can also derive other problems, which the total and average criteria need.
    """

    capabilities: ClassVar[frozenset[Capability]] = frozenset(Capability)

    graph: TransitionGraph  # Problems that differ only in rewards or discount share its indexes.
    rewards: FloatArray  # by pair
    reward_error: FloatArray  # by pair: a bound on the rounding error in `rewards`
    discount: float
    relative_error: float

    @property
    def dynamics(self) -> Dynamics:
        """The transitions, with an explicit next state for every entry."""
        return self.graph.dynamics

    @property
    def state_count(self) -> int:
        return self.graph.compact.state_count

    @property
    def pair_count(self) -> int:
        return len(self.rewards)

    @property
    def entry_count(self) -> int:
        return len(self.graph.compact.probability)

    @cached_property
    def can_terminate(self) -> bool:
        return compute_max(self.graph.compact.termination_probability) > 0

    def get_first_pairs(self) -> IndexArray:
        """The policy that takes the first pair of each state, as a new array."""
        return self.graph.compact.pair_start[:-1].copy()

    # Backups and expectations.

    def create_backup_function(self, initial_pairs: IndexArray | None = None) -> PruningBackup:
        return PruningBackup(
            self.graph,
            self.rewards,
            self.discount,
            self.relative_error,
            self.can_terminate,
            initial_pairs=self.get_first_pairs() if initial_pairs is None else initial_pairs,
        )

    def create_policy_operator(self, policy_pairs: IndexArray) -> StoredPolicyOperator:
        return StoredPolicyOperator(self, policy_pairs)

    def compute_action_values(self, values: FloatArray) -> FloatArray:
        pairs = np.arange(self.pair_count, dtype=np.uint32)
        return add_expectations(self.graph.compact, pairs, self.rewards, self.discount, values)

    def compute_greedy_pairs(
        self, scores: FloatArray, incumbent_pairs: IndexArray | None = None
    ) -> IndexArray:
        """The pair with the highest score in each state. A tie keeps `incumbent_pairs`."""
        back_up = self.replace_rewards(scores).create_backup_function(incumbent_pairs)
        return back_up(self.create_zero_values()).policy_pairs

    # Bounds for the error analysis.

    def compute_reward_scale(self) -> float:
        return compute_max_abs(self.rewards)

    def compute_max_reward_error(self) -> float:
        return compute_max(self.reward_error)

    def compute_policy_reward_error(self, policy_pairs: IndexArray) -> float:
        return compute_max(self.reward_error[policy_pairs])

    def compute_greedy_reward_error(self, backup: Backup) -> float:
        max_action_values = self.rewards + self.reward_error + compute_max_abs(backup.input_values)
        may_be_greedy = max_action_values >= backup.values.min()
        return float(self.reward_error.max(where=may_be_greedy, initial=0.0))

    def compute_step_cost_bound(self) -> StepCostBound:
        is_terminating = self.graph.is_terminating
        min_step_cost = -float(self.rewards.max(where=~is_terminating, initial=-np.inf))
        if min_step_cost == np.inf:  # Every pair can terminate, so any positive cost is valid.
            min_step_cost = 1.0
        if not min_step_cost > 0:
            return StepCostBound(min_step_cost, termination_reward=0.0)
        probabilities = self.graph.compact.termination_probability[is_terminating]
        required_rewards = (self.rewards[is_terminating] + min_step_cost) / probabilities
        return StepCostBound(min_step_cost, float(required_rewards.max(initial=0.0)))

    # Capabilities.

    def sweep_in_place(self, values: FloatArray, order: IndexArray) -> FloatArray:
        return run_gauss_seidel_sweep(self.dynamics, self.rewards, self.discount, values, order)

    def run_ordered_sweeps(self, get_target_residual: TargetResidualFunction) -> FloatArray:
        return run_ordered_sweeps(
            self.dynamics, self.rewards, self.discount, self.relative_error, get_target_residual
        )

    def has_absorbing_state(self) -> bool:
        return has_absorbing_state(self.dynamics)

    def create_factorizer(self) -> IncompleteLU:
        return IncompleteLU(self.dynamics, self.discount)

    def create_advantage_problem(
        self, values: FloatArray, discount_error: float = 0.0
    ) -> CsrOperator:
        advantages, errors = compute_advantages(
            self.dynamics, self.rewards, self.discount, values, self.relative_error, discount_error
        )
        errors += self.reward_error
        return self.replace_rewards(advantages, errors)

    def create_lower_bound_problem(self, margin: float) -> CsrOperator:
        return self.replace_rewards(self.rewards - self.reward_error - margin)

    def create_upper_bound_problem(self, margin: float) -> CsrOperator:
        return self.replace_rewards(self.rewards + self.reward_error + margin)

    def get_transition_graph(self) -> TransitionGraph:
        return self.graph

    def to_csr_operator(self, purpose: str) -> CsrOperator:
        return self

    # Derived problems.

    def replace_rewards(
        self, rewards: FloatArray, reward_error: FloatArray | None = None
    ) -> CsrOperator:
        """The same transitions with other rewards, which are exact unless an error is given."""
        if reward_error is None:
            reward_error = np.zeros(len(rewards))
        return CsrOperator(self.graph, rewards, reward_error, self.discount, self.relative_error)

    def replace_discount(self, discount: float) -> CsrOperator:
        return CsrOperator(
            self.graph, self.rewards, self.reward_error, discount, self.relative_error
        )

    def restrict_to_policy(self, policy_pairs: IndexArray) -> CsrOperator:
        """The Markov chain of a deterministic policy: a problem with one pair per state."""
        dynamics = restrict_to_policy(self.graph.compact, policy_pairs)
        return self._select_rewards(dynamics, policy_pairs)

    def mix_pairs(self, pair_probabilities: FloatArray) -> CsrOperator:
        """The Markov chain of a stochastic policy: a problem with one pair per state."""
        if np.count_nonzero(pair_probabilities) == self.state_count:
            return self.restrict_to_policy(find_true_indices(pair_probabilities > 0))
        pair_start = self.graph.compact.pair_start
        rewards, reward_error = compute_weighted_sums(
            pair_probabilities, self.rewards, pair_start, np.zeros(self.state_count)
        )
        reward_error += np.add.reduceat(pair_probabilities * self.reward_error, pair_start[:-1])
        dynamics = mix_pairs(self.graph.compact, pair_probabilities)
        relative_error = (
            self.relative_error
            + compute_relative_error(compute_max_segment_length(dynamics.row_start))
            + compute_relative_error(compute_max_segment_length(pair_start))
        )
        graph = TransitionGraph(dynamics)
        return CsrOperator(graph, rewards, reward_error, self.discount, relative_error)

    def restrict_to_pairs(self, is_allowed: BoolArray) -> Subproblem:
        """Keep the allowed pairs and their states. A transition to another state terminates."""
        pairs = find_true_indices(is_allowed)
        pair_counts = np.diff(compute_offsets(is_allowed)[self.graph.compact.pair_start])
        is_kept_state = pair_counts > 0
        if len(pairs) == len(is_allowed):
            return Subproblem(self, is_kept_state, pairs)
        new_states = np.where(is_kept_state, compute_offsets(is_kept_state)[:-1], EPISODE_END)
        pair_start = compute_offsets(pair_counts[is_kept_state])
        dynamics = select_pairs(self.dynamics, pairs, pair_start, new_states)
        return Subproblem(self._select_rewards(dynamics, pairs), is_kept_state, pairs)

    def _select_rewards(self, dynamics: Dynamics, pairs: IndexArray) -> CsrOperator:
        """The problem of `dynamics`, whose rows are these `pairs` of this problem."""
        return CsrOperator(
            TransitionGraph(dynamics),
            self.rewards[pairs],
            self.reward_error[pairs],
            self.discount,
            self.relative_error,
        )


class StoredPolicyOperator:
    """A `PolicyOperator` that reads the policy's rows from the problem, without copying them."""

    def __init__(self, problem: CsrOperator, policy_pairs: IndexArray) -> None:
        self._problem = problem
        self._policy_pairs = policy_pairs

    def compute_rewards(self) -> FloatArray:
        return self._problem.rewards[self._policy_pairs]

    def add_expectation(self, base: FloatArray, weight: float, values: FloatArray) -> FloatArray:
        dynamics = self._problem.graph.compact
        return add_expectations(dynamics, self._policy_pairs, base, weight, values)
