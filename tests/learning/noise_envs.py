"""An env whose rewards come from each kind of random number generator that an env can reach."""

import functools
import random
import types

import gymnasium
import numpy as np
from scipy import stats

import tabrl

MODULE_GENERATOR = np.random.default_rng(0)
MODULE_DISTRIBUTION = stats.norm()
OPTIONS = {"steps": 2, "seeds": 4, "discount": 0.5, "checkpoints": 1}


class NoiseEnv(gymnasium.Env):
    """Each episode is one step, whose reward is `draw_reward(env)`."""

    observation_space = gymnasium.spaces.Discrete(1)
    action_space = gymnasium.spaces.Discrete(1)
    class_generator = random.Random(0)

    def __init__(self, draw_reward):
        self.draw_reward = draw_reward
        self.distribution = stats.norm()
        self.seeded_distribution = stats.norm()
        self.seeded_distribution.random_state = 1
        self.nested = {"generators": [types.SimpleNamespace(rng=np.random.default_rng(0))]}
        self.generator = np.random.default_rng(0)  # in the same state as the nested one
        self.legacy_generator = np.random.RandomState(0)
        self.python_generator = random.Random(0)
        self.space = gymnasium.spaces.Tuple([gymnasium.spaces.Box(0, 1)])

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, float(self.draw_reward(self)), True, False, {}


def create_closure():
    generator = np.random.default_rng(0)
    return lambda env: generator.normal()


NOISE_SOURCES = {
    "frozen distribution": lambda env: env.distribution.rvs(),
    "seeded distribution": lambda env: env.seeded_distribution.rvs(),
    "module distribution": lambda env: MODULE_DISTRIBUTION.rvs(),
    "nested generator": lambda env: env.nested["generators"][0].rng.normal(),
    "two generators": lambda env: env.nested["generators"][0].rng.normal() - env.generator.normal(),
    "spawned generator": lambda env: env.generator.spawn(1)[0].normal(),
    "RandomState": lambda env: env.legacy_generator.normal(),
    "random.Random": lambda env: env.python_generator.random(),
    "class attribute": lambda env: env.class_generator.random(),
    "module generator": lambda env: MODULE_GENERATOR.normal(),
    "closure": create_closure(),
    "global NumPy": lambda env: np.random.normal(),  # noqa: NPY002
    "global random": lambda env: random.random(),
    "space": lambda env: env.space.sample()[0][0],
    "unseeded np_random": lambda env: env.np_random.normal(),
}


def get_global_generator_states():
    numpy_state = np.random.get_state(legacy=False)["state"]  # noqa: NPY002
    return random.getstate(), numpy_state["key"].tolist()


def sample_returns(source_name):
    """Each seed's return in training, and then each seed's value by rollouts."""
    run = tabrl.learn(NoiseEnv(NOISE_SOURCES[source_name]), "q-learning", **OPTIONS)
    return [*run.to_frame()["return"], *(estimate.value for estimate in run.rollouts)]


get_expected_returns = functools.cache(sample_returns)
