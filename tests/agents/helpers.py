"""A small model, and constructors for the inputs of agents."""

import numpy as np

import tabrl
from tabrl.agents import Step, Task
from tabrl.runtime.random import create_streams

# States a, b and c each have the actions x and y, so pair 2 is (b, x). The outcomes are not used.
MODEL = tabrl.MDP.from_outcomes(
    [(state, action, state, 1) for state in "abc" for action in "xy"], discount=0.5
)

# In a step such as ("a", "x", 4, "b", TERMINATED): state, action, reward, next state and end flag.
TERMINATED = "terminated"
TRUNCATED = "truncated"

# One episode, whose only reward is on its last step.
CHAIN_STEPS = ("a", "x", 0, "b"), ("b", "x", 0, "c"), ("c", "x", 8, "a", TERMINATED)


def create_task(*action_counts, discount=0.5):
    first = np.cumsum([0, *action_counts]).astype(np.uint32)
    return Task(first, first[1:], discount)


def create_step(state=0, pair=0, reward=0.0, next_state=0, *, terminated=False, truncated=False):
    return Step(state, pair, float(reward), next_state, terminated, truncated)


def create_rng(seed=0):
    return create_streams(seed, run_count=1)[0, 0]
