"""Multi-start minimization over the unit cube."""

import numpy as np
import pytest

from tabrl.fitting.optimization import minimize_objective, sample_latin_hypercube


def test_latin_hypercube_has_one_point_in_each_interval_of_each_axis():
    points = sample_latin_hypercube(10, 3, seed=0)
    for coordinates in points.T:
        assert np.sort(coordinates) == pytest.approx(np.linspace(0.05, 0.95, 10))
    assert not np.array_equal(points[:, 0], points[:, 1])


@pytest.mark.parametrize("is_smooth", [True, False])
def test_global_minimum_is_found_on_a_bound_despite_a_local_one(is_smooth):
    def compute_objective(points):
        local_basin = ((points - [0.2, 0.2]) ** 2).sum(axis=1) + 0.02
        global_basin = ((points - [0.7, 1.1]) ** 2).sum(axis=1)
        return np.minimum(local_basin, global_basin)

    point = minimize_objective(compute_objective, 2, start_count=5, seed=0, is_smooth=is_smooth)
    assert point == pytest.approx([0.7, 1], abs=1e-4)
