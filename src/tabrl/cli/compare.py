"""`tabrl compare`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import tabrl
from tabrl.cli.options.declarations import (
    MODEL_PANEL,
    OUTPUT_PANEL,
    DiscountOption,
    MaxEpisodeStepsOption,
    declare_option,
)
from tabrl.cli.options.groups import get_specified_options
from tabrl.cli.options.model import ModelOptions
from tabrl.cli.options.output import OutputOptions
from tabrl.cli.options.parsing import parse_assignments, split_items
from tabrl.cli.options.paths import protect_inputs
from tabrl.cli.options.payoffs import ArmColumnsOption
from tabrl.errors import InputError
from tabrl.utils.specs import parse_spec
from tabrl.views.registry import PlotContext

_PAYOFF_TABLE_OPTION_NAMES = "header", "sheet", "decimal"  # of `ModelOptions`


@dataclass
class ExperimentOptions:
    """An option that is not specified takes its value from the TOML file, if there is one."""

    steps: Annotated[int | None, declare_option("Per run. By default 100,000, or 1,000 pulls.")] = (
        None
    )
    episodes: Annotated[int | None, declare_option("Per run, in place of --steps.")] = None
    seeds: Annotated[int | None, declare_option("Runs of each agent. By default, 32.")] = None
    tuning_seeds: Annotated[
        int | None, declare_option("Runs of each grid point. By default, as many as --seeds.")
    ] = None
    seed: Annotated[
        int | None, declare_option("The seed of all random numbers. By default, 0.")
    ] = None
    discount: DiscountOption = None
    max_episode_steps: MaxEpisodeStepsOption = None
    policy: Annotated[
        str | None,
        declare_option("For passive agents: a file, uniform or optimal.", metavar="FILE"),
    ] = None
    checkpoints: Annotated[
        int | None, declare_option("The number of points in each curve. By default, 20.")
    ] = None
    metric: Annotated[
        str | None,
        declare_option("What to rank by, such as regret or steps_to_share.", metavar="NAME"),
    ] = None
    average: Annotated[
        str | None,
        declare_option("Over seeds: iqm, or mean, as for bandits by default.", metavar="NAME"),
    ] = None
    share: Annotated[
        float | None,
        declare_option("The fraction of the optimum that counts as reaching it. By default, 0.95."),
    ] = None
    cluster: Annotated[str | None, declare_option("A Dask scheduler.", metavar="ADDRESS")] = None
    run_code: Annotated[bool, declare_option("Let a TOML file name Python code.", "--run-code")] = (
        False
    )


def run_compare(
    context: typer.Context,
    sources: Annotated[
        list[str], typer.Argument(help="A TOML file; or problems, as `learn` or `bandit` takes.")
    ],
    experiment_options: ExperimentOptions,
    model_options: ModelOptions,
    output_options: OutputOptions,
    agent: Annotated[
        list[str] | None,
        declare_option(
            "A name from `tabrl list`, or FILE.py:CLASS. Repeat for more.", metavar="NAME"
        ),
    ] = None,
    grid: Annotated[
        list[str] | None,
        declare_option(
            "Values of a hyperparameter to try. Repeat for more.", metavar="NAME=VALUE,VALUE"
        ),
    ] = None,
    bins: Annotated[
        str | None, declare_option("For continuous observations, as in `learn`.", metavar="LIST")
    ] = None,
    bandit: Annotated[
        bool, declare_option("The files are tables of payoffs.", "--bandit", panel=MODEL_PANEL)
    ] = False,
    arms: ArmColumnsOption = None,
    output_directory: Annotated[
        Path | None,
        declare_option(
            "Store the runs, results.parquet and report.html here.",
            "--out",
            panel=OUTPUT_PANEL,
            metavar="DIRECTORY",
        ),
    ] = None,
) -> None:
    """Run agents over many seeds, and rank them."""
    stored_paths = _list_stored_paths(output_directory, sources[0], experiment_options.run_code)
    protect_inputs(
        inputs=[*sources, experiment_options.policy],
        outputs=[*output_options.paths, *stored_paths],
    )
    # A grid may also come from a TOML file, so "tuning" can only be rejected after the runs.
    output_options.resolve_plot_kind(tabrl.Comparison, PlotContext(is_tuned=True))
    comparison = tabrl.compare(
        _build_problems(sources, model_options, bandit or bool(arms), split_items(arms)),
        agent,
        grid=parse_assignments("--grid", grid) or None,
        bins=None if bins is None else parse_spec(bins),
        out=output_directory,
        rerun=context.obj,
        **get_specified_options(experiment_options),
    )
    output_options.emit_result(comparison)


def _list_stored_paths(output_directory: Path | None, source: str, run_code: bool) -> list[Path]:
    """The files that `tabrl.compare` will write, in `--out` or else in the TOML file's `out`."""
    from tabrl.experiments.config_file import is_experiment_file, read_experiment
    from tabrl.experiments.results import REPORT_FILE_NAME, RESULTS_FILE_NAME

    if output_directory is None and is_experiment_file(source):
        output_directory = read_experiment(Path(source), run_code).arguments.get("out")
    if output_directory is None:
        return []
    return [output_directory.expanduser() / name for name in (RESULTS_FILE_NAME, REPORT_FILE_NAME)]


def _build_problems(
    sources: list[str], model_options: ModelOptions, are_payoff_tables: bool, arms: list[str] | None
) -> str | list[dict[str, Any]]:
    """The `problems` argument of `tabrl.compare`."""
    from tabrl.bandits.problems import is_bandit_spec
    from tabrl.experiments.config_file import is_experiment_file

    specified_options = get_specified_options(model_options)
    if any(map(is_experiment_file, sources)):
        if len(sources) > 1 or specified_options or are_payoff_tables:
            raise InputError(
                "A TOML file lists all the problems and their arguments, so it cannot be combined "
                "with other sources or with model options."
            )
        return sources[0]

    if not are_payoff_tables and not any(map(is_bandit_spec, sources)):
        bandit_arguments = {}
    else:
        bandit_arguments = _build_bandit_arguments(model_options, are_payoff_tables, arms)
    return [
        {"source": source, "bandit": True, "settings": dict(bandit_arguments)}
        if are_payoff_tables or is_bandit_spec(source)
        else {"source": model_options.load_model_or_env(source), "label": source}
        for source in sources
    ]


def _build_bandit_arguments(
    model_options: ModelOptions, is_payoff_table: bool, arms: list[str] | None
) -> dict[str, Any]:
    """Raises InputError for a model option that does not apply to a bandit problem."""
    arguments = model_options.parse_source_arguments()
    for name, value in sorted(get_specified_options(model_options).items()):
        if is_payoff_table and name in _PAYOFF_TABLE_OPTION_NAMES:
            arguments[name] = value
        elif name != "assignments":
            raise InputError(f"--{name.replace('_', '-')} does not apply to a bandit problem.")
    if arms is not None:
        arguments["arms"] = arms
    return arguments
