"""The loop that every method shares: back up, bound the error, and ask for better values."""

import math
from typing import NamedTuple

from tabrl.errors import ConvergenceError
from tabrl.planning.error_bounds import ErrorBound, ErrorBoundCalculator
from tabrl.planning.operator import Backup, BellmanOperator
from tabrl.planning.solution_methods import METHODS
from tabrl.planning.solver_types import SolverOptions, SolverStats
from tabrl.runtime.arrays import FloatArray, IndexArray, compute_max, compute_min
from tabrl.runtime.progress import Progress

_MIN_DIVISOR = 1e-300


class Iterate(NamedTuple):
    """A backup and the error bound that it proves."""

    backup: Backup
    bound: ErrorBound

    @property
    def values(self) -> FloatArray:
        return self.backup.values + self.bound.shift

    @property
    def residual_bound(self) -> float:
        """A bound on the residual in exact arithmetic."""
        return self.bound.residual + 2 * self.backup.rounding_error


def run_solver_loop(
    operator: BellmanOperator,
    options: SolverOptions,
    stats: SolverStats,
    *,
    target_residual: float,
    tolerance: float = 0.0,
    initial_values: FloatArray | None = None,
    initial_pairs: IndexArray | None = None,
    max_value: float = math.inf,
) -> Iterate:
    """Run `options.method`, and return its last iterate.

    The loop stops when the error bound is at most `tolerance`, the residual is at most
    `target_residual` or the rounding error, a value exceeds `max_value`, or the method can make no
    progress. It raises ConvergenceError after `options.max_iterations`.
    """
    back_up = operator.create_backup_function(initial_pairs)
    calculator = ErrorBoundCalculator(operator)

    def get_target_residual(values: FloatArray) -> float:
        return max(target_residual, tolerance / calculator.compute_max_episode_length(values))

    method = METHODS[options.method](
        operator, get_target_residual, stats, is_cold_start=initial_values is None
    )
    should_center = method.is_shift_invariant and operator.is_shift_invariant
    values: FloatArray | None
    values = operator.create_zero_values() if initial_values is None else initial_values
    first_residual = None
    while values is not None:
        if should_center:  # Smaller values have smaller rounding errors.
            values = values - (compute_min(values) + compute_max(values)) / 2
        backup = back_up(values)
        bound = calculator.compute_bound(backup)
        iterate = Iterate(backup, bound)
        stats.iteration_count += 1
        # With no tolerance this is an auxiliary problem, whose bound is not the user's.
        stats.history.extend((bound.residual, bound.max_error if tolerance else math.inf))
        if (
            bound.max_error <= tolerance
            or iterate.residual_bound <= target_residual
            or bound.residual <= backup.rounding_error
            or (max_value < math.inf and compute_max(backup.values) > max_value)
        ):
            break
        if stats.iteration_count >= options.max_iterations:
            raise _create_iteration_limit_error(options, stats, bound.max_error)
        first_residual = first_residual or bound.residual
        if options.progress is not None and options.progress.is_due:
            _report_progress(options.progress, bound, first_residual, target_residual)
        values = method.improve_values(backup, bound.residual)
    return iterate


def _report_progress(
    progress: Progress, bound: ErrorBound, first_residual: float, target_residual: float
) -> None:
    """Show the fraction of the required digits that the residual has gained."""
    log_reduction = math.log(first_residual / bound.residual)
    required_log_reduction = math.log(2 + first_residual / max(target_residual, _MIN_DIVISOR))
    if bound.max_error < math.inf:
        note = f"error ≤ {bound.max_error:.1e}"
    else:
        note = f"residual {bound.residual:.1e}"
    progress.update(max(log_reduction / required_log_reduction, 0.0), note)


def _create_iteration_limit_error(
    options: SolverOptions, stats: SolverStats, error_bound: float
) -> ConvergenceError:
    if error_bound < math.inf:
        proven = f"only that the error is at most {error_bound:.3g}"
    else:
        proven = "no error bound"
    advice = "Increase max_iterations or tol"
    if options.method != "auto":
        advice += ', or use method="auto"'
    return ConvergenceError(
        f"After {stats.iteration_count:,} iterations, {options.method} could prove {proven}. "
        f"{advice}.",
        error_bound,
    )
