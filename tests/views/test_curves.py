import numpy as np
import polars as pl
import pytest

from tabrl.views.curves import compute_mean_band, compute_quartile_band
from tests.views.helpers import list_y_data

# No seed has a value at the first checkpoint.
CURVES = pl.DataFrame(
    {"seed": [0, 0, 1, 1, 2, 2], "step": [10, 20] * 3, "return": [None, 1, None, 2, None, 6]}
)
T_QUANTILE_2_DEGREES = 4.302653


def test_quartile_band_skips_checkpoints_without_values():
    band = compute_quartile_band(CURVES, "step", "return")
    assert np.array(band).tolist() == [[20], [2], [1], [6]]


def test_mean_band_is_t_interval():
    margin = T_QUANTILE_2_DEGREES * np.sqrt(7 / 3)
    band = compute_mean_band(CURVES, "step", "return")
    assert np.ravel(band) == pytest.approx([20, 3, 3 - margin, 3 + margin])


def test_learning_curve_ends_at_median_policy_value(grid_run):
    final_values = [y_data[-1] for y_data in list_y_data(grid_run.plot())]
    assert np.median(grid_run.policy_values) in final_values


def test_bandit_curve_ends_at_mean_regret(bandit_run):
    assert list_y_data(bandit_run.plot())[0][-1] == pytest.approx(bandit_run.regret)
