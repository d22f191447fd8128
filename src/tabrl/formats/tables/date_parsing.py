"""Parse a column of dates, with or without times of day, as people and spreadsheets write them."""

from typing import Any, get_args

import numpy as np
import polars as pl

from tabrl.errors import InputError
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.column_values import guess_numbers
from tabrl.formats.tables.table import InputTable
from tabrl.formats.types import DateOrder
from tabrl.runtime.arrays import BoolArray

DATE_ORDERS: tuple[str, ...] = get_args(DateOrder)
YYYYMMDD_RANGE = 1900_01_01, 2100_12_31  # the integers that may be dates

_MONTHS = "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"
_FIELD = r"(\d{1,4}|[a-z]{3,9})"
_SEPARATOR = r"[-/.,\s]+"
_TIME_OF_DAY = (
    r"(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?\s*(?<meridiem>am|pm)?"
    r"\s*(?:z|utc|gmt)?(?:(?<sign>[-+])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?"
)
_DATE_PATTERN = f"^{_FIELD}{_SEPARATOR}{_FIELD}{_SEPARATOR}{_FIELD}(?:[t,\\s]+{_TIME_OF_DAY})?$"
_FIRST_TWO_DIGIT_YEAR = 1969  # as in POSIX strptime
# If dates span more than half a century, a two-digit year probably has the wrong century.
_MAX_TWO_DIGIT_SPAN_DAYS = 50 * 365
_MICROSECONDS_PER_SECOND = 1_000_000
_UNIX_SECONDS_RANGE = 1e9, 2.2e9  # from 2001 to 2039
_UNIX_MILLISECONDS_RANGE = 1e12, 2.2e12
_NUMERIC_DATE_RANGES = YYYYMMDD_RANGE, _UNIX_SECONDS_RANGE, _UNIX_MILLISECONDS_RANGE


def read_times(table: InputTable, role: str, date_order: str | None) -> tuple[Any, bool]:
    """A column of numbers or dates as an array of numbers, and whether they represent dates."""
    column = table.frame[role]
    if not (column.dtype.is_numeric() or column.dtype.is_temporal()):
        if has_dates(column):
            column = _parse_dates(table, role, date_order)
        else:
            texts = column.cast(pl.String).str.strip_chars()
            texts = texts.str.replace(r"^(\d+),(\d+)$", "${1}.${2}")  # a decimal comma
            column = texts.cast(pl.Float64, strict=False)
    table.raise_for_invalid_rows(column.is_null(), role, "{} is not a number or a date")
    is_date = column.dtype in (pl.Date, pl.Datetime)
    column = column.to_physical()
    if not column.dtype.is_integer():
        return column.cast(pl.Float64).to_numpy(), is_date
    return column.to_numpy().astype(np.int64, copy=False), is_date


def has_dates(column: pl.Series) -> bool:
    """Whether the type, or the first cell, is that of a date."""
    if not isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum):
        return column.dtype in (pl.Date, pl.Datetime)
    first_cell = column.head(1).cast(pl.String).str.strip_chars().str.to_lowercase()
    return bool(first_cell.str.contains(_DATE_PATTERN).any())


def are_dates_unsorted(column: pl.Series, is_compared: BoolArray) -> bool | None:
    """Whether the date decreases between two adjacent rows, under every possible date order.

    `is_compared` is a mask of the adjacent pairs to compare. Returns None if the column does not
    hold dates.
    """
    if not (interpretations := _list_date_interpretations(column)):
        return None
    return all((np.diff(dates)[is_compared] < 0).any() for dates in interpretations)


def _list_date_interpretations(column: pl.Series) -> list[Any]:
    """A column of unknown type as numbers, once for each date order that fits every cell.

    Unix times and numbers such as 20240119 count as dates.
    """
    if column.dtype in (pl.Date, pl.Datetime):
        interpretations = [column]
    elif has_dates(column):
        interpretations = list(
            _parse_in_each_order(column.cast(pl.String).str.strip_chars()).values()
        )
    else:
        numbers = guess_numbers(column)
        is_in_date_range = any(
            ((low <= numbers) & (numbers <= high)).all() for low, high in _NUMERIC_DATE_RANGES
        )
        return [numbers] if is_in_date_range else []
    return [dates.to_physical().to_numpy() for dates in interpretations if not dates.has_nulls()]


def _parse_dates(table: InputTable, role: str, date_order: str | None) -> pl.Series:
    """The cells as UTC datetimes. Without `date_order`, all orders that fit must agree."""
    cells = table.frame[role].cast(pl.String).str.strip_chars()
    texts = cells.drop_nulls().unique(maintain_order=True)
    interpretations = _parse_in_each_order(
        texts, DATE_ORDERS if date_order is None else (date_order,)
    )
    order, dates = min(interpretations.items(), key=lambda item: item[1].null_count())
    column = cells.replace_strict(texts, dates, default=None)
    expected = "a date" if dates.null_count() == len(dates) else f"a date in the order {order!r}"
    table.raise_for_invalid_rows(column.is_null(), role, f"{{}} is not a number or {expected}")
    span_days = (dates - dates.min()).dt.total_days()
    if (span_days > _MAX_TWO_DIGIT_SPAN_DAYS).any():
        table.raise_for_invalid_rows(
            ~cells.str.contains(r"\d{4}"), role, "{} needs a four-digit year"
        )
    for other_order, other_dates in interpretations.items():
        if not other_dates.has_nulls() and not other_dates.equals(dates):
            example = texts.filter(other_dates != dates)[0]
            raise InputError(
                f"{table.name}, column {table.column_names[role]!r}: every date, such as "
                f"{example!r}, fits both {order!r} and {other_order!r}. Specify the order of day, "
                f"month and year with {format_option('date_order')}."
            )
    return column


def _parse_in_each_order(
    texts: pl.Series, orders: tuple[str, ...] = DATE_ORDERS
) -> dict[str, pl.Series]:
    """The datetimes under each order of fields, with null where a text does not fit it."""
    fields = texts.str.to_lowercase().str.extract_groups(_DATE_PATTERN).struct.unnest()
    fields = fields.with_columns(time_of_day=_build_time_of_day())
    return {order: fields.select(_build_datetime(order)).to_series() for order in orders}


def _build_datetime(order: str) -> pl.Expr:
    year, month, day = (pl.nth(order.index(field)) for field in "ymd")
    year_offset = (year.cast(pl.Int32, strict=False) - _FIRST_TWO_DIGIT_YEAR) % 100
    year = (
        pl.when(year.str.len_bytes() == 4)
        .then(year)
        .when(year.str.len_bytes() == 2)
        .then((year_offset + _FIRST_TWO_DIGIT_YEAR).cast(pl.String))
    )
    month_numbers = {name: str(number) for number, name in enumerate(_MONTHS, start=1)}
    month = month.str.head(3).replace(month_numbers)
    date = pl.concat_str(year, month, day, separator="-").str.to_datetime(
        "%Y-%m-%d", time_unit="us", strict=False
    )
    return date + pl.col("time_of_day")


def _build_time_of_day() -> pl.Expr:
    """The time since midnight in UTC, which is 0 if a text has no time of day."""

    def get_number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0.0)

    meridiem = pl.col("meridiem")
    hour = get_number("hour")
    hour = pl.when(meridiem.is_null()).then(hour).otherwise(hour % 12 + 12 * (meridiem == "pm"))
    zone_minutes = 60 * get_number("zone_hour") + get_number("zone_minute")
    zone_minutes = pl.when(pl.col("sign") == "-").then(-zone_minutes).otherwise(zone_minutes)
    seconds = 60 * (60 * hour + get_number("minute") - zone_minutes) + get_number("second")
    # The 61st second is a leap second.
    is_valid = (hour < 24) & (get_number("minute") < 60) & (get_number("second") < 61)
    microseconds = (seconds * _MICROSECONDS_PER_SECOND).round().cast(pl.Int64)
    return pl.when(is_valid).then(pl.duration(microseconds=microseconds))
