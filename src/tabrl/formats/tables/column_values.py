"""Inspect a column whose type is unknown. The results serve checks, and never become data."""

import numpy as np
import polars as pl

from tabrl.formats.tables.number_parsing import (
    DECIMAL_MARKS,
    cast_to_text,
    normalize_number_text,
    parse_number,
)
from tabrl.runtime.arrays import BoolArray, FloatArray

NULL_TEXTS = ["", "na", "nan", "n/a", "null"]


def normalize_texts(column: pl.Series) -> pl.Series:
    """Each cell as stripped lowercase text, with "" for null."""
    return cast_to_text(column).str.strip_chars().str.to_lowercase().fill_null("")


def find_nulls(column: pl.Series) -> BoolArray:
    """A mask of the cells that are null or in `NULL_TEXTS`."""
    if column.dtype.is_numeric():
        return column.is_null().to_numpy()
    return normalize_texts(column).is_in(NULL_TEXTS).to_numpy()


def guess_numbers(column: pl.Series) -> FloatArray:
    """Each cell as a number under either decimal mark, or NaN."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float64).to_numpy(writable=True)
    texts = cast_to_text(column).str.strip_chars()
    values = texts.cast(pl.Float64, strict=False)
    unparsed_texts = texts.filter(values.is_null()).drop_nulls().unique()
    if len(unparsed_texts):
        parsed_values = (
            unparsed_texts.to_frame()
            .select(normalize_number_text(pl.first()))
            .select(pl.coalesce(parse_number(pl.first(), mark) for mark in DECIMAL_MARKS))
            .to_series()
        )
        values = values.fill_null(texts.replace_strict(unparsed_texts, parsed_values, default=None))
    return values.to_numpy(writable=True)


def are_integers(values: FloatArray) -> bool:
    return bool((values == np.rint(values)).all())


def is_consecutive(values: FloatArray) -> bool:
    """Whether the values are consecutive integers, in any order."""
    return are_integers(values) and bool((np.diff(np.sort(values)) == 1).all())
