"""Search ranges, and their scaling with the rewards."""

import numpy as np
import polars as pl
import pytest

import tabrl
from tabrl.fitting.model_spec import parse_model_spec
from tabrl.fitting.parameter_space import ParameterSpace, get_parameter
from tests.fitting.helpers import simulate_plain, simulate_restless


@pytest.mark.parametrize("scale", [1e-4, 1e5])
def test_nll_is_invariant_to_reward_scale(scale):
    data = simulate_restless("kalman-softmax")
    scaled = data.with_columns(pl.col("reward") * scale)
    assert tabrl.fit(scaled, "kalman-softmax").fits[0].nll == pytest.approx(
        tabrl.fit(data, "kalman-softmax").fits[0].nll, abs=0.02
    )


@pytest.mark.parametrize(("scale", "offset"), [(1, 1000), (1e-3, -5), (250, 40)])
def test_fit_is_equivariant_to_reward_scale_and_offset(scale, offset):
    frame = simulate_plain(reversal_period=30)
    models = ["sticky-delta-softmax", "kalman-softmax(drift=0, decay=1, centre=0)"]
    transformed = frame.with_columns(pl.col("reward") * scale + offset)
    before, after = (tabrl.fit(table, models, method="map").fits for table in (frame, transformed))
    assert [fit.nll for fit in after] == pytest.approx([fit.nll for fit in before], abs=0.01)
    original = before[0].parameters
    expected = {
        "learning_rate": original["learning_rate"],
        "initial_value": original["initial_value"] * scale + offset,
        "inverse_temperature": original["inverse_temperature"] / scale,
        "stickiness": original["stickiness"] * scale,
    }
    assert after[0].parameters == pytest.approx(expected, rel=0.01)


def test_unit_cube_maps_to_the_search_ranges_with_the_stated_slopes():
    spec = parse_model_spec("delta-softmax")
    space = ParameterSpace(spec, spec.create_agent(2, {}).parameters, np.array([1.0, 5.0]))
    assert space.free_names == ["learning_rate", "inverse_temperature"]

    def compute_free_values(coordinate):
        (vector,) = space.to_parameter_vectors(np.full((1, 2), coordinate))
        assert get_parameter(vector, "initial_value") == 3
        return np.array([get_parameter(vector, name) for name in space.free_names])

    assert compute_free_values(0) == pytest.approx([0, 0])
    assert compute_free_values(1) == pytest.approx([1, 50])
    slopes = (compute_free_values(0.5 + 1e-6) - compute_free_values(0.5 - 1e-6)) / 2e-6
    assert space.compute_abs_derivatives(np.full(2, 0.5)) == pytest.approx(slopes)
