"""Check the labels of a transition table against the rows that use them."""

import numpy as np
import polars as pl

from tabrl.errors import InputError
from tabrl.formats.tables.label_encoding import NO_LABEL
from tabrl.formats.tables.lookalike_labels import merge_labels
from tabrl.formats.tables.number_parsing import cast_to_text
from tabrl.formats.tables.number_spellings import find_equal_numbers
from tabrl.formats.tables.table import InputTable
from tabrl.model.builders.misspellings import Declarations, find_misspelled_state
from tabrl.model.labels import Labels
from tabrl.model.validation import PROBABILITY_SUM_TOLERANCE
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray

_NO_GROUP = -1


def merge_equal_numbers(
    table: InputTable,
    labels: Labels,
    codes: list[IndexArray],
    partner_codes: IndexArray,
    probability: FloatArray,
) -> tuple[Labels, list[IndexArray]]:
    """Merge states, or actions, such as 0.5 and 0.50, unless their rows show that they differ.

    `codes[0]` and `partner_codes` are the two halves of each row's state-action pair. Spellings
    differ if a merged pair's probabilities would sum to more than 1, if one is quoted, or if one
    declares a terminal state.
    """
    groups = find_equal_numbers(labels)
    if not groups:
        return labels, codes
    label_groups = np.full(len(labels) + 1, _NO_GROUP)  # Clipping maps NO_LABEL to the last entry.
    for group_index, group in enumerate(groups):
        label_groups[group] = group_index
    rows = pl.DataFrame(
        {
            "group": label_groups.take(codes[0], mode="clip"),
            "partner": partner_codes,
            "probability": probability,
            "is_quoted": cast_to_text(table.frame[labels.kind]).str.contains(r'^\s*"'),
        }
    )
    merged_probability_sum = pl.col("probability").sum().over("group", "partner")
    is_distinct = (
        (merged_probability_sum > 1 + PROBABILITY_SUM_TOLERANCE)
        | pl.col("is_quoted")
        | (pl.col("partner") == NO_LABEL)
    )
    distinct_groups = set(rows.filter(is_distinct)["group"].unique())
    equal_groups = [group for index, group in enumerate(groups) if index not in distinct_groups]
    for group in equal_groups:
        _raise_for_possible_section_number(table.name, labels, group)
    return merge_labels(labels, codes, equal_groups)


def validate_next_states(
    table: InputTable,
    states: Labels,
    state: IndexArray,
    next_state: IndexArray,
    terminated: BoolArray | None,
    declarations: Declarations,
) -> None:
    """Raise InputError for a next state that has no rows and resembles another state."""
    is_defined = declarations.find_states(states)
    is_defined[state] = True
    if is_defined.all():
        return
    is_continuing = next_state != NO_LABEL
    if terminated is not None:
        is_continuing &= ~terminated
    match = find_misspelled_state(states, is_defined, next_state[is_continuing])
    if match is None:
        return
    misspelled_state, intended_state = match
    row_index = int(np.argmax(is_continuing & (next_state == misspelled_state)))
    raise InputError(
        f"{table.describe_row(row_index)}: the state {states[misspelled_state]!r} has no rows. Is "
        f"it meant to be {states[intended_state]!r}? If it is a terminal state, add a row with "
        "only its name and a reward of 0, or name it with terminals=[...] (--terminal)."
    )


def _raise_for_possible_section_number(source_name: str, labels: Labels, group: list[int]) -> None:
    """1.10 may be the tenth item of section 1, and not the number 1.1."""
    shortest_label = labels[group[0]]
    section_number = f"{shortest_label}0"
    if section_number.endswith(".10") and labels.find(section_number) in group[1:]:
        raise InputError(
            f"{source_name} has both the {labels.kind} {shortest_label!r} and {section_number!r}. "
            f'If they are one number, spell it in one way. If not, write "{section_number}" with '
            "quotes as part of each cell's text."
        )
