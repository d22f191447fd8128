"""Comparisons on a real Dask scheduler and workers, on the loopback interface."""

import contextlib
import json
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import distributed
from polars.testing import assert_frame_equal

import tabrl
from tabrl.experiments import runner
from tests.experiments.helpers import TIMEOUT_SECONDS, wait_until
from tests.learning.noise_envs import NOISE_SOURCES, OPTIONS, NoiseEnv, get_expected_returns


def read_scheduler_address(scheduler_file):
    """None until the scheduler has finished writing the file."""
    with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
        return json.loads(scheduler_file.read_text())["address"]
    return None


def test_results_match_a_local_run_after_a_worker_is_killed(start_python, tmp_path, monkeypatch):
    arguments = {"problems": "grid-4x3", "agents": ["q-learning", "sarsa"]}
    arguments |= {"steps": 100_000, "seeds": 40, "checkpoints": 4}
    expected_curves = tabrl.compare(**arguments).to_frame()
    bandit_arguments = {"problems": "bernoulli([0.4, 0.6])", "agents": "ucb"}
    expected_bandit_ranking = tabrl.compare(**bandit_arguments).ranking

    scheduler_file = tmp_path / "scheduler.json"
    dask_options = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    dask_options.append(f"--scheduler-file={scheduler_file}")
    start_python("-m", "dask", "scheduler", "--port=0", *dask_options)
    address = wait_until(lambda: read_scheduler_address(scheduler_file))
    worker_command = ["-m", "dask", "worker", "--no-nanny", "--nthreads=1", *dask_options]
    failing_worker = start_python(*worker_command, "--name=failing")
    start_python(*worker_command, "--name=surviving")

    # A suspended worker is assigned jobs and finishes none, so the comparison cannot end before
    # the kill, however fast or slow the machine is.
    run_missing_seeds = runner.run_missing_seeds

    def suspend_worker_then_run(*positional_arguments):
        failing_worker.send_signal(signal.SIGSTOP)
        return run_missing_seeds(*positional_arguments)

    with distributed.Client(address, timeout=TIMEOUT_SECONDS) as client:
        client.wait_for_workers(2, timeout=TIMEOUT_SECONDS)
        workers = client.scheduler_info()["workers"]
        (failing_address,) = (key for key, info in workers.items() if info["name"] == "failing")

        def kill_worker_once_it_has_a_job():
            try:
                wait_until(lambda: client.processing()[failing_address])
            finally:
                failing_worker.kill()

        with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
            patch.setattr(runner, "run_missing_seeds", suspend_worker_then_run)
            kill_future = pool.submit(kill_worker_once_it_has_a_job)
            comparison = tabrl.compare(**arguments, cluster=address, out=tmp_path / "out")
            kill_future.result()
        assert_frame_equal(comparison.to_frame(), expected_curves)
        assert tabrl.compare(**bandit_arguments, cluster=client).ranking == expected_bandit_ranking


def test_live_env_is_repeatable_while_the_worker_draws_from_the_global_generator():
    def start_drawing_thread():
        def draw_forever():
            while True:
                random.random()
                time.sleep(1e-5)

        threading.Thread(target=draw_forever, daemon=True).start()

    # Run `learn` first, since the client's thread draws from `random` in this process.
    expected_returns = {name: get_expected_returns(name) for name in NOISE_SOURCES}
    envs = {name: NoiseEnv(draw_reward) for name, draw_reward in NOISE_SOURCES.items()}
    cluster_options = {"n_workers": 1, "threads_per_worker": 2, "death_timeout": TIMEOUT_SECONDS}
    cluster_options |= {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(**cluster_options) as cluster,
        distributed.Client(cluster, timeout=TIMEOUT_SECONDS) as client,
    ):
        client.run(start_drawing_thread)
        curves = tabrl.compare(envs, "q-learning", cluster=client, **OPTIONS).to_frame()
    for name, expected in expected_returns.items():
        rows = curves.filter(problem=name)
        assert [*rows["return"], *rows["policy_value"]] == expected, name
