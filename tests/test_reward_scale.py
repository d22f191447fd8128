"""Every entry point gives the exact value of a one-state model, at any scale of rewards."""

import pytest

import tabrl


@pytest.mark.parametrize("reward", [1.0, 1e-100, 1e99])
def test_a_nonterminating_state_has_its_exact_value(reward):
    rows = [("s", "poor", "s", 1, 0), ("s", "rich", "s", 1, reward)]
    mdp = tabrl.MDP.from_outcomes(rows, discount=0.5)
    expected = pytest.approx(2 * reward, rel=1e-9, abs=0)
    assert tabrl.solve(mdp).start_value == expected
    assert tabrl.learn(mdp, steps=500).policy_values[0] == expected
    assert tabrl.compare(mdp, "q-learning", steps=500, seeds=5).ranking[0].score == expected
    log = tabrl.evaluate(mdp, "uniform").simulate(1, max_episode_steps=2000)
    assert tabrl.estimate(log, discount=0.5).value == pytest.approx(2 * reward, rel=0.01, abs=0)
