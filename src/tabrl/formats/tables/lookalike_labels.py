"""Find and merge labels that are probably two spellings of one label."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import polars as pl

from tabrl.errors import InputError, create_unknown_name_error
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.label_encoding import NO_LABEL
from tabrl.formats.tables.number_spellings import (
    SECTION_ROLLOVER_PATTERN,
    find_equal_numbers,
    is_possible_identifier,
)
from tabrl.formats.types import LookalikeMode
from tabrl.model.builders.misspellings import INVISIBLE_PATTERN
from tabrl.model.label_keys import has_dotted_indices
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import IndexArray

_MODES = get_args(LookalikeMode)


def resolve_lookalikes(
    source_name: str, labels: Labels, codes: list[IndexArray], mode: str | None
) -> tuple[Labels, list[IndexArray]]:
    """Apply the `lookalikes` option to `labels` and to the `codes` of each column.

    "merge" gives each group of lookalikes its first spelling, "keep" changes nothing, and None
    raises InputError. Numbers that differ only by rounding are merged unless `mode` is "keep".
    """
    if mode is not None and mode not in _MODES:
        raise create_unknown_name_error("lookalikes", mode, _MODES)
    if mode == "keep":
        return labels, codes
    equal_number_groups = [
        group
        for group in find_equal_numbers(labels)
        if mode == "merge" or not any(is_possible_identifier(labels[index]) for index in group)
    ]
    labels, codes = merge_labels(labels, codes, equal_number_groups)
    groups = find_lookalikes(labels)
    if groups and mode is None:
        first_index, second_index = groups[0][:2]
        raise InputError(
            f"{source_name} has both the {labels.kind} {labels[first_index]!r} and "
            f"{labels[second_index]!r}. Set {format_option('lookalikes')} to 'merge' if they are "
            "one label, or to 'keep' if they are distinct."
        )
    return merge_labels(labels, codes, groups)


def find_lookalikes(labels: Labels) -> list[list[int]]:
    """The indices of each group of labels that look alike.

    They differ only in case, width, invisible characters, _ for a space, or a final . or 0.
    """
    texts = pl.Series(
        "key", [label if isinstance(label, str) else None for label in labels], pl.String
    )
    keys = texts.str.normalize("NFKC").str.replace_all(INVISIBLE_PATTERN, "").str.to_lowercase()
    if not has_dotted_indices(texts.filter(texts.str.contains(SECTION_ROLLOVER_PATTERN))):
        keys = keys.str.replace(r"^(-?\d+\.\d*?)0+$", "${1}")  # trailing zeros of a fraction
    keys = keys.str.replace(r"\.0?$", "")
    keys = keys.str.replace_all(r"[\s_]", " ")  # not removed: the board "x_o" is not "xo_"
    rows = keys.to_frame().with_row_index().drop_nulls().filter(pl.col("key").is_duplicated())
    return rows.group_by("key", maintain_order=True).agg("index")["index"].to_list()


def merge_labels(
    labels: Labels, codes: list[IndexArray], groups: Sequence[Sequence[int]]
) -> tuple[Labels, list[IndexArray]]:
    """The labels and codes after merging each group of label indices into its first."""
    if not groups:
        return labels, codes
    representatives = np.arange(len(labels))
    for group in groups:
        representatives[np.asarray(group)] = group[0]
    kept_indices, new_indices = np.unique(representatives, return_inverse=True)
    merged_labels = Labels(labels.kind, [labels[index] for index in kept_indices], distinct=True)
    # Clipping maps NO_LABEL to the appended entry.
    code_map = np.append(new_indices, NO_LABEL).astype(np.uint32)
    return merged_labels, [code_map.take(column_codes, mode="clip") for column_codes in codes]
