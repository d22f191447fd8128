"""Verify stored runs by recomputation, where the cache key cannot cover all of their inputs.

A live env or a user's agent can read files, environment variables and installed packages.
"""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from tabrl.experiments.cache_key import UnhashedInput
from tabrl.experiments.executors import JobExecutor
from tabrl.experiments.run_group import RunGroup
from tabrl.experiments.scheduler import run_missing_seeds
from tabrl.experiments.store import RunStore
from tabrl.runtime.progress import Progress

_RELATIVE_TOLERANCE = 1e-12  # Another processor may round a sum differently.

_logger = logging.getLogger("tabrl")


def delete_stale_runs(
    stored_groups: Sequence[RunGroup], executor: JobExecutor, store: RunStore, progress: Progress
) -> None:
    """Rerun each group's first stored seed, and delete all runs of an env or agent that differs."""
    changed_inputs = _find_changed_inputs(stored_groups, executor, progress)
    if not changed_inputs:
        return
    _logger.warning(
        "A rerun of one seed differs from the stored run, so every run is done again for: %s. "
        "Its code or data has changed, or it has randomness that `seed` does not control.",
        ", ".join(f"{kind} {label!r}" for kind, label in sorted(changed_inputs)),
    )
    for group in stored_groups:
        if group.unhashed_inputs & changed_inputs:
            store.delete_batches(group.cache_key)


def _find_changed_inputs(
    stored_groups: Sequence[RunGroup], executor: JobExecutor, progress: Progress
) -> set[UnhashedInput]:
    reruns = [_create_rerun_group(group) for group in stored_groups]
    run_missing_seeds(reruns, executor, RunStore(directory=None), progress)
    changed_inputs: set[UnhashedInput] = set()
    for group, rerun in zip(stored_groups, reruns, strict=True):
        expected = group.get_first_batch().results.curves[0]
        actual = rerun.get_first_batch().results.curves[0]
        if not np.allclose(actual, expected, rtol=_RELATIVE_TOLERANCE, atol=0, equal_nan=True):
            changed_inputs |= group.unhashed_inputs
    return changed_inputs


def _create_rerun_group(group: RunGroup) -> RunGroup:
    """An unfinished group whose only seed is the first that `group` has stored."""
    first_seed = group.get_first_batch().seeds.start
    streams = group.streams[first_seed : first_seed + 1]
    return dataclasses.replace(group, streams=streams, records_replay=False, batches=[])
