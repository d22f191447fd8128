"""`tabrl estimate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

import tabrl
from tabrl.cli.options.declarations import (
    TABLES_PANEL,
    DecimalOption,
    HeaderOption,
    LookalikesOption,
    SeedOption,
    SheetOption,
    declare_column_option,
    declare_option,
    declare_output_file,
    declare_table_option,
)
from tabrl.cli.options.groups import get_specified_options
from tabrl.cli.options.output import ExtraOutput, OutputOptions, create_table_output
from tabrl.cli.options.paths import protect_inputs, validate_model_path, validate_table_path

if TYPE_CHECKING:
    from tabrl.offline.api import EstimateMethod

_COLLECT_ROW_COUNT = 100


@dataclass
class LogTableFlags:
    state: Annotated[
        list[str] | None, declare_column_option("of states. Repeat for a state of several columns")
    ] = None
    action: Annotated[str | None, declare_column_option("of actions")] = None
    reward: Annotated[str | None, declare_column_option("of rewards")] = None
    cost: Annotated[str | None, declare_column_option("of costs, to minimise")] = None
    next_state: Annotated[
        list[str] | None, declare_column_option("of next states. Repeat for more")
    ] = None
    episode: Annotated[
        list[str] | None, declare_column_option("of episode ids. Repeat for more")
    ] = None
    step: Annotated[
        str | None, declare_column_option("of steps or times, to order an episode's rows")
    ] = None
    terminated: Annotated[str | None, declare_column_option("that marks termination")] = None
    truncated: Annotated[str | None, declare_column_option("that marks a time limit")] = None
    propensity: Annotated[str | None, declare_column_option("of each action's probability")] = None
    episodes_end: Annotated[
        str | None,
        declare_table_option(
            "How episodes end, if no column says: terminated or truncated.", "ENDING"
        ),
    ] = None
    row_order: Annotated[
        str | None, declare_table_option("What orders an episode's rows: file, or step.", "ORDER")
    ] = None
    date_order: Annotated[
        str | None,
        declare_table_option("The order of ambiguous dates: dmy, mdy or ymd.", "ORDER"),
    ] = None
    bandit: Annotated[
        bool, declare_option("Each row is a whole episode.", "--bandit", panel=TABLES_PANEL)
    ] = False
    lookalikes: LookalikesOption = None
    header: HeaderOption = None
    sheet: SheetOption = None
    decimal: DecimalOption = None


def run_estimate(
    log: Annotated[
        str, typer.Argument(help="A table with a row per step, or - for standard input.")
    ],
    table_options: LogTableFlags,
    output_options: OutputOptions,
    discount: Annotated[
        float | None, declare_option("From 0 to 1. A bandit log needs none.")
    ] = None,
    method: Annotated[
        str, declare_option("cautious or certainty-equivalent.", metavar="NAME")
    ] = "cautious",
    policy: Annotated[
        str | None,
        declare_option("Evaluate this policy instead: a file, or uniform.", metavar="FILE"),
    ] = None,
    agent: Annotated[
        str | None, declare_option("Let this agent replay the log.", metavar="NAME")
    ] = None,
    prior: Annotated[
        float, declare_option("The pseudocount of each pair, in the model that --save writes.")
    ] = 0.0,
    seed: SeedOption = 0,
    save: Annotated[Path | None, declare_output_file("Write the estimated model.")] = None,
    collect: Annotated[
        Path | None, declare_output_file("Write the pairs for which more data would help most.")
    ] = None,
) -> None:
    """Find a policy that a log supports, and estimate its value."""
    validate_model_path(save)
    validate_table_path(collect)
    protect_inputs(inputs=[log, policy], outputs=[*output_options.paths, save, collect])
    output_options.resolve_plot_kind(tabrl.Estimate)
    estimate = tabrl.estimate(
        log,
        discount=discount,
        method=cast("EstimateMethod", method),  # `estimate` validates it.
        policy=policy,
        agent=agent,
        prior=prior,
        seed=seed,
        **get_specified_options(table_options),
    )
    extra_outputs = [
        ExtraOutput(save, lambda path: tabrl.save(estimate.mdp, path)),
        create_table_output(collect, lambda: estimate.where_to_collect(_COLLECT_ROW_COUNT)),
    ]
    output_options.emit_result(estimate, extra_outputs)
