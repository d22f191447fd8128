"""Everything that defines a learning task except the agent."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
from collections.abc import Iterator
from functools import cached_property

from tabrl.agents.base import Agent
from tabrl.agents.prediction import PassiveAgent
from tabrl.agents.types import Task
from tabrl.errors import InputError
from tabrl.formats.loading import read_policy
from tabrl.learning.agent_diagnostics import validate_methods, validate_q_array
from tabrl.learning.determinism import validate_compiled_randomness, validate_python_randomness
from tabrl.learning.environments.base import Bins, Environment, EnvironmentSource
from tabrl.learning.environments.factory import create_environment
from tabrl.learning.policy_evaluator import PolicyEvaluator
from tabrl.learning.rollouts import RolloutEvaluator, compute_effective_horizon
from tabrl.learning.run_state import UNLIMITED, RunState
from tabrl.learning.termination import is_model_episodic
from tabrl.learning.truncation import EpisodeLimit
from tabrl.model.mdp import MDP
from tabrl.model.objective import Objective
from tabrl.model.policy import Policy, PolicyLike
from tabrl.planning.api import solve
from tabrl.utils.validation import validate_int


class LearningProblem:
    """An environment, a discount and, for prediction, the policy to evaluate.

    Any number of agents can share one, and with it the cached analyses of the model.

    Attributes
    ----------
    environment
        The source of steps.
    adapter
        The numbering of states and pairs that agents use.
    discount
        The validated discount.
    policy
        The policy that a passive agent follows, over the adapter's pairs. None for control.
    follows_masks
        Whether the policy is uniform over the actions that an env's masks allow. `policy` is then
        uniform over all actions, since the masks are not known in advance.
    """

    def __init__(
        self, environment: Environment, discount: float | None, policy: PolicyLike | None = None
    ) -> None:
        self.environment = environment
        self.discount = environment.resolve_discount(discount)
        is_uniform = isinstance(policy, str) and policy == "uniform"
        self.follows_masks = is_uniform and environment.model is None
        self._uses_masks = policy is None or self.follows_masks
        self.adapter = environment.create_adapter(self._uses_masks)
        self._evaluators: dict[MDP, PolicyEvaluator] = {}
        self.policy: Policy | None = None
        if policy is not None:
            self._policy_input = self._resolve_policy(policy)
            self.policy = environment.parse_policy(self._policy_input, self.adapter)
            if self.policy.space is environment.source:
                # The policy is over the model already, so a user's function is not called again.
                self._policy_input = self.policy

    @property
    def model(self) -> MDP | None:
        return self.environment.model

    @property
    def objective(self) -> Objective:
        return self.adapter.objective

    @property
    def is_passive(self) -> bool:
        """Whether the task is to predict the values of `policy`."""
        return self.policy is not None

    def create_run_state(self, agent: Agent) -> RunState:
        """Validate `agent` and initialize it in place, with no experience."""
        _validate_agent_kind(agent, self.is_passive)
        validate_methods(agent)
        pair_index = self.adapter.pair_index
        task = Task(pair_index.pair_start, pair_index.stop_pairs, self.discount)
        validate_python_randomness(agent, task)
        agent.initialize_for_task(task)
        validate_compiled_randomness(agent)
        validate_q_array(agent)
        if isinstance(agent, PassiveAgent) and self.policy is not None:
            agent.set_target_policy(self.policy.get_probabilities(), self.follows_masks)
        return RunState(agent, self.objective)

    def compute_episode_limit(self, max_episode_steps: int | None, max_steps: int) -> EpisodeLimit:
        """The episode limit for a run of at most `max_steps` steps."""
        if max_episode_steps is None:
            explicit_limit = self.environment.time_limit
        else:
            explicit_limit = validate_int("max_episode_steps", max_episode_steps)
        if explicit_limit is not None:
            return EpisodeLimit(explicit_limit, explicit_limit, is_default=False)
        limit = self.environment.default_episode_limit
        if max_steps < limit.short:  # The run can reach neither limit, so skip the analysis.
            return limit
        return limit._replace(long=self._long_limit or limit.short)

    def compute_rollout_limit(self, max_episode_steps: int | None) -> EpisodeLimit:
        """By default, a rollout lasts until the discount makes further rewards negligible."""
        if max_episode_steps is not None or self.discount == 1:
            return self.compute_episode_limit(max_episode_steps, UNLIMITED)
        horizon = compute_effective_horizon(self.discount)
        return EpisodeLimit(horizon, horizon, is_default=True)

    def has_episodic_model(self) -> bool:
        """Whether episodes end by themselves in every phase of the model, which must be known."""
        assert self.model is not None
        return all(
            is_model_episodic(phase, self._get_phase_policy(phase))
            for _, phase in self.model.phases
        )

    def get_evaluator(self, phase: MDP) -> PolicyEvaluator:
        """The exact evaluator for `model`, or for one of the models that it changes into."""
        if phase not in self._evaluators:
            policy = self._get_phase_policy(phase)
            self._evaluators[phase] = PolicyEvaluator(phase, self.adapter, self.discount, policy)
        return self._evaluators[phase]

    def create_rollout_evaluator(self, max_episode_steps: int | None) -> RolloutEvaluator | None:
        """The evaluator for learned policies if there are any and the model is unknown."""
        if self.is_passive:
            return None
        return self.environment.create_rollout_evaluator(self, max_episode_steps)

    @contextlib.contextmanager
    def open_copy(self) -> Iterator[LearningProblem]:
        """This problem in a copy of the environment, with no action masks observed yet."""
        with self.environment.open_copy() as environment:
            if environment is self.environment:
                yield self
                return
            problem = copy.copy(self)
            problem.environment = environment
            problem.adapter = environment.create_adapter(self._uses_masks)
            problem._evaluators = {}
            yield problem

    @cached_property
    def _long_limit(self) -> int | None:
        return self.environment.compute_long_limit(self)

    @cached_property
    def _model_policy(self) -> Policy:
        return self.environment.parse_model_policy(self._policy_input)

    def _get_phase_policy(self, phase: MDP) -> Policy | None:
        """Every phase has the same pairs, so the policy's arrays apply to each."""
        return dataclasses.replace(self._model_policy, space=phase) if self.is_passive else None

    def _resolve_policy(self, policy: PolicyLike) -> PolicyLike:
        """Replace "optimal", a path or a table by the policy that it stands for."""
        if isinstance(policy, str) and policy == "optimal":
            if self.model is None:
                raise InputError("This env has no usable model, so its optimal policy is unknown.")
            policy = solve(self.model, discount=self.discount)
        resolved_policy: PolicyLike = read_policy(policy)
        return resolved_policy


def initialize_run(
    source: EnvironmentSource,
    agent: Agent,
    discount: float | None,
    policy: PolicyLike | None,
    bins: Bins | None,
) -> tuple[LearningProblem, RunState]:
    """The problem that these arguments of `learn` define, and `agent` initialized for it."""
    _validate_agent_kind(agent, has_policy=policy is not None)  # before any error in `policy`
    problem = LearningProblem(create_environment(source, bins), discount, policy)
    return problem, problem.create_run_state(agent)


def _validate_agent_kind(agent: Agent, has_policy: bool) -> None:
    if isinstance(agent, PassiveAgent):
        if not has_policy:
            raise InputError(
                f"{agent.name} learns the values of a policy, so give it one (--policy): your own, "
                '"uniform" or "optimal".'
            )
    elif has_policy:
        raise InputError(
            f"{type(agent).__name__} finds its own policy. To learn the values of a given one, "
            "use passive-td, passive-adp or direct-utility."
        )
