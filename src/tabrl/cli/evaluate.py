"""`tabrl evaluate`."""

from typing import Annotated

import tabrl
from tabrl.cli.options.criterion import CriterionOptions
from tabrl.cli.options.declarations import declare_option
from tabrl.cli.options.model import ModelOptions, SourceArgument
from tabrl.cli.options.output import OutputOptions
from tabrl.cli.options.paths import protect_inputs
from tabrl.views.registry import PlotContext


def run_evaluate(
    source: SourceArgument,
    model_options: ModelOptions,
    criterion_options: CriterionOptions,
    output_options: OutputOptions,
    policy: Annotated[
        str, declare_option("A policy file, such as -o writes; or uniform.", metavar="FILE")
    ],
) -> None:
    """Find the exact values of a policy."""
    protect_inputs(
        inputs=[source, policy, criterion_options.terminal_values], outputs=output_options.paths
    )
    mdp = model_options.load_model(source)
    output_options.resolve_plot_kind(tabrl.Evaluation, PlotContext(mdp=mdp))
    evaluation = tabrl.evaluate(mdp, policy, **criterion_options.build_arguments())
    output_options.emit_result(evaluation)
