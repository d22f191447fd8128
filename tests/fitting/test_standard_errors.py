"""Standard errors from the observed information."""

import math

import numpy as np
import pytest

from tabrl.fitting.standard_errors import estimate_uncertainty


def test_standard_errors_of_a_gaussian_equal_its_marginal_deviations():
    mean = np.array([0.3, 0.6])
    precision = np.linalg.inv([[0.01, 0.004], [0.004, 0.0025]])

    def compute_nll(points):
        return 0.5 * ((points - mean) @ precision * (points - mean)).sum(axis=1)

    uncertainty = estimate_uncertainty(compute_nll, mean, is_smooth=True)
    assert uncertainty.standard_errors == pytest.approx([0.1, 0.05])


def test_flat_directions_are_unidentified_and_steep_bounds_are_not():
    def compute_nll(points):
        return 50 * (points[:, 0] - 0.5) ** 2 + 3 * points[:, 2] + 0.1 * points[:, 3]

    uncertainty = estimate_uncertainty(compute_nll, np.array([0.5, 0.5, 0, 0]), is_smooth=True)
    assert uncertainty.is_at_bound.tolist() == [False, False, True, True]
    assert uncertainty.is_unidentified.tolist() == [False, True, False, True]
    assert uncertainty.standard_errors == pytest.approx([0.1, *[math.nan] * 3], nan_ok=True)
