"""Convert a pandas, NumPy or Python column to a Polars series, with null for a missing value.

Throughout, `is_numeric` says whether the column's role holds numbers, as opposed to labels.
"""

import datetime
import decimal
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabrl.runtime.arrays import MAX_EXACT_INTEGER

_INT64_LIMIT = 2**63
_PANDAS_MISSING_TYPE_NAMES = "NAType", "NaTType"
# NumPy's `dtype.kind` is b for bool, i and u for integers, f for float, and m and M for times.
_POLARS_ARRAY_KINDS = "biufmM"
_DIRECT_PANDAS_KINDS = "biufm"
_POLARS_TIME_DTYPES = "M8[D]", "M8[ns]", "m8[ns]"  # Other units are converted to microseconds.


def is_pandas_column(column: Any) -> bool:
    """Whether `column` is a pandas series, index or extension array."""
    return hasattr(column, "factorize")


def convert_column(column: Any, is_numeric: bool) -> pl.Series:
    if isinstance(column, pl.Series):
        series = column
    elif is_pandas_column(column):
        series = _convert_pandas_column(column, is_numeric)
    elif isinstance(column, np.ndarray):
        series = _convert_array(column, is_numeric)
    else:
        series = _convert_objects(column, is_numeric)
    if series.dtype.is_decimal() and is_numeric:
        return series.cast(pl.String).cast(pl.Float64)  # The direct cast is not correctly rounded.
    if series.dtype.is_decimal() or series.dtype == pl.Object:
        return convert_cells(series.to_list(), is_numeric)
    if series.dtype in (pl.Binary, pl.Null):
        return series.cast(pl.String)
    return series.fill_nan(None) if series.dtype.is_float() else series


def convert_cells(cells: Sequence[Any], is_numeric: bool) -> pl.Series:
    """Python objects as integers, floats or durations if all are such, and otherwise as text."""
    types = _collect_types(cells)
    if any(issubclass(cell_type, np.generic | decimal.Decimal) for cell_type in types):
        cells = list(map(_convert_to_builtin, cells))
        types = _collect_types(cells)
    if types == {int} and all(cell is None or abs(cell) < _INT64_LIMIT for cell in cells):
        return pl.Series(cells, dtype=pl.Int64)
    if _is_float_column(cells, types, is_numeric):
        return pl.Series(np.array(cells, np.float64)).fill_nan(None)
    if types and all(issubclass(cell_type, datetime.timedelta) for cell_type in types):
        return pl.Series(cells, dtype=pl.Duration("us"))
    if types >= {datetime.date, datetime.datetime}:  # A workbook returns midnight as a date.
        cells = [f"{cell} 00:00:00" if type(cell) is datetime.date else cell for cell in cells]
    return pl.Series([format_cell(cell, is_numeric) for cell in cells], dtype=pl.String)


def format_cell(cell: Any, is_numeric: bool = False) -> str | None:
    """The text of a cell, or None if it is empty or NaN."""
    if isinstance(cell, str):
        return cell or None
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    is_nan = isinstance(cell, numbers.Real) and cell != cell
    if cell is None or is_nan:
        return None
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace") or None
    # With an exponent, a float cannot be mistaken for text with a thousands separator.
    return f"{cell:.17e}" if is_numeric and isinstance(cell, float) else str(cell)


def _collect_types(cells: Sequence[Any]) -> set[type]:
    return set(map(type, cells)) - {type(None)}


def _is_float_column(cells: Sequence[Any], types: set[type], is_numeric: bool) -> bool:
    if types == {float} or (is_numeric and types <= {int, float, bool}):
        return True
    # Large integer labels would collide as floats.
    return types == {int, float} and not any(abs(cell or 0) >= MAX_EXACT_INTEGER for cell in cells)


def _convert_to_builtin(cell: Any) -> Any:
    if isinstance(cell, decimal.Decimal):
        return int(cell) if cell.is_finite() and cell == int(cell) else float(cell)
    if isinstance(cell, np.datetime64 | np.timedelta64):  # In nanoseconds, `item` returns an int.
        return cell.astype(f"{cell.dtype.kind}8[us]").item()
    return cell.item() if isinstance(cell, np.generic) else cell


def _convert_objects(cells: Sequence[Any], is_numeric: bool) -> pl.Series:
    types = _collect_types(cells)
    missing_types = {
        cell_type for cell_type in types if cell_type.__name__ in _PANDAS_MISSING_TYPE_NAMES
    }
    if missing_types:
        cells = [None if type(cell) in missing_types else cell for cell in cells]
    if types - missing_types == {bool}:  # so that it gives the same labels as a Boolean array
        return pl.Series(cells, dtype=pl.Boolean)
    return convert_cells(cells, is_numeric)


def _convert_array(array: NDArray[Any], is_numeric: bool) -> pl.Series:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if isinstance(array, np.ma.MaskedArray) or array.dtype.kind not in _POLARS_ARRAY_KINDS:
        return convert_cells(array.tolist(), is_numeric)
    if array.dtype.kind in "mM" and not array.dtype.str.endswith(_POLARS_TIME_DTYPES):
        array = array.astype(f"{array.dtype.kind}8[us]")
    return pl.Series(np.ascontiguousarray(array, array.dtype.newbyteorder("=")))


def _convert_pandas_column(column: Any, is_numeric: bool) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in _DIRECT_PANDAS_KINDS:
        return _convert_array(column.to_numpy(), is_numeric)
    if column.dtype == object:  # Cells may be unhashable, and `factorize` equates 1 and True.
        return _convert_objects(column.to_numpy(na_value=None, copy=True).tolist(), is_numeric)
    codes, distinct_cells = column.factorize()
    cells = [*distinct_cells.tolist(), None]  # The code of a missing value is -1.
    if column.dtype.kind == "b":
        return pl.Series(cells, dtype=pl.Boolean).gather(codes)
    return convert_cells(cells, is_numeric).gather(codes)
