"""The keys under which a component's arrays are stored in files.

A class declares its keys with `declare_state`. The keys are the file format, so an attribute can
be renamed if its key stays: `declare_state("count")` becomes `declare_state(count="new_name")`.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tabrl.runtime.components import Component

# Marks an undeclared attribute, as in a user's agent. The rest of its key is the attribute's name.
CUSTOM_KEY_PREFIX = "custom:"


class StateDeclaration(NamedTuple):
    paths_by_key: dict[str, str]  # an attribute, or "attribute.field" of a record or named tuple
    excluded_attributes: frozenset[str]


def declare_state(*keys: str, exclude: Iterable[str] = (), **paths_by_key: str) -> StateDeclaration:
    """Declare a class's mutable arrays and child components, in addition to those of its bases.

    A positional key is also the attribute's name. `exclude` lists attributes that need no storing.
    """
    return StateDeclaration({key: key for key in keys} | paths_by_key, frozenset(exclude))


def collect_state(component: Component) -> dict[str, Any]:
    """Views of the mutable arrays in `component` and its descendants, by dotted key."""
    return dict(_iterate_state(component, ()))


def _iterate_state(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray):
        if value.flags.writeable:
            yield ".".join(keys), value
        return
    for key, child in _list_children(value).items():
        yield from _iterate_state(child, (*keys, key))


def _list_children(value: Any) -> dict[str, Any]:
    if isinstance(value, Component):
        attributes = vars(value)
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        attributes = value._asdict()
    else:
        return {}
    children = {}
    undeclared = dict(attributes)
    for declaration in _list_declarations(type(value)):
        for name in declaration.excluded_attributes:
            undeclared.pop(name, None)
        for key, path in declaration.paths_by_key.items():
            name, _, field = path.partition(".")
            if name in attributes:
                children[key] = _get_field(attributes[name], field) if field else attributes[name]
                undeclared.pop(name, None)
    return children | {CUSTOM_KEY_PREFIX + name: child for name, child in undeclared.items()}


def _list_declarations(owner: type) -> list[StateDeclaration]:
    declarations = (vars(base).get("stored_state") for base in owner.__mro__)
    return [item for item in declarations if isinstance(item, StateDeclaration)]


def _get_field(record: Any, field: str) -> Any:
    return record[field] if isinstance(record, np.ndarray) else getattr(record, field)
