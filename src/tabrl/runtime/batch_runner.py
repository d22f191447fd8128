"""Run many seeds of one computation in batches, on all cores.

A batch is a range of seeds whose state is stacked, so that one kernel call advances them all. Each
seed has its own random streams, so its result depends on neither the batches nor the threads.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial
from typing import TypeAlias, TypeVar

from tabrl.runtime.components import Component, iterate_leaves
from tabrl.runtime.threads import get_thread_count

Result = TypeVar("Result")

# Receives the fraction of the work that is complete, from 0 to 1. It raises to cancel the work.
ProgressCallback: TypeAlias = Callable[[float], None]

MAX_SEEDS = 1_000_000

_MAX_BATCH_BYTES = 16_000_000
_MIN_BATCHES_PER_THREAD = 4  # so that a slow batch does not leave the other threads idle
_POLL_INTERVAL_SECONDS = 0.05


class JobCancelled(Exception):
    """Another thread has failed, or the user has pressed Ctrl-C."""


def run_seeds(
    run_batch: Callable[[range, ProgressCallback], Result],
    seeds: range,
    *,
    prototype: Component,
    max_batch_size: int,
    on_progress: ProgressCallback,
    use_threads: bool = True,
    compile_kernels: Callable[[], object] | None = None,
) -> list[Result]:
    """Split `seeds` into batches, and return the result of each batch, in order.

    Parameters
    ----------
    run_batch
        Called as `run_batch(batch_seeds, report_progress)`. It must call `report_progress` with
        the completed fraction of its own batch several times a second, since that call is where
        it is cancelled.
    seeds
        The indices of the seeds.
    prototype
        One seed's state. Its size in bytes limits the size of a batch.
    max_batch_size
        The maximum number of seeds in a batch.
    on_progress
        Receives the completed fraction of all seeds, always on the calling thread. An exception
        from it, from a batch or from Ctrl-C cancels every batch, and is raised again.
    use_threads
        If false, the batches run one after another on the calling thread.
    compile_kernels
        Called before any thread starts. Only the main thread receives Ctrl-C, so a compilation
        on another thread could not be interrupted.
    """
    thread_count = min(get_thread_count(), len(seeds)) if use_threads else 1
    batch_size = _compute_batch_size(len(seeds), thread_count, prototype, max_batch_size)
    batches = [seeds[start : start + batch_size] for start in range(0, len(seeds), batch_size)]
    if thread_count <= 1:
        return _run_sequentially(run_batch, batches, on_progress)
    if compile_kernels is not None:
        compile_kernels()
    return _run_on_threads(run_batch, batches, on_progress, thread_count)


def compute_checkpoints(start: int, stop: int, count: int) -> list[int]:
    """At most `count` distinct, evenly spaced integers above `start`. The last is `stop`."""
    count = min(count, stop - start)
    return [start + (stop - start) * index // count for index in range(1, count + 1)]


def _compute_batch_size(
    seed_count: int, thread_count: int, prototype: Component, max_batch_size: int
) -> int:
    min_batch_count = _MIN_BATCHES_PER_THREAD * thread_count if thread_count > 1 else 1
    batch_size = min(seed_count // min_batch_count, max_batch_size)
    if batch_size > 1:
        bytes_per_seed = sum(getattr(leaf, "nbytes", 0) for _, leaf in iterate_leaves(prototype))
        batch_size = min(batch_size, _MAX_BATCH_BYTES // max(bytes_per_seed, 1))
    return max(batch_size, 1)


def _run_sequentially(
    run_batch: Callable[[range, ProgressCallback], Result],
    batches: Sequence[range],
    on_progress: ProgressCallback,
) -> list[Result]:
    def report_progress(batch_index: int, fraction: float) -> None:
        on_progress((batch_index + fraction) / len(batches))

    return [
        run_batch(batch_seeds, partial(report_progress, batch_index))
        for batch_index, batch_seeds in enumerate(batches)
    ]


def _run_on_threads(
    run_batch: Callable[[range, ProgressCallback], Result],
    batches: Sequence[range],
    on_progress: ProgressCallback,
    thread_count: int,
) -> list[Result]:
    fractions = [0.0] * len(batches)
    cancellation = threading.Event()

    def report_progress(batch_index: int, fraction: float) -> None:
        if cancellation.is_set():
            raise JobCancelled
        fractions[batch_index] = fraction

    def run_job(batch_index: int) -> Result:
        result = run_batch(batches[batch_index], partial(report_progress, batch_index))
        fractions[batch_index] = 1.0
        return result

    with ThreadPoolExecutor(thread_count) as pool:
        try:
            futures = [pool.submit(run_job, batch_index) for batch_index in range(len(batches))]
            pending = set(futures)
            while pending:
                finished, pending = wait(pending, _POLL_INTERVAL_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()  # Raises the exception of a failed batch.
                on_progress(sum(fractions) / len(batches))
        finally:
            cancellation.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]
