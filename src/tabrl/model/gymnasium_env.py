"""A model as a Gymnasium environment."""

from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from tabrl.errors import InputError
from tabrl.model.mdp import MDP
from tabrl.model.sampling import (
    CONTINUES,
    REACHES_TERMINAL,
    create_sampler,
    sample_start_state,
    sample_step,
)
from tabrl.model.state_action_index import NO_PAIR
from tabrl.runtime.arrays import FloatArray

# (probability, next_state, reward, terminated), as in Gymnasium's toy-text environments.
_TableOutcome = tuple[float, int, float, bool]


def create_env(mdp: MDP, discount: float) -> gymnasium.Env[Any, Any]:
    env = ModelEnv(mdp, discount)
    if mdp.max_episode_steps is None:
        return env
    return gymnasium.wrappers.TimeLimit(env, mdp.max_episode_steps)


class ModelEnv(gymnasium.Env[int, int]):
    """Samples from an `MDP`. Costs become negative rewards, since environments are maximised.

    `info["action_mask"]` marks the available actions. Any other action has the effect of the
    state's first available one, so that an agent which ignores the mask has the same optimal value.
    """

    def __init__(self, mdp: MDP, discount: float) -> None:
        self.mdp = mdp
        self.discount = discount
        self.observation_space = gymnasium.spaces.Discrete(len(mdp.states))  # type: ignore[assignment]
        self.action_space = gymnasium.spaces.Discrete(len(mdp.actions))  # type: ignore[assignment]
        self._objective = mdp.objective
        self._samplers = {first_step: create_sampler(model) for first_step, model in mdp.phases}
        self._sampler = self._samplers[0]
        self._step_count = 0  # over all episodes, since the last seeded reset
        self._state: int | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._step_count = 0
        self._sampler = self._samplers.get(self._step_count, self._sampler)
        self._rng = self.np_random.integers(2**64, size=1, dtype=np.uint64)
        self._state = int(sample_start_state(self._sampler, self._rng))
        return self._state, self._create_info(self._state)

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("Call `reset` to start an episode.")
        if not 0 <= action < len(self.mdp.actions):
            raise InputError(f"The action {action!r} is not in {self.action_space}.")
        self._sampler = self._samplers.get(self._step_count, self._sampler)
        pair = self.mdp.pair_index.find_pair(self._state, action)
        if pair == NO_PAIR:
            pair = self.mdp.pair_index.pair_start.item(self._state)
        next_state, reward, terminal_reward, terminated = sample_step(
            self._sampler, pair, self._rng
        )
        next_state = int(next_state)
        self._state = None if terminated else next_state
        self._step_count += 1
        reward = self._objective.to_maximized(float(reward + self.discount * terminal_reward))
        return next_state, reward, bool(terminated), False, self._create_info(next_state)

    @cached_property
    def initial_state_distrib(self) -> FloatArray:
        """The start distribution, under the name that Gymnasium's toy-text environments use."""
        weights = self.mdp.start * ~self.mdp.final
        probabilities: FloatArray = weights / weights.sum()
        return probabilities

    @cached_property
    def P(self) -> dict[int, dict[int, list[_TableOutcome]]]:
        """The outcomes by state and action, as Gymnasium's toy-text environments publish them."""
        if self.mdp.changes:
            raise AttributeError("A model with `changes` has no single transition table.")
        sampler = self._sampler
        outcomes = self.mdp.storage.outcomes
        terminal_rewards = np.where(
            sampler.episode_effect == REACHES_TERMINAL,
            sampler.terminal_reward[outcomes.next_state],
            0.0,
        )
        rewards = self._objective.to_maximized(sampler.reward + self.discount * terminal_rewards)
        columns = (
            outcomes.probability,
            outcomes.next_state,
            rewards,
            sampler.episode_effect != CONTINUES,
        )
        table_outcomes = list(zip(*(column.tolist() for column in columns), strict=True))
        row_start = outcomes.row_start.tolist()
        index = self.mdp.pair_index
        return {
            state: {
                action: table_outcomes[row_start[pair] : row_start[pair + 1]]
                for pair, action in enumerate(index.list_actions(state), start=first_pair)
            }
            for state, first_pair in enumerate(index.first_pairs.tolist())
        }

    def _create_info(self, state: int) -> dict[str, Any]:
        action_mask = np.zeros(len(self.mdp.actions), np.int8)
        action_mask[self.mdp.pair_index.list_actions(state)] = 1
        return {"action_mask": action_mask}
