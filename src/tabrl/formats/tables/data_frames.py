"""Read tables in memory: data frames, dicts of columns, lists of rows and structured arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from tabrl.errors import InputError
from tabrl.formats.tables.column_conversion import convert_column, is_pandas_column
from tabrl.formats.tables.raw_table import ROW, RawTable, TableRequest


def is_table_object(source: Any) -> bool:
    """Whether `source` has one of the types that `read_frame` accepts."""
    if isinstance(source, np.ndarray):
        return source.dtype.names is not None
    if isinstance(source, list | tuple):
        return bool(source) and isinstance(source[0], Mapping)
    return isinstance(source, pl.DataFrame | pl.LazyFrame | Mapping) or _is_pandas_frame(source)


def read_frame(request: TableRequest, source: Any, first_row_number: int) -> RawTable:
    """Read a table object. Messages number its rows from `first_row_number`."""
    names, columns = _split_columns(source)
    role_indices = request.schema.locate_columns(request.source_name, names)
    rows = pl.DataFrame(
        {
            role: convert_column(columns[index], is_numeric=role in request.numeric_roles)
            for role, index in role_indices.items()
        }
    )

    def scan_columns(indices: Sequence[int]) -> pl.LazyFrame:
        cells = {str(index): convert_column(columns[index], is_numeric=False) for index in indices}
        return pl.LazyFrame(cells).with_row_index(ROW, first_row_number)

    return RawTable(
        source_name=request.source_name,
        column_names=names,
        role_indices=role_indices,
        rows=rows.with_row_index(ROW, first_row_number),
        scan_columns=scan_columns,
        has_text_labels=False,
    )


def _split_columns(source: Any) -> tuple[list[str], list[Any]]:
    """The column names, and the columns in a form that `convert_column` accepts."""
    if not is_table_object(source):
        raise InputError(
            f"Cannot read a table from {type(source).__name__}. Pass a path, a pandas or Polars "
            "data frame, a dict of columns, a list of row dicts or a NumPy structured array."
        )
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        frame = source.collect() if isinstance(source, pl.LazyFrame) else source
        return frame.columns, frame.get_columns()
    if isinstance(source, np.ndarray):
        source = {name: np.atleast_1d(source[name]) for name in source.dtype.names or ()}
    elif isinstance(source, list | tuple):
        source = _transpose_rows(source)
    if isinstance(source, Mapping):
        _validate_columns(source)
        return list(map(str, source)), list(source.values())
    return _split_pandas_frame(source)


def _is_pandas_frame(source: Any) -> bool:
    return hasattr(type(source), "columns") and hasattr(type(source), "iloc")


def _split_pandas_frame(frame: Any) -> tuple[list[str], list[Any]]:
    """A named index counts as columns. They come last, so that indices agree with `iloc`."""
    items = list(frame.items())
    if any(name is not None for name in frame.index.names):
        for level, name in enumerate(frame.index.names):
            items.append(("" if name is None else name, frame.index.get_level_values(level)))
    return [str(name) for name, _ in items], [column for _, column in items]


def _transpose_rows(rows: Sequence[Any]) -> dict[Any, list[Any]]:
    for index, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise InputError(
                f"In a list of rows, each row must be a dict; row {index} is {type(row).__name__}."
            )
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _validate_columns(columns: Mapping[Any, Any]) -> None:
    for name, column in columns.items():
        if not _is_column(column):
            raise InputError(
                "In a dict of columns, each value must be a list, an array or a series; "
                f"{name!r} is {type(column).__name__}."
            )
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        raise InputError(f"The columns must have the same length; got {lengths}.")
    pandas_indexes = [column.index for column in columns.values() if hasattr(column, "iloc")]
    if not all(index.equals(pandas_indexes[0]) for index in pandas_indexes):
        raise InputError(
            "The pandas series in the dict have different indexes, so their rows do not "
            "correspond. Align them with pandas.DataFrame(columns)."
        )


def _is_column(value: Any) -> bool:
    if isinstance(value, np.ndarray) or is_pandas_column(value):
        return bool(value.ndim > 0)
    return isinstance(value, Sequence | pl.Series) and not isinstance(value, str | bytes)
