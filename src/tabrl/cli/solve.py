"""`tabrl solve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import tabrl
from tabrl.cli.options.criterion import CriterionOptions, load_optional_values
from tabrl.cli.options.declarations import declare_option
from tabrl.cli.options.model import ModelOptions, SourceArgument
from tabrl.cli.options.output import OutputOptions
from tabrl.cli.options.paths import protect_inputs
from tabrl.views.registry import PlotContext

if TYPE_CHECKING:
    from tabrl.planning.solution_methods import MethodName


def run_solve(
    source: SourceArgument,
    model_options: ModelOptions,
    criterion_options: CriterionOptions,
    output_options: OutputOptions,
    method: Annotated[str, declare_option("See `tabrl list`.", metavar="NAME")] = "auto",
    warm_start: Annotated[
        Path | None, declare_option("Initial values, as -o writes them.", metavar="FILE")
    ] = None,
    max_iterations: Annotated[int, declare_option("Fail after this many backups.")] = 1_000_000,
    iterates: Annotated[
        bool, declare_option("Show the values after each step of value-iteration.", "--iterates")
    ] = False,
) -> None:
    """Find the optimal policy of a model, with a proven error bound."""
    protect_inputs(inputs=[source, criterion_options.terminal_values], outputs=output_options.paths)
    mdp = model_options.load_model(source)
    plot_context = PlotContext(mdp=mdp, horizon=criterion_options.horizon)
    output_options.resolve_plot_kind(tabrl.Solution, plot_context)
    if iterates and method == "auto":
        method = "value-iteration"
    solution = tabrl.solve(
        mdp,
        method=cast("MethodName", method),  # `solve` validates it.
        warm_start=load_optional_values(warm_start, replace_infinite=True),
        max_iterations=max_iterations,
        iterates=iterates,
        **criterion_options.build_arguments(),
    )
    output_options.emit_result(solution)
