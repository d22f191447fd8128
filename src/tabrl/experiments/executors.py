"""Executors that run jobs on this machine, on threads or in processes."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tabrl.errors import InputError
from tabrl.experiments.jobs import Job, JobResult, RunSpec, run_job
from tabrl.experiments.payload import SerializedPayload
from tabrl.formats.overwrite_guard import inherit_outputs, list_existing_outputs
from tabrl.runtime.threads import get_thread_count

PROCESS_DIED_MESSAGE = "A worker process died while it ran an env. Finished runs are kept."

_PARENT_POLL_INTERVAL_SECONDS = 0.5

_process_payload: SerializedPayload | None = None  # set only in a worker process


class JobExecutor(NamedTuple):
    submit_job: Callable[[Job], Future[JobResult]]
    get_capacity: Callable[[], int]  # the number of concurrent jobs, which varies on a cluster


@contextlib.contextmanager
def open_thread_executor(run_specs: list[RunSpec]) -> Iterator[JobExecutor]:
    """For compiled tasks, which release the GIL. On exit, running jobs are cancelled."""
    cancellation = threading.Event()
    pool = ThreadPoolExecutor(get_thread_count())
    try:
        yield JobExecutor(
            submit_job=lambda job: pool.submit(run_job, run_specs, job, cancellation),
            get_capacity=get_thread_count,
        )
    finally:
        cancellation.set()
        pool.shutdown(cancel_futures=True)


def open_process_executor(
    run_specs: list[RunSpec],
) -> contextlib.AbstractContextManager[JobExecutor]:
    """For live envs, which hold the GIL."""
    return open_process_pool(SerializedPayload(run_specs), get_thread_count())


@contextlib.contextmanager
def open_process_pool(payload: SerializedPayload, process_count: int) -> Iterator[JobExecutor]:
    """On exit, the processes are killed."""
    import loky  # Unlike multiprocessing's workers, loky's do not run the user's script again.

    pool = loky.ProcessPoolExecutor(
        process_count, initializer=_initialize_process, initargs=(payload, list_existing_outputs())
    )
    try:
        yield JobExecutor(
            submit_job=lambda job: pool.submit(_run_job_in_process, job),
            get_capacity=lambda: process_count,
        )
    except loky.BrokenProcessPool:
        raise InputError(PROCESS_DIED_MESSAGE) from None
    finally:
        pool.shutdown(kill_workers=True)


def _initialize_process(payload: SerializedPayload, output_paths: list[Path]) -> None:
    global _process_payload
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    _process_payload = payload
    inherit_outputs(output_paths)


def _exit_with_parent(parent_id: int) -> None:
    """A parent that receives SIGKILL cannot shut down its workers, so each one polls for that."""
    while os.getppid() == parent_id:
        time.sleep(_PARENT_POLL_INTERVAL_SECONDS)
    os._exit(1)


def _run_job_in_process(job: Job) -> JobResult:
    assert _process_payload is not None
    return run_job(_process_payload.run_specs, job, cancellation=threading.Event())
