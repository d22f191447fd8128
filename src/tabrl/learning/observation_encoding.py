"""Map the observations of a Gymnasium space to state indices."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gymnasium import spaces

from tabrl.errors import InputError
from tabrl.model.input_conversion import to_float_array
from tabrl.model.labels import Labels
from tabrl.utils.validation import validate_int

if TYPE_CHECKING:
    from tabrl.learning.environments.base import Bins

_MAX_BIN_COUNT = 10**7
_MAX_BOUNDED_RANGE = 1e30  # Envs write the largest float32 for a bound that is infinite.


class Axis(NamedTuple):
    """One scalar component of an observation. Learner files hash these fields, in this order."""

    size: int  # the number of distinct values or bins
    start: int = 0  # the lowest value of an integer component
    edges: list[float] | None = None  # between the bins of a binned component


class ObservationEncoder:
    """A state index is the mixed-radix number whose digits are the indices along the axes."""

    def __init__(self, space: spaces.Space[Any], bins: Bins | None) -> None:
        self._space = space
        self.axes = _create_axes(space, bins)
        self.state_count = math.prod(axis.size for axis in self.axes)
        subspaces = space.spaces if isinstance(space, spaces.Tuple) else [space]
        # Observations that equal their labels are looked up in a cache.
        self._is_cacheable = all(isinstance(subspace, spaces.Discrete) for subspace in subspaces)
        self._state_by_label: dict[Hashable, int] = {}

    @cached_property
    def states(self) -> Labels:
        """The result of `decode` for every state. It is lazy, since there may be millions."""
        ranges = [range(axis.start, axis.start + axis.size) for axis in self.axes]
        if isinstance(self._space, spaces.Discrete):
            return Labels("state", ranges[0])
        return Labels("state", list(itertools.product(*ranges)))

    def encode(self, observation: Any) -> int:
        if not self._is_cacheable:
            return self._compute_state(observation)
        try:
            return self._state_by_label[observation]
        except (KeyError, TypeError):
            state = self._compute_state(observation)
            self._state_by_label[self.decode(state)] = state
            return state

    def decode(self, state: int) -> Hashable:
        """The label: a Discrete observation itself, or a flat tuple of integers and bin indices."""
        values = []
        for axis in reversed(self.axes):
            state, index = divmod(state, axis.size)
            values.append(axis.start + index)
        return values[0] if isinstance(self._space, spaces.Discrete) else tuple(reversed(values))

    def _compute_state(self, observation: Any) -> int:
        state = 0
        try:
            values = _flatten_observation(self._space, observation)
            for value, (size, start, edges) in zip(values, self.axes, strict=True):
                if edges is None:
                    index = int(value) - start
                    is_valid = 0 <= index < size and value == start + index
                else:
                    index = bisect.bisect(edges, value)
                    is_valid = value == value  # NaN is in no bin.
                if not is_valid:
                    raise ValueError(value)
                state = state * size + index
        except (TypeError, ValueError, LookupError, OverflowError):
            raise InputError(f"The observation {observation!r} is not in {self._space}.") from None
        return state


def _create_axes(space: spaces.Space[Any], bins: Bins | None) -> list[Axis]:
    bin_list = list(bins) if isinstance(bins, Sequence | np.ndarray) else None
    bin_specs = itertools.repeat(bins) if bin_list is None else iter(bin_list)
    axes = list(_iterate_axes(space, bin_specs))
    binned_count = sum(axis.edges is not None for axis in axes)
    has_wrong_length = bin_list is not None and len(bin_list) != binned_count
    if has_wrong_length or (bins is not None and binned_count == 0):
        raise InputError(
            f"The observations have {binned_count} components to discretize, so give bins for "
            f"that many; got bins={bins!r}."
        )
    return axes


def _iterate_axes(space: spaces.Space[Any], bin_specs: Iterator[Any]) -> Iterator[Axis]:
    """Each component of a Box consumes one item of `bin_specs`."""
    if isinstance(space, spaces.Discrete):
        yield Axis(int(space.n), int(space.start))
    elif isinstance(space, spaces.MultiDiscrete):
        yield from map(Axis, space.nvec.ravel().tolist(), space.start.ravel().tolist())
    elif isinstance(space, spaces.MultiBinary):
        yield from itertools.repeat(Axis(2), math.prod(space.shape))
    elif isinstance(space, spaces.Tuple):
        for subspace in space.spaces:
            yield from _iterate_axes(subspace, bin_specs)
    elif isinstance(space, spaces.Dict):
        for key in sorted(space.spaces):
            yield from _iterate_axes(space[key], bin_specs)
    elif isinstance(space, spaces.Box):
        for low, high in zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True):
            yield _create_box_axis(low, high, next(bin_specs, None))
    else:
        raise InputError(f"Observations in {space} cannot be encoded as states.")


def _create_box_axis(low: float, high: float, bin_spec: Any) -> Axis:
    """`bin_spec` is a number of bins, a list of edges, or None."""
    if bin_spec is None:
        if isinstance(low, int) and isinstance(high, int):
            return Axis(size=high - low + 1, start=low)
        raise InputError(
            "The observations are continuous, so give bins (--bins): for each component, the "
            "number of equal-width bins, or a list of the edges between bins."
        )
    if isinstance(bin_spec, float) and not bin_spec.is_integer():
        raise InputError(
            f"Give each component's edges as a list of their own, as in [[{bin_spec}, ...]]."
        )
    if np.ndim(bin_spec) == 0:
        bin_spec = _compute_equal_width_edges(low, high, bin_spec)
    edges = to_float_array("The edges of bins", bin_spec)
    if edges.ndim != 1 or np.isnan(edges).any() or (np.diff(edges) <= 0).any():
        raise InputError(f"The edges of bins must be a strictly increasing list, not {bin_spec!r}.")
    return Axis(size=len(edges) + 1, edges=edges.tolist())


def _compute_equal_width_edges(low: float, high: float, bin_count: object) -> Any:
    if not high - low < _MAX_BOUNDED_RANGE:
        raise InputError(
            f"A component of the observations ranges from {low:g} to {high:g}, which cannot be "
            "divided into equal-width bins. Give a list of edges for it."
        )
    edge_count = validate_int("bins", bin_count, maximum=_MAX_BIN_COUNT) + 1
    return np.linspace(low, high, edge_count)[1:-1]


def _flatten_observation(space: spaces.Space[Any], observation: Any) -> list[Any]:
    """The scalar components of `observation`, in the order of the axes."""
    if isinstance(space, spaces.Discrete):
        return [observation]
    if not isinstance(space, spaces.Tuple | spaces.Dict):
        values: list[Any] = np.ravel(observation).tolist()
        return values
    if len(observation) != len(space):
        raise ValueError(observation)
    keys: Any = sorted(space.spaces) if isinstance(space, spaces.Dict) else range(len(space))
    return [value for key in keys for value in _flatten_observation(space[key], observation[key])]
