"""A saved learner resumes exactly, and only with the environment and agent that it had."""

import gymnasium
import numpy as np
import pytest

import tabrl
from tabrl import InputError
from tabrl.agents import AGENTS
from tests.learning.helpers import GRID, CustomQLearning, get_policy_option

SCHEDULED_AGENT = "sarsa(linear(1, 0.1, 800), boltzmann(exponential(1, 0.99)), trace_decay=0.9)"


@pytest.mark.parametrize("agent", [*AGENTS, SCHEDULED_AGENT])
def test_a_resumed_run_equals_an_uninterrupted_one(agent, tmp_path):
    taxi = tabrl.load("Taxi-v4", discount=0.9)  # large enough that a count model must grow
    options = get_policy_option(agent)
    uninterrupted_run = tabrl.learn(taxi, agent, steps=2000, **options)
    tabrl.learn(taxi, agent, steps=1000, **options).learner().save(tmp_path / "agent")
    resumed_run = tabrl.learn(taxi, tabrl.Learner.load(tmp_path / "agent", taxi), steps=1000)
    assert resumed_run.steps == 2000
    assert np.array_equal(resumed_run.values, uninterrupted_run.values)
    expected_tries = uninterrupted_run.learner().agent.tries
    assert np.array_equal(resumed_run.learner().agent.tries, expected_tries)


def test_a_learner_resumes_with_its_action_masks(tmp_path):
    def train(reload_step):
        env = gymnasium.make("Taxi-v4")
        learner = tabrl.Learner(env, "q-learning", discount=0.9)
        state, info = env.reset(seed=0)
        for step in range(1000):
            if step == reload_step:
                learner.save(tmp_path / "agent")
                learner = tabrl.Learner.load(tmp_path / "agent", env)
            action = learner.act(state, info)
            assert info["action_mask"][action]
            next_state, reward, terminated, truncated, info = env.step(action)
            learner.observe(state, action, reward, next_state, terminated, truncated, info)
            state, info = env.reset() if terminated or truncated else (next_state, info)
        return learner.q_values()

    assert np.array_equal(train(reload_step=500), train(reload_step=None), equal_nan=True)


def test_a_mismatched_or_truncated_file_is_rejected(tmp_path):
    path = tmp_path / "agent"
    tabrl.learn(GRID, "q-learning", steps=10).learner().save(path)
    with pytest.raises(InputError, match="other states or actions"):
        tabrl.Learner.load(path, tabrl.load("cliff"))
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="damaged"):
        tabrl.Learner.load(path, GRID)


def test_a_custom_agent_must_be_passed_to_load(tmp_path):
    run = tabrl.learn(GRID, CustomQLearning(), steps=1000)
    run.learner().save(tmp_path / "agent")
    with pytest.raises(InputError, match="user-defined agent"):
        tabrl.Learner.load(tmp_path / "agent", GRID)
    learner = tabrl.Learner.load(tmp_path / "agent", GRID, CustomQLearning())
    assert np.array_equal(learner.values, run.values[0])


def test_a_custom_agent_is_loaded_only_with_its_hyperparameters(tmp_path):
    class TunedAgent(CustomQLearning):
        def __init__(self, rate=0.3):
            super().__init__()
            self.rate = rate

    tabrl.Learner(GRID, TunedAgent(0.05)).save(tmp_path / "agent")
    with pytest.raises(InputError, match=r"rate=0\.05\), not TunedAgent\(rate=0\.3"):
        tabrl.Learner.load(tmp_path / "agent", GRID, TunedAgent())
