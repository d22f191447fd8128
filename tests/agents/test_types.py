import numpy as np

from tabrl.agents import Task


def test_greedy_pairs_skip_nan_and_masked_pairs_and_take_the_first_tie():
    first = np.array([0, 3, 6, 8], np.uint32)
    stop = np.array([3, 5, 8], np.uint32)  # Pair 5 is masked.
    scores = np.array([np.nan, 2, 2, 0, 1, 9, np.nan, np.nan])
    assert Task(first, stop, discount=1).compute_greedy_pairs(scores).tolist() == [1, 4, 6]
