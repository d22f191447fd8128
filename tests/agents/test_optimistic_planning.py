import numpy as np
import pytest

from tabrl.agents import Explorer
from tests.agents.helpers import TERMINATED, create_rng, create_step, create_task


def test_planning_is_optimistic_and_the_recommendation_is_not(train_learner):
    step = "a", "x", 1, "b", TERMINATED
    learner = train_learner("explorer", step, step)
    optimistic_value = 2  # twice the terminal reward
    stochasticity = (0 + 1) / (1 + 1)
    novelty_probability = stochasticity / (2 * (1 + 2 / 200))
    expected = [1 + novelty_probability * (optimistic_value - 1), optimistic_value]
    assert learner.agent.q.values[:2] == pytest.approx(expected)
    assert learner.recommend("a") == "x"
    assert learner.values[0] == pytest.approx(1)


def test_small_backups_equal_full_backups():
    agent = Explorer()
    agent.initialize_for_task(create_task(2, 2, 2, discount=0.9))
    rng = create_rng()
    generator = np.random.default_rng(0)
    for pair, next_state in generator.integers([6, 3], size=(100, 2)).tolist():
        agent.learn_from_step(create_step(pair // 2, pair, pair == 5, next_state), rng)

    # A backup weight is fixed when it is computed, so the check recovers p from it.
    for pair in range(6):
        novelty_probability = 1 - agent.backup_weights[pair] * agent.tries[pair] / 0.9
        value = agent.model.look_ahead(pair, agent.propagated_values, mean_value=0.0)
        expected = value + novelty_probability * (agent.optimistic_value[0] - value)
        assert agent.q.values[pair] == pytest.approx(expected, rel=1e-9)
    assert agent.propagated_values == pytest.approx(agent.q.best, abs=agent._get_backup_tolerance())
