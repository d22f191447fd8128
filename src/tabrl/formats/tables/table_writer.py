"""Write a data frame in the format that the suffix of a path specifies."""

from pathlib import Path

import polars as pl

from tabrl.errors import InputError
from tabrl.formats.atomic_write import open_atomic
from tabrl.formats.tables.label_encoding import ESCAPED_PREFIX_PATTERN
from tabrl.formats.types import TABLE_OUTPUT_SUFFIXES
from tabrl.utils.fork_guard import raise_if_polars_was_forked

_MAX_SHEET_ROWS = 2**20 - 1  # Excel's limit, less the header
# By suffix, the labels that get a leading apostrophe. Only delimited text needs one before a
# formula, but the reader removes one from every container, so an existing one is always doubled.
_ESCAPED_LABEL_PATTERNS = {
    ".csv": f"^{ESCAPED_PREFIX_PATTERN}",
    ".tsv": f"^{ESCAPED_PREFIX_PATTERN}",
    ".parquet": f"^'{ESCAPED_PREFIX_PATTERN}",
    ".xlsx": rf"^('{ESCAPED_PREFIX_PATTERN}|#\s|#$)",
}
_NEGATIVE_NUMBER_PATTERN = r"^-\d+(\.\d+)?$"


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write `frame` atomically, so that `open_table` reads the same labels."""
    raise_if_polars_was_forked()
    suffix = path.suffix.lower()
    if suffix not in TABLE_OUTPUT_SUFFIXES:
        raise InputError(
            f"Cannot write a table to {path}. The suffix must be one of "
            f"{', '.join(TABLE_OUTPUT_SUFFIXES)}."
        )
    if suffix == ".xlsx" and len(frame) > _MAX_SHEET_ROWS:
        raise InputError(
            f"A sheet holds at most {_MAX_SHEET_ROWS:,} rows; got {len(frame):,}. Use .parquet or "
            ".csv."
        )
    frame = _escape_labels(frame, _ESCAPED_LABEL_PATTERNS[suffix])
    with open_atomic(path) as file:
        if suffix == ".parquet":
            frame.write_parquet(file)
        elif suffix == ".xlsx":
            from tabrl.formats.tables.workbook_writer import create_workbook

            file.write(create_workbook(frame))
        else:
            frame.write_csv(
                file,
                separator="," if suffix == ".csv" else "\t",
                quote_style="non_numeric" if _has_comment_prefix(frame) else "necessary",
            )


def _escape_labels(frame: pl.DataFrame, pattern: str) -> pl.DataFrame:
    label = pl.selectors.string()
    needs_escape = label.str.contains(pattern) & ~label.str.contains(_NEGATIVE_NUMBER_PATTERN)
    return frame.with_columns(pl.when(needs_escape).then("'" + label).otherwise(label).name.keep())


def _has_comment_prefix(frame: pl.DataFrame) -> bool:
    """Whether a line would start with #, which only quotes distinguish from a comment."""
    if not frame.width:
        return False
    first_column = frame.to_series(0)
    return first_column.dtype == pl.String and bool(first_column.str.starts_with("#").any())
