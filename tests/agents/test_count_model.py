from collections import Counter

import numpy as np
import pytest

from tabrl.agents import CountModel
from tests.agents.helpers import create_rng, create_step, create_task

STEPS = [("a", "x", -0.04, "b")] * 8 + [("a", "x", -0.04, "c")] * 2


def create_model(*steps):
    model = CountModel(create_task(2, 2, 2))
    for step in steps:
        model.record(step)
    return model


def test_estimates_are_frequencies_and_mean_rewards(train_learner):
    model = train_learner("one-backup", *STEPS).agent.model
    probabilities = [model.compute_probability(0, next_state) for next_state in range(3)]
    assert probabilities == pytest.approx([0, 0.8, 0.2])
    assert model.reward_sum[0] / model.count[0] == pytest.approx(-0.04)


def test_prior_is_spread_uniformly_over_next_states(train_learner):
    model = train_learner("one-backup(prior=3)", *STEPS).agent.model
    assert model.compute_probability(0, 1) == pytest.approx(9 / 13)
    values = np.array([0.0, 13, 26])
    assert model.look_ahead(0, values, values.mean()) == pytest.approx(-0.04 + 0.5 * 15)


def test_forgetting_discounts_earlier_tries(train_learner):
    model = train_learner("one-backup(forgetting=0.5)", *STEPS[-3:]).agent.model
    assert model.compute_probability(0, 1) == pytest.approx(1 / 7)


def test_samples_follow_the_counts_and_have_the_mean_reward_of_their_outcome():
    terminating_step = create_step(reward=9, next_state=1, terminated=True)
    continuing_steps = [create_step(reward=reward, next_state=1) for reward in (1, 2, 3)]
    model = create_model(terminating_step, *continuing_steps)
    rng = create_rng()
    counts = Counter(model.sample(0, rng) for _ in range(2000))
    frequencies = {step: count / 2000 for step, count in counts.items()}
    expected = {terminating_step: 0.25, create_step(reward=2, next_state=1): 0.75}
    assert frequencies == pytest.approx(expected, abs=0.03)


def test_solve_uses_only_tried_pairs():
    model = create_model(
        create_step(state=0, pair=1, reward=-2, next_state=1),
        create_step(state=1, pair=2, reward=-8, next_state=1, terminated=True),
        create_step(state=1, pair=3, reward=-4, next_state=1, terminated=True),
    )
    pairs, values, q = model.solve(discount=0.5)
    assert pairs.tolist() == [1, 3, 4]
    assert values == pytest.approx([-4, -4, 0])
    assert q == pytest.approx([np.nan, -4, -8, -4, np.nan, np.nan], nan_ok=True)


def test_solve_gives_an_unvisited_next_state_the_worst_return():
    model = create_model(
        create_step(pair=0, reward=-1, next_state=1),
        create_step(pair=1, reward=-3, next_state=2, terminated=True),
    )
    pairs, _, q = model.solve(discount=0.5)
    assert q[:2] == pytest.approx([-1 + 0.5 * (-3 / (1 - 0.5)), -3])
    assert pairs[0] == 1


def test_solve_without_data_recommends_the_first_pairs():
    pairs, values, q = create_model().solve(discount=0.5)
    assert pairs.tolist() == [0, 2, 4]
    assert not values.any()
    assert np.isnan(q).all()
