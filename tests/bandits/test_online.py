import math

import numpy as np
import pytest

import tabrl
from tabrl import InputError


@pytest.mark.parametrize(
    "agent", ["thompson", "boltzmann", "ucb(window=7)", "engagement", "kalman-bonus"]
)
def test_loaded_bandit_continues_exactly(agent, tmp_path):
    def list_pulls(reload_step):
        bandit = tabrl.Bandit(["a", "b", 3], agent)
        pulls = []
        for step in range(40):
            if step == reload_step:
                bandit.save(tmp_path / "bandit")
                bandit = tabrl.Bandit.load(tmp_path / "bandit")
            pulls.append(bandit.choose())
            if step % 4 == 3:
                bandit.update(pulls[-4:], [pull.arm == "b" for pull in pulls[-4:]])
        return pulls

    assert list_pulls(reload_step=21) == list_pulls(reload_step=None)


def test_reported_probabilities_match_the_pull_frequencies():
    bandit = tabrl.Bandit(["a", "b"], "boltzmann(1)")
    bandit.update("a", 1)
    pulls = [bandit.choose() for _ in range(4000)]
    expected = 1 / (1 + math.exp(-1))
    assert dict(pulls) == pytest.approx({"a": expected, "b": 1 - expected})
    assert np.mean([pull.arm == "a" for pull in pulls]) == pytest.approx(expected, abs=0.025)


def test_reward_cannot_be_a_string():
    with pytest.raises(InputError, match="A reward"):
        tabrl.Bandit(["a", "b"], "kl-ucb").update("a", "1")


@pytest.mark.parametrize(
    ("arms", "rewards", "message"),
    [
        (["a", "c"], [1, 1], "'c'"),
        (["a", "b"], [1, math.nan], "finite"),
        (["a", "b"], [1, 7], r"reward=7\.0, low=0\.0, high=1\.0"),
        (["a"], [1, 1], "got 1 and 2"),
    ],
)
def test_invalid_batch_changes_nothing(arms, rewards, message):
    bandit = tabrl.Bandit(["a", "b"], "kl-ucb")
    with pytest.raises(InputError, match=message):
        bandit.update(arms, rewards)
    assert bandit.counts == {"a": 0, "b": 0}


@pytest.mark.parametrize(
    ("arms", "message"),
    [("ab", "single string 'ab'"), (["a", 0.5], r"not 0\.5"), ([], "number of arms")],
)
def test_invalid_arms_are_rejected(arms, message):
    with pytest.raises(InputError, match=message):
        tabrl.Bandit(arms)
