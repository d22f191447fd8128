"""Advantages r + γPv - v, with a rounding error that does not grow with the values.

They are summed from differences between values:

    A(s, a) = r + γ Σ P(s′) (v(s′) - v(s)) - (1 - γ + γ P(terminate)) v(s)

That lets iterative refinement prove a bound below the rounding error of a plain backup.
"""

import numpy as np

from tabrl.model.dynamics import Dynamics, get_entry_range, get_pair_range
from tabrl.runtime.arrays import FloatArray, to_index
from tabrl.runtime.jit import inline_exact, inline_sum, kernel
from tabrl.runtime.threads import parallel_for


def compute_advantages(
    dynamics: Dynamics,
    rewards: FloatArray,
    discount: float,
    values: FloatArray,
    relative_error: float,
    discount_error: float,
) -> tuple[FloatArray, FloatArray]:
    """The advantage of each pair, and a bound on its error."""
    advantages = np.empty_like(rewards)
    errors = np.empty_like(rewards)
    parallel_for(
        _compute_advantages,
        len(values),
        len(dynamics.probability),
        dynamics,
        rewards,
        discount,
        values,
        relative_error,
        discount_error,
        advantages,
        errors,
    )
    return advantages, errors


@kernel
def _compute_advantages(
    start: int,
    stop: int,
    dynamics: Dynamics,
    rewards: FloatArray,
    discount: float,
    values: FloatArray,
    relative_error: float,
    discount_error: float,
    advantages: FloatArray,
    errors: FloatArray,
) -> None:
    for state in range(to_index(start), to_index(stop)):
        value = values[state]
        for pair in get_pair_range(dynamics, state):
            change, absolute_change = _compute_expected_change(dynamics, pair, values, value)
            decay = (1 - discount + discount * dynamics.termination_probability[pair]) * value
            advantages[pair] = rewards[pair] + discount * change - decay
            errors[pair] = relative_error * (abs(rewards[pair]) + absolute_change + abs(decay))
            errors[pair] += discount_error * abs(value)


@inline_sum
def _compute_expected_change(
    dynamics: Dynamics, pair: int, values: FloatArray, value: float
) -> tuple[float, float]:
    """Σ P(s′) (v(s′) - value) and Σ P(s′) |v(s′) - value|."""
    change = absolute_change = 0.0
    for entry in get_entry_range(dynamics, pair):
        term = dynamics.probability[entry] * _subtract(values[dynamics.next_state[entry]], value)
        change += term
        absolute_change += abs(term)
    return change, absolute_change


@inline_exact
def _subtract(left: float, right: float) -> float:
    """A subtraction that the compiler may not reassociate with the enclosing sum."""
    return left - right
