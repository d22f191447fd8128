"""`tabrl convert`."""

from pathlib import Path
from typing import Annotated

import typer

import tabrl
from tabrl.cli.options.declarations import JsonOption, declare_option
from tabrl.cli.options.model import ModelOptions, SourceArgument
from tabrl.cli.options.output import PlotOptions
from tabrl.cli.options.paths import protect_inputs, validate_model_path
from tabrl.views.escaping import escape_controls
from tabrl.views.registry import PlotContext, build_record


def run_convert(
    source: SourceArgument,
    model_options: ModelOptions,
    destination: Annotated[
        Path, typer.Argument(help="A .tabrl, .csv, .tsv, .parquet or .xlsx file.")
    ],
    plot_options: PlotOptions,
    discount: Annotated[float | None, declare_option("A discount to store in the file.")] = None,
    json: JsonOption = False,
) -> None:
    """Write a model as a .tabrl file or as a table."""
    from tabrl.model.revision import revise_model
    from tabrl.views.json_output import dump_json
    from tabrl.views.text.models import describe_model

    validate_model_path(destination)
    protect_inputs(inputs=[source], outputs=[destination, plot_options.plot])
    mdp = revise_model(model_options.load_model(source), discount=discount)
    plot_options.resolve_plot_kind(tabrl.MDP, PlotContext(mdp=mdp))
    tabrl.save(mdp, destination)
    plot_options.write_plot(mdp)
    if json:
        print(dump_json({"file": str(destination), **build_record(mdp)}))
    else:
        for line in [*describe_model(mdp), f"Wrote {destination}"]:
            print(escape_controls(line))
