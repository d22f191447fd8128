"""The quotient of a problem by end components: each becomes a single state."""

import numpy as np

from tabrl.model.dynamics import EPISODE_END, select_pairs
from tabrl.model.graph import EndComponents, TransitionGraph
from tabrl.model.scc import NO_COMPONENT
from tabrl.planning.solver_types import SolverResult
from tabrl.planning.stored.problem import CsrOperator
from tabrl.runtime.arrays import FloatArray, IndexArray, compute_offsets, find_true_indices

# In place of an original pair. `select_pairs` turns it into a pair that terminates.
_STAY_PAIR = EPISODE_END


class Quotient:
    """Merges components in which moving between states has no reward. `problem` is the result.

    Component i becomes state i, with every pair of its states that is not internal. If
    `stay_rewards` is given, it also gets a pair for staying forever, which pays `stay_rewards[i]`
    and terminates. Otherwise each component must have a pair that is not internal.
    """

    def __init__(
        self,
        original: CsrOperator,
        components: EndComponents,
        stay_rewards: FloatArray | None = None,
    ) -> None:
        self._original = original
        self._components = components
        is_unmerged = components.component == NO_COMPONENT
        unmerged_states = components.component_count + compute_offsets(is_unmerged)[:-1]
        quotient_states = np.where(is_unmerged, unmerged_states, components.component)
        self._quotient_states = quotient_states.astype(np.uint32)  # by original state

        # List the stay pairs and then the kept pairs, and sort them by their new state.
        if stay_rewards is None:
            stay_rewards = np.empty(0)
        stay_count = len(stay_rewards)
        kept_pairs = find_true_indices(~components.is_internal)
        kept_pair_states = self._quotient_states[original.graph.pair_state[kept_pairs]]
        pair_states = np.append(np.arange(stay_count), kept_pair_states)
        order = np.argsort(pair_states, kind="stable")
        self._original_pairs = np.append(np.full(stay_count, _STAY_PAIR), kept_pairs)[order]

        pair_start = compute_offsets(np.bincount(pair_states))
        dynamics = select_pairs(
            original.dynamics, self._original_pairs, pair_start, self._quotient_states
        )
        self.problem = CsrOperator(
            graph=TransitionGraph(dynamics),
            rewards=np.append(stay_rewards, original.rewards[kept_pairs])[order],
            reward_error=np.append(np.zeros(stay_count), original.reward_error[kept_pairs])[order],
            discount=original.discount,
            relative_error=original.relative_error,
        )

    def project_values(self, values: FloatArray) -> FloatArray:
        """Values by quotient state. A merged state gets that of its last member."""
        quotient_values = np.empty(self.problem.state_count)
        quotient_values[self._quotient_states] = values
        return quotient_values

    def lift_values(self, quotient_values: FloatArray) -> FloatArray:
        """Values by original state."""
        return quotient_values[self._quotient_states]

    def find_first_member(self, quotient_state: int) -> int:
        return int(np.argmax(self._quotient_states == quotient_state))

    def lift_result(
        self, result: SolverResult, stay_policy: IndexArray | None = None
    ) -> SolverResult:
        """The result for the original problem.

        A component that the policy never leaves follows `stay_policy`, or any internal pairs.
        """
        chosen_pairs = self._original_pairs[result.policy_pairs]
        policy_pairs = chosen_pairs[self._quotient_states]
        is_staying = policy_pairs == _STAY_PAIR
        is_merged = self._components.component != NO_COMPONENT
        if (is_merged & ~is_staying).any():  # Move to the member that has the chosen pair.
            is_chosen = np.zeros(self._original.pair_count, np.bool_)
            is_chosen[chosen_pairs[chosen_pairs != _STAY_PAIR]] = True
            route = self._original.graph.find_pairs_toward_goal(
                is_chosen, self._components.is_internal
            )
            policy_pairs = np.where(is_merged, route, policy_pairs)
        if stay_policy is None:
            stay_policy = self._find_first_internal_pairs()
        return result._replace(
            values=self.lift_values(result.values),
            policy_pairs=np.where(is_staying, stay_policy, policy_pairs),
        )

    def _find_first_internal_pairs(self) -> IndexArray:
        policy_pairs = self._original.get_first_pairs()
        internal_pairs = find_true_indices(self._components.is_internal)[
            ::-1
        ]  # The last write wins.
        policy_pairs[self._original.graph.pair_state[internal_pairs]] = internal_pairs
        return policy_pairs
