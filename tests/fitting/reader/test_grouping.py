"""Groups and runs of rows."""

import numpy as np

from tabrl.fitting.reader.grouping import (
    compute_run_lengths,
    encode_groups,
    find_first_rows,
    is_contiguous,
)


def test_groups_and_runs_of_two_keys():
    outer = np.array([7, 7, 7, 2, 2, 7])
    inner = np.array([1, 1, 0, 0, 0, 1])
    groups = encode_groups(outer, inner)
    assert groups.tolist() == [2, 2, 1, 0, 0, 2]
    assert find_first_rows(groups).tolist() == [0, 0, 2, 3, 3, 0]
    assert compute_run_lengths(outer, inner).tolist() == [2, 1, 2, 1]
    assert not is_contiguous(outer, inner)
    assert is_contiguous(outer[:-1], inner[:-1])
