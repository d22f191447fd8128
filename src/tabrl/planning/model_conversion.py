"""Convert an `MDP` to Bellman operators. This is where costs become rewards to maximize."""

from tabrl.model.graph import TransitionGraph
from tabrl.model.mdp import MDP
from tabrl.model.policy import Policy
from tabrl.planning.operator import BellmanOperator, compute_relative_error
from tabrl.planning.stored.problem import CsrOperator
from tabrl.runtime.arrays import compute_max_segment_length


def create_bellman_operator(mdp: MDP, discount: float) -> CsrOperator:
    """The operator of `mdp`, with the same state and pair indices. It ignores `mdp.changes`."""
    storage = mdp.storage
    max_row_length = compute_max_segment_length(storage.compact_outcomes.row_start)
    return CsrOperator(
        TransitionGraph(storage.compact),
        mdp.objective.to_maximized(storage.rewards),
        storage.reward_error,
        discount,
        compute_relative_error(max_row_length),
    )


class OperatorSequence:
    """The operator of each step of a model that may change, optionally under a fixed policy."""

    def __init__(self, mdp: MDP, discount: float, policy: Policy | None = None) -> None:
        self._mdp = mdp
        self._discount = discount
        self._policy = policy
        self._cached: tuple[MDP, BellmanOperator] | None = None

    def get_operator(self, step: int = 0) -> BellmanOperator:
        """Consecutive calls return one object for as long as the model and policy are the same."""
        model = self._mdp.get_model_at(step)
        policy = self._policy
        cached = self._cached
        if cached is None or cached[0] is not model:
            operator: BellmanOperator = create_bellman_operator(model, self._discount)
            if policy is not None and policy.is_stationary:
                operator = _apply_policy(operator, policy)
            cached = self._cached = model, operator
        _, operator = cached
        if policy is None or policy.is_stationary:
            return operator
        return _apply_policy(operator, policy.get_step(step))


def _apply_policy(operator: BellmanOperator, policy: Policy) -> BellmanOperator:
    """The Markov chain of a stationary policy."""
    if policy.pairs is not None:
        return operator.restrict_to_policy(policy.pairs)
    return operator.mix_pairs(policy.get_probabilities())
