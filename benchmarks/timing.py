"""Time jobs, and print the results as Markdown tables."""

import gc
import time


def measure_min_times(*jobs, repeat_count=3):
    """Each job's minimum time in seconds, after one warm-up run.

    The jobs alternate, so that a change in the machine's speed affects them equally.
    """
    times_by_job = [[] for _ in jobs]
    for _ in range(repeat_count + 1):
        for job, times in zip(jobs, times_by_job, strict=True):
            gc.collect()
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
    return [min(times[1:]) for times in times_by_job]


def print_header(*columns):
    print(f"\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
