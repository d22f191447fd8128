"""Multi-start minimization over the unit cube."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tabrl.runtime.arrays import FloatArray

# Maps an array of points in the unit cube, one per row, to the value at each.
ObjectiveFunction = Callable[[FloatArray], FloatArray]

_CANDIDATES_PER_START_AND_DIMENSION = 10
_GRADIENT_STEP = 1e-7
_LBFGS_TOLERANCE_FACTOR = 1e6  # SciPy's `factr`: the relative tolerance, in machine epsilons
_SIMPLEX_EDGE_LENGTH = 0.2
_SIMPLEX_POINT_TOLERANCE = 1e-5
_SIMPLEX_VALUE_TOLERANCE = 1e-7


class _LocalMinimum(NamedTuple):
    point: FloatArray
    value: float


def minimize_objective(
    objective: ObjectiveFunction, dimension: int, *, start_count: int, seed: int, is_smooth: bool
) -> FloatArray:
    """Screen a Latin hypercube, and return the best local minimum from its best points.

    An objective that is piecewise constant has no useful gradient, and needs `is_smooth=False`.
    """
    if dimension == 0:
        return np.empty(0)
    candidate_count = _CANDIDATES_PER_START_AND_DIMENSION * start_count * dimension
    candidates = sample_latin_hypercube(candidate_count, dimension, seed)
    start_points = candidates[np.argsort(objective(candidates), kind="stable")[:start_count]]
    find_local_minimum = _run_lbfgs if is_smooth else _run_nelder_mead
    minima = [find_local_minimum(objective, start_point) for start_point in start_points]
    return min(minima, key=lambda minimum: minimum.value).point


def sample_latin_hypercube(point_count: int, dimension: int, seed: int) -> FloatArray:
    """On each axis, one point lies at the centre of each of `point_count` equal intervals."""
    intervals = np.tile(np.arange(point_count), (dimension, 1))
    points: FloatArray = (
        np.random.default_rng(seed).permuted(intervals, axis=1).T + 0.5
    ) / point_count
    return points


def _get_inward_signs(point: FloatArray) -> FloatArray:
    """The direction on each axis in which a step from `point` stays inside the cube."""
    return np.where(point > 0.5, -1.0, 1.0)


def _run_lbfgs(objective: ObjectiveFunction, start_point: FloatArray) -> _LocalMinimum:
    """L-BFGS-B. One call of `objective` gives the value and the finite-difference gradient."""
    from scipy.optimize import fmin_l_bfgs_b

    dimension = len(start_point)
    offsets = _GRADIENT_STEP * np.vstack([np.zeros(dimension), np.eye(dimension)])

    @functools.lru_cache(maxsize=1)  # SciPy's own cache of the gradient is slower.
    def compute_value_and_gradient(point_bytes: bytes) -> tuple[float, FloatArray]:
        point = np.frombuffer(point_bytes)
        signs = _get_inward_signs(point)
        values = objective(point + offsets * signs)
        return values[0], (values[1:] - values[0]) * signs / _GRADIENT_STEP

    point, value, _ = fmin_l_bfgs_b(
        lambda point: compute_value_and_gradient(point.tobytes())[0],
        start_point,
        fprime=lambda point: compute_value_and_gradient(point.tobytes())[1],
        bounds=[(0.0, 1.0)] * dimension,
        factr=_LBFGS_TOLERANCE_FACTOR,
    )
    return _LocalMinimum(point, value)


def _run_nelder_mead(objective: ObjectiveFunction, start_point: FloatArray) -> _LocalMinimum:
    from scipy.optimize import minimize

    edges = np.diag(_SIMPLEX_EDGE_LENGTH * _get_inward_signs(start_point))
    result = minimize(
        lambda point: objective(point[None])[0],
        start_point,
        method="Nelder-Mead",
        bounds=[(0.0, 1.0)] * len(start_point),
        options={
            "initial_simplex": np.vstack([start_point, start_point + edges]),
            "xatol": _SIMPLEX_POINT_TOLERANCE,
            "fatol": _SIMPLEX_VALUE_TOLERANCE,
        },
    )
    return _LocalMinimum(result.x, result.fun)
