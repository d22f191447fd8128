"""Expand an agent and a grid of hyperparameter values into one agent per grid point.

A name in a grid is either a hyperparameter that the agent's spec leaves unset, or a placeholder in
that spec, such as `eps` in "q-learning(exploration=epsilon-greedy(eps))".
"""

import inspect
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tabrl.agents import Agent
from tabrl.errors import InputError, create_unknown_name_error
from tabrl.experiments.tasks.base import ExperimentTask
from tabrl.formats.scripts import load_script_object
from tabrl.utils.specs import Spec, parse_spec

Grid: TypeAlias = dict[str, list[Any]]
GridPoint: TypeAlias = dict[str, Any]


class Variant(NamedTuple):
    """An agent at one point of its grid."""

    grid_point: GridPoint  # empty if there is no grid
    agent: Agent

    @property
    def label(self) -> str | None:
        return ", ".join(f"{name}={value}" for name, value in self.grid_point.items()) or None


@dataclass(frozen=True)
class AgentSpec:
    """One entry of `agents`. The task determines which registry its name is looked up in."""

    label: str
    template: Any  # a `Spec`, an agent class or an agent
    hyperparameters: Mapping[str, Any]
    grid: Grid

    def list_tunable_names(self, task: ExperimentTask) -> list[str]:
        """The names that a grid may contain."""
        if isinstance(self.template, Spec):
            spec = self.template
            if spec.name not in task.agent_factories:
                raise create_unknown_name_error("agent", spec.name, task.agent_factories)
            parameters = list(inspect.signature(task.agent_factories[spec.name]).parameters)
            keywords = parameters[len(spec.arguments) :]
            unset_names = [name for name in keywords if name not in spec.settings]
        elif isinstance(self.template, type):
            unset_names = list(inspect.signature(self.template).parameters)
        else:
            return []
        unset_names = [name for name in unset_names if name not in self.hyperparameters]
        return [*unset_names, *_iterate_placeholders(self.template)]

    def resolve_grid(self, task: ExperimentTask, shared_grid: Grid) -> Grid:
        """The names of `shared_grid` that apply to this agent, overridden by its own grid."""
        tunable_names = self.list_tunable_names(task)
        for name in self.grid:
            if name not in tunable_names:
                description = f"name in the grid of {self.label}:"
                raise create_unknown_name_error(description, name, tunable_names)
        applicable = {name: values for name, values in shared_grid.items() if name in tunable_names}
        return applicable | self.grid

    def create_variants(self, task: ExperimentTask, grid: Grid) -> list[Variant]:
        """A variant for each element of the Cartesian product of the grid's values."""
        placeholders = set(_iterate_placeholders(self.template))
        variants = []
        for values in itertools.product(*grid.values()):
            point = dict(zip(grid, values, strict=True))
            keywords = {name: value for name, value in point.items() if name not in placeholders}
            template = _substitute_placeholders(self.template, point)
            agent = task.create_agent(template, **self.hyperparameters, **keywords)
            variants.append(Variant(point, agent))
        return variants


def parse_agent_template(agent: object) -> Any:
    """Load a reference to a script, or parse a spec. Return a class or an instance unchanged."""
    if isinstance(agent, str):
        return load_script_object(agent) or parse_spec(agent)
    return agent


def parse_grid(argument: object) -> Grid:
    """Convert a `GridLike` to lists of plain Python values, under names with underscores."""
    if not isinstance(argument, Mapping):
        raise InputError(f"grid must map each name to a list of values; got {argument!r}.")
    return {
        _normalize_name(str(name)): _parse_grid_values(name, values)
        for name, values in argument.items()
    }


def _parse_grid_values(name: str, argument: Any) -> list[Any]:
    if isinstance(argument, np.ndarray):
        argument = argument.tolist()
    is_collection = isinstance(argument, list | tuple | range)
    values = [
        _convert_to_plain_value(value) for value in (argument if is_collection else [argument])
    ]
    if not values or len(set(map(str, values))) < len(values):
        raise InputError(
            f"The grid must give {name} at least one value, and no duplicates; got {values}."
        )
    return values


def _convert_to_plain_value(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return str(value) if isinstance(value, Spec) else value


def _normalize_name(name: str) -> str:
    return name.replace("-", "_")


def _is_placeholder(argument: object) -> bool:
    """Any name without arguments can be a placeholder."""
    return isinstance(argument, Spec) and argument == Spec(argument.name)


def _iterate_placeholders(template: object) -> Iterator[str]:
    if not isinstance(template, Spec):
        return
    for argument in (*template.arguments, *template.settings.values()):
        if _is_placeholder(argument):
            yield _normalize_name(argument.name)
        else:
            yield from _iterate_placeholders(argument)


def _substitute_placeholders(template: Any, point: GridPoint) -> Any:
    def substitute_argument(argument: Any) -> Any:
        if not _is_placeholder(argument):
            return _substitute_placeholders(argument, point)
        value = point.get(_normalize_name(argument.name), argument)
        return parse_spec(value) if isinstance(value, str) else value

    if not isinstance(template, Spec):
        return template
    return Spec(
        template.name,
        tuple(map(substitute_argument, template.arguments)),
        {name: substitute_argument(argument) for name, argument in template.settings.items()},
    )
