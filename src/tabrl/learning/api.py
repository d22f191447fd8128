"""`learn`."""

from __future__ import annotations

import logging
import os
import reprlib

from tabrl.agents import Agent, as_agent
from tabrl.agents.registry import AgentLike
from tabrl.errors import InputError
from tabrl.formats.loading import resolve_environment
from tabrl.learning.environments.base import Bins, EnvironmentSource
from tabrl.learning.learner import Learner, copy_learner_state
from tabrl.learning.problem import LearningProblem, initialize_run
from tabrl.learning.providers import (
    DEFAULT_CHECKPOINT_COUNT,
    CurveProvider,
    RunStateProvider,
    train_with_progress_bar,
)
from tabrl.learning.results import Run
from tabrl.learning.rollouts import RolloutEstimate
from tabrl.learning.run_state import STREAM_COUNT
from tabrl.learning.training import Trainer, TrainingResult, resolve_stop_condition
from tabrl.learning.truncation import describe_truncations
from tabrl.model.policy import PolicyLike
from tabrl.runtime.batch_runner import MAX_SEEDS
from tabrl.runtime.progress import Progress
from tabrl.runtime.random import create_streams
from tabrl.utils.validation import validate_int

_MAX_RESULT_SIZE = 500_000_000  # seeds × states
_MAX_CURVE_ROWS = 10_000_000  # seeds × checkpoints
_MIN_DEFAULT_STEPS = 100_000
_MAX_DEFAULT_STEPS = 10_000_000

_logger = logging.getLogger("tabrl")


def learn(
    world: EnvironmentSource | str | os.PathLike[str],
    agent: AgentLike | Learner = "explorer",
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seeds: int = 1,
    seed: int = 0,
    discount: float | None = None,
    max_episode_steps: int | None = None,
    policy: PolicyLike | None = None,
    bins: Bins | None = None,
    checkpoints: int | None = None,
    progress: bool = True,
    **settings: object,
) -> Run:
    """Train an agent from experience alone, and evaluate the result.

    Parameters
    ----------
    world : MDP, gymnasium.Env, str or path
        The environment. An MDP is simulated in compiled code, on all cores. An env is stepped
        live, one seed after another. A name or path is passed to `load`; a Gymnasium id whose
        model is unknown runs live.
    agent : str, Agent or Learner, default "explorer"
        A name with optional hyperparameters, such as "q-learning(learning_rate=0.1)"; an `Agent`;
        or a `Learner` for this environment, of which a copy is trained further. The object that
        you pass is not modified.
    steps : int, optional
        The number of steps for each seed. The default is 100,000, or for a large model up to
        10,000,000, in proportion to its number of state-action pairs.
    episodes : int, optional
        The number of episodes for each seed, in place of `steps`.
    seeds : int, default 1
        The number of independent runs.
    seed : int, default 0
        Determines the random numbers of every run. The results do not depend on the number of
        threads, and a greater `seeds` leaves the earlier runs unchanged.
    discount : float, optional
        From 0 to 1. The default is the model's. It is required for an env.
    max_episode_steps : int, optional
        The length at which an episode is truncated; agents bootstrap across a truncation. The
        default is the environment's own limit. If it has none, tabrl chooses a limit, and
        `Run.cut_episodes` counts the episodes that reach it.
    policy : policy or "optimal", optional
        For a passive agent, the policy whose values it learns, in any stationary form that
        `evaluate` accepts.
    bins : int or sequence, optional
        For continuous observations: one number of equal-width bins for every component, or a
        sequence with a number of bins or a list of edges for each component.
    checkpoints : int, optional
        The number of points of each learning curve to record during training. By default, an env
        records 50 and a model none; see Notes.
    progress : bool, default True
        Whether to show a progress bar on a terminal during long runs.
    **settings
        Hyperparameters of a named agent, such as `learning_rate` and `exploration`.

    Returns
    -------
    Run
        Each seed's policy and values, with their evaluation and the learning curves.

    Raises
    ------
    InputError
        If an argument is invalid, if the env breaks the Gymnasium interface, or if a user-defined
        agent cannot be compiled.

    See Also
    --------
    Learner : An agent for your own interaction loop.
    compare : Rank several agents, with confidence intervals.

    Notes
    -----
    Evaluating a checkpoint can cost more than the steps before it. A simulation is exactly
    reproducible, so by default it records no curves, and the first call of `Run.to_frame` or
    `Run.plot` repeats the training with 50 checkpoints. Pass `checkpoints` to train only once.

    Examples
    --------
    >>> import tabrl
    >>> run = tabrl.learn("cliff", "q-learning", learning_rate=0.5, episodes=500, seeds=3)
    >>> run.policy_values.round(6).tolist()
    [-13.0, -13.0, -13.0]
    >>> round(run.optimal_value, 6)
    -13.0
    """
    source = resolve_environment(world) if isinstance(world, str | os.PathLike) else world
    seeds = validate_int("seeds", seeds, maximum=MAX_SEEDS)
    if isinstance(agent, Learner):
        _validate_resume_arguments(
            agent, seeds=seeds, seed=seed, discount=discount, policy=policy, bins=bins, **settings
        )
        problem, initial_state = copy_learner_state(agent, source)
    else:
        fresh_agent = as_agent(agent, **settings)
        problem, initial_state = initialize_run(source, fresh_agent, discount, policy, bins)
    state_count = problem.adapter.pair_index.state_count
    if seeds * state_count > _MAX_RESULT_SIZE:
        raise InputError(
            f"Seeds × states must be at most {_MAX_RESULT_SIZE:,}; got seeds={seeds:,} and "
            f"{state_count:,} states. Use fewer seeds."
        )
    if checkpoints is not None:
        checkpoints = validate_int("checkpoints", checkpoints, maximum=_MAX_CURVE_ROWS // seeds)
    elif not problem.environment.is_reproducible:  # The curves could not be recorded later.
        checkpoints = DEFAULT_CHECKPOINT_COUNT
    if steps is None and episodes is None:
        steps = _compute_default_step_count(problem, initial_state.agent)

    stop = resolve_stop_condition(steps, episodes, initial_state)
    episode_limit = problem.compute_episode_limit(max_episode_steps, stop.steps)
    streams = None if isinstance(agent, Learner) else create_streams(seed, seeds, STREAM_COUNT)
    trainer = Trainer(problem, initial_state, streams, stop, episode_limit)
    result = train_with_progress_bar(trainer, progress, checkpoint_count=checkpoints)
    rollouts = _evaluate_by_rollouts(trainer, result, max_episode_steps, progress)
    # In a continuing task, whose limits are equal, truncation is the normal end of an episode.
    if episode_limit.long > episode_limit.short and result.cut_counts.any():
        _logger.warning(describe_truncations(int(result.cut_counts.sum())))
    return _create_run(trainer, result, rollouts, progress)


def _validate_resume_arguments(
    learner: Learner, /, *, seeds: int, seed: int, discount: float | None, **others: object
) -> None:
    """Reject an argument of `learn` that would contradict the learner's own configuration."""
    changes: dict[str, object] = {
        "seeds": None if seeds == 1 else seeds,
        "seed": None if seed == 0 else seed,
        "discount": None if discount == learner.agent.task.discount else discount,
        **others,
    }
    for name, value in changes.items():
        if value is not None:
            raise InputError(
                f"`{name}` cannot be changed when `agent` is a Learner; "
                f"got {name}={reprlib.repr(value)}."
            )


def _compute_default_step_count(problem: LearningProblem, agent: Agent) -> int:
    if not problem.environment.has_compiled_steps:
        return _MIN_DEFAULT_STEPS
    step_count = agent.steps_per_pair * agent.task.n_pairs
    rounded_count = int(float(f"{step_count:.1e}"))  # to two significant digits
    return min(max(rounded_count, _MIN_DEFAULT_STEPS), _MAX_DEFAULT_STEPS)


def _evaluate_by_rollouts(
    trainer: Trainer, result: TrainingResult, max_episode_steps: int | None, show_progress: bool
) -> list[RolloutEstimate] | None:
    """Estimate each seed's policy value, unless the problem needs no rollouts."""
    evaluator = trainer.problem.create_rollout_evaluator(max_episode_steps)
    if evaluator is None:
        return None
    step_count = int(result.get_first_state().agent.steps[0])
    estimates = []
    with Progress("Evaluating", show_progress) as progress:
        for seed_index, pairs in enumerate(result.estimates.pairs):
            estimates.append(
                evaluator.evaluate(pairs, step_count, trainer.get_env_seed(seed_index))
            )
            progress.update(len(estimates) / trainer.seed_count)
    return estimates


def _create_run(
    trainer: Trainer,
    result: TrainingResult,
    rollouts: list[RolloutEstimate] | None,
    show_progress: bool,
) -> Run:
    problem = trainer.problem
    first_state = result.get_first_state()
    return Run(
        agent=str(trainer.initial_state.agent),
        seeds=trainer.seed_count,
        steps=int(first_state.agent.steps[0]),
        episodes=int(first_state.episode_count[0]) if trainer.stop.limits_episodes else None,
        discount=problem.discount,
        max_episode_steps=trainer.episode_limit.long,
        policies=problem.adapter.pair_index.get_actions(result.estimates.pairs),
        values=result.estimates.values,
        rollouts=rollouts,
        cut_episodes=result.cut_counts,
        _problem=problem,
        _pairs=result.estimates.pairs,
        _is_visited=result.is_visited,
        _curve_provider=CurveProvider(trainer, result.curves, show_progress),
        _run_state_provider=RunStateProvider(
            trainer, first_state, result.compressed_states, show_progress
        ),
        _show_progress=show_progress,
    )
