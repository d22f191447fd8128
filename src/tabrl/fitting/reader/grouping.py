"""Groups and runs of rows, as integer codes.

A group is a set of rows with equal keys. A run is a maximal sequence of adjacent such rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabrl.runtime.arrays import BoolArray, FloatArray, IntArray

Keys = NDArray[Any]

# A value that recurs in runs shorter than this, on average, varies by trial and not by block.
MIN_BLOCK_LENGTH = 8
# A column has long runs if this fraction of them have at least _MIN_LONG_RUN_LENGTH rows.
_MIN_LONG_RUN_FRACTION = 0.75
_MIN_LONG_RUN_LENGTH = 3


def encode_groups(*keys: Keys) -> IntArray:
    """Codes from 0 that are equal where all the keys are, in the keys' lexicographic order."""
    order = np.lexsort(keys[::-1])
    codes = np.empty(len(order), np.int64)
    codes[order] = np.cumsum(find_run_starts(*(key[order] for key in keys))) - 1
    return codes


def count_groups(*keys: Keys) -> int:
    return int(encode_groups(*keys).max(initial=-1)) + 1


def find_run_starts(*keys: Keys) -> BoolArray:
    """The first row, and each row where a key differs from the previous row."""
    is_start = np.zeros(len(keys[0]), np.bool_)
    is_start[:1] = True
    for key in keys:
        is_start[1:] |= key[1:] != key[:-1]
    return is_start


def count_contiguous_runs(*keys: Keys) -> int:
    return int(np.count_nonzero(find_run_starts(*keys)))


def compute_run_lengths(*keys: Keys) -> IntArray:
    return np.diff(np.flatnonzero(find_run_starts(*keys)), append=len(keys[0]))


def has_long_runs(*keys: Keys) -> bool:
    """Whether most runs last several rows, which those of a random column do not."""
    is_long = compute_run_lengths(*keys) >= _MIN_LONG_RUN_LENGTH
    return bool(is_long.mean() >= _MIN_LONG_RUN_FRACTION)


def is_contiguous(*keys: Keys) -> bool:
    """Whether the rows of each group are adjacent."""
    return count_groups(*keys) == count_contiguous_runs(*keys)


def find_first_rows(groups: Keys) -> IntArray:
    """For each row, the index of the first row of its group."""
    _, first_rows, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return first_rows[inverse]


def subtract_group_means(values: FloatArray, groups: IntArray) -> FloatArray:
    means = np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)
    return values - means[groups]
