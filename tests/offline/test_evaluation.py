"""Model-based values and their margins."""

import math

import polars as pl
import pytest

import tabrl
from tests.offline.helpers import build_loop_log


def test_interval_allows_that_an_unlogged_action_never_terminates():
    result = tabrl.estimate(build_loop_log(-1), discount=1, policy={"s": "unknown"})
    assert result.interval == (-math.inf, 0)


def test_unlogged_action_widens_the_interval():
    log = pl.DataFrame({"action": ["a"] * 2000, "reward": [0.0, 1.0] * 1000})
    result = tabrl.estimate(log, policy={"all": {"a": 0.5, "never tried": 0.5}})
    assert result.interval == pytest.approx((0.25, 0.75), abs=0.03)


def test_behaviour_interval_allows_for_the_sampling_of_actions():
    log = pl.DataFrame({"action": [0, 1] * 5000, "reward": [100.0, 102.0] * 5000})
    low, high = tabrl.estimate(log).behaviour.interval
    assert low < 101 - 1.96 / 100 < 101 + 1.96 / 100 < high < low + 0.06
