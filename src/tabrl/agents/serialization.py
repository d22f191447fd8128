"""The one serializer for `Learner` and `Bandit`: hyperparameters as JSON, and arrays by key."""

import json
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from tabrl.agents.base import Agent
from tabrl.agents.configurable import Configurable
from tabrl.agents.migrations import FileKind, is_format_1_spec_of, migrate_arrays
from tabrl.errors import InputError
from tabrl.formats.archive import Arrays, read_checksummed_archive, write_checksummed_archive
from tabrl.runtime.bytecode_references import is_tabrl_code
from tabrl.utils.specs import Spec, create_from_spec

FORMAT_VERSION = 2

AnyAgent = TypeVar("AnyAgent", bound=Agent)


@dataclass(frozen=True)
class AgentArchive:
    """The contents of a learner or bandit file."""

    kind: FileKind
    header: dict[str, Any]  # JSON; its "agent" comes from `describe_configurable`
    arrays: Arrays
    version: int = FORMAT_VERSION
    source_name: str = "The Learner"  # for error messages; `read` sets it to the path

    @classmethod
    def create(cls, kind: FileKind, agent: Agent, arrays: Arrays, **header: Any) -> Self:
        return cls(kind, {"agent": describe_configurable(agent), **header}, arrays)

    @classmethod
    def read(cls, path: Path, kind: FileKind) -> Self:
        version, header, arrays = read_checksummed_archive(path, kind, FORMAT_VERSION)
        return cls(kind, header, arrays, version, source_name=str(path))

    def write(self, path: Path) -> None:
        write_checksummed_archive(path, self.kind, self.version, self.header, self.arrays)

    def create_agent(self, factories: Mapping[str, Callable[..., AnyAgent]]) -> AnyAgent:
        """A fresh built-in agent. A hyperparameter that the file lacks gets its default."""
        description = self.header["agent"]
        if isinstance(description, str):
            spec: Spec | str = description
            is_builtin = description.partition("(")[0] in factories
        else:
            spec = _convert_to_spec(description)
            is_builtin = _is_builtin(description)
        if not is_builtin:
            advice = " Pass one as `agent` to load it." if self.kind == "learner" else ""
            raise InputError(f"{self.source_name} holds a user-defined agent, {spec}.{advice}")
        return create_from_spec("agent", spec, factories)

    def validate_agent(self, agent: Agent) -> None:
        """Raise unless `agent` has the stored name, and each hyperparameter that was stored."""
        description = self.header["agent"]
        if isinstance(description, str):
            spec: Spec | str = description
            is_match = is_format_1_spec_of(description, str(agent))
        else:
            spec = _convert_to_spec(description)
            is_match = _is_subset(description, describe_configurable(agent))
        if not is_match:
            raise InputError(
                f"{self.source_name} holds {spec}, not {agent}. Pass the same hyperparameters."
            )

    def restore_arrays(self, agent: Agent, collect_targets: Callable[[], Arrays]) -> None:
        """Copy the stored arrays into those of a fresh object, which contains `agent`.

        `collect_targets` is called again whenever `agent.grow` has replaced its buffers.
        """
        targets = collect_targets()
        arrays = migrate_arrays(self.kind, self.version, self.arrays, targets)
        if unmatched_keys := targets.keys() ^ arrays.keys():
            raise self._create_mismatch_error(agent, min(unmatched_keys))
        while keys := [key for key in targets if not _is_compatible(targets[key], arrays[key])]:
            key = keys[0]
            previous_size = targets[key].size
            if previous_size < arrays[key].size:
                agent.grow()
                targets = collect_targets()
            if targets[key].size <= previous_size:
                raise self._create_mismatch_error(agent, key)
        for key, target in targets.items():
            target[...] = arrays[key]

    def _create_mismatch_error(self, agent: Agent, key: str) -> InputError:
        return InputError(
            f"{self.source_name} does not have the arrays that {agent} now keeps: "
            f"{key!r} is missing from one, or differs in shape or type."
        )


def describe_configurable(configurable: Configurable) -> dict[str, Any]:
    """An agent, exploration rule or schedule as JSON."""
    hyperparameters = configurable._get_hyperparameters()
    return {
        "name": configurable._get_spec_name(),
        "is_builtin": is_tabrl_code(type(configurable)),
        "hyperparameters": {name: _encode_value(value) for name, value in hyperparameters.items()},
    }


def _encode_value(value: object) -> Any:
    """A value that JSON cannot hold is recorded only so that it can be compared on loading."""
    if isinstance(value, Configurable):
        return describe_configurable(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int | float | str | None):
        return value
    return str(value) if isinstance(value, numbers.Number) else type(value).__name__


def _convert_to_spec(description: dict[str, Any]) -> Spec:
    settings = {
        name: _convert_to_spec(value) if isinstance(value, dict) else value
        for name, value in description["hyperparameters"].items()
    }
    return Spec(description["name"], settings=settings)


def _is_builtin(description: dict[str, Any]) -> bool:
    values = description["hyperparameters"].values()
    children = [value for value in values if isinstance(value, dict)]
    return description["is_builtin"] and all(map(_is_builtin, children))


def _is_subset(stored: Any, current: Any) -> bool:
    """Whether two JSON values are equal, but for keys that only `current` has."""
    if isinstance(stored, dict) and isinstance(current, dict):
        return all(key in current and _is_subset(stored[key], current[key]) for key in stored)
    return bool(stored == current) or json.dumps(stored) == json.dumps(current)  # NaN equals NaN.


def _is_compatible(target: Any, stored: Any) -> bool:
    return target.shape == stored.shape and np.can_cast(stored.dtype, target.dtype)
