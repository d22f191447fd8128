"""A sparse array defined by assignments with wildcards, in which the latest assignment wins."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tabrl.runtime.arrays import FloatArray, IntArray

WILDCARD = None
AxisIndex = int | IntArray | None
_Pattern = tuple[bool, ...]  # by axis, whether an assignment specifies it or has a wildcard


class _Assignments(NamedTuple):
    """Parallel arrays that describe assignments with one pattern."""

    keys: IntArray  # the flat index, with 0 on each wildcard axis
    values: FloatArray
    timestamps: IntArray  # the number of the `assign` call, from 1


class WildcardArray:
    """An array that is 0 except where assigned.

    Wildcards are expanded only by `list_nonzero_entries`, so `R: * : * : * 1` has the same cost at
    any size. Assignments are grouped by pattern, and a lookup searches each group once.
    """

    def __init__(self, shape: Sequence[int]) -> None:
        self.shape = tuple(shape)
        self._strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        self._timestamp = 0
        self._batches: dict[_Pattern, list[_Assignments]] = defaultdict(list)
        # A file may have millions of single entries, so they are buffered as (key, value,
        # timestamp) and converted to one batch.
        self._scalars: dict[_Pattern, list[tuple[int, float, int]]] = defaultdict(list)

    def assign(self, indices: Sequence[AxisIndex], values: float | FloatArray) -> None:
        """Set `array[indices] = values`. Omitted trailing axes are wildcards."""
        indices = [*indices, *[WILDCARD] * (len(self.shape) - len(indices))]
        pattern = tuple(index is not WILDCARD for index in indices)
        keys = self._compute_keys(indices, pattern)
        self._timestamp += 1
        if isinstance(keys, int):
            self._scalars[pattern].append((keys, float(values), self._timestamp))
        else:
            columns = np.broadcast_arrays(keys, values, self._timestamp)
            self._batches[pattern].append(_Assignments(*columns))

    def is_axis_specified(self, axis: int) -> bool:
        """False if every assignment has a wildcard on `axis`, so that no value depends on it."""
        return any(pattern[axis] for pattern in self._list_patterns())

    def compute_nonzero_bound(self) -> int:
        """An upper bound on the number of nonzero entries, computed without expanding wildcards."""
        bound = 0
        for pattern in self._list_patterns():
            entries_per_key = math.prod(self.shape[axis] for axis in _list_wildcard_axes(pattern))
            bound += len(self._list_nonzero_keys(pattern)) * entries_per_key
        return bound

    def list_nonzero_entries(self) -> tuple[tuple[IntArray, ...], FloatArray]:
        """The indices on each axis, and the values, of the nonzero entries in row-major order."""
        expanded_keys = [self._expand_nonzero_keys(pattern) for pattern in self._list_patterns()]
        keys = np.sort(np.concatenate([np.empty(0, np.int64), *expanded_keys]))
        is_first = np.diff(keys, prepend=-1) > 0
        indices = np.unravel_index(keys[is_first], self.shape)
        values = self.get_values(indices)
        is_nonzero = values != 0  # A later assignment with another pattern may have set 0.
        return tuple(index[is_nonzero] for index in indices), values[is_nonzero]

    def get_values(self, indices: Sequence[Any]) -> FloatArray:
        """`array[indices]`, for integer arrays of one length. All but the first may be scalars."""
        values = np.zeros(len(indices[0]))
        timestamps = np.zeros(len(values), np.int64)
        for pattern in self._list_patterns():
            assignments = self._compact_assignments(pattern)
            keys = np.broadcast_to(self._compute_keys(indices, pattern), values.shape)
            matches = np.searchsorted(assignments.keys, keys).clip(max=len(assignments.keys) - 1)
            is_later = assignments.timestamps[matches] > timestamps
            is_override = (assignments.keys[matches] == keys) & is_later
            values[is_override] = assignments.values[matches[is_override]]
            timestamps[is_override] = assignments.timestamps[matches[is_override]]
        return values

    def _compute_keys(self, indices: Sequence[Any], pattern: _Pattern) -> Any:
        axes = zip(indices, self._strides, pattern, strict=True)
        return sum(index * stride for index, stride, is_specified in axes if is_specified)

    def _list_patterns(self) -> list[_Pattern]:
        return sorted({*self._scalars, *self._batches})

    def _list_nonzero_keys(self, pattern: _Pattern) -> IntArray:
        assignments = self._compact_assignments(pattern)
        keys: IntArray = assignments.keys[assignments.values != 0]
        return keys

    def _expand_nonzero_keys(self, pattern: _Pattern) -> IntArray:
        """The flat index of every entry that a nonzero assignment with `pattern` covers."""
        keys = self._list_nonzero_keys(pattern)
        if len(keys):
            for axis in _list_wildcard_axes(pattern):
                keys = (keys[:, None] + self._strides[axis] * np.arange(self.shape[axis])).ravel()
        return keys

    def _compact_assignments(self, pattern: _Pattern) -> _Assignments:
        """Keep only the latest assignment to each key with `pattern`, sorted by key."""
        batches = self._batches[pattern]
        if scalars := self._scalars.pop(pattern, None):
            batches.append(_Assignments(*map(np.array, zip(*scalars, strict=True))))
        keys, values, timestamps = map(np.concatenate, zip(*batches, strict=True))
        assignments = _Assignments(keys, values, timestamps)
        if not (keys[1:] > keys[:-1]).all():
            order = np.lexsort((timestamps, keys))
            is_latest = np.diff(keys[order], append=-1) != 0
            order = order[is_latest]
            assignments = _Assignments(keys[order], values[order], timestamps[order])
        self._batches[pattern] = [assignments]
        return assignments


def _list_wildcard_axes(pattern: _Pattern) -> list[int]:
    return [axis for axis, is_specified in enumerate(pattern) if not is_specified]
