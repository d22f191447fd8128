"""An MDP as an environment, which is simulated in compiled code."""

from __future__ import annotations

import contextlib
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tabrl.learning.adapters import Adapter, ModelAdapter
from tabrl.learning.drivers.model import ModelDriver, Phase, create_phases
from tabrl.learning.environments.base import Environment
from tabrl.learning.truncation import LONG_LIMIT_FACTOR, EpisodeLimit
from tabrl.model.mdp import MDP
from tabrl.model.policy import Policy, PolicyLike
from tabrl.model.policy_parser import parse_policy
from tabrl.runtime.arrays import BoolArray, FloatArray
from tabrl.runtime.code_hash import compute_code_hash

if TYPE_CHECKING:
    from tabrl.learning.problem import LearningProblem


class ModelEnvironment:
    """Implements `Environment` for a stored model, including the changes scheduled in it."""

    kind = "model"
    supports_parallel_seeds = True
    is_reproducible = True
    has_compiled_steps = True
    bins = None

    def __init__(self, mdp: MDP) -> None:
        self.source = mdp
        self.model = mdp
        self.time_limit = mdp.max_episode_steps

    @property
    def default_episode_limit(self) -> EpisodeLimit:
        short_limit = self.model.resolve_episode_limit(None)
        return EpisodeLimit(short_limit, LONG_LIMIT_FACTOR * short_limit, is_default=True)

    def resolve_discount(self, discount: float | None) -> float:
        return self.model.resolve_discount(discount)

    def create_adapter(self, use_masks: bool) -> Adapter:
        return ModelAdapter(self.model)

    def create_driver(self, adapter: Adapter, episode_limit: EpisodeLimit) -> ModelDriver:
        return ModelDriver(self._phases, episode_limit)

    def parse_policy(self, policy: PolicyLike, adapter: Adapter) -> Policy:
        return self.parse_model_policy(policy)

    def parse_model_policy(self, policy: PolicyLike) -> Policy:
        return parse_policy(policy, self.model)

    def compute_long_limit(self, problem: LearningProblem) -> int | None:
        return self.default_episode_limit.long if problem.has_episodic_model() else None

    def create_rollout_evaluator(
        self, problem: LearningProblem, max_episode_steps: int | None
    ) -> None:
        return None

    def get_terminal_values(self, states: int | BoolArray, step_count: int) -> FloatArray:
        phase = self.model.get_model_after(step_count)
        rewards = phase.storage.rewards[phase.pair_index.first_pairs[states]]
        return np.where(phase.terminal[states], rewards, 0.0)

    def open_copy(self) -> contextlib.AbstractContextManager[Environment]:
        return contextlib.nullcontext(self)

    def compute_hash(self, *other_inputs: object) -> str:
        phases = [
            (
                first_step,
                phase.storage.compact,
                phase.storage.compact_outcomes,
                phase.start,
                phase.objective.sign,
                phase.grid,
            )
            for first_step, phase in self.model.phases
        ]
        return compute_code_hash(phases, *other_inputs).digest

    @cached_property
    def _phases(self) -> list[Phase]:
        return create_phases(self.model)
