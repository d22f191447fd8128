"""Bounds on the optimal gain (long-run reward per step) within each end component."""

from typing import NamedTuple

import numpy as np

from tabrl.errors import ConvergenceError
from tabrl.model.graph import EndComponents
from tabrl.planning.solver import solve_to_residual
from tabrl.planning.solver_types import SolverOptions, SolverStats
from tabrl.planning.stored.problem import CsrOperator
from tabrl.runtime.arrays import FloatArray, IndexArray, compute_max_abs

# The effective horizon 1 / (1 - γ) of the discounted solves. It starts short for the methods whose
# work grows with it, and grows after each round that reduces the gap too little.
_POLICY_ITERATION_METHODS = ("auto", "policy-iteration", "linear-programming")
_POLICY_ITERATION_HORIZON = 1e4
_VALUE_ITERATION_HORIZON = 10.0
_MAX_HORIZON = 1e10
_HORIZON_GROWTH_FACTOR = 10
_MIN_GAP_REDUCTION = 30
_MAX_STALLED_ROUNDS = 3  # rounds at the maximum horizon that do not halve the gap
_GAP_PER_TARGET_RESIDUAL = 1000
_REWARD_ERROR_COUNT = 4  # A gap of this many reward errors is indistinguishable from 0.


class GainBounds(NamedTuple):
    lower: FloatArray  # by component: `policy_pairs` has at least this gain
    upper: FloatArray  # by component: no policy that stays in it has a higher gain
    potential: FloatArray  # by state: the relative values in a component, and 0 outside
    policy_pairs: IndexArray  # by state: internal pairs in a component

    @property
    def midpoint(self) -> FloatArray:
        return (self.lower + self.upper) / 2


def compute_gain_bounds(
    original: CsrOperator,
    components: EndComponents,
    tolerance: float,
    options: SolverOptions,
    stats: SolverStats,
    *,
    stop_at_sign: bool = False,
) -> GainBounds:
    """Bound each gain to within `tolerance`, or as closely as float64 allows.

    For any potential h, the gain is between min(Th - h) and max(Th - h) (Odoni 1969). Each round
    adds to h the discounted value of Th - h - gain. That is an implicit step of relative value
    iteration, so it does not oscillate on a periodic chain.

    With `stop_at_sign`, a component needs no more accuracy once its bounds exclude 0.
    """
    problem, is_member, original_pairs = original.replace_discount(1.0).restrict_to_pairs(
        components.is_internal
    )
    state_component = components.component[is_member]
    pair_component = state_component[problem.graph.pair_state]
    component_count = components.component_count
    potential = np.zeros(problem.state_count)
    uses_policy_iteration = options.method in _POLICY_ITERATION_METHODS
    horizon = _POLICY_ITERATION_HORIZON if uses_policy_iteration else _VALUE_ITERATION_HORIZON
    previous_gap = np.inf
    stalled_round_count = 0
    while True:
        advantages = problem.create_advantage_problem(potential)
        min_advantages = advantages.rewards - advantages.reward_error
        policy_pairs = advantages.compute_greedy_pairs(min_advantages)
        lower = np.full(component_count, np.inf)
        np.minimum.at(lower, state_component, min_advantages[policy_pairs])
        upper = np.full(component_count, -np.inf)
        np.maximum.at(upper, pair_component, advantages.rewards + advantages.reward_error)
        if not np.isfinite(upper - lower).all():
            raise ConvergenceError("The gain of an end component overflowed float64.")

        is_undecided = (lower <= 0) & (upper >= 0) if stop_at_sign else True
        gap = float((upper - lower).max(where=is_undecided, initial=0.0))
        reward_error = _REWARD_ERROR_COUNT * advantages.compute_policy_reward_error(policy_pairs)
        rounding_error = reward_error + problem.relative_error * compute_max_abs(potential)
        if gap > previous_gap / 2 and horizon >= _MAX_HORIZON:
            stalled_round_count += 1
        if gap <= max(tolerance, rounding_error) or stalled_round_count == _MAX_STALLED_ROUNDS:
            break
        if gap > previous_gap / _MIN_GAP_REDUCTION:
            horizon = min(_HORIZON_GROWTH_FACTOR * horizon, _MAX_HORIZON)
        previous_gap = gap

        gains = (lower + upper) / 2
        centered = advantages.replace_rewards(advantages.rewards - gains[pair_component])
        potential += solve_to_residual(
            centered.replace_discount(1 - 1 / horizon),
            gap / _GAP_PER_TARGET_RESIDUAL,
            options,
            stats=stats,
        )
        mean_potentials = np.bincount(state_component, potential) / np.bincount(state_component)
        potential -= mean_potentials[state_component]

    original_potential = np.zeros(original.state_count)
    original_potential[is_member] = potential
    original_policy_pairs = original.get_first_pairs()
    original_policy_pairs[is_member] = original_pairs[policy_pairs]
    return GainBounds(lower, upper, original_potential, original_policy_pairs)
