"""Schedules: a learning rate, ε or temperature as a function of a step count."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np

from tabrl.agents.configurable import Configurable
from tabrl.errors import InputError, create_unknown_name_error
from tabrl.runtime.components import CompileTimeInt
from tabrl.runtime.state_keys import declare_state
from tabrl.utils.specs import create_from_spec, parse_spec
from tabrl.utils.validation import validate_float

Counter = Literal["steps", "visits"]

_LIMIT_COUNT = 2**60  # more steps than any run takes, so a schedule is at its limit there


class Schedule(Configurable):
    """The base class of hyperparameters that depend on a count n.

    A subclass is a dataclass that defines `value` and has a field `by`. The schedule must be
    monotonic, since only its first value and its limit are checked against the valid range.

    Attributes
    ----------
    by : {"steps", "visits"}
        What n counts: all earlier steps, or the earlier visits to the current state (for a rule
        or value by state) or tries of the current pair (for a value by pair).

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from tabrl.agents import Schedule
    >>> @dataclass
    ... class Halving(Schedule):
    ...     period: int
    ...     by: str = "steps"
    ...
    ...     def value(self, n):
    ...         return 0.5 ** (n // self.period)
    >>> Halving(period=100).at(steps=250, visits=3)
    0.25
    """

    by: Counter

    def __post_init__(self) -> None:
        if self.by not in get_args(Counter):
            raise create_unknown_name_error("value of `by`:", self.by, get_args(Counter))
        self.by_visits = CompileTimeInt(self.by == "visits")

    def at(self, steps: int, visits: int) -> float:
        """The value at whichever of the two counts `by` names."""
        return self.value(visits if self.by_visits else steps)

    def value(self, n: int) -> float:
        """The value when the count is `n`."""
        raise NotImplementedError


ScheduleLike = float | str | Schedule  # A number is a constant, and a string is a spec.

# The annotation of a dataclass field that accepts a `ScheduleLike` and holds a `Schedule`.
if TYPE_CHECKING:
    from tabrl.agents.configurable import ConvertedField

    ScheduleField: TypeAlias = ConvertedField[ScheduleLike, Schedule]
else:
    ScheduleField = ScheduleLike


@dataclass
class Constant(Schedule):
    """The same value at every step.

    A number in place of a schedule is converted to this.

    Parameters
    ----------
    level : float
        The value.

    Examples
    --------
    >>> from tabrl.agents import Constant
    >>> Constant(0.1).value(1000)
    0.1
    """

    name = "constant"
    level: float

    def __post_init__(self) -> None:
        self.level = validate_float("level", self.level)
        self.by_visits = CompileTimeInt(False)

    def value(self, n: int) -> float:
        return self.level

    def __str__(self) -> str:
        return str(self.level)


@dataclass
class Linear(Schedule):
    """Linear interpolation from `start` to `end`, which it reaches when n is `over`.

    Parameters
    ----------
    start : float
        The value when n is 0.
    end : float
        The value when n is `over` or more.
    over : float
        The length of the interpolation, at least 1.
    by : {"steps", "visits"}, default "steps"
        What n counts. See `Schedule`.

    Examples
    --------
    >>> from tabrl.agents import Linear
    >>> [Linear(1, 0.5, over=100).value(n) for n in (0, 50, 200)]
    [1.0, 0.75, 0.5]
    """

    name = "linear"
    start: float
    end: float
    over: float
    by: Counter = "steps"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.start = validate_float("start", self.start)
        self.end = validate_float("end", self.end)
        self.over = validate_float("over", self.over, minimum=1)

    def value(self, n: int) -> float:
        return self.start + (self.end - self.start) * min(n / self.over, 1.0)


@dataclass
class Exponential(Schedule):
    """Exponential decay: max(`start` × `decay`ⁿ, `end`).

    Parameters
    ----------
    start : float
        The value when n is 0.
    decay : float
        The factor per count, in (0, 1].
    end : float, default 0
        The minimum value.
    by : {"steps", "visits"}, default "steps"
        What n counts. See `Schedule`.

    Examples
    --------
    >>> from tabrl.agents import Exponential
    >>> [round(Exponential(1, 0.5, end=0.1).value(n), 3) for n in (0, 2, 10)]
    [1.0, 0.25, 0.1]
    """

    name = "exponential"
    start: float
    decay: float
    end: float = 0.0
    by: Counter = "steps"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.start = validate_float("start", self.start)
        self.end = validate_float("end", self.end)
        self.decay = validate_float("decay", self.decay, minimum=1e-300, maximum=1)
        self.log_decay = math.log(self.decay)

    def value(self, n: int) -> float:
        return max(self.start * math.exp(n * self.log_decay), self.end)


@dataclass
class Power(Schedule):
    """Polynomial decay: c / (c + n)ᵖ. As a learning rate, c = p = 1 gives the sample mean.

    Parameters
    ----------
    c : float, default 1
        A positive offset. With p = 1, the value halves when n reaches `c`.
    p : float, default 1
        The exponent, in [0, 10].
    by : {"steps", "visits"}, default "visits"
        What n counts. See `Schedule`.

    Examples
    --------
    >>> from tabrl.agents import Power
    >>> [Power(c=1, p=0.5).value(n) for n in (0, 3, 99)]
    [1.0, 0.5, 0.1]
    """

    name = "power"
    c: float = 1.0
    p: float = 1.0
    by: Counter = "visits"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.c = validate_float("c", self.c, minimum=1e-9)
        self.p = validate_float("p", self.p, minimum=0, maximum=10)
        # A general power costs more than a whole learning step, so two exponents are specialized.
        self.is_inverse_sqrt = CompileTimeInt(self.p == 0.5)
        self.is_harmonic = CompileTimeInt(self.p == 1)

    def value(self, n: int) -> float:
        if self.is_inverse_sqrt:
            return self.c / math.sqrt(self.c + n)
        if self.is_harmonic:
            return self.c / (self.c + n)
        return self.c * math.exp(-self.p * math.log(self.c + n))


class MutableConstant(Schedule):
    """A constant that compiled code can set, by assigning to `level[0]`."""

    stored_state = declare_state("level")

    def __init__(self, level: float = 1.0) -> None:
        self.level = np.full(1, level)
        self.by_visits = CompileTimeInt(False)

    def value(self, n: int) -> float:
        return float(self.level[0])


SCHEDULES: dict[str, type[Schedule]] = {
    schedule_class.name: schedule_class for schedule_class in (Constant, Linear, Exponential, Power)
}


def as_schedule(name: str, value: ScheduleLike, maximum: float = math.inf) -> Schedule:
    """Convert hyperparameter `name` to a schedule, whose values must lie in [0, maximum]."""
    parsed = parse_spec(value) if isinstance(value, str) else value
    if isinstance(parsed, Schedule):
        schedule = parsed
    elif isinstance(parsed, tuple):  # A `Spec` is a tuple.
        schedule = create_from_spec("schedule", parsed, SCHEDULES)
    else:
        return Constant(validate_float(name, parsed, minimum=0, maximum=maximum))
    for verb, count in (("starts", 0), ("ends", _LIMIT_COUNT)):
        if not 0 <= schedule.value(count) <= maximum:
            raise InputError(
                f"{name} must stay between 0 and {maximum:g}, but {schedule} {verb} at "
                f"{schedule.value(count):g}."
            )
    return schedule
