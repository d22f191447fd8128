"""Map the unit cube to a model's free parameters, with ranges scaled to the rewards."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tabrl.bandits.choice_models import PARAMETER_INDICES
from tabrl.fitting.model_spec import ModelSpec
from tabrl.runtime.arrays import FloatArray

# The Kalman filter's means depend only on ratios of its deviations, so `noise` is not identifiable.
# It is fixed at this fraction of the rewards' standard deviation.
NOISE_FRACTION = 0.25
# A knee at this multiple of a range's width makes the mapping linear to about six digits.
_LINEAR_KNEE_FACTOR = 1e6


class SearchRange(NamedTuple):
    """A coordinate u in [0, 1] maps to start + knee × ((1 + (end − start) / knee)^u − 1).

    That is linear within about `knee` of `start`, and logarithmic beyond it.
    """

    start: float
    end: float
    knee: float = math.inf


class ParameterSpace:
    """The free parameters of one model, for trials with these `rewards`.

    `default_vector` supplies the entries of a parameter vector that the model does not use.
    """

    def __init__(self, spec: ModelSpec, default_vector: FloatArray, rewards: FloatArray) -> None:
        location, scale = _compute_location_and_scale(rewards)
        fixed = _resolve_fixed_parameters(spec, location, scale)
        self.free_names = [name for name in spec.parameter_names if name not in fixed]
        self._free_indices = np.array(
            [PARAMETER_INDICES[name] for name in self.free_names], np.int64
        )
        self._base_vector = replace_parameters(default_vector, fixed)

        ranges = _create_search_ranges(location, scale, noise=fixed.get("noise", 1.0))
        free_ranges = np.array([ranges[name] for name in self.free_names])
        self._start, end, knee = free_ranges.reshape(-1, len(SearchRange._fields)).T
        width = end - self._start
        self._knee = np.where(np.isfinite(knee), knee, _LINEAR_KNEE_FACTOR * width)
        self._growth_rate = np.log1p(width / self._knee)

    def to_parameter_vectors(self, points: FloatArray) -> FloatArray:
        """A vector of all parameters for each row of `points`, which lie in the unit cube."""
        vectors = np.empty((len(points), len(self._base_vector)))
        vectors[:] = self._base_vector
        free_values = self._start + self._knee * np.expm1(self._growth_rate * points)
        vectors[:, self._free_indices] = free_values
        return vectors

    def compute_abs_derivatives(self, point: FloatArray) -> FloatArray:
        """The absolute derivative of each free parameter with respect to its coordinate."""
        slopes: FloatArray = np.abs(
            self._knee * self._growth_rate * np.exp(self._growth_rate * point)
        )
        return slopes


def replace_parameters(vector: FloatArray, parameters: Mapping[str, float]) -> FloatArray:
    """A copy of a parameter vector, with the entries that `parameters` names replaced."""
    result = vector.copy()
    result[[PARAMETER_INDICES[name] for name in parameters]] = list(parameters.values())
    return result


def get_parameter(vector: FloatArray, name: str) -> float:
    return float(vector[PARAMETER_INDICES[name]])


def _compute_location_and_scale(rewards: FloatArray) -> tuple[float, float]:
    if len(rewards) == 0:
        return 0.0, 1.0
    if np.ptp(rewards) == 0:  # The mean and deviation of a constant would have rounding error.
        return float(rewards[0]), abs(float(rewards[0])) or 1.0
    return float(rewards.mean()), float(rewards.std())


def _resolve_fixed_parameters(spec: ModelSpec, location: float, scale: float) -> dict[str, float]:
    """The values that the user fixed, and defaults for the parameters that are never free."""
    fixed = {"noise": NOISE_FRACTION * scale, "initial_value": location}
    if not spec.is_sticky:
        fixed["stickiness"] = 0.0
    fixed.update(spec.fixed)
    return {name: value for name, value in fixed.items() if name in spec.parameter_names}


def _create_search_ranges(location: float, scale: float, noise: float) -> dict[str, SearchRange]:
    """Each range is in its parameter's unit, so that rescaling rewards preserves the likelihood.

    The ends are far beyond plausible values. The knees put more of the search where the
    likelihood changes fastest: at small rates and deviations, and at a decay near 1.
    """
    reward_range = SearchRange(location - 6 * scale, location + 6 * scale)
    return {
        "learning_rate": SearchRange(0, 1, knee=0.1),
        "prior_mean": reward_range,
        "prior_deviation": SearchRange(0, 50 * noise, knee=noise / 2),
        "decay": SearchRange(1, 0, knee=-0.02),
        "centre": reward_range,
        "drift": SearchRange(0, 50 * noise, knee=noise / 10),
        "inverse_temperature": SearchRange(0, 100 / scale, knee=0.5 / scale),
        "epsilon": SearchRange(1e-6, 1, knee=0.1),
        "bonus": SearchRange(-5 * scale / noise, 5 * scale / noise),
        "stickiness": SearchRange(-5 * scale, 5 * scale),
    }
