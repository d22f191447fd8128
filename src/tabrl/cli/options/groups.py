"""Option groups: dataclasses whose fields are options, which commands share as one parameter."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap `command` so that Typer sees the fields of each dataclass parameter as its options."""
    group_types: dict[str, Any] = {}
    expanded_parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            group_types[name] = parameter.annotation
            expanded_parameters += inspect.signature(group_types[name]).parameters.values()
        else:
            expanded_parameters.append(parameter)

    @functools.wraps(command)
    def run_with_groups(**arguments: Any) -> None:
        groups = {}
        for name, group_type in group_types.items():
            field_names = [field.name for field in dataclasses.fields(group_type)]
            groups[name] = group_type(**{field: arguments.pop(field) for field in field_names})
        command(**groups, **arguments)

    # Keyword-only parameters may be required even after one that has a default.
    run_with_groups.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in expanded_parameters]
    )
    run_with_groups.__annotations__ = {
        parameter.name: parameter.annotation for parameter in expanded_parameters
    }
    return run_with_groups


def get_specified_options(group: Any) -> dict[str, Any]:
    """The fields of `group` that the user set. Every default must be None or False."""
    return {
        field.name: getattr(group, field.name)
        for field in dataclasses.fields(group)
        if getattr(group, field.name) is not field.default
    }
