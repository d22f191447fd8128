"""The columns and rows of a table that were not used: lazy access to them, and their notices."""

from collections.abc import Sequence

import polars as pl

from tabrl.formats.tables.column_matching import ColumnSchema
from tabrl.formats.tables.number_parsing import cast_to_text
from tabrl.formats.tables.raw_table import ROW, RawTable
from tabrl.utils.notices import issue_notice
from tabrl.utils.text import format_truncated_list

_MAX_LISTED_ITEMS = 20


class UnusedCells:
    """The cells of a `RawTable` that its `InputTable` omits.

    An *empty* row is blank in every column with a role. A *partial* row is an empty row that has a
    cell in some other column.
    """

    def __init__(self, raw_table: RawTable, schema: ColumnSchema) -> None:
        self._scan_columns = raw_table.scan_columns
        self._skipped_rows = raw_table.skipped_rows
        self._first_row_number: int = raw_table.rows[ROW][0] if len(raw_table.rows) else 0
        self._unreported_names = schema.unreported_names
        self._column_indices = _index_unused_columns(raw_table)
        self.empty_row_numbers = _find_empty_rows(raw_table)
        if schema.keeps_partial_rows:
            is_partial = self.empty_row_numbers.is_in(self._find_partial_rows())
            self.empty_row_numbers = self.empty_row_numbers.filter(~is_partial)

    @property
    def column_names(self) -> list[str]:
        return list(self._column_indices)

    def add_column(self, name: str, index: int) -> None:
        """Count a column as unused although it has a role."""
        self._column_indices[name] = index

    def read_columns(self, row_numbers: pl.Series) -> pl.DataFrame:
        """The unused columns, by name, with the rows in the order of `row_numbers`."""
        if not self._column_indices:
            return pl.DataFrame()
        cells = self._scan_unused_columns().collect()
        rows = cells[cells[ROW].search_sorted(row_numbers)]
        return pl.DataFrame(
            {name: rows[str(index)] for name, index in self._column_indices.items()}
        )

    def issue_notices(self, source_name: str) -> None:
        names = [repr(name) for name in self.column_names if name not in self._unreported_names]
        if names:
            issue_notice(f"{source_name}: these columns were not used: {_format_list(names)}.")
        skipped_rows = self._skipped_rows | {
            "they have cells only in unused columns": self._find_partial_rows()
        }
        for reason, row_numbers in skipped_rows.items():
            if row_numbers:
                issue_notice(
                    f"{source_name}: these rows were not used, because {reason}: "
                    f"{_format_list(row_numbers)}."
                )

    def _scan_unused_columns(self) -> pl.LazyFrame:
        return self._scan_columns(list(self._column_indices.values()))

    def _find_partial_rows(self) -> list[int]:
        if self.empty_row_numbers.is_empty() or not self._column_indices:
            return []
        first_number = self.empty_row_numbers[0]
        last_number = self.empty_row_numbers[-1]
        rows = (
            self._scan_unused_columns()
            .slice(first_number - self._first_row_number, length=last_number - first_number + 1)
            .filter(pl.col(ROW).is_in(self.empty_row_numbers.implode()))
            .collect()
        )
        return rows.filter(~_find_blank_rows(rows))[ROW].to_list()


def _index_unused_columns(raw_table: RawTable) -> dict[str, int]:
    """The index of each named column without a role. A repeated name is made unique."""
    column_indices: dict[str, int] = {}
    for index, name in enumerate(map(str.strip, raw_table.column_names)):
        if name and index not in raw_table.role_indices.values():
            unique_name = f"{name} (index {index})" if name in column_indices else name
            column_indices[unique_name] = index
    return column_indices


def _find_empty_rows(raw_table: RawTable) -> pl.Series:
    """The numbers of the rows that are blank in every column with a role."""
    rows = raw_table.rows
    if not any(rows[role].has_nulls() for role in raw_table.role_indices):
        return rows[ROW].clear()
    incomplete_rows = rows.filter(pl.any_horizontal(pl.col(*raw_table.role_indices).is_null()))
    return incomplete_rows[ROW].filter(_find_blank_rows(incomplete_rows))


def _find_blank_rows(rows: pl.DataFrame) -> pl.Series:
    """A mask of the rows that are blank in every column except ROW."""
    is_blank = pl.repeat(True, len(rows), eager=True)
    for column in rows.drop(ROW):
        is_blank &= cast_to_text(column).str.strip_chars().fill_null("") == ""
    return is_blank


def _format_list(items: Sequence[object]) -> str:
    return format_truncated_list(items, _MAX_LISTED_ITEMS)
