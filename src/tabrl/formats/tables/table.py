"""A table's columns by role, with errors that give the file, row and column."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tabrl.errors import InputError
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.label_encoding import NO_LABEL, encode_labels
from tabrl.formats.tables.lookalike_labels import resolve_lookalikes
from tabrl.formats.tables.number_parsing import (
    DECIMAL_MARKS,
    SPREADSHEET_ERRORS,
    cast_to_text,
    get_other_mark,
    is_grouping_possible,
    is_only_decimal,
    normalize_number_text,
    parse_number,
)
from tabrl.formats.tables.raw_table import MAX_SHOWN_CELL_LENGTH, ROW
from tabrl.formats.tables.unused_cells import UnusedCells
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray

__all__ = ["ROW", "InputTable"]

# German and French spreadsheets translate TRUE and FALSE when they save a CSV file.
_FLAG_VALUES = {
    **dict.fromkeys(["true", "t", "yes", "y", "x", "1", "1.0", "wahr", "vrai"], True),
    **dict.fromkeys(["false", "f", "no", "n", "", "0", "0.0", "falsch", "faux"], False),
}
_INVALID_LABEL_MESSAGES = {
    **dict.fromkeys(SPREADSHEET_ERRORS, "{} is a spreadsheet error, not a label"),
    **dict.fromkeys('"〃”', "{} is a ditto mark. Write the label instead"),
}


@dataclass(frozen=True)
class InputTable:
    """The result of `open_table`. `role in table` tests whether a role has a column."""

    name: str  # of the source, for messages
    frame: pl.DataFrame  # a column per role, and ROW
    column_names: dict[str, str]  # by role, the name of its column in the source
    unused_cells: UnusedCells
    selected_roles: Container[str]  # the roles whose column an option selected
    numeric_roles: Container[str]
    has_text_labels: bool  # whether even a label such as 7 is a string
    decimal_mark: str | None  # the `decimal` option
    default_decimal_mark: str | None  # the mark to assume if no cell determines it

    def __contains__(self, role: str) -> bool:
        return role in self.column_names

    def is_selected(self, role: str) -> bool:
        """Whether an option selected the role's column, as opposed to a default name."""
        return role in self.selected_roles

    def get_only_role(self, first_role: str, second_role: str) -> str:
        """Whichever of two roles has a column. Raises InputError unless exactly one does."""
        roles = [role for role in (first_role, second_role) if role in self]
        if len(roles) == 1:
            return roles[0]
        if roles:
            problem = f"both {first_role}s and {second_role}s"
        else:
            problem = f"no column of {first_role}s or {second_role}s"
        message = (
            f"{self.name} has {problem}. Select one with {format_option(first_role)} or "
            f"{format_option(second_role)}."
        )
        if unused_names := self.unused_cells.column_names:
            message += f" Its other columns are {', '.join(map(repr, unused_names))}."
        raise InputError(message)

    def describe_row(self, row_index: int) -> str:
        """The source and row number of `frame[row_index]`, as the prefix of a message."""
        return f"{self.name}, row {self.frame[ROW][row_index]}"

    def raise_for_invalid_rows(self, is_invalid: Any, role: str, template: str) -> None:
        """Raise InputError for the first row in the mask `is_invalid`, if there is one.

        `{}` in `template` is replaced by the row's cell in the column of `role`.
        """
        if not is_invalid.any():
            return
        row_index = int(np.argmax(np.asarray(is_invalid)))
        problem = _describe_invalid_cell(self.frame[role][row_index], template)
        message = f"{self.describe_row(row_index)}, column {self.column_names[role]!r}: {problem}."
        invalid_count = int(is_invalid.sum())
        if invalid_count > 1:
            message += f" There are {invalid_count:,} such rows."
        raise InputError(message)

    def read_numbers(self, role: str, allow_blank: bool | BoolArray | None = None) -> FloatArray:
        """A column of finite numbers. Where `allow_blank` is true, an empty cell is 0."""
        column = self.frame[role]
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            parsed = column.cast(pl.Float64)
        else:
            parsed = self._parse_numbers(role)
        values: FloatArray = parsed.to_numpy(writable=True)
        if allow_blank is not None and parsed.null_count():
            values[self.find_blank_cells(role) & allow_blank] = 0.0
        self.raise_for_invalid_rows(~np.isfinite(values), role, "{} is not a finite number")
        return values

    def read_flags(self, role: str) -> BoolArray:
        """A column of booleans. A blank cell is False."""
        column = self.frame[role]
        if column.dtype != pl.Boolean:
            distinct_cells = column.drop_nulls().unique()
            words = cast_to_text(distinct_cells).str.strip_chars().str.to_lowercase()
            values = words.replace_strict(_FLAG_VALUES, default=None, return_dtype=pl.Boolean)
            if values.has_nulls():
                is_invalid = column.is_in(distinct_cells.filter(values.is_null()).implode())
                self.raise_for_invalid_rows(
                    is_invalid.fill_null(False), role, "{} is neither true nor false"
                )
            column = column.is_in(distinct_cells.filter(values).implode())
        return column.fill_null(False).to_numpy(writable=True)

    def read_labels(
        self, kind: str, *roles: str, lookalikes: str | None = "keep"
    ) -> tuple[Labels, list[IndexArray]]:
        """The labels in the columns of `roles`, and the codes of each column.

        A cell's code is the index of its label, or NO_LABEL if it is blank. `kind` is what messages
        call a label, such as "state". `lookalikes` is the mode of `resolve_lookalikes`.
        """
        columns = [_format_durations(self.frame[role]) for role in roles]
        names, codes = encode_labels(columns, as_text=self.has_text_labels)
        if self.has_text_labels:
            self._validate_labels(names, dict(zip(roles, codes, strict=True)))
        return resolve_lookalikes(self.name, Labels(kind, names, distinct=True), codes, lookalikes)

    def read_codes(self, role: str) -> IndexArray:
        """Integers that are equal where the cells are, for a column whose labels are not needed."""
        column = self.frame[role]
        if column.dtype == pl.UInt32:
            return column.fill_null(NO_LABEL).to_numpy(writable=True)
        _, (codes,) = encode_labels([_format_durations(column)], as_text=False)
        return codes

    def find_blank_cells(self, role: str) -> BoolArray:
        """A mask of the cells that are null or contain only whitespace."""
        column = self.frame[role]
        if column.dtype.is_numeric():
            return column.is_null().to_numpy()
        return self._read_stripped_text(role).fill_null("").eq("").to_numpy()

    def read_unused_columns(self) -> pl.DataFrame:
        """The columns that have no role, with the rows of `frame` in the same order."""
        return self.unused_cells.read_columns(self.frame[ROW])

    def _validate_labels(self, names: list[Any], codes_by_role: dict[str, IndexArray]) -> None:
        for name in sorted(_INVALID_LABEL_MESSAGES.keys() & names):
            for role, codes in codes_by_role.items():
                self.raise_for_invalid_rows(
                    codes == names.index(name), role, _INVALID_LABEL_MESSAGES[name]
                )

    def _read_stripped_text(self, role: str) -> pl.Series:
        return cast_to_text(self.frame[role]).str.strip_chars()

    def _list_distinct_texts(self, role: str) -> pl.Series:
        return cast_to_text(self.frame[role]).drop_nulls().unique()

    def _parse_numbers(self, role: str) -> pl.Series:
        """Null where a cell is not a number. Each distinct text is parsed once."""
        texts = self._list_distinct_texts(role)
        expression = parse_number(_normalize_first_column(), self._resolved_decimal_mark)
        values = texts.to_frame().select(expression).to_series()
        return cast_to_text(self.frame[role]).replace_strict(texts, values, default=None)

    @cached_property
    def _resolved_decimal_mark(self) -> str:
        """The `decimal` option, or else the mark that the numeric columns together determine."""
        if self.decimal_mark is not None:
            return self.decimal_mark
        text_roles = [
            role
            for role in self.column_names
            if role in self.numeric_roles and not self.frame[role].dtype.is_numeric()
        ]
        observed_marks = self._find_decimal_marks(text_roles)
        if len(observed_marks) == 1:
            return observed_marks[0]
        is_point_assumed = self.default_decimal_mark is not None and not observed_marks
        for role in text_roles:
            for mark in (",",) if is_point_assumed else DECIMAL_MARKS:
                self._raise_for_ambiguous_mark(role, mark)
        return "."

    def _find_decimal_marks(self, roles: list[str]) -> list[str]:
        """The marks that some cell uses where they cannot separate thousands."""
        columns = [self._list_distinct_texts(role) for role in roles] or [pl.Series([""])]
        texts = pl.concat(columns).to_frame().select(_normalize_first_column())
        return [
            mark
            for mark in DECIMAL_MARKS
            if texts.select(is_only_decimal(pl.first(), mark).any()).item()
        ]

    def _raise_for_ambiguous_mark(self, role: str, mark: str) -> None:
        cell = _normalize_first_column()
        is_ambiguous = is_grouping_possible(cell, mark) & ~is_only_decimal(
            cell, get_other_mark(mark)
        )
        cells = self._read_stripped_text(role).to_frame()
        self.raise_for_invalid_rows(
            cells.select(is_ambiguous.fill_null(False)).to_series(),
            role,
            f"in {{}} the {mark!r} could mark decimals or thousands. Specify the decimal mark with "
            f"{format_option('decimal')}",
        )


def _describe_invalid_cell(cell: Any, template: str) -> str:
    if isinstance(cell, pl.Series):
        cell = cell.to_list()
    if cell in (None, ""):
        return "the cell is empty"
    if isinstance(cell, str):
        cell = cell[:MAX_SHOWN_CELL_LENGTH]
    return template.replace("{}", repr(cell))


def _normalize_first_column() -> pl.Expr:
    return normalize_number_text(pl.first().str.strip_chars())


def _format_durations(column: pl.Series) -> pl.Series:
    """Polars cannot cast a duration to text, which `encode_labels` needs."""
    return cast_to_text(column) if column.dtype == pl.Duration else column
