"""The value of policies from logs, and the coverage of the intervals."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

import tabrl
from benchmarks.families import ICU_SEPSIS_PATH
from benchmarks.log_cases import UCB_LOGGER, estimate_one_log
from benchmarks.timing import measure_min_times, print_header, print_row
from tabrl.offline.transition_counts import count_transitions

LOG_COUNT = 200
# The name of a case, the episodes in each log, and the number of logs.
ICU_CASES = [("ICU-Sepsis", 2000, 100), ("ICU-Sepsis", 20_000, 100), ("ICU-Sepsis", 200_000, 20)]
CASES = [
    ("FrozenLake-v1", 200, LOG_COUNT),
    ("FrozenLake-v1", 1000, LOG_COUNT),
    ("inventory", 200, LOG_COUNT),
    ("long episodes", 50, LOG_COUNT),
    ("truncated, discount 1", 1000, LOG_COUNT),
    ("Pareto(1.5) noise", 40, LOG_COUNT),
    ("lognormal(σ = 2) noise", 40, LOG_COUNT),
    ("deterministic logger", 200, LOG_COUNT),
    (UCB_LOGGER, 3000, LOG_COUNT),
]


def report_policy_quality():
    print_header(
        "Log",
        "Logs",
        "Logged behaviour",
        "True value",
        "Reported",
        "Interval width",
        "Coverage",
    )
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for name, episodes, log_count in (ICU_CASES if ICU_SEPSIS_PATH.exists() else []) + CASES:
            seeds = range(1000, 1000 + log_count)
            results = list(pool.map(partial(estimate_one_log, name, episodes), seeds))
            behaviour, true_value, value, low, high = np.array(results).T
            medians = [
                f"{np.median(column):.3f}" for column in (behaviour, true_value, value, high - low)
            ]
            coverage = np.mean([result.is_covered for result in results])
            print_row(f"{name}, {episodes:,} episodes", log_count, *medians, f"{coverage:.1%}")


def report_reading_time():
    mdp = tabrl.load("Taxi-v4", is_rainy=True, discount=0.99)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "log.csv"
        tabrl.evaluate(mdp, "uniform").simulate(52_000).head(10_000_000).write_csv(path)
        count_time, estimate_time, polars_time = measure_min_times(
            lambda: count_transitions(tabrl.read_log(path), 0),
            partial(tabrl.estimate, path, discount=0.99),
            partial(pl.read_csv, path),
        )
    print_header("10M-row log", "Seconds", "Times `polars.read_csv`")
    print_row("read and count", f"{count_time:.2f}", f"{count_time / polars_time:.1f}×")
    print_row("all of `estimate`", f"{estimate_time:.2f}", f"{estimate_time / polars_time:.1f}×")


def run_suite():
    report_policy_quality()
    report_reading_time()
