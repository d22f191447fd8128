"""The primal linear program of an MDP, solved by HiGHS."""

import numpy as np

from tabrl.model.dynamics import to_csr_array
from tabrl.planning.stored.problem import CsrOperator
from tabrl.runtime.arrays import FloatArray, IndexArray


def solve_linear_program(problem: CsrOperator, policy_pairs: IndexArray) -> FloatArray | None:
    """Minimize Σv subject to v ≥ r + γPv for every pair. Return None if HiGHS fails.

    HiGHS has absolute tolerances, so rewards are divided by the largest one of `policy_pairs`.
    """
    from scipy import optimize, sparse

    state_selector = sparse.eye_array(problem.state_count, format="csr")[problem.graph.pair_state]
    reward_scale = np.abs(problem.rewards[policy_pairs]).max() or 1.0
    result = optimize.linprog(
        np.ones(problem.state_count),
        A_ub=problem.discount * to_csr_array(problem.dynamics) - state_selector,
        b_ub=-problem.rewards / reward_scale,
        bounds=(None, None),
        method="highs",
    )
    return result.x * reward_scale if result.success else None
