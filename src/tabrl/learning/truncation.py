"""When a driver truncates an episode, and how many episodes a default limit has truncated."""

from typing import NamedTuple

import numpy as np

from tabrl.runtime.components import Component
from tabrl.runtime.state_keys import declare_state

# The ratio of an episodic task's default limit to a typical episode length.
LONG_LIMIT_FACTOR = 100
# After a truncation, the ratio of the limit to the longest episode that has ended by itself.
FALLBACK_LIMIT_FACTOR = 2


class EpisodeLimit(NamedTuple):
    """Episodes may last `long` steps, until one is truncated there.

    The limit then falls back to twice the longest episode that has ended, and at least `short`.
    """

    short: int
    long: int
    is_default: bool  # False if `max_episode_steps` or the environment set it


class TruncationState(Component):
    """One seed's progress through an `EpisodeLimit`."""

    stored_state = declare_state("count", "has_fallen_back", "max_episode_length")

    def __init__(self) -> None:
        self.count = np.zeros(1, np.int64)  # of episodes that a default limit truncated
        self.has_fallen_back = np.zeros(1, np.bool_)
        self.max_episode_length = np.zeros(1, np.int64)  # of those that exceeded the short limit

    def apply_limit(self, limit: EpisodeLimit, length: int, has_ended: bool) -> bool:
        """Record a step at which `length` >= `limit.short`, and return whether to truncate."""
        if has_ended:
            self.max_episode_length[0] = max(self.max_episode_length[0], length)
            return False
        if length < limit.long and not (
            self.has_fallen_back[0] and length >= FALLBACK_LIMIT_FACTOR * self.max_episode_length[0]
        ):
            return False
        if limit.is_default:
            self.count[0] += 1
            self.has_fallen_back[0] = True
        return True


def describe_truncations(cut_count: int) -> str:
    """The warning about `Run.cut_episodes`."""
    return (
        f"Episodes truncated by the default limit: {cut_count:,}. Returns and episode counts treat "
        "each truncation as the end of an episode. Set max_episode_steps to choose the limit."
    )
