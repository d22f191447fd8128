"""`tabrl bandit`."""

from typing import Annotated

import tabrl
from tabrl.cli.options.declarations import (
    CheckpointsOption,
    SeedCountOption,
    SeedOption,
    declare_option,
)
from tabrl.cli.options.groups import get_specified_options
from tabrl.cli.options.output import OutputOptions
from tabrl.cli.options.paths import protect_inputs
from tabrl.cli.options.payoffs import BanditProblemArgument, PayoffTableOptions


def run_bandit(
    problem: BanditProblemArgument,
    table_options: PayoffTableOptions,
    output_options: OutputOptions,
    agent: Annotated[
        str, declare_option("A bandit agent from `tabrl list`: 'ucb(c=2)'.", metavar="NAME")
    ] = "thompson",
    steps: Annotated[
        int | None, declare_option("Pulls per seed. By default 1,000, or a table's row count.")
    ] = None,
    seeds: SeedCountOption = 1000,
    seed: SeedOption = 0,
    checkpoints: CheckpointsOption = 100,
) -> None:
    """Simulate an agent on a bandit problem."""
    protect_inputs(inputs=[problem], outputs=output_options.paths)
    output_options.resolve_plot_kind(tabrl.BanditRun)
    run = tabrl.bandit(
        problem,
        agent,
        steps=steps,
        seeds=seeds,
        seed=seed,
        checkpoints=checkpoints,
        **get_specified_options(table_options),
    )
    output_options.emit_result(run)
