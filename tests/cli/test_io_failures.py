"""Corrupt inputs and failed writes give a clear error, and lose no stored file."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tabrl
from tabrl import InputError

COMMANDS_WITH_INPUT_FILES = [
    "solve x.csv --discount 0.9",
    "solve x.parquet --discount 0.9",
    "solve x.xlsx --discount 0.9",
    "solve x.tabrl --discount 0.9",
    "solve x.mdp --discount 0.9",
    "solve x.grid --discount 0.9",
    "solve x.map --goal 1,1",
    "compare x.toml",
    "bandit x.csv",
    "estimate x.csv --discount 0.9",
    "fit x.csv",
    "learn chain --resume x.agent",
    "evaluate chain --policy x.json",
    "solve chain --warm-start x.csv",
]


@pytest.mark.parametrize("line", COMMANDS_WITH_INPUT_FILES)
@pytest.mark.parametrize(
    "content", [b"", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), b"PK\x03\x04cut", b"PAR1cut"]
)
def test_an_empty_or_corrupt_input_is_named_in_the_error(command, line, content):
    name = next(word for word in line.split() if word.startswith("x."))
    Path(name).write_bytes(content)
    message = command(line, status=2)
    assert name in message
    assert ".py, line" not in message


@pytest.mark.parametrize("kind", ["tabrl", "parquet", "xlsx"])
@pytest.mark.filterwarnings("ignore::tabrl.Notice")
def test_a_truncated_file_is_refused(tmp_path, kind):
    tabrl.save(tabrl.load("inventory"), path := tmp_path / f"model.{kind}")
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"model\."):
        tabrl.load(path)


def test_a_full_disk_keeps_the_old_file(command, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("policy.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    assert "policy.csv: No space left" in command("solve grid-4x3 -o policy.csv", status=2)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("policy.csv", "old")]
    assert "No space left" in command("compare chain --agent sarsa --steps 9 --out o", status=2)


def test_a_closed_pipe_prints_no_traceback():
    line = [sys.executable, "-m", "tabrl", "list"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)
