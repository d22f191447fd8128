"""The task for a sequential problem: a simulated MDP or a live env."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabrl.agents import AGENTS, Agent, as_agent
from tabrl.experiments.options import TaskOptions
from tabrl.experiments.problem_summary import Baselines
from tabrl.experiments.replays import SnapshotRecorder, can_replay, encode_phase_reference
from tabrl.experiments.tasks.base import ExperimentTask, RunResults, Streams
from tabrl.formats.loading import ModelSource, resolve_environment
from tabrl.learning.environments.factory import create_environment
from tabrl.learning.metrics import MEASURES, Measure
from tabrl.learning.policy_evaluator import compute_uniform_value
from tabrl.learning.problem import LearningProblem
from tabrl.learning.termination import has_reachable_termination
from tabrl.learning.training import Trainer, resolve_stop_condition
from tabrl.runtime.arrays import FloatArray, IndexArray
from tabrl.runtime.batch_runner import ProgressCallback

DEFAULT_STEPS = 100_000


class EnvironmentTask(ExperimentTask):
    agent_factories = AGENTS
    measures = MEASURES
    default_average = "iqm"

    def __init__(
        self, problem: LearningProblem, options: TaskOptions, checkpoint_count: int
    ) -> None:
        steps = options.steps
        if steps is None and options.episodes is None:
            steps = DEFAULT_STEPS
        self._problem = problem
        self._checkpoint_count = checkpoint_count
        self._stop_condition = resolve_stop_condition(steps, options.episodes)
        self._max_episode_steps = options.max_episode_steps
        self._episode_limit = problem.compute_episode_limit(
            options.max_episode_steps, self._stop_condition.steps
        )

        self.kind = problem.environment.kind
        self.objective = problem.objective
        self.metrics = _list_metrics(problem)
        if options.episodes is None:
            self.options = {"steps": self._stop_condition.steps}
        else:
            self.options = {"episodes": self._stop_condition.episodes}
        self.options["discount"] = problem.discount
        self.options["max_episode_steps"] = self._episode_limit.long

        self.supports_threads = problem.environment.supports_parallel_seeds
        self.is_reproducible = problem.environment.is_reproducible
        self.supports_replay = can_replay(problem.model, checkpoint_count)

    def create_agent(self, template: Any, /, **hyperparameters: Any) -> Agent:
        return as_agent(template, **hyperparameters)

    def validate_agent(self, agent: Agent) -> None:
        self._problem.create_run_state(self.create_agent(agent))

    def get_cache_key_data(self) -> tuple[object, ...]:
        policy = self._problem.policy
        rollout_evaluator = self._problem.create_rollout_evaluator(self._max_episode_steps)
        return (
            self._problem.environment.compute_hash(),
            self.options,
            self._checkpoint_count,
            self._episode_limit,
            None if policy is None else policy.get_probabilities(),
            None if rollout_evaluator is None else rollout_evaluator.episode_limit,
        )

    def compute_baselines(self) -> Baselines | None:
        """In a continuing task, the value of the uniform policy. It shifts with the rewards."""
        model = self._problem.model
        discount = self._problem.discount
        if model is None or self._problem.is_passive or discount == 1:
            return None
        if any(has_reachable_termination(phase) for _, phase in model.phases):
            return None
        return [
            (first_step, compute_uniform_value(phase, discount))
            for first_step, phase in model.phases
        ]

    def build_replay_references(self) -> list[dict[str, Any]]:
        model = self._problem.model
        assert model is not None
        return [
            encode_phase_reference(self._problem, first_step, phase)
            for first_step, phase in model.phases
        ]

    def run_seeds(
        self, agent: Agent, streams: Streams, on_progress: ProgressCallback, *, record_replay: bool
    ) -> RunResults:
        if self._problem.environment.supports_parallel_seeds:
            return self._train_on_copy(agent, streams, on_progress, record_replay)
        # An env has mutable state, so each seed needs its own copy to be independent of the others.
        results = [
            self._train_on_copy(agent, seed_streams, on_progress, record_replay and seed == 0)
            for seed, seed_streams in enumerate(np.split(streams, len(streams)))
        ]
        curves = np.concatenate([result.curves for result in results])
        return RunResults(curves, results[0].snapshots)

    def _train_on_copy(
        self, agent: Agent, streams: Streams, on_progress: ProgressCallback, record_replay: bool
    ) -> RunResults:
        with self._problem.open_copy() as problem:
            run_state = problem.create_run_state(self.create_agent(agent))
            trainer = Trainer(
                problem, run_state, streams, self._stop_condition, self._episode_limit
            )
            recorder = SnapshotRecorder(problem) if record_replay else None
            result = trainer.train(
                checkpoint_count=self._checkpoint_count,
                on_progress=on_progress,
                use_threads=False,
                on_checkpoint=None if recorder is None else recorder.record_checkpoint,
            )
            assert result.curves is not None
            self._fill_rollout_values(trainer, result.estimates.pairs, result.curves)
        return RunResults(result.curves, None if recorder is None else recorder.stack_snapshots())

    def _fill_rollout_values(
        self, trainer: Trainer, policy_pairs: IndexArray, curves: FloatArray
    ) -> None:
        """If the model is unknown, estimate each seed's final policy value, in `curves`."""
        rollout_evaluator = trainer.problem.create_rollout_evaluator(self._max_episode_steps)
        if rollout_evaluator is None:
            return
        for seed, final_checkpoint in enumerate(curves[:, -1]):
            estimate = rollout_evaluator.evaluate(
                policy_pairs[seed],
                training_step_count=int(final_checkpoint[Measure.STEP]),
                env_seed=trainer.get_env_seed(seed),
            )
            final_checkpoint[Measure.POLICY_VALUE] = estimate.value
            final_checkpoint[Measure.CUT_ROLLOUTS] = estimate.cut


def create_environment_task(
    source: ModelSource, settings: Mapping[str, Any], options: TaskOptions, checkpoint_count: int
) -> EnvironmentTask:
    """`source` is an MDP, an env, or with `settings`, anything that `load` accepts."""
    environment = create_environment(resolve_environment(source, **settings), options.bins)
    problem = LearningProblem(environment, options.discount, options.policy)
    return EnvironmentTask(problem, options, checkpoint_count)


def _list_metrics(problem: LearningProblem) -> list[str]:
    if problem.model is None:
        return ["return"] if problem.is_passive else ["policy_value", "return"]
    if problem.is_passive:
        return ["rms_error", "return"]
    metrics = ["policy_value", "steps_to_share", "return", "rms_error"]
    if not problem.model.changes:  # Regret is measured only on a stationary model.
        metrics.append("regret")
    return metrics
