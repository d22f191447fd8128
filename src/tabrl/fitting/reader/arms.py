"""Determine which values of the choice column are arms, and which mark a missed trial."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from tabrl.errors import InputError
from tabrl.fitting.dataset import MISSED_TRIAL
from tabrl.fitting.reader.row_filter import match_values
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.column_values import NULL_TEXTS, guess_numbers, normalize_texts
from tabrl.formats.tables.table import InputTable
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import BoolArray, IntArray
from tabrl.utils.validation import validate_int

# The validated `arms` option: their number, their labels, or None to infer them.
ArmsOption = int | list[Hashable] | None

MIN_ARMS = 2
MAX_ARMS = 1000

_AMBIGUOUS_MARKERS = ["none", "-", "."]  # Each is also a plausible name for an arm.
_BLANK_MARKERS = [*NULL_TEXTS, *_AMBIGUOUS_MARKERS]
_DEFAULT_MARKERS = [*_BLANK_MARKERS, "miss", "missed", "timeout"]


def validate_arms(arms: object) -> ArmsOption:
    if arms is None:
        return None
    if isinstance(arms, Iterable) and not isinstance(arms, str):
        return list(Labels("arm", arms))
    return validate_int("arms", arms, minimum=MIN_ARMS, maximum=MAX_ARMS)


def find_missed_rows(
    table: InputTable, declared_markers: Sequence[object], arms: ArmsOption
) -> BoolArray:
    """The rows whose choice is a declared marker, or a default one that `arms` does not list."""
    arm_labels = arms if isinstance(arms, list) else []
    texts = normalize_texts(table.frame["choice"])
    is_declared = match_values(texts, declared_markers)
    is_default: BoolArray = texts.is_in(_DEFAULT_MARKERS).to_numpy()
    if not arm_labels:
        for marker in _AMBIGUOUS_MARKERS:
            has_marker = (texts == marker).to_numpy() & ~is_declared
            rewards = guess_numbers(table.frame["reward"].filter(has_marker))
            if len(np.unique(rewards[np.isfinite(rewards)])) > 1:
                raise create_ambiguous_choice_error(table, marker, "has rewards that vary")
    return is_declared | (is_default & ~match_values(texts, arm_labels))


def find_blank_rows(table: InputTable, declared_markers: Sequence[object]) -> BoolArray:
    """The rows whose choice is absent, without a word such as "timeout" or a declared marker."""
    texts = normalize_texts(table.frame["choice"])
    is_blank: BoolArray = texts.is_in(_BLANK_MARKERS).to_numpy()
    return is_blank & ~match_values(texts, declared_markers)


def resolve_arms(
    table: InputTable, chosen_labels: Labels, choices: IntArray, arms: ArmsOption
) -> tuple[Labels, IntArray]:
    """Every arm of the task, chosen or not, and `choices` as indices among those arms."""
    if arms is None:
        labels = chosen_labels
    elif isinstance(arms, list):
        labels = Labels("arm", arms)
        indices = [labels.find(label) for label in chosen_labels]
        if None in indices:
            unlisted_label = chosen_labels[indices.index(None)]
            raise create_ambiguous_choice_error(table, unlisted_label, f"is not in {labels!r}")
        # MISSED_TRIAL is -1, so it selects the final entry.
        choices = np.array([*indices, MISSED_TRIAL], np.int64)[choices]
    else:
        unchosen_count = arms - len(chosen_labels)
        if unchosen_count < 0:
            raise InputError(
                f"{table.name} has the choices {chosen_labels!r}, but arms is {arms}. If one "
                f"marks a missed trial, name it with {format_option('missed')}."
            )
        unchosen_labels = [f"unchosen {index + 1}" for index in range(unchosen_count)]
        labels = Labels("arm", [*chosen_labels, *unchosen_labels])
    if not MIN_ARMS <= len(labels) <= MAX_ARMS:
        raise InputError(
            f"{table.name} has {len(labels):,} different choices. There must be from {MIN_ARMS} "
            f"to {MAX_ARMS:,}; if some were never chosen, give their number with "
            f"{format_option('arms')}."
        )
    return labels, choices


def create_ambiguous_choice_error(table: InputTable, label: Hashable, evidence: str) -> InputError:
    return InputError(
        f"{table.name}: the choice {label!r} {evidence}. If it marks a missed trial, name it with "
        f"{format_option('missed')}. If it is an arm, list all the arms with "
        f"{format_option('arms')}."
    )
