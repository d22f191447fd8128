"""One seed's agent, with everything else that is needed to resume exactly where it stopped."""

from typing import NamedTuple

import numpy as np

from tabrl.agents.base import Agent
from tabrl.agents.prediction import PassiveAgent
from tabrl.agents.types import Step
from tabrl.learning.successors import SuccessorTable
from tabrl.learning.truncation import TruncationState
from tabrl.model.objective import Objective
from tabrl.runtime.arrays import to_index
from tabrl.runtime.components import CompileTimeInt, Component, is_builtin_component
from tabrl.runtime.state_keys import declare_state

# The columns of `create_streams(seed, seed_count, STREAM_COUNT)`.
STREAM_COUNT = 3
ACT_STREAM, LEARN_STREAM, ENV_STREAM = range(STREAM_COUNT)

# The value of `RunState.state` between episodes.
NO_STATE = 2**32 - 1
UNLIMITED = 2**62


class StopCondition(NamedTuple):
    """Stop at this total of steps or of finished episodes, whichever comes first."""

    steps: int = UNLIMITED
    episodes: int = UNLIMITED

    @property
    def limits_episodes(self) -> bool:
        return self.episodes < UNLIMITED


class RunState(Component):
    """An agent and its episode statistics. Every driver passes its steps through this class.

    Acting, learning and the environment have a random stream each. A replay, which does not act,
    and a live env, which has its own generator, therefore give exactly the updates of a simulation
    with the same steps.

    Rewards, returns and terminal values are in the user's sign. The agent gets rewards to maximise.
    """

    stored_state = declare_state(
        "agent",
        "act_rng",
        "learn_rng",
        "env_rng",
        "state",
        "episode_length",
        "episode_count",
        "episode_return",
        "total_return",
        "has_terminated_in",
        "terminal_values",
        "truncation",
        "successors",
    )

    def __init__(self, agent: Agent, objective: Objective) -> None:
        task = agent.task
        self.agent = agent
        self.objective = objective
        self.reward_sign = objective.sign  # Kernels cannot see `objective`.
        self.validates_pairs = CompileTimeInt(not is_builtin_component(agent))
        self.act_rng = np.zeros(1, np.uint64)
        self.learn_rng = np.zeros(1, np.uint64)
        self.env_rng = np.zeros(1, np.uint64)
        self.state = np.full(1, NO_STATE, np.uint32)
        self.episode_length = np.zeros(1, np.int64)
        self.episode_count = np.zeros(1, np.int64)  # of finished episodes
        self.episode_return = np.zeros(1)
        self.total_return = np.zeros(1)  # of finished episodes
        self.has_terminated_in = np.zeros(task.n_states, np.bool_)
        self.terminal_values = np.zeros(task.n_states)
        self.truncation = TruncationState()
        needs_tie_breaking = task.discount == 1 and not isinstance(agent, PassiveAgent)
        self.successors = SuccessorTable(task.n_pairs if needs_tie_breaking else 0)

    def has_reached(self, stop: StopCondition) -> bool:
        return bool(self.agent.steps[0] >= stop.steps or self.episode_count[0] >= stop.episodes)

    def select_pair(self, state: int) -> int:
        pair = self.agent.act(state, self.act_rng)
        available_pairs = self.agent.task.pairs(state)
        if self.validates_pairs and not available_pairs.start <= pair < available_pairs.stop:
            raise IndexError("`act` must return one of `self.task.pairs(state)`")
        return to_index(pair)

    def learn_from_step(self, step: Step, terminal_reward: float) -> None:
        """Update the statistics and the agent.

        `terminal_reward` is the reward of the terminal state in which `step` ends, or 0. The agent
        receives it discounted, as part of the step's reward.
        """
        state, pair, reward, next_state, terminated, truncated = step
        self.episode_return[0] += reward
        self.episode_length[0] += 1
        if terminated or truncated:
            if terminated:
                self.has_terminated_in[next_state] = True
                self.terminal_values[next_state] = terminal_reward
                reward += self.agent.task.discount * terminal_reward
            self.total_return[0] = self.total_return[0] + self.episode_return[0] + terminal_reward
            self.episode_count[0] += 1
            self.reset_episode()
        agent_step = Step(state, pair, self.reward_sign * reward, next_state, terminated, truncated)
        self.agent.learn_from_step(agent_step, self.learn_rng)

    def learn_from_external_step(self, step: Step) -> None:
        """Learn from a live or recorded step, which need not begin where the last one ended."""
        if self.state[0] != step.state and self.state[0] != NO_STATE:
            self.agent.truncate_episode(self.state[0])
            self.reset_episode()
        self.successors.record(step)
        self.learn_from_step(step, 0.0)
        self.state[0] = NO_STATE if step.terminated or step.truncated else step.next_state

    def reset_episode(self) -> None:
        self.episode_return[0] = 0.0
        self.episode_length[0] = 0
