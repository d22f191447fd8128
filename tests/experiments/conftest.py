import subprocess
import sys

import pytest

import tabrl


@pytest.fixture
def skip_report(monkeypatch):
    """Rendering the report takes longer than a small comparison."""
    monkeypatch.setattr(tabrl.Comparison, "report", lambda *_: None)


@pytest.fixture
def start_python(tmp_path):
    """Start Python in a new empty directory. The process is killed after the test."""
    processes = []

    def start_process(*arguments):
        directory = tmp_path / f"process-{len(processes)}"
        directory.mkdir()
        stdout_path = directory / "stdout"
        with stdout_path.open("w") as stdout:
            command_line = [sys.executable, *map(str, arguments)]
            process = subprocess.Popen(command_line, cwd=directory, stdout=stdout)
        process.stdout_path = stdout_path
        processes.append(process)
        return process

    yield start_process
    for process in processes:
        process.kill()
        process.wait()
