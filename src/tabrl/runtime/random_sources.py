"""Seed every random number generator that a user's object can reach, such as a live env."""

import contextlib
import copy
import gc
import os
import random
import threading
from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

from tabrl.runtime.bytecode_references import (
    get_closure_values,
    get_package_name,
    is_user_code,
    resolve_references,
    unwrap_jitted,
)

Copied = TypeVar("Copied")

# The generators behind the functions of `np.random` and `random`.
GLOBAL_GENERATORS: tuple[Any, ...] = (np.random.mtrand._rand, random.random.__self__)  # type: ignore[attr-defined]
GENERATOR_TYPES = np.random.Generator, np.random.BitGenerator, np.random.RandomState, random.Random
_ATOMIC_TYPES = frozenset({bool, bytes, float, int, str, type(None), np.float64, np.int64})

# The global generators belong to the process, so threads use them one at a time.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lock._at_fork_reinit)  # type: ignore[attr-defined]


def get_global_generator(index: int) -> Any:
    return GLOBAL_GENERATORS[index]


def copy_with_shared_globals(value: Copied) -> Copied:
    """A deep copy that refers to the global generators wherever `value` does."""
    return copy.deepcopy(value, {id(generator): generator for generator in GLOBAL_GENERATORS})


@contextlib.contextmanager
def preserve_generators(root: Any = None) -> Iterator[list[Any]]:
    """Yield the global generators and those that `root` reaches; restore their states on exit."""
    with _lock:
        generators = _find_generators(root)
        saved_states = list(map(_get_state, generators))
        try:
            yield generators
        finally:
            for generator, state in zip(generators, saved_states, strict=True):
                _set_state(generator, state)


@contextlib.contextmanager
def seed_generators(root: Any, seed: int) -> Iterator[None]:
    """As `preserve_generators`, and give each generator an independent stream meanwhile."""
    with preserve_generators(root) as generators:
        sequences = np.random.SeedSequence(seed).spawn(len(generators))
        for generator, sequence in zip(generators, sequences, strict=True):
            _set_state(generator, _get_state(_create_generator_like(generator, sequence)))
        yield


def _find_generators(root: Any) -> list[Any]:
    """A depth-first search, whose order is the same for any copy of `root`."""
    package = get_package_name(type(getattr(root, "unwrapped", root)))
    search_installed = None if package == "gymnasium" else package
    generators = []
    visited = {}  # The values keep their ids from being reused.
    stack = [root, *GLOBAL_GENERATORS]
    while stack:
        value = stack.pop()
        if id(value) in visited:
            continue
        visited[id(value)] = value
        if isinstance(value, np.random.Generator):
            stack.append(value.bit_generator)
        elif not isinstance(value, GENERATOR_TYPES):
            children = _get_children(value, search_installed)
            stack += [child for child in children if type(child) not in _ATOMIC_TYPES]
        elif not isinstance(value, random.SystemRandom):
            generators.append(value)
    return generators


def _get_children(value: Any, installed_package: str | None) -> Iterable[Any]:
    """What `value` refers to. Only the user's code and `installed_package` are searched."""
    if type(value) in (list, tuple):
        return list(value)
    if type(value) is dict:
        return value.values()
    if isinstance(value, np.ndarray):
        return value.flat if value.dtype == object else ()
    if isinstance(value, type | FunctionType | ModuleType):
        is_searched = is_user_code(value, get_package_name(value) == installed_package)
        return _get_code_children(value, is_searched)
    if unwrap_jitted(value) is not value:  # A Numba dispatcher refers to the whole compiler.
        return ()
    _create_lazy_generator(value)
    getattr(value, "__dict__", None)  # Python creates it lazily, which would change the order.
    return gc.get_referents(value)


def _get_code_children(value: type | FunctionType | ModuleType, is_searched: bool) -> list[Any]:
    if isinstance(value, type):
        members = (member for _, member in sorted(vars(value).items()))  # Pickling reorders them.
        return [*value.__bases__, *members] if is_searched else []
    if isinstance(value, ModuleType):  # A function yields the attributes that it reads.
        return []
    closure_values = list(get_closure_values(value).values())
    return [*closure_values, *resolve_references(value)] if is_searched else closure_values


def _create_lazy_generator(value: Any) -> None:
    """A Gymnasium env or space would otherwise create it on first use, too late to seed it."""
    import gymnasium

    is_wrapper = isinstance(value, gymnasium.Wrapper)
    has_generator = isinstance(value, gymnasium.Env | gymnasium.Space) and not is_wrapper
    if has_generator and getattr(value, "_np_random", None) is None:
        value._np_random = np.random.default_rng()


def _create_generator_like(generator: Any, sequence: np.random.SeedSequence) -> Any:
    if isinstance(generator, random.Random):
        return random.Random(sequence.generate_state(4).tobytes())
    if isinstance(generator, np.random.RandomState):
        return np.random.RandomState(type(generator._bit_generator)(sequence))
    return type(generator)(sequence)


def _get_state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    return generator.__getstate__()  # Unlike `state`, it includes the sequence that `spawn` uses.


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.__setstate__(state)
