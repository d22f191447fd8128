"""Environments and callers that break, or stretch, the usual step protocol."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest

import tabrl
from tabrl import InputError
from tabrl.agents import QLearning


class ConstantStepEnv(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, result):
        self.result = result

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return self.result


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ((0, np.nan, False, False, {}), "finite number"),
        ((0, 1e300, False, False, {}), "finite number"),
        ((2, 0, False, False, {}), "observation 2 is not in"),
        ((-1, 0, False, False, {}), "observation -1 is not in"),
        ((0, 0, False, {}), "must return"),
        ((0, 0, False, False, {"action_mask": [0, 0]}), "allow at least one"),
    ],
)
def test_an_invalid_step_result_is_rejected(result, message):
    with pytest.raises(InputError, match=message):
        tabrl.learn(ConstantStepEnv(result), "q-learning", discount=0.9, steps=10)


def test_an_abandoned_episode_does_not_bootstrap_from_the_next():
    learner = tabrl.Learner(ConstantStepEnv(None), "sarsa(1, greedy)", discount=0.5)
    learner.observe(1, 0, 100, 1, terminated=True)
    learner.observe(0, 0, 1, 0)
    learner.observe(1, 0, 100, 1, terminated=True)  # The caller has reset the env.
    assert learner.q_values()[0, 0] == 1


def test_a_copy_of_a_learner_shares_no_arrays():
    learner = tabrl.Learner(ConstantStepEnv(None), "q-learning(1)", discount=0.5)
    learner.observe(0, 0, 1, 1, terminated=True)
    copied = copy.deepcopy(learner)
    copied.observe(0, 0, 5, 1, terminated=True)
    assert (learner.values[0], copied.values[0]) == (1, 5)


def test_a_learner_whose_buffer_is_exactly_full_continues():
    size = 600
    line = tabrl.MDP.from_outcomes(
        [(s, 0, s + 1, 1, 0) for s in range(size)], start=0, discount=0.9
    )
    learner = tabrl.learn(line, steps=255).learner()
    for state in range(255, size):
        learner.observe(state, 0, 0, state + 1)
    assert learner.agent.model.size[0] == size + 1 <= len(learner.agent.model.transitions)


def test_invalid_conclusions_of_a_custom_agent_are_rejected():
    class InvalidPairAgent(QLearning):
        def conclusions(self):
            return np.full(self.task.n_states, -1), np.zeros(self.task.n_states)

    with pytest.raises(InputError, match=r"InvalidPairAgent\.conclusions must give"):
        tabrl.learn("chain", InvalidPairAgent(), steps=9)


def test_rollouts_of_a_nonterminating_env_cover_the_effective_horizon():
    run = tabrl.learn(
        ConstantStepEnv((0, 1, False, False, {})), "q-learning", steps=9, discount=0.998
    )
    assert (run.rollouts[0].value, run.rollouts[0].cut) == (pytest.approx(500, rel=1e-5), 0)
    assert pickle.loads(pickle.dumps(run)).values.tolist() == run.values.tolist()
    truncated_run = tabrl.learn(
        ConstantStepEnv((0, 1, False, True, {})), "q-learning", steps=9, discount=0.998
    )
    assert "time limit truncated 30" in str(truncated_run)


def test_an_env_may_mutate_its_observation():
    learner = tabrl.Learner(ConstantStepEnv(None), "q-learning(1)", discount=0.5)
    observation = np.array(0)
    action = learner.act(observation)
    observation += 1
    learner.observe(observation, action, 7, observation, terminated=True)
    assert learner.q_values()[0, action] == 7
