"""`compare` trains as `learn` does, and does not trust stored runs of a live env."""

import os
import pathlib
import sys
import types

import numpy as np
import pytest

import tabrl
from tabrl import MDP
from tabrl.experiments import executors
from tests.learning.helpers import FixedLengthEnv, build_continuing_model
from tests.learning.noise_envs import (
    NOISE_SOURCES,
    OPTIONS,
    NoiseEnv,
    get_expected_returns,
    get_global_generator_states,
)


@pytest.fixture
def in_process_without_report(monkeypatch):
    monkeypatch.setattr(executors, "open_process_executor", executors.open_thread_executor)
    monkeypatch.setattr(tabrl.Comparison, "report", lambda *_: None)


def test_compare_scores_a_1500_step_live_episode_in_full():
    env = FixedLengthEnv(1500)
    comparison = tabrl.compare(env, "q-learning", steps=3000, seeds=1, discount=1, checkpoints=1)
    assert comparison.to_frame().select("return", "policy_value").rows() == [(1500, 1500)]
    assert "cut" not in str(comparison)


def test_compare_reports_truncations_that_affect_the_score(caplog):
    comparison = tabrl.compare("chain", "q-learning", steps=1000, seeds=2, metric="return")
    assert "truncated by the default limit: 20." in str(comparison)
    assert "truncated by the default limit: 20." in caplog.text


@pytest.mark.parametrize("executor", ["open_process_executor", "open_thread_executor"])
def test_compare_gives_the_noise_of_learn(executor, monkeypatch):
    monkeypatch.setattr(executors, "open_process_executor", getattr(executors, executor))
    global_states = get_global_generator_states()
    envs = {name: NoiseEnv(draw_reward) for name, draw_reward in NOISE_SOURCES.items()}
    curves = tabrl.compare(envs, "q-learning", **OPTIONS).to_frame()
    for name in NOISE_SOURCES:
        rows = curves.filter(problem=name)
        assert [*rows["return"], *rows["policy_value"]] == get_expected_returns(name), name
    assert get_global_generator_states() == global_states


@pytest.mark.usefixtures("in_process_without_report")
@pytest.mark.parametrize("source", ["file", "variable", "installed package"])
def test_stored_runs_are_repeated_after_a_change_that_the_hash_misses(
    source, tmp_path, monkeypatch, caplog
):
    package = types.ModuleType("installed_rewards")
    package.__file__ = "/lib/site-packages/installed_rewards.py"
    monkeypatch.setitem(sys.modules, package.__name__, package)
    directory = str(tmp_path)

    def read_reward(env):  # The names are computed, so that the hash cannot follow them.
        if source == "file":
            return pathlib.Path(directory, "".join(["re", "ward"])).read_text()
        return os.environ["reward".upper()] if source == "variable" else package.REWARD

    def run_comparison(reward, seeds):
        (tmp_path / "reward").write_text(str(reward))
        monkeypatch.setenv("REWARD", str(reward))
        package.REWARD = reward
        options = OPTIONS | {"seeds": seeds, "out": tmp_path / "out"}
        comparison = tabrl.compare(NoiseEnv(read_reward), ["q-learning", "sarsa"], **options)
        return set(comparison.to_frame()["return"]), comparison.new_runs

    assert run_comparison(1, seeds=4) == ({1}, 8)
    assert run_comparison(1, seeds=4) == ({1}, 0)
    assert "done again" not in caplog.text
    assert run_comparison(7, seeds=2) == ({7}, 4)
    assert "done again for: problem 'NoiseEnv'" in caplog.text
    assert run_comparison(7, seeds=4) == ({7}, 4)
    for path in tmp_path.glob("out/tabrl-runs/*.0-1.npz"):  # as if killed before seed 0 ended
        path.unlink()
    assert run_comparison(7, seeds=4) == ({7}, 2)


@pytest.mark.usefixtures("in_process_without_report")
def test_a_change_in_the_final_runs_invalidates_the_tuning_runs(tmp_path, monkeypatch):
    def read_reward(env):
        reward = env.generator.normal()
        return reward + (str(reward) == os.environ.get("CHANGED_REWARD"))

    def run_comparison():
        options = OPTIONS | {"steps": 1, "grid": {"initial_value": [0, 1]}, "out": tmp_path}
        return tabrl.compare(NoiseEnv(read_reward), "q-learning", **options)

    first_reward = run_comparison().to_frame().filter(stage="final", seed=0)["return"].item()
    assert run_comparison().new_runs == 0
    monkeypatch.setenv("CHANGED_REWARD", str(first_reward))
    assert run_comparison().new_runs == 4 + 2 * 4


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 100), (1, -1e6), (1e-9, 0), (1e9, 0), (1e-6, 1), (-2, 5)]
)
def test_steps_to_share_ignores_the_scale_and_offset_of_rewards(seed, scale, offset):
    def compute_ranking(scale, offset):
        # With its initial value shifted too, Q-learning takes the same steps.
        initial_value = np.sign(scale) * offset / (1 - 0.9)
        agents = {
            "learning": f"q-learning(exploration=random, initial_value={initial_value})",
            "frozen": "q-learning(learning_rate=0)",
        }
        model = build_continuing_model(seed, scale, offset)
        comparison = tabrl.compare(model, agents, steps=2000, seeds=8, metric="steps_to_share")
        return [
            (row.agent, row.mean, row.steps_to_share, row.reached) for row in comparison.ranking
        ]

    expected = compute_ranking(1, 0)
    assert [np.isfinite(steps) for _, _, steps, _ in expected] == [True, False]
    assert compute_ranking(scale, offset) == expected


def test_a_stored_comparison_keeps_its_baseline(tmp_path):
    outcomes = [("s", "low", "s", 1, 100), ("s", "high", "s", 1, 101)]
    model = MDP.from_outcomes(outcomes, discount=0.5)
    comparison = tabrl.compare(model, "q-learning(0)", steps=100, metric="steps_to_share")
    comparison.save(tmp_path / "results.parquet")
    loaded = tabrl.Comparison.load(tmp_path / "results.parquet")
    assert loaded.problems[0].baselines == [[0, pytest.approx(201)]]
    assert loaded.ranking[0].steps_to_share == np.inf
