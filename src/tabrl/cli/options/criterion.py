"""The options that `solve` and `evaluate` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from tabrl.cli.options.declarations import DiscountOption, declare_option


@dataclass
class CriterionOptions:
    discount: DiscountOption = None
    horizon: Annotated[int | None, declare_option("Stop after this many steps.")] = None
    criterion: Annotated[
        str | None, declare_option("average, for the long-run reward per step.", metavar="NAME")
    ] = None
    terminal_values: Annotated[
        Path | None,
        declare_option("A table of each state and its value at the horizon.", metavar="FILE"),
    ] = None
    tol: Annotated[
        float | None, declare_option("The largest error to accept. By default, 1e-6.")
    ] = None

    def build_arguments(self) -> dict[str, Any]:
        return vars(self) | {"terminal_values": load_optional_values(self.terminal_values)}


def load_optional_values(
    path: Path | None, replace_infinite: bool = False
) -> dict[Any, float] | None:
    if path is None:
        return None
    from tabrl.formats.policies import load_values

    return load_values(path, replace_infinite)
