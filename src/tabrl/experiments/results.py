"""The result of `compare`."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tabrl.displayable import Displayable, render_comparison_report
from tabrl.errors import create_unknown_name_error
from tabrl.experiments.options import Stage
from tabrl.experiments.problem_summary import ProblemSummary
from tabrl.experiments.ranking import RankingEntry, rank_agents, summarize_scores
from tabrl.experiments.results_file import (
    ComparisonMetadata,
    encode_metadata,
    read_results_file,
    write_results_file,
)
from tabrl.experiments.scores import compute_scores, pivot_by_seed
from tabrl.formats.atomic_write import open_atomic
from tabrl.formats.types import FilePath
from tabrl.learning.truncation import describe_truncations

RESULTS_FILE_NAME = "results.parquet"
REPORT_FILE_NAME = "report.html"
GRID_COLUMN_PREFIX = "grid_"


class _GroupKey(NamedTuple):
    """The columns that identify the seeds of one variant of one agent, in one stage."""

    problem: str
    agent: str
    stage: Stage
    variant: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(ComparisonMetadata, Displayable):
    """The result of `compare`: the curves and the ranking of several agents, over many seeds.

    `print` shows the ranking, and `plot` draws the curves, the ranking or the grids.

    Attributes
    ----------
    ranking : list of RankingEntry
        An entry for each problem and agent, best first within each problem.
    problems : list of ProblemSummary
        The label, options and metric of each problem.
    agents : list of str
        The label of each agent.
    seeds : int
        The number of runs of each agent on each problem.
    tuning_seeds : int
        The number of runs of each point of a grid.
    seed : int
        The base seed of all runs.
    rerun : str
        The call or command that repeats the comparison.
    replays : dict
        For each gridworld, by label, the snapshots that the report's slider shows.
    new_runs : int
        The number of runs that this call computed, as opposed to read from `folder`.
    folder : pathlib.Path or None
        The output directory, if `compare` had one.

    Examples
    --------
    >>> import tabrl
    >>> comparison = tabrl.compare("bernoulli([0.2, 0.8])", ["epsilon-greedy(1)", "thompson"])
    >>> comparison.ranking_frame().select("rank", "agent").rows()
    [(1, 'thompson'), (2, 'epsilon-greedy(1)')]
    >>> comparison.save("results.parquet")
    >>> tabrl.Comparison.load("results.parquet").ranking == comparison.ranking
    True
    """

    _curves: pl.DataFrame
    new_runs: int = 0
    folder: Path | None = None

    @classmethod
    def load(cls, path: FilePath) -> Comparison:
        """Read a stored comparison, without running anything.

        Parameters
        ----------
        path : str or path
            A file that `save` wrote, or the output directory of `compare`.

        Returns
        -------
        Comparison
            The comparison, whose `new_runs` is 0 and whose `folder` is None.

        Raises
        ------
        InputError
            If the file is not a comparison, is damaged, or is from a newer version of tabrl.
        """
        file_path = Path(path) / RESULTS_FILE_NAME if Path(path).is_dir() else Path(path)
        curves, metadata = read_results_file(file_path)
        return cls(**vars(metadata), _curves=curves)

    def save(self, path: FilePath) -> None:
        """Write the curves and the metadata as one Parquet file, which `load` reads.

        Parameters
        ----------
        path : str or path
            The file to create or replace.
        """
        write_results_file(Path(path), self._curves, metadata=self)

    def report(self, path: FilePath) -> None:
        """Write the ranking, curves and options as one HTML file that needs no network.

        Parameters
        ----------
        path : str or path
            The file to create or replace.
        """
        page = render_comparison_report(self).encode(errors="replace")
        with open_atomic(Path(path)) as file:
            file.write(page)

    @cached_property
    def ranking(self) -> list[RankingEntry]:
        """An entry for each problem and agent, best first. It is derived from the curves."""
        return [
            entry
            for problem in self.problems
            for entry in rank_agents(problem, self.get_final_curves(problem))
        ]

    @property
    def about(self) -> dict[str, Any]:
        """The metadata, with the keys that results.parquet stores it under."""
        return encode_metadata(self)

    @property
    def is_tuned(self) -> bool:
        """Whether any agent had a grid of more than one point."""
        return any(key.stage == "tuning" for key in self._curves_by_group)

    def to_frame(self) -> pl.DataFrame:
        """Return the curves of every run.

        Returns
        -------
        polars.DataFrame
            A row per run and checkpoint. The columns are `problem`, `agent`, `stage` ("final" or
            "tuning"), `variant`, `seed`, the measures of the curves, ``grid_<name>`` for each name
            in a grid, `settings`, the options of the problem, `base_seed` and `versions`.
        """
        return self._curves.clone()

    def ranking_frame(self) -> pl.DataFrame:
        """Return `ranking` as a table.

        Returns
        -------
        polars.DataFrame
            A row per problem and agent, and a column per attribute of `RankingEntry`. The labels
            in `tied_with` are joined by "; ".
        """
        rows = [
            entry.to_dict() | {"tied_with": "; ".join(entry.tied_with)} for entry in self.ranking
        ]
        return pl.DataFrame(rows, infer_schema_length=None)

    def tuning_frame(self) -> pl.DataFrame:
        """Return the score of each point of each grid, on the tuning seeds.

        The score of the best point has selection bias. `ranking` scores it on independent seeds.

        Returns
        -------
        polars.DataFrame
            A row per problem, agent and point, with the columns `problem`, `agent`, `variant`,
            ``grid_<name>``, `score`, `low`, `high`, `iqm`, `mean` and `picked`. It is empty if no
            agent had a grid.
        """
        return self._tuning_scores.clone()

    def select_problems(self, label: str | None) -> list[ProblemSummary]:
        """Return the problem with a label, or all problems.

        Parameters
        ----------
        label : str or None
            The label of a problem, or None for all.

        Returns
        -------
        list of ProblemSummary
            The matching elements of `problems`.

        Raises
        ------
        InputError
            If no problem has that label.
        """
        problems = [problem for problem in self.problems if label in (None, problem.label)]
        if not problems:
            known_labels = (problem.label for problem in self.problems)
            raise create_unknown_name_error("problem", label, known_labels)
        return problems

    def get_ranking(self, problem: ProblemSummary) -> list[RankingEntry]:
        """Return the ranking on one problem.

        Parameters
        ----------
        problem : ProblemSummary
            An element of `problems`.

        Returns
        -------
        list of RankingEntry
            An entry for each agent, best first.
        """
        return [entry for entry in self.ranking if entry.problem == problem.label]

    def get_final_curves(self, problem: ProblemSummary) -> dict[str, pl.DataFrame]:
        """Return the curves that the ranking on one problem is computed from.

        Parameters
        ----------
        problem : ProblemSummary
            An element of `problems`.

        Returns
        -------
        dict of str to polars.DataFrame
            The rows of `to_frame` whose `stage` is "final", by agent, in the order of `agents`.
        """
        curves_by_agent = {
            key.agent: curves
            for key, curves in self._curves_by_group.items()
            if key.problem == problem.label and key.stage == "final"
        }
        return {agent: curves_by_agent[agent] for agent in self.agents}

    def describe_truncations(self, problem: ProblemSummary) -> list[str]:
        """Describe the truncated episodes that affect the curves on one problem.

        Parameters
        ----------
        problem : ProblemSummary
            An element of `problems`.

        Returns
        -------
        list of str
            A message for training episodes and one for evaluation episodes, if any were truncated.
        """
        messages = []
        if episode_count := self._sum_at_last_checkpoint(problem, "cut_episodes"):
            messages.append(describe_truncations(episode_count))
        if rollout_count := self._sum_at_last_checkpoint(problem, "cut_rollouts"):
            messages.append(
                f"Evaluation episodes truncated by a time limit: {rollout_count:,}. The sampled "
                "values omit their later rewards."
            )
        return messages

    def __repr__(self) -> str:
        problem_labels = ", ".join(problem.label for problem in self.problems)
        return f"<Comparison of {', '.join(self.agents)} on {problem_labels}>"

    def _sum_at_last_checkpoint(self, problem: ProblemSummary, measure: str) -> int:
        """The sum of a cumulative count at the last checkpoint, over agents and seeds."""
        if measure not in self._curves.columns:
            return 0
        return sum(
            int(np.nansum(pivot_by_seed(curves, measure)[:, -1]))
            for curves in self.get_final_curves(problem).values()
        )

    @cached_property
    def _curves_by_group(self) -> dict[_GroupKey, pl.DataFrame]:
        groups = self._curves.partition_by("problem", "agent", "stage", "variant", as_dict=True)
        return {_GroupKey(*key): curves for key, curves in groups.items()}

    @cached_property
    def _tuning_scores(self) -> pl.DataFrame:
        rows = [
            self._build_tuning_row(problem, key)
            for problem in self.problems
            for key in self._curves_by_group
            if key.problem == problem.label and key.stage == "tuning"
        ]
        return pl.DataFrame(rows, infer_schema_length=None)

    def _build_tuning_row(self, problem: ProblemSummary, key: _GroupKey) -> dict[str, Any]:
        curves = self._curves_by_group[key]
        grid_columns = [name for name in curves.columns if name.startswith(GRID_COLUMN_PREFIX)]
        summary = summarize_scores(compute_scores(curves, problem), problem)
        return {
            **curves.select("problem", "agent", "variant", *grid_columns).row(0, named=True),
            "score": summary.score,
            "low": summary.interval.low,
            "high": summary.interval.high,
            "iqm": summary.iqm,
            "mean": summary.mean,
            "picked": key._replace(stage="final") in self._curves_by_group,
        }
