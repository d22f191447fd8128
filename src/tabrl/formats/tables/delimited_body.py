"""Parse the rows below the header of delimited text with the streaming reader of Polars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tabrl.formats.tables.raw_table import ROW

HAS_EXTRA_CELLS = "has extra cells"  # the column that flags a row with more cells than the header

_HAS_NON_INTEGER = "has non-integer label"
# The rows that predict whether a column has only integers. A wrong prediction costs a second pass.
_SAMPLE_ROW_COUNT = 1000


@dataclass(frozen=True)
class DelimitedBody:
    content: bytes | Path
    delimiter: str
    first_line_index: int  # of the line after the header
    column_count: int
    extra_column_count: int  # the columns past the header's that are checked to be blank
    label_indices: dict[str, int]  # the column index of each role that holds labels
    numeric_indices: dict[str, int]  # the column index of each role that holds numbers

    def read_rows(self, parse_numbers: bool) -> pl.DataFrame:
        """ROW, HAS_EXTRA_CELLS and a column per role.

        A column of labels is UInt32 if all are canonical integers, and otherwise categorical.
        Either conversion is streamed, so the labels are never all in memory as text. Numeric
        columns are Float64 with `parse_numbers`, which raises PolarsError for any other syntax
        than a plain float, and otherwise text.
        """
        rows = self._scan_roles(pl.Float64 if parse_numbers else pl.String)
        has_non_integer = (
            rows.head(_SAMPLE_ROW_COUNT)
            .select(_is_non_integer(role).any() for role in self.label_indices)
            .collect()
        )
        integer_roles = [role for role in self.label_indices if not has_non_integer[role].item()]
        frame = self._collect_rows(rows, integer_roles)
        if frame[_HAS_NON_INTEGER].any():
            frame = self._collect_rows(rows, integer_roles=[])
        return frame.drop(_HAS_NON_INTEGER)

    def scan_text_columns(self, indices: Sequence[int]) -> pl.LazyFrame:
        """ROW and the columns at `indices` as text, each named by its index."""
        rows = self._scan_csv(dtypes={}).select(map(str, indices))
        return rows.with_row_index(ROW, self.first_line_index + 1)

    def find_label_role(self, column_index: int) -> str | None:
        """The role of a column, if it holds labels."""
        roles = (role for role, index in self.label_indices.items() if index == column_index)
        return next(roles, None)

    def _scan_roles(self, numeric_dtype: type[pl.DataType]) -> pl.LazyFrame:
        # A column with a role of each kind stays text.
        numeric_indices = set(self.numeric_indices.values()) - set(self.label_indices.values())
        rows = self._scan_csv(dict.fromkeys(numeric_indices, numeric_dtype))
        role_indices = self.label_indices | self.numeric_indices
        role_columns = [pl.col(str(index)).alias(role) for role, index in role_indices.items()]
        extra_cells = pl.nth(range(self.column_count, self.column_count + self.extra_column_count))
        has_extra_cells = pl.any_horizontal(extra_cells.str.strip_chars() != "").fill_null(False)
        return rows.select(*role_columns, has_extra_cells.alias(HAS_EXTRA_CELLS))

    def _scan_csv(self, dtypes: Mapping[int, type[pl.DataType]]) -> pl.LazyFrame:
        """Every column, named by its index. One that `dtypes` omits is text."""
        indices = range(self.column_count + self.extra_column_count)
        return pl.scan_csv(
            self.content,
            has_header=False,
            separator=self.delimiter,
            skip_lines=self.first_line_index,
            schema={str(index): dtypes.get(index, pl.String) for index in indices},
            missing_columns="insert",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            glob=False,
        )

    def _collect_rows(self, rows: pl.LazyFrame, integer_roles: list[str]) -> pl.DataFrame:
        categorical = pl.Categorical(pl.Categories.random())  # shared, so that codes are comparable
        label_columns = [
            pl.col(role).cast(pl.UInt32 if role in integer_roles else categorical, strict=False)
            for role in self.label_indices
        ]
        has_non_integer = pl.any_horizontal(False, *map(_is_non_integer, integer_roles))
        return (
            rows.with_columns(*label_columns, has_non_integer.alias(_HAS_NON_INTEGER))
            .collect(engine="streaming")
            .with_row_index(ROW, self.first_line_index + 1)
        )


def _is_non_integer(role: str) -> pl.Expr:
    """Whether a cell is neither blank nor a UInt32 in canonical form: 7, but not 007 or +7."""
    text = pl.col(role)
    has_leading_zero = text.str.starts_with("0") & (text.str.len_bytes() > 1)
    is_unparsable = text.cast(pl.UInt32, strict=False).is_null() & text.is_not_null()
    return (text.str.starts_with("+") | has_leading_zero | is_unparsable).fill_null(False)
