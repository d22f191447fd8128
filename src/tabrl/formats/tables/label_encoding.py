"""Dictionary-encode columns of labels.

A cell's *code* is the index of its label. Integer labels are sorted, and other labels are in order
of first appearance.
"""

from typing import Any

import numpy as np
import polars as pl

from tabrl.formats.tables.number_parsing import cast_to_text
from tabrl.formats.tables.number_spellings import unify_spellings
from tabrl.runtime.arrays import MAX_EXACT_INTEGER, FloatArray, IndexArray
from tabrl.runtime.jit import kernel

NO_LABEL = 2**32 - 1  # the code of a blank cell
# Text with this prefix would be a formula or a comment, so the writer prepends an apostrophe.
ESCAPED_PREFIX_PATTERN = r"'*(?:[=+\-@\t\r]|#\s|#$)"

# Integers index a lookup table directly if it needs at most this many slots per cell, and in total.
_MAX_LOOKUP_SLOTS_PER_CELL = 4
_MAX_LOOKUP_SLOTS = 2**31


def encode_labels(columns: list[pl.Series], as_text: bool) -> tuple[list[Any], list[IndexArray]]:
    """The distinct labels of all `columns`, and the codes of each column.

    With `as_text`, integer labels are returned as strings. Spellings of one number, such as 1 and
    1.0, are one label; see `unify_spellings`.
    """
    if any(column.dtype.is_numeric() for column in columns):  # Among numbers, True is 1.
        columns = [
            column.cast(pl.UInt8) if column.dtype == pl.Boolean else column for column in columns
        ]
    if not all(map(_has_only_integers, columns)):
        return _encode_texts(columns)
    labels, codes = _encode_integers(columns)
    return (list(map(str, labels)) if as_text else labels), codes


def _has_only_integers(column: pl.Series) -> bool:
    if column.dtype.is_float():
        return bool(((column % 1 == 0) & (column.abs() < MAX_EXACT_INTEGER)).all())
    return column.dtype.is_integer()


def _encode_integers(columns: list[pl.Series]) -> tuple[list[int], list[IndexArray]]:
    minimum: Any = min(column.min() or 0 for column in columns)
    maximum: Any = max(column.max() or 0 for column in columns)
    cell_count = sum(map(len, columns))
    if minimum < 0 or maximum > min(_MAX_LOOKUP_SLOTS_PER_CELL * cell_count, _MAX_LOOKUP_SLOTS):
        return _encode_sparse_integers(columns)
    codes = [_convert_to_codes(column) for column in columns]
    slot_count = int(maximum) + 1
    labels = np.flatnonzero(_find_first_occurrences(codes, slot_count) < np.inf)
    if len(labels) < slot_count:  # Otherwise each integer is already its own code.
        code_map = np.zeros(slot_count, np.uint32)
        code_map[labels] = np.arange(len(labels))
        for column_codes in codes:
            _remap_codes(column_codes, code_map)
    return labels.tolist(), codes


def _encode_sparse_integers(columns: list[pl.Series]) -> tuple[list[int], list[IndexArray]]:
    integer_columns = [column.cast(pl.Int128).alias("") for column in columns]
    labels = pl.concat(integer_columns).unique().drop_nulls().sort()
    codes = [
        _convert_to_codes(column.replace_strict(labels, np.arange(len(labels)), default=None))
        for column in integer_columns
    ]
    return labels.to_list(), codes


def _encode_texts(columns: list[pl.Series]) -> tuple[list[Any], list[IndexArray]]:
    """Start from the categorical codes of Polars, so that each spelling is normalized only once."""
    columns = _cast_to_shared_categories(columns)
    codes = [_convert_to_codes(column.to_physical()) for column in columns]
    max_code: Any = max(column.to_physical().max() or 0 for column in columns)
    first_occurrences = _find_first_occurrences(codes, max_code + 1)
    spelling_codes = np.argsort(first_occurrences)[: np.count_nonzero(first_occurrences < np.inf)]
    all_cells = pl.concat([column.alias("") for column in columns])
    spellings = all_cells.gather(first_occurrences[spelling_codes].astype(np.int64))

    texts = spellings.cast(pl.String).str.normalize("NFC").str.strip_chars()
    texts = texts.str.replace(f"^'({ESCAPED_PREFIX_PATTERN})", "${1}")
    texts = unify_spellings(texts, spelling_codes, codes)
    # Quotes that remain in a cell mark it as text, so they are removed after the numbers merge.
    texts = texts.str.replace(r'^"(.*)"$', "${1}")

    labels = _sort_if_integers(texts.filter(texts != "").unique(maintain_order=True))
    code_map = np.zeros(len(first_occurrences), np.uint32)
    label_indices = texts.cast(pl.Enum(labels), strict=False).to_physical()
    code_map[spelling_codes] = _convert_to_codes(label_indices)
    for column_codes in codes:
        _remap_codes(column_codes, code_map)
    return labels.to_list(), codes


def _cast_to_shared_categories(columns: list[pl.Series]) -> list[pl.Series]:
    dtype = columns[0].dtype
    if isinstance(dtype, pl.Categorical) and all(column.dtype == dtype for column in columns):
        return columns
    texts = pl.DataFrame(
        {str(index): _format_labels(column) for index, column in enumerate(columns)}
    )
    return texts.lazy().cast(pl.Categorical(pl.Categories.random())).collect().get_columns()


def _format_labels(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():  # A blank in a column of integers turns 3 into 3.0.
        return column.cast(pl.String).str.strip_suffix(".0")
    return cast_to_text(column)


def _sort_if_integers(labels: pl.Series) -> pl.Series:
    integers = labels.cast(pl.Int64, strict=False)
    return integers.sort().cast(pl.String) if integers.cast(pl.String).equals(labels) else labels


def _convert_to_codes(column: pl.Series) -> IndexArray:
    return column.cast(pl.UInt32).fill_null(NO_LABEL).to_numpy(writable=True)


def _find_first_occurrences(codes: list[IndexArray], code_count: int) -> FloatArray:
    """By code, its first index in the concatenated columns, or infinity if it does not occur."""
    first_occurrences = np.full(code_count, np.inf)
    offset = 0
    for column_codes in codes:
        _update_first_occurrences(column_codes, offset, first_occurrences)
        offset += len(column_codes)
    return first_occurrences


@kernel
def _update_first_occurrences(
    codes: IndexArray, offset: int, first_occurrences: FloatArray
) -> None:
    for row, code in enumerate(codes):
        if code != NO_LABEL:
            first_occurrences[code] = min(first_occurrences[code], offset + row)


@kernel
def _remap_codes(codes: IndexArray, code_map: IndexArray) -> None:
    for row, code in enumerate(codes):
        if code != NO_LABEL:
            codes[row] = code_map[code]
