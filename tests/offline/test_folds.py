"""The assignment of steps to folds."""

import numpy as np

import tabrl
from tabrl.offline.folds import FOLD_COUNT, assign_folds
from tests.offline.helpers import GRID_STEPS, build_paths


def test_many_episodes_stay_whole_and_fill_the_folds_equally():
    log = tabrl.read_log(GRID_STEPS)
    folds = assign_folds(log, seed=0)
    assert log.is_start[1:][folds[1:] != folds[:-1]].all()
    assert np.bincount(folds[log.is_start]).tolist() == [400 // FOLD_COUNT] * FOLD_COUNT
    assert not np.array_equal(folds, assign_folds(log, seed=1))


def test_one_long_episode_is_split_among_all_folds():
    log = tabrl.read_log(build_paths([list(range(101))]), episodes_end="truncated")
    assert np.bincount(assign_folds(log, seed=0)).tolist() == [100 // FOLD_COUNT] * FOLD_COUNT
