"""Whole commands, start-up included, on an input and on one ten times its size."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import tabrl
from benchmarks import families
from benchmarks.timing import measure_min_times, print_header, print_row

COMMANDS = (
    "solve model.csv --discount 0.99",
    "solve model.tabrl --discount 0.99 --json",
    "solve model.tabrl --discount 0.99 -o policy.csv --plot policy.png",
    "evaluate model.tabrl --discount 0.99 --policy policy.csv",
    "learn model.tabrl --discount 0.99 --agent q-learning",
    "learn Taxi-v4 --discount 0.99 --seeds {seeds}",
    "compare Taxi-v4 --discount 0.99 --agent q-learning --agent sarsa --seeds {seeds}",
    "bandit testbed --seeds {seeds}00",
    "estimate log.csv --discount 0.99",
    "fit choices.csv",
)


def write_inputs(directory, scale):
    rng = np.random.default_rng(1)
    model = families.generate_random(20_000 * scale, rng, actions=4, successors=5)
    for name in ("model.csv", "model.tabrl"):
        tabrl.save(tabrl.MDP.from_arrays(model.P, model.R), directory / name)
    taxi = tabrl.load("Taxi-v4", is_rainy=True, discount=0.99)
    tabrl.evaluate(taxi, "uniform").simulate(500 * scale).write_csv(directory / "log.csv")
    run = tabrl.bandit("restless", "kalman-softmax", steps=200, seeds=50 * scale)
    trials = [
        run.trials(seed).select("choice", "reward", subject=seed) for seed in range(run.seeds)
    ]
    pl.concat(trials).write_csv(directory / "choices.csv")


def run_command(command, directory, scale):
    arguments = [sys.executable, "-m", "tabrl", *command.format(seeds=10 * scale).split()]
    subprocess.run(arguments, cwd=directory, check=True, capture_output=True)


def run_suite():
    print_header("Command", "Seconds", "At ten times the size")
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        write_inputs(Path(small), scale=1)
        write_inputs(Path(large), scale=10)
        for command in COMMANDS:
            times = measure_min_times(
                partial(run_command, command, small, scale=1),
                partial(run_command, command, large, scale=10),
                repeat_count=1,
            )
            print_row(f"`{command.format(seeds=10)}`", *(f"{seconds:.1f}" for seconds in times))
