"""Run the solver of a criterion, and check that it proved the tolerance."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from tabrl.errors import ConvergenceError
from tabrl.planning.criteria.average_reward import solve_average_reward
from tabrl.planning.criteria.finite_horizon import solve_finite_horizon
from tabrl.planning.criteria.total_reward import LabelFunction, solve_total_reward
from tabrl.planning.operator import BellmanOperator
from tabrl.planning.solver import solve_to_tolerance
from tabrl.planning.solver_types import SolverOptions, SolverResult, SolverStats
from tabrl.runtime.arrays import FloatArray, IndexArray, compute_max_abs

Criterion = Literal["discounted", "total", "horizon", "average"]

DEFAULT_TOLERANCE = 1e-6
# The values of a finite-horizon policy are within two error bounds of the computed values.
_FINITE_HORIZON_LOSS_FACTOR = 3


class CriterionSpec(NamedTuple):
    """A validated criterion and its parameters."""

    name: Criterion
    discount: float
    tolerance: float | None = None  # None is DEFAULT_TOLERANCE, relative if the values are large.
    horizon: int | None = None
    terminal_values: FloatArray | None = None  # given exactly if `horizon` is


class CriterionResult(NamedTuple):
    """As `SolverResult`. Under the average criterion, the bounds are on `gain`."""

    values: FloatArray  # under the average criterion, the bias
    policy_pairs: IndexArray  # (S,), or (horizon, S)
    error_bound: float
    policy_loss: float
    gain: FloatArray | None = None
    values_by_step: FloatArray | None = None


def solve_criterion(
    get_operator: Callable[[int], BellmanOperator],
    criterion: CriterionSpec,
    options: SolverOptions,
    stats: SolverStats,
    get_label: LabelFunction = str,
    initial_values: FloatArray | None = None,
) -> CriterionResult:
    """Solve `get_operator(0)`, or with a horizon the operator of each step.

    Raise ConvergenceError if the error bound exceeds the tolerance.
    """
    tolerance = DEFAULT_TOLERANCE if criterion.tolerance is None else criterion.tolerance
    operator = get_operator(0)
    if criterion.horizon is not None:
        assert criterion.terminal_values is not None
        values_by_step, policy_pairs, error_bound = solve_finite_horizon(
            get_operator, criterion.horizon, criterion.terminal_values, options.progress
        )
        stats.iteration_count += criterion.horizon
        result = CriterionResult(
            values_by_step[0],
            policy_pairs,
            error_bound,
            policy_loss=_FINITE_HORIZON_LOSS_FACTOR * error_bound,
            values_by_step=values_by_step,
        )
    elif criterion.name == "average":
        gain_result, bias = solve_average_reward(operator, tolerance, options, stats)
        result = _convert_result(gain_result)._replace(values=bias, gain=gain_result.values)
    elif criterion.name == "total":
        result = _convert_result(
            solve_total_reward(operator, tolerance, options, stats, get_label, initial_values)
        )
    else:
        result = _convert_result(
            solve_to_tolerance(operator, tolerance, options, initial_values, stats)
        )

    if criterion.tolerance is None and not result.error_bound <= tolerance:
        tolerance *= _compute_scale(operator, result)
    if not result.error_bound <= tolerance:  # A NaN bound fails too.
        raise _create_tolerance_error(result.error_bound, tolerance)
    return result


def _convert_result(result: SolverResult) -> CriterionResult:
    return CriterionResult(
        result.values, result.policy_pairs, result.error_bound, result.policy_loss
    )


def _compute_scale(operator: BellmanOperator, result: CriterionResult) -> float:
    """The magnitude, at least 1, to which the default tolerance is relative."""
    if result.gain is None:
        value_scale = compute_max_abs(result.values[np.isfinite(result.values)])
    else:
        value_scale = operator.compute_reward_scale()
    # Outcome rewards that cancel in their expectation show only in its rounding error.
    outcome_reward_scale = operator.compute_max_reward_error() / operator.relative_error
    return max(1.0, value_scale, outcome_reward_scale)


def _create_tolerance_error(error_bound: float, tolerance: float) -> ConvergenceError:
    if error_bound < math.inf:
        detail = f"only {error_bound:.3g}, because of rounding in float64. Pass a tol above that"
    else:
        detail = (
            "no bound: a nearly optimal policy has episodes too long to sum their rewards in "
            "float64. Try a discount just below 1, or a horizon"
        )
    return ConvergenceError(
        f"Could not prove an error of at most tol={tolerance:.3g}, but {detail}.", error_bound
    )
