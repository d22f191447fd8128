"""An executor for a Dask cluster. Results return to the caller, so no shared disk is needed."""

import contextlib
import logging
import multiprocessing
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from typing import Any

from tabrl.errors import InputError
from tabrl.experiments.executors import PROCESS_DIED_MESSAGE, JobExecutor, open_process_pool
from tabrl.experiments.jobs import Job, JobResult, RunSpec, run_job
from tabrl.experiments.options import ClusterLike
from tabrl.experiments.payload import SerializedPayload

try:
    import distributed
    from distributed.comm.core import CommClosedError
except ImportError:
    raise InputError('cluster requires Dask. In the clone, run: pip install ".[dask]"') from None

_CONNECT_TIMEOUT_SECONDS = 10

_logger = logging.getLogger("tabrl")


class _PayloadPlugin(distributed.WorkerPlugin):
    """Holds the payload on a worker.

    The scheduler sends a copy of a plugin once to every worker, including those that join later.
    """

    def __init__(self, payload: SerializedPayload) -> None:
        self.name = f"tabrl-{uuid.uuid4().hex}"
        self._payload = payload

    def run_job(self, job: Job) -> JobResult:
        raise NotImplementedError


class _ThreadPlugin(_PayloadPlugin):
    """Runs jobs on the worker's own threads."""

    def setup(self, worker: Any) -> None:
        self._cancellation = threading.Event()

    def teardown(self, worker: Any) -> None:
        self._cancellation.set()

    def run_job(self, job: Job) -> JobResult:
        return run_job(self._payload.run_specs, job, self._cancellation)


class _SubprocessPlugin(_PayloadPlugin):
    """Runs jobs in child processes, since a worker's event loop draws from the global `random`.

    A live env that uses that generator would otherwise get a different stream on each run.
    """

    def setup(self, worker: Any) -> None:
        # A nanny starts its worker as a daemon, which is not allowed to have children because they
        # could be orphaned. These children exit with their parent.
        multiprocessing.current_process().daemon = False
        self._exit_stack = contextlib.ExitStack()
        self._executor = self._exit_stack.enter_context(
            open_process_pool(self._payload, process_count=worker.state.nthreads)
        )

    def teardown(self, worker: Any) -> None:
        self._exit_stack.close()

    def run_job(self, job: Job) -> JobResult:
        try:
            return self._executor.submit_job(job).result()
        except BrokenExecutor:
            raise InputError(PROCESS_DIED_MESSAGE) from None


class _CapacityMonitor:
    """Counts the cluster's threads, and logs a warning whenever that count falls to zero."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._had_workers = True

    def get_capacity(self) -> int:
        if self._client.status != "running":
            raise CancelledError
        thread_count: int = sum(self._client.nthreads().values())
        if self._had_workers and thread_count == 0:
            _logger.warning("Waiting for a worker to join the Dask scheduler.")
        self._had_workers = thread_count > 0
        return thread_count


@contextlib.contextmanager
def open_dask_executor(cluster: ClusterLike, run_specs: list[RunSpec]) -> Iterator[JobExecutor]:
    with _open_client(cluster) as client:
        supports_threads = all(run_spec.task.supports_threads for run_spec in run_specs)
        plugin_class = _ThreadPlugin if supports_threads else _SubprocessPlugin
        plugin = plugin_class(SerializedPayload(run_specs))
        client_executor = client.get_executor(pure=False)
        try:
            client.register_plugin(plugin)
            yield JobExecutor(
                submit_job=lambda job: client_executor.submit(_run_job_on_worker, plugin.name, job),
                get_capacity=_CapacityMonitor(client).get_capacity,
            )
        except ModuleNotFoundError as error:
            raise InputError(
                f"A Dask worker cannot import {error.name}. Install it on every worker."
            ) from None
        except distributed.KilledWorker:
            raise InputError("Several Dask workers died while they ran the same job.") from None
        except (CancelledError, CommClosedError):
            raise InputError(
                "The connection to the Dask scheduler was lost. Finished runs are kept."
            ) from None
        finally:
            if client.status == "running":
                with contextlib.suppress(OSError, ValueError):  # A worker may have just died.
                    client_executor.shutdown(wait=False)
                    client.unregister_worker_plugin(plugin.name)


@contextlib.contextmanager
def _open_client(cluster: ClusterLike) -> Iterator[Any]:
    """Connect to an address or a cluster. If `cluster` is a client already, it is left open."""
    if isinstance(cluster, distributed.Client):
        yield cluster
        return
    if not isinstance(cluster, str) and not hasattr(cluster, "scheduler_address"):
        raise InputError(
            f"cluster must be an address, a Dask client or a cluster; got {cluster!r}."
        )
    try:
        client = distributed.Client(cluster, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot connect to a Dask scheduler at {cluster}: {error}") from None
    try:
        yield client
    finally:
        client.close()


def _run_job_on_worker(plugin_name: str, job: Job) -> JobResult:
    plugin = distributed.get_worker().plugins[plugin_name]
    assert isinstance(plugin, _PayloadPlugin)
    return plugin.run_job(job)
