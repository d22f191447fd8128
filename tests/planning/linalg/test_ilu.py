"""The incomplete LU factors, against dense linear algebra."""

import numpy as np
import pytest

from tabrl.planning.linalg import ilu
from tabrl.planning.operator import NO_DROP, NO_FILL
from tests.planning.helpers import build_policy_system, create_random_problem, create_stored_problem

STATE_COUNT = 40


@pytest.fixture
def problem():
    return create_random_problem(0, STATE_COUNT, discount=0.95)


@pytest.fixture
def policy_pairs(problem):
    actions = np.random.default_rng(1).integers(3, size=STATE_COUNT, dtype=np.uint32)
    return problem.get_first_pairs() + actions


@pytest.fixture
def order():
    return np.random.default_rng(2).permutation(STATE_COUNT).astype(np.uint32)


def compute_approximate_inverse(problem, policy_pairs, order, drop_tolerance):
    factorizer = problem.create_factorizer()
    assert factorizer.factorize(policy_pairs, order, drop_tolerance)
    inverse = np.column_stack([factorizer.solve(column) for column in np.eye(len(order))])
    transposed = np.column_stack([factorizer.solve_transposed(row) for row in np.eye(len(order))])
    assert transposed == pytest.approx(inverse.T, rel=1e-12, abs=1e-15)
    return inverse


@pytest.mark.parametrize("max_work_per_call", [20_000_000, 0])
def test_factors_without_dropping_are_exact(
    problem, policy_pairs, order, max_work_per_call, monkeypatch
):
    if not max_work_per_call:  # The plain Python function reads the patched constant.
        monkeypatch.setattr(ilu, "_MAX_WORK_PER_CALL", max_work_per_call)
        eliminate_rows = getattr(ilu._eliminate_rows, "py_func", ilu._eliminate_rows)
        monkeypatch.setattr(ilu, "_eliminate_rows", eliminate_rows)
    expected = np.linalg.inv(build_policy_system(problem, policy_pairs))
    inverse = compute_approximate_inverse(problem, policy_pairs, order, NO_DROP)
    assert inverse == pytest.approx(expected, rel=1e-11, abs=1e-14)


def test_factors_without_fill_are_symmetric_gauss_seidel(problem, policy_pairs, order):
    system = build_policy_system(problem, policy_pairs)[np.ix_(order, order)]
    preconditioner = np.tril(system) @ np.diag(1 / np.diag(system)) @ np.triu(system)
    inverse = compute_approximate_inverse(problem, policy_pairs, order, NO_FILL)
    expected = np.linalg.inv(preconditioner)
    assert inverse[np.ix_(order, order)] == pytest.approx(expected, rel=1e-11, abs=1e-14)


def test_error_decreases_with_the_drop_tolerance(problem, policy_pairs, order):
    system = build_policy_system(problem, policy_pairs)
    errors = []
    for drop_tolerance in (0.3, 0.03, 1e-3):
        inverse = compute_approximate_inverse(problem, policy_pairs, order, drop_tolerance)
        errors.append(np.abs(inverse @ system - np.eye(STATE_COUNT)).max())
    assert errors[0] > errors[1] > errors[2] > 1e-9
    assert errors[2] < 0.01


def test_pivots_stay_accurate_when_the_matrix_is_singular_in_float64():
    cycle = create_stored_problem([[[0, 1]], [[1, 0]]], [0, 0], discount=1.0).dynamics
    factorizer = ilu.IncompleteLU(
        cycle._replace(termination_probability=np.array([1e-30, 0.0])), discount=1.0
    )
    states = np.arange(2, dtype=np.uint32)
    assert factorizer.factorize(states, states, NO_DROP)
    assert factorizer.solve(np.ones(2)) == pytest.approx([2e30, 2e30], rel=1e-14)


def test_factorization_over_the_entry_budget_fails(problem, policy_pairs, order, monkeypatch):
    monkeypatch.setattr(ilu, "_MIN_ENTRY_BUDGET", 4 * STATE_COUNT)
    factorizer = problem.create_factorizer()
    assert not factorizer.factorize(policy_pairs, order, NO_DROP)
    assert factorizer.factorize(policy_pairs, order, NO_FILL)
