"""Convert array-like arguments to NumPy arrays, and reject values of the wrong kind."""

from typing import Any

import numpy as np

from tabrl.errors import InputError
from tabrl.runtime.arrays import BoolArray, FloatArray

# How far below 0 rounding can leave a difference of probabilities, in each precision.
_MAX_FLOAT64_RESIDUE = 1e-12
_MAX_FLOAT32_RESIDUE = 1e-6


def to_float_array(name: str, values: object) -> FloatArray:
    """`values` as float64, without a copy if possible. `name` begins the error message."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("they are complex")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None


def to_bool_array(name: str, values: Any) -> BoolArray:
    """Accept only booleans, 0 and 1: a plain cast would turn "no" and NaN into True."""
    array = np.asarray(values)
    if array.dtype != np.bool_:
        for value in set(values):
            if value not in (0, 1):
                raise InputError(f"{name} must be True or False, not {value!r}.")
    return array.astype(np.bool_, copy=False)


def clip_rounding_residues(probabilities: FloatArray) -> FloatArray:
    """`probabilities` with 0 for each negative rounding residue, such as that of 1 - 0.8 - 0.2."""
    is_residue = (probabilities < 0) & (probabilities >= -_MAX_FLOAT32_RESIDUE)
    if not is_residue.any():
        return probabilities
    candidates = probabilities[is_residue]
    is_float32 = candidates.astype(np.float32) == candidates
    is_residue[is_residue] = is_float32 | (candidates >= -_MAX_FLOAT64_RESIDUE)
    return np.where(is_residue, 0.0, probabilities) if is_residue.any() else probabilities
