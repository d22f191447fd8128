"""Read a table from a workbook."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl
import python_calamine as calamine
from xlsxwriter.utility import xl_rowcol_to_cell

from tabrl.errors import InputError, create_unknown_name_error
from tabrl.formats.tables.column_conversion import convert_cells, format_cell
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.header_detection import HEAD_ROW_COUNT, CandidateRow, Header, find_header
from tabrl.formats.tables.number_parsing import SPREADSHEET_ERRORS
from tabrl.formats.tables.raw_table import ROW, RawTable, TableRequest
from tabrl.formats.tables.workbook_xml import Address, CellRange, is_ods, read_sheet_details

# A small file can have a cell at a distant address, and Calamine returns the whole rectangle.
MAX_CELLS = 100_000_000

Rows = list[list[Any]]  # None for an empty cell


class _InvalidCell(str):
    """The description of a cell that has no usable value, stored in its position."""


def read_workbook(request: TableRequest, data: bytes, sheet_name: str | None) -> RawTable:
    """Read the sheet `sheet_name`, or by default the only sheet that has the required columns."""
    sheets = _read_sheets(request.source_name, data, sheet_name)
    header = _find_sheet_header(request, sheets)
    if len(sheets) > 1 or sheet_name:
        request = replace(request, source_name=f"{request.source_name}, sheet {header.layout!r}")
    rows = sheets[header.layout]
    details = read_sheet_details(request.source_name, data, header.layout)
    _mark_invalid_cells(request.source_name, rows, header, details.invalid_cells)
    _fill_merged_cells(rows, details.merged_ranges)
    return _extract_table(request, header, rows[header.body_start :])


def _read_sheets(source_name: str, data: bytes, selected_name: str | None) -> dict[str, Rows]:
    """The cells of the selected sheet, or of every sheet, by its name."""
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        if selected_name is not None and selected_name not in workbook.sheet_names:
            raise create_unknown_name_error("sheet", selected_name, workbook.sheet_names)
        loads_merged_cells = not is_ods(data)  # Calamine cannot load those of an .ods file.
        sheets = {}
        for sheet_name in [selected_name] if selected_name else workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(sheet_name, load_merged_cells=loads_merged_cells)
            if sheet.total_height * sheet.total_width > MAX_CELLS:
                raise InputError(
                    f"{source_name}, sheet {sheet_name!r}, spans more than {MAX_CELLS:,} cells."
                )
            rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
            if loads_merged_cells:
                _fill_merged_cells(rows, sheet.merged_cell_ranges)
            sheets[sheet_name] = rows
    except calamine.CalamineError as error:
        raise InputError(f"{source_name} cannot be read as a workbook: {error}") from None
    return sheets


def _find_sheet_header(request: TableRequest, sheets: dict[str, Rows]) -> Header:
    candidates = [
        CandidateRow(row_index, sheet_name, _format_row(cells), is_comment=_is_comment(cells))
        for sheet_name, rows in sheets.items()
        for row_index, cells in enumerate(rows[:HEAD_ROW_COUNT])
    ]
    matching_sheets = dict.fromkeys(
        row.layout for row in candidates if not request.schema.find_missing_roles(row.cells)
    )
    if len(matching_sheets) > 1:
        advice = request.schema.format_description or f"Select one with {format_option('sheet')}."
        raise InputError(
            f"{request.source_name} has a table on several sheets "
            f"({', '.join(map(repr, matching_sheets))}). {advice}"
        )
    return find_header(request, candidates)


def _mark_invalid_cells(
    source_name: str, rows: Rows, header: Header, invalid_cells: dict[Address, str]
) -> None:
    for (row_index, column_index), problem in invalid_cells.items():
        if row_index < len(rows) and column_index < len(rows[0]):
            rows[row_index][column_index] = _InvalidCell(problem)
        elif column_index in header.role_indices.values():  # below the last cell with a value
            raise _create_cell_error(source_name, (row_index, column_index), problem)


def _fill_merged_cells(rows: Rows, ranges: Sequence[CellRange]) -> None:
    """Copy a vertically merged cell, such as a state beside its outcomes, into each of its rows."""
    for (top, left), (bottom, _) in ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]  # `left` may be out of range.


def _extract_table(request: TableRequest, header: Header, body: Rows) -> RawTable:
    first_row_number = header.body_start + 1
    commented_rows = [first_row_number + index for index in _clear_comments(body, header)]

    def read_column(column_index: int, is_numeric: bool) -> pl.Series:
        return convert_cells([cells[column_index] for cells in body], is_numeric)

    def scan_columns(indices: Sequence[int]) -> pl.LazyFrame:
        columns = {str(index): read_column(index, is_numeric=False) for index in indices}
        return pl.LazyFrame(columns).with_row_index(ROW, first_row_number)

    columns = {}
    for role, column_index in header.role_indices.items():
        columns[role] = read_column(column_index, is_numeric=role in request.numeric_roles)
        if columns[role].dtype == pl.String:  # One invalid cell makes its column text.
            _validate_column(request.source_name, header, body, column_index)
    return RawTable(
        source_name=request.source_name,
        column_names=header.names,
        role_indices=header.role_indices,
        rows=pl.DataFrame(columns).with_row_index(ROW, first_row_number),
        scan_columns=scan_columns,
        skipped_rows=header.skipped_rows | {"they start with '# '": commented_rows},
    )


def _validate_column(source_name: str, header: Header, body: Rows, column_index: int) -> None:
    for row_index, cells in enumerate(body, start=header.body_start):
        if problem := _describe_invalid_cell(cells[column_index]):
            raise _create_cell_error(source_name, (row_index, column_index), problem)


def _describe_invalid_cell(cell: Any) -> str | None:
    if isinstance(cell, _InvalidCell):
        return cell
    if isinstance(cell, calamine.CellError):
        return f"the error {cell.value}"
    if isinstance(cell, str) and cell in SPREADSHEET_ERRORS:
        return f"the error {cell}"
    return None


def _create_cell_error(source_name: str, address: Address, problem: str) -> InputError:
    return InputError(f"{source_name}, cell {xl_rowcol_to_cell(*address)} has {problem}.")


def _format_row(cells: list[Any]) -> list[str]:
    return [format_cell(cell) or "" for cell in cells]


def _is_comment(cells: list[Any]) -> bool:
    first_cell = next((cell for cell in cells if cell is not None), None)
    return isinstance(first_cell, str) and bool(re.match(r"\s*#(\s|$)", first_cell))


def _clear_comments(body: Rows, header: Header) -> list[int]:
    """Empty the comment rows, and return the indices of those that could have been data.

    A cell such as "# 1" is a label if the table also has it in another column with a role.
    """
    first_column = next(index for index, name in enumerate(header.names) if name.strip())
    comment_indices = [
        index for index, cells in enumerate(body) if _is_comment(cells[: first_column + 1])
    ]
    if not comment_indices:
        return []
    other_columns = set(header.role_indices.values()) - {first_column}
    labels = {format_cell(cells[index]) for cells in body for index in other_columns}
    data_like_indices = []
    for index in comment_indices:
        cells = _format_row(body[index])
        if cells[first_column] not in labels:
            body[index] = [None] * len(cells)
            if header.is_data_row(cells) and any(cells[first_column + 1 :]):
                data_like_indices.append(index)
    return data_like_indices
