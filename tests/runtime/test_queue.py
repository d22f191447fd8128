from collections import deque

import numpy as np
import pytest

from tabrl.runtime.queue import UniqueQueue


@pytest.mark.parametrize("item_count", [1, 4, 7])
def test_random_operations_match_a_deque_without_duplicates(item_count):
    rng = np.random.default_rng(0)
    queue = UniqueQueue(item_count)
    expected = deque()
    for item in rng.integers(item_count, size=500).tolist():
        queue.push(item)
        if item not in expected:
            expected.append(item)
        while expected and rng.random() < 0.2:
            assert queue.pop() == expected.popleft()
        assert queue.is_empty() == (not expected)
