"""Convert a labelled `P` or `R` to plain arrays in the order of the model's labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from tabrl.errors import InputError
from tabrl.model.alignment import align_axis, format_labels
from tabrl.model.builders.array_layouts import Layout, is_matrix_list, resolve_layout
from tabrl.model.builders.label_inference import (
    KnownLabels,
    LabelKind,
    is_permuted_range,
    validate_state_axes,
)
from tabrl.model.builders.pair_row_alignment import align_pair_rows, has_pair_labels
from tabrl.model.input_conversion import to_float_array
from tabrl.model.labelled_input import (
    Axis,
    LabelledArray,
    is_labelled,
    is_pandas_object,
    read_labelled,
)
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import FloatArray

_KEY_COLUMNS = ("state", "action")


@dataclass
class ArrayAligner:
    """Aligns `P` and then `R`, and records in `labels` the labels that they supply."""

    labels: KnownLabels
    has_reordered_pairs: bool = False  # whether the rows of P were not in the order s*A + a

    def align_transitions(
        self, transitions: Any, layout: Layout | None
    ) -> tuple[Any, Layout | None]:
        """A plain `P`, and its layout if that is known."""
        if _is_plain_array(transitions):
            return transitions, layout
        if is_series_list(transitions):
            kind: LabelKind = "action" if layout == "SSA" else "state"
            return align_series_list("P", transitions, kind, self.labels), layout
        if _is_matrix_collection(transitions):
            return self._align_matrices("P", transitions, layout)
        if (array := read_labelled("P", transitions, _KEY_COLUMNS)) is None:
            return transitions, layout
        if array.columns is None:
            raise InputError(
                "P must have a column for each next state. For a table with one row per outcome, "
                "use tabrl.load."
            )
        has_explicit_order = self.labels.states is not None
        # A pair with no row gets a row of zeros, and is unavailable.
        matrix, pairs = align_pair_rows("P", array, len(array.columns), self.labels, fill_value=0.0)
        self.has_reordered_pairs = not has_explicit_order and bool((np.diff(pairs) < 0).any())
        return matrix, layout

    def align_rewards(
        self, rewards: Any, state_count: int, action_count: int, layout: Layout | None
    ) -> tuple[Any, Layout | None]:
        """A plain `R`, and its layout if its labels show it."""
        if _is_plain_array(rewards) and not self.has_reordered_pairs:
            return rewards, None
        if is_series_list(rewards):
            return self._align_reward_series(rewards, state_count, action_count), None
        if _is_matrix_collection(rewards):
            return self._align_matrices("R", rewards, layout)
        array = read_labelled("R", rewards, _KEY_COLUMNS)
        if self.has_reordered_pairs and (array is None or array.rows.is_default):
            _reject_unlabelled_pair_rows(rewards, state_count, action_count)
        if array is None:
            return rewards, None
        return self._align_reward_array(array, state_count, action_count), None

    def _align_reward_series(self, rewards: Any, state_count: int, action_count: int) -> Any:
        """`rewards` has a Series by action for each state, or by state for each action or pair."""
        first_series = read_labelled("R", rewards[0])
        if (
            first_series is not None
            and (len(rewards), len(first_series.rows)) == (state_count, action_count)
            and not self.labels.is_transposed(Axis.create_default(state_count), first_series.rows)
        ):
            return align_series_list("R", rewards, "action", self.labels)
        aligned = align_series_list("R", rewards, "state", self.labels)
        is_per_action = first_series is not None and len(rewards) == action_count
        return np.transpose(aligned) if is_per_action else aligned

    def _align_reward_array(
        self, array: LabelledArray, state_count: int, action_count: int
    ) -> FloatArray:
        """`array` is by state, by state and action, by pair, or by pair and next state."""
        labels = self.labels
        is_by_pair = has_pair_labels(array.rows, labels.states, state_count)
        is_by_pair |= action_count > 1 and len(array.rows) == state_count * action_count
        column_count = 0 if array.columns is None else len(array.columns)
        if column_count == 1 and (is_by_pair or action_count > 1):
            array = array.select_column(0)
            column_count = 0
        is_by_transition = column_count == state_count and (is_by_pair or action_count == 1)
        if is_by_transition or (is_by_pair and not column_count):
            # A pair with no row gets NaN, which is an error only if the pair is available.
            rewards, _ = align_pair_rows("R", array, state_count, labels, fill_value=np.nan)
            return rewards
        if array.columns is not None and labels.is_transposed(array.rows, array.columns):
            array = LabelledArray(array.values.T, rows=array.columns, columns=array.rows)
        if labels.states is None:
            _reject_unsorted_numbers(array.rows)
        states = labels.infer("state", [array.rows], state_count)
        if array.columns is not None:
            labels.infer("action", [array.columns], action_count)
        return _reorder_axes("R", array, states, labels.actions)

    def _align_matrices(
        self, name: str, collection: Any, layout: Layout | None
    ) -> tuple[list[Any], Layout | None]:
        """Align a list of matrices, or a mapping from actions to matrices."""
        if isinstance(collection, Mapping):
            action_axis = Axis(list(collection))
            actions = self.labels.infer("action", [action_axis], len(action_axis))
            order = np.argsort(align_axis(name, action_axis, actions)).tolist()
            keys = [action_axis.labels[index] for index in order]
            layout = "ASS"
        else:
            keys = list(range(len(collection)))
        matrices = [collection[key] for key in keys]
        arrays = [read_labelled(name, matrix) for matrix in matrices]
        frames = [array for array in arrays if array is not None and array.columns is not None]
        if not frames:
            return matrices, layout

        row_axes = [frame.rows for frame in frames]
        column_axes = [frame.columns for frame in frames if frame.columns is not None]
        shape = (len(matrices), *frames[0].values.shape)
        is_cubic_reward = name == "R" and len(set(shape)) == 1  # Such a list is by action.
        if layout is None and (
            is_cubic_reward or self.labels.has_states_on_both_axes(row_axes[0], column_axes[0])
        ):
            layout = "ASS"
        layout = resolve_layout(name, shape, layout)
        row_labels, column_labels = self._infer_matrix_labels(layout, row_axes, column_axes)
        for index, array in enumerate(arrays):
            if array is not None:
                item_name = f"{name}[{keys[index]!r}]"
                matrices[index] = _reorder_axes(item_name, array, row_labels, column_labels)
        return matrices, layout

    def _infer_matrix_labels(
        self, layout: Layout, row_axes: list[Axis], column_axes: list[Axis]
    ) -> tuple[Labels, Labels]:
        """The labels of the last two axes of `layout`."""

        def infer_labels(kind: LabelKind, axes: list[Axis]) -> Labels:
            return self.labels.infer(kind, axes, len(axes[0]))

        if layout == "SAS":
            return infer_labels("action", row_axes), infer_labels("state", column_axes)
        if layout == "SSA":
            return infer_labels("state", row_axes), infer_labels("action", column_axes)
        states = infer_labels("state", [*row_axes, *column_axes])
        return states, states


def is_series_list(value: Any) -> bool:
    """Whether `value` is a list, or nested lists, of pandas Series."""
    item = value
    while isinstance(item, list | tuple) and item:
        item = item[0]
    return item is not value and is_pandas_object(item) and item.ndim == 1


def align_series_list(name: str, value: Any, kind: LabelKind, labels: KnownLabels) -> Any:
    """Nested lists, with each Series in the order of the states or of the actions."""
    if isinstance(value, list | tuple):
        return [align_series_list(name, item, kind, labels) for item in value]
    if (array := read_labelled(name, value)) is None:
        return value
    row_labels = labels.infer(kind, [array.rows], len(array.rows))
    return _reorder_axes(name, array, row_labels, None).tolist()


def _is_plain_array(value: Any) -> bool:
    """A fast test for a dense or sparse array of numbers, which needs no alignment."""
    return hasattr(value, "nnz") or (type(value) is np.ndarray and value.dtype != np.object_)


def _is_matrix_collection(value: Any) -> bool:
    """Whether `value` maps actions to matrices, or lists matrices of which some have labels."""
    if isinstance(value, Mapping):
        matrices = list(value.values())
        return is_matrix_list(matrices) or (bool(matrices) and all(map(_is_nested_list, matrices)))
    return not is_labelled(value) and is_matrix_list(value) and any(map(is_labelled, value))


def _is_nested_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], list)


def _reject_unsorted_numbers(reward_rows: Axis) -> None:
    """An unlabelled `P` could be in the order of the labels of `R`, or in numeric order."""
    labels = list(reward_rows.labels)
    is_numeric = all(isinstance(label, Real) for label in labels)
    if is_numeric and labels != sorted(labels) and not is_permuted_range(reward_rows):
        raise InputError(
            f"P has no labels, and those of R are not sorted: {format_labels(labels)}. Give the "
            "order of P's states with states=."
        )


def _reject_unlabelled_pair_rows(rewards: Any, state_count: int, action_count: int) -> None:
    """An `R` with a row per pair could be in the order of the rows of `P`, or in s*A + a."""
    shape = (len(rewards),) if isinstance(rewards, list | tuple) else np.shape(rewards)
    if action_count > 1 and shape[:1] == (state_count * action_count,):
        raise InputError(
            "The rows of P are not in the order s*A + a, and R has no labels, so its order is "
            "ambiguous. Give R the index of P."
        )


def _reorder_axes(
    name: str, array: LabelledArray, row_labels: Labels, column_labels: Labels | None
) -> FloatArray:
    values = to_float_array(name, array.values)
    values = values[np.argsort(align_axis(name, array.rows, row_labels))]
    if array.columns is None or column_labels is None:
        return values
    if row_labels is column_labels:
        validate_state_axes(name, array.rows, array.columns, row_labels)
    return values[:, np.argsort(align_axis(name, array.columns, column_labels))]
