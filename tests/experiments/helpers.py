"""Agents, envs and utilities that the tests of `tabrl.experiments` share."""

import time

import gymnasium
import numpy as np

import tabrl
from tabrl.experiments.problem_summary import ProblemSummary

GOOD_AGENT = "q-learning"
BAD_AGENT = "q-learning(learning_rate=0.0001)"

# Only a failing test waits this long, so it can allow for a cold kernel cache on a loaded machine.
TIMEOUT_SECONDS = 300


class TwoActionEnv(gymnasium.Env):
    """Every episode has one step. Action 1 gives 1 / `divisor`, and action 0 less than 0.1."""

    observation_space = gymnasium.spaces.Discrete(2)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, divisor=1.0):
        self.divisor = divisor
        self.reward_rng = np.random.default_rng(0)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        reward = 1 / self.divisor if action else 0.1 * self.reward_rng.random()
        return 1, reward, True, False, {}


def run_comparison(problems="grid-4x3", agents=(GOOD_AGENT, BAD_AGENT), **options):
    return tabrl.compare(problems, agents, **{"steps": 2000, "seeds": 12} | options)


def create_problem_summary(**overrides):
    fields = {
        "label": "problem",
        "kind": "model",
        "metric": "policy_value",
        "average": "iqm",
        "minimize": False,
        "share": None,
        "options": {"steps": 100},
        "digest": "0",
        "baselines": None,
    }
    return ProblemSummary(**fields | overrides)


def wait_until(predicate):
    """Poll `predicate`, and return its first true result."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := predicate()):
        assert time.monotonic() < deadline, f"no true result in {TIMEOUT_SECONDS} s"
        time.sleep(0.02)
    return result
