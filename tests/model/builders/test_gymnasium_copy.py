"""Verification runs on a copy of the caller's environment."""

import random
import threading

import numpy as np
import pytest
from gymnasium import wrappers

from tests.model.builders.table_envs import (
    LAKE_VALUES,
    TableEnv,
    compute_start_value,
    create_lake_table,
)


def test_verification_leaves_the_env_and_the_global_generators_unchanged():
    class GlobalDraws(TableEnv):
        def draw_uniform(self):
            return (random.random() + np.random.random() + self.np_random.random()) % 1  # noqa: NPY002

    def run_episode(is_checked):
        random.seed(1)
        np.random.seed(1)  # noqa: NPY002
        env = wrappers.RecordEpisodeStatistics(GlobalDraws(create_lake_table()))
        env.unwrapped.lock = threading.Lock()  # cannot be copied
        env.reset(seed=1)
        env.step(3)
        if is_checked:
            assert compute_start_value(env) == pytest.approx(LAKE_VALUES[0], abs=1e-5)
        return [env.step(3)[0] for _ in range(50)], env.unwrapped.step_count, env.episode_count

    assert run_episode(is_checked=True) == run_episode(is_checked=False)
