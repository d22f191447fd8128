"""Infer a model's labels, and the meaning of each axis, from labelled arrays."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tabrl.errors import InputError
from tabrl.model.alignment import align_axis, are_all_found, is_positional
from tabrl.model.label_keys import compute_key
from tabrl.model.labelled_input import Axis
from tabrl.model.labels import Labels

LabelKind = Literal["state", "action"]


@dataclass
class KnownLabels:
    """The labels so far: those that the user passed, or else those of the first labelled input."""

    states: Labels | None
    actions: Labels | None

    @classmethod
    def create(
        cls, states: Iterable[Hashable] | None, actions: Iterable[Hashable] | None
    ) -> "KnownLabels":
        return cls(
            None if states is None else Labels("state", states),
            None if actions is None else Labels("action", actions),
        )

    def infer(self, kind: LabelKind, axes: Sequence[Axis], count: int) -> Labels:
        """Return the known labels. If there are none, adopt those of the first axis that has any.

        The labels 0 to `count` - 1 are a model's default ones, so they are put in that order.
        """
        if (known := self._get_labels(kind)) is not None:
            return known
        axis = next((axis for axis in axes if not axis.is_default and len(axis) == count), None)
        labels = Labels(
            kind, range(count) if axis is None or is_permuted_range(axis) else axis.labels
        )
        if kind == "state":
            self.states = labels
        else:
            self.actions = labels
        return labels

    def finalize(self, kind: LabelKind, count: int) -> Labels:
        """The labels for the `count` states or actions that `P` has."""
        labels = self._get_labels(kind)
        if labels is None:
            return Labels(kind, range(count))
        if len(labels) != count:
            raise InputError(f"P has {count} {kind}s, but {len(labels)} {kind} labels were given.")
        return labels

    def has_states_on_both_axes(self, rows: Axis, columns: Axis) -> bool:
        """Whether labels prove that the rows of a matrix are states and not actions."""
        row_keys = set(map(compute_key, rows.labels))
        actions = range(len(rows)) if self.actions is None else self.actions
        has_equal_axes = row_keys == set(map(compute_key, columns.labels))
        return has_equal_axes and row_keys != set(map(compute_key, actions))

    def is_transposed(self, rows: Axis, columns: Axis) -> bool:
        """Whether labels prove that a matrix has a row per action and a column per state."""
        if "action" in rows.level_names or "state" in columns.level_names:
            return True
        has_action_rows = _matches_only(rows, self.actions, self.states)
        has_state_columns = _matches_only(columns, self.states, self.actions)
        if not (has_action_rows or has_state_columns):
            return False
        return not (is_permuted_range(rows) and is_permuted_range(columns))

    def _get_labels(self, kind: LabelKind) -> Labels | None:
        return self.states if kind == "state" else self.actions


def is_permuted_range(axis: Axis) -> bool:
    """Whether the labels are 0 to n - 1, in any order and representation."""
    return set(map(compute_key, axis.labels)) == {(index,) for index in range(len(axis))}


def validate_state_axes(name: str, rows: Axis, columns: Axis, states: Labels) -> None:
    """Reject an unlabelled axis that could follow the order of the other axis or of `states`."""
    for unlabelled, other in ((rows, columns), (columns, rows)):
        if (
            is_positional(unlabelled, states)
            and (np.diff(align_axis(name, other, states)) < 0).any()
        ):
            raise InputError(
                f"{name} has state labels on only one axis, and their order differs from that of "
                f"the states {states!r}, so the order of its other axis is ambiguous. Label both "
                "its rows and its columns."
            )


def _matches_only(axis: Axis, labels: Labels | None, other_labels: Labels | None) -> bool:
    """Whether all of `axis` is in `labels`, and not also in `other_labels`."""
    if axis.is_default or labels is None or not are_all_found(axis.labels, labels):
        return False
    return other_labels is None or not are_all_found(axis.labels, other_labels)
