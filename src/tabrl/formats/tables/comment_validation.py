"""Detect a # in delimited text that could be either a comment or part of a label."""

import re

import polars as pl

from tabrl.errors import InputError
from tabrl.formats.tables.delimited_body import DelimitedBody
from tabrl.formats.tables.quote_repair import Buffer, compute_line_number


def validate_comments(
    source_name: str, data: Buffer, body: DelimitedBody, rows: pl.DataFrame, comment_cells: set[str]
) -> None:
    """Raise InputError where the rest of the table contradicts how a # was interpreted.

    `data` is the text before repair, `rows` is the result of `body.read_rows`, and `comment_cells`
    has the first cells of the lines that were removed as comments.
    """
    first_role = body.find_label_role(column_index=0)
    other_roles = [role for role in body.label_indices if role != first_role]
    other_labels = _collect_labels(rows, other_roles)
    if conflicts := comment_cells & other_labels:
        raise InputError(
            f"{source_name}: a line that starts with {min(conflicts)!r} would be a comment, but "
            "the table has that label too. Put the label in double quotes, or change the comment."
        )
    _validate_trailing_comments(source_name, body, rows)
    _validate_unspaced_comments(source_name, data, body, first_role, other_labels)


def _validate_trailing_comments(source_name: str, body: DelimitedBody, rows: pl.DataFrame) -> None:
    """A comment at the end of a row would become part of the label in the last column."""
    last_role = body.find_label_role(column_index=body.column_count - 1)
    if last_role is None:
        return
    cells_with_hash = sorted(cell for cell in _collect_labels(rows, [last_role]) if " # " in cell)
    if not cells_with_hash:
        return
    labels = _collect_labels(rows, list(body.label_indices))
    for cell in cells_with_hash:
        label = cell.partition(" # ")[0].strip()
        if label in labels:
            raise InputError(
                f"{source_name}: {cell!r} looks like the label {label!r} and a comment. Put a "
                "comment on a line of its own."
            )


def _validate_unspaced_comments(
    source_name: str,
    data: Buffer,
    body: DelimitedBody,
    first_role: str | None,
    other_labels: set[str],
) -> None:
    """A row that is commented out with no space, as in #2,a,b, was read as data."""
    delimiter = re.escape(body.delimiter.encode())
    unspaced_first_cell = re.compile(rb"\n(#[^\s%s][^\n%s]*)" % (delimiter, delimiter))
    if not unspaced_first_cell.search(data):
        return
    first_cells = _collect_labels(body.scan_text_columns([0]).collect(), ["0"])
    ambiguous_cells = _find_ambiguous_cells(first_cells, first_role, other_labels)
    if not ambiguous_cells:
        return
    for match in unspaced_first_cell.finditer(data):
        cell = match[1].decode(errors="replace").strip()
        if cell in ambiguous_cells:
            raise InputError(
                f"{source_name}, line {compute_line_number(data, match.end())}: {cell!r} could "
                "start a comment or be a label. Start a comment with '# ', and put a label in "
                "double quotes."
            )


def _find_ambiguous_cells(
    first_cells: set[str], first_role: str | None, other_labels: set[str]
) -> set[str]:
    """The cells of the first column that start with # and are not evidently labels.

    A cell is evidently a label if another column has it. Otherwise it is ambiguous if it is a known
    label after the #, or if it differs in form from the cells that have no #.
    """
    plain_cells = {cell for cell in first_cells if not cell.startswith("#")}
    is_counter = first_role != "state" and all(map(str.isdecimal, plain_cells))
    is_hash_unexpected = bool(plain_cells) and (first_role is None or is_counter)
    known_labels = plain_cells | other_labels
    return {
        cell
        for cell in first_cells - known_labels
        if is_hash_unexpected
        or cell[1:] in known_labels
        or (bool(plain_cells) and not cell[1:].isdecimal())
    }


def _collect_labels(rows: pl.DataFrame, column_names: list[str]) -> set[str]:
    """The distinct non-blank cells of some columns, as stripped text."""
    labels: set[str] = set()
    for name in column_names:
        labels.update(rows[name].drop_nulls().unique().cast(pl.String).str.strip_chars(" \t\r"))
    return labels - {""}
