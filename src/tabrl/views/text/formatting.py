"""Format counts and numbers for summaries."""

import math

_MAX_DECIMALS = 6
_NEGLIGIBLE_ERROR = 2e-6  # The default tolerance, 1e-6, still prints every decimal.
_MAX_FIXED_POINT = 1e15
_MIN_FIXED_POINT = 1e-4
_ROUNDING_NOISE = 1e-12


def format_count(count: int, noun: str) -> str:
    """Such as "1 state" or "1,200 states"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def format_number(value: float, error_bound: float = 0.0) -> str:
    """Up to six decimals, without those that `error_bound` makes meaningless."""
    if not math.isfinite(value):
        return "undefined" if math.isnan(value) else str(value)
    magnitude = abs(value)
    if magnitude >= _MAX_FIXED_POINT:
        return f"{value:.6g}"
    if magnitude < _MIN_FIXED_POINT and magnitude > max(10 * error_bound, _ROUNDING_NOISE):
        return f"{value:.2e}"  # It is small, but distinguishable from 0.
    if error_bound < _NEGLIGIBLE_ERROR:
        decimals = _MAX_DECIMALS
    else:
        decimals = max(0, -math.ceil(math.log10(error_bound)))
    return f"{value:z.{decimals}f}"


def format_interval(low: float, high: float, digits: int = 4) -> str:
    return f"(95% interval {low:.{digits}g} to {high:.{digits}g})"
