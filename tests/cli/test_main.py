import subprocess
import sys

import pytest

import tabrl
from tabrl.cli.main import COMMAND_NAMES


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve Taxi-v4", "--discount"),
        ("solve forrest", "Did you mean 'forest'"),
        ("solve missing.csv", "no file missing.csv"),
        ("solve forest --set sise=3", "Did you mean 'size'"),
        ("solve forest -o nowhere/p.csv", "no directory nowhere"),
        ("solve forest -o p.txt", "suffix must be .csv"),
        ("solve forest --plot-kind policy", "requires --plot"),
        ("evaluate forest --policy missing.csv", "missing.csv"),
        ("learn forest --steps 0", "1 or more"),
        ("slove forest", "No such command"),
    ],
)
def test_invalid_input_exits_with_message(command, line, message):
    assert message in command(line, status=2)


def test_unproven_tolerance_exits_with_1(command):
    line = "solve forest --discount 0.99 --method value-iteration --max-iterations 2"
    assert command(line, status=1).startswith("Error: ")


def test_version_is_printed(command):
    assert command("--version") == f"tabrl {tabrl.__version__}\n"


def test_help_lists_every_command_without_importing_numba():
    code = (
        "import atexit, sys\n"
        "atexit.register(lambda: print({'numba', 'numpy', 'matplotlib'} & set(sys.modules)))\n"
        "from tabrl.cli.main import main\n"
        "main(['--help'])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8")
    assert all(name in output for name in COMMAND_NAMES)
    assert output.endswith("set()\n")
