from collections import Counter

import numpy as np
import pytest
from scipy.special import softmax

from tabrl.agents import ActorCritic
from tests.agents.helpers import TERMINATED, create_rng, create_step, create_task


def test_actor_critic_update(train_learner):
    steps = ("b", "x", 8, "c", TERMINATED), ("a", "y", 1, "b")
    agent = train_learner("actor-critic(0.1, 0.5)", *steps).agent
    assert agent.baseline.tolist() == [1.5, 4, 0]
    assert agent.action_preferences == pytest.approx([0, 0.15, 0.4, 0, 0, 0])


def test_reinforce_update(train_learner):
    steps = ("a", "y", 1, "b"), ("b", "x", 8, "c", TERMINATED)
    agent = train_learner("reinforce(0.1, 0.5)", *steps).agent
    assert agent.action_preferences == pytest.approx([-0.25, 0.25, 0.4, -0.4, 0, 0])


def test_incremental_weights_and_sampled_actions_match_the_exact_softmax():
    agent = ActorCritic(policy_rate=0.02)
    agent.initialize_for_task(create_task(3))
    rng = create_rng()
    for index in range(200):
        agent.learn_from_step(create_step(pair=index % 3, reward=index % 3, terminated=True), rng)
    expected = softmax(agent.action_preferences)
    assert np.ptp(expected) > 0.3
    assert agent.softmax_weights / agent.softmax_totals[0] == pytest.approx(expected, rel=1e-5)
    counts = Counter(int(agent.act(0, rng)) for _ in range(4000))
    assert [counts[pair] / 4000 for pair in range(3)] == pytest.approx(expected, abs=0.025)
