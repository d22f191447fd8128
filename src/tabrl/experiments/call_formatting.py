"""Format a call of `compare` as Python source, which the report shows for reproduction."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from tabrl.agents import Agent
from tabrl.runtime.bytecode_references import is_tabrl_code

_MAX_LITERAL_LENGTH = 1000  # elements of a container
_PLACEHOLDER_PREFIX = "your_"


def format_compare_call(arguments: Mapping[str, object]) -> str:
    lines = ["import tabrl", "", "tabrl.compare("]
    lines += [f"    {name}={_format_expression(value)}," for name, value in arguments.items()]
    lines.append(")")
    if any(_PLACEHOLDER_PREFIX in line for line in lines):
        lines.append(f"# Each {_PLACEHOLDER_PREFIX}... is an object that your script created.")
    return "\n".join(lines)


def _format_expression(value: Any) -> str:
    """A literal for `value`, or if it has none, a placeholder named after its type."""
    if isinstance(value, np.ndarray | np.generic) and value.size <= _MAX_LITERAL_LENGTH:
        value = value.tolist()
    is_builtin_agent = isinstance(value, Agent) and is_tabrl_code(type(value))
    if is_builtin_agent or isinstance(value, os.PathLike):
        return repr(str(value))
    if isinstance(value, str | int | float | range | None):
        return repr(value)
    if isinstance(value, dict) and len(value) <= _MAX_LITERAL_LENGTH:
        items = (f"{key!r}: {_format_expression(item)}" for key, item in value.items())
        return "{" + ", ".join(items) + "}"
    if isinstance(value, list | tuple) and len(value) <= _MAX_LITERAL_LENGTH:
        return "[" + ", ".join(map(_format_expression, value)) + "]"
    value_type = value if isinstance(value, type) else type(value)
    return _PLACEHOLDER_PREFIX + value_type.__name__
