"""A fixed number of steps, by backward induction."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tabrl.errors import InputError
from tabrl.planning.operator import BellmanOperator
from tabrl.runtime.arrays import FloatArray, IndexArray
from tabrl.runtime.progress import Progress

MAX_HORIZON = 10_000_000
MAX_STORED_VALUES = 500_000_000  # steps × states, at 12 bytes each
# If the largest reward error is this many times a backup's rounding error, check whether it
# belongs to a pair that can be greedy. A huge penalty that is never paid causes no error.
_LARGE_REWARD_ERROR_RATIO = 100


class FiniteHorizonResult(NamedTuple):
    values_by_step: FloatArray  # (horizon + 1, S); the last row is the terminal values
    policy_pairs: IndexArray  # (horizon, S)
    error_bound: float  # on every row of `values_by_step`


def validate_horizon_size(horizon: int, state_count: int) -> None:
    if horizon > MAX_HORIZON or horizon * state_count > MAX_STORED_VALUES:
        raise InputError(
            f"A horizon of {horizon:,} over {state_count:,} states is too long: the limits are "
            f"{MAX_HORIZON:,} steps and {MAX_STORED_VALUES:,} steps × states. Try a discount or "
            "the average criterion."
        )


def solve_finite_horizon(
    get_operator: Callable[[int], BellmanOperator],
    horizon: int,
    terminal_values: FloatArray,
    progress: Progress | None = None,
) -> FiniteHorizonResult:
    """V[t] = T V[t + 1], where T is `get_operator(t)`.

    The error obeys e[t] ≤ γ e[t + 1] + rounding error + reward error.
    """
    state_count = len(terminal_values)
    values_by_step = np.empty((horizon + 1, state_count))
    values_by_step[horizon] = terminal_values
    policy_pairs = np.empty((horizon, state_count), np.uint32)
    error = max_error = 0.0
    previous_operator = None
    for step in reversed(range(horizon)):
        operator = get_operator(step)
        if operator is not previous_operator:
            back_up = operator.create_backup_function()
            max_reward_error = operator.compute_max_reward_error()
            previous_operator = operator
        backup = back_up(values_by_step[step + 1])
        values_by_step[step] = backup.values
        policy_pairs[step] = backup.policy_pairs

        reward_error = max_reward_error
        if reward_error > _LARGE_REWARD_ERROR_RATIO * backup.rounding_error:
            reward_error = operator.compute_greedy_reward_error(backup)
        error = operator.discount * error + backup.rounding_error + reward_error
        max_error = max(max_error, error)
        if progress is not None:
            progress.update(1 - step / horizon)
    return FiniteHorizonResult(values_by_step, policy_pairs, max_error)
