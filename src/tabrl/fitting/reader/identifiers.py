"""Read the columns of labels: subjects, blocks, stimuli and choices."""

from dataclasses import replace

import numpy as np
import polars as pl

from tabrl.fitting.reader.columns import EncodedColumn
from tabrl.fitting.reader.grouping import encode_groups
from tabrl.formats.tables.column_lists import list_roles
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.column_values import guess_numbers
from tabrl.formats.tables.label_encoding import NO_LABEL
from tabrl.formats.tables.table import InputTable
from tabrl.model.builders.misspellings import find_misspelled_state
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import BoolArray, IntArray

BLANK_INDEX = -1

_MIN_COMMON_LABEL_COUNT = 5  # A label that occurs once may be a misspelling of one this frequent.
_SUMMARY_RELATIVE_TOLERANCE = 0.01  # A sum or mean in a footer may be rounded.


def read_labels(
    table: InputTable,
    *,
    kind: str,
    role: str,
    lookalikes: str | None,
    is_required: BoolArray | bool,
) -> tuple[Labels, IntArray]:
    """A column's labels, and each row's index among them or BLANK_INDEX."""
    labels, (codes,) = table.read_labels(kind, role, lookalikes=lookalikes)
    is_blank = codes == NO_LABEL
    table.raise_for_invalid_rows(is_blank & is_required, role, "{} is blank")
    indices = np.where(is_blank, BLANK_INDEX, codes.astype(np.int64))
    if lookalikes != "keep":
        _validate_spelling(table, role, labels, indices)
    return labels, indices


def _validate_spelling(table: InputTable, role: str, labels: Labels, indices: IntArray) -> None:
    counts = np.bincount(indices[indices != BLANK_INDEX], minlength=len(labels))
    is_common = counts >= _MIN_COMMON_LABEL_COUNT
    if match := find_misspelled_state(labels, is_common, np.flatnonzero(counts == 1)):
        misspelled, intended = match
        table.raise_for_invalid_rows(
            indices == misspelled,
            role,
            f"{{}} occurs once and resembles {labels[intended]!r}. Correct it, or set "
            f"{format_option('lookalikes')} to 'keep'",
        )


def encode_option_columns(
    table: InputTable, option: str, *, lookalikes: str | None, is_required: BoolArray | bool
) -> list[EncodedColumn]:
    """The columns that `option` selects, with codes in the sort order of their labels."""
    columns = []
    for role in list_roles(table, option):
        labels, indices = read_labels(
            table, kind=option, role=role, lookalikes=lookalikes, is_required=is_required
        )
        # BLANK_INDEX selects the final None.
        texts = pl.Series(table.column_names[role], [*labels.texts, None], pl.String)
        column = EncodedColumn.from_series(texts).select_rows(indices)
        # Labels that the encoding merges, such as "A" and "a", must stay distinct.
        columns.append(replace(column, codes=encode_groups(column.codes, indices)))
    return columns


def encode_option_groups(
    table: InputTable,
    option: str,
    *,
    lookalikes: str | None = "keep",
    is_required: BoolArray | bool = False,
) -> IntArray:
    """A code for each combination of values in the columns that `option` selects, if any."""
    columns = encode_option_columns(table, option, lookalikes=lookalikes, is_required=is_required)
    return encode_groups(np.zeros(len(table.frame)), *(column.codes for column in columns))


def read_subjects(
    table: InputTable, is_missed: BoolArray, lookalikes: str | None
) -> tuple[Labels, IntArray]:
    """The subjects' labels, and each row's index among them.

    With several subject columns, a label is their values joined by slashes.
    """
    columns = [
        read_labels(table, kind="subject", role=role, lookalikes=lookalikes, is_required=True)
        for role in list_roles(table, "subject")
    ]
    if not columns:
        return Labels("subject", ["all"]), np.zeros(len(table.frame), np.int64)
    subjects = encode_groups(*(indices for _, indices in columns))
    _validate_footer(table, subjects, is_missed)
    if len(columns) == 1:
        labels, _ = columns[0]
        return labels, subjects
    _, first_rows = np.unique(subjects, return_index=True)
    names = [
        "/".join(str(labels[indices[row]]) for labels, indices in columns) for row in first_rows
    ]
    return Labels("subject", names), subjects


def _validate_footer(table: InputTable, subjects: IntArray, is_missed: BoolArray) -> None:
    """Raise if the last subject is one row with no choice, or with the rewards' sum or mean."""
    is_last_subject = subjects == subjects[-1]
    if np.count_nonzero(is_last_subject) > 1:
        return
    if is_missed[-1] or _is_last_reward_summary(table):
        table.raise_for_invalid_rows(
            is_last_subject, "subject", "{} marks a summary, not a subject. Remove it"
        )


def _is_last_reward_summary(table: InputTable) -> bool:
    rewards = guess_numbers(table.frame["reward"])
    other_rewards = rewards[:-1][np.isfinite(rewards[:-1])]
    if np.count_nonzero(other_rewards) < 2:  # The sum would equal an ordinary reward.
        return False
    summaries = [other_rewards.sum(), other_rewards.mean()]
    return bool(np.isclose(rewards[-1], summaries, rtol=_SUMMARY_RELATIVE_TOLERANCE, atol=0).any())
