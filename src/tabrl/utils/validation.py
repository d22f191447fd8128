"""Validate numeric arguments."""

import math
import numbers

from tabrl.errors import InputError


def validate_int(name: str, value: object, minimum: int = 1, maximum: int = 2**62) -> int:
    """Return `value` as an int in [minimum, maximum]. 1e6 is accepted, and 2.5 is not."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < minimum:
        raise InputError(f"{name} must be an integer, {minimum} or more, not {value!r}.")
    if int(value) > maximum:
        raise InputError(f"{name} is {int(value):,}, and the limit is {maximum:,}.")
    return int(value)


def validate_float(
    name: str, value: object, minimum: float = -math.inf, maximum: float = math.inf
) -> float:
    """Return `value` as a finite float in [minimum, maximum]."""
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if not minimum <= float(value) <= maximum:
        if maximum == math.inf:
            raise InputError(f"{name} must be {minimum:g} or more, not {value}.")
        raise InputError(f"{name} must be between {minimum:g} and {maximum:g}, not {value}.")
    return float(value)
