"""Array types and helpers. Each role has one dtype, so each kernel compiles once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
IntArray = NDArray[np.int64]
# Unsigned, so that compiled code skips the check for a negative index.
IndexArray = NDArray[np.uint32]
to_index: Callable[[Any], int] = np.uint32  # type: ignore[assignment]

# The largest relative error of one float64 operation.
UNIT_ROUNDOFF = 2.0**-53
MAX_EXACT_INTEGER = 2**53  # From here on, a float64 cannot represent every integer.


def compute_offsets(lengths: NDArray[np.integer] | BoolArray) -> IndexArray:
    """CSR offsets of consecutive segments: segment i is `offsets[i]:offsets[i + 1]`."""
    offsets = np.zeros(len(lengths) + 1, np.uint32)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def expand_offsets(offsets: IndexArray) -> IndexArray:
    """The index of the segment that contains each element."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.uint32), np.diff(offsets))


def find_true_indices(mask: BoolArray) -> IndexArray:
    return np.flatnonzero(mask).astype(np.uint32)


def compute_max_segment_length(offsets: IndexArray) -> int:
    return int(compute_max(offsets[1:] - offsets[:-1]))


def compute_max(values: NDArray[Any]) -> float:
    """`values.max()`, whose call overhead is several times that of `argmax`."""
    return float(values.item(values.argmax()))


def compute_min(values: FloatArray) -> float:
    return float(values.item(values.argmin()))


def compute_max_abs(values: FloatArray) -> float:
    """The infinity norm, without a temporary array."""
    return max(abs(compute_max(values)), -compute_min(values)) if values.size else 0.0


def invert_permutation(permutation: IndexArray) -> IndexArray:
    inverse = np.empty_like(permutation)
    inverse[permutation] = np.arange(len(permutation), dtype=np.uint32)
    return inverse


def argsort_approximately(values: FloatArray) -> IndexArray:
    """`argsort` to about ten significant digits, and several times faster."""
    # Non-negative floats sort as their bit patterns do, so the low bits can hold the index.
    index_mask = np.uint64(2 ** len(values).bit_length() - 1)
    keys = (values - compute_min(values)).view(np.uint64) & ~index_mask
    keys |= np.arange(len(values), dtype=np.uint64)
    keys.sort()
    order: IndexArray = (keys & index_mask).astype(np.uint32)
    return order


def argsort_stable(keys: IntArray) -> IntArray:
    """A stable `argsort` of non-negative keys. It is faster if key and index fit in 63 bits."""
    index_bit_count = len(keys).bit_length()
    if int(keys.max(initial=0)) >> (63 - index_bit_count):
        return np.argsort(keys, kind="stable")
    packed = keys << index_bit_count
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << index_bit_count) - 1
    return packed
