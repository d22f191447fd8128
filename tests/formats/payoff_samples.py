"""A table of binary payoffs, for the tests of reading and of arm inference."""

import numpy as np

import tabrl

RANDOM_AGENT = "epsilon-greedy(1)"
ROW_COUNT = 60
ROW_INDICES = np.arange(ROW_COUNT)
RNG = np.random.default_rng(0)
CLICKS = {
    name: (RNG.random(ROW_COUNT) < rate).astype(int)
    for name, rate in {"R": 0.2, "S": 0.4, "T": 0.8}.items()
}


def read_arm_names(source, **options):
    return tabrl.bandit(source, RANDOM_AGENT, seeds=1, **options).arms
