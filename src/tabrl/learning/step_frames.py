"""Convert a data frame of labelled steps for `Learner.replay`."""

import functools
from typing import Any

import numpy as np

from tabrl.errors import InputError
from tabrl.learning.adapters import Adapter
from tabrl.learning.drivers.replay import RecordedSteps
from tabrl.model.input_conversion import to_bool_array, to_float_array
from tabrl.model.objective import Objective
from tabrl.runtime.arrays import BoolArray
from tabrl.utils.notices import issue_notice

# The reward or cost column is required too.
_REQUIRED_COLUMNS = "state", "action", "next_state", "terminated", "truncated"
_OPTIONAL_COLUMNS = "episode", "step"


def convert_frame_to_steps(frame: Any, adapter: Adapter) -> RecordedSteps:
    """`frame` is a Polars or pandas frame. Unused columns are reported in a `Notice`."""
    column_names = list(getattr(frame, "columns", ()))
    _validate_columns(column_names, adapter.objective)
    reward_column = adapter.objective.quantity
    states = _read_labels(frame["state"])
    actions = _read_labels(frame["action"])
    next_states = _read_labels(frame["next_state"])
    terminated = to_bool_array("terminated", frame["terminated"].to_numpy())
    truncated = to_bool_array("truncated", frame["truncated"].to_numpy())

    find_state = functools.cache(adapter.states.index)
    find_pair = functools.cache(lambda state, action: adapter.find_pair(find_state(state), action))
    steps = RecordedSteps(
        state=np.fromiter(map(find_state, states), np.uint32),
        pair=np.fromiter(map(find_pair, states, actions), np.uint32),
        reward=to_float_array(f"The {reward_column}s", frame[reward_column].to_numpy()),
        next_state=np.fromiter(map(find_state, next_states), np.uint32),
        terminated=terminated,
        truncated=truncated | _find_episode_ends(frame),
    )

    used_columns = (*_REQUIRED_COLUMNS, *_OPTIONAL_COLUMNS, reward_column)
    if unused_columns := [repr(name) for name in column_names if name not in used_columns]:
        message = f"The steps: these columns were not used: {', '.join(unused_columns)}."
        issue_notice(message)
    return steps


def _validate_columns(column_names: list[Any], objective: Objective) -> None:
    quantity = objective.quantity
    is_minimized = objective is Objective.MINIMIZE
    opposite_quantity = Objective.from_minimize(not is_minimized).quantity
    if quantity not in column_names and opposite_quantity in column_names:
        raise InputError(
            f"The learner {'minimises' if is_minimized else 'maximises'} {quantity}s, but the "
            f"steps have a {opposite_quantity!r} column. Rename it to {quantity!r} if it holds "
            f"{quantity}s; otherwise negate it as well."
        )
    if missing := [name for name in (*_REQUIRED_COLUMNS, quantity) if name not in column_names]:
        raise InputError(f"The steps need these columns too: {', '.join(missing)}.")


def _find_episode_ends(frame: Any) -> BoolArray:
    """The rows after which `episode` changes, or `step` does not increase."""
    is_last = np.zeros(len(frame), np.bool_)
    if "episode" in frame.columns:
        episodes = frame["episode"].to_numpy()
        is_last[:-1] |= episodes[1:] != episodes[:-1]
    if "step" in frame.columns:
        is_last[:-1] |= np.diff(to_float_array("The step column", frame["step"].to_numpy())) <= 0
    return is_last


def _read_labels(column: Any) -> list[Any]:
    """A frame stores a tuple as a list, which is not hashable."""
    labels: list[Any] = column.to_list()
    return list(map(tuple, labels)) if labels and isinstance(labels[0], list) else labels
