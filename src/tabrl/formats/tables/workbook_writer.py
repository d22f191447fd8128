"""Serialize a data frame as an .xlsx workbook."""

import io
import math

import polars as pl
import xlsxwriter

_MAX_EXACT_INTEGER = 10**15 - 1  # Excel keeps 15 significant digits.


def create_workbook(frame: pl.DataFrame) -> bytes:
    """One sheet with a frozen header. A value that Excel cannot hold as a number is text."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row_index, cells in enumerate([frame.columns, *frame.iter_rows()]):
            for column_index, cell in enumerate(cells):
                if isinstance(cell, bool):
                    sheet.write_boolean(row_index, column_index, cell)
                elif _is_representable_number(cell):
                    sheet.write_number(row_index, column_index, cell)
                elif cell is not None:  # Unlike `write`, this never creates a formula or a link.
                    sheet.write_string(row_index, column_index, str(cell))
    return buffer.getvalue()


def _is_representable_number(cell: object) -> bool:
    if isinstance(cell, int):
        return abs(cell) <= _MAX_EXACT_INTEGER
    return isinstance(cell, float) and math.isfinite(cell)
