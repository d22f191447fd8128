"""Monte Carlo evaluation of a policy in an env whose model is unknown."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tabrl.learning.adapters import Adapter
from tabrl.learning.env_validation import reset_env, step_env, to_reset_seed
from tabrl.learning.truncation import FALLBACK_LIMIT_FACTOR, EpisodeLimit
from tabrl.runtime.arrays import IndexArray
from tabrl.runtime.random_sources import seed_generators
from tabrl.utils.statistics import compute_mean_interval

MIN_EPISODES = 30
MAX_EPISODES = 10_000

_TRAINING_STEPS_PER_ROLLOUT_STEP = 5
# Thresholds on discount ** length, the weight of the rewards that a truncation omits.
_NEGLIGIBLE_WEIGHT = 1e-6  # A rollout stops here by default.
_SIGNIFICANT_WEIGHT = 1e-4  # A truncation above this counts as a cut.
_MAX_HORIZON = 100_000


class RolloutEstimate(NamedTuple):
    """A Monte Carlo estimate of a policy's start value.

    Attributes
    ----------
    value : float
        The mean discounted return, up to the time limit.
    low, high : float
        The bounds of Student's 95% interval for that mean.
    episodes : int
        The number of episodes.
    cut : int
        The number of them that a time limit truncated while later rewards still had weight.
    """

    value: float
    low: float
    high: float
    episodes: int
    cut: int


class _Episode(NamedTuple):
    discounted_return: float
    length: int
    terminated: bool
    has_ended: bool  # The env terminated or truncated it, and not the evaluator.


def compute_effective_horizon(discount: float) -> int:
    """The number of steps after which rewards have negligible weight. `discount` is below 1."""
    if discount == 0:
        return 1
    return min(1 + int(math.log(_NEGLIGIBLE_WEIGHT) / math.log(discount)), _MAX_HORIZON)


@dataclass(frozen=True)
class RolloutEvaluator:
    env: Any
    adapter: Adapter
    discount: float
    episode_limit: EpisodeLimit

    def evaluate(
        self, pairs: IndexArray, training_step_count: int, env_seed: int
    ) -> RolloutEstimate:
        """Run whole episodes of the policy `pairs`, for about a fifth of the training steps."""
        min_step_count = training_step_count // _TRAINING_STEPS_PER_ROLLOUT_STEP
        # Training seeds the env with the stream's first draw, so these episodes are different.
        seed = to_reset_seed(env_seed)
        episodes = self._run_episodes(pairs, self.episode_limit, min_step_count, seed)
        returns = np.array([episode.discounted_return for episode in episodes])
        interval = compute_mean_interval(returns)
        cut_count = sum(
            not episode.terminated and self.discount**episode.length > _SIGNIFICANT_WEIGHT
            for episode in episodes
        )
        return RolloutEstimate(
            value=float(returns.mean()),
            low=interval.low,
            high=interval.high,
            episodes=len(episodes),
            cut=cut_count,
        )

    def _run_episodes(
        self, pairs: IndexArray, limit: EpisodeLimit, min_step_count: int, seed: int
    ) -> list[_Episode]:
        episodes: list[_Episode] = []
        step_count = 0
        max_ended_length = 0
        with seed_generators(self.env, seed):
            while len(episodes) < MIN_EPISODES or (
                step_count < min_step_count and len(episodes) < MAX_EPISODES
            ):
                episode = self._run_episode(pairs, limit.long, None if episodes else seed)
                if episode.has_ended:
                    max_ended_length = max(max_ended_length, episode.length)
                else:
                    fallback = max(limit.short, FALLBACK_LIMIT_FACTOR * max_ended_length)
                    if fallback < limit.long:  # Restart, so that every return has the same limit.
                        limit = limit._replace(short=fallback, long=fallback)
                        return self._run_episodes(pairs, limit, min_step_count, seed)
                episodes.append(episode)
                step_count += episode.length
        return episodes

    def _run_episode(self, pairs: IndexArray, max_length: int, seed: int | None) -> _Episode:
        observation, info = reset_env(self.env, seed)
        discounted_return = 0.0
        for step in range(max_length):
            state = self.adapter.encode_state(observation, info)
            action = self.adapter.decode_action(pairs[state])
            observation, reward, terminated, truncated, info = step_env(self.env, action)
            discounted_return += self.discount**step * reward
            if terminated or truncated:
                return _Episode(discounted_return, step + 1, terminated, has_ended=True)
        return _Episode(discounted_return, max_length, terminated=False, has_ended=False)
