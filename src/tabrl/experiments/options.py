"""The types and defaults of the arguments of `compare`, which documents each of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, Required, TypeAlias, TypedDict

from numpy.typing import NDArray

if TYPE_CHECKING:
    import distributed
    import gymnasium

    from tabrl.agents.registry import AgentLike
    from tabrl.bandits.api import BanditProblemLike
    from tabrl.formats.types import TableSource
    from tabrl.learning.environments.base import Bins
    from tabrl.model.mdp import MDP
    from tabrl.model.policy import PolicyLike

Metric: TypeAlias = Literal[
    "policy_value", "steps_to_share", "return", "regret", "rms_error", "reward", "best_share"
]
Average: TypeAlias = Literal["iqm", "mean"]
Stage: TypeAlias = Literal["tuning", "final"]
GridLike: TypeAlias = Mapping[str, Sequence[object] | NDArray[Any] | float]

ProblemLike: TypeAlias = "MDP | gymnasium.Env[Any, Any] | TableSource | BanditProblemLike"


class ProblemEntry(TypedDict, total=False):
    """A problem with options of its own, which override those of the comparison."""

    source: Required[ProblemLike]
    label: str
    settings: Mapping[str, object]
    bandit: bool
    arms: Sequence[str | int]
    steps: int
    episodes: int
    discount: float
    max_episode_steps: int
    policy: PolicyLike
    bins: Bins


class AgentEntry(TypedDict, total=False):
    """An agent with hyperparameters or a grid of its own."""

    agent: Required[AgentLike]
    label: str
    settings: Mapping[str, object]
    grid: GridLike


class DaskCluster(Protocol):
    @property
    def scheduler_address(self) -> str: ...


_ProblemItem: TypeAlias = "ProblemLike | ProblemEntry"
_AgentItem: TypeAlias = "AgentLike | AgentEntry"
ProblemsLike: TypeAlias = "_ProblemItem | Sequence[_ProblemItem] | Mapping[str, _ProblemItem]"
AgentsLike: TypeAlias = "_AgentItem | Sequence[_AgentItem] | Mapping[str, _AgentItem]"
ClusterLike: TypeAlias = "str | distributed.Client | DaskCluster"


@dataclass(frozen=True)
class TaskOptions:
    """The options of a run, which each problem may override."""

    steps: int | None = None
    episodes: int | None = None
    discount: float | None = None
    max_episode_steps: int | None = None
    policy: PolicyLike | None = None
    bins: Bins | None = None


@dataclass(frozen=True)
class ComparisonOptions:
    """The options of a whole comparison, before validation."""

    grid: GridLike | None = None
    seeds: int = 32
    tuning_seeds: int | None = None
    seed: int = 0
    checkpoints: int = 20
    metric: Metric | None = None
    average: Average | None = None
    share: float = 0.95


# These are parameters of `compare` and keys of experiment files, so they cannot be renamed.
TASK_OPTION_KEYS = "steps", "episodes", "discount", "max_episode_steps", "policy", "bins"
PROBLEM_OPTION_KEYS = "bandit", "arms", *TASK_OPTION_KEYS
COMPARISON_OPTION_KEYS = (
    "grid",
    "seeds",
    "tuning_seeds",
    "seed",
    "checkpoints",
    "metric",
    "average",
    "share",
)
_RUN_LENGTH_KEYS = "steps", "episodes"


def select_options(options: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: options[key] for key in keys if key in options}


def override_options(defaults: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merge options. `steps` and `episodes` are exclusive, so either one overrides both."""
    if any(key in overrides for key in _RUN_LENGTH_KEYS):
        defaults = {key: value for key, value in defaults.items() if key not in _RUN_LENGTH_KEYS}
    return {**defaults, **overrides}
