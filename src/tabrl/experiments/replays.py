"""Replays: snapshots of one seed's values and policy on a gridworld, for the report's slider.

The string keys in this module and the layout of a snapshot are part of the stored formats.
"""

import enum
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tabrl.learning.agent_batch import AgentBatch
from tabrl.learning.estimates import BatchEstimates
from tabrl.learning.problem import LearningProblem
from tabrl.model.mdp import MDP
from tabrl.model.state_action_index import NO_ACTION
from tabrl.runtime.arrays import FloatArray

MAX_CELLS = 10_000
MAX_CELLS_PER_REPLAY = 1_000_000  # cells × checkpoints


class _SnapshotRow(enum.IntEnum):
    """The rows of a stored snapshot, whose columns are states."""

    VALUES = 0
    ACTIONS = 1
    VISITS = 2


def can_replay(model: MDP | None, checkpoint_count: int) -> bool:
    if model is None or model.grid is None:
        return False
    return model.grid.cells.size <= min(MAX_CELLS, MAX_CELLS_PER_REPLAY // checkpoint_count)


class SnapshotRecorder:
    """Records seed 0 at each checkpoint, in the model's order of states."""

    def __init__(self, problem: LearningProblem) -> None:
        assert problem.model is not None
        self._evaluator = problem.get_evaluator(problem.model)
        self._snapshots: list[FloatArray] = []

    def record_checkpoint(self, seeds: range, batch: AgentBatch, estimates: BatchEstimates) -> None:
        if seeds.start != 0:
            return
        evaluator = self._evaluator
        (pairs,) = evaluator.to_model_pairs(estimates.pairs[:1])
        snapshot = np.empty((len(_SnapshotRow), len(pairs)))
        snapshot[_SnapshotRow.VALUES] = evaluator.select_model_states(estimates.values[0])
        snapshot[_SnapshotRow.ACTIONS] = evaluator.mdp.pair_index.get_actions(pairs)
        snapshot[_SnapshotRow.VISITS] = evaluator.select_model_states(batch.first.agent.visits)
        self._snapshots.append(snapshot)

    def stack_snapshots(self) -> FloatArray:
        return np.array(self._snapshots)


def encode_phase_reference(problem: LearningProblem, first_step: int, phase: MDP) -> dict[str, Any]:
    """The layout and exact solution of one phase: a period in which the model does not change."""
    assert problem.model is not None
    grid = phase.grid or problem.model.grid
    assert grid is not None
    evaluator = problem.get_evaluator(phase)
    if problem.is_passive:
        optimal_actions = [NO_ACTION] * len(phase.states)
    else:
        optimal_actions = evaluator.optimal.policy.tolist()
    return {
        "begins": first_step,
        "cells": grid.cells.tolist(),
        "arrows": grid.arrows,
        "terminal": np.flatnonzero(phase.final).tolist(),
        "values": _encode_values(evaluator.ground_truth.values),
        "start_value": _encode_value(evaluator.ground_truth.start_value),
        "actions": optimal_actions,
    }


def encode_problem_replay(
    phase_references: list[dict[str, Any]], snapshots_by_agent: Mapping[str, FloatArray]
) -> dict[str, Any]:
    """One problem's element of `Comparison.replays`."""
    agents = {
        agent: _encode_snapshots(snapshots) for agent, snapshots in snapshots_by_agent.items()
    }
    return {"eras": phase_references, "agents": agents}


def _encode_snapshots(snapshots: FloatArray) -> dict[str, Any]:
    return {
        "values": [_encode_values(values) for values in snapshots[:, _SnapshotRow.VALUES]],
        "actions": snapshots[:, _SnapshotRow.ACTIONS].astype(np.int64).tolist(),
        "visits": snapshots[:, _SnapshotRow.VISITS].astype(np.int64).tolist(),
    }


def _encode_values(values: FloatArray) -> list[float | str]:
    return [_encode_value(value) for value in values.tolist()]


def _encode_value(value: float) -> float | str:
    """Round to four significant digits, to keep the report small. JSON has no inf or NaN."""
    return float(f"{value:.4g}") if math.isfinite(value) else str(value)
