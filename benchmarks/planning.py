"""Time the planners. A time counts only if its values are within 1e-6 of the reference values."""

import multiprocessing
import os
import signal
import statistics
import time
from typing import NamedTuple

import numpy as np

import tabrl
from benchmarks import families
from benchmarks.planning_solvers import PEERS, QuantEcon, Tabrl
from benchmarks.timing import print_header, print_row

MAX_ERROR = 1e-6
MIN_TOLERANCE = 1e-13
TIMEOUT_SECONDS = 30.0
MAX_REPEAT_COUNT = 5
MAX_REPEAT_SECONDS = 4.0


class Timing(NamedTuple):
    name: str
    solve_seconds: float
    total_seconds: float  # building and solving


def compute_reference_values(model):
    """tabrl's values at a tighter tolerance, checked by a backup that shares no code with it."""
    mdp = tabrl.MDP.from_arrays(model.P, model.R)
    values = tabrl.solve(mdp, discount=model.discount, tol=MAX_ERROR / 4, progress=False).values
    next_values = (model.to_csr_array() @ values).reshape(model.R.shape)
    residual = np.abs((model.R + model.discount * next_values).max(axis=1) - values).max()
    assert residual < MAX_ERROR / 2, f"tabrl's values have a Bellman residual of {residual}"
    return values


def send_timings(solver_class, method, model, reference, timeout, pipe):
    """Send the best time so far after each solve, at the loosest tolerance that is accurate."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Some peers print.
    tolerance = MAX_ERROR
    timings = []
    deadline = time.perf_counter() + MAX_REPEAT_SECONDS
    while tolerance > MIN_TOLERANCE and len(timings) < MAX_REPEAT_COUNT:
        start_time = time.perf_counter()
        solver = solver_class(model, method)
        build_end_time = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, timeout)  # The alarm ends this process.
        values = solver.solve(tolerance)
        end_time = time.perf_counter()
        signal.setitimer(signal.ITIMER_REAL, 0)
        del solver
        if np.abs(values - reference).max() > MAX_ERROR:
            tolerance /= 10
            continue
        timings.append((end_time - build_end_time, end_time - start_time))
        pipe.send(np.min(timings, axis=0))
        if end_time > deadline:
            break


def time_in_subprocess(solver_class, method, model, reference, timeout):
    """None if the method timed out, or was never accurate enough."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(
        target=send_timings, args=(solver_class, method, model, reference, timeout, sender)
    )
    process.start()
    process.join()
    timing = None
    while receiver.poll():
        timing = Timing(f"{solver_class.__name__} {method}", *receiver.recv())
    return timing


def time_all_solvers(model):
    """tabrl's timing, and those of the peers' methods that finished in time."""
    reference = compute_reference_values(model)
    tabrl_timing = time_in_subprocess(Tabrl, "auto", model, reference, TIMEOUT_SECONDS)
    assert tabrl_timing is not None, "tabrl failed"
    peer_timings = []
    timeout = TIMEOUT_SECONDS
    for peer in PEERS:
        for method in peer.list_methods(model):
            if timing := time_in_subprocess(peer, method, model, reference, timeout):
                peer_timings.append(timing)
                # A method that takes longer than this cannot be the fastest.
                timeout = min(timeout, 1.5 * timing.total_seconds + 0.05)
    return tabrl_timing, peer_timings


def compile_quantecon():
    for generate in (families.generate_random, families.generate_dense):
        model = generate(50, np.random.default_rng(0))
        for method in QuantEcon.list_methods(model):
            QuantEcon(model, method).solve(MAX_ERROR)


def iterate_models(name, seed):
    """Yield a title and a model for each size, and then for the last size shuffled."""
    generate, sizes = families.FAMILIES[name]
    for index, size in enumerate([*sizes, sizes[-1]]):
        rng = np.random.default_rng([seed, index])
        model = generate(size, rng)
        state_count, action_count = model.R.shape
        title = f"{name.replace('_', ' ')}, {state_count:,} × {action_count}"
        if index < len(sizes):
            yield title, model
        else:
            yield f"{title}, shuffled", model.shuffle_states(rng)


def report_model(title, model):
    """Print one row, and return the speed ratio, or None if no peer finished."""
    tabrl_timing, peer_timings = time_all_solvers(model)
    tabrl_milliseconds = f"{1000 * tabrl_timing.solve_seconds:.1f}"
    if not peer_timings:
        print_row(title, tabrl_milliseconds, f"none in {TIMEOUT_SECONDS:g} s", "", "", "")
        return None
    fastest = min(peer_timings, key=lambda timing: timing.solve_seconds)
    solve_ratio = fastest.solve_seconds / tabrl_timing.solve_seconds
    total_ratio = min(timing.total_seconds for timing in peer_timings) / tabrl_timing.total_seconds
    print_row(
        title,
        tabrl_milliseconds,
        fastest.name,
        f"{1000 * fastest.solve_seconds:.1f}",
        f"{solve_ratio:.1f}×",
        f"{total_ratio:.1f}×",
    )
    return solve_ratio


def run_suite(family_names, seed):
    compile_quantecon()
    print_header("Model", "tabrl, ms", "Fastest peer", "Peer, ms", "Ratio", "With building")
    family_means = []
    for name in family_names or families.FAMILIES:
        ratios = [report_model(title, model) for title, model in iterate_models(name, seed)]
        if any(ratios):
            family_means.append(statistics.geometric_mean(filter(None, ratios)))
    print(f"\nGeometric mean over families: {statistics.geometric_mean(family_means):.1f}×")
