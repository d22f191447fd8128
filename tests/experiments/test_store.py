import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tabrl
from tabrl import InputError
from tabrl.experiments.store import RunStore, SeedBatch, open_run_store
from tabrl.experiments.tasks.base import RunResults
from tests.experiments.helpers import (
    BAD_AGENT,
    GOOD_AGENT,
    TIMEOUT_SECONDS,
    run_comparison,
    wait_until,
)

BATCH = SeedBatch(range(2, 4), RunResults(np.ones((2, 1, 4)), np.zeros((1, 3, 5))), "versions")

# The `tabrl` command. It blocks after its third batch, so a kill cannot race with its completion.
BLOCKING_COMMAND_SCRIPT = """
import itertools, pathlib, sys, threading
from tabrl.cli.main import main
from tabrl.experiments.store import RunStore

write_batch = RunStore.write_batch
write_counter = itertools.count(1)

def write_batch_then_block(*arguments):
    write_batch(*arguments)
    if next(write_counter) == 3:
        threading.Event().wait()

RunStore.write_batch = write_batch_then_block
main(sys.argv[1:])
"""


def test_archive_has_the_declared_name_and_keys(tmp_path):
    RunStore(tmp_path).write_batch("abc", BATCH)
    with np.load(tmp_path / "abc.2-4.npz") as archive:
        assert set(archive) == {"header", "curves", "replay"}
        assert json.loads(archive["header"].tobytes()) == {
            "format": "tabrl runs",
            "version": 2,
            "key": "abc",
            "seeds": [2, 4],
            "versions": "versions",
        }
    store = RunStore(tmp_path)
    np.testing.assert_equal(store.read_batches("abc", seed_count=3), [BATCH])
    assert store.read_batches("abc", seed_count=2) == []


def test_renamed_archive_is_not_read(tmp_path):
    RunStore(tmp_path).write_batch("abc", BATCH)
    (tmp_path / "abc.2-4.npz").rename(tmp_path / "abc.0-2.npz")
    with pytest.warns(tabrl.Notice, match="does not match its file name"):
        assert RunStore(tmp_path).read_batches("abc", seed_count=4) == []


def test_only_missing_runs_are_computed(tmp_path):
    assert run_comparison(out=tmp_path).new_runs == 24
    assert run_comparison(out=tmp_path, seeds=5).new_runs == 0
    arguments = {"seeds": 15, "agents": [GOOD_AGENT, "sarsa", BAD_AGENT]}
    comparison = run_comparison(out=tmp_path, **arguments)
    assert comparison.new_runs == 3 + 15 + 3
    assert_frame_equal(comparison.to_frame(), run_comparison(**arguments).to_frame())
    assert_frame_equal(comparison.to_frame(), pl.read_parquet(tmp_path / "results.parquet"))
    assert tabrl.Comparison.load(tmp_path).ranking == comparison.ranking


@pytest.mark.usefixtures("skip_report")
def test_damaged_batch_is_recomputed(tmp_path):
    expected_ranking = run_comparison(out=tmp_path).ranking
    next(tmp_path.glob("tabrl-runs/*.0-1.npz")).write_bytes(b"PK")
    with pytest.warns(tabrl.Notice, match="will be recomputed"):
        comparison = run_comparison(out=tmp_path)
    assert comparison.new_runs == 1
    assert comparison.ranking == expected_ranking


def test_foreign_results_file_is_neither_overwritten_nor_loaded(tmp_path):
    (tmp_path / "results.parquet").write_text("mine")
    with pytest.raises(InputError, match="that compare did not write"):
        run_comparison(out=tmp_path)
    with pytest.raises(InputError, match="not a tabrl comparison"):
        tabrl.Comparison.load(tmp_path)
    assert (tmp_path / "results.parquet").read_text() == "mine"


def test_second_store_waits_for_the_lock_and_then_sees_the_new_batches(tmp_path, caplog):
    def count_batches():
        with open_run_store(tmp_path) as store:
            return len(store.read_batches("abc", seed_count=4))

    with ThreadPoolExecutor() as pool:
        with open_run_store(tmp_path) as store:
            batch_count = pool.submit(count_batches)
            wait_until(lambda: batch_count.done() or "Waiting for another" in caplog.text)
            store.write_batch("abc", BATCH)
        assert batch_count.result(TIMEOUT_SECONDS) == 1


def test_killed_command_resumes_from_its_stored_batches(start_python, tmp_path):
    agents = ["q-learning", "sarsa"]
    options = {"steps": 100_000, "seeds": 40, "checkpoints": 4}
    expected_curves = tabrl.compare("grid-4x3", agents, **options).to_frame()
    output_directory = tmp_path / "out"
    arguments = ["compare", "grid-4x3", "--json", f"--out={output_directory}"]
    arguments += [f"--agent={agent}" for agent in agents]
    arguments += [f"--{name}={value}" for name, value in options.items()]

    def list_batch_files():
        return list(output_directory.glob("tabrl-runs/*.npz"))

    process = start_python("-c", BLOCKING_COMMAND_SCRIPT, *arguments)
    wait_until(lambda: len(list_batch_files()) == 3 or process.poll() is not None)
    process.kill()
    process.wait()
    assert len(list_batch_files()) == 3
    assert not (output_directory / "results.parquet").exists()
    seed_ranges = [path.name.split(".")[1].split("-") for path in list_batch_files()]
    stored_run_count = sum(int(stop) - int(start) for start, stop in seed_ranges)

    # Whichever process gets the lock first computes all of the missing runs.
    processes = [start_python("-m", "tabrl", *arguments) for _ in range(2)]
    assert [process.wait(TIMEOUT_SECONDS) for process in processes] == [0, 0]
    records = [json.loads(process.stdout_path.read_text()) for process in processes]
    assert sorted(record["new_runs"] for record in records) == [0, 80 - stored_run_count]
    assert_frame_equal(pl.read_parquet(output_directory / "results.parquet"), expected_curves)
