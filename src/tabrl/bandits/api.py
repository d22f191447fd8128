"""`bandit`, and the conversion of its arguments."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from tabrl.agents.registry import Hyperparameter
from tabrl.bandits.base import BanditAgent
from tabrl.bandits.problems import BANDIT_PROBLEMS, BanditProblem, RecordedPayoffs, is_bandit_spec
from tabrl.bandits.registry import create_bandit_agent
from tabrl.bandits.results import BanditRun, build_bandit_run
from tabrl.bandits.simulation import BanditSimulation, create_bandit_streams
from tabrl.errors import InputError, create_unknown_name_error
from tabrl.formats.types import DecimalMark, TableSource
from tabrl.model.input_conversion import to_float_array
from tabrl.runtime.arrays import IntArray
from tabrl.runtime.batch_runner import MAX_SEEDS, compute_checkpoints
from tabrl.runtime.progress import Progress
from tabrl.utils.specs import create_from_spec
from tabrl.utils.validation import validate_int

BanditProblemLike: TypeAlias = BanditProblem | TableSource | Sequence[Sequence[float]]

TABLE_OPTIONS = "arms", "sheet", "decimal", "header"

_MAX_STEPS = 10**15
_MAX_CURVE_ROWS = 100_000_000  # seeds × checkpoints
_PATH_CHARACTERS = frozenset("./-")  # "-" is standard input.


def bandit(
    problem: BanditProblemLike,
    agent: BanditAgent | str = "thompson",
    *,
    steps: int | None = None,
    seeds: int = 1000,
    seed: int = 0,
    checkpoints: int = 100,
    progress: bool = True,
    arms: Sequence[str | int] | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    header: bool | None = None,
    **settings: Hyperparameter,
) -> BanditRun:
    """Simulate an agent on a multi-armed bandit problem, over many seeds.

    Parameters
    ----------
    problem : str, path, data frame, dict or array_like
        The spec of a built-in problem, such as ``"bernoulli([0.2, 0.5])"``, or a table of payoffs
        with a row per trial and a column per arm. ``tabrl list`` shows the built-in problems.
    agent : str, default "thompson"
        The spec of a bandit agent, such as ``"ucb(c=2)"``. ``tabrl list`` shows the agents.
    steps : int, optional
        The number of pulls per seed. The default is 1,000, or the row count of a table.
    seeds : int, default 1000
        The number of independent runs.
    seed : int, default 0
        The base seed of all runs. With the same `seed`, every agent gets the same arm means.
    checkpoints : int, default 100
        The number of evenly spaced points in each curve, up to one per pull.
    progress : bool, default True
        Whether a long call shows a progress bar on a terminal.
    arms : sequence of str or int, optional
        The columns of a table that are arms, by name or index. The default is every numeric column
        that is not a row index or a date.
    sheet : str, optional
        The sheet of a workbook, as for `load`.
    decimal : {".", ","}, optional
        The decimal mark of a text table. By default it is inferred.
    header : bool, optional
        Whether the first row of a table contains column names. By default it is inferred.
    **settings
        Hyperparameters of `agent`, which override those in its spec.

    Returns
    -------
    BanditRun
        The regret, reward and curves of every seed.

    Raises
    ------
    InputError
        If a name is unknown, an option is out of range, `steps` exceeds the row count of a table,
        or the arms of a table are ambiguous.

    Notes
    -----
    The regret of a run is Σₜ (μ*ₜ − μₜ(aₜ)), where μₜ(a) is the mean reward of arm a on trial t,
    aₜ is the pulled arm, and μ*ₜ is the greatest mean. For a table, μₜ(a) is the payoff, and μ*ₜ is
    that of the column with the highest total over the first `steps` rows.

    Examples
    --------
    >>> import tabrl
    >>> run = tabrl.bandit("bernoulli([0.2, 0.8])", "thompson", steps=300, seeds=100)
    >>> run.regrets.shape
    (100,)
    >>> run.regret < 5 and run.best_share > 0.95
    True
    """
    bandit_problem = create_bandit_problem(
        problem, arms=arms, sheet=sheet, decimal=decimal, header=header
    )
    seed_count = validate_int("seeds", seeds, maximum=MAX_SEEDS)
    checkpoint_count = validate_int(
        "checkpoints", checkpoints, maximum=_MAX_CURVE_ROWS // seed_count
    )
    simulation = BanditSimulation(
        problem=bandit_problem,
        checkpoint_steps=compute_checkpoint_steps(bandit_problem, steps, checkpoint_count),
        agent=create_bandit_agent(agent, bandit_problem.arm_count, **settings),
        streams=create_bandit_streams(seed, seed_count),
    )
    with Progress("Simulating", progress) as progress_bar:
        totals = simulation.simulate_seeds(progress_bar.update, use_threads=True)
    return build_bandit_run(simulation, totals)


def compute_checkpoint_steps(
    problem: BanditProblem, steps: int | None, checkpoint_count: int
) -> IntArray:
    """The number of pulls at each checkpoint. The last is the length of the run."""
    if steps is None:
        steps = problem.default_steps
    steps = validate_int("steps", steps, maximum=_MAX_STEPS)
    if steps > problem.max_steps:
        raise InputError(
            f"steps cannot exceed the number of trials; got steps={steps:,}, and {problem} has "
            f"{problem.max_steps:,} trials."
        )
    return np.array(compute_checkpoints(0, steps, checkpoint_count))


def create_bandit_problem(source: Any, **table_options: Any) -> BanditProblem:
    """Convert a `BanditProblemLike`. Only a table of payoffs takes `TABLE_OPTIONS`."""
    options = {name: value for name, value in table_options.items() if value is not None}
    for name in options:
        if name not in TABLE_OPTIONS:
            raise create_unknown_name_error("setting of a table of payoffs:", name, TABLE_OPTIONS)

    # A misspelt name is treated as a spec, so that the error suggests the right one.
    is_spec = isinstance(source, str) and (
        is_bandit_spec(source) or _PATH_CHARACTERS.isdisjoint(source)
    )
    if not is_spec and not isinstance(source, BanditProblem):
        return _read_recorded_payoffs(source, options)
    if options:
        raise InputError(
            f"{min(options)} applies only to a table of payoffs; got the problem {source}. Put "
            "the settings of a built-in problem in parentheses, as in testbed(arms=5)."
        )
    if isinstance(source, BanditProblem):
        return source
    return create_from_spec("bandit problem", source, BANDIT_PROBLEMS)


def _read_recorded_payoffs(source: Any, options: dict[str, Any]) -> RecordedPayoffs:
    from tabrl.formats.payoffs import read_payoffs
    from tabrl.formats.tables.data_frames import is_table_object

    if not isinstance(source, str | Path) and not is_table_object(source):
        payoffs = to_float_array("A table of payoffs", source)
        if not options or payoffs.ndim != 2:  # `RecordedPayoffs` rejects any other shape.
            arm_count = payoffs.shape[-1] if payoffs.ndim else 0
            return RecordedPayoffs("a table of payoffs", range(arm_count), payoffs)
        source = dict(enumerate(payoffs.T))  # The options select among these columns.
    table = read_payoffs(source, **options)
    return RecordedPayoffs(table.source_name, table.arm_names, table.payoffs)
