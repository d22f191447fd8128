"""`compare`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tabrl.experiments.call_formatting import format_compare_call
from tabrl.experiments.config import build_experiment_config
from tabrl.experiments.config_file import is_experiment_file, read_experiment
from tabrl.experiments.options import (
    AgentsLike,
    Average,
    ClusterLike,
    GridLike,
    Metric,
    ProblemsLike,
    override_options,
)
from tabrl.experiments.results import REPORT_FILE_NAME, RESULTS_FILE_NAME, Comparison
from tabrl.experiments.runner import run_experiment
from tabrl.experiments.store import open_run_store
from tabrl.formats.types import FilePath
from tabrl.learning.environments.base import Bins
from tabrl.model.policy import PolicyLike
from tabrl.utils.fork_guard import raise_if_polars_was_forked


def compare(
    problems: ProblemsLike,
    agents: AgentsLike | None = None,
    *,
    grid: GridLike | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: int | None = None,
    tuning_seeds: int | None = None,
    seed: int | None = None,
    discount: float | None = None,
    max_episode_steps: int | None = None,
    policy: PolicyLike | None = None,
    bins: Bins | None = None,
    bandit: bool | None = None,
    arms: Sequence[str | int] | None = None,
    checkpoints: int | None = None,
    metric: Metric | None = None,
    average: Average | None = None,
    share: float | None = None,
    out: FilePath | None = None,
    cluster: ClusterLike | None = None,
    run_code: bool = False,
    progress: bool = True,
    rerun: str | None = None,
) -> Comparison:
    """Run every agent on every problem over many seeds, and rank the agents.

    Parameters
    ----------
    problems : problem, list, dict or path
        One problem, a list of problems, or a dict from labels to problems. A problem is an `MDP`,
        a Gymnasium env, or anything that `load` or `bandit` accepts. It can also be a dict with
        the key "source" and any of "label", "settings", "bandit", "arms", "steps", "episodes",
        "discount", "max_episode_steps", "policy" and "bins", which override the arguments below.

        Alternatively, the path of a TOML file whose keys are `problems` and the parameters from
        `agents` to `out`. An argument that is not None overrides the file's top-level key.
    agents : agent, list or dict
        One agent, a list of agents, or a dict from labels to agents. An agent is a spec such as
        ``"sarsa(trace_decay=0.8)"``, an `Agent`, its class, or ``"FILE.py:CLASS"``. It can also be
        a dict with the key "agent" and any of "label", "settings" and "grid". It may be omitted
        only if a TOML file lists the agents.
    grid : dict of str to list, optional
        The values to search for each name. A name applies to every agent that leaves that
        hyperparameter unset, or whose spec contains the name as a placeholder. The best point on
        `tuning_seeds` runs is scored on `seeds` independent runs.
    steps : int, optional
        The number of steps in each run. The default is 100,000; on a bandit it is 1,000, or the row
        count of a table of payoffs.
    episodes : int, optional
        The number of episodes in each run, instead of `steps`.
    seeds : int, default 32
        The number of runs of each agent on each problem.
    tuning_seeds : int, optional
        The number of runs of each grid point. The default is `seeds`.
    seed : int, default 0
        The base seed of all runs. Every agent gets the same random streams.
    discount : float, optional
        The discount factor, from 0 to 1. The default is the model's.
    max_episode_steps : int, optional
        The number of steps after which an episode is truncated, as for `learn`.
    policy : policy, path, "uniform" or "optimal", optional
        The policy whose values passive agents learn, as for `learn`.
    bins : int or sequence, optional
        The number of bins, or their edges, for each dimension of a continuous observation.
    bandit : bool, default False
        Whether files and data frames in `problems` are tables of payoffs rather than models.
    arms : sequence of str or int, optional
        The columns of those tables that are arms, as for `bandit`. It implies ``bandit=True``.
    checkpoints : int, default 20
        The number of points in each curve.
    metric : str, optional
        The metric to rank by: "steps_to_share", or the final value of "policy_value", "return",
        "regret", "rms_error", "reward" or "best_share". The default is "policy_value"; for passive
        agents "rms_error", or "return" without a model; and for a bandit "regret".
    average : {"iqm", "mean"}, optional
        The average over seeds. The default is the interquartile mean, or the mean for a bandit.
    share : float, default 0.95
        The fraction of the optimum that "steps_to_share" refers to.
    out : str or path, optional
        The output directory, for results.parquet, report.html and every finished run. A later call
        with the same directory computes only the missing runs.
    cluster : str, distributed.Client or Dask cluster, optional
        The Dask scheduler to run on. By default, runs use all local cores.
    run_code : bool, default False
        Whether a TOML file may refer to Python code, which is then executed.
    progress : bool, default True
        Whether a long call shows a progress bar on a terminal.
    rerun : str, optional
        The command that the report shows for reproduction. The default is this call.

    Returns
    -------
    Comparison
        The ranking, and the curves of every run.

    Raises
    ------
    InputError
        If an argument is invalid, which is checked before any run starts; if an env or agent
        raises an exception; or if a worker or the scheduler fails. Finished runs stay in `out`.

    Notes
    -----
    The 95% interval of a score is an expanded percentile bootstrap interval, and needs five seeds.
    Agents are compared on paired seeds with Wilcoxon's signed-rank test, or with a t-test if
    `average` is "mean", and with Holm's correction at the 5% level for each problem.

    The results do not depend on the number of cores, on `cluster` or on interruptions.

    References
    ----------
    Hesterberg (2015), "What teachers should know about the bootstrap".

    Examples
    --------
    >>> import tabrl
    >>> agents = {"slow": "q-learning(learning_rate=0.0001)", "default": "q-learning"}
    >>> comparison = tabrl.compare("grid-4x3", agents, steps=2000, seeds=30)
    >>> [(entry.rank, entry.agent) for entry in comparison.ranking]
    [(1, 'default'), (2, 'slow')]

    Select a hyperparameter by grid search:

    >>> grid = {"learning_rate": [0.0001, 0.2]}
    >>> tabrl.compare("grid-4x3", "q-learning", grid=grid, steps=2000).ranking[0].variant
    'learning_rate=0.2'
    """
    raise_if_polars_was_forked()
    all_arguments: dict[str, Any] = {
        "problems": problems,
        "agents": agents,
        "grid": grid,
        "steps": steps,
        "episodes": episodes,
        "seeds": seeds,
        "tuning_seeds": tuning_seeds,
        "seed": seed,
        "discount": discount,
        "max_episode_steps": max_episode_steps,
        "policy": policy,
        "bins": bins,
        "bandit": bandit,
        "arms": arms,
        "checkpoints": checkpoints,
        "metric": metric,
        "average": average,
        "share": share,
        "out": out,
        "run_code": run_code or None,
    }
    arguments = {name: value for name, value in all_arguments.items() if value is not None}
    rerun = rerun or format_compare_call(arguments)
    if is_experiment_file(problems):
        path = Path(arguments.pop("problems"))
        experiment_file = read_experiment(path, run_code)
        arguments = override_options(experiment_file.arguments, arguments)
        rerun += f"\n\n# {path.name}\n{experiment_file.text}"

    config = build_experiment_config(arguments)
    output_directory = Path(arguments["out"]).expanduser() if "out" in arguments else None
    with open_run_store(output_directory) as store:
        comparison = run_experiment(
            config,
            store,
            cluster=cluster,
            show_progress=progress,
            rerun=rerun,
            output_directory=output_directory,
        )
        if output_directory is not None:  # The store's lock covers these files too.
            comparison.save(output_directory / RESULTS_FILE_NAME)
            comparison.report(output_directory / REPORT_FILE_NAME)
    return comparison
