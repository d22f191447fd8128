"""The entry point for reading any table: delimited text, Parquet, workbooks and data frames."""

import contextlib
import csv
import os
import sys
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from tabrl.errors import InputError
from tabrl.formats.tables.column_matching import ColumnSchema
from tabrl.formats.tables.data_frames import read_frame
from tabrl.formats.tables.delimited import HEAD_BYTE_COUNT, FileContent, read_bytes, read_delimited
from tabrl.formats.tables.raw_table import ROW, RawTable, TableRequest
from tabrl.formats.tables.table import InputTable
from tabrl.formats.tables.unused_cells import UnusedCells
from tabrl.formats.types import STANDARD_INPUT
from tabrl.utils.fork_guard import raise_if_polars_was_forked

_PARQUET_SIGNATURE = b"PAR1"
_WORKBOOK_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # ZIP (.xlsx, .ods) and OLE2 (.xls)
_PARSER_ERRORS = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    csv.Error,
    OverflowError,
    UnicodeError,
)


@contextlib.contextmanager
def open_table(
    source: Any,
    schema: ColumnSchema,
    numeric_roles: Container[str],
    sheet: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Iterator[InputTable]:
    """Read a table, and report its unused columns and rows if the block raises no error.

    Parameters
    ----------
    source
        A `TableSource`. A file's container is detected from its first bytes, not from its suffix.
    schema
        The roles to find.
    numeric_roles
        The roles that hold numbers.
    sheet, decimal, header
        The user's options of those names. None infers each from the table.
    """
    raise_if_polars_was_forked()
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    if header is not None and not isinstance(header, bool):
        raise InputError(f"header must be True, False or None; got {header!r}.")
    request = TableRequest(
        source_name=_get_source_name(source),
        schema=schema,
        numeric_roles=numeric_roles,
        decimal_mark=decimal,
        has_header=header,
    )
    table = _build_table(request, _read_source(request, source, sheet))
    yield table
    table.unused_cells.issue_notices(table.name)


def _get_source_name(source: Any) -> str:
    if not isinstance(source, str | os.PathLike):
        return "The data frame"
    path: str = os.fspath(source)
    return "Standard input" if path == STANDARD_INPUT else path


def _read_source(request: TableRequest, source: Any, sheet: str | None) -> RawTable:
    is_file = isinstance(source, str | os.PathLike)
    content, head = _read_head(os.fspath(source)) if is_file else (b"", b"")
    is_workbook = head.startswith(_WORKBOOK_SIGNATURES)
    if sheet is not None and not is_workbook:
        raise InputError(f"{request.source_name} is not a workbook, so it has no sheet {sheet!r}.")
    try:
        if not is_file:
            return read_frame(request, source, first_row_number=0)
        if head.startswith(_PARQUET_SIGNATURE):
            return read_frame(request, pl.read_parquet(content, glob=False), first_row_number=1)
        if is_workbook:
            from tabrl.formats.tables.workbooks import read_workbook

            return read_workbook(request, read_bytes(content), sheet)
        return read_delimited(request, content, head)
    except _PARSER_ERRORS as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{request.source_name} cannot be read as a table: {cause}") from None


def _read_head(path: str) -> tuple[FileContent, bytes]:
    """The content and its first bytes. Only a stream is read in full: Polars maps a file."""
    if path != STANDARD_INPUT and Path(path).is_file():
        with Path(path).open("rb") as file:
            return Path(path).resolve(), file.read(HEAD_BYTE_COUNT)
    data = sys.stdin.buffer.read() if path == STANDARD_INPUT else Path(path).read_bytes()
    return data, data[:HEAD_BYTE_COUNT]


def _build_table(request: TableRequest, raw_table: RawTable) -> InputTable:
    unused_cells = UnusedCells(raw_table, request.schema)
    rows = raw_table.rows
    if len(unused_cells.empty_row_numbers):
        rows = rows.filter(~pl.col(ROW).is_in(unused_cells.empty_row_numbers.implode()))
    if rows.is_empty():
        raise InputError(f"{raw_table.source_name} has a header but no rows.")
    return InputTable(
        name=raw_table.source_name,
        frame=rows,
        column_names={
            role: raw_table.column_names[index].strip()
            for role, index in raw_table.role_indices.items()
        },
        unused_cells=unused_cells,
        selected_roles=request.schema.selected_columns,
        numeric_roles=request.numeric_roles,
        has_text_labels=raw_table.has_text_labels,
        decimal_mark=request.decimal_mark,
        default_decimal_mark=raw_table.default_decimal_mark,
    )
