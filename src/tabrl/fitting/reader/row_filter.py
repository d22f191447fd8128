"""Select rows by the values in their cells."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from tabrl.errors import InputError
from tabrl.formats.tables.column_lists import list_roles, to_list
from tabrl.formats.tables.column_matching import Column, format_option
from tabrl.formats.tables.column_values import find_nulls, normalize_texts
from tabrl.formats.tables.number_parsing import cast_to_text
from tabrl.formats.tables.table import InputTable
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import BoolArray

_MAX_VALUES_IN_MESSAGE = 10


def match_values(column: pl.Series, values: Sequence[object]) -> BoolArray:
    """The cells that equal one of `values`, in any letter case or representation of a number.

    None matches a blank cell.
    """
    labels = Labels("value", {str(value).strip().lower() for value in values if value is not None})
    texts = normalize_texts(column)
    matching_texts = [text for text in texts.unique() if labels.find_all(text)]
    is_match: BoolArray = texts.is_in(matching_texts).to_numpy()
    if any(value is None for value in values):
        return is_match | find_nulls(column)
    return is_match


def filter_rows(table: InputTable, is_kept: BoolArray) -> InputTable:
    return replace(table, frame=table.frame.filter(is_kept))


def apply_where(table: InputTable, where: Mapping[Column, object]) -> InputTable:
    """Keep the rows that match every entry of `where`. Raise InputError if none remains."""
    for role, value in zip(list_roles(table, "where"), where.values(), strict=True):
        column = table.frame[role]
        is_match = match_values(column, to_list(value) or [None])
        if not is_match.any():
            examples = cast_to_text(column).unique(maintain_order=True).head(_MAX_VALUES_IN_MESSAGE)
            raise InputError(
                f"{table.name}: {format_option('where')} selects no row with {value!r} in the "
                f"column {table.column_names[role]!r}. Its values include {examples.to_list()}."
            )
        table = filter_rows(table, is_match)
    return table
