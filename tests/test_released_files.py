"""Files that the release wrote open without loss, and continue as they did in that release."""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import tabrl
from tabrl.experiments.store import RunStore
from tests.released import write

DIRECTORY = Path(write.__file__).parent
EXPECTED = json.loads((DIRECTORY / "expected.json").read_text("utf-8"))
POLICY_VALUE_INDEX = 3  # in the last axis of the curves of runs format 1


def assert_learner_matches(learner, expected):
    assert learner.steps == expected["steps"]
    assert learner.policy.tolist() == expected["policy"]
    assert np.allclose(learner.values, expected["values"], rtol=1e-9, atol=1e-9, equal_nan=True)


def test_grid_model_opens_with_its_options():
    model = tabrl.load(DIRECTORY / "grid.tabrl")
    assert model.grid.cells.shape == (3, 4)
    assert tabrl.solve(model).start_value == pytest.approx(0.705308, abs=1e-6)


def test_labelled_model_opens_with_its_labels_and_options():
    model = tabrl.load(DIRECTORY / "labelled.tabrl")
    assert set(model.states) == {(0, "low"), frozenset({1, 2}), 0.5, "end"}
    assert list(model.actions) == ["go", 7]
    assert (model.discount, model.minimize, model.max_episode_steps) == (0.9, True, 20)
    assert [first_step for first_step, _ in model.phases] == [0, 10]
    for scale, (_, phase) in enumerate(model.phases, start=1):
        expected = 2 * scale + 0.75 * 0.9 * (scale + 0.9 * 5)
        assert tabrl.solve(phase).start_value == pytest.approx(expected)


@pytest.mark.parametrize("name", [*write.ACTIVE_AGENTS, *write.PASSIVE_AGENTS, "live"])
def test_learner_opens_and_continues(name):
    environment = gymnasium.make("FrozenLake-v1") if name == "live" else tabrl.load("grid-4x3")
    expected = EXPECTED[f"{name}.learner"]
    learner = tabrl.Learner.load(DIRECTORY / f"{name}.learner", environment)
    assert_learner_matches(learner, expected["opened"])
    continued = tabrl.learn(environment, learner, steps=write.STEP_COUNT).learner(0)
    assert_learner_matches(continued, expected["continued"])


@pytest.mark.parametrize("name", write.BANDIT_AGENTS)
def test_bandit_opens_and_continues(name):
    expected = EXPECTED[f"{name}.bandit"]
    bandit = tabrl.Bandit.load(DIRECTORY / f"{name}.bandit")
    assert bandit.counts == dict(zip(write.ARMS, expected["counts"], strict=True))
    assert list(bandit.estimates.values()) == pytest.approx(expected["estimates"])
    arms, probabilities = zip(*write.pull_arms(bandit, 10), strict=True)
    assert list(arms) == [arm for arm, _ in expected["pulls"]]
    assert probabilities == pytest.approx([probability for _, probability in expected["pulls"]])


def test_comparison_opens_with_its_ranking():
    comparison = tabrl.Comparison.load(DIRECTORY / "comparison")
    for entry, (agent, rank, score) in zip(comparison.ranking, EXPECTED["comparison"], strict=True):
        assert (entry.agent, entry.rank) == (agent, rank)
        assert entry.score == pytest.approx(score)


def test_stored_runs_hold_the_curves_of_the_comparison():
    directory = DIRECTORY / "comparison/tabrl-runs"
    store = RunStore(directory)
    keys = {path.name.partition(".")[0] for path in directory.iterdir()}
    batches = [batch for key in keys for batch in store.read_batches(key, seed_count=5)]
    curves = np.concatenate([batch.results.curves for batch in batches])
    expected = tabrl.Comparison.load(directory.parent).to_frame()["policy_value"]
    assert sorted(curves[:, :, POLICY_VALUE_INDEX].ravel()) == sorted(expected)


def test_comparison_continues_in_its_directory(tmp_path):
    directory = shutil.copytree(DIRECTORY / "comparison", tmp_path / "comparison")
    before = tabrl.Comparison.load(directory).to_frame()
    after = tabrl.compare(**write.COMPARISON | {"seeds": 6}, out=directory).to_frame()
    assert after["seed"].n_unique() == 6
    columns = ["agent", "seed", "step", "return"]
    assert after.filter(after["seed"] < 5).select(columns).equals(before.select(columns))
