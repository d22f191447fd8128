"""Infer which columns of a table of payoffs are arms."""

import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tabrl import InputError, Notice
from tests.formats.payoff_samples import CLICKS, RNG, ROW_COUNT, ROW_INDICES, read_arm_names

DATES = [datetime.date(2024, 1, 19) + datetime.timedelta(int(row)) for row in ROW_INDICES]


@pytest.mark.parametrize(
    "column",
    [
        CLICKS["R"][::-1],
        CLICKS["R"] == 1,
        np.full(ROW_COUNT, 0.5),
        np.full(ROW_COUNT, 3),
        np.zeros(ROW_COUNT),
        (ROW_INDICES >= 30).astype(int),
        ROW_INDICES % 2,
        100 * CLICKS["R"],
        RNG.poisson(0.3, ROW_COUNT),
        RNG.normal(size=ROW_COUNT).cumsum(),
    ],
)
@pytest.mark.parametrize("name", ["day", "notes"])
def test_payoffs_are_an_arm_under_any_name(name, column):
    with warnings.catch_warnings(action="error"):
        assert read_arm_names(CLICKS | {name: column}) == ["R", "S", "T", name]


@pytest.mark.parametrize(
    "column",
    [
        ROW_INDICES,
        ROW_INDICES + 1.0,
        ROW_INDICES + 1960,
        RNG.permutation(ROW_INDICES),
        DATES,
        [f"{date:%d.%m.%Y}" for date in DATES],
        [int(f"{date:%Y%m%d}") for date in DATES],
        [f"{date:%b}" for date in DATES],
        ["rain, then sun", "3", "cold", *[None] * (ROW_COUNT - 3)],
        [None] * ROW_COUNT,
    ],
)
def test_counters_dates_and_text_are_reported_and_are_not_arms(column, tmp_path):
    frame = pl.DataFrame({"month": column} | CLICKS)
    frame.write_csv(tmp_path / "p.csv")
    for source in (frame, tmp_path / "p.csv", pd.DataFrame(frame.to_dict(as_series=False))):
        with pytest.warns(Notice, match="not used: 'month'"):
            assert read_arm_names(source) == ["R", "S", "T"]


@pytest.mark.parametrize(
    "column",
    [
        ROW_INDICES % 12 + 1,
        ROW_INDICES % 3,
        ROW_INDICES // 7 + 1,
        ROW_INDICES // 30 + 1,
        [date.day for date in DATES],
        np.full(ROW_COUNT, 2024),
        RNG.integers(10_000, 99_999, ROW_COUNT),
        1.7e9 + RNG.random(ROW_COUNT).cumsum(),
        -5 * ROW_INDICES,
        np.random.default_rng(1).permutation(ROW_INDICES % 12 + 1),
        np.random.default_rng(1).integers(24, size=ROW_COUNT),
        sum(CLICKS.values()),
    ],
)
def test_ambiguous_column_needs_the_arms_option(column):
    table = CLICKS | {"x": column}
    with pytest.raises(InputError, match=r"'x' .* arms=\.\.\. \(--arms\)"):
        read_arm_names(table)
    with pytest.warns(Notice, match="not used: 'x'"):
        assert read_arm_names(table, arms=["T", "R", 1]) == ["T", "R", "S"]
    assert read_arm_names(table, arms=list(table)) == list(table)


@pytest.mark.parametrize("column", [(37 * ROW_INDICES) % 101, ROW_INDICES // 2, 0.5 * ROW_INDICES])
@pytest.mark.parametrize("name", ["trial", "Day", "id"])
def test_named_counter_is_not_an_arm_in_any_order(name, column):
    with pytest.warns(Notice, match=f"not used: '{name}'"):
        assert read_arm_names(CLICKS | {name: column}) == ["R", "S", "T"]


def test_short_increasing_column_needs_the_arms_option():
    with pytest.raises(InputError, match=r"'A' changes with the row order.*--arms"):
        read_arm_names({"A": [1, 2, 3], "B": [0, 5, 1], "C": [2, 0, 2]})
