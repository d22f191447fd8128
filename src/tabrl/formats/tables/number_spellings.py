"""Merge the spellings of one number, or one tuple of numbers, in a table's label columns."""

import re
from collections.abc import Container

import numpy as np
import polars as pl

from tabrl.model.label_keys import (
    NUMBER_PATTERN,
    NUMPY_SCALAR_PATTERN,
    TUPLE_TOKEN_PATTERN,
    LabelKey,
    are_keys_close,
    compute_key,
    has_dotted_indices,
)
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import IndexArray, IntArray

# Only labels that end like 1.9 or 1.10 can show that a column holds section numbers.
SECTION_ROLLOVER_PATTERN = r"\.(?:9|10)$"

_TUPLE_PATTERN = r"^[(\[].*[)\]]$"
# Unless some label matches this, no number or tuple has two spellings.
_VARIANT_PATTERN = r"\d\.|\.\d|-0|\d[eE]|,[^ ]|\s[\s,)]|\(\s|np\."
# The section number 1.10 and the hexadecimal 1e2 are not 1.1 and 100.
_POSSIBLE_IDENTIFIER = re.compile(r"\d+\.\d*[1-9]0+|\d[eE]\d+")


def unify_spellings(texts: pl.Series, text_codes: IntArray, columns: list[IndexArray]) -> pl.Series:
    """`texts`, with each spelling of a number replaced by its shortest one.

    `text_codes` has the code by which `columns` refer to each text. Spellings that could be
    different identifiers stay distinct if the first column has both, or if a column counts from
    1.9 to 1.10.
    """
    groups = find_numeric_groups(texts)
    if not groups or _has_section_numbers(texts, text_codes, columns):
        return texts
    first_column_texts = set(texts.filter(np.isin(text_codes, columns[0])))
    replacements = {}
    for group in groups:
        for spellings in _partition_group(group, first_column_texts):
            shortest = min(spellings, key=lambda spelling: (len(spelling), spelling))
            replacements.update(dict.fromkeys(spellings, shortest))
    return texts.replace(replacements)


def find_numeric_groups(texts: pl.Series) -> list[list[str]]:
    """Each group of distinct texts that are equal once their numbers are rounded to float32."""
    text = pl.col("text")
    frame = texts.to_frame("text").filter(
        text.str.contains(f"^(?:{NUMBER_PATTERN})$") | text.str.contains(_TUPLE_PATTERN)
    )
    if not frame["text"].str.contains(_VARIANT_PATTERN).any():
        return []
    has_tuples = frame["text"].str.contains(_TUPLE_PATTERN).any()
    key = _round_tuple_numbers(text) if has_tuples else _round_number(text)
    frame = frame.unique(maintain_order=True).with_columns(key=key)
    duplicates = frame.filter(pl.col("key").is_duplicated())
    return duplicates.group_by("key", maintain_order=True).agg("text")["text"].to_list()


def find_equal_numbers(labels: Labels) -> list[list[int]]:
    """The indices of each group of distinct labels that could be one number, shortest first."""
    if not len(labels) or not isinstance(labels[0], str):
        return []
    groups = find_numeric_groups(pl.Series(labels.texts, dtype=pl.String))
    if not groups or has_dotted_indices(labels):
        return []
    equal_groups = []
    for group in groups:
        shortest_key = compute_key(min(group, key=len))
        texts = [text for text in group if are_keys_close(compute_key(text), shortest_key)]
        if len(texts) > 1:
            equal_groups.append([labels.index(text) for text in sorted(texts, key=len)])
    return equal_groups


def is_possible_identifier(text: str) -> bool:
    return _POSSIBLE_IDENTIFIER.fullmatch(text) is not None


def _has_section_numbers(texts: pl.Series, text_codes: IntArray, columns: list[IndexArray]) -> bool:
    """Whether one of `columns` counts from 1.9 to 1.10."""
    is_rollover = texts.str.contains(SECTION_ROLLOVER_PATTERN).to_numpy()
    return bool(is_rollover.any()) and any(
        has_dotted_indices(texts.filter(is_rollover & np.isin(text_codes, column)))
        for column in columns
    )


def _round_number(text: pl.Expr) -> pl.Expr:
    """The number as a float32, with 0 for -0, or null if `text` is not a number."""
    number = text.cast(pl.Float64, strict=False).cast(pl.Float32)
    return pl.when(number == 0).then(number.abs()).otherwise(number)


def _round_tuple_numbers(text: pl.Expr) -> pl.Expr:
    """The tokens of `text`, joined by spaces, with each number rounded."""
    tokens = text.str.replace_all(NUMPY_SCALAR_PATTERN, "${1}").str.extract_all(TUPLE_TOKEN_PATTERN)
    rounded_token = _round_number(pl.element()).cast(pl.String).fill_null(pl.element())
    return tokens.list.eval(rounded_token).list.join(" ")


def _partition_group(texts: list[str], first_column_texts: Container[str]) -> list[list[str]]:
    """Split a group from `find_numeric_groups` into lists of spellings of one label.

    A label is *defined* if it occurs in the first column, as a state that has rows does.
    """
    spellings_by_key: dict[LabelKey, list[str]] = {}
    for text in texts:
        spellings_by_key.setdefault(compute_key(text), []).append(text)
    defined: dict[LabelKey, list[str]] = {}
    undefined: dict[LabelKey, list[str]] = {}
    for key, spellings in spellings_by_key.items():
        defined_spellings = [text for text in spellings if text in first_column_texts]
        if not defined_spellings:
            undefined[key] = spellings
        elif len(defined_spellings) == 1 or not any(map(is_possible_identifier, defined_spellings)):
            defined[key] = spellings
    # Rounding explains a difference only between columns, and only with a single candidate.
    if len(defined) == 1:
        [(defined_key, spellings)] = defined.items()
        for key in [key for key in undefined if are_keys_close(key, defined_key)]:
            spellings += undefined.pop(key)
    return [*defined.values(), *undefined.values()]
