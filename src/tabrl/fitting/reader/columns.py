"""Encode a table's columns as arrays, so that checks do not depend on its file format."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tabrl.formats.tables.column_lists import list_roles
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.column_values import find_nulls, guess_numbers, normalize_texts
from tabrl.formats.tables.table import InputTable
from tabrl.model.validation import MAX_REWARD
from tabrl.runtime.arrays import BoolArray, FloatArray, IntArray

NULL_CODE = 0
IGNORE_HINT = f"To fit without it, use {format_option('ignore')}."

_MAX_NAMES_IN_MESSAGE = 10


@dataclass(frozen=True)
class EncodedColumn:
    name: str
    codes: IntArray  # the dense rank of each value from 1, or NULL_CODE
    numbers: FloatArray | None  # with NaN for null; None unless every other cell is a number

    @classmethod
    def from_series(cls, series: pl.Series) -> EncodedColumn:
        is_null = find_nulls(series)
        numbers = guess_numbers(series)
        is_numeric = bool((np.abs(numbers[~is_null]) <= MAX_REWARD).all())
        values = pl.Series(numbers) if is_numeric else normalize_texts(series)
        codes = np.where(is_null, NULL_CODE, values.rank("dense").to_numpy()).astype(np.int64)
        return cls(series.name, codes, numbers if is_numeric else None)

    def select_rows(self, rows: IntArray | BoolArray) -> EncodedColumn:
        numbers = None if self.numbers is None else self.numbers[rows]
        return EncodedColumn(self.name, self.codes[rows], numbers)


def encode_unused_columns(table: InputTable) -> list[EncodedColumn]:
    """The columns that have no role, or are used only by `where`.

    They are sorted by name, so that no check depends on the order of the table's columns.
    """
    columns = table.read_unused_columns().get_columns()
    used_names = list(table.column_names.values())
    for role in list_roles(table, "where"):
        name = table.column_names[role]
        if used_names.count(name) == 1:
            columns.append(table.frame[role].alias(name))
    columns.sort(key=lambda column: column.name)
    return [EncodedColumn.from_series(column) for column in columns]


def select_rows(
    columns: Sequence[EncodedColumn], rows: IntArray | BoolArray
) -> list[EncodedColumn]:
    return [column.select_rows(rows) for column in columns]


def format_column_names(columns: Sequence[EncodedColumn]) -> str:
    return ", ".join(repr(column.name) for column in columns[:_MAX_NAMES_IN_MESSAGE])
