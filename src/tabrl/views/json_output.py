"""Encode numbers and data frames as strict JSON, which has no infinity and no NaN."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import polars
    from numpy.typing import ArrayLike

Record = dict[str, Any]


def dump_json(record: Record) -> str:
    return json.dumps(record, allow_nan=False)


def encode_numbers(values: ArrayLike | None) -> Any:
    """A float or nested lists of floats, with "inf" and "-inf" for infinities and None for NaN."""
    if values is None:
        return None
    array = np.asarray(values, np.float64)
    if np.isfinite(array).all():
        return array.tolist()
    encoded = array.astype(object)
    encoded[array == np.inf] = "inf"
    encoded[array == -np.inf] = "-inf"
    encoded[np.isnan(array)] = None
    return encoded.tolist()


def encode_frame(frame: polars.DataFrame) -> list[Record]:
    """One record per row, with its floats encoded as by `encode_numbers`."""
    return [encode_floats(row) for row in frame.to_dicts()]


def encode_floats(record: Record) -> Record:
    """A copy of `record` whose float values are encoded as by `encode_numbers`."""
    return {
        key: encode_numbers(value) if _is_nonfinite(value) else value
        for key, value in record.items()
    }


def _is_nonfinite(value: object) -> bool:
    return isinstance(value, float) and not math.isfinite(value)
