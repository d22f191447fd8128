"""Format 1 files with non-default hyperparameters or user-defined classes open and continue."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest

import tabrl
from tabrl.agents.migrations import is_format_1_spec_of
from tabrl.formats.archive import read_checksummed_archive, write_checksummed_archive
from tests.released import write_variants

RELEASED_DIRECTORY = Path(write_variants.__file__).parent
DIRECTORY = RELEASED_DIRECTORY / "variants"
EXPECTED = json.loads((DIRECTORY / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", write_variants.LEARNER_NAMES)
def test_learner_continues_as_it_did_in_the_release(name):
    environment = write_variants.create_environment(name)
    agent = write_variants.CUSTOM_AGENTS.get(name)
    migrated = tabrl.Learner.load(DIRECTORY / f"{name}.learner", environment, agent)
    expected = EXPECTED[f"{name}.learner"]
    for learner in (copy.deepcopy(migrated), migrated):  # A copy passes through the current format.
        result = write_variants.continue_in_python(learner)
        assert result["pairs"] == expected["pairs"]
        assert result["values"] == pytest.approx(expected["values"], rel=1e-12)


@pytest.mark.parametrize("name", write_variants.BANDIT_SPECS)
def test_bandit_continues_as_it_did_in_the_release(name):
    bandit = tabrl.Bandit.load(DIRECTORY / f"{name}.bandit")
    bandit.update(list("abab"), [0, 1, 1, 1])
    assert bandit.estimates == pytest.approx(EXPECTED[f"{name}.bandit"], rel=1e-12)


@pytest.mark.parametrize(
    ("current_spec", "is_match"),
    [
        ("a(x=1, y=b(z=2))", True),
        ("a(w=0, x=1, y=b(z=2, v=3), u=4)", True),
        ("a(x=10, y=b(z=2))", False),
        ("a(x=1)", False),
        ("c(x=1, y=b(z=2))", False),
    ],
)
def test_a_stored_spec_matches_after_hyperparameters_are_added(current_spec, is_match):
    assert is_format_1_spec_of("a(x=1, y=b(z=2))", current_spec) is is_match


@pytest.mark.parametrize("rewards", [[], [0, 0], [1, 1], [0, 1], [0, 2.5, 7]])
def test_thompson_keeps_its_posteriors(rewards, tmp_path):
    _, header, arrays = read_checksummed_archive(
        RELEASED_DIRECTORY / "thompson.bandit", "bandit", 1
    )
    is_binary = set(rewards) <= {0, 1}
    arrays["player.is_binary"][0] = is_binary
    first_arm_statistics = {
        "steps": len(rewards),
        "seen.total": len(rewards),
        "seen.count": len(rewards),
        "seen.sum": sum(rewards),
        "seen.squares": sum(np.square(rewards)),
    }
    for name, value in first_arm_statistics.items():
        arrays[f"player.{name}"][:] = 0
        arrays[f"player.{name}"][0] = value
    arrays = {key: array[:2] for key, array in arrays.items()}  # Drop the third arm.
    write_checksummed_archive(tmp_path / "file", "bandit", 1, header | {"arms": ["a", "b"]}, arrays)

    bandit = tabrl.Bandit.load(tmp_path / "file")
    assert bandit.estimates["a"] == pytest.approx(sum(rewards) / max(len(rewards), 1))
    arm, probability = bandit.choose()
    expected = (1 + sum(rewards)) / (2 + len(rewards)) if is_binary else 0
    assert (probability if arm == "a" else 1 - probability) == pytest.approx(expected, abs=0.05)
