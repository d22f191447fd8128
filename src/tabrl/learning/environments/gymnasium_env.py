"""A Gymnasium env as an environment, which is stepped live from Python."""

from __future__ import annotations

import contextlib
import copy
import reprlib
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from tabrl.errors import InputError
from tabrl.learning.adapters import Adapter, EnvAdapter
from tabrl.learning.drivers.env import EnvDriver
from tabrl.learning.environments.base import Bins, Environment
from tabrl.learning.observation_encoding import ObservationEncoder
from tabrl.learning.rollouts import RolloutEvaluator
from tabrl.learning.termination import measure_longest_episode
from tabrl.learning.truncation import LONG_LIMIT_FACTOR, EpisodeLimit
from tabrl.model.builders.from_gymnasium import get_time_limit
from tabrl.model.labels import Labels
from tabrl.model.mdp import MDP, validate_discount
from tabrl.model.policy import Policy, PolicyLike
from tabrl.model.policy_alignment import read_policy_array
from tabrl.model.policy_parser import parse_policy
from tabrl.runtime.arrays import BoolArray, FloatArray
from tabrl.runtime.code_hash import compute_code_hash
from tabrl.runtime.random_sources import copy_with_shared_globals, seed_generators

if TYPE_CHECKING:
    from tabrl.learning.problem import LearningProblem

MAX_PAIR_COUNT = 50_000_000

# The default episode limits, for an env with no time limit of its own. See `EpisodeLimit`.
_SHORT_LIMIT = 1000
_MIN_LONG_LIMIT = 5_000
_MAX_LONG_LIMIT = 50_000


class GymnasiumEnvironment:
    """Implements `Environment` for a `gymnasium.Env` with discrete actions."""

    kind = "live"
    supports_parallel_seeds = False
    is_reproducible = False  # An env can depend on a file, a clock or a generator of its own.
    has_compiled_steps = False
    default_episode_limit = EpisodeLimit(_SHORT_LIMIT, _MAX_LONG_LIMIT, is_default=True)

    def __init__(
        self, env: gymnasium.Env[Any, Any], bins: Bins | None, extract_model: bool
    ) -> None:
        _validate_env(env)
        self.source = env
        self.bins = bins
        self._can_extract_model = extract_model and bins is None
        self._actions = _create_action_labels(env.action_space)
        self._encoder = ObservationEncoder(env.observation_space, bins)
        state_count = self._encoder.state_count
        if state_count * len(self._actions) > MAX_PAIR_COUNT:
            raise InputError(
                f"The env has {state_count:,} states and {len(self._actions):,} actions; the limit "
                f"is {MAX_PAIR_COUNT:,} pairs. Use fewer bins or a smaller observation."
            )

    @cached_property
    def model(self) -> MDP | None:
        if not self._can_extract_model:
            return None
        try:
            with seed_generators(self.source, 0):  # Extraction steps the env.
                model = MDP.from_gymnasium(self.source)
        except InputError:
            return None
        return model if all(label in self._encoder.states for label in model.states) else None

    @property
    def time_limit(self) -> int | None:
        return get_time_limit(self.source)

    def resolve_discount(self, discount: float | None) -> float:
        return validate_discount(discount)

    def create_adapter(self, use_masks: bool) -> Adapter:
        return EnvAdapter(self._encoder, self._actions, use_masks)

    def create_driver(self, adapter: Adapter, episode_limit: EpisodeLimit) -> EnvDriver:
        return EnvDriver(self.source, adapter, episode_limit)

    def parse_policy(self, policy: PolicyLike, adapter: Adapter) -> Policy:
        return parse_policy(self._expand_uniform_policy(policy), adapter, kind="env")

    def parse_model_policy(self, policy: PolicyLike) -> Policy:
        assert self.model is not None
        policy = self._expand_uniform_policy(policy)
        if _is_positional(policy):  # The model may have fewer states, or another order.
            policy = np.asarray(policy)[self._list_state_indices(self.model)]
        return parse_policy(policy, self.model)

    def compute_long_limit(self, problem: LearningProblem) -> int | None:
        if self.model is not None:
            return _MAX_LONG_LIMIT if problem.has_episodic_model() else None
        policy = None if problem.follows_masks else problem.policy
        length = measure_longest_episode(self.source, problem.adapter, policy, _MAX_LONG_LIMIT)
        if length is None:
            return None
        # The sample may have missed an absorbing region, in which one episode must not consume
        # the whole step budget. The limit is therefore proportional to the sampled lengths.
        return min(max(LONG_LIMIT_FACTOR * length, _MIN_LONG_LIMIT), _MAX_LONG_LIMIT)

    def create_rollout_evaluator(
        self, problem: LearningProblem, max_episode_steps: int | None
    ) -> RolloutEvaluator | None:
        if self.model is not None:
            return None
        episode_limit = problem.compute_rollout_limit(max_episode_steps)
        return RolloutEvaluator(self.source, problem.adapter, problem.discount, episode_limit)

    def get_terminal_values(self, states: int | BoolArray, step_count: int) -> float:
        return 0.0  # An env pays rewards only on transitions.

    @contextlib.contextmanager
    def open_copy(self) -> Iterator[Environment]:
        environment = copy.copy(self)
        environment.model = self.model  # Extracting it again could take longer than a run.
        environment.source = copy_with_shared_globals(self.source)
        with contextlib.closing(environment.source):
            yield environment

    def compute_hash(self, *other_inputs: object) -> str:
        # Each run reseeds the env's generators, so their current state is not an input.
        with seed_generators(self.source, 0):
            return compute_code_hash(self.source, self.bins, *other_inputs).digest

    def _expand_uniform_policy(self, policy: PolicyLike) -> PolicyLike:
        """Replace "uniform" by (S, A) probabilities over the model's actions, if it is known."""
        if not (isinstance(policy, str) and policy == "uniform") or self.model is None:
            return policy
        pair_index = self.model.pair_index
        is_available = pair_index.to_table(np.ones(pair_index.pair_count), fill_value=0.0)
        is_available[pair_index.is_terminal] = 1.0
        probabilities: FloatArray = np.ones((self._encoder.state_count, len(self._actions)))
        probabilities[self._list_state_indices(self.model)] = is_available
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def _list_state_indices(self, model: MDP) -> list[int]:
        """The env's index of each state of `model`."""
        return [self._encoder.states.index(label) for label in model.states]


def _validate_env(env: object) -> None:
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"Expected an MDP or an instance of gymnasium.Env, not {reprlib.repr(env)}. "
            "tabrl.load makes a model from a name or a file, and gymnasium.make a live env."
        )
    for name in ("observation_space", "action_space"):
        if not isinstance(getattr(env, name, None), gymnasium.Space):
            raise InputError(f"The env must set `{name}` to one of gymnasium.spaces.")


def _create_action_labels(space: gymnasium.Space[Any]) -> Labels:
    if not isinstance(space, gymnasium.spaces.Discrete):
        raise InputError(f"The env's actions must be Discrete, not {space}.")
    return Labels("action", range(int(space.start), int(space.start + space.n)))


def _is_positional(policy: Any) -> bool:
    """Whether the rows of `policy` refer to states by index, and not by label."""
    labelled_array = read_policy_array(policy)
    return np.ndim(policy) > 0 if labelled_array is None else labelled_array.rows.is_default
