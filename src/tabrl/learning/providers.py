"""The parts of a `Run` that are too expensive to produce or store unless they are requested.

Measuring 50 checkpoints can cost more than the training itself, and the final agents of many seeds
can exceed memory. In a reproducible environment, these providers recompute them on request.
"""

from dataclasses import dataclass

from tabrl.learning.run_state import RunState
from tabrl.learning.training import Trainer, TrainingResult
from tabrl.runtime.arrays import FloatArray
from tabrl.runtime.progress import Progress

DEFAULT_CHECKPOINT_COUNT = 50


@dataclass
class CurveProvider:
    trainer: Trainer
    curves: FloatArray | None
    show_progress: bool

    def get_curves(self) -> FloatArray:
        """The recorded curves. If there are none yet, train every seed again to record them."""
        if self.curves is None:
            self.curves = train_with_progress_bar(
                self.trainer, self.show_progress, checkpoint_count=DEFAULT_CHECKPOINT_COUNT
            ).curves
        assert self.curves is not None
        return self.curves


@dataclass(frozen=True)
class RunStateProvider:
    trainer: Trainer
    first_state: RunState
    compressed_states: dict[int, bytes]
    show_progress: bool

    def get_run_state(self, seed_index: int) -> RunState:
        """One seed's final state. If it was not stored, train that seed again."""
        if seed_index == 0:
            return self.first_state
        if seed_index in self.compressed_states:
            return self.trainer.decompress_state(self.compressed_states[seed_index])
        seeds = range(seed_index, seed_index + 1)
        return train_with_progress_bar(self.trainer, self.show_progress, seeds).get_first_state()


def train_with_progress_bar(
    trainer: Trainer,
    show_progress: bool,
    seeds: range | None = None,
    checkpoint_count: int | None = None,
) -> TrainingResult:
    with Progress("Learning", show_progress) as progress:
        return trainer.train(seeds, checkpoint_count=checkpoint_count, on_progress=progress.update)
