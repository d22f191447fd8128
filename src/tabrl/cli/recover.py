"""`tabrl recover`."""

from typing import Annotated

import tabrl
from tabrl.cli.options.choice_models import ChoiceModelOptions
from tabrl.cli.options.declarations import declare_option
from tabrl.cli.options.groups import get_specified_options
from tabrl.cli.options.output import OutputOptions
from tabrl.cli.options.paths import protect_inputs
from tabrl.cli.options.payoffs import BanditProblemArgument, PayoffTableOptions


def run_recover(
    problem: BanditProblemArgument,
    model_options: ChoiceModelOptions,
    table_options: PayoffTableOptions,
    output_options: OutputOptions,
    subjects: Annotated[int, declare_option("Subjects to simulate from each model.")] = 50,
    steps: Annotated[int, declare_option("Trials per subject.")] = 300,
) -> None:
    """Check by simulation that models and their parameters can be recovered."""
    protect_inputs(inputs=[problem], outputs=output_options.paths)
    output_options.resolve_plot_kind(tabrl.Recovery)
    recovery = tabrl.recover(
        problem=problem,
        subjects=subjects,
        steps=steps,
        **model_options.build_arguments(),
        **get_specified_options(table_options),
    )
    output_options.emit_result(recovery)
