"""Split the missing seeds into jobs, which are short so that an interruption loses little work."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from tabrl.experiments.config import ProblemAgentKey
from tabrl.experiments.executors import JobExecutor
from tabrl.experiments.jobs import JobResult
from tabrl.experiments.run_group import RunGroup
from tabrl.experiments.store import RunStore, SeedBatch
from tabrl.runtime.progress import Progress

_TARGET_JOB_SECONDS = 0.5
_MAX_SHRINK_FACTOR = 20  # The last jobs can be this many times shorter than the target.
_MAX_SEEDS_PER_JOB = 5000
_MIN_SECONDS_PER_SEED = 1e-9  # in case the clock's resolution gives a duration of 0
_JOBS_PER_WORKER = 2  # one running and one queued, so that no worker is idle between jobs
_POLL_INTERVAL_SECONDS = 0.25


class SeedQueue:
    """The seeds that have not been submitted. It sizes each job from the measured cost per seed."""

    def __init__(self, groups: Sequence[RunGroup]) -> None:
        self._ranges = deque(
            (group, seeds) for group in groups for seeds in group.find_missing_seeds()
        )
        self._seconds_per_seed: dict[ProblemAgentKey, float] = {}
        self.seed_count = sum(len(seeds) for _, seeds in self._ranges)

    def pop_seeds(self, max_pending_jobs: int) -> tuple[RunGroup, range]:
        """Remove and return the seeds of the next job. The queue must not be empty."""
        group, seeds = self._ranges.popleft()
        job_size = self._compute_job_size(group, max_pending_jobs)
        if job_size < len(seeds):
            self._ranges.appendleft((group, seeds[job_size:]))
        job_seeds = seeds[:job_size]
        self.seed_count -= len(job_seeds)
        return group, job_seeds

    def record_duration(self, group: RunGroup, seeds: range, elapsed_seconds: float) -> None:
        seconds_per_seed = max(elapsed_seconds / len(seeds), _MIN_SECONDS_PER_SEED)
        self._seconds_per_seed[group.labels] = seconds_per_seed

    def _compute_job_size(self, group: RunGroup, max_pending_jobs: int) -> int:
        """Guided self-scheduling: jobs shrink near the end, so that all workers finish together."""
        if group.labels not in self._seconds_per_seed:
            return 1
        target_size = int(_TARGET_JOB_SECONDS / self._seconds_per_seed[group.labels])
        guided_size = max(self.seed_count // max_pending_jobs, target_size // _MAX_SHRINK_FACTOR)
        return max(1, min(guided_size, target_size, _MAX_SEEDS_PER_JOB))


def run_missing_seeds(
    groups: Sequence[RunGroup], executor: JobExecutor, store: RunStore, progress: Progress
) -> int:
    """Complete the `batches` of each group, and store each new one. Return the number of runs."""
    queue = SeedQueue(groups)
    run_count = queue.seed_count
    finished_count = 0
    pending_jobs: dict[Future[JobResult], tuple[RunGroup, range]] = {}
    while finished_count < run_count:
        max_pending_jobs = _JOBS_PER_WORKER * max(executor.get_capacity(), 1)
        while queue.seed_count > 0 and len(pending_jobs) < max_pending_jobs:
            group, seeds = queue.pop_seeds(max_pending_jobs)
            pending_jobs[executor.submit_job(group.create_job(seeds))] = group, seeds

        finished_futures, _ = wait(pending_jobs, _POLL_INTERVAL_SECONDS, FIRST_COMPLETED)
        for future in finished_futures:
            group, seeds = pending_jobs.pop(future)
            job_result = future.result()
            batch = SeedBatch(seeds, job_result.results, job_result.software_versions)
            group.batches.append(batch)
            store.write_batch(group.cache_key, batch)
            queue.record_duration(group, seeds, job_result.elapsed_seconds)
            finished_count += len(seeds)
        progress.update(finished_count / run_count, f"{finished_count:,} of {run_count:,} runs")
    return run_count
