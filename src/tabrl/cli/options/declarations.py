"""Declare Typer options. The aliases are single options that several commands have."""

from typing import Annotated, Any

import typer

# The sections of `--help`.
AGENT_PANEL = "Agent"
MODEL_PANEL = "Model"
OUTPUT_PANEL = "Output"
TABLES_PANEL = "Tables"


def declare_option(
    description: str, *flags: str, panel: str | None = None, metavar: str | None = None
) -> Any:
    """Without `flags`, Typer derives the flag from the name of the parameter."""
    return typer.Option(*flags, help=description, rich_help_panel=panel, metavar=metavar)


def declare_table_option(description: str, metavar: str) -> Any:
    return declare_option(description, panel=TABLES_PANEL, metavar=metavar)


def declare_column_option(description: str) -> Any:
    """`description` completes "The column ..."."""
    return declare_table_option(f"The column {description}.", "COLUMN")


def declare_output_file(description: str, *flags: str) -> Any:
    return declare_option(description, *flags, panel=OUTPUT_PANEL, metavar="FILE")


DiscountOption = Annotated[
    float | None,
    declare_option("From 0 to 1, where 1 is the undiscounted total. By default, the model's."),
]
SeedOption = Annotated[int, declare_option("The seed of all random numbers.")]
SeedCountOption = Annotated[int, declare_option("The number of independent runs.")]
MaxEpisodeStepsOption = Annotated[
    int | None, declare_option("Truncate an episode after this many steps.")
]
CheckpointsOption = Annotated[
    int, declare_option("The number of points in each curve.", panel=OUTPUT_PANEL)
]
JsonOption = Annotated[bool, declare_option("Print one JSON object.", "--json", panel=OUTPUT_PANEL)]

SheetOption = Annotated[str | None, declare_table_option("The sheet of a workbook.", "NAME")]
HeaderOption = Annotated[
    bool | None,
    declare_option(
        "Whether the table has a header, when columns are given by index from 0.",
        "--header/--no-header",
        panel=TABLES_PANEL,
    ),
]
LookalikesOption = Annotated[
    str | None, declare_table_option("For labels such as go and Go: merge or keep.", "MODE")
]
DecimalOption = Annotated[
    str | None, declare_table_option("The decimal mark, where it is ambiguous: . or ,", "MARK")
]
