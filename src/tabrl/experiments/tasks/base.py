"""The interface of a task: one problem, with the options of its runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabrl.agents import Agent
from tabrl.experiments.problem_summary import Baselines
from tabrl.model.objective import Objective
from tabrl.runtime.arrays import FloatArray
from tabrl.runtime.batch_runner import ProgressCallback

Streams: TypeAlias = NDArray[np.uint64]  # the random streams of each seed, along the first axis


class RunResults(NamedTuple):
    """The output of consecutive seeds of one agent."""

    curves: FloatArray  # (seeds, checkpoints, measures)
    snapshots: FloatArray | None = None  # of the first seed, by checkpoint; see `replays`


class ExperimentTask(ABC):
    """A task is pickled to reach other processes, and may run several jobs at once on threads."""

    agent_factories: ClassVar[Mapping[str, Callable[..., Agent]]]  # by the name in a spec
    measures: ClassVar[tuple[str, ...]]  # the last axis of the curves
    default_average: ClassVar[str]

    kind: str  # a label for the stored results and the report
    objective: Objective
    metrics: list[str]  # what the runs can be ranked by; the first is the default
    # The resolved options. The keys are columns and metadata keys of results.parquet.
    options: dict[str, Any]

    # Capabilities.
    supports_threads = True  # False if a run holds the GIL or uses global random generators
    is_reproducible = True  # False if a run can depend on inputs that no hash covers
    supports_replay = False  # True if `run_seeds` can record snapshots

    @abstractmethod
    def create_agent(self, template: Any, /, **hyperparameters: Any) -> Agent:
        """Create an agent from a spec, a class or an instance."""

    @abstractmethod
    def validate_agent(self, agent: Agent) -> None:
        """Raise InputError if `agent` cannot run on this task."""

    @abstractmethod
    def get_cache_key_data(self) -> tuple[object, ...]:
        """Every attribute of the task that the result of a run depends on."""

    @abstractmethod
    def run_seeds(
        self, agent: Agent, streams: Streams, on_progress: ProgressCallback, *, record_replay: bool
    ) -> RunResults:
        """Run a copy of `agent` for each seed, on the calling thread."""

    def compute_baselines(self) -> Baselines | None:
        """The values from which `steps_to_share` is measured, or None for 0."""
        return None

    def build_replay_references(self) -> list[dict[str, Any]]:
        """The exact solutions that a replay is shown beside, if `supports_replay` is true."""
        return []
