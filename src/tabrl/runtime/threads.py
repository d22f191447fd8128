"""Run a kernel on all cores.

A plain thread pool, unlike Numba's `prange`, is safe after a fork and from several threads.
"""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
import numpy as np

Result = TypeVar("Result")

# Waking a thread costs about as much as reading this many transitions.
_MIN_WORK_PER_THREAD = 300_000


def get_thread_count() -> int:
    """The number of cores that this process may use, or NUMBA_NUM_THREADS."""
    return int(numba.config.NUMBA_NUM_THREADS)


def parallel_for(
    kernel: Callable[..., Result], item_count: int, work: int, *arguments: Any
) -> list[Result]:
    """Call `kernel(start, stop, *arguments)` on chunks of `range(item_count)`, in parallel.

    `work` is the total cost in transitions read. It limits the number of threads.
    """
    chunk_count = min(get_thread_count(), work // _MIN_WORK_PER_THREAD, item_count)
    if chunk_count <= 1:
        return [kernel(0, item_count, *arguments)]
    boundaries = (item_count * index // chunk_count for index in range(chunk_count + 1))
    first_chunk, *other_chunks = itertools.pairwise(boundaries)
    pool = _get_pool(os.getpid())
    futures = [pool.submit(kernel, start, stop, *arguments) for start, stop in other_chunks]
    first_result = kernel(*first_chunk, *arguments)
    return [first_result, *(future.result() for future in futures)]


def parallel_take(array: Any, indices: Any) -> Any:
    """`array[indices]`, for indices that are known to be in bounds."""
    result = np.empty(len(indices), array.dtype)

    def take_chunk(start: int, stop: int) -> None:
        array.take(indices[start:stop], out=result[start:stop], mode="clip")

    parallel_for(take_chunk, len(indices), len(indices))
    return result


@functools.cache
def _get_pool(process_id: int) -> ThreadPoolExecutor:
    """One pool per process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(get_thread_count() - 1, thread_name_prefix=f"tabrl-{process_id}")
