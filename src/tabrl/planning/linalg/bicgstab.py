"""Right-preconditioned BiCGSTAB (van der Vorst 1992).

SciPy's version stops on the 2-norm, whereas the error bounds need the infinity norm, and its
result depends on the number of BLAS threads.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tabrl.planning.linalg.dot import compute_dot_compiled
from tabrl.runtime.arrays import FloatArray, compute_max_abs

LinearMap = Callable[[FloatArray], FloatArray]


class BicgstabResult(NamedTuple):
    solution: FloatArray
    iteration_count: int


def solve_bicgstab(
    multiply: LinearMap,
    precondition: LinearMap,
    right_side: FloatArray,
    tolerance: float,
    max_iterations: int,
) -> BicgstabResult:
    """Solve `multiply(x) = right_side`, which must be nonzero, starting from x = 0.

    Stop when the infinity norm of the recursively updated residual is at most `tolerance`, after
    `max_iterations`, or on a breakdown. The caller must check the true residual.
    """
    scale = compute_max_abs(right_side)  # Scaling keeps the dot products from overflowing.
    shadow_residual = residual = direction = right_side / scale
    solution = np.zeros(len(right_side))
    rho = _compute_dot(shadow_residual, residual)
    iteration_count = 0
    with np.errstate(all="ignore"):  # A breakdown gives a step size that is not finite.
        while iteration_count < max_iterations:
            iteration_count += 1

            # The biconjugate gradient step.
            step = precondition(direction)
            direction_image = multiply(step)
            alpha = rho / _compute_dot(shadow_residual, direction_image)
            if not np.isfinite(alpha):
                break
            solution += alpha * step
            residual = residual - alpha * direction_image
            if compute_max_abs(residual) * scale <= tolerance:
                break

            # The stabilizing step, which minimizes the 2-norm of the residual.
            step = precondition(residual)
            residual_image = multiply(step)
            squared_image_norm = _compute_dot(residual_image, residual_image)
            omega = _compute_dot(residual_image, residual) / squared_image_norm
            if not np.isfinite(omega):
                break
            solution += omega * step
            residual -= omega * residual_image
            if compute_max_abs(residual) * scale <= tolerance:
                break

            previous_rho = rho
            rho = _compute_dot(shadow_residual, residual)
            beta = rho / previous_rho * alpha / omega
            direction = residual + beta * (direction - omega * direction_image)
    return BicgstabResult(solution * scale, iteration_count)


def _compute_dot(left: FloatArray, right: FloatArray) -> np.float64:
    """A NumPy scalar, since dividing a Python float by 0 raises."""
    return np.float64(compute_dot_compiled(left, right))
