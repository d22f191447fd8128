"""Standard errors from the observed information, and tests of identifiability."""

from typing import NamedTuple

import numpy as np

from tabrl.fitting.optimization import ObjectiveFunction
from tabrl.runtime.arrays import BoolArray, FloatArray

# All lengths are in the unit cube, where each parameter's search range has width 1.
_SMOOTH_DIFFERENCE_STEP = 1e-3
_NONSMOOTH_DIFFERENCE_STEP = 0.05  # spans many jumps of a piecewise-constant objective
_BOUND_TOLERANCE = 1e-4
_MIN_EIGENVALUE = 1e-6  # gives a flat or concave direction a large, finite variance
_MAX_STANDARD_ERROR = 0.25  # Above this, a 95% interval is about as wide as the whole range.
_MIN_NLL_INCREASE = 0.5  # the increase at one standard error from the optimum


class Uncertainty(NamedTuple):
    """Arrays by free parameter."""

    standard_errors: FloatArray  # in the unit cube; NaN if at a bound or unidentified
    is_at_bound: BoolArray
    is_unidentified: BoolArray


def estimate_uncertainty(
    objective: ObjectiveFunction, optimum: FloatArray, *, is_smooth: bool
) -> Uncertainty:
    """Invert the observed information of the parameters that are not at a bound.

    `objective` is a negative log-likelihood or log-posterior, and `optimum` minimizes it.
    """
    is_at_bound = (optimum < _BOUND_TOLERANCE) | (optimum > 1 - _BOUND_TOLERANCE)
    step = _SMOOTH_DIFFERENCE_STEP if is_smooth else _NONSMOOTH_DIFFERENCE_STEP
    information = compute_hessian(objective, optimum, step)

    interior = np.flatnonzero(~is_at_bound)
    eigenvalues, eigenvectors = np.linalg.eigh(information[np.ix_(interior, interior)])
    variances = (eigenvectors**2 / np.maximum(eigenvalues, _MIN_EIGENVALUE)).sum(axis=1)
    standard_errors = np.full(len(optimum), np.nan)
    standard_errors[interior] = np.sqrt(variances)

    is_unidentified = np.where(
        is_at_bound, _find_flat_axes(objective, optimum), standard_errors > _MAX_STANDARD_ERROR
    )
    standard_errors[is_unidentified] = np.nan
    return Uncertainty(standard_errors, is_at_bound, is_unidentified)


def compute_hessian(objective: ObjectiveFunction, point: FloatArray, step: float) -> FloatArray:
    """Central differences, about the nearest point at which they stay inside the unit cube.

    H[i, j] = (f(+i, +j) − f(+i, −j) − f(−i, +j) + f(−i, −j)) / (4 step²)
    """
    dimension = len(point)
    centre = point.clip(2 * step, 1 - 2 * step)
    offsets = step * np.eye(dimension)
    corners = [
        centre + row_sign * offsets[:, None] + column_sign * offsets[None]
        for row_sign in (1, -1)
        for column_sign in (1, -1)
    ]
    values = objective(np.reshape(corners, (4 * dimension * dimension, dimension)))
    plus_plus, plus_minus, minus_plus, minus_minus = values.reshape(4, dimension, dimension)
    hessian: FloatArray = (plus_plus - plus_minus - minus_plus + minus_minus) / (4 * step * step)
    return hessian


def _find_flat_axes(objective: ObjectiveFunction, optimum: FloatArray) -> BoolArray:
    """For a parameter at a bound, whether the opposite bound fits about as well."""
    reflected_points = np.where(np.eye(len(optimum), dtype=np.bool_), 1 - optimum, optimum)
    return objective(reflected_points) - objective(optimum[None]) < _MIN_NLL_INCREASE
