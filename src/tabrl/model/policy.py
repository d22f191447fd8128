"""The one policy type. `policy_parser.parse_policy` creates it from what users pass."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tabrl.model.labels import Labels
from tabrl.model.state_action_index import NO_ACTION, StateActionSpace
from tabrl.runtime.arrays import FloatArray, IndexArray, IntArray


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """A deterministic or stochastic policy over the pairs of a state-action space.

    Create one with a `from_...` method, which does not validate or copy its arrays. A
    time-dependent policy has a `horizon`, and one decision rule for each step below it. A
    stationary policy has none, and ignores every `step` argument.

    Attributes
    ----------
    space
        The states, actions and pairs to which the arrays refer.
    horizon
        The number of steps of a time-dependent policy, or None.
    pairs
        The pair chosen in each state, with shape (S,) or (horizon, S). None unless the policy
        is stored as a deterministic one.
    """

    space: StateActionSpace
    horizon: int | None = None
    pairs: IndexArray | None = None
    _probabilities: FloatArray | None = None
    _create_step: Callable[[int], Policy] | None = None

    @classmethod
    def from_pairs(cls, space: StateActionSpace, pairs: NDArray[np.integer]) -> Policy:
        """The deterministic policy that takes `pairs[state]`, or `pairs[step, state]`."""
        horizon = len(pairs) if pairs.ndim == 2 else None
        return cls(space, horizon, pairs.astype(np.uint32, copy=False))

    @classmethod
    def from_probabilities(cls, space: StateActionSpace, probabilities: FloatArray) -> Policy:
        """The stationary policy that takes each pair with `probabilities[pair]`."""
        return cls(space, _probabilities=probabilities)

    @classmethod
    def from_steps(
        cls, space: StateActionSpace, horizon: int, create_step: Callable[[int], Policy]
    ) -> Policy:
        """The time-dependent policy that follows the stationary `create_step(step)` at each step.

        Steps are created on demand, because `horizon` probability vectors may not fit in memory.
        """
        return cls(space, horizon, _create_step=create_step)

    @classmethod
    def create_uniform(cls, space: StateActionSpace) -> Policy:
        """The policy that takes each of a state's pairs with equal probability."""
        index = space.pair_index
        used_counts = index.stop_pairs - index.first_pairs
        probabilities = np.repeat(1.0 / used_counts, np.diff(index.pair_start))
        if index.pair_stop is not None:
            probabilities[~index.is_used] = 0.0
        return cls.from_probabilities(space, probabilities)

    @property
    def is_deterministic(self) -> bool:
        """Whether the policy is stored as `pairs`."""
        return self.pairs is not None

    @property
    def is_stationary(self) -> bool:
        return self.horizon is None

    def get_step(self, step: int) -> Policy:
        """The stationary policy that this one follows at `step`, counted from 0."""
        if self._create_step is not None:
            return self._create_step(step)
        if self.pairs is not None and self.horizon is not None:
            return Policy.from_pairs(self.space, self.pairs[step])
        return self

    def get_probabilities(self, step: int = 0) -> FloatArray:
        """The probability of each pair at `step`. The caller must not modify the array."""
        rule = self.get_step(step)
        if rule._probabilities is not None:
            return rule._probabilities
        probabilities = np.zeros(self.space.pair_index.pair_count)
        probabilities[rule.pairs] = 1.0
        return probabilities

    def to_action_indices(self) -> IntArray:
        """The action indices of a deterministic policy, shaped like `pairs`; -1 if terminal."""
        if self.pairs is None:
            raise ValueError("Only a deterministic policy has action indices.")
        return self.space.pair_index.get_actions(self.pairs)

    def to_table(self, step: int = 0) -> FloatArray:
        """The (S, A) action probabilities at `step`. The row of a terminal state is 0."""
        return self.space.pair_index.to_table(self.get_probabilities(step), fill_value=0.0)

    def to_dict(self, step: int = 0) -> dict[Any, Any]:
        """The policy at `step` by label, without terminal states.

        Each state maps to an action if the policy is deterministic, and otherwise to
        {action: probability} for the actions whose probability is positive.
        """
        rule = self.get_step(step)
        states = self.space.states
        actions = self.space.actions
        if rule.is_deterministic:
            return convert_actions_to_mapping(states, actions, rule.to_action_indices())
        index = self.space.pair_index
        probabilities = rule.get_probabilities()
        pairs = np.flatnonzero((probabilities > 0) & index.has_action)
        distributions: dict[Any, dict[Any, float]] = {}
        for state, action, probability in zip(
            index.pair_state[pairs].tolist(),
            index.pair_action[pairs].tolist(),
            probabilities[pairs].tolist(),
            strict=True,
        ):
            distributions.setdefault(states[state], {})[actions[action]] = probability
        return distributions

    def __repr__(self) -> str:
        kind = "deterministic" if self.is_deterministic else "stochastic"
        steps = "" if self.horizon is None else f", horizon {self.horizon:,}"
        return f"<Policy: {kind}, {self.space.pair_index.state_count:,} states{steps}>"


@runtime_checkable
class HasPolicy(Protocol):
    """A result that can be passed wherever a policy is expected."""

    def to_policy(self) -> Policy | Mapping[Any, Any]:
        """The result's policy, as a `Policy` or as a mapping by label."""
        ...


# What public functions accept as a policy. `formats.loading.read_policy` reads a path or a table
# of states and actions, and `parse_policy` documents the other forms.
PolicyLike: TypeAlias = (
    Policy
    | HasPolicy
    | Mapping[Any, Any]
    | Sequence[Mapping[Any, Any]]
    | Callable[[Any], Any]
    | ArrayLike  # pandas and Polars objects too
    | str
    | os.PathLike[str]
)


def convert_actions_to_mapping(
    states: Labels, actions: Labels, action_indices: NDArray[np.integer]
) -> dict[Any, Any]:
    """One action index per state as {state: action}, without the states that have `NO_ACTION`."""
    return {
        state: actions[action]
        for state, action in zip(states, action_indices.tolist(), strict=True)
        if action != NO_ACTION
    }
