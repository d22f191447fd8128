"""The options that say how to load a bandit problem."""

from dataclasses import dataclass
from typing import Annotated

import typer

from tabrl.cli.options.declarations import (
    DecimalOption,
    HeaderOption,
    SheetOption,
    declare_table_option,
)
from tabrl.cli.options.parsing import split_items

BanditProblemArgument = Annotated[
    str, typer.Argument(help="A name from `tabrl list` with any arguments, or a table of payoffs.")
]
ArmColumnsOption = Annotated[
    list[str] | None,
    declare_table_option("The columns of payoffs that are arms: A,B,C.", "COLUMNS"),
]


@dataclass
class PayoffTableOptions:
    arms: ArmColumnsOption = None
    header: HeaderOption = None
    sheet: SheetOption = None
    decimal: DecimalOption = None

    def __post_init__(self) -> None:
        self.arms = split_items(self.arms)
