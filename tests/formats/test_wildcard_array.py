"""A wildcard array equals a dense array with the same assignments."""

import random

import numpy as np
import pytest

from tabrl.formats.wildcard_array import WILDCARD, WildcardArray


@pytest.mark.parametrize("seed", range(10))
def test_assignments_match_a_dense_array(seed):
    generator = random.Random(seed)
    shape = 2, 3, 4
    array = WildcardArray(shape)
    expected = np.zeros(shape)
    for _ in range(12):
        indices = [generator.choice([WILDCARD, *range(size)]) for size in shape]
        indices = indices[: generator.randint(1, 3)]
        value = generator.choice([0.0, 1.0, 2.0])
        array.assign(indices, value)
        expected[tuple(slice(None) if index is WILDCARD else index for index in indices)] = value

        nonzero_indices, values = array.list_nonzero_entries()
        np.testing.assert_array_equal(nonzero_indices, np.nonzero(expected))
        np.testing.assert_array_equal(values, expected[expected != 0])
        assert array.compute_nonzero_bound() >= len(values)
