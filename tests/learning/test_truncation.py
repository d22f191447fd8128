"""An episode limit truncates at the right step, and every default truncation is reported."""

import gymnasium
import numpy as np
import pytest

import tabrl
from tabrl import MDP
from tabrl.learning.truncation import EpisodeLimit, TruncationState
from tests.learning.helpers import FixedLengthEnv


class StallingEnv(FixedLengthEnv):
    """Action 0 pays 1 and continues; action 1 terminates."""

    def step(self, action):
        return 0, 1.0 - action, action == 1, False, {}


@pytest.mark.parametrize(
    ("is_default", "expected_lengths", "expected_count"),
    [(True, [30, 100, 60], 2), (False, [30, 100, 100], 0)],
)
def test_only_a_default_limit_falls_back_and_counts(is_default, expected_lengths, expected_count):
    limit = EpisodeLimit(short=10, long=100, is_default=is_default)
    truncation = TruncationState()

    def run_episode(natural_length):
        for length in range(limit.short, natural_length + 1):
            if truncation.apply_limit(limit, length, has_ended=length == natural_length):
                break
        return length

    assert [run_episode(length) for length in (30, 1000, 1000)] == expected_lengths
    assert truncation.count[0] == expected_count


@pytest.mark.parametrize(
    ("env", "max_episode_steps", "expected_length"),
    [
        (FixedLengthEnv(1500), None, 1500),
        (FixedLengthEnv(12_000), None, 12_000),
        (FixedLengthEnv(2500, truncates=True), None, 2500),
        (FixedLengthEnv(1500), 200, 200),
        (gymnasium.wrappers.TimeLimit(FixedLengthEnv(), 3000), None, 3000),
    ],
)
def test_live_episodes_have_their_own_length(env, max_episode_steps, expected_length):
    run = tabrl.learn(
        env, "q-learning", episodes=2, discount=0.5, max_episode_steps=max_episode_steps
    )
    assert run.to_frame()["return"].to_list() == [expected_length] * 2
    assert run.steps == 2 * expected_length
    assert run.cut_episodes.tolist() == [0]


def test_a_continuing_env_is_truncated_and_reported():
    run = tabrl.learn(FixedLengthEnv(), "q-learning", episodes=3, discount=1)
    assert (run.steps, run.cut_episodes.tolist()) == (3000, [3])
    assert run.to_frame()["cut_episodes"].to_list() == [1, 2, 3]
    assert "truncated by the default limit: 3" in str(run)
    assert (run.rollouts[0].value, run.rollouts[0].cut) == (1000, 30)


def test_a_policy_that_never_terminates_gets_one_long_episode(caplog):
    agent = "q-learning(1, greedy)"
    run = tabrl.learn(StallingEnv(), agent, episodes=20, discount=1, checkpoints=20)
    lengths = np.diff(run.to_frame()["step"], prepend=0)
    assert lengths[lengths > 1][:3].tolist() == [5000, 1000, 1000]
    assert run.cut_episodes[0] == (lengths > 1).sum()
    assert "truncated by the default limit" in caplog.text
    assert (run.rollouts[0].value, run.rollouts[0].cut) == (1000, 30)


def test_a_saved_learner_keeps_its_fallback_limit(tmp_path):
    model = MDP.from_outcomes([("s", "stay", "s", 1, 0), ("s", "exit", "end", 1, -1)], discount=0.9)
    agent = "q-learning(1, greedy)"
    uninterrupted_run = tabrl.learn(model, agent, steps=12_000)
    tabrl.learn(model, agent, steps=11_000).learner().save(tmp_path / "agent")
    resumed_run = tabrl.learn(model, tabrl.Learner.load(tmp_path / "agent", model), steps=1000)
    assert resumed_run.cut_episodes.tolist() == [10]
    expected_row = uninterrupted_run.to_frame().tail(1).drop("return")
    assert resumed_run.to_frame().tail(1).drop("return").equals(expected_row)
