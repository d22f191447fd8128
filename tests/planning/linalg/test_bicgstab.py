"""BiCGSTAB, against SciPy's iterates and dense solves."""

import numpy as np
import pytest
import scipy.sparse.linalg

from tabrl.planning.linalg.bicgstab import solve_bicgstab

SIZE = 40


def create_system(seed):
    rng = np.random.default_rng(seed)
    matrix = np.diag(rng.uniform(1, 9, SIZE)) - 0.9 * rng.dirichlet(np.full(SIZE, 0.1), SIZE)
    return matrix, rng.normal(size=SIZE)


@pytest.mark.parametrize("iteration_count", [1, 2, 5])
def test_iterates_equal_those_of_scipy(iteration_count):
    matrix, right_side = create_system(0)
    jacobi = np.diag(1 / np.diag(matrix))
    expected, _ = scipy.sparse.linalg.bicgstab(
        matrix, right_side, rtol=0, maxiter=iteration_count, M=jacobi
    )
    result = solve_bicgstab(matrix.dot, jacobi.dot, right_side, 0.0, iteration_count)
    assert result.iteration_count == iteration_count
    assert result.solution == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e200])
def test_residual_meets_the_tolerance_in_the_infinity_norm_at_any_scale(scale):
    matrix, right_side = create_system(1)
    result = solve_bicgstab(matrix.dot, np.copy, scale * right_side, scale * 1e-8, 100)
    assert 1e-13 < np.abs(matrix @ result.solution / scale - right_side).max() <= 1e-8


def test_exact_preconditioner_needs_one_iteration():
    matrix, right_side = create_system(2)
    result = solve_bicgstab(matrix.dot, np.linalg.inv(matrix).dot, right_side, 1e-12, 100)
    assert result.iteration_count == 1
    assert result.solution == pytest.approx(np.linalg.solve(matrix, right_side), rel=1e-11)


def test_breakdown_returns_the_last_finite_iterate():
    rotation = np.array([[0.0, 1.0], [-1.0, 0.0]])  # Each image is orthogonal to its argument.
    result = solve_bicgstab(rotation.dot, np.copy, np.array([1.0, 0.0]), 1e-9, 100)
    assert result.iteration_count == 1
    assert result.solution.tolist() == [0, 0]
