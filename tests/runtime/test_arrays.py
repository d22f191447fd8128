import numpy as np
import pytest

from tabrl.runtime import arrays


def test_offsets_describe_segments_including_empty_ones():
    offsets = arrays.compute_offsets(np.array([2, 0, 3]))
    assert offsets.tolist() == [0, 2, 2, 5]
    assert arrays.expand_offsets(offsets).tolist() == [0, 0, 2, 2, 2]
    assert arrays.compute_max_segment_length(offsets) == 3


@pytest.mark.parametrize(("values", "expected"), [([], 0), ([1, -3], 3), ([-2, -1], 2), ([4], 4)])
def test_max_abs(values, expected):
    assert arrays.compute_max_abs(np.array(values, float)) == expected


def test_inverse_permutation():
    assert arrays.invert_permutation(np.array([2, 0, 1], np.uint32)).tolist() == [1, 2, 0]


def test_approximate_argsort_orders_values_that_differ_in_six_digits():
    values = np.random.default_rng(0).permutation(1000) * 1e-3 - 0.5
    assert np.array_equal(arrays.argsort_approximately(values), np.argsort(values))


@pytest.mark.parametrize("scale", [1, 2**58])
def test_stable_argsort_matches_numpy_whether_or_not_the_keys_can_be_packed(scale):
    keys = np.random.default_rng(0).integers(10, size=200) * scale
    assert np.array_equal(arrays.argsort_stable(keys), np.argsort(keys, kind="stable"))
