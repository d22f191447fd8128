"""Translate between an environment's observations and actions and an agent's indices."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabrl.errors import InputError
from tabrl.formats.archive import compute_checksum
from tabrl.model.labels import Labels
from tabrl.model.mdp import MDP
from tabrl.model.objective import Objective
from tabrl.model.state_action_index import NO_ACTION, NO_PAIR, StateActionIndex

if TYPE_CHECKING:
    from tabrl.learning.observation_encoding import ObservationEncoder

# The `info` dictionary that an env returns with an observation.
Info: TypeAlias = Mapping[str, Any]

_NOT_VALIDATED = object()


class Adapter(ABC):
    """A `StateActionSpace` with the conversions that a driver needs on every step."""

    actions: Labels
    pair_index: StateActionIndex
    objective: Objective

    @property
    @abstractmethod
    def states(self) -> Labels: ...

    @abstractmethod
    def encode_state(self, observation: Any, info: Info | None = None) -> int:
        """The state index of `observation`. Pass `info` only if the agent may act in it."""

    @abstractmethod
    def decode_action(self, pair: int) -> Hashable:
        """The action of `pair` as the environment expects it, or None in a terminal state."""

    @abstractmethod
    def get_stored_arrays(self) -> dict[str, NDArray[Any]]:
        """The arrays that change with experience, by their keys in a learner file."""

    @abstractmethod
    def compute_checksum(self) -> str:
        """Identify the states and actions. Learner files store this, so it must never change."""

    def find_pair(self, state: int, action: Any) -> int:
        """The pair of a state index and an action label."""
        pair = self.pair_index.find_pair(state, self.actions.index(action))
        if pair == NO_PAIR:
            raise InputError(f"State {self.states[state]!r} does not have the action {action!r}.")
        return pair

    def _compute_checksum(self, states: Sequence[object], arrays: dict[str, NDArray[Any]]) -> str:
        """`states` describes the states as JSON."""
        description = json.dumps([states, self.actions.texts, self.objective.sign])
        return compute_checksum({description: np.empty(0), **arrays})


class ModelAdapter(Adapter):
    """Observations and actions are the labels of an MDP."""

    def __init__(self, mdp: MDP) -> None:
        self._states = mdp.states
        self.actions = mdp.actions
        self.pair_index = mdp.pair_index
        self.objective = mdp.objective

    @property
    def states(self) -> Labels:
        return self._states

    def encode_state(self, observation: Any, info: Info | None = None) -> int:
        return self._states.index(observation)

    def decode_action(self, pair: int) -> Hashable:
        action = self.pair_index.pair_action.item(pair)
        return None if action == NO_ACTION else self.actions[action]

    def get_stored_arrays(self) -> dict[str, NDArray[Any]]:
        return {}

    def compute_checksum(self) -> str:
        arrays = {"first": self.pair_index.pair_start, "action": self.pair_index.pair_action}
        return self._compute_checksum(list(self._states.texts), arrays)


class EnvAdapter(Adapter):
    """For a Gymnasium env. A state has every action until its `action_mask` is observed."""

    objective = Objective.MAXIMIZE

    def __init__(self, encoder: ObservationEncoder, actions: Labels, use_masks: bool) -> None:
        self.actions = actions
        self.pair_index = StateActionIndex.create_dense(
            encoder.state_count, len(actions), maskable=True
        )
        self._encoder = encoder
        self._use_masks = use_masks
        self._first_action: int = actions[0]
        # By state: whether its actions are final. A later mask would renumber its pairs.
        self._is_known = np.zeros(encoder.state_count, np.bool_)
        self._last_masks: dict[int, bytes | None] = {}  # by state, to skip repeated validation

    @property
    def states(self) -> Labels:
        return self._encoder.states

    def encode_state(self, observation: Any, info: Info | None = None) -> int:
        state = self._encoder.encode(observation)
        if info is not None and self._use_masks:
            mask = info.get("action_mask")
            mask_bytes = None if mask is None else np.asarray(mask).tobytes()
            if self._last_masks.get(state, _NOT_VALIDATED) != mask_bytes:
                if mask is not None:
                    self._apply_mask(state, mask)
                self._is_known[state] = True
                self._last_masks[state] = mask_bytes
        return state

    def decode_action(self, pair: int) -> int:
        action: int = self.pair_index.pair_action.item(pair)
        return self._first_action + action

    def find_pair(self, state: int, action: Any) -> int:
        self._is_known[state] = True
        return super().find_pair(state, action)

    def get_stored_arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "masks.stop": self.pair_index.stop_pairs,
            "masks.pair_action": self.pair_index.pair_action,
            "masks.is_known": self._is_known,
        }

    def compute_checksum(self) -> str:
        return self._compute_checksum(self._encoder.axes, {})

    def _apply_mask(self, state: int, mask: Any) -> None:
        """Restrict a new state to the actions of `mask`, or check that a known state has them."""
        allowed_actions = self._parse_mask(state, np.asarray(mask).tolist())
        index = self.pair_index
        if not self._is_known[state]:
            index.stop_pairs[state] = index.pair_start.item(state) + len(allowed_actions)
            index.pair_action[index.get_pair_slice(state)] = allowed_actions
        elif index.list_actions(state) != allowed_actions:
            raise InputError(
                f"State {self._encoder.decode(state)!r} was observed with two different action "
                "masks, or first without one. Return the mask from reset as well as from step, and "
                "include whatever determines it in the observation."
            )

    def _parse_mask(self, state: int, mask: object) -> list[int]:
        """The indices of the actions that `mask` allows."""
        action_count = len(self.actions)
        if not (
            isinstance(mask, list)
            and len(mask) == action_count == mask.count(0) + mask.count(1)
            and 1 in mask
        ):
            raise InputError(
                f"State {self._encoder.decode(state)!r}: the action_mask {mask} must have a "
                f"0 or 1 for each of the {action_count} actions, and allow at least one."
            )
        return [action for action, is_allowed in enumerate(mask) if is_allowed]
