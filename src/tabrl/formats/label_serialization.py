"""The states or actions of a model as JSON, for the header of a .tabrl file.

"states" is a list of labels, or a count that stands for `range(count)`. A tuple is a list, and a
frozenset is {"set": list}. A named tuple is a list too: the optional entry "state_tuples" has the
"types" as (name, fields), and the "indices" of each tuple's type in preorder, with null for a plain
tuple. Actions use "actions" and "action_tuples".
"""

from typing import Any

import numpy as np

from tabrl.formats.tuple_labels import create_named_tuple
from tabrl.model.labels import Labels
from tabrl.utils.notices import issue_notice

_MAX_LISTED_RANGE_LENGTH = 1000  # A longer range is stored as its count.
_JSON_SCALAR_TYPES = str, int, float, bool, type(None)


def serialize_labels(labels: Labels) -> dict[str, Any]:
    """The header entries for `labels`. A label of any other type becomes its text."""
    key = f"{labels.kind}s"
    if len(labels) > _MAX_LISTED_RANGE_LENGTH and labels == range(len(labels)):
        return {key: len(labels)}
    serializer = _LabelSerializer()
    entries: dict[str, Any] = {key: list(map(serializer.serialize_label, labels))}
    if serializer.tuple_types:
        entries[f"{labels.kind}_tuples"] = {
            "types": list(serializer.tuple_types),
            "indices": serializer.type_indices,
        }
    if serializer.unsupported_type_names:
        deserialize_labels(labels.kind, entries)  # This raises if two labels have the same text.
        type_names = ", ".join(sorted(serializer.unsupported_type_names))
        issue_notice(f"Labels of type {type_names} are saved as their text.")
    return entries


def deserialize_labels(kind: str, header: dict[str, Any]) -> Labels:
    """The inverse of `serialize_labels`. `kind` is "state" or "action"."""
    items = header[f"{kind}s"]
    if isinstance(items, int):
        return Labels(kind, range(items))
    tuples = header.get(f"{kind}_tuples", {"types": [], "indices": []})
    type_indices = iter(tuples["indices"])

    def deserialize_label(item: Any) -> Any:
        if isinstance(item, dict):
            return frozenset(map(deserialize_label, item["set"]))
        if not isinstance(item, list):
            return item
        type_index = next(type_indices, None)
        if type_index is None:
            return tuple(map(deserialize_label, item))
        name, fields = tuples["types"][type_index]
        return create_named_tuple(name, tuple(fields), map(deserialize_label, item))

    return Labels(kind, map(deserialize_label, items))


class _LabelSerializer:
    """Converts labels to JSON values, and records the types that the conversion drops."""

    def __init__(self) -> None:
        self.tuple_types: dict[tuple[str, tuple[str, ...]], int] = {}  # index by (name, fields)
        self.type_indices: list[int | None] = []
        self.unsupported_type_names: set[str] = set()

    def serialize_label(self, label: Any) -> Any:
        if isinstance(label, np.generic):
            label = label.item()
        if type(label) in _JSON_SCALAR_TYPES:
            return label
        if isinstance(label, tuple):
            self.type_indices.append(self._register_tuple_type(label))
            return list(map(self.serialize_label, label))
        if isinstance(label, frozenset):
            return {"set": list(map(self.serialize_label, label))}
        self.unsupported_type_names.add(type(label).__name__)
        return str(label)

    def _register_tuple_type(self, label: tuple[Any, ...]) -> int | None:
        fields = getattr(label, "_fields", None)
        if fields is None:
            return None
        return self.tuple_types.setdefault((type(label).__name__, fields), len(self.tuple_types))
