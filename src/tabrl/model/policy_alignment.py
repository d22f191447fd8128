"""Convert a policy in a pandas Series or a data frame to a mapping or an array."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabrl.model.alignment import align_axis, are_all_found, is_positional
from tabrl.model.labelled_input import Axis, LabelledArray, is_missing, read_labelled
from tabrl.model.labels import Labels
from tabrl.model.state_action_index import NO_ACTION, StateActionSpace

_PAIR_LEVELS = ("state", "action")


def read_policy_array(policy: Any) -> LabelledArray | None:
    """An action per state, probabilities per state and action, or actions per step and state."""
    array = None if isinstance(policy, Mapping) else read_labelled("policy", policy)
    if array is not None and array.columns is not None and "action" in array.columns.labels:
        return array.select_column(list(array.columns.labels).index("action"))
    return array


def convert_policy_to_mapping(policy: Any) -> Any:
    """A Series or frame as a mapping by its labels, even a default index. Else `policy` itself."""
    array = read_policy_array(policy)
    return policy if array is None else _create_mapping(array)


def align_policy(array: LabelledArray, space: StateActionSpace) -> Any:
    """A mapping or (S,) action indices; or a list of mappings, if there is a row per step."""
    rows = array.rows
    columns = array.columns
    if columns is not None and _has_row_per_step(rows, columns, space):
        steps = align_axis("policy", rows, Labels("step", range(len(rows))))
        return [
            _convert_step_to_mapping(LabelledArray(array.values[row], columns), space)
            for row in np.argsort(steps)
        ]
    if columns is None and _holds_action_indices(array, space):
        indices = np.nan_to_num(array.values, nan=NO_ACTION)
        return indices[np.argsort(align_axis("policy", rows, space.states))]
    if columns is None and _has_row_per_pair(rows, space):
        rows = Axis(rows.labels, _PAIR_LEVELS)
    if columns is not None:
        columns = _replace_default_axis(columns, space.actions)
    rows = _replace_default_axis(rows, space.states)
    return _create_mapping(LabelledArray(array.values, rows, columns))


def _convert_step_to_mapping(array: LabelledArray, space: StateActionSpace) -> Any:
    """One step's row as a mapping, even if it holds action indices."""
    policy = align_policy(array, space)
    if isinstance(policy, Mapping):
        return policy
    action_labels = dict(enumerate(space.actions)) | {NO_ACTION: None}
    return {
        state: action_labels.get(index, index)  # The parser reports an index that is out of range.
        for state, index in zip(space.states, policy.tolist(), strict=True)
    }


def _create_mapping(array: LabelledArray) -> dict[Any, Any]:
    """{state: action} for a vector by state, and otherwise {state: {action: probability}}."""
    rows = array.values.tolist()
    if array.columns is None and array.rows.level_names == _PAIR_LEVELS:
        policy: dict[Any, Any] = {}
        pairs = Labels("pair", array.rows.labels)
        for (state, action), probability in zip(pairs, rows, strict=True):
            policy.setdefault(state, {})[action] = probability
        return policy
    if array.columns is not None:
        actions = Labels("action", array.columns.labels)
        rows = [
            {
                action: probability
                for action, probability in zip(actions, row, strict=True)
                if not is_missing(probability)
            }
            for row in rows
        ]
    return dict(zip(Labels("state", array.rows.labels), rows, strict=True))


def _holds_action_indices(array: LabelledArray, space: StateActionSpace) -> bool:
    """Whether a numeric Series with a default index holds action indices, and not labels."""
    if not array.rows.is_default or array.values.dtype.kind not in "iuf":
        return False
    actions = np.unique(array.values[~np.isnan(array.values)]).tolist()
    if are_all_found(actions, space.actions) and max(actions, default=0) >= len(space.actions):
        return False
    if is_positional(array.rows, space.states):
        return True
    return not are_all_found((action for action in actions if action != NO_ACTION), space.actions)


def _has_row_per_step(rows: Axis, columns: Axis, space: StateActionSpace) -> bool:
    """Whether a frame is steps by states. If it could be states by actions, that is preferred."""
    if len(columns) != len(space.states) or not all(isinstance(row, int) for row in rows.labels):
        return False
    if columns.is_default or are_all_found(columns.labels, space.actions):
        is_by_action = len(columns) == len(space.actions) or not columns.is_default
        if is_by_action and (len(rows) == len(space.states) or not rows.is_default):
            return False
    return columns.is_default or are_all_found(columns.labels, space.states)


def _has_row_per_pair(rows: Axis, space: StateActionSpace) -> bool:
    return (
        len(rows.level_names) == 2 and len(rows) > 0 and space.states.find(rows.labels[0]) is None
    )


def _replace_default_axis(axis: Axis, labels: Labels) -> Axis:
    """`axis`, with the labels that it stands for if it is a default index."""
    if not axis.is_default:
        return axis
    return Axis([labels[index] for index in align_axis("policy", axis, labels).tolist()])
