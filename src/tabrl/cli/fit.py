"""`tabrl fit`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import tabrl
from tabrl.cli.options.choice_models import ChoiceModelOptions
from tabrl.cli.options.declarations import (
    TABLES_PANEL,
    DecimalOption,
    HeaderOption,
    LookalikesOption,
    SheetOption,
    declare_column_option,
    declare_option,
    declare_output_file,
    declare_table_option,
)
from tabrl.cli.options.groups import get_specified_options
from tabrl.cli.options.output import OutputOptions, create_table_output
from tabrl.cli.options.parsing import split_assignment, split_items
from tabrl.cli.options.paths import protect_inputs, validate_table_path
from tabrl.views.registry import PlotContext


@dataclass
class ChoiceTableFlags:
    subject: Annotated[
        list[str] | None, declare_column_option("that identifies the subject. Repeat for more")
    ] = None
    choice: Annotated[str | None, declare_column_option("of choices")] = None
    reward: Annotated[
        list[str] | None, declare_column_option("of rewards. Repeat to add several")
    ] = None
    loss: Annotated[
        list[str] | None, declare_column_option("of losses to subtract. Repeat for more")
    ] = None
    trial: Annotated[str | None, declare_column_option("that orders the trials")] = None
    block: Annotated[
        list[str] | None,
        declare_column_option("at whose changes learning restarts, or none. Repeat for more"),
    ] = None
    stimulus: Annotated[
        list[str] | None,
        declare_column_option("of cues that each have their own values. Repeat for more"),
    ] = None
    ignore: Annotated[
        list[str] | None, declare_column_option("not to use or check. Repeat for more")
    ] = None
    where: Annotated[
        list[str] | None,
        declare_table_option("Fit only these rows. Repeat for more.", "COLUMN=VALUE"),
    ] = None
    missed: Annotated[
        list[str] | None,
        declare_table_option("A choice that marks a missed trial. Repeat for more.", "TEXT"),
    ] = None
    drop_missed: Annotated[
        bool | None,
        declare_option(
            "Remove the rows with no choice, or keep them as missed trials.",
            "--drop-missed/--keep-missed",
            panel=TABLES_PANEL,
        ),
    ] = None
    arms: Annotated[
        list[str] | None,
        declare_table_option("The number of arms, or their labels: 0,1,2.", "ARMS"),
    ] = None
    header: HeaderOption = None
    lookalikes: LookalikesOption = None
    sheet: SheetOption = None
    decimal: DecimalOption = None

    def build_arguments(self) -> dict[str, Any]:
        parsed_options = {"where": self._parse_row_filter(), "arms": self._parse_arms()}
        return get_specified_options(self) | parsed_options

    def _parse_row_filter(self) -> dict[str, list[str]]:
        """Column name → the values to keep."""
        row_filter: dict[str, list[str]] = {}
        for condition in self.where or ():
            column_name, value = split_assignment("--where", condition, syntax="COLUMN=VALUE")
            row_filter.setdefault(column_name, []).append(value)
        return row_filter

    def _parse_arms(self) -> int | list[str] | None:
        """A single integer is the number of arms. Anything else is their labels."""
        labels = split_items(self.arms)
        if labels is not None and len(labels) == 1 and labels[0].isdecimal():
            return int(labels[0])
        return labels


def run_fit(
    file: Annotated[
        str, typer.Argument(help="A table with a row per trial, or - for standard input.")
    ],
    model_options: ChoiceModelOptions,
    table_options: ChoiceTableFlags,
    output_options: OutputOptions,
    pooled: Annotated[
        bool, declare_option("Fit one set of parameters to all subjects.", "--pooled")
    ] = False,
    held_out: Annotated[
        bool | None,
        declare_option("Score each subject's last quarter. By default, when comparing models."),
    ] = None,
    trials: Annotated[
        Path | None, declare_output_file("Write the best model's values, trial by trial.")
    ] = None,
) -> None:
    """Fit learning models to people's choices."""
    validate_table_path(trials)
    protect_inputs(inputs=[file], outputs=[*output_options.paths, trials])
    output_options.resolve_plot_kind(tabrl.Fits, PlotContext(model_count=model_options.model_count))
    fits = tabrl.fit(
        file,
        pooled=pooled,
        held_out=held_out,
        **model_options.build_arguments(),
        **table_options.build_arguments(),
    )
    output_options.emit_result(fits, [create_table_output(trials, fits.trials)])
