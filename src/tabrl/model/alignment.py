"""Align labelled input to a model's labels. Every argument that takes labelled input comes here.

An axis is read by its labels. The one exception is a default index 0, 1, 2, ... that does not hold
the model's labels, which is read by position.
"""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from tabrl.displayable import Displayable
from tabrl.errors import InputError
from tabrl.model.input_conversion import to_float_array
from tabrl.model.label_keys import compute_key
from tabrl.model.labelled_input import Axis, LabelledArray, read_labelled
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import BoolArray, FloatArray, IntArray
from tabrl.utils.text import format_truncated_list

_MAX_LISTED_LABELS = 5


def is_positional(axis: Axis, labels: Labels) -> bool:
    """Whether `axis` is a default index whose numbers are not `labels`."""
    if not axis.is_default:
        return False
    # Testing one label first avoids building the lookup tables of a model with many tuple states.
    is_numeric = len(labels) > 0 and isinstance(compute_key(labels[0])[0], int)
    return not (is_numeric and are_all_found(axis.labels, labels))


def are_all_found(values: Iterable[Any], labels: Labels) -> bool:
    return all(labels.find(value) is not None for value in values)


def find_indices(name: str, values: Sequence[Any], labels: Labels) -> IntArray:
    """The index in `labels` of each value. `name` is the argument, for the error message."""
    indices = list(map(labels.find, values))
    if None in indices:
        unknown = [value for value, index in zip(values, indices, strict=True) if index is None]
        try:
            labels.index(unknown[0])
        except InputError as error:
            others = [value for value in unknown if value != unknown[0]]
            suffix = f" Also unknown: {format_labels(others)}." if others else ""
            raise InputError(f"{name}: {error}{suffix}") from None
    return np.array(indices, np.int64)


def align_axis(name: str, axis: Axis, labels: Labels, allow_missing: bool = False) -> IntArray:
    """The index in `labels` of each entry of `axis`. Unknown and repeated labels are errors."""
    if axis.is_default and len(axis) != len(labels):
        advice = " To give only some, pass `.to_dict()`." if allow_missing else ""
        raise InputError(
            f"{name} has {len(axis):,} entries with the default index 0, 1, ..., but there are "
            f"{len(labels):,} {labels.kind}s: {labels!r}.{advice}"
        )
    if is_positional(axis, labels):
        return np.arange(len(labels))
    indices = find_indices(name, axis.labels, labels)
    counts = np.bincount(indices, minlength=len(labels))
    if (counts > 1).any():
        raise InputError(f"{name} has the {labels.kind} {labels[int(counts.argmax())]!r} twice.")
    if not allow_missing:
        validate_complete(name, counts > 0, labels)
    return indices


def validate_complete(name: str, is_present: BoolArray, labels: Labels) -> None:
    """Raise InputError unless the argument `name` has an entry for every label."""
    if missing := [labels[index] for index in np.flatnonzero(~is_present).tolist()]:
        raise InputError(f"{name} has no entry for the {labels.kind} {format_labels(missing)}.")


def align_vector(
    name: str, value: Any, labels: Labels, default: FloatArray | None = None
) -> FloatArray:
    """One number per label. Labelled input may omit labels, which get `default`, or 0."""
    if isinstance(value, Displayable):
        raise InputError(f"{name} takes numbers, such as a result's `values`, not a result.")
    if (vector := read_vector(name, value)) is None:
        array = np.array(to_float_array(name, value))
        if array.shape != (len(labels),):
            raise InputError(
                f"{name} needs one number for each of the {len(labels):,} {labels.kind}s, "
                f"but has shape {array.shape}."
            )
        return array
    array = np.zeros(len(labels)) if default is None else default.copy()
    indices = align_axis(name, vector.rows, labels, allow_missing=True)
    array[indices] = to_float_array(name, vector.values)
    return array


def read_vector(name: str, value: Any) -> LabelledArray | None:
    """Labelled input with one dimension. A frame gives its only column, or its `value` column."""
    array = read_labelled(name, value)
    if array is None or array.columns is None:
        return array
    names = list(array.columns.labels)
    if len(names) != 1 and "value" not in names:
        raise InputError(
            f"{name} must have one column of values, or one named 'value'; got the columns "
            f"{format_labels(names)}."
        )
    return array.select_column(names.index("value") if len(names) > 1 else 0)


def align_mask(name: str, value: Any, labels: Labels) -> BoolArray:
    """Which labels are selected by one label, by a collection of labels, or by a boolean mask."""
    if isinstance(value, tuple) and not value:  # a fast path for the default
        return np.zeros(len(labels), np.bool_)
    vector = read_vector(name, value)
    if isinstance(value, str) or not isinstance(value, Iterable):
        items = [value]
    else:
        items = list(value) if vector is None else vector.values.tolist()
    if _is_mask(name, value, vector, items, labels):
        mask: BoolArray = align_vector(name, items if vector is None else value, labels) != 0
        return mask
    if isinstance(value, Mapping):
        items = list(value)
    elif isinstance(value, tuple) and not are_all_found(items, labels):
        items = items if labels.find(value) is None else [value]  # The tuple may be one label.
    mask = np.zeros(len(labels), np.bool_)
    mask[find_indices(name, items, labels)] = True
    return mask


def align_terminals(terminals: Any, states: Labels, has_rewards: bool) -> BoolArray:
    """The mask of the `terminals` option. `has_rewards` is whether `state_rewards` was given."""
    if isinstance(terminals, Mapping) and not has_rewards:
        # Only the keys are read, so a value that looks like a reward would be silently lost.
        for value in terminals.values():
            if isinstance(value, Real) and value not in (0, 1):
                raise InputError(
                    f"terminals has the value {value!r}, but only selects states. Give their "
                    "rewards in state_rewards."
                )
    return align_mask("terminals", terminals, states)


def _is_mask(
    name: str, value: Any, vector: LabelledArray | None, items: list[Any], labels: Labels
) -> bool:
    """Whether the `items` of `value` are one flag per label, and not the selected labels."""
    if not items or not all(isinstance(item, Real | np.bool_) and item in (0, 1) for item in items):
        return False
    if all(isinstance(item, bool | np.bool_) for item in items):
        return vector is not None or not all(isinstance(label, bool) for label in labels)
    has_labels = vector is not None and not vector.rows.is_default
    if isinstance(value, Mapping):  # {"end": 0} may give a reward, unless it covers every state.
        return len(value) == len(labels)
    if not are_all_found(items, labels):
        return has_labels
    is_by_label = vector is not None and has_labels and are_all_found(vector.rows.labels, labels)
    if is_by_label or len(items) == len(labels) > 2:
        raise InputError(
            f"{name} has only the values 0 and 1, so it could be a mask or a list of labels. Pass "
            "booleans for a mask, or a list with each label once."
        )
    return False


def format_labels(labels: Sequence[Any]) -> str:
    """The first few labels and the number of the others, for an error message."""
    return format_truncated_list(labels, _MAX_LISTED_LABELS, repr)
