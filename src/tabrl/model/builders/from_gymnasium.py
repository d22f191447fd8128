"""Read the model of a Gymnasium env, as seen through its wrappers."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs import toy_text

from tabrl.errors import InputError, NoModelError
from tabrl.model.builders.gymnasium_copy import copy_layers, isolate_global_generators, list_layers
from tabrl.model.builders.gymnasium_tables import (
    ROW_FORMAT,
    TransitionDict,
    build_from_table_outcomes,
    flatten_transition_table,
    parse_table,
    read_table_without_env,
    to_label,
)
from tabrl.model.builders.gymnasium_verification import (
    RESET_COUNT,
    MismatchError,
    group_outcomes,
    matches_distribution,
    sample_starts,
    verify_steps,
)
from tabrl.model.builders.raw_model import RawModel
from tabrl.model.grid_layout import GridLayout
from tabrl.model.options import MDPOptions
from tabrl.utils.notices import issue_notice

Env = gymnasium.Env[Any, Any]

# These have their own `step`, but return what they are given.
_PASS_THROUGH_WRAPPERS = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.HumanRendering,
)
_TRANSFORM_WRAPPERS = (
    gymnasium.RewardWrapper,
    gymnasium.ObservationWrapper,
    gymnasium.ActionWrapper,
)
# The envs in these modules draw their steps and starts from the tables that they publish.
_TRUSTED_MODULES = toy_text.__name__, "tabrl.model.gymnasium_env"
# A wrapper that is random 1% of the time passes 2,100 repeats with probability 1e-9.
_REPEATS_PER_VALUE = 2_100
_MAX_REPEATED_CALLS = 20_000  # of one wrapper, over all values
_RETURN_VALUE_COUNTS = {"reset": 2, "step": 5}


def get_env_name(env: Env) -> str:
    spec = env.unwrapped.spec
    return spec.id if spec else type(env.unwrapped).__name__


def get_time_limit(env: Env) -> int | None:
    """The smallest limit of the env's `TimeLimit` wrappers, or None if it has none."""
    limits = [
        layer._max_episode_steps
        for layer in list_layers(env)
        if isinstance(layer, wrappers.TimeLimit)
    ]
    return min(limits, default=None)


def read_env_model(env: Any, has_start: bool = False) -> tuple[RawModel, MDPOptions]:
    """The outcomes of an env or a bare `P`, and the `MDP` options that the env implies.

    With `has_start`, the caller has its own start distribution, so the env's is not needed.
    """
    if isinstance(env, Mapping | list | tuple):
        return read_table_without_env(env), {}
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"Expected a Gymnasium env or its table `P`, not {type(env).__name__}.")
    try:
        layers = list_layers(env)
        owner_index = _find_table_owner(layers)
        _validate_layers(layers[owner_index:])
        if _is_trusted(layers):
            model = _EnvModel(layers, owner_index)
            start = model.published_start
        else:
            with isolate_global_generators():
                model = _EnvModel(copy_layers(layers), owner_index)
                start = model.verify(get_env_name(env), has_start)
    except MismatchError as error:
        has_table = hasattr(env.unwrapped, "P")
        advice = " To use its table unchecked, pass `env.unwrapped.P`." if has_table else ""
        raise NoModelError(
            f"{get_env_name(env)} has no usable model: {error}. `learn` can "
            f"still run it live.{advice}"
        ) from error.__cause__
    return model.raw_model, {
        "start": start,
        "max_episode_steps": get_time_limit(env),
        "name": get_env_name(env),
        "grid": _find_grid_layout(layers[0], model.inner_actions) if owner_index == 0 else None,
    }


class _EnvModel:
    """The `P` of `layers[owner_index]`, with the wrappers outside that layer applied."""

    def __init__(self, layers: list[Any], owner_index: int) -> None:
        self._env = layers[-1]
        self._owner = layers[owner_index]
        outer_layers = layers[owner_index + 1 :]
        table = parse_table(self._owner.P)
        if table is None:
            raise MismatchError(f"its `P[state][action]` is not {ROW_FORMAT}")
        space = self._env.action_space
        if not isinstance(space, gymnasium.spaces.Discrete):
            raise MismatchError(f"its actions are {space}, not Discrete")
        actions = range(int(space.start), int(space.start + space.n))

        self._labels = _apply_wrappers(outer_layers, gymnasium.ObservationWrapper, list(table))
        if len(set(self._labels.values())) < len(table):
            raise MismatchError("its wrappers make different states look alike")
        action_map = _apply_wrappers(outer_layers[::-1], gymnasium.ActionWrapper, actions)
        reward_map = None
        if any(isinstance(layer, gymnasium.RewardWrapper) for layer in outer_layers):
            rows = (row for rows_by_action in table.values() for row in rows_by_action.values())
            distinct_rewards = list({reward: None for row in rows for _, _, reward, _ in row})
            reward_map = _apply_wrappers(outer_layers, gymnasium.RewardWrapper, distinct_rewards)
        self._outcomes = flatten_transition_table(table, self._labels, action_map, reward_map)
        self.inner_actions = list(action_map.values())
        self.raw_model = build_from_table_outcomes(
            self._outcomes, list(self._labels.values()), actions
        )
        self.published_start = self._read_start(layers[owner_index:], table)
        # A wrapper with its own `P` may or may not keep the states of the env inside it.
        self._inner_start = self._read_start(layers[:owner_index], table)

    def verify(self, name: str, has_start: bool) -> dict[Any, float] | None:
        """Raise MismatchError if the env contradicts the model. Return the start distribution."""
        if getattr(self._owner.step, "__func__", None) is gymnasium.Env.step:
            return self.published_start  # It only holds a table, which nothing can contradict.
        outcomes = group_outcomes(self._outcomes)
        read_state = self._choose_state_reader(self._call_env("reset", seed=0)[0])

        def reset() -> Hashable:
            return read_state(self._call_env("reset")[0])

        def step(action: int) -> tuple[Hashable, float, bool, bool]:
            observation, reward, terminated, truncated, _ = self._call_env("step", action)
            return read_state(observation), float(reward), bool(terminated), bool(truncated)

        counts = sample_starts(reset)
        if not counts.keys() <= set(self._labels.values()):
            raise MismatchError("its observations are not the states of its `P`")
        observed = {state: count / RESET_COUNT for state, count in counts.items()}
        verify_steps(reset, step, outcomes, observed)
        return None if has_start else self._select_start(name, counts, observed)

    def _select_start(
        self, name: str, counts: Counter[Hashable], observed: dict[Any, float]
    ) -> dict[Any, float]:
        """A published start distribution that fits the resets' `counts`, or else `observed`."""
        for published in filter(None, (self.published_start, self._inner_start)):
            if matches_distribution(counts, published):
                return published
        if len(observed) > 1 and self.published_start:
            raise MismatchError(
                "its resets do not follow its `initial_state_distrib`. Correct that attribute, or "
                "set the start with start=... (--start)"
            )
        if len(observed) > 1:
            issue_notice(
                f"{name} has no `initial_state_distrib`, so its start distribution is "
                f"estimated from {RESET_COUNT:,} resets."
            )
        return observed

    def _call_env(self, method: str, *arguments: Any, **options: Any) -> tuple[Any, ...]:
        try:
            result = tuple(getattr(self._env, method)(*arguments, **options))
        except Exception as error:
            raise MismatchError(f"its `{method}` raised {error!r} when checked") from error
        if len(result) != _RETURN_VALUE_COUNTS[method]:
            raise MismatchError(f"its `{method}` returns {len(result)} values")
        return result

    def _choose_state_reader(self, observation: Any) -> Callable[[Any], Hashable]:
        """The function from an observation to the state's label.

        An env may observe something else, such as coordinates, and keep the key of `P` in an
        attribute.
        """
        if to_label(observation) not in self._labels.values():
            for name in ("s", "state"):
                if to_label(getattr(self._owner, name, None)) in self._labels:
                    return lambda _: self._labels.get(to_label(getattr(self._owner, name)))
        return to_label

    def _read_start(self, layers: list[Any], table: TransitionDict) -> dict[Any, float] | None:
        """The outermost `initial_state_distrib` of these layers."""
        candidates = (getattr(layer, "initial_state_distrib", None) for layer in layers[::-1])
        published = next((value for value in candidates if value is not None), None)
        if published is None:
            return None
        if not isinstance(published, Mapping):
            states = table if len(table) == len(published) else range(len(published))
            published = dict(zip(states, published, strict=True))
        return {
            self._labels.get(state, state): probability
            for state, probability in published.items()
            if probability
        }


def _find_table_owner(layers: list[Any]) -> int:
    """The index of the outermost layer with a `P` of its own, not one repeated from inside it."""
    owners = [index for index, layer in enumerate(layers) if hasattr(layer, "P")]
    if not owners:
        raise MismatchError("it does not publish its transitions as `P`")
    owner_index = owners.pop()
    while owners and all(map(_is_supported_wrapper, layers[owners[-1] + 1 : owner_index + 1])):
        if parse_table(layers[owners[-1]].P) != parse_table(layers[owner_index].P):
            break
        owner_index = owners.pop()
    return owner_index


def _validate_layers(layers: list[Any]) -> None:
    """Reject code whose purpose is to deviate from `P`, since sampling could miss the deviation."""
    owner, *outer_layers = layers
    if getattr(owner, "fickle_passenger", False):
        raise MismatchError("the fickle passenger is not in its `P`")
    step_class = next(base for base in type(owner).__mro__ if "step" in vars(base))
    if any(base.__module__.startswith(toy_text.__name__) for base in step_class.__mro__[1:]):
        raise MismatchError("it replaces the `step` that its inherited `P` describes")
    for layer in outer_layers:
        if not _is_supported_wrapper(layer):
            raise MismatchError(
                f"its wrapper {type(layer).__name__} may change what happens. If it does not, "
                "pass `env.unwrapped`"
            )


def _is_supported_wrapper(layer: Any) -> bool:
    """Whether the wrapper inherits `step` and `reset` from a class whose effect is known."""
    wrapper_class = type(layer)
    known_classes = (*_PASS_THROUGH_WRAPPERS, *_TRANSFORM_WRAPPERS, gymnasium.Wrapper)
    return any(
        wrapper_class.step is known.step and wrapper_class.reset is known.reset
        for known in known_classes
    )


def _is_trusted(layers: list[Any]) -> bool:
    """Whether only unmodified library code runs, which follows `P` by construction."""
    base, *outer_layers = layers
    modules = type(base).__module__, type(base).step.__module__, type(base).reset.__module__
    return (
        all(module.startswith(_TRUSTED_MODULES) for module in modules)
        and all(type(layer) in _PASS_THROUGH_WRAPPERS for layer in outer_layers)
        and not any(vars(layer).keys() & {"step", "reset"} for layer in layers)
        and not any(vars(layer).keys() & {"P", "initial_state_distrib"} for layer in outer_layers)
    )


def _apply_wrappers(
    layers: list[Any], wrapper_class: type, values: Sequence[Any]
) -> dict[Any, Any]:
    """Map each reward, observation or action to its result after the layers of `wrapper_class`."""
    method_name = wrapper_class.__name__.removesuffix("Wrapper").lower()
    results = list(values)
    for layer in (layer for layer in layers if isinstance(layer, wrapper_class)):
        transform = getattr(layer, method_name)
        inputs = results
        try:
            results = list(map(transform, inputs))
        except Exception as error:
            raise MismatchError(
                f"its wrapper {type(layer).__name__} raised {error!r} outside an episode"
            ) from error
        expected = list(map(to_label, results))
        repeat_count = min(_REPEATS_PER_VALUE, _MAX_REPEATED_CALLS // max(len(inputs), 1) + 1)
        for _ in range(repeat_count):
            if [to_label(transform(value)) for value in inputs] != expected:
                raise MismatchError(f"its wrapper {type(layer).__name__} is random or stateful")
    return dict(zip(values, map(to_label, results), strict=True))


def _find_grid_layout(base: Any, actions: list[Any]) -> GridLayout | None:
    """The layout of a toy-text grid. `actions` are those of `base`, in the outer env's order."""
    shape: tuple[int, ...]
    if isinstance(base, toy_text.FrozenLakeEnv):
        shape = np.shape(base.desc)
        arrows = "←↓→↑"
    elif isinstance(base, toy_text.CliffWalkingEnv):
        shape = base.shape
        arrows = "↑→↓←"
    else:
        return None
    cells = np.arange(np.prod(shape)).reshape(shape)
    return GridLayout(cells, tuple(arrows[action] for action in actions))
