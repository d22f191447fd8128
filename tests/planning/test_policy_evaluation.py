"""The linear solver of policy iteration, against dense and sparse direct solves."""

import numpy as np
import pytest

import tabrl
from benchmarks import families
from tabrl.planning.linalg import ilu
from tabrl.planning.operator import NO_FILL
from tabrl.planning.policy_evaluation import PolicyEvaluationSolver
from tabrl.planning.solver_types import SolverStats
from tests.planning.helpers import (
    build_policy_system,
    create_random_problem,
    create_stored_problem,
    evaluate_with_scipy,
)


def create_random_walk(state_count):
    """A chain that mixes slowly, and terminates at both ends."""
    matrix = (np.eye(state_count, k=1) + np.eye(state_count, k=-1)) / 2
    return create_stored_problem(matrix[:, np.newaxis], np.ones(state_count), discount=1.0)


def evaluate_chain(chain, stats):
    policy_pairs = chain.get_first_pairs()
    return PolicyEvaluationSolver(chain, stats).evaluate_policy(
        policy_pairs,
        chain.create_policy_operator(policy_pairs),
        values=chain.create_zero_values(),
        residual=chain.rewards,
        tolerance=1e-11,
    )


@pytest.mark.parametrize(
    ("chain", "technique"),
    [
        (create_random_walk(20), "sparse LU"),
        (create_random_walk(200), "BiCGSTAB with incomplete LU"),
        (create_random_problem(0, 200, action_count=1, row_length=20), "sweeps"),
    ],
)
def test_technique_suits_the_chain_and_matches_a_dense_solve(chain, technique):
    policy_pairs = chain.get_first_pairs()
    stats = SolverStats()
    values = evaluate_chain(chain, stats)
    error = values - np.linalg.solve(build_policy_system(chain, policy_pairs), chain.rewards)
    assert (np.ptp(error) if chain.is_shift_invariant else np.abs(error).max()) < 1e-6
    assert technique in stats.techniques


def test_factors_over_the_entry_budget_are_abandoned(monkeypatch):
    monkeypatch.setattr(ilu, "_MIN_ENTRY_BUDGET", 10)
    model = families.generate_tandem_queue(40, np.random.default_rng(0))
    solution = tabrl.solve(tabrl.MDP.from_arrays(model.P, model.R), discount=model.discount)
    assert "LU" not in solution.method
    expected = evaluate_with_scipy(model, solution.policy)
    assert solution.values == pytest.approx(expected, abs=1e-6, rel=0)


def test_solver_falls_back_to_no_fill_if_the_previous_tolerance_no_longer_fits(monkeypatch):
    factorize = ilu.IncompleteLU.factorize
    requested_tolerances = []

    def factorize_within_shrinking_budget(factorizer, policy_pairs, order, drop_tolerance):
        """The tolerance 0.03 fits once but converges slowly, and no other fits."""
        is_first_request = drop_tolerance not in requested_tolerances
        requested_tolerances.append(drop_tolerance)
        assert len(requested_tolerances) < 20
        if drop_tolerance == NO_FILL or (drop_tolerance == 0.03 and is_first_request):
            return factorize(factorizer, policy_pairs, order, NO_FILL)
        return False

    monkeypatch.setattr(ilu.IncompleteLU, "factorize", factorize_within_shrinking_budget)
    chain = create_random_walk(200)
    values = evaluate_chain(chain, SolverStats())
    assert requested_tolerances == [NO_FILL, 0.03, 1e-3, 0.03, NO_FILL]
    assert values == pytest.approx(np.arange(1, 201) * np.arange(200, 0, -1))
