"""The seeds of one variant of one agent on one problem, and their table of curves."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from tabrl.experiments.agent_grid import Variant
from tabrl.experiments.cache_key import UnhashedInput
from tabrl.experiments.config import ProblemAgentKey
from tabrl.experiments.jobs import Job
from tabrl.experiments.options import Stage
from tabrl.experiments.results import GRID_COLUMN_PREFIX
from tabrl.experiments.store import SeedBatch
from tabrl.experiments.tasks.base import ExperimentTask, Streams
from tabrl.learning.metrics import build_curve_frame


@dataclass
class RunGroup:
    """The runs that share a cache key. They differ only in their random streams."""

    labels: ProblemAgentKey
    variant: Variant
    stage: Stage
    run_spec_index: int
    streams: Streams
    records_replay: bool  # of seed 0
    cache_key: str
    unhashed_inputs: frozenset[UnhashedInput]
    batches: list[SeedBatch] = field(default_factory=list)  # finished, in any order

    @property
    def seed_count(self) -> int:
        return len(self.streams)

    def get_first_batch(self) -> SeedBatch:
        return min(self.batches, key=lambda batch: batch.seeds.start)

    def find_missing_seeds(self) -> list[range]:
        """The maximal ranges of seeds that no batch covers."""
        is_missing = np.ones(self.seed_count, np.int8)
        for batch in self.batches:
            is_missing[batch.seeds.start : batch.seeds.stop] = 0
        boundaries = np.flatnonzero(np.diff(is_missing, prepend=0, append=0)).tolist()
        return list(map(range, boundaries[::2], boundaries[1::2]))

    def create_job(self, seeds: range) -> Job:
        return Job(
            run_spec_index=self.run_spec_index,
            streams=self.streams[seeds.start : seeds.stop],
            record_replay=self.records_replay and seeds.start == 0,
        )


def build_group_frame(group: RunGroup, task: ExperimentTask, base_seed: int) -> pl.DataFrame:
    """The rows of results.parquet for a finished group. The column names are the file format."""
    _, checkpoint_count, measure_count = group.batches[0].results.curves.shape
    curves = np.empty((group.seed_count, checkpoint_count, measure_count))
    batch_index_by_seed = np.empty(group.seed_count, np.int64)
    for batch_index, batch in enumerate(group.batches):
        rows = slice(batch.seeds.start, batch.seeds.stop)
        # A stored batch can extend beyond `seed_count`.
        curves[rows] = batch.results.curves[: group.seed_count - batch.seeds.start]
        batch_index_by_seed[rows] = batch_index

    versions_by_batch = pl.Series([batch.software_versions for batch in group.batches])
    grid_columns = {
        GRID_COLUMN_PREFIX + name: pl.lit(value if isinstance(value, int | float) else str(value))
        for name, value in group.variant.grid_point.items()
    }
    option_columns = {name: pl.lit(value) for name, value in task.options.items()}
    return build_curve_frame(curves, task.measures, task.metrics).select(
        pl.lit(group.labels.problem).alias("problem"),
        pl.lit(group.labels.agent).alias("agent"),
        pl.lit(group.stage).alias("stage"),
        pl.lit(group.variant.label, pl.String).alias("variant"),
        pl.all(),
        **grid_columns,
        settings=pl.lit(str(group.variant.agent)),
        **option_columns,
        base_seed=pl.lit(base_seed, pl.Int64),
        versions=versions_by_batch.gather(np.repeat(batch_index_by_seed, checkpoint_count)),
    )
