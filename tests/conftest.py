import gc
import json
from pathlib import Path

import pytest
from hypothesis import settings

from tabrl.cli.main import main

gc.set_threshold(100_000)  # The tests mostly compile, which frequent collections slow.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public reference data is not in ../shared")
    return SHARED


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a command in an empty directory. Return its output, or its message if it must fail."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")

    def run(line, status=0):
        with pytest.raises(SystemExit) as exit:
            main(line.split())
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        if status:
            return err
        return json.loads(out, parse_constant=pytest.fail) if "--json" in line else out

    return run
