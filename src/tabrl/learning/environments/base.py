"""The interface between the training code and anything that produces steps."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from tabrl.learning.adapters import Adapter
from tabrl.learning.drivers.base import Driver
from tabrl.learning.rollouts import RolloutEvaluator
from tabrl.learning.truncation import EpisodeLimit
from tabrl.model.mdp import MDP
from tabrl.model.policy import Policy, PolicyLike
from tabrl.runtime.arrays import BoolArray, FloatArray

if TYPE_CHECKING:
    import gymnasium

    from tabrl.learning.problem import LearningProblem

# What `factory.create_environment` accepts.
EnvironmentSource: TypeAlias = "MDP | gymnasium.Env[Any, Any]"

# A number of equal-width bins for every continuous component of an observation, or a list with a
# number of bins or their edges for each component.
Bins: TypeAlias = int | Sequence[int | Sequence[float]]


class Environment(Protocol):
    """A source of experience. Callers ask for a capability, never for the implementation.

    To support another kind of source, implement this protocol and add it to
    `factory.create_environment`.
    """

    # The label of this implementation in stored comparisons and their summaries.
    kind: str
    # Whether seeds can share a batch and run on parallel threads. If not, they run one at a time,
    # and only processes can run them in parallel.
    supports_parallel_seeds: bool
    # Whether the same streams always give the same steps. If so, a result can be recomputed on
    # demand instead of being stored, and `compute_hash` covers everything that affects it.
    is_reproducible: bool
    # Whether steps run in compiled code, so that a long default run is affordable.
    has_compiled_steps: bool

    @property
    def source(self) -> EnvironmentSource:
        """The object that the user passed."""

    @property
    def bins(self) -> Bins | None:
        """The discretization of continuous observations, as the user passed it."""

    @property
    def model(self) -> MDP | None:
        """The transition model, if it is known. It is for evaluation: agents never see it."""

    @property
    def time_limit(self) -> int | None:
        """The source's own maximum episode length, if it has one."""

    @property
    def default_episode_limit(self) -> EpisodeLimit:
        """The limit without a `time_limit`. `compute_long_limit` may reduce its `long`."""

    def resolve_discount(self, discount: float | None) -> float:
        """Validate `discount`, or return the source's own if it is None."""

    def create_adapter(self, use_masks: bool) -> Adapter:
        """A new adapter. With `use_masks`, it removes the actions that a mask disallows."""

    def create_driver(self, adapter: Adapter, episode_limit: EpisodeLimit) -> Driver:
        """The loop that passes this environment's steps to a batch of agents."""

    def parse_policy(self, policy: PolicyLike, adapter: Adapter) -> Policy:
        """Validate a passive agent's policy, and convert it to the pairs of `adapter`."""

    def parse_model_policy(self, policy: PolicyLike) -> Policy:
        """As `parse_policy`, for the pairs of `model`, which must be known."""

    def compute_long_limit(self, problem: LearningProblem) -> int | None:
        """The default episode limit if `problem` is episodic, and otherwise None."""

    def create_rollout_evaluator(
        self, problem: LearningProblem, max_episode_steps: int | None
    ) -> RolloutEvaluator | None:
        """A Monte Carlo evaluator of policies, or None if `model` gives their exact values."""

    def get_terminal_values(self, states: int | BoolArray, step_count: int) -> FloatArray | float:
        """The terminal rewards of `states` after `step_count` steps, in the user's sign."""

    def open_copy(self) -> AbstractContextManager[Environment]:
        """An equal environment whose use affects no other. An immutable one yields itself."""

    def compute_hash(self, *other_inputs: object) -> str:
        """A hash of `other_inputs` and of everything in the source that affects a run."""
