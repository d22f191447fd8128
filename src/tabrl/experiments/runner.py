"""Run a comparison in two stages: tune on one set of seeds, then score on an independent set."""

from __future__ import annotations

import contextlib
import itertools
import logging
import multiprocessing
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from tabrl.experiments import executors
from tabrl.experiments.cache_key import compute_cache_key, compute_task_digest, find_unhashed_inputs
from tabrl.experiments.config import ExperimentConfig, ProblemAgentKey
from tabrl.experiments.jobs import RunSpec
from tabrl.experiments.options import ClusterLike, Stage
from tabrl.experiments.problem_summary import ProblemSummary
from tabrl.experiments.replays import encode_problem_replay
from tabrl.experiments.results import Comparison
from tabrl.experiments.run_group import RunGroup, build_group_frame
from tabrl.experiments.scheduler import run_missing_seeds
from tabrl.experiments.scores import compute_scores
from tabrl.experiments.seed_statistics import argsort_by_score
from tabrl.experiments.store import RunStore
from tabrl.experiments.tasks.base import Streams
from tabrl.experiments.verification import delete_stale_runs
from tabrl.model.objective import Objective
from tabrl.runtime.progress import Progress
from tabrl.runtime.random import create_streams

_STREAMS_PER_RUN = 3  # as in `learn` and `bandit`, so that their curves are the same
_TUNING_SEED_OFFSET = 2**64  # above any valid `seed`, so that the stages share no streams

_logger = logging.getLogger("tabrl")


def run_experiment(
    config: ExperimentConfig,
    store: RunStore,
    *,
    cluster: ClusterLike | None,
    show_progress: bool,
    rerun: str,
    output_directory: Path | None,
) -> Comparison:
    """Compute the runs that `store` lacks. `rerun` and `output_directory` are only recorded."""
    with contextlib.ExitStack() as exit_stack:
        runner = _ExperimentRunner(config, store, cluster, show_progress, exit_stack)
        runner.verify_stored_runs()
        tuning_frames = runner.run_tuning_stage()
        final_groups = runner.run_final_stage(tuning_frames)

    frames = [*map(runner.build_frame, final_groups), *itertools.chain(*tuning_frames.values())]
    comparison = Comparison(
        problems=list(runner.problems.values()),
        agents=config.agent_labels,
        seeds=config.seed_count,
        tuning_seeds=config.tuning_seed_count,
        seed=config.base_seed,
        rerun=rerun,
        replays=_encode_replays(config, final_groups),
        _curves=pl.concat(frames, how="diagonal_relaxed"),
        new_runs=runner.new_run_count,
        folder=output_directory,
    )
    _log_truncations(comparison)
    return comparison


class _ExperimentRunner:
    """The state that the stages share. `exit_stack` closes the executor."""

    def __init__(
        self,
        config: ExperimentConfig,
        store: RunStore,
        cluster: ClusterLike | None,
        show_progress: bool,
        exit_stack: contextlib.ExitStack,
    ) -> None:
        self._config = config
        self._store = store
        self._cluster = cluster
        self._show_progress = show_progress
        self._exit_stack = exit_stack
        self.problems = {label: _summarize_problem(config, label) for label in config.tasks}
        self.new_run_count = 0

        tuning_seed = config.base_seed + _TUNING_SEED_OFFSET
        self._streams: dict[Stage, Streams] = {
            "final": create_streams(config.base_seed, config.seed_count, _STREAMS_PER_RUN),
            "tuning": create_streams(tuning_seed, config.tuning_seed_count, _STREAMS_PER_RUN),
        }
        self._run_specs: list[RunSpec] = []
        self._first_run_spec_index: dict[ProblemAgentKey, int] = {}
        for labels, variants in config.variants.items():
            task = config.tasks[labels.problem]
            self._first_run_spec_index[labels] = len(self._run_specs)
            self._run_specs += [RunSpec(str(labels), task, variant.agent) for variant in variants]

    def verify_stored_runs(self) -> None:
        """Verify both stages before either runs, since a change found in one affects the other."""
        groups = [
            self._load_group(labels, variant_index, stage)
            for labels, variants in self._config.variants.items()
            for variant_index, variant in enumerate(variants)
            if find_unhashed_inputs(labels, self._config.tasks[labels.problem], variant.agent)
            for stage in self._streams
        ]
        if stored_groups := [group for group in groups if group.batches]:
            with Progress("Verifying stored runs", self._show_progress) as progress:
                delete_stale_runs(stored_groups, self._executor, self._store, progress)

    def run_tuning_stage(self) -> dict[ProblemAgentKey, list[pl.DataFrame]]:
        """Return the curves of each variant, for the agents that have more than one."""
        groups_by_labels = {
            labels: [self._load_group(labels, index, "tuning") for index in range(len(variants))]
            for labels, variants in self._config.variants.items()
            if len(variants) > 1
        }
        self._complete_groups("Tuning", list(itertools.chain(*groups_by_labels.values())))
        return {
            labels: [self.build_frame(group) for group in groups]
            for labels, groups in groups_by_labels.items()
        }

    def run_final_stage(
        self, tuning_frames: dict[ProblemAgentKey, list[pl.DataFrame]]
    ) -> list[RunGroup]:
        """Run the best variant of each agent on each problem."""
        groups = []
        for labels in self._config.variants:
            variant_index = 0
            if labels in tuning_frames:
                problem = self.problems[labels.problem]
                scores = [compute_scores(curves, problem) for curves in tuning_frames[labels]]
                variant_index = argsort_by_score(scores, problem.trim_proportion)[0]
            groups.append(self._load_group(labels, variant_index, "final"))
        self._complete_groups("Comparing", groups)
        return groups

    def build_frame(self, group: RunGroup) -> pl.DataFrame:
        task = self._config.tasks[group.labels.problem]
        return build_group_frame(group, task, self._config.base_seed)

    def _load_group(self, labels: ProblemAgentKey, variant_index: int, stage: Stage) -> RunGroup:
        """A group with the batches that the store has."""
        task = self._config.tasks[labels.problem]
        variant = self._config.variants[labels][variant_index]
        task_digest = self.problems[labels.problem].digest
        cache_key = compute_cache_key(task_digest, variant.agent, self._config.base_seed, stage)
        streams = self._streams[stage]
        return RunGroup(
            labels=labels,
            variant=variant,
            stage=stage,
            run_spec_index=self._first_run_spec_index[labels] + variant_index,
            streams=streams,
            records_replay=stage == "final" and task.supports_replay,
            cache_key=cache_key,
            unhashed_inputs=find_unhashed_inputs(labels, task, variant.agent),
            batches=self._store.read_batches(cache_key, len(streams)),
        )

    def _complete_groups(self, title: str, groups: Sequence[RunGroup]) -> None:
        if any(group.find_missing_seeds() for group in groups):
            with Progress(title, self._show_progress) as progress:
                run_count = run_missing_seeds(groups, self._executor, self._store, progress)
            self.new_run_count += run_count

    @cached_property
    def _executor(self) -> executors.JobExecutor:
        """Opened on first use, so that a fully stored comparison needs no worker or cluster."""
        return self._exit_stack.enter_context(_open_executor(self._cluster, self._run_specs))


def _open_executor(
    cluster: ClusterLike | None, run_specs: list[RunSpec]
) -> contextlib.AbstractContextManager[executors.JobExecutor]:
    if cluster is not None:
        from tabrl.experiments.dask_executor import open_dask_executor

        return open_dask_executor(cluster, run_specs)
    supports_threads = all(run_spec.task.supports_threads for run_spec in run_specs)
    # A daemon, such as a worker of a multiprocessing pool, cannot start child processes.
    if supports_threads or multiprocessing.current_process().daemon:
        return executors.open_thread_executor(run_specs)
    return executors.open_process_executor(run_specs)


def _summarize_problem(config: ExperimentConfig, label: str) -> ProblemSummary:
    task = config.tasks[label]
    return ProblemSummary(
        label=label,
        kind=task.kind,
        metric=config.metric or task.metrics[0],
        average=config.average or task.default_average,
        minimize=task.objective is Objective.MINIMIZE,
        share=config.share if "steps_to_share" in task.metrics else None,
        options=task.options,
        digest=compute_task_digest(task),
        baselines=task.compute_baselines(),
    )


def _encode_replays(config: ExperimentConfig, final_groups: Sequence[RunGroup]) -> dict[str, Any]:
    replays = {}
    for label, task in config.tasks.items():
        snapshots_by_agent = {
            group.labels.agent: snapshots
            for group in final_groups
            if group.labels.problem == label
            and (snapshots := group.get_first_batch().results.snapshots) is not None
        }
        if snapshots_by_agent:
            references = task.build_replay_references()
            replays[label] = encode_problem_replay(references, snapshots_by_agent)
    return replays


def _log_truncations(comparison: Comparison) -> None:
    """Warn where the score is sampled, since truncation biases it. An exact score is unaffected."""
    for problem in comparison.problems:
        if problem.metric == "return" or problem.share is None:
            for message in comparison.describe_truncations(problem):
                _logger.warning("%r: %s", problem.label, message)
