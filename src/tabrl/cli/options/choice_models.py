"""The options that `fit` and `recover` share."""

from dataclasses import dataclass
from typing import Annotated, Any

from tabrl.cli.options.declarations import SeedOption, declare_option
from tabrl.cli.options.parsing import parse_assignments

_DEFAULT_MODEL = "delta-softmax"


@dataclass
class ChoiceModelOptions:
    model: Annotated[
        list[str] | None,
        declare_option(
            f"Such as kalman-softmax. Repeat to compare. By default, {_DEFAULT_MODEL}.",
            metavar="NAME",
        ),
    ] = None
    method: Annotated[str, declare_option("ml, or map to add a weak prior.", metavar="NAME")] = "ml"
    sticky: Annotated[
        bool, declare_option("Add a bonus for repeating the last choice.", "--sticky")
    ] = False
    fixed: Annotated[
        list[str] | None, declare_option("Fix a parameter. Repeat for more.", metavar="NAME=VALUE")
    ] = None
    starts: Annotated[int, declare_option("The number of starting points of the optimiser.")] = 5
    seed: SeedOption = 0

    @property
    def model_count(self) -> int:
        return len(set(self.model or [_DEFAULT_MODEL]))

    def build_arguments(self) -> dict[str, Any]:
        return vars(self) | {
            "model": self.model or _DEFAULT_MODEL,
            "fixed": parse_assignments("--fixed", self.fixed),
        }
