import numpy as np

from tabrl.experiments.run_group import RunGroup
from tabrl.experiments.scheduler import SeedQueue
from tabrl.experiments.store import SeedBatch


def create_group(seed_count, finished_ranges=()):
    return RunGroup(
        labels=("problem", "agent"),
        variant=None,
        stage="final",
        run_spec_index=0,
        streams=np.zeros(seed_count),
        records_replay=False,
        cache_key="key",
        unhashed_inputs=frozenset(),
        batches=[SeedBatch(seeds, None, "") for seeds in finished_ranges],
    )


def pop_all_seeds(queue):
    seed_ranges = []
    while queue.seed_count:
        seed_ranges.append(queue.pop_seeds(max_pending_jobs=4)[1])
    return seed_ranges


def test_unmeasured_jobs_have_one_missing_seed_each():
    group = create_group(8, [range(6, 20), range(1, 3), range(2, 4)])
    assert pop_all_seeds(SeedQueue([group])) == [range(1), range(4, 5), range(5, 6)]


def test_measured_jobs_take_half_a_second_and_shrink_near_the_end():
    group = create_group(300)
    queue = SeedQueue([group])
    queue.record_duration(group, range(64), elapsed_seconds=0.5)
    seed_ranges = pop_all_seeds(queue)
    job_sizes = list(map(len, seed_ranges))
    assert job_sizes[:3] == [64, 236 // 4, 177 // 4]
    assert min(job_sizes[:-1]) == 64 // 20
    assert [seed for seeds in seed_ranges for seed in seeds] == list(range(300))
