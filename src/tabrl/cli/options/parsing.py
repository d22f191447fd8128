"""Parse the values of options that have a syntax of their own."""

from typing import Any

from tabrl.errors import InputError
from tabrl.utils.specs import Spec, parse_spec


def split_assignment(flag: str, assignment: str, syntax: str = "NAME=VALUE") -> tuple[str, str]:
    name, separator, value = assignment.partition("=")
    if not separator:
        raise InputError(f"{flag} must be {syntax}; got {assignment!r}.")
    return name, value


def parse_assignments(flag: str, assignments: list[str] | None) -> dict[str, Any]:
    """Keyword arguments from the NAME=VALUE values of a repeatable option."""
    arguments = {}
    for assignment in assignments or ():
        name, text = split_assignment(flag, assignment)
        arguments[name.strip().replace("-", "_")] = _parse_literal(text)
    return arguments


def _parse_literal(text: str) -> Any:
    """A number, Boolean, None, quoted string or list. Any other text is returned unchanged."""
    try:
        value = parse_spec(text)
    except InputError:
        return text
    return text if isinstance(value, Spec) else value


def split_items(values: list[str] | None) -> list[str] | None:
    """The items of a repeatable option, whose only value may be a comma-separated list."""
    if not values:
        return None
    return values[0].split(",") if len(values) == 1 else values
