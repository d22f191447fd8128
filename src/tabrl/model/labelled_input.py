"""Separate the values of a pandas object, a Polars frame or a mapping from their labels."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabrl.errors import InputError


@dataclass(frozen=True)
class Axis:
    """The labels of the rows or of the columns of an input."""

    labels: Sequence[Any]  # tuples, if there are several levels
    level_names: tuple[str | None, ...] = (None,)
    is_default: bool = False  # 0, 1, 2, ..., which a frame has when it was given no labels

    @classmethod
    def create_default(cls, length: int) -> "Axis":
        return cls(range(length), is_default=True)

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class LabelledArray:
    """A vector, or a matrix if it has `columns`, independent of the library that it came from."""

    values: NDArray[Any]
    rows: Axis
    columns: Axis | None = None

    def select_column(self, index: int) -> "LabelledArray":
        return LabelledArray(self.values[:, index], self.rows)


def is_pandas_object(value: object) -> bool:
    return hasattr(type(value), "iloc")


def is_labelled(value: object) -> bool:
    """Whether `value` is a mapping, a pandas object or a data frame. Imports neither library."""
    # A state may have a field named `columns` too, but a frame is not hashable.
    is_frame = hasattr(type(value), "columns") and not isinstance(value, Hashable)
    return is_frame or isinstance(value, Mapping) or is_pandas_object(value)


def is_missing(value: object) -> bool:
    """Whether `value` is None, or one of the markers by which pandas replaces None."""
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


def read_labelled(
    name: str, value: Any, key_columns: Sequence[str] = ("state",)
) -> LabelledArray | None:
    """The values and labels of the argument `name`, or None if its type has no labels.

    A frame with no index of its own takes its row labels from `key_columns`, or else from a first
    column of text. A mapping of mappings has one row for each pair of keys.
    """
    if not is_labelled(value):
        return None
    if isinstance(value, Mapping):
        return _read_mapping(value)
    if is_pandas_object(value):
        rows = _read_pandas_index(value.index)
        if value.ndim == 1:
            return LabelledArray(value.to_numpy(), rows)
        columns = _read_pandas_index(value.columns)
        if not rows.is_default or columns.is_default:
            return LabelledArray(value.to_numpy(), rows, columns)
        return _read_columns(columns.labels, [column for _, column in value.items()], key_columns)
    frame = value.collect() if hasattr(type(value), "collect") else value
    if not hasattr(frame, "get_columns"):
        raise InputError(
            f"{name} must be an array, a mapping, or a pandas or Polars frame; got "
            f"{type(value).__name__}."
        )
    if frame.columns == [f"column_{index}" for index in range(frame.width)]:
        # Polars generates these names for a frame that was created from an array.
        rows = Axis.create_default(frame.height)
        return LabelledArray(frame.to_numpy(), rows, Axis.create_default(frame.width))
    return _read_columns(frame.columns, frame.get_columns(), key_columns)


def _read_pandas_index(index: Any) -> Axis:
    if type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1):
        return Axis(range(len(index)), is_default=index.name is None)
    return Axis(index.tolist(), tuple(map(_normalize_name, index.names)))


def _read_columns(
    names: Sequence[Any], columns: list[Any], key_columns: Sequence[str]
) -> LabelledArray:
    """Split the columns of a frame with no index into row labels and values."""
    normalized_names = list(map(_normalize_name, names))
    key_indices = [normalized_names.index(key) for key in key_columns if key in normalized_names]
    if "state" not in normalized_names:
        has_text_key = len(columns) > 1 and isinstance(next(iter(columns[0]), None), str)
        key_indices = [0] if has_text_key else []
    value_indices = [index for index in range(len(names)) if index not in key_indices]
    row_count = len(columns[0])
    rows = Axis.create_default(row_count)
    if key_indices:
        levels = [columns[index].to_list() for index in key_indices]
        labels = levels[0] if len(key_indices) == 1 else list(zip(*levels, strict=True))
        rows = Axis(labels, tuple(normalized_names[index] for index in key_indices))
    arrays = [columns[index].to_numpy() for index in value_indices]
    values = np.column_stack(arrays) if arrays else np.empty((row_count, 0))
    return LabelledArray(values, rows, Axis([names[index] for index in value_indices]))


def _read_mapping(mapping: Mapping[Any, Any]) -> LabelledArray:
    items = list(mapping.items())
    level_names: tuple[str | None, ...] = (None,)
    if items and all(isinstance(item, Mapping) or is_pandas_object(item) for _, item in items):
        items = [((outer, inner), value) for outer, item in items for inner, value in item.items()]
        level_names = ("state", "action")
    values = np.fromiter((value for _, value in items), object, len(items))
    return LabelledArray(values, Axis([key for key, _ in items], level_names))


def _normalize_name(name: object) -> str | None:
    return None if name is None else str(name).strip().casefold()
