"""Define a user's agent from source text, as a script or a notebook would."""

import tabrl

MODEL = tabrl.MDP.from_outcomes([("s", "a", "end", 1, 0)], discount=0.5)


SCRIPT = """
import collections, enum, random, types
import numba, numpy as np, tabrl
from numpy.random import normal as gaussian
from tabrl.agents import Agent, uniform

{definitions}

class CustomAgent(Agent):
    def reset(self, task):
        self.q = np.zeros(task.n_pairs)
        self.random = 0.5

    def act(self, state, rng):
        return self.task.pairs(state)[0]

    def observe(self, step, rng):
        self.q[step.pair] = self.compute_value(rng)

    def compute_value(self, rng{parameters}):
        return {expression}
"""


def define_agent(definitions, expression, parameters="", namespace=None):
    namespace = {"__name__": "__main__"} if namespace is None else namespace
    source = SCRIPT.format(definitions=definitions, expression=expression, parameters=parameters)
    exec(source, namespace)
    return namespace["CustomAgent"]
