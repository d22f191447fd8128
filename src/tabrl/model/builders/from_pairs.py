"""Build a model from QuantEcon's state-action pair form."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabrl.errors import InputError
from tabrl.model.alignment import align_axis, are_all_found
from tabrl.model.builders.array_alignment import align_series_list, is_series_list
from tabrl.model.builders.label_inference import KnownLabels
from tabrl.model.builders.raw_model import RawModel, validate_outcome_count
from tabrl.model.builders.sparse_input import convert_to_csr, is_sparse, read_csr_rows
from tabrl.model.input_conversion import to_float_array
from tabrl.model.labelled_input import read_labelled
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import IntArray, compute_offsets

_MAX_ACTION_COUNT = 2**31 - 1  # Action indices are stored as int32.


def build_from_pairs(
    transitions: Any,
    rewards: Any,
    s_indices: Any,
    a_indices: Any,
    *,
    states: Iterable[Hashable] | None,
    actions: Iterable[Hashable] | None,
) -> RawModel:
    """The raw model of `MDP.from_pairs`, where `transitions` is `P` and `rewards` is `R`."""
    labels = KnownLabels.create(states, actions)
    arguments = _align_arguments(
        {"P": transitions, "R": rewards, "s_indices": s_indices, "a_indices": a_indices}, labels
    )
    matrix = arguments["P"] if is_sparse(arguments["P"]) else to_float_array("P", arguments["P"])
    pair_rewards = to_float_array("R", arguments["R"])
    raw_states = np.asarray(arguments["s_indices"])
    raw_actions = np.asarray(arguments["a_indices"])
    _validate_shapes(matrix.shape, [pair_rewards.shape, raw_states.shape, raw_actions.shape])
    state_count = matrix.shape[1]
    pair_states = _validate_indices("s_indices", raw_states, state_count)
    pair_actions = _validate_indices("a_indices", raw_actions, _MAX_ACTION_COUNT)
    validate_outcome_count(state_count)
    action_count = int(pair_actions.max()) + 1
    if labels.actions is not None:  # The last actions may be available in no state.
        action_count = max(action_count, len(labels.actions))

    matrix = convert_to_csr("P", matrix)
    pair_keys = pair_states * action_count + pair_actions
    if not (pair_keys[1:] > pair_keys[:-1]).all():
        order = np.argsort(pair_keys)
        matrix = matrix[order]
        pair_rewards = pair_rewards[order]
        pair_actions = pair_actions[order]
        pair_keys = pair_keys[order]
    rows, statistics = read_csr_rows(matrix, copy=True)
    raw_model = RawModel(
        labels.finalize("state", state_count),
        labels.finalize("action", action_count),
        pair_start=compute_offsets(np.bincount(pair_states, minlength=state_count)),
        pair_action=pair_actions.astype(np.int32),
        row_start=rows.row_start,
        next_state=rows.next_state,
        probability=rows.probability,
        pair_reward=pair_rewards.copy(),
        row_statistics=statistics,
    )
    is_repeated = pair_keys[1:] == pair_keys[:-1]
    if is_repeated.any():
        location = raw_model.describe_pair(int(is_repeated.argmax()))
        raise InputError(f"{location}: the pair is listed twice.")
    return raw_model


def _align_arguments(arguments: dict[str, Any], labels: KnownLabels) -> dict[str, Any]:
    """Replace each labelled argument by a plain array, with the row order of the first one."""
    aligned = dict(arguments)
    if is_series_list(aligned["P"]):
        aligned["P"] = align_series_list("P", aligned["P"], "state", labels)
    arrays = {
        name: array
        for name, value in aligned.items()
        if (array := read_labelled(name, value, key_columns=())) is not None
    }
    reference_rows = None
    for name, array in arrays.items():
        if reference_rows is None:
            reference_rows = array.rows
        values = array.values
        if name == "P" and array.columns is not None:
            states = labels.infer("state", [array.columns], len(array.columns))
            values = values[:, np.argsort(align_axis(name, array.columns, states))]
        if list(array.rows.labels) != list(reference_rows.labels):
            row_labels = Labels("row", reference_rows.labels)
            if not reference_rows.is_default or are_all_found(array.rows.labels, row_labels):
                values = values[np.argsort(align_axis(name, array.rows, row_labels))]
        aligned[name] = values
    return aligned


def _validate_shapes(matrix_shape: tuple[int, ...], vector_shapes: list[tuple[int, ...]]) -> None:
    if len(matrix_shape) != 2 or matrix_shape[0] == 0 or set(vector_shapes) != {matrix_shape[:1]}:
        raise InputError(
            "P must be (pairs, S), and R, s_indices and a_indices each (pairs,). In that order, "
            f"their shapes are {', '.join(map(str, [matrix_shape, *vector_shapes]))}."
        )


def _validate_indices(name: str, indices: NDArray[Any], count: int) -> IntArray:
    if indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= count:
        raise InputError(f"{name} must be integers from 0 to {count - 1:,}.")
    return indices.astype(np.int64, copy=False)
