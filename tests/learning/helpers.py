"""Models, envs and agents that several test modules share."""

import gymnasium
import numpy as np

import tabrl
from tabrl.agents import AGENTS, Agent, best_pair, best_value, random_pair, uniform
from tabrl.agents.prediction import PassiveAgent

PASSIVE_AGENTS = [name for name, factory in AGENTS.items() if issubclass(factory, PassiveAgent)]
ACTIVE_AGENTS = [name for name in AGENTS if name not in PASSIVE_AGENTS]

GRID = tabrl.load("grid-4x3")
GRID_EXITS = [GRID.states.index(state) for state in [(4, 3), (4, 2)]]  # with rewards 1 and -1
GRID_OPTIMAL_VALUE = 0.705308


def get_policy_option(agent_name, policy="uniform"):
    """The `policy` keyword, if the agent requires one."""
    return {"policy": policy} if agent_name in PASSIVE_AGENTS else {}


def build_continuing_model(seed, scale=1.0, offset=0.0):
    """A random model whose rewards are `scale * rewards + offset`; costs if `scale` < 0."""
    generator = np.random.default_rng(seed)
    transitions = generator.dirichlet(np.full(6, 0.3), (6, 3))
    rewards = generator.normal(size=(6, 3))
    return tabrl.MDP.from_arrays(
        transitions, scale * rewards + offset, discount=0.9, minimize=scale < 0, start=0
    )


class FixedLengthEnv(gymnasium.Env):
    """Pays 1 per step. With `length` None, an episode never ends."""

    observation_space = gymnasium.spaces.Discrete(2)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, length=None, truncates=False):
        self.length = length
        self.truncates = truncates

    def reset(self, *, seed=None, options=None):
        self.step_count = 0
        return 0, {}

    def step(self, action):
        self.step_count += 1
        has_ended = self.step_count == self.length
        return 0, 1.0, has_ended and not self.truncates, has_ended and self.truncates, {}


class ContextualBanditEnv(gymnasium.Env):
    """Shows one of two observations, and pays 1 for action 5 in the first or 6 in the second."""

    action_space = gymnasium.spaces.Discrete(2, start=5)

    def __init__(self, observation_space, observations):
        self.observation_space = observation_space
        self.observations = observations

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.context = int(self.np_random.integers(2))
        return self.observations[self.context], {}

    def step(self, action):
        return self.observations[0], float(action == 5 + self.context), True, False, {}


class CustomQLearning(Agent):
    def reset(self, task):
        self.q = np.zeros(task.n_pairs)

    def act(self, state, rng):
        pairs = self.task.pairs(state)
        return random_pair(pairs, rng) if uniform(rng) < 0.1 else best_pair(self.q, pairs, rng)

    def observe(self, step, rng):
        next_pairs = self.task.pairs(step.next_state)
        next_value = 0.0 if step.terminated else best_value(self.q, next_pairs)
        td_error = step.reward + self.task.discount * next_value - self.q[step.pair]
        self.q[step.pair] += 0.5 * td_error
