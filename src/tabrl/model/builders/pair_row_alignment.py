"""Align a labelled `P` or `R` that has one row per state-action pair."""

from collections import Counter

import numpy as np

from tabrl.errors import InputError
from tabrl.model.alignment import align_axis, are_all_found, find_indices, validate_complete
from tabrl.model.builders.label_inference import KnownLabels, validate_state_axes
from tabrl.model.input_conversion import to_float_array
from tabrl.model.labelled_input import Axis, LabelledArray
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import FloatArray, IntArray


def align_pair_rows(
    name: str, array: LabelledArray, state_count: int, labels: KnownLabels, fill_value: float
) -> tuple[FloatArray, IntArray]:
    """Return the values with row s*A + a, and the index of that row for each row of `array`.

    Columns, if there are any, are next states. A pair that has no row gets `fill_value`.
    """
    state_axis, action_axis = _split_pair_labels(array, state_count, labels.states)
    distinct_states = _remove_duplicates(state_axis, state_count)
    column_axes = [] if array.columns is None else [array.columns]
    states = labels.infer("state", [distinct_states, *column_axes], state_count)
    values = to_float_array(name, array.values)
    if array.columns is not None:
        validate_state_axes(name, distinct_states, array.columns, states)
        values = values[:, np.argsort(align_axis(name, array.columns, states))]
    if state_axis.is_default:
        has_one_action = len(values) == state_count
        pairs = align_axis(name, state_axis, states) if has_one_action else np.arange(len(values))
        return values[np.argsort(pairs)], pairs

    state_indices = find_indices(name, state_axis.labels, states)
    validate_complete(name, np.bincount(state_indices, minlength=len(states)) > 0, states)
    if action_axis is None:
        action_indices = _number_rows_within_states(name, state_indices, states)
        action_count = int(action_indices.max()) + 1
    else:
        distinct_actions = Axis(list(dict.fromkeys(action_axis.labels)))
        actions = labels.infer("action", [distinct_actions], len(distinct_actions))
        action_indices = find_indices(name, action_axis.labels, actions)
        action_count = len(actions)
    pairs = state_indices * action_count + action_indices
    is_repeated = np.bincount(pairs)[pairs] > 1
    if is_repeated.any():
        row_label = array.rows.labels[int(is_repeated.argmax())]
        raise InputError(f"{name} has the row {row_label!r} twice.")
    aligned = np.full((len(states) * action_count, *values.shape[1:]), fill_value)
    aligned[pairs] = values
    return aligned, pairs


def has_pair_labels(rows: Axis, states: Labels | None, state_count: int) -> bool:
    """Whether the labels are (state, action) pairs, and not states that are themselves 2-tuples."""
    if not len(rows) or not all(isinstance(row, tuple) and len(row) == 2 for row in rows.labels):
        return False
    if "action" in rows.level_names:
        return True
    if states is None:
        return len(set(rows.labels)) != state_count
    return states.find(rows.labels[0]) is None


def _split_pair_labels(
    array: LabelledArray, state_count: int, states: Labels | None
) -> tuple[Axis, Axis | None]:
    """The state of each row, and its action if the labels have one."""
    if states is None and array.columns is not None and not array.columns.is_default:
        states = Labels("state", array.columns.labels)
    if not has_pair_labels(array.rows, states, state_count):
        return array.rows, None

    def holds_states(level: Axis) -> bool:
        distinct = set(level.labels)
        return len(distinct) == state_count and (states is None or are_all_found(distinct, states))

    first_level, second_level = map(Axis, zip(*array.rows.labels, strict=True))
    first_name, second_name = (*array.rows.level_names, None)[:2]
    if first_name == "state" or second_name == "action":
        is_swapped = False
    elif first_name == "action" or second_name == "state":
        is_swapped = True
    else:
        is_swapped = holds_states(second_level) and not holds_states(first_level)
    return (second_level, first_level) if is_swapped else (first_level, second_level)


def _remove_duplicates(state_axis: Axis, state_count: int) -> Axis:
    if state_axis.is_default:
        return Axis.create_default(state_count)
    return Axis(list(dict.fromkeys(state_axis.labels)))


def _number_rows_within_states(name: str, state_indices: IntArray, states: Labels) -> IntArray:
    """The action index of each row, where a state's rows are its actions in order."""
    row_counts: Counter[int] = Counter()
    action_indices = np.empty_like(state_indices)
    for row, state in enumerate(state_indices.tolist()):
        action_indices[row] = row_counts[state]
        row_counts[state] += 1
    max_state = max(row_counts, key=row_counts.__getitem__)
    min_state = min(row_counts, key=row_counts.__getitem__)
    if row_counts[max_state] != row_counts[min_state]:
        raise InputError(
            f"{name} must have the same number of rows for each state; got {row_counts[max_state]} "
            f"for {states[max_state]!r} and {row_counts[min_state]} for {states[min_state]!r}."
        )
    return action_indices
