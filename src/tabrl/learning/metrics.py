"""Measure a batch of agents at checkpoints, and assemble the learning curves."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import numpy as np

from tabrl.agents.model_based import ModelBasedPlanner
from tabrl.learning.agent_batch import AgentBatch
from tabrl.learning.estimates import BatchEstimates
from tabrl.learning.problem import LearningProblem
from tabrl.learning.run_state import RunState
from tabrl.runtime.arrays import FloatArray

if TYPE_CHECKING:
    import polars


class Measure(IntEnum):
    """The last axis of a curve array. In lower case, the names are the columns of a frame."""

    STEP = 0
    EPISODE = 1
    RETURN = 2
    POLICY_VALUE = 3
    OPTIMAL_VALUE = 4
    REGRET = 5
    RMS_ERROR = 6
    BACKUPS = 7
    CUT_EPISODES = 8
    CUT_ROLLOUTS = 9


MEASURES = tuple(measure.name.lower() for measure in Measure)
CUT_MEASURES = MEASURES[Measure.CUT_EPISODES], MEASURES[Measure.CUT_ROLLOUTS]
_INTEGER_MEASURES = MEASURES[Measure.STEP], MEASURES[Measure.EPISODE]


def measure_batch(
    problem: LearningProblem, batch: AgentBatch, estimates: BatchEstimates
) -> FloatArray:
    """Shape (seeds, MEASURES), with NaN for the unknown. RETURN is the sum over all episodes."""
    stacked = batch.stacked
    measurements = np.full((batch.size, len(MEASURES)), np.nan)
    measurements[:, Measure.STEP] = stacked.agent.steps[:, 0]
    measurements[:, Measure.EPISODE] = stacked.episode_count[:, 0]
    measurements[:, Measure.RETURN] = stacked.total_return[:, 0]
    measurements[:, Measure.CUT_EPISODES] = stacked.truncation.count[:, 0]
    if isinstance(stacked.agent, ModelBasedPlanner):
        measurements[:, Measure.BACKUPS] = stacked.agent.backup_count[:, 0]

    model = problem.model
    if model is None:
        return measurements
    step_counts = measurements[:, Measure.STEP]
    for first_step, phase in model.phases:
        # Each phase overwrites the previous one's measurements, for the seeds that have reached it.
        rows = np.flatnonzero(step_counts > first_step) if first_step else slice(None)
        evaluator = problem.get_evaluator(phase)
        policy_values = evaluator.compute_policy_values(estimates.pairs[rows])
        measurements[rows, Measure.POLICY_VALUE] = policy_values
        measurements[rows, Measure.RMS_ERROR] = evaluator.compute_rms_errors(estimates.values[rows])
        if not problem.is_passive:
            measurements[rows, Measure.OPTIMAL_VALUE] = evaluator.optimal.start_value
    if not problem.is_passive and not model.changes:
        regrets = problem.get_evaluator(model).compute_regrets(stacked.agent.tries)
        measurements[:, Measure.REGRET] = regrets
    return measurements


def stack_curves(measurements: Sequence[FloatArray], initial_state: RunState) -> FloatArray:
    """Shape (seeds, checkpoints, MEASURES). RETURN becomes the mean since the last checkpoint."""
    curves = np.stack(measurements, axis=1)
    return_sums = np.diff(curves[:, :, Measure.RETURN], prepend=initial_state.total_return[0])
    episode_counts = np.diff(curves[:, :, Measure.EPISODE], prepend=initial_state.episode_count[0])
    curves[:, :, Measure.RETURN] = return_sums / np.where(episode_counts, episode_counts, np.nan)
    return curves


def build_curve_frame(
    curves: FloatArray, measures: Sequence[str], always: Sequence[str] = ()
) -> polars.DataFrame:
    """A frame with a row per seed and checkpoint; `measures` names the last axis of `curves`.

    A column that is all NaN is omitted, unless it is "return" or in `always`. So is a count of
    cuts that is all 0.
    """
    import polars

    seed_count, checkpoint_count, _ = curves.shape
    columns: dict[str, Any] = {"seed": np.repeat(np.arange(seed_count), checkpoint_count)}
    for name, column in zip(measures, curves.reshape(-1, len(measures)).T, strict=True):
        if name in CUT_MEASURES:
            if (column > 0).any():
                columns[name] = polars.Series(column, nan_to_null=True).cast(polars.Int64)
        elif name in ("return", *always) or not np.isnan(column).all():
            columns[name] = column.astype(np.int64) if name in _INTEGER_MEASURES else column
    return polars.DataFrame(columns, nan_to_null=True)
