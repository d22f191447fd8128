"""Call a Gymnasium env, and validate what it returns."""

from typing import Any

from tabrl.errors import InputError
from tabrl.model.validation import MAX_REWARD

_RESET_SEED_SHIFT = 64 - 31


def to_reset_seed(random_bits: int) -> int:
    """The top 31 of 64 bits, since some envs accept only a non-negative int32 as a seed."""
    return random_bits >> _RESET_SEED_SHIFT


def validate_reward(reward: Any) -> float:
    try:
        if -MAX_REWARD <= (value := float(reward)) <= MAX_REWARD:
            return value
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"A reward must be a finite number within ±{MAX_REWARD:g}, not {reward!r}.")


def reset_env(env: Any, seed: int | None) -> tuple[Any, dict[str, Any]]:
    """Return (observation, info)."""
    result = env.reset(seed=seed)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise InputError(
            f"The env's reset must return (observation, info), with info a dict, not {result!r}."
        )
    return result


def step_env(env: Any, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
    """Return (observation, reward, terminated, truncated, info)."""
    result = env.step(action)
    try:
        observation, reward, terminated, truncated, info = result
        terminated = bool(terminated)
        truncated = bool(truncated)
    except (TypeError, ValueError):
        info = None
    if not isinstance(info, dict):
        raise InputError(
            "The env's step must return (observation, reward, terminated, truncated, info), "
            f"with info a dict, not {result!r}."
        )
    return observation, validate_reward(reward), terminated, truncated, info
