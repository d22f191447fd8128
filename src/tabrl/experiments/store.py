"""The on-disk cache of runs. Each finished job is one archive, named KEY.START-STOP.npz.

The file names and the string keys in this module are the file format.
"""

import contextlib
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import filelock

from tabrl.errors import InputError
from tabrl.experiments.results import REPORT_FILE_NAME, RESULTS_FILE_NAME
from tabrl.experiments.tasks.base import RunResults
from tabrl.formats.archive import read_archive, write_archive
from tabrl.utils.notices import issue_notice

# Format 1 has no truncation counts. Its cache keys hash an older tabrl, so it is never reused.
FORMAT_VERSION = 2
_ARCHIVE_KIND = "runs"
_RUNS_DIRECTORY_NAME = "tabrl-runs"
_LOCK_FILE_NAME = "lock"
_FILE_NAME_PATTERN = re.compile(r"(?P<key>\w+)\.(?P<start>\d+)-(?P<stop>\d+)\.npz")

_logger = logging.getLogger("tabrl")


class SeedBatch(NamedTuple):
    """The results of one job."""

    seeds: range
    results: RunResults
    software_versions: str


class RunStore:
    """The batches in one directory, by cache key. If `directory` is None, nothing is stored."""

    def __init__(self, directory: Path | None = None) -> None:
        self._directory = directory
        self._seed_ranges: dict[str, list[range]] = defaultdict(list)  # by cache key
        if directory is None:
            return
        for path in directory.iterdir():
            if match := _FILE_NAME_PATTERN.fullmatch(path.name):
                seeds = range(int(match["start"]), int(match["stop"]))
                self._seed_ranges[match["key"]].append(seeds)

    def read_batches(self, cache_key: str, seed_count: int) -> list[SeedBatch]:
        """The batches that include a seed below `seed_count`. A damaged file is renamed."""
        batches = []
        for seeds in list(self._seed_ranges[cache_key]):
            if seeds.start >= seed_count:
                continue
            path = self._get_path(cache_key, seeds)
            try:
                batches.append(_read_batch(path, cache_key, seeds))
            except InputError as error:
                issue_notice(f"{error} Those runs will be recomputed.")
                path.replace(path.with_suffix(".damaged"))
                self._seed_ranges[cache_key].remove(seeds)
        return batches

    def write_batch(self, cache_key: str, batch: SeedBatch) -> None:
        if self._directory is not None:
            _write_batch(self._get_path(cache_key, batch.seeds), cache_key, batch)
            self._seed_ranges[cache_key].append(batch.seeds)

    def delete_batches(self, cache_key: str) -> None:
        # Only the first seed is verified. Deleting it last lets an interrupted deletion resume.
        seed_ranges = self._seed_ranges.pop(cache_key, [])
        for seeds in sorted(seed_ranges, key=lambda seeds: seeds.start, reverse=True):
            self._get_path(cache_key, seeds).unlink(missing_ok=True)

    def _get_path(self, cache_key: str, seeds: range) -> Path:
        assert self._directory is not None
        return self._directory / f"{cache_key}.{seeds.start}-{seeds.stop}.npz"


@contextlib.contextmanager
def open_run_store(output_directory: Path | None) -> Iterator[RunStore]:
    """Open the store under an exclusive lock, which the OS releases if the process is killed."""
    if output_directory is None:
        yield RunStore()
        return
    runs_directory = _create_runs_directory(output_directory)
    lock = filelock.FileLock(runs_directory / _LOCK_FILE_NAME)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        _logger.warning("Waiting for another comparison in this directory to finish.")
        lock.acquire()
    try:
        yield RunStore(runs_directory)
    finally:
        lock.release()


def _create_runs_directory(output_directory: Path) -> Path:
    if output_directory.is_file():
        raise InputError(f"out must be a directory, but {output_directory} is a file.")
    runs_directory = output_directory / _RUNS_DIRECTORY_NAME
    for file_name in (RESULTS_FILE_NAME, REPORT_FILE_NAME):
        if (output_directory / file_name).exists() and not runs_directory.is_dir():
            raise InputError(
                f"{output_directory} contains a {file_name} that compare did not write, since it "
                f"has no {_RUNS_DIRECTORY_NAME} directory. Set out to another directory."
            )
    runs_directory.mkdir(parents=True, exist_ok=True)
    return runs_directory


def _write_batch(path: Path, cache_key: str, batch: SeedBatch) -> None:
    header = {
        "key": cache_key,
        "seeds": [batch.seeds.start, batch.seeds.stop],
        "versions": batch.software_versions,
    }
    arrays = {"curves": batch.results.curves}
    if batch.results.snapshots is not None:
        arrays["replay"] = batch.results.snapshots
    write_archive(path, _ARCHIVE_KIND, FORMAT_VERSION, header, arrays)


def _read_batch(path: Path, cache_key: str, seeds: range) -> SeedBatch:
    header, arrays = read_archive(path, _ARCHIVE_KIND, FORMAT_VERSION)
    if header["key"] != cache_key or header["seeds"] != [seeds.start, seeds.stop]:
        raise InputError(f"The header of {path} does not match its file name.")
    results = RunResults(curves=arrays["curves"], snapshots=arrays.get("replay"))
    return SeedBatch(seeds, results, software_versions=header["versions"])
