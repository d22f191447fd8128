"""Copy a Gymnasium env, so that it can be stepped without any effect on the caller's."""

import contextlib
import copy
import inspect
import random
import types
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers

# These only render, record or warn, which a copy must not do.
_OMITTED_WRAPPERS = (
    wrappers.PassiveEnvChecker,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.HumanRendering,
)


def list_layers(env: Any) -> list[Any]:
    """The base env and then its wrappers, innermost first."""
    layers = [env]
    while isinstance(layers[-1], gymnasium.Wrapper):
        layers.append(layers[-1].env)
    return layers[::-1]


def copy_layers(layers: list[Any]) -> list[Any]:
    """A copy of each of `list_layers(env)`, in which an omitted wrapper is the layer inside it.

    `copy.deepcopy` would construct an `EzPickle` env again from its arguments, share a lambda that
    refers to the original env, and fail on one attribute such as a lock, which is shared here.
    """
    memo: dict[int, Any] = {}
    copies: list[Any] = []
    for layer in layers:
        is_omitted = type(layer) in _OMITTED_WRAPPERS
        memo[id(layer)] = copies[-1] if is_omitted else object.__new__(type(layer))
        copies.append(memo[id(layer)])
    for layer in layers:
        if type(layer) not in _OMITTED_WRAPPERS:
            attributes = {name: _copy_value(value, memo) for name, value in vars(layer).items()}
            vars(memo[id(layer)]).update(attributes)
    vars(copies[0])["render_mode"] = None
    return copies


@contextlib.contextmanager
def isolate_global_generators() -> Iterator[None]:
    """Seed the global generators, which an env may use, and restore them afterwards."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def _copy_value(value: Any, memo: dict[int, Any]) -> Any:
    if isinstance(value, types.FunctionType):
        return memo.get(id(value)) or _copy_function(value, memo)
    known_count = len(memo)
    try:
        return copy.deepcopy(value, memo)
    except Exception:
        while len(memo) > known_count:  # Discard the incomplete copies.
            memo.popitem()
        return value


def _copy_function(function: types.FunctionType, memo: dict[int, Any]) -> types.FunctionType:
    """The function, with copies of the variables and defaults that it refers to."""
    cells = tuple(types.CellType() for _ in function.__closure__ or ())
    namespace = dict(function.__globals__)
    duplicate = types.FunctionType(function.__code__, namespace, function.__name__, None, cells)
    memo[id(function)] = duplicate
    duplicate.__defaults__ = _copy_value(function.__defaults__, memo)
    duplicate.__kwdefaults__ = _copy_value(function.__kwdefaults__, memo)
    for cell, original in zip(cells, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The variable may be unassigned.
            cell.cell_contents = _copy_value(original.cell_contents, memo)
    for name in namespace.keys() & set(function.__code__.co_names):
        value = namespace[name]
        # A library's functions and state stay shared.
        if not inspect.isfunction(value) or value.__globals__ is function.__globals__:
            namespace[name] = _copy_value(value, memo)
    return duplicate
