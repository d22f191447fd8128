import numpy as np
import pytest

import tabrl
from tabrl import InputError
from tabrl.bandits.registry import create_bandit_agent
from tests.agents.helpers import create_rng
from tests.bandits.agent_helpers import train_agent, train_on_first_arm


def test_arm_probability_is_the_posterior_probability_of_being_best():
    agent = train_agent("thompson", (0, 1), (1, 0))
    agent.compute_arm_probabilities(create_rng())
    assert agent.get_arm_probability(0) == pytest.approx(5 / 6, abs=0.05)


@pytest.mark.parametrize("scale", [1, 2, 1e-9])
def test_regret_on_rare_payoffs_is_proportional_to_their_scale(scale):
    run = tabrl.bandit(f"bernoulli([0.02, 0.05], payoffs={scale})", steps=20_000, seeds=100)
    assert run.regret / scale == pytest.approx(10.7, abs=1)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1), (1e6, -1e15)])
def test_suboptimal_pulls_on_rare_payoffs_do_not_depend_on_an_offset(scale, offset):
    successes = np.random.default_rng(0).random((20_000, 2)) < [0.02, 0.05]
    run = tabrl.bandit(scale * successes + offset, seeds=40)
    assert 1 - run.best_share == pytest.approx(10.7 / 0.03 / 20_000, rel=0.6)


@pytest.mark.parametrize(
    "spec", ["thompson", "thompson(forgetting=0.99)", "thompson(window=50)", "change-point"]
)
def test_pulls_do_not_depend_on_reward_scale_or_offset(spec):
    generator = np.random.default_rng(0)
    shape = 300, 3
    tables = [
        generator.random(shape) < [0.01, 0.05, 0.02],
        generator.random(shape) < [0.99, 0.9, 0.95],
        generator.poisson([0.5, 1, 2], shape),
        generator.normal([0, 0.5, 1], size=shape),
        np.repeat([[0, 1, 2], [7, 3, 3]], 150, axis=0) + (generator.random(shape) < 0.2),
    ]

    def list_pulls(table):
        agent = create_bandit_agent(spec, 3)
        rng = create_rng()
        pulls = []
        for payoffs in table:
            arm = agent.act(0, rng)
            agent.observe_reward(arm, payoffs[arm], rng)
            pulls.append(arm)
        return pulls

    for table in tables:
        expected = list_pulls(table.astype(float))
        scales = 10 ** generator.uniform(-30, 30, 4)
        offsets = scales * generator.choice([-1, 1], 4) * 10 ** generator.uniform(0, 8, 4)
        for scale, offset in [(1.0, 1.0), (1.0, -1.0), *zip(scales, offsets, strict=True)]:
            assert list_pulls(scale * table + offset) == expected, (scale, offset)


@pytest.mark.parametrize("spec", ["thompson", "change-point"])
def test_online_probabilities_do_not_depend_on_reward_scale_or_offset(spec, tmp_path):
    def list_pulls(low, high):
        bandit = tabrl.Bandit(["a", "b", "c"], spec)
        bandit.update(["a", "b", "b", "a"], [high, low, high, high])
        bandit.save(tmp_path / "bandit")
        bandit = tabrl.Bandit.load(tmp_path / "bandit")
        assert bandit.estimates == pytest.approx({"a": high, "b": (low + high) / 2, "c": 0})
        return [bandit.choose() for _ in range(5)]

    assert list_pulls(0, 1) == list_pulls(-0.3, 49.99) == list_pulls(1e9, 1e9 + 2)


def test_change_point_detects_every_shift_with_few_false_alarms():
    def count_changes(rewards):
        return train_on_first_arm("change-point", rewards).change_count[0]

    noise_series = np.random.default_rng(0).normal(size=(40, 150))
    assert sum(map(count_changes, noise_series)) <= 6
    for noise in noise_series:
        assert count_changes([*noise, *(noise[:8] - 4)]) > count_changes(noise)


def test_change_point_rejects_a_window():
    with pytest.raises(InputError, match="got window=5"):
        train_agent("change-point(window=5)")
