import numpy as np
import pytest

from tabrl.agents import best_pair, best_value
from tabrl.agents.action_selection import find_top_two, sample_pair
from tests.agents.helpers import create_rng

VALUES = np.array([9.0, 1.0, 4.0, 2.0, 4.0])


def test_top_two_values_count_ties_twice():
    assert find_top_two(VALUES, range(1, 4)) == (2, 4, 2)
    assert find_top_two(VALUES, range(1, 5)) == (2, 4, 4)
    assert find_top_two(VALUES, range(1, 2)) == (1, 1, -np.inf)


def test_best_pair_draws_from_the_tied_pairs_only():
    rng = create_rng()
    assert {best_pair(VALUES, range(1, 5), rng) for _ in range(50)} == {2, 4}


@pytest.mark.parametrize("pairs", [range(2, 2), range(-1, 2), range(3, 6)])
def test_invalid_range_is_rejected(pairs):
    with pytest.raises(IndexError):
        best_value(VALUES, pairs)
    with pytest.raises(IndexError):
        best_pair(VALUES, pairs, create_rng())


def test_missing_probability_mass_never_selects_a_zero_probability_pair():
    rng = create_rng()
    probabilities = np.array([0.25, 0.25, 0.0])
    assert {sample_pair(probabilities, range(7, 10), rng) for _ in range(50)} == {7, 8}
