"""What the trainer requires of a driver."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from tabrl.learning.agent_batch import AgentBatch
from tabrl.learning.run_state import StopCondition


class Driver(Protocol):
    """The loop in which a batch of agents interacts with one environment."""

    def seed_environment(self, seed: int) -> AbstractContextManager[None]:
        """Seed any generators that the environment has of its own, until the context exits."""

    def run(
        self, batch: AgentBatch, checkpoints: Sequence[StopCondition], on_pause: Callable[[], None]
    ) -> Iterator[StopCondition]:
        """Train `batch`, and yield each checkpoint when every seed has reached it.

        `on_pause` is called many times a second, and may raise to cancel the run.
        """
