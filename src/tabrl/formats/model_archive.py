"""The .tabrl format, which stores a whole model.

A file has one *phase* for the model and one for each of its `changes`. The header lists the phases
under "eras", and the arrays of phase k have keys of the form "k.name". The string literals in this
module are the format, and must not follow a renamed identifier.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabrl.errors import InputError
from tabrl.formats.archive import Arrays, Header, read_archive, write_archive
from tabrl.formats.label_serialization import deserialize_labels, serialize_labels
from tabrl.model.builders.raw_model import RawModel
from tabrl.model.grid_layout import WALL, GridLayout
from tabrl.model.labels import Labels
from tabrl.model.mdp import MDP
from tabrl.model.revision import extract_raw_model
from tabrl.runtime.arrays import IndexArray

VERSION = 1

_ARCHIVE_KIND = "model"
# What decoding raises for a header or array with unexpected content. InputError is a ValueError.
_DECODING_ERRORS = KeyError, TypeError, ValueError, IndexError, RecursionError, OverflowError


def write_model_archive(mdp: MDP, path: Path) -> None:
    phase_headers = []
    arrays: Arrays = {}
    for phase_index, (first_step, phase_mdp) in enumerate(mdp.phases):
        phase_headers.append(_create_phase_header(phase_mdp, first_step))
        for key, array in _collect_phase_arrays(phase_mdp).items():
            arrays[f"{phase_index}.{key}"] = array
    header = serialize_labels(mdp.states) | serialize_labels(mdp.actions) | {"eras": phase_headers}
    write_archive(path, _ARCHIVE_KIND, VERSION, header, arrays)


def read_model_archive(path: Path) -> MDP:
    header, arrays = read_archive(path, _ARCHIVE_KIND, VERSION)
    try:
        return _decode_model(header, arrays)
    except _DECODING_ERRORS as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _create_phase_header(mdp: MDP, first_step: int) -> Header:
    return {
        "begins": first_step,
        "arrows": None if mdp.grid is None else mdp.grid.arrows,
        "discount": mdp.discount,
        "minimize": mdp.minimize,
        "max_episode_steps": mdp.max_episode_steps,
        "name": mdp.name,
    }


def _collect_phase_arrays(mdp: MDP) -> Arrays:
    raw_model = extract_raw_model(mdp)
    arrays: dict[str, NDArray[Any] | None] = {
        "pair_start": raw_model.pair_start,
        "pair_action": raw_model.pair_action,
        "row_start": raw_model.row_start,
        "next_state": raw_model.next_state,
        "probability": raw_model.probability,
        "pair_reward": raw_model.pair_reward,
        "outcome_reward": raw_model.outcome_reward,
        "ends": raw_model.terminated,
        "state_reward": raw_model.state_reward,
        "start": mdp.start if mdp.has_start else None,
        "grid": None if mdp.grid is None else mdp.grid.cells,
    }
    return {key: array for key, array in arrays.items() if array is not None}


def _decode_model(header: Header, arrays: Arrays) -> MDP:
    states = deserialize_labels("state", header)
    actions = deserialize_labels("action", header)

    def decode_phase(phase_index: int, changes: dict[int, MDP] | None) -> MDP:
        phase_header = header["eras"][phase_index]
        prefix = f"{phase_index}."
        phase_arrays = {
            key.removeprefix(prefix): array
            for key, array in arrays.items()
            if key.startswith(prefix)
        }
        raw_model = _decode_raw_model(states, actions, phase_arrays)
        _validate_structure(raw_model)
        grid = None
        if "grid" in phase_arrays:
            grid = _decode_grid(phase_arrays["grid"], phase_header["arrows"], raw_model)
        return MDP(
            raw_model,
            start=phase_arrays.get("start"),
            discount=phase_header["discount"],
            minimize=phase_header["minimize"],
            max_episode_steps=phase_header["max_episode_steps"],
            name=phase_header["name"],
            grid=grid,
            changes=changes,
        )

    changes = {
        phase_header["begins"]: decode_phase(phase_index, changes=None)
        for phase_index, phase_header in enumerate(header["eras"][1:], start=1)
    }
    return decode_phase(0, changes)


def _decode_raw_model(states: Labels, actions: Labels, arrays: Arrays) -> RawModel:
    def get_vector(key: str, dtype: type[np.generic]) -> NDArray[Any]:
        array: NDArray[Any] = arrays[key]
        if array.ndim != 1:
            raise ValueError(f"the array {key!r} is not one-dimensional")
        return array.astype(dtype, casting="equiv", copy=False)

    def get_optional_vector(key: str, dtype: type[np.generic]) -> NDArray[Any] | None:
        return get_vector(key, dtype) if key in arrays else None

    return RawModel(
        states=states,
        actions=actions,
        pair_start=get_vector("pair_start", np.uint32),
        pair_action=get_vector("pair_action", np.int32),
        row_start=get_vector("row_start", np.uint32),
        next_state=get_vector("next_state", np.uint32),
        probability=get_vector("probability", np.float64),
        pair_reward=get_vector("pair_reward", np.float64),
        outcome_reward=get_optional_vector("outcome_reward", np.float64),
        terminated=get_optional_vector("ends", np.bool_),
        state_reward=get_optional_vector("state_reward", np.float64),
    )


def _validate_structure(raw_model: RawModel) -> None:
    """Check the invariants that builders guarantee, and that kernels assume without a check."""
    state_count = len(raw_model.states)
    pair_count = len(raw_model.pair_action)
    outcome_count = len(raw_model.next_state)
    _validate_offsets(raw_model.pair_start, segment_count=state_count, item_count=pair_count)
    _validate_offsets(raw_model.row_start, segment_count=pair_count, item_count=outcome_count)
    for array, expected_length in (
        (raw_model.probability, outcome_count),
        (raw_model.outcome_reward, outcome_count),
        (raw_model.terminated, outcome_count),
        (raw_model.pair_reward, pair_count),
        (raw_model.state_reward, state_count),
    ):
        if array is not None and len(array) != expected_length:
            raise ValueError(f"an array has length {len(array)}; expected {expected_length}")
    pair_action = raw_model.pair_action
    if ((pair_action < 0) | (pair_action >= len(raw_model.actions))).any():
        raise ValueError("an action index is out of range")
    is_first_of_state = np.isin(np.arange(1, pair_count), raw_model.pair_start)
    if not ((pair_action[1:] > pair_action[:-1]) | is_first_of_state).all():
        raise ValueError("the actions of a state are not in increasing order")


def _validate_offsets(offsets: IndexArray, segment_count: int, item_count: int) -> None:
    if (
        len(offsets) != segment_count + 1
        or offsets[0] != 0
        or offsets[-1] != item_count
        or (offsets[1:] < offsets[:-1]).any()
    ):
        raise ValueError("its offsets do not match its arrays")


def _decode_grid(cells: NDArray[Any], arrows: list[str], raw_model: RawModel) -> GridLayout:
    is_in_range = cells.ndim == 2 and cells.min() >= WALL and cells.max() < len(raw_model.states)
    if not is_in_range or len(arrows) != len(raw_model.actions):
        raise ValueError("its grid does not match its states and actions")
    return GridLayout(cells.astype(np.int64), tuple(map(str, arrows)))
