"""The input, the statistics and the result of a solver."""

from __future__ import annotations

from array import array
from dataclasses import dataclass, field
from typing import NamedTuple

from tabrl.runtime.arrays import FloatArray, IndexArray
from tabrl.runtime.progress import Progress

DEFAULT_MAX_ITERATIONS = 1_000_000


class SolverOptions(NamedTuple):
    method: str = "auto"  # a key of `METHODS`
    max_iterations: int = DEFAULT_MAX_ITERATIONS  # a limit on `SolverStats.iteration_count`
    progress: Progress | None = None


DEFAULT_OPTIONS = SolverOptions()


@dataclass
class SolverStats:
    """What solving took. Several solver calls may add to one instance."""

    iteration_count: int = 0  # backups
    # The names that `Solution.method` lists, as an ordered set.
    techniques: dict[str, None] = field(default_factory=dict)
    # The residual and the error bound of each backup, interleaved.
    history: array[float] = field(default_factory=lambda: array("d"))

    def record_technique(self, name: str) -> None:
        self.techniques[name] = None


class SolverResult(NamedTuple):
    values: FloatArray
    policy_pairs: IndexArray  # the pair to take in each state
    error_bound: float  # on max |values - optimal values|
    policy_loss: float  # a bound on max(optimal values - values of the policy)
