"""Reject a user's agent that draws random numbers which `seed` does not control."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from tabrl.agents.base import Agent
from tabrl.agents.types import Task
from tabrl.errors import InputError
from tabrl.runtime.bytecode_references import (
    find_callees,
    get_module_name,
    is_tabrl_code,
    resolve_references,
    unwrap_jitted,
)
from tabrl.runtime.components import iterate_leaves, list_classes
from tabrl.runtime.random_sources import GENERATOR_TYPES, seed_generators

# The methods that drivers call from kernels, and those that run as plain Python.
_COMPILED_METHODS = [
    method.__name__
    for method in (Agent.act, Agent.learn_from_step, Agent.is_full, Agent.truncate_episode)
]
_PYTHON_METHODS = "reset", "conclusions"
_RANDOM_MODULE_PREFIXES = "numpy.random.", "random.", "scipy.stats."


def validate_compiled_randomness(agent: Agent) -> None:
    """Call after `reset`, which may have added components to the agent."""
    function = _find_random_function(agent, _COMPILED_METHODS)
    if function is not None:
        raise _create_error(function)


def validate_python_randomness(agent: Agent, task: Task) -> None:
    """Call before `reset`. A generator with a fixed seed is allowed, so compare two calls."""
    for method_name in _PYTHON_METHODS:
        function = _find_random_function(agent, [method_name])
        if function is None:
            continue
        first_output = _sample_output(agent, task, method_name, seed=0)
        second_output = _sample_output(agent, task, method_name, seed=1)
        if first_output != second_output:
            raise _create_error(function)


def _sample_output(agent: Agent, task: Task, method_name: str, seed: int) -> list[bytes]:
    """The arrays that the method produces on a copy of `agent`, with shared generators seeded."""
    agent_copy = copy.deepcopy(agent)
    with seed_generators(type(agent), seed):
        agent_copy.initialize_for_task(task)
        if method_name == "reset":
            return [np.asarray(leaf).tobytes() for _, leaf in iterate_leaves(agent_copy)]
        return [np.asarray(field).tobytes() for field in agent_copy.conclusions()]


def _find_random_function(agent: Agent, method_names: Sequence[str]) -> Any:
    """A user's function that these methods may call and that refers to a generator, or None."""
    classes = list_classes(agent)
    if all(map(is_tabrl_code, classes)):
        return None
    methods = [getattr(type(agent), name) for name in method_names]
    for function in map(unwrap_jitted, find_callees(methods, classes)):
        if not is_tabrl_code(function) and any(map(_is_random, resolve_references(function))):
            return function
    return None


def _is_random(value: Any) -> bool:
    """Whether `value` is a generator, a method of one, or a member of a module that samples."""
    if isinstance(getattr(value, "__self__", value), GENERATOR_TYPES):
        return True
    return f"{get_module_name(value)}.".startswith(_RANDOM_MODULE_PREFIXES)


def _create_error(function: Any) -> InputError:
    return InputError(
        f"{function.__qualname__} uses a generator that the seed does not control. In `act`, "
        "`observe` and their helpers, use uniform(rng), below(count, rng) or normal(rng) from "
        "tabrl.agents. In `reset` or `conclusions`, create a generator with a fixed seed."
    )
