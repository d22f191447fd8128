"""The conversion between the user's rewards or costs and the rewards that algorithms maximise."""

from __future__ import annotations

from enum import Enum
from typing import TypeVar

from tabrl.runtime.arrays import FloatArray

_Values = TypeVar("_Values", float, FloatArray)


class Objective(Enum):
    """Whether the user's numbers are rewards or costs.

    Planners, agents and estimators always maximise. Input is converted once on the way in, with
    `to_maximized`, and a result once on the way out, with `to_user`. Under `MAXIMIZE` both return
    their argument itself, not a copy.
    """

    MAXIMIZE = "reward"
    MINIMIZE = "cost"

    @classmethod
    def from_minimize(cls, minimize: bool) -> Objective:
        return cls.MINIMIZE if minimize else cls.MAXIMIZE

    @property
    def quantity(self) -> str:
        """The name of the user's numbers in columns and messages: "reward" or "cost"."""
        return self.value

    @property
    def value_name(self) -> str:
        """The name of a sum of the user's numbers: "value" or "cost"."""
        return "cost" if self is Objective.MINIMIZE else "value"

    @property
    def sign(self) -> float:
        """The conversion as a factor, for compiled code and stored files."""
        return -1.0 if self is Objective.MINIMIZE else 1.0

    def to_maximized(self, values: _Values) -> _Values:
        """The user's rewards, costs or values as numbers to maximise."""
        return -values if self is Objective.MINIMIZE else values

    def to_user(self, values: _Values) -> _Values:
        """Maximised rewards or values in the user's sign."""
        # Unlike negation, subtraction does not turn 0.0 into -0.0.
        return 0.0 - values if self is Objective.MINIMIZE else values
