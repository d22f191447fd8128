"""The command as a process: its imports and its signals."""

import os
import signal
import subprocess
import sys

import pytest


def run_python(code, **environment):
    process = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process


def test_help_does_not_import_numba():
    code = "import atexit, sys; atexit.register(lambda: print('numba' in sys.modules))\n"
    output = run_python(code + "from tabrl.cli.main import main; main(['solve', '--help'])").stdout
    assert "--discount" in output
    assert output.split()[-1] == "False"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_long_run_without_a_traceback():
    code = """
from tabrl.cli.main import main
from tabrl.runtime import batch_runner, progress
batch_runner.get_thread_count = lambda: 2
progress.Progress.update = lambda *_: print(flush=True)
main("learn grid-4x3 --agent q-learning --seeds 4 --steps 1000000000000".split())
"""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 130
    assert b"Traceback" not in errors
