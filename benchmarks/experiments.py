"""The overhead of `compare` over `learn`, and the speed-up from a second Dask worker."""

import tempfile
from functools import partial

import distributed

import tabrl
from benchmarks.timing import measure_min_times, print_header, print_row


def compare_and_rank(mdp, agent, **options):
    return tabrl.compare(mdp, agent, **options).ranking


def compare_and_store(mdp, agent, **options):
    with tempfile.TemporaryDirectory() as directory:
        tabrl.compare(mdp, agent, out=directory, **options)


def report_overhead():
    options = {"seeds": 10_000, "steps": 100_000, "discount": 0.99, "progress": False}
    print_header("10,000 runs of 100,000 steps", "`learn`, s", "`compare`, s", "With its report, s")
    for name in ("grid-4x3", "FrozenLake8x8-v1", "Taxi-v4"):
        mdp = tabrl.load(name)
        functions = tabrl.learn, compare_and_rank, compare_and_store
        jobs = [partial(function, mdp, "q-learning", **options) for function in functions]
        learn_time, *compare_times = measure_min_times(*jobs, repeat_count=1)
        cells = [f"{seconds:.1f} ({seconds / learn_time:.2f}×)" for seconds in compare_times]
        print_row(name, f"{learn_time:.1f}", *cells)


def start_cluster(worker_count):
    return distributed.LocalCluster(
        n_workers=worker_count,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )


def report_dask_scaling():
    print_header("Dask, 200 runs of 10 million steps", "One worker, s", "Two workers, s", "Ratio")
    name = "FrozenLake8x8-v1"
    options = {"seeds": 100, "steps": 10**7, "discount": 0.99, "progress": False}
    job = partial(tabrl.compare, tabrl.load(name), ["q-learning", "sarsa"], **options)
    with start_cluster(1) as one_worker, start_cluster(2) as two_workers:
        one_time, two_time = measure_min_times(
            partial(job, cluster=one_worker), partial(job, cluster=two_workers), repeat_count=1
        )
    print_row(name, f"{one_time:.1f}", f"{two_time:.1f}", f"{one_time / two_time:.2f}×")


def run_suite():
    report_overhead()
    report_dask_scaling()
