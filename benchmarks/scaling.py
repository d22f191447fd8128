"""Start-up, loading, and memory at large sizes."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import tabrl
from benchmarks import families
from benchmarks.timing import measure_min_times, print_header, print_row
from tabrl.formats.transitions import create_transition_frame


def report_ratio(job_title, job, baseline_title, baseline):
    job_time, baseline_time = measure_min_times(job, baseline)
    ratio = job_time / baseline_time
    print_row(job_title, f"{job_time:.2f}", baseline_title, f"{baseline_time:.2f}", f"{ratio:.1f}×")


def report_start_up():
    run_process = partial(subprocess.run, check=True, capture_output=True)
    solve = partial(run_process, [sys.executable, "-m", "tabrl", "solve", "grid-4x3"])
    imports = partial(run_process, [sys.executable, "-c", "import numba, scipy.sparse"])
    report_ratio("`tabrl solve grid-4x3`", solve, "`import numba, scipy.sparse`", imports)


def report_csv_loading():
    model = families.generate_random(100_000, np.random.default_rng(0))
    frame = create_transition_frame(tabrl.MDP.from_arrays(model.P, model.R))
    named_frame = frame.with_columns(
        ("s" + pl.col("state", "next_state", "action").cast(pl.String)).name.keep()
    )
    tables_by_description = {
        "numbered": frame,
        "named": named_frame,
        "numbered, rows shuffled": frame.sample(fraction=1, shuffle=True, seed=0),
    }
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "model.csv"
        for description, table in tables_by_description.items():
            table.write_csv(path)
            report_ratio(
                f"10M-row CSV, {description}",
                partial(tabrl.load, path),
                "`polars.read_csv`",
                partial(pl.read_csv, path),
            )


def report_from_function(size=400):
    def list_actions(state):
        return ("north", "east", "south", "west")

    def list_outcomes(state, action):
        x, y = state
        dx, dy = {"north": (0, 1), "east": (1, 0), "south": (0, -1), "west": (-1, 0)}[action]
        next_cell = min(max(x + dx, 0), size - 1), min(max(y + dy, 0), size - 1)
        return [(next_cell, 0.8, -1.0), (state, 0.2, -1.0)]

    def search_states():
        queue = [(0, 0)]
        indices = {(0, 0): 0}
        for state in queue:
            for action in list_actions(state):
                for next_state, _, _ in list_outcomes(state, action):
                    if next_state not in indices:
                        indices[next_state] = len(queue)
                        queue.append(next_state)

    build = partial(tabrl.MDP.from_function, [(0, 0)], list_actions, list_outcomes)
    report_ratio(
        f"`from_function`, {size**2:,} states", build, "the callbacks and a dict", search_states
    )


def report_memory():
    print_header(
        "Random model, 5 actions, 20 successors",
        "Build, s",
        "Solve, s",
        "Peak bytes per transition",
    )
    for size in (100_000, 1_000_000):
        model = families.generate_random(size, np.random.default_rng(0))
        tracemalloc.start()
        start_time = time.perf_counter()
        mdp = tabrl.MDP.from_arrays(model.P, model.R)
        build_end_time = time.perf_counter()
        tabrl.solve(mdp, discount=model.discount, progress=False)
        end_time = time.perf_counter()
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print_row(
            f"{size:,} states",
            f"{build_end_time - start_time:.2f}",
            f"{end_time - build_end_time:.2f}",
            f"{peak_bytes / model.P.nnz:.1f}",
        )


def run_suite():
    print_header("Job", "Seconds", "Baseline", "Seconds", "Times as long")
    report_start_up()
    report_csv_loading()
    report_from_function()
    tabrl.solve(tabrl.load("car-rental"))  # to load the kernels
    report_memory()
