"""The input and output of the reader of each container: text, workbook or data frame."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field

import polars as pl

from tabrl.formats.tables.column_matching import ColumnSchema

ROW = "row number"  # the column with each row's number in its source, for messages
MAX_SHOWN_CELL_LENGTH = 60  # A message truncates a longer cell.

# Returns ROW and the columns with the given indices, each named by its index, for every row.
ColumnScanner = Callable[[Sequence[int]], pl.LazyFrame]


@dataclass(frozen=True)
class TableRequest:
    source_name: str  # for messages
    schema: ColumnSchema
    numeric_roles: Container[str]
    decimal_mark: str | None  # the `decimal` option
    has_header: bool | None  # the `header` option


@dataclass(frozen=True)
class RawTable:
    source_name: str  # with the sheet, if the source has several
    column_names: list[str]
    role_indices: dict[str, int]  # the column index of each role
    rows: pl.DataFrame  # ROW and a column per role, including empty rows
    scan_columns: ColumnScanner
    has_text_labels: bool = True  # whether even a label such as 7 is a string
    default_decimal_mark: str | None = "."  # None if the container gives no reason to assume one
    skipped_rows: dict[str, list[int]] = field(default_factory=dict)  # row numbers, by reason
