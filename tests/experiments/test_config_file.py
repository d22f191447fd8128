import numpy as np
import polars as pl
import pytest

EXPERIMENT_TOML = """
steps = 500
seeds = 6
problems = [{ source = "model.csv", discount = 0.5, label = "mine" }, "chain"]
agents = ["sarsa", { agent = "q-learning", grid = { learning_rate = [0.1, 0.5] } }]
"""


def test_file_paths_are_relative_to_it_and_command_options_override_it(command, tmp_path):
    directory = tmp_path / "study"
    directory.mkdir()
    (directory / "model.csv").write_text("state,action,next_state,reward\na,go,a,1\na,idle,a,0\n")
    (directory / "study.toml").write_text(EXPERIMENT_TOML, "utf-8-sig")
    record = command("compare study/study.toml --seeds 7 --out out --json")
    assert [entry["iqm"] for entry in record["ranking"][:2]] == pytest.approx([2, 2])
    assert record["new_runs"] == 2 * (2 + 2) * 7  # problems × (final + tuning groups) × seeds
    curves = pl.read_parquet("out/results.parquet")
    assert curves.filter(problem="mine").select("discount", "steps").unique().rows() == [(0.5, 500)]
    assert f"numpy {np.__version__}" in curves["versions"][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('problems = "chain"\nagents = "sarsa"\nseads = 3', "Did you mean 'seeds'"),
        ('problems = "chain"\n[[agents]]\nagent = "sarsa"\ngird = {}', "Did you mean 'grid'"),
        ('problems = "chain"\nagents = "sarsa"\n[grid]\nlearnig_rate = [1]', "'learning_rate'"),
        ('problems = "chain"\nagents = "sarsa"\nmetric = "regrett"', "Did you mean 'regret'"),
        ('problems = "chain"\nagents = "untrusted.py:Agent"', "--run-code"),
        ('problems = "os:Env-v0"\nagents = "sarsa"', "--run-code"),
        ('problems = "chain"\nagents = ["sarsa", "sarsa"]', "Two entries"),
        ('problems = "chain"', "at least one agent"),
        ("problems = chain", "line 1"),
        ("", "at least one problem"),
    ],
)
def test_invalid_file_gives_an_error_message(command, tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    assert message in command("compare bad.toml", status=2)
