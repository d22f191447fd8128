"""Parse numeric labels, so that states and actions can be placed on axes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tabrl.model.labels import Labels
from tabrl.runtime.arrays import BoolArray, FloatArray
from tabrl.views.plots.labels import format_label

# Everything but the numbers and commas in text such as "State(x=np.int64(3), y=4)".
_TUPLE_SYNTAX = re.compile(r"^\w*\(|,?\)$|\w+=|np\.\w+\(|\)")
_FIELD_NAME = re.compile(r"(\w+)=")


class Coordinates(NamedTuple):
    points: FloatArray  # (states, dimensions); NaN for a non-numeric terminal state, such as "done"
    axis_names: list[str]

    @property
    def dimension_count(self) -> int:
        return len(self.axis_names)


def parse_coordinates(states: Labels, is_terminal: BoolArray) -> Coordinates | None:
    """The components of the labels that vary, or None unless all non-terminal labels are numeric.

    The fields of a named tuple or dataclass become the names of the axes.
    """
    labels = list(states)
    numeric_states = np.arange(len(labels))
    components = _parse_labels(labels)
    if components is None and is_terminal.any() and not is_terminal.all():
        numeric_states = np.flatnonzero(~is_terminal)
        components = _parse_labels([labels[state] for state in numeric_states.tolist()])
    if components is None:
        return None

    names = _list_component_names(labels[numeric_states[0]], components.shape[1])
    varying_components = np.flatnonzero(np.ptp(components, axis=0)).tolist() or [0]
    points = np.full((len(labels), len(varying_components)), np.nan)
    points[numeric_states] = components[:, varying_components]
    return Coordinates(points, [names[index] for index in varying_components])


def parse_action_numbers(actions: Labels) -> FloatArray | None:
    """The labels as a vector, or None unless each is one number."""
    components = _parse_labels(list(actions))
    return components[:, 0] if components is not None and components.shape[1] == 1 else None


def _list_component_names(label: object, component_count: int) -> list[str]:
    field_names = _FIELD_NAME.findall(str(label))
    if len(field_names) == component_count:
        return [format_label(name) for name in field_names]
    if component_count == 1:
        return ["State"]
    return [f"State[{index}]" for index in range(component_count)]


def _parse_labels(labels: Sequence[object]) -> FloatArray | None:
    """(labels, components), for finite numbers, tuples of them, or the text of either."""
    components = _convert_to_matrix(labels)
    if components is None:
        fields = [_TUPLE_SYNTAX.sub("", str(label)).split(",") for label in labels]
        components = _convert_to_matrix(fields)
    if components is None or components.size == 0 or not np.isfinite(components).all():
        return None
    return components


def _convert_to_matrix(rows: Sequence[object]) -> FloatArray | None:
    try:
        return np.array(rows, np.float64).reshape(len(rows), -1)
    except (ValueError, TypeError, OverflowError):
        return None
