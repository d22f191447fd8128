"""The range of values that is consistent with a log's rewards."""

import math
from typing import NamedTuple

import numpy as np

from tabrl.offline.dataset import Log
from tabrl.runtime.arrays import BoolArray, FloatArray


class Bounds(NamedTuple):
    """Deterministic bounds on a reward or a value."""

    low: float
    high: float


class RewardRange(NamedTuple):
    """The extreme rewards of a log. Each range includes 0."""

    terminating: Bounds  # of the steps that terminate
    continuing: Bounds  # of the other steps
    max_segment_length: int

    def compute_value_bounds(self, discount: float) -> Bounds:
        """With discount 1, a side is infinite if a continuing step has a reward of that sign."""
        return self._compute_return_bounds(1 / (1 - discount) if discount < 1 else math.inf)

    def compute_episode_bounds(self) -> Bounds:
        """Bounds on the total reward of an episode that is as long as the longest segment."""
        return self._compute_return_bounds(self.max_segment_length)

    def _compute_return_bounds(self, step_count: float) -> Bounds:
        def compute_return(step_reward: float, final_reward: float) -> float:
            return final_reward + (step_reward * step_count if step_reward else 0.0)  # not 0 × inf

        return Bounds(
            compute_return(self.continuing.low, self.terminating.low),
            compute_return(self.continuing.high, self.terminating.high),
        )


def compute_reward_range(log: Log) -> RewardRange:
    segment_lengths = np.diff(np.flatnonzero(log.is_segment_start), append=len(log.reward))
    return RewardRange(
        terminating=_compute_bounds(log.reward, log.terminated),
        continuing=_compute_bounds(log.reward, ~log.terminated),
        max_segment_length=int(segment_lengths.max()),
    )


def _compute_bounds(rewards: FloatArray, is_included: BoolArray) -> Bounds:
    return Bounds(
        float(rewards.min(where=is_included, initial=0.0)),
        float(rewards.max(where=is_included, initial=0.0)),
    )
