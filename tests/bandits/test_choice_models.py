import pytest
from scipy.special import softmax

from tests.agents.helpers import create_rng
from tests.bandits.agent_helpers import train_agent


def list_probabilities(agent):
    agent.compute_arm_probabilities(create_rng())
    return [agent.get_arm_probability(arm) for arm in range(2)]


def test_kalman_update_and_prediction():
    agent = train_agent("kalman-softmax")
    agent.update_estimate(0, 60)
    assert (agent.mean[0], agent.variance[0]) == (55, 8)
    agent.observe_missed_trial()
    assert agent.mean[0] == pytest.approx(54.918)
    assert agent.variance == pytest.approx([15.579752, 23.319503])


def test_bonus_multiplies_the_posterior_standard_deviation():
    agent = train_agent("kalman-bonus(bonus=2, decay=1, drift=0, inverse_temperature=0.5)", (0, 60))
    scores = [55 + 2 * 8**0.5, 50 + 2 * 4]
    assert list_probabilities(agent) == pytest.approx(softmax([0.5 * score for score in scores]))


def test_stickiness_favours_the_last_arm_until_a_trial_is_missed():
    agent = train_agent("delta-softmax(learning_rate=0.5, inverse_temperature=1, stickiness=3)")
    agent.observe_reward(1, 4, create_rng())
    assert list_probabilities(agent) == pytest.approx(softmax([0, 2 + 3]))
    agent.observe_missed_trial()
    assert list_probabilities(agent) == pytest.approx(softmax([0, 2]))


def test_new_block_resets_the_estimates():
    agent = train_agent("delta-epsilon-greedy(epsilon=0.2, initial_value=1)", (1, 4))
    assert list_probabilities(agent) == pytest.approx([0.1, 0.9])
    agent.start_block()
    assert agent.get_estimates().tolist() == [1, 1]
    assert list_probabilities(agent) == pytest.approx([0.5, 0.5])
