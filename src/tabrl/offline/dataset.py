"""A log of steps, in time order and divided into episodes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from tabrl.model.labels import Labels
from tabrl.model.objective import Objective
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray

Ending = Literal["terminated", "truncated"]


class EpisodeEnds(NamedTuple):
    """The episodes that end in one way, for one reason.

    Attributes
    ----------
    ending : {"terminated", "truncated"}
        Whether nothing could follow, or the episodes were cut short.
    reason : str
        The rule that decided it.
    episode_count : int
        The number of such episodes.
    """

    ending: Ending
    reason: str
    episode_count: int


class LogStructure(NamedTuple):
    """How a log's rows were ordered and divided into episodes.

    Attributes
    ----------
    row_order : str
        What ordered the rows, and what that order was checked against.
    start_states : str
        Which states count as starts.
    episode_ends : list of EpisodeEnds
        How many episodes ended in each way, and why.
    """

    row_order: str
    start_states: str
    episode_ends: list[EpisodeEnds]


@dataclass(frozen=True)
class Log:
    """The steps of a log, as `read_log` returns them. Each array has one element per step.

    The steps of an episode are adjacent and in time order. A segment is a run of consecutive
    steps: a whole episode, or the part of one between missing steps.

    Attributes
    ----------
    name : str
        The source of the data, for messages and titles.
    states, actions : Labels
        The labels to which `state`, `action` and `next_state` refer.
    state, action, next_state : ndarray of int
        Indices into `states` and `actions`.
    reward : ndarray of float
        The reward to maximize. A cost is negated.
    terminated : ndarray of bool
        Whether the step terminates its episode.
    is_segment_start : ndarray of bool
        Whether the step is the first of its segment.
    is_start : ndarray of bool
        Whether the step is the first of its episode.
    propensity : ndarray of float or None
        The probability with which the behaviour policy took the action, if it was logged.
    objective : Objective
        Whether the source has rewards or costs.
    structure : LogStructure
        How the rows were ordered and divided into episodes.
    """

    name: str
    states: Labels
    actions: Labels
    state: IndexArray
    action: IndexArray
    reward: FloatArray
    next_state: IndexArray
    terminated: BoolArray
    is_segment_start: BoolArray
    is_start: BoolArray
    propensity: FloatArray | None
    objective: Objective
    structure: LogStructure

    @property
    def minimize(self) -> bool:
        """Whether the source has costs."""
        return self.objective is Objective.MINIMIZE

    @property
    def is_bandit(self) -> bool:
        """Whether every episode has one step."""
        return bool(self.terminated.all())


def select_steps(log: Log, is_kept: BoolArray) -> Log:
    arrays: dict[str, Any] = {
        name: value[is_kept] for name, value in vars(log).items() if isinstance(value, np.ndarray)
    }
    return replace(log, **arrays)
