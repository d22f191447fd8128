"""Batch sizes, result order, progress and cancellation of the many-seed runner."""

import threading
import time

import numpy as np
import pytest

from tabrl.runtime import batch_runner
from tabrl.runtime.batch_runner import (
    JobCancelled,
    compute_checkpoints,
    run_seeds,
)
from tabrl.runtime.components import Batch, Component, make_read_only

TIMEOUT_SECONDS = 30


class Buffer(Component):
    def __init__(self, byte_count=8):
        self.data = np.zeros(byte_count, np.uint8)


@pytest.fixture(autouse=True)
def use_two_threads(monkeypatch):
    monkeypatch.setattr(batch_runner, "get_thread_count", lambda: 2)


def run(run_batch, seeds, **options):
    defaults = {"prototype": Buffer(), "max_batch_size": 64, "on_progress": lambda _: None}
    return run_seeds(run_batch, seeds, **(defaults | options))


def report_until_cancelled(report_progress, cancelled_event):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        while time.monotonic() < deadline:
            report_progress(0.5)
            time.sleep(0.001)
    except JobCancelled:
        cancelled_event.set()
        raise


@pytest.mark.parametrize(
    ("seeds", "options", "expected_sizes"),
    [
        (range(10), {"use_threads": False}, [10]),
        (range(3, 13), {"use_threads": False, "max_batch_size": 4}, [4, 4, 2]),
        (range(7), {"use_threads": False, "prototype": Buffer(5_000_000)}, [3, 3, 1]),
        (range(2), {"use_threads": False, "prototype": Buffer(20_000_000)}, [1, 1]),
        (range(17), {}, [2] * 8 + [1]),
        (range(3), {}, [1, 1, 1]),
    ],
)
def test_batches_cover_the_seeds_in_order_within_each_limit(seeds, options, expected_sizes):
    batches = run(lambda batch_seeds, _: batch_seeds, seeds, **options)
    assert list(map(len, batches)) == expected_sizes
    assert [seed for batch_seeds in batches for seed in batch_seeds] == list(seeds)


def test_sequential_progress_is_the_fraction_of_all_batches():
    fractions = []
    run(
        lambda _, report_progress: report_progress(0.5),
        range(4),
        use_threads=False,
        max_batch_size=1,
        on_progress=fractions.append,
    )
    assert fractions == [0.125, 0.375, 0.625, 0.875]


def test_compilation_and_progress_use_the_calling_thread():
    events = []

    def record(name):
        events.append((name, threading.current_thread() is calling_thread))

    calling_thread = threading.current_thread()
    run(
        lambda *_: record("batch"),
        range(2),
        compile_kernels=lambda: record("compile"),
        on_progress=lambda _: record("progress"),
    )
    assert events[0] == ("compile", True)
    assert set(events[1:]) == {("batch", False), ("progress", True)}


def test_a_failed_batch_cancels_the_others():
    started, cancelled = threading.Event(), threading.Event()

    def run_batch(seeds, report_progress):
        if seeds.start == 1:
            started.wait(TIMEOUT_SECONDS)
            raise ValueError("seed 1 failed")
        started.set()
        report_until_cancelled(report_progress, cancelled)

    with pytest.raises(ValueError, match="seed 1 failed"):
        run(run_batch, range(2))
    assert cancelled.is_set()


def test_an_interrupt_cancels_running_batches_and_skips_pending_ones():
    started_seeds = []
    cancelled = threading.Event()

    def run_batch(seeds, report_progress):
        started_seeds.extend(seeds)
        report_until_cancelled(report_progress, cancelled)

    def interrupt(fraction):
        if fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(run_batch, range(1000), max_batch_size=1, on_progress=interrupt)
    assert cancelled.is_set()
    assert len(started_seeds) < 1000


@pytest.mark.parametrize(
    ("start", "stop", "count", "expected"),
    [(0, 10, 4, [2, 5, 7, 10]), (5, 8, 50, [6, 7, 8]), (100, 200, 1, [200])],
)
def test_checkpoints_are_distinct_and_end_at_stop(start, stop, count, expected):
    assert compute_checkpoints(start, stop, count) == expected


def test_stacked_view_shares_memory_with_the_batch():
    parent = Buffer(2)
    parent.child = Buffer(1)
    parent.shared = make_read_only(np.arange(5))
    batch = Batch([parent], 3)
    stacked = batch.get_stacked_view()
    stacked.child.data[:, 0] = [4, 5, 6]
    assert [item.child.data[0] for item in batch] == [4, 5, 6]
    assert (stacked.data.shape, stacked.shared.shape) == ((3, 2), (5,))
