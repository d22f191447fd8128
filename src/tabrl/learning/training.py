"""Train seeds of one agent on one problem."""

import pickle
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabrl.agents.serialization import AgentArchive
from tabrl.errors import InputError
from tabrl.learning.agent_batch import AgentBatch
from tabrl.learning.estimates import BatchEstimates, compute_batch_estimates
from tabrl.learning.metrics import measure_batch, stack_curves
from tabrl.learning.problem import LearningProblem
from tabrl.learning.run_state import ENV_STREAM, RunState, StopCondition
from tabrl.learning.truncation import EpisodeLimit
from tabrl.runtime.arrays import BoolArray, FloatArray, IntArray
from tabrl.runtime.batch_runner import ProgressCallback, compute_checkpoints, run_seeds
from tabrl.runtime.state_keys import collect_state
from tabrl.utils.validation import validate_int

# Receives the indices of a batch's seeds, the batch and its estimates, on the batch's thread.
CheckpointCallback: TypeAlias = Callable[[range, AgentBatch, BatchEstimates], None]

_MAX_BATCH_SIZE = 64
_MAX_RUN_LENGTH = 10**15  # in steps or episodes
_FASTEST_COMPRESSION_LEVEL = 1


@dataclass(frozen=True)
class TrainingResult:
    """What is kept of consecutive seeds after training. Each array has a row per seed.

    Attributes
    ----------
    estimates
        The final policies and values.
    curves
        Shape (seeds, checkpoints, MEASURES), or None if no checkpoints were requested.
    is_visited
        By seed and state: whether the agent acted there.
    cut_counts
        The number of episodes that a default limit truncated in this training.
    first_state
        The final state of the first of the trained seeds, if it is one of these.
    compressed_states
        The final state of each other seed, by index, if training could not reproduce it.
        `Trainer.decompress_state` reads one.
    """

    estimates: BatchEstimates
    curves: FloatArray | None
    is_visited: BoolArray
    cut_counts: IntArray
    first_state: RunState | None
    compressed_states: dict[int, bytes]

    def get_first_state(self) -> RunState:
        """`first_state`, which every result of `Trainer.train` has."""
        assert self.first_state is not None
        return self.first_state


class Trainer:
    """Everything that determines a run, so that any of its seeds can be trained again.

    Parameters
    ----------
    problem
        The environment, discount and policy.
    initial_state
        The state from which every seed starts. Training does not modify it.
    streams
        Shape (seeds, STREAM_COUNT, 1); or None for one seed, which continues the streams of
        `initial_state`.
    stop
        The totals at which each seed stops.
    episode_limit
        When episodes are truncated.
    """

    def __init__(
        self,
        problem: LearningProblem,
        initial_state: RunState,
        streams: NDArray[np.uint64] | None,
        stop: StopCondition,
        episode_limit: EpisodeLimit,
    ) -> None:
        self.problem = problem
        self.initial_state = initial_state
        self.stop = stop
        self.episode_limit = episode_limit
        self.seed_count = 1 if streams is None else len(streams)
        self._streams = streams
        self._driver = problem.environment.create_driver(problem.adapter, episode_limit)

    def train(
        self,
        seeds: range | None = None,
        *,
        checkpoint_count: int | None = None,
        on_progress: ProgressCallback,
        use_threads: bool = True,
        on_checkpoint: CheckpointCallback | None = None,
    ) -> TrainingResult:
        """Train the seeds with these indices, or all of them.

        With `checkpoint_count`, measure the seeds at that many evenly spaced points. The other
        arguments are those of `run_seeds`.
        """
        seeds = range(self.seed_count) if seeds is None else seeds
        train_batch = partial(
            self._train_batch,
            first_seed=seeds.start,
            checkpoints=self._list_checkpoints(checkpoint_count or 1),
            records_curves=checkpoint_count is not None,
            on_checkpoint=on_checkpoint,
        )
        is_parallel = self.problem.environment.supports_parallel_seeds
        results = run_seeds(
            train_batch,
            seeds,
            prototype=self.initial_state,
            max_batch_size=_MAX_BATCH_SIZE if is_parallel else 1,
            on_progress=on_progress,
            use_threads=use_threads and is_parallel,
            compile_kernels=self._compile_kernels,
        )
        return _concatenate_results(results)

    def get_env_seed(self, seed_index: int) -> int:
        """The seed for the environment's own generators in one of the runs."""
        if self._streams is None:
            return int(self.initial_state.env_rng[0])
        return int(self._streams[seed_index, ENV_STREAM, 0])

    def decompress_state(self, compressed_state: bytes) -> RunState:
        """Rebuild an item of `TrainingResult.compressed_states`."""
        run_state = AgentBatch(self.initial_state).first
        arrays = pickle.loads(zlib.decompress(compressed_state))
        archive = AgentArchive.create("learner", run_state.agent, arrays)
        archive.restore_arrays(run_state.agent, lambda: collect_state(run_state))
        return run_state

    def _train_batch(
        self,
        seeds: range,
        report_progress: ProgressCallback,
        *,
        first_seed: int,
        checkpoints: Sequence[StopCondition],
        records_curves: bool,
        on_checkpoint: CheckpointCallback | None,
    ) -> TrainingResult:
        streams = None if self._streams is None else self._streams[seeds.start : seeds.stop]
        batch = AgentBatch(self.initial_state, streams)
        measurements = []

        def on_pause() -> None:
            report_progress(self._compute_completed_fraction(batch))

        with self._driver.seed_environment(self.get_env_seed(seeds.start)):
            for _ in self._driver.run(batch, checkpoints, on_pause):
                estimates = compute_batch_estimates(batch)
                if records_curves:
                    measurements.append(measure_batch(self.problem, batch, estimates))
                if on_checkpoint is not None:
                    on_checkpoint(seeds, batch, estimates)

        compressed_states = {}
        if not self.problem.environment.is_reproducible:
            compressed_states = {
                seed: _compress_state(run_state)
                for seed, run_state in zip(seeds, batch, strict=True)
                if seed != first_seed
            }
        previous_cut_count = self.initial_state.truncation.count[0]
        return TrainingResult(
            estimates=estimates,
            curves=stack_curves(measurements, self.initial_state) if records_curves else None,
            is_visited=batch.stacked.agent.visits > 0,
            cut_counts=batch.stacked.truncation.count[:, 0] - previous_cut_count,
            first_state=batch.first if seeds.start == first_seed else None,
            compressed_states=compressed_states,
        )

    def _list_checkpoints(self, count: int) -> list[StopCondition]:
        """At most `count` evenly spaced conditions, of which the last is `stop`."""
        if self.stop.limits_episodes:
            first_episode = int(self.initial_state.episode_count[0])
            episode_counts = compute_checkpoints(first_episode, self.stop.episodes, count)
            return [StopCondition(self.stop.steps, episodes) for episodes in episode_counts]
        first_step = int(self.initial_state.agent.steps[0])
        step_counts = compute_checkpoints(first_step, self.stop.steps, count)
        return [StopCondition(steps) for steps in step_counts]

    def _compute_completed_fraction(self, batch: AgentBatch) -> float:
        if self.stop.limits_episodes:
            counts = batch.stacked.episode_count
            target_count = self.stop.episodes
        else:
            counts = batch.stacked.agent.steps
            target_count = self.stop.steps
        total_count: int = sum(counts.ravel().tolist())  # faster than NumPy for a small batch
        return total_count / (batch.size * target_count)

    def _compile_kernels(self) -> None:
        """Run the driver for zero steps."""
        batch = AgentBatch(self.initial_state)
        next(self._driver.run(batch, [StopCondition(steps=0, episodes=0)], lambda: None))


def resolve_stop_condition(
    steps: int | None, episodes: int | None, initial_state: RunState | None = None
) -> StopCondition:
    """The totals after `steps` more steps or `episodes` more episodes than `initial_state` has."""
    if steps is not None and episodes is not None:
        raise InputError(f"Give steps or episodes, not both; got {steps=}, {episodes=}.")
    if episodes is not None:
        offset = 0 if initial_state is None else int(initial_state.episode_count[0])
        episodes = validate_int("episodes", episodes, maximum=_MAX_RUN_LENGTH)
        return StopCondition(episodes=offset + episodes)
    offset = 0 if initial_state is None else int(initial_state.agent.steps[0])
    return StopCondition(steps=offset + validate_int("steps", steps, maximum=_MAX_RUN_LENGTH))


def _compress_state(run_state: RunState) -> bytes:
    return zlib.compress(pickle.dumps(collect_state(run_state)), _FASTEST_COMPRESSION_LEVEL)


def _concatenate_results(results: Sequence[TrainingResult]) -> TrainingResult:
    curves = [result.curves for result in results if result.curves is not None]
    return TrainingResult(
        estimates=BatchEstimates(
            pairs=np.concatenate([result.estimates.pairs for result in results]),
            values=np.concatenate([result.estimates.values for result in results]),
        ),
        curves=np.concatenate(curves) if curves else None,
        is_visited=np.concatenate([result.is_visited for result in results]),
        cut_counts=np.concatenate([result.cut_counts for result in results]),
        first_state=results[0].first_state,
        compressed_states={
            seed: compressed_state
            for result in results
            for seed, compressed_state in result.compressed_states.items()
        },
    )
