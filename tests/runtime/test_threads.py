"""Results do not depend on the number of threads, or on a fork."""

import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tabrl
from benchmarks import families
from tabrl.runtime import threads


def solve_large_model(_=None):
    model = families.generate_random(8000, np.random.default_rng(0))
    return tabrl.solve(tabrl.MDP.from_arrays(model.P, model.R), discount=0.99).values


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_results_are_the_same_from_threads_after_a_fork_and_on_one_core(monkeypatch):
    expected = solve_large_model()
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(solve_large_model, range(3)))
    if sys.platform == "linux":
        with multiprocessing.get_context("fork").Pool(1) as pool:
            results.append(pool.apply_async(solve_large_model).get(timeout=60))
    monkeypatch.setattr(threads, "get_thread_count", lambda: 1)
    assert all(np.array_equal(values, expected) for values in [*results, solve_large_model()])
