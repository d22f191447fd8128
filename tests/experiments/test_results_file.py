import json

import polars as pl
import pytest

import tabrl
from tabrl import InputError
from tests.experiments.helpers import GOOD_AGENT, run_comparison


@pytest.fixture(scope="module")
def results_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("comparison") / "results.parquet"
    run_comparison(agents=GOOD_AGENT, seeds=2, checkpoints=2, rerun="command").save(path)
    return path


def read_metadata(path):
    return json.loads(pl.read_parquet_metadata(path)["tabrl comparison"])


def test_metadata_has_the_declared_keys(results_path):
    metadata = read_metadata(results_path)
    (problem,) = metadata.pop("problems")
    replay = metadata.pop("replays")["grid-4x3"]
    assert metadata == {
        "version": 2,
        "agents": [GOOD_AGENT],
        "seeds": 2,
        "tuning_seeds": 2,
        "seed": 0,
        "rerun": "command",
    }
    assert list(problem.pop("terms")) == ["steps", "discount", "max_episode_steps"]
    assert len(problem.pop("digest")) == 32
    assert problem == {
        "label": "grid-4x3",
        "kind": "model",
        "metric": "policy_value",
        "average": "iqm",
        "minimize": False,
        "share": 0.95,
        "baselines": None,
    }
    (phase,) = replay["eras"]
    assert set(phase) == {
        "begins",
        "cells",
        "arrows",
        "terminal",
        "values",
        "start_value",
        "actions",
    }
    assert set(replay["agents"][GOOD_AGENT]) == {"values", "actions", "visits"}


def test_loading_preserves_the_metadata(results_path):
    assert tabrl.Comparison.load(results_path).about | {"version": 2} == read_metadata(results_path)


def test_newer_format_is_rejected(results_path, tmp_path):
    text = json.dumps(read_metadata(results_path) | {"version": 3})
    path = tmp_path / "newer.parquet"
    pl.read_parquet(results_path).write_parquet(path, metadata={"tabrl comparison": text})
    with pytest.raises(InputError, match="format 3, from a newer tabrl"):
        tabrl.Comparison.load(path)
