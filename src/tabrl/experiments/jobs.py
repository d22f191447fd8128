"""The unit of work that an executor runs on a thread, in a process or on a Dask worker."""

import functools
import importlib.metadata
import platform
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

import tabrl
from tabrl.agents import Agent
from tabrl.errors import InputError, TabrlError
from tabrl.experiments.tasks.base import ExperimentTask, RunResults, Streams
from tabrl.runtime.batch_runner import JobCancelled
from tabrl.runtime.code_hash import compute_package_hash
from tabrl.utils.user_code import describe_failure

_REPORTED_LIBRARIES = "numpy", "numba", "gymnasium"


class RunSpec(NamedTuple):
    """One agent on one task. A worker receives the list of all run specs once."""

    description: str  # the prefix of error messages
    task: ExperimentTask
    agent: Agent


class Job(NamedTuple):
    """Consecutive seeds of one run spec. Its streams make the result independent of the worker."""

    run_spec_index: int
    streams: Streams
    record_replay: bool


class JobResult(NamedTuple):
    results: RunResults
    software_versions: str  # of the worker
    elapsed_seconds: float


def run_job(run_specs: Sequence[RunSpec], job: Job, cancellation: threading.Event) -> JobResult:
    """Raise JobCancelled soon after `cancellation` is set."""

    def raise_if_cancelled(_fraction: float) -> None:
        if cancellation.is_set():
            raise JobCancelled

    run_spec = run_specs[job.run_spec_index]
    start_time = time.perf_counter()
    try:
        results = run_spec.task.run_seeds(
            run_spec.agent, job.streams, raise_if_cancelled, record_replay=job.record_replay
        )
    except (JobCancelled, MemoryError):
        raise
    except Exception as error:  # Describe it here, since another process gets no traceback.
        cause = error if isinstance(error, TabrlError) else describe_failure(error)
        raise InputError(f"{run_spec.description}: {cause}") from error
    elapsed_seconds = time.perf_counter() - start_time
    return JobResult(results, get_software_versions(), elapsed_seconds)


@functools.cache
def get_software_versions() -> str:
    versions = [f"tabrl {tabrl.__version__} ({compute_package_hash()[:8]})"]
    versions += [f"{name} {importlib.metadata.version(name)}" for name in _REPORTED_LIBRARIES]
    versions.append(f"Python {platform.python_version()}")
    return ", ".join(versions)
