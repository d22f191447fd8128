"""A command never overwrites a file that it reads."""

import os
from pathlib import Path

import pytest

import tabrl

MODEL = "state,action,next_state,reward\na,x,a,1\na,y,b,0\nb,x,a,2\n"
STUDY = 'agents = ["q-learning"]\ndiscount = 0.9\nsteps = 100\nseeds = 2\n'
FILES = {
    "model.csv": MODEL,
    "policy.csv": "state,action\na,x\nb,x\n",
    "values.csv": "state,value\na,1\nb,2\n",
    "payoffs.csv": "left,right\n1,0\n0,1\n1,0\n",
    "study.toml": STUDY + 'problems = ["model.csv"]',
    "nested/study.toml": STUDY + 'problems = ["../model.csv"]',
    "passive.toml": STUDY.replace("q-learning", "passive-td")
    + 'problems = ["model.csv"]\npolicy = "policy.csv"',
    "bandit.toml": 'problems = ["payoffs.csv"]\nbandit = true\nagents = ["ucb"]',
    "stored.toml": STUDY + 'problems = ["nested/results.parquet"]\nout = "nested"',
    "nested/results.parquet": MODEL,
    "nested/tabrl-runs/lock": "",
    "script.py": "import pandas, tabrl\nmodel = tabrl.load(pandas.read_csv('model.csv'))\n",
    "lazy.py": "import polars, tabrl\nmake = lambda: tabrl.load(polars.scan_csv('model.csv'))\n",
    "tolerant.py": "import contextlib, tabrl\nmodel = tabrl.load('forest')\n"
    "with contextlib.suppress(Exception):\n    open('model.csv').close()\n",
}


def read_directory():
    paths = (path for path in Path().rglob("*") if "__pycache__" not in path.parts)
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def input_files(command):
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    Path("symbolic.csv").symlink_to("model.csv")
    Path("hard.csv").hardlink_to("model.csv")
    return read_directory()


@pytest.mark.parametrize(
    "line",
    [
        "compare study.toml -o model.csv",
        "compare nested/study.toml -o model.csv",
        "compare passive.toml -o policy.csv",
        "compare bandit.toml -o payoffs.csv",
        "compare stored.toml",
        "compare nested/results.parquet --agent q-learning --discount 0.9 --out nested",
        "solve model.csv --discount 0.9 -o nested/../model.csv",
        "solve model.csv --discount 0.9 -o symbolic.csv",
        "solve hard.csv --discount 0.9 -o model.csv",
        "solve model.csv --discount 0.9 --warm-start values.csv -o values.csv",
        "solve script.py:model --discount 0.9 -o model.csv",
        "solve lazy.py:make --discount 0.9 -o model.csv",
        "convert tolerant.py:model model.csv",
        "learn script.py:model --discount 0.9 --save script.py",
        "learn forest --resume policy.csv --curves policy.csv",
    ],
)
def test_output_that_is_an_input_is_rejected(command, input_files, line):
    assert "is also an input" in command(line, status=2)
    assert read_directory() == input_files


@pytest.mark.parametrize(
    ("descriptor", "mode", "line"),
    [(0, "r", "solve - --discount 0.9 -o model.csv"), (1, "a", "solve model.csv --discount 0.9")],
)
def test_redirected_standard_streams_are_protected(command, input_files, descriptor, mode, line):
    saved_descriptor = os.dup(descriptor)
    try:
        with Path("model.csv").open(mode) as file:
            os.dup2(file.fileno(), descriptor)
        assert "also an input" in command(line, status=2)
    finally:
        os.dup2(saved_descriptor, descriptor)
        os.close(saved_descriptor)


def test_two_outputs_cannot_be_one_file(command, input_files):
    for line in (
        "learn forest -o new.csv --curves new.csv",
        "compare stored.toml -o nested/results.parquet",
    ):
        assert "also another output" in command(line, status=2)


def test_earlier_output_is_replaced_and_can_be_read_afterwards(command, input_files):
    command("solve model.csv --discount 0.9 -o policy.csv")
    assert Path("policy.csv").read_text().startswith("state,action,value")


def test_resumed_learner_is_saved_in_place(command):
    command("learn forest --agent q-learning --discount 0.9 --steps 100 --save a.agent")
    command("learn forest --resume a.agent --steps 100 --save ./a.agent")
    assert tabrl.Learner.load("a.agent", tabrl.load("forest")).steps == 200


def test_file_that_an_env_reads_in_a_worker_is_not_overwritten(command, tmp_path):
    (tmp_path / "reward.csv").write_text("3")
    (tmp_path / "reading_env.py").write_text(
        "import gymnasium, pathlib\n"
        "class Env(gymnasium.Env):\n"
        "    observation_space = action_space = gymnasium.spaces.Discrete(2)\n"
        "    def reset(self, *, seed=None, options=None):\n"
        "        return 0, {}\n"
        "    def step(self, action):\n"
        "        return 1, float(pathlib.Path('reward.csv').read_text()), True, False, {}\n"
    )
    line = "compare reading_env.py:Env --agent q-learning --steps 20 --seeds 2 --discount 0.9"
    assert "is also an input" in command(f"{line} -o reward.csv", status=2)
    assert (tmp_path / "reward.csv").read_text() == "3"
