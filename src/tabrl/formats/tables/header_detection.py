"""Find a table's header among its first rows, or establish that it has none."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tabrl.errors import InputError
from tabrl.formats.tables.column_matching import MAX_SHOWN_NAMES, ColumnSchema
from tabrl.formats.tables.raw_table import TableRequest

HEAD_ROW_COUNT = 100  # The header must be among this many first rows.
WHITESPACE = " "  # the delimiter that stands for any run of spaces and tabs

# Looser than `parse_number`: it only has to distinguish numbers from column names.
_NUMBER = re.compile(r"(?i)\W*\d[\d\s.,'/]*(e[-+]?\d+)?\W*|\s*(true|false)\s*")
_DECIMAL_COMMA_NUMBER = re.compile(r"-?\d+,\d+")
# In the row 0, 1, 2, ... each cell equals its index. Data has a state and an action before this
# index, and a larger cell is not a probability.
_MAX_AMBIGUOUS_PROBABILITY_INDEX = 2

TextRows = list[list[str]]


class CandidateRow(NamedTuple):
    """One of the first rows of a source, as one layout divides it into cells."""

    row_index: int
    layout: str  # the delimiter of a text file, or the sheet name of a workbook
    cells: list[str]
    is_comment: bool = False
    is_quoted: bool = False  # whether this row and the next both start with a quote


@dataclass(frozen=True)
class Header:
    names: list[str]
    layout: str  # as in `CandidateRow`
    body_start: int  # the index of the first row of data
    role_indices: dict[str, int]  # the column index of each role
    numeric_indices: list[int]  # the column indices of the numeric roles
    max_cell_count: int  # among the header and the first rows of data
    skipped_rows: dict[str, list[int]] = field(default_factory=dict)  # row numbers, by reason

    def is_data_row(self, cells: Sequence[str]) -> bool:
        """Whether `cells` would be a complete row of this table."""
        if not self.numeric_indices:
            return len(cells) == len(self.names)
        if len(cells) <= max(self.role_indices.values()):
            return False
        values = [cells[index] for index in self.numeric_indices if cells[index].strip()]
        return bool(values) and all(map(is_number, values))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def find_header(request: TableRequest, candidates: Sequence[CandidateRow]) -> Header:
    """Choose the layout and the header row. Without a header, each column's name is its index."""
    schema = request.schema
    candidates = [row for row in candidates if any(row.cells)]
    if not candidates:
        raise InputError(f"{request.source_name} is empty.")
    if request.has_header is False and not schema.is_positional:
        raise InputError(
            "With header=False (--no-header), select the columns by index from 0, as in "
            f"{schema.required[0]}=0 (--{schema.required[0]} 0)."
        )
    if schema.is_positional:
        first_row = _find_first_table_row(request, candidates)
    else:
        first_row = _find_row_with_names(schema, candidates)
    rows = [row for row in candidates if row.layout == first_row.layout and not row.is_comment]
    rows_above = [row for row in rows if row.row_index < first_row.row_index]
    rows_below = [row.cells for row in rows if row.row_index > first_row.row_index]

    has_header = _has_header(request, first_row, rows_below)
    names = first_row.cells
    if not has_header:
        names = _create_index_names(max(map(len, [names, *rows_below])))
    elif not schema.is_positional and _has_row_names(request, first_row, rows_below):
        names = ["", *names]
    role_indices = schema.locate_columns(request.source_name, names)
    header = Header(
        names=_name_blank_columns(names, rows_below),
        layout=first_row.layout,
        body_start=first_row.row_index + 1 if has_header else first_row.row_index,
        role_indices=role_indices,
        numeric_indices=_list_numeric_indices(request, role_indices),
        max_cell_count=max(map(len, [names, *rows_below])),
    )
    header.skipped_rows["they are above the header"] = [
        row.row_index + 1
        for row in rows_above
        if header.is_data_row(row.cells)
        and all(row.cells[index] for index in role_indices.values())
    ]
    return header


def _list_numeric_indices(request: TableRequest, role_indices: dict[str, int]) -> list[int]:
    return [index for role, index in role_indices.items() if role in request.numeric_roles]


def _create_index_names(column_count: int) -> list[str]:
    return list(map(str, range(column_count)))


def _name_blank_columns(names: list[str], rows_below: TextRows) -> list[str]:
    """Name the unnamed columns that hold data, so that they are reported if they are unused.

    An unnamed first column is a row index, which needs no notice.
    """
    filled_indices = {
        index for cells in rows_below for index, cell in enumerate(cells) if index and cell.strip()
    }
    return [
        f"unnamed (index {index})" if index in filled_indices and not name.strip() else name
        for index, name in enumerate(names)
    ]


def _find_row_with_names(schema: ColumnSchema, candidates: Sequence[CandidateRow]) -> CandidateRow:
    """The first row with the required names, or else the closest match, for the error message.

    Prose can contain the names too, so a row that is split at whitespace has lower priority. So
    does a comment, which is how `numpy.savetxt` writes a header.
    """
    for row in candidates:
        if row.layout != WHITESPACE and not row.is_comment and _has_required_names(schema, row):
            return _find_commented_header(schema, row, candidates) or row

    def rank_row(row: CandidateRow) -> tuple[bool, bool, int, bool]:
        is_complete = _has_required_names(schema, row)
        return (
            is_complete,
            is_complete and not row.is_comment,
            schema.count_matched_roles(row.cells),
            row.layout != WHITESPACE and len(row.cells) > 1,
        )

    return max(candidates, key=rank_row)


def _has_required_names(schema: ColumnSchema, row: CandidateRow) -> bool:
    return not schema.find_missing_roles(row.cells)


def _find_commented_header(
    schema: ColumnSchema, row: CandidateRow, candidates: Iterable[CandidateRow]
) -> CandidateRow | None:
    """The comment directly above `row`, if it has the required names and `row` only numbers."""
    if not all(map(is_number, row.cells)):
        return None
    for candidate in candidates:
        is_above = candidate.row_index == row.row_index - 1 and candidate.layout == row.layout
        if is_above and candidate.is_comment and _has_required_names(schema, candidate):
            return candidate
    return None


def _find_first_table_row(
    request: TableRequest, candidates: Sequence[CandidateRow]
) -> CandidateRow:
    """The first row that is not a title, for a schema that selects columns by index."""
    full_row = _find_first_full_row(request, candidates)
    numeric_indices = [
        index
        for role, indices in request.schema.find_candidates(full_row.cells).items()
        if role in request.numeric_roles
        for index in indices
    ]
    # Rows of data above the first full one may omit their last, optional cells.
    for row in candidates[: candidates.index(full_row)]:
        if row.layout == full_row.layout and not row.is_comment and len(row.cells) > 1:
            padded_cells = row.cells + [""] * (len(full_row.cells) - len(row.cells))
            if any(is_number(padded_cells[index]) for index in numeric_indices):
                return row._replace(cells=padded_cells)
    return full_row


def _find_first_full_row(request: TableRequest, candidates: Sequence[CandidateRow]) -> CandidateRow:
    """The first row with a cell at every selected index, in its most plausible layout."""
    schema = request.schema

    def rank_row(row: CandidateRow) -> tuple[bool, ...]:
        matched_roles = [
            role for role, indices in schema.find_candidates(row.cells).items() if indices
        ]
        return (
            not row.is_comment,
            _has_required_names(schema, row),
            sum(bool(cell.strip()) for cell in row.cells) > 1,
            any(role in request.numeric_roles for role in matched_roles),
            row.layout != WHITESPACE,
        )

    best_rank = max(map(rank_row, candidates))
    best_rows = [row for row in candidates if rank_row(row) == best_rank]
    first_row_layouts = [row for row in best_rows if row.row_index == best_rows[0].row_index]
    # If another delimiter fits too, the commas are decimal marks.
    return min(first_row_layouts, key=lambda row: row.layout == ",")


def _has_header(request: TableRequest, first_row: CandidateRow, rows_below: TextRows) -> bool:
    if request.has_header is not None:
        return request.has_header
    return not request.schema.is_positional or _infer_has_header(request, first_row, rows_below)


def _infer_has_header(request: TableRequest, first_row: CandidateRow, rows_below: TextRows) -> bool:
    """Numbers in the numeric columns make `first_row` data, and names make it the header."""
    schema = request.schema
    cells = [cell.strip() for cell in first_row.cells]
    if schema.find_missing_roles(cells):
        return True  # `locate_columns` then raises an error that shows these cells.
    index_matches = schema.find_candidates(_create_index_names(len(cells)))
    is_selected_by_name = any(
        isinstance(column, str) and not index_matches[role]
        for role, column in schema.selected_columns.items()
    )
    if is_selected_by_name:  # such as "2024", which is not an index of this table
        return True

    role_indices = {
        role: (index_matches[role] or name_matches)[0]
        for role, name_matches in schema.find_candidates(cells).items()
        if name_matches
    }
    # By default pandas writes the header 0, 1, 2, ..., after a blank for its index column.
    names = cells if cells[0] else cells[1:]
    is_pandas_default = names == _create_index_names(len(names))
    if is_pandas_default and role_indices.get("probability", 0) > _MAX_AMBIGUOUS_PROBABILITY_INDEX:
        return True

    values = [
        cells[index] for index in _list_numeric_indices(request, role_indices) if cells[index]
    ]
    if values and all(map(is_number, values)) and not is_pandas_default:
        return False
    # A row of data may have NA for its numbers, but its labels are numbers or recur below.
    cells_below = {cell.strip() for row in rows_below for cell in row} - {""}
    used_cells = [cells[index] for index in role_indices.values()]
    if values and not any(is_number(cell) or cell in cells_below for cell in used_cells):
        return True
    raise InputError(
        f"{request.source_name}, row {first_row.row_index + 1}: "
        f"{', '.join(map(repr, cells[:MAX_SHOWN_NAMES]))} could be a header or data. Pass "
        "header=True (--header) or header=False (--no-header)."
    )


def _has_row_names(request: TableRequest, header_row: CandidateRow, rows_below: TextRows) -> bool:
    """Whether each row starts with a name that the header omits, as R's `write.table` writes it.

    An unquoted decimal comma also makes each row one cell too long, and must remain an error.
    """
    cell_count = len(header_row.cells) + 1
    if not rows_below or any(len(cells) != cell_count for cells in rows_below):
        return False
    row_names = [cells[0] for cells in rows_below]
    has_trailing_delimiter = not any(cells[-1] for cells in rows_below)
    if len(set(row_names)) < len(row_names) or has_trailing_delimiter:
        return False
    role_indices = request.schema.locate_columns(request.source_name, header_row.cells)
    numeric_indices = _list_numeric_indices(request, role_indices)

    def count_numbers(shift: int) -> int:
        return sum(
            is_number(cells[index + shift]) for cells in rows_below for index in numeric_indices
        )

    if count_numbers(shift=1) > count_numbers(shift=0):
        return True
    may_have_decimal_comma = header_row.layout == "," and any(
        _is_split_at_decimal_comma(rows_below, index) for index in numeric_indices
    )
    if header_row.is_quoted:  # R quotes the header and the row names by default.
        return all(map(str.isdecimal, row_names)) or not may_have_decimal_comma
    is_counter = row_names == [str(index + 1) for index in range(len(row_names))]
    return is_counter and not may_have_decimal_comma


def _is_split_at_decimal_comma(rows: TextRows, column_index: int) -> bool:
    """Whether the column and the next could be the two parts of a number in every row."""
    return all(
        _DECIMAL_COMMA_NUMBER.fullmatch(",".join(cells[column_index : column_index + 2]))
        for cells in rows
    )
