"""The options that say how to load a model or an env."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tabrl.cli.options.declarations import (
    MODEL_PANEL,
    DecimalOption,
    HeaderOption,
    SheetOption,
    declare_column_option,
    declare_option,
)
from tabrl.cli.options.groups import get_specified_options
from tabrl.cli.options.parsing import parse_assignments
from tabrl.errors import NoModelError

if TYPE_CHECKING:
    from tabrl.model.mdp import MDP

SourceArgument = Annotated[
    str,
    typer.Argument(
        help="A file, - for standard input, a built-in name, a Gymnasium id, or FILE.py:NAME."
    ),
]

# The fields that change a loaded model. The others are arguments of the source's reader.
_OVERRIDE_NAMES = "start", "terminal", "minimize"


@dataclass
class ModelOptions:
    assignments: Annotated[
        list[str] | None,
        declare_option(
            "An argument of the problem, env or function. Repeat for more.",
            "--set",
            panel=MODEL_PANEL,
            metavar="NAME=VALUE",
        ),
    ] = None
    start: Annotated[
        str | None,
        declare_option("The state in which episodes start.", panel=MODEL_PANEL, metavar="STATE"),
    ] = None
    terminal: Annotated[
        list[str] | None,
        declare_option(
            "A state to make terminal. Repeat for more.", panel=MODEL_PANEL, metavar="STATE"
        ),
    ] = None
    minimize: Annotated[
        bool, declare_option("The rewards are costs.", "--minimize", panel=MODEL_PANEL)
    ] = False
    goal: Annotated[
        str | None, declare_option("The goal on a Moving AI map.", panel=MODEL_PANEL, metavar="X,Y")
    ] = None
    fully_observed: Annotated[
        bool,
        declare_option(
            "Read the underlying MDP of a POMDP.", "--fully-observed", panel=MODEL_PANEL
        ),
    ] = False
    state: Annotated[str | None, declare_column_option("of states")] = None
    action: Annotated[str | None, declare_column_option("of actions")] = None
    next_state: Annotated[str | None, declare_column_option("of next states")] = None
    probability: Annotated[str | None, declare_column_option("of probabilities")] = None
    reward: Annotated[str | None, declare_column_option("of rewards")] = None
    cost: Annotated[str | None, declare_column_option("of costs, to minimise")] = None
    ends: Annotated[str | None, declare_column_option("that marks termination")] = None
    header: HeaderOption = None
    sheet: SheetOption = None
    decimal: DecimalOption = None

    def load_model(self, source: str) -> "MDP":
        return self._apply_overrides(self._read_source(source))

    def load_model_or_env(self, source: str) -> Any:
        """An env is returned only if it has no model and no option needs one."""
        environment = self._read_source(source)
        try:
            return self._apply_overrides(environment)
        except NoModelError:
            if get_specified_options(self).keys() & _OVERRIDE_NAMES:
                raise
            return environment

    def parse_source_arguments(self) -> dict[str, Any]:
        """The values of `--set`."""
        return parse_assignments("--set", self.assignments)

    def _read_source(self, source: str) -> Any:
        from tabrl.formats.loading import load_environment
        from tabrl.model.builders.misspellings import Declarations

        reader_options = {
            name: value
            for name, value in get_specified_options(self).items()
            if name not in ("assignments", *_OVERRIDE_NAMES)
        }
        arguments = reader_options | self.parse_source_arguments()
        return load_environment(source, Declarations(self.terminal or ()), **arguments)

    def _apply_overrides(self, environment: Any) -> "MDP":
        from tabrl.formats.loading import convert_to_model
        from tabrl.model.revision import revise_model

        mdp = convert_to_model(environment, has_start=self.start is not None)
        return revise_model(
            mdp,
            start=None if self.start is None else {_parse_state(mdp, self.start): 1.0},
            terminals=[_parse_state(mdp, text) for text in self.terminal or ()],
            minimize=self.minimize or None,
        )


def _parse_state(mdp: "MDP", text: str) -> str:
    """Expand 3,4 to "(3, 4)", the text of a tuple label, unless it is itself a label."""
    if "," not in text or text in mdp.states:
        return text
    components = [component.strip() for component in text.strip("()").split(",")]
    return f"({', '.join(components)})"
