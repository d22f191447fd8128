import numpy as np
import pytest

import tabrl
from tests.agents.helpers import MODEL, create_rng


def test_samples_have_the_moments_of_the_posterior():
    learner = tabrl.Learner(MODEL, "posterior-sampling(prior=1)")
    for next_state, reward in [("b", 4), ("b", 0), ("c", 0)]:
        learner.observe("a", "x", reward, next_state)
    agent = learner.agent
    rng = create_rng()
    samples = []
    for _ in range(3000):
        agent._sample_pair_model(pair=0, return_scale=10.0, rng=rng)
        samples.append([*agent.sampled_probabilities[1:3], agent.sampled_rewards[0]])

    # The only second try was a mismatch, so the novel outcome (value 10) has pseudocount 1.
    expected_means = [2 / 4, 1 / 4, 3 / 4 * 4 / 3 + 10 / 4]
    assert np.mean(samples, axis=0) == pytest.approx(expected_means, rel=0.05)
    beta_2_2_variance = 2 * 2 / (4 * 4 * 5)
    assert np.var(samples, axis=0)[0] == pytest.approx(beta_2_2_variance, rel=0.1)
