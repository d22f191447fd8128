"""`tabrl list`."""

import inspect
from collections.abc import Callable, Mapping
from typing import TypedDict

from tabrl.cli.options.declarations import JsonOption

_NAME_WIDTH = 27


class _Entry(TypedDict):
    about: str  # the first line of the docstring
    settings: list[str]  # each parameter, as "name" or "name=default"


def run_list(json: JsonOption = False) -> None:
    """Show the built-in problems, methods, agents, exploration rules and schedules."""
    from tabrl.views.json_output import dump_json

    sections = _build_sections()
    if json:
        print(dump_json(sections))
        return
    for section_name, entries in sections.items():
        print(section_name.capitalize().replace("_", " "))
        for name, entry in entries.items():
            print(f"  {name:{_NAME_WIDTH}}{entry['about']}")
            if entry["settings"]:
                print(f"  {'':{_NAME_WIDTH}}({', '.join(entry['settings'])})")
        print()
    print("A Gymnasium id, such as Taxi-v4, is a problem too.")


def _build_sections() -> dict[str, dict[str, _Entry]]:
    from tabrl.agents import AGENTS
    from tabrl.agents.exploration import EXPLORATIONS
    from tabrl.agents.schedules import SCHEDULES
    from tabrl.bandits.problems import BANDIT_PROBLEMS
    from tabrl.bandits.registry import BANDIT_AGENTS
    from tabrl.catalog import PROBLEMS
    from tabrl.planning.solution_methods import METHODS

    return {
        "problems": _describe_factories(PROBLEMS),
        "methods": _describe_factories(METHODS, has_user_parameters=False),
        "agents": _describe_factories(AGENTS),
        "explorations": _describe_factories(EXPLORATIONS),
        "schedules": _describe_factories(SCHEDULES),
        "bandit_problems": _describe_factories(BANDIT_PROBLEMS),
        "bandit_agents": _describe_factories(BANDIT_AGENTS),
    }


def _describe_factories(
    factories: Mapping[str, Callable[..., object]], has_user_parameters: bool = True
) -> dict[str, _Entry]:
    return {
        name: _Entry(
            about=(inspect.getdoc(factory) or "").partition("\n")[0],
            settings=_list_parameters(factory) if has_user_parameters else [],
        )
        for name, factory in factories.items()
    }


def _list_parameters(factory: Callable[..., object]) -> list[str]:
    return [
        name if parameter.default is parameter.empty else f"{name}={parameter.default}"
        for name, parameter in inspect.signature(factory).parameters.items()
    ]
