"""The model, env and replay drivers give identical updates for identical steps."""

import gymnasium
import numpy as np
import polars as pl
import pytest

import tabrl
from tabrl import MDP
from tabrl.agents import AGENTS
from tests.learning.helpers import CustomQLearning, get_policy_option

STEP_COLUMNS = ["state", "action", "reward", "next_state", "terminated", "truncated"]


class RecordingWrapper(gymnasium.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.rows = []

    def reset(self, **arguments):
        self.state, info = self.env.reset(**arguments)
        return self.state, info

    def step(self, action):
        next_state, reward, terminated, truncated, info = self.env.step(action)
        self.rows.append((self.state, action, float(reward), next_state, terminated, truncated))
        self.state = next_state
        return next_state, reward, terminated, truncated, info


@pytest.mark.parametrize("agent", AGENTS)
def test_compiled_live_and_replayed_runs_agree(agent):
    # The env is deterministic, so all three drivers see the same steps.
    env = gymnasium.make("CliffWalking-v1", max_episode_steps=300)
    mdp = MDP.from_gymnasium(env)
    recorder = RecordingWrapper(env)
    options = {"discount": 0.9, "seed": 7, **get_policy_option(agent)}
    compiled = tabrl.learn(mdp, agent, steps=1500, **options)
    live = tabrl.learn(recorder, agent, steps=1500, **options)
    replayed = tabrl.Learner(mdp, agent, **options)
    replayed.replay(pl.DataFrame(recorder.rows[:1500], STEP_COLUMNS, orient="row"))
    assert np.abs(compiled.values).max() > 0
    assert compiled.values[0].tolist() == live.values[0].tolist() == replayed.values.tolist()
    assert compiled.policies[0].tolist() == live.policies[0].tolist() == replayed.policy.tolist()


def test_a_custom_agent_agrees_between_a_model_and_a_live_env():
    env = gymnasium.make("CliffWalking-v1")
    options = {"steps": 20_000, "discount": 1}
    run = tabrl.learn(MDP.from_gymnasium(env), CustomQLearning(), max_episode_steps=1000, **options)
    assert run.policy_values[0] == pytest.approx(-13)
    assert np.array_equal(tabrl.learn(env, CustomQLearning, **options).values, run.values)
