"""Normalise the `problems` and `agents` of `compare` to lists of entries.

An entry is a dict with the keys of `ProblemEntry` or `AgentEntry`, whose values are not validated.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, TypeAlias

from tabrl.errors import InputError, create_unknown_name_error
from tabrl.experiments.options import PROBLEM_OPTION_KEYS
from tabrl.formats.loading import is_env
from tabrl.model.mdp import MDP

Entry: TypeAlias = dict[str, Any]


class EntrySchema(NamedTuple):
    noun: str  # in messages
    required_key: str  # holds the problem or the agent itself
    optional_keys: tuple[str, ...]


PROBLEM_SCHEMA = EntrySchema("problem", "source", ("label", "settings", *PROBLEM_OPTION_KEYS))
AGENT_SCHEMA = EntrySchema("agent", "agent", ("label", "settings", "grid"))


def parse_entries(argument: object, schema: EntrySchema) -> list[Entry]:
    """`argument` is one item, a list or a mapping from labels. An item may already be an entry."""
    if isinstance(argument, Mapping) and schema.required_key not in argument:
        entries = [
            {schema.required_key: label, "label": label} | _convert_to_entry(item, schema)
            for label, item in argument.items()
        ]
    else:
        items = argument if isinstance(argument, list | tuple) else [argument]
        entries = [_convert_to_entry(item, schema) for item in items]
    if argument is None or not entries:
        raise InputError(f"Give at least one {schema.noun} to compare.")
    if any(entry.get(schema.required_key) is None for entry in entries):
        raise InputError(f"Each {schema.noun}'s table needs the key {schema.required_key!r}.")
    return entries


def parse_labelled_entries(argument: object, schema: EntrySchema) -> dict[str, Entry]:
    """As `parse_entries`, by label. The labels must be unique."""
    entries_by_label: dict[str, Entry] = {}
    for entry in parse_entries(argument, schema):
        label = str(entry.get("label") or _get_default_label(entry[schema.required_key]))
        if label in entries_by_label:
            raise InputError(f"Two entries have the label {label!r}. Give each a unique label.")
        entries_by_label[label] = entry
    return entries_by_label


def get_settings(entry: Entry) -> Mapping[str, Any]:
    settings = entry.get("settings", {})
    if not isinstance(settings, Mapping):
        raise InputError(f"settings must be a table of names and values; got {settings!r}.")
    return settings


def validate_keys(description: str, table: Mapping[str, Any], known_keys: Collection[str]) -> None:
    for key in table:
        if key not in known_keys:
            raise create_unknown_name_error(description, key, known_keys)


def _convert_to_entry(item: object, schema: EntrySchema) -> Entry:
    if not isinstance(item, Mapping):
        return {schema.required_key: item}
    validate_keys(f"{schema.noun} key", item, (schema.required_key, *schema.optional_keys))
    return dict(item)


def _get_default_label(item: Any) -> str:
    if isinstance(item, MDP):
        return item.name or "model"
    if is_env(item):
        from tabrl.model.builders.from_gymnasium import get_env_name

        return get_env_name(item)
    if hasattr(item, "shape"):
        return "table"
    return item.__name__ if isinstance(item, type) else str(item)
