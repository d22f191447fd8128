"""The description of one problem that a comparison keeps, from which its runs can be ranked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from tabrl.experiments.seed_statistics import TRIM_BY_AVERAGE
from tabrl.model.objective import Objective

# For each phase of a continuing task: its first step, and the uniform random policy's start value.
Baselines: TypeAlias = Sequence[tuple[int, float]]

_LOSS_METRICS = "regret", "rms_error", "steps_to_share"


@dataclass(frozen=True)
class ProblemSummary:
    """How the runs on one problem were configured, and how they are scored.

    Attributes
    ----------
    label : str
        The name of the problem in tables and plots.
    kind : {"model", "live", "bandit"}
        Whether the problem is a simulated MDP, a live env or a bandit.
    metric : str
        The metric that the agents are ranked by.
    average : {"iqm", "mean"}
        The average of that metric over seeds.
    minimize : bool
        Whether the problem's rewards are costs.
    share : float or None
        The threshold of `steps_to_share`, or None if the optimum is unknown.
    options : dict
        The resolved `steps` or `episodes`; except for a bandit, also `discount` and
        `max_episode_steps`.
    digest : str
        The hash of the problem and its options.
    baselines : sequence of (int, float), or None
        The value from which `share` is measured, from each step on. None means 0.
    """

    label: str
    kind: str
    metric: str
    average: str
    minimize: bool
    share: float | None
    options: dict[str, Any]
    digest: str
    baselines: Baselines | None

    @property
    def time_unit(self) -> str:
        """The unit of a run's length, which is also a column of the curves."""
        return "episode" if "episodes" in self.options else "step"

    @property
    def trim_proportion(self) -> float:
        """The proportion of seeds that `average` drops at each end."""
        return TRIM_BY_AVERAGE[self.average]

    def get_objective(self, metric: str | None = None) -> Objective:
        """Whether higher or lower values of `metric` are better. The default is `self.metric`."""
        metric = metric or self.metric
        if metric in _LOSS_METRICS:
            return Objective.MINIMIZE
        if metric == "best_share":
            return Objective.MAXIMIZE
        return Objective.from_minimize(self.minimize)
