"""Validate the arguments of `compare` in full, before any run starts."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tabrl.bandits.api import create_bandit_problem
from tabrl.bandits.problems import BANDIT_PROBLEMS, BanditProblem, is_bandit_spec
from tabrl.errors import InputError, create_unknown_name_error
from tabrl.experiments.agent_grid import AgentSpec, Grid, Variant, parse_agent_template, parse_grid
from tabrl.experiments.entries import (
    AGENT_SCHEMA,
    PROBLEM_SCHEMA,
    Entry,
    get_settings,
    parse_labelled_entries,
)
from tabrl.experiments.options import (
    COMPARISON_OPTION_KEYS,
    PROBLEM_OPTION_KEYS,
    TASK_OPTION_KEYS,
    ComparisonOptions,
    TaskOptions,
    override_options,
    select_options,
)
from tabrl.experiments.seed_statistics import TRIM_BY_AVERAGE
from tabrl.experiments.tasks.bandit import BanditTask
from tabrl.experiments.tasks.base import ExperimentTask
from tabrl.experiments.tasks.environment import create_environment_task
from tabrl.runtime.batch_runner import MAX_SEEDS
from tabrl.utils.specs import create_from_spec
from tabrl.utils.validation import validate_float, validate_int

MAX_AGENTS = 100
MAX_VARIANTS = 20_000  # over all problems and agents
MAX_ROWS = 100_000_000  # runs × checkpoints


class ProblemAgentKey(NamedTuple):
    """The labels of one problem and one agent."""

    problem: str
    agent: str

    def __str__(self) -> str:
        return f"{self.agent} on {self.problem}"


@dataclass(frozen=True)
class ExperimentConfig:
    """The validated arguments of `compare`."""

    tasks: dict[str, ExperimentTask]  # by the problem's label
    agent_labels: list[str]
    variants: dict[ProblemAgentKey, list[Variant]]
    seed_count: int
    tuning_seed_count: int
    base_seed: int
    metric: str | None  # None selects each task's default.
    average: str | None  # likewise
    share: float


def build_experiment_config(arguments: Mapping[str, Any]) -> ExperimentConfig:
    """`arguments` are those of `compare` that the caller or an experiment file has set."""
    options = ComparisonOptions(**select_options(arguments, COMPARISON_OPTION_KEYS))
    seed_count = validate_int("seeds", options.seeds, maximum=MAX_SEEDS)
    tuning_seed_count = seed_count
    if options.tuning_seeds is not None:
        tuning_seed_count = validate_int("tuning_seeds", options.tuning_seeds, maximum=MAX_SEEDS)
    base_seed = validate_int("seed", options.seed, minimum=0)
    checkpoint_count = validate_int("checkpoints", options.checkpoints, maximum=MAX_ROWS)
    share = validate_float("share", options.share, 0, 1)
    if options.average not in (None, *TRIM_BY_AVERAGE):
        raise create_unknown_name_error("average", options.average, TRIM_BY_AVERAGE)
    shared_grid = parse_grid(options.grid or {})

    agent_specs = _create_agent_specs(arguments.get("agents"))
    tasks = _create_tasks(arguments, options.metric, checkpoint_count)
    grids = _resolve_grids(tasks, agent_specs, shared_grid)
    run_count = _count_runs(grids, seed_count, tuning_seed_count)
    validate_int("Runs × checkpoints", run_count * checkpoint_count, maximum=MAX_ROWS)

    variants = {}
    for key, grid in grids.items():
        task = tasks[key.problem]
        with _prefix_errors(str(key)):
            variants[key] = agent_specs[key.agent].create_variants(task, grid)
            task.validate_agent(variants[key][0].agent)

    return ExperimentConfig(
        tasks=tasks,
        agent_labels=list(agent_specs),
        variants=variants,
        seed_count=seed_count,
        tuning_seed_count=tuning_seed_count,
        base_seed=base_seed,
        metric=options.metric,
        average=options.average,
        share=share,
    )


def _create_agent_specs(agents: object) -> dict[str, AgentSpec]:
    agent_specs = {
        label: AgentSpec(
            label=label,
            hyperparameters=get_settings(entry),
            grid=parse_grid(entry.get("grid", {})),
            template=parse_agent_template(entry["agent"]),
        )
        for label, entry in parse_labelled_entries(agents, AGENT_SCHEMA).items()
    }
    validate_int("The number of agents", len(agent_specs), maximum=MAX_AGENTS)
    return agent_specs


def _create_tasks(
    arguments: Mapping[str, Any], metric: str | None, checkpoint_count: int
) -> dict[str, ExperimentTask]:
    defaults = select_options(arguments, PROBLEM_OPTION_KEYS)
    tasks = {}
    for label, entry in parse_labelled_entries(arguments.get("problems"), PROBLEM_SCHEMA).items():
        with _prefix_errors(label):
            task = _create_task(override_options(defaults, entry), checkpoint_count)
            if metric and metric not in task.metrics:
                raise create_unknown_name_error("metric for this problem:", metric, task.metrics)
        tasks[label] = task
    return tasks


def _create_task(entry: Entry, checkpoint_count: int) -> ExperimentTask:
    source = entry["source"]
    settings = get_settings(entry)
    arms = entry.get("arms")
    options = TaskOptions(**select_options(entry, TASK_OPTION_KEYS))
    if is_bandit_spec(source) and arms is None:
        problem = create_from_spec("bandit problem", source, BANDIT_PROBLEMS, **settings)
    elif entry.get("bandit") or arms is not None or isinstance(source, BanditProblem | np.ndarray):
        problem = create_bandit_problem(source, **{"arms": arms, **settings})
    else:
        return create_environment_task(source, settings, options, checkpoint_count)
    return BanditTask(problem, options, checkpoint_count)


def _resolve_grids(
    tasks: Mapping[str, ExperimentTask], agent_specs: Mapping[str, AgentSpec], shared_grid: Grid
) -> dict[ProblemAgentKey, Grid]:
    """The grid of each agent on each problem. Every shared name must apply to some agent."""
    grids = {}
    tunable_names: dict[str, None] = {}  # an ordered set
    for problem_label, task in tasks.items():
        for agent_label, agent_spec in agent_specs.items():
            key = ProblemAgentKey(problem_label, agent_label)
            grids[key] = agent_spec.resolve_grid(task, shared_grid)
            tunable_names |= dict.fromkeys(agent_spec.list_tunable_names(task))
    for name in shared_grid:
        if name not in tunable_names:
            raise create_unknown_name_error("name in the grid:", name, tunable_names)
    return grids


def _count_runs(
    grids: Mapping[ProblemAgentKey, Grid], seed_count: int, tuning_seed_count: int
) -> int:
    """Count the runs of both stages. Raise InputError if the grids have too many points."""
    grid_sizes = [math.prod(map(len, grid.values())) for grid in grids.values()]
    validate_int("The number of grid points", sum(grid_sizes), maximum=MAX_VARIANTS)
    tuned_variant_count = sum(size for size in grid_sizes if size > 1)
    return len(grids) * seed_count + tuned_variant_count * tuning_seed_count


@contextlib.contextmanager
def _prefix_errors(prefix: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}: {error}") from None
