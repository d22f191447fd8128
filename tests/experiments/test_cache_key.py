import sys

import numpy as np
import pytest

import tabrl
from tabrl.runtime.code_hash import compute_code_hash
from tests.experiments.helpers import BAD_AGENT, GOOD_AGENT, TwoActionEnv, run_comparison

pytestmark = pytest.mark.usefixtures("skip_report")

ENV_SCRIPT = """
import functools, os, pathlib
from tests.experiments.helpers import TwoActionEnv

@functools.cache
def read_bonus():
    return float(os.environ["BONUS"]) + float(pathlib.Path("bonus.txt").read_text())

class BonusEnv(TwoActionEnv):
    def step(self, action):
        import deferred_module
        return 1, deferred_module.REWARD + read_bonus(), True, False, {}
"""


def test_each_changed_argument_changes_the_key(tmp_path):
    changes = [
        {},
        {"steps": 2001},
        {"discount": 0.9},
        {"seed": 1},
        {"checkpoints": 3},
        {"max_episode_steps": 9},
        {"agents": {GOOD_AGENT: BAD_AGENT}},
        {"problems": {"grid-4x3": tabrl.load("grid-4x3", state_reward=-0.05)}},
    ]
    for change in changes:
        comparison = run_comparison(**{"agents": GOOD_AGENT, "out": tmp_path} | change)
        assert comparison.new_runs == 12, change


def test_bandit_key_depends_on_the_arms_but_not_on_labels(tmp_path):
    def count_new_runs(problems, agents):
        return run_comparison(problems, agents, steps=10, out=tmp_path).new_runs

    assert count_new_runs("bernoulli([0.2, 0.8])", "thompson") == 12
    assert count_new_runs({"arms": "bernoulli([0.2, 0.8])"}, {"renamed": "thompson"}) == 0
    assert count_new_runs("bernoulli([0.2, 0.9])", "thompson") == 12


def test_running_on_a_model_does_not_change_its_key(tmp_path):
    transitions = np.random.default_rng(0).dirichlet(np.ones(9), (9, 2))
    mdp = tabrl.MDP.from_arrays(transitions, np.arange(9), discount=0.9)
    assert run_comparison(mdp, GOOD_AGENT, out=tmp_path).new_runs == 12
    assert run_comparison(mdp, GOOD_AGENT, out=tmp_path).new_runs == 0


def test_edit_to_an_env_method_changes_the_hash():
    def compute_env_hash(constant):
        step = eval(f"lambda self, action: {constant}")
        return compute_code_hash(type("EditedEnv", (TwoActionEnv,), {"step": step})())

    assert compute_env_hash(1) == compute_env_hash(1) != compute_env_hash(2)


def test_change_to_a_module_variable_or_file_that_an_env_reads_invalidates_runs(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BONUS", "0")
    (tmp_path / "bonus_env.py").write_text(ENV_SCRIPT)
    (tmp_path / "deferred_module.py").write_text("REWARD = 1")
    (tmp_path / "bonus.txt").write_text("0")

    def compute_score_and_new_runs():
        options = {"steps": 20, "seeds": 1, "discount": 0.5, "out": "out"}
        comparison = run_comparison("bonus_env.py:BonusEnv", GOOD_AGENT, **options)
        return comparison.ranking[0].score, comparison.new_runs

    assert compute_score_and_new_runs() == (1, 1)
    assert compute_score_and_new_runs() == (1, 0)
    sys.modules["deferred_module"].REWARD = 2
    assert compute_score_and_new_runs() == (2, 1)
    monkeypatch.setenv("BONUS", "10")
    assert compute_score_and_new_runs() == (12, 1)
    (tmp_path / "bonus.txt").write_text("100")
    assert compute_score_and_new_runs() == (112, 1)
