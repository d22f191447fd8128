"""Validate the hyperparameters that the built-in agents share, by name."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from typing import Any, cast

from tabrl.agents.base import Agent
from tabrl.agents.exploration import ExplorationField, as_exploration
from tabrl.agents.schedules import ScheduleField, as_schedule
from tabrl.runtime.bytecode_references import is_tabrl_code
from tabrl.runtime.state_keys import declare_state
from tabrl.utils.validation import validate_float, validate_int

DEFAULT_LEARNING_RATE = cast(ScheduleField, "power(1, 0.5)")  # 1 / √(1 + n)
DEFAULT_POLICY_RATE = cast(ScheduleField, 0.1)
DEFAULT_EXPLORATION = cast(ExplorationField, "epsilon-greedy")

_MIN_FORGETTING = 1e-6
_MAX_WINDOW = 10**7  # Each seed stores a whole window.

# Each takes the hyperparameter's name and value, and returns the converted value.
_VALIDATORS: dict[str, Callable[[str, Any], object]] = {
    "backups": partial(validate_int, minimum=0),
    "epsilon": partial(as_schedule, maximum=1),
    "exploration": lambda _, value: as_exploration(value),
    "forgetting": partial(validate_float, minimum=_MIN_FORGETTING, maximum=1),
    "learning_rate": partial(as_schedule, maximum=1),
    "policy_rate": as_schedule,
    "prior": partial(validate_float, minimum=0),
    "recency_bonus": partial(validate_float, minimum=0),
    "replays": partial(validate_int, minimum=0),
    "temperature": as_schedule,
    "trace_decay": partial(validate_float, minimum=0, maximum=1),
    "window": partial(validate_int, minimum=0, maximum=_MAX_WINDOW),
}


@dataclass
class ValidatedAgent(Agent):
    """An agent whose built-in dataclass fields are validated and converted on construction.

    A float field with no validator of its own must be finite. The fields that a user's subclass
    adds are left as they are.
    """

    stored_state = declare_state(
        "learning_rate", "policy_rate", "exploration", "epsilon", "temperature"
    )

    def __post_init__(self) -> None:
        builtin_field_types = {
            field.name: field.type
            for base in reversed(type(self).__mro__)
            if is_tabrl_code(base) and is_dataclass(base)
            for field in fields(base)
        }
        for name, field_type in builtin_field_types.items():
            if name in _VALIDATORS:
                setattr(self, name, _VALIDATORS[name](name, getattr(self, name)))
            elif field_type in (float, "float"):
                setattr(self, name, validate_float(name, getattr(self, name)))
