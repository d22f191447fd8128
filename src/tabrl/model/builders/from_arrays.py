"""Build a model from transition and reward arrays, dense or sparse."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tabrl.errors import InputError, create_unknown_name_error
from tabrl.model.builders.array_alignment import ArrayAligner
from tabrl.model.builders.array_layouts import AXES, Layout, is_matrix_list, resolve_layout
from tabrl.model.builders.label_inference import KnownLabels
from tabrl.model.builders.raw_model import RawModel, validate_outcome_count
from tabrl.model.builders.sparse_input import (
    convert_to_csr,
    interleave_action_matrices,
    is_sparse,
    read_csr_rows,
)
from tabrl.model.input_conversion import to_float_array
from tabrl.model.row_statistics import MAX_OUTCOMES, RowStatistics, SparseRows, compress_dense_rows
from tabrl.model.state_action_index import StateActionIndex
from tabrl.runtime.arrays import FloatArray, expand_offsets


class SparseMatrix(Protocol):
    """Any of SciPy's sparse arrays and matrices."""

    def tocsr(self) -> Any: ...


# Arrays include pandas and Polars objects. Lists and mappings may hold matrices.
ArrayInput: TypeAlias = ArrayLike | SparseMatrix | Sequence[Any] | Mapping[Any, Any]


def build_from_arrays(
    transitions: Any,
    rewards: Any,
    *,
    layout: Layout | None,
    states: Iterable[Hashable] | None,
    actions: Iterable[Hashable] | None,
    copy: bool,
) -> RawModel:
    """The raw model of `MDP.from_arrays`, where `transitions` is `P` and `rewards` is `R`."""
    if layout is not None and layout not in AXES:
        raise create_unknown_name_error("layout", layout, AXES)
    labels = KnownLabels.create(states, actions)
    aligner = ArrayAligner(labels)
    are_transitions_a_list = isinstance(transitions, list | tuple)

    transitions, aligned_layout = aligner.align_transitions(transitions, layout)
    transitions, transition_layout = _to_canonical_layout("P", transitions, aligned_layout)
    if transition_layout is None and layout not in (None, "SAS"):
        raise InputError(f"A two-dimensional P has row s*A + a; drop layout={layout!r}.")
    state_count = transitions.shape[-1]
    if is_sparse(transitions):
        action_count = transitions.shape[0] // state_count
        validate_outcome_count(state_count * action_count)
        rows, statistics = read_csr_rows(transitions, copy)
    else:
        action_count = transitions.shape[1]
        validate_outcome_count(state_count * action_count)
        rows, statistics = _read_dense_rows(transitions, copy)

    is_square = state_count == action_count
    rewards, reward_layout = aligner.align_rewards(
        rewards, state_count, action_count, layout if are_transitions_a_list and is_square else None
    )
    if reward_layout is None and is_square and state_count > 1 and _is_dense_3d(rewards):
        reward_layout = _resolve_reward_layout(
            rewards, transition_layout or layout, are_transitions_a_list
        )

    index = StateActionIndex.create_dense(state_count, action_count)
    raw_model = RawModel(
        labels.finalize("state", state_count),
        labels.finalize("action", action_count),
        pair_start=index.pair_start,
        pair_action=index.pair_action,
        row_start=rows.row_start,
        next_state=rows.next_state,
        probability=rows.probability,
        pair_reward=np.zeros(index.pair_count),
        allows_zero_rows=True,
        row_statistics=statistics,
    )
    return _add_rewards(raw_model, rewards, reward_layout)


def _to_canonical_layout(name: str, array: Any, layout: Layout | None) -> tuple[Any, Layout | None]:
    """A CSR (S*A, S) matrix or a dense (S, A, S) view, and the layout if there were three axes."""
    if is_matrix_list(array):
        if any(map(is_sparse, array)):
            if layout not in (None, "ASS"):
                raise InputError(
                    f"A list of sparse matrices has one per action, so {name} is 'ASS'."
                )
            return interleave_action_matrices(name, array), "ASS"
        array = list(array)
    if is_sparse(array):
        if not _has_row_per_pair(array.shape):
            raise InputError(f"A sparse {name} must be (S*A, S); got shape {array.shape}.")
        return convert_to_csr(name, array), None
    array = to_float_array(name, array)
    if _has_row_per_pair(array.shape):
        state_count = array.shape[1]
        return array.reshape(state_count, -1, state_count), None
    layout = resolve_layout(name, array.shape, layout)
    return array.transpose(AXES[layout]), layout


def _has_row_per_pair(shape: tuple[int, ...]) -> bool:
    """Whether `shape` is (S*A, S)."""
    return len(shape) == 2 and 0 not in shape and shape[0] % shape[1] == 0


def _read_dense_rows(transitions: FloatArray, copy: bool) -> tuple[SparseRows, RowStatistics]:
    """The rows of an (S, A, S) array, and their statistics."""
    if transitions.size > MAX_OUTCOMES:
        validate_outcome_count(int(np.count_nonzero(transitions)))
    state_count, action_count, _ = transitions.shape
    row_order = np.arange(state_count * action_count, dtype=np.uint32)
    by_action = transitions.transpose(1, 0, 2)
    if not transitions.flags.c_contiguous and by_action.flags.c_contiguous:
        # The memory is (A, S, S). Reading its rows in another order saves a transposed copy.
        transitions = by_action
        row_order = row_order.reshape(action_count, state_count).T.ravel()
    matrix = np.ascontiguousarray(transitions).reshape(-1, state_count)
    return compress_dense_rows(matrix, row_order, copy)


def _is_dense_3d(rewards: Any) -> bool:
    if is_matrix_list(rewards):
        return not any(map(is_sparse, rewards))
    return not is_sparse(rewards) and to_float_array("R", rewards).ndim == 3


def _resolve_reward_layout(
    rewards: Any, layout: Layout | None, are_transitions_a_list: bool
) -> Layout:
    """The layout of a three-dimensional `R` where S equals A, so that its shape shows none.

    `layout` is that of `P`, or the explicit one if `P` has two dimensions.
    """
    is_list = is_matrix_list(rewards)
    if layout is not None and (are_transitions_a_list or not is_list or layout == "ASS"):
        return layout
    if layout is None and is_list:
        return "ASS"
    # The layout is ambiguous, which is harmless if all candidates give the same rewards.
    array = to_float_array("R", list(rewards))
    candidates: Iterable[Layout] = AXES if layout is None else (layout, "ASS")
    readings = [array.transpose(AXES[candidate]) for candidate in candidates]
    if all(np.array_equal(reading, readings[0], equal_nan=True) for reading in readings):
        return layout or "SAS"
    if layout is None:
        raise InputError(
            f"R has shape {array.shape}, so its layout is ambiguous. Pass layout='SAS' for "
            "R[state, action, next], or pass R as a list of arrays, one per action."
        )
    raise InputError(
        f"R is a list of matrices, which usually has one per action, but layout={layout!r}. Pass "
        "R as one array in that layout: np.stack(R, axis) puts the list's index on `axis`."
    )


def _add_rewards(raw_model: RawModel, rewards: Any, layout: Layout | None) -> RawModel:
    """Store `R` as state, pair or outcome rewards, according to its shape."""
    state_count = len(raw_model.states)
    action_count = len(raw_model.actions)
    pair_count = state_count * action_count
    if not is_matrix_list(rewards):
        if not is_sparse(rewards):
            rewards = to_float_array("R", rewards)
        elif rewards.shape == (state_count, action_count):
            rewards = to_float_array("R", convert_to_csr("R", rewards).toarray())
        if rewards.shape == (state_count,):
            return replace(raw_model, state_reward=np.array(rewards))
        if rewards.shape in ((state_count, action_count), (pair_count,)):
            return replace(raw_model, pair_reward=np.array(rewards, order="C").ravel())
        if rewards.ndim != 3 and rewards.shape != (pair_count, state_count):
            raise InputError(
                f"R has shape {rewards.shape}. It must be ({state_count},) per state, "
                f"({state_count}, {action_count}) per state and action, or shaped like P per "
                "transition."
            )
    return replace(raw_model, outcome_reward=_gather_outcome_rewards(raw_model, rewards, layout))


def _gather_outcome_rewards(raw_model: RawModel, rewards: Any, layout: Layout | None) -> FloatArray:
    """The element of a per-transition `R` for each outcome of `raw_model`."""
    state_count = len(raw_model.states)
    action_count = len(raw_model.actions)
    rewards, _ = _to_canonical_layout("R", rewards, layout)
    dense_shape = (state_count, action_count, state_count)
    if rewards.shape not in (dense_shape, (state_count * action_count, state_count)):
        raise InputError(
            f"R must be for {state_count} states and {action_count} actions, as P is. "
            "P comes before R."
        )
    pairs = expand_offsets(raw_model.row_start)
    # Validation reports a next state that is out of range.
    next_states = np.minimum(raw_model.get_next_states(), state_count - 1)
    if is_sparse(rewards):
        gathered = rewards[pairs, next_states] if len(pairs) else np.empty(0)
    else:
        gathered = rewards[pairs // action_count, pairs % action_count, next_states]
    return to_float_array("R", gathered).ravel()
