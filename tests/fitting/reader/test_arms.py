"""The `missed` and `arms` options."""

import numpy as np
import polars as pl
import pytest

from tabrl import InputError
from tests.fitting.helpers import (
    IGNORE_UNUSED_COLUMNS,
    MISSED_ROWS,
    compute_expected_nll,
    fit_nll,
    replace_rows,
    simulate_plain,
)

pytestmark = IGNORE_UNUSED_COLUMNS


@pytest.mark.parametrize("marker", [99, 99.0, "99", "99.0", np.float32(99), [0, 99], (-1, "99")])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String])
def test_missed_matches_any_representation(marker, dtype, tmp_path):
    frame = replace_rows(simulate_plain(), MISSED_ROWS, choice=99, reward=0)
    typed = frame.with_columns(pl.col("choice").cast(dtype))
    typed.write_csv(tmp_path / "c.csv")
    assert fit_nll(typed, missed=marker) == compute_expected_nll(frame)
    assert fit_nll(tmp_path / "c.csv", missed=marker) == compute_expected_nll(frame)


@pytest.mark.parametrize(
    "arms",
    [
        (0, 1, 2),
        (-1, 1),
        (-1, 0, 1),
        (-90, 0, 90),
        (1, 2, 4),
        (10, 20, 30),
        (37, 39),
        ("A", "B", "C"),
    ],
)
def test_arms_are_accepted_in_any_coding(arms):
    frame = simulate_plain(arm_count=len(arms), reversal_period=30)
    frame = frame.with_columns(pl.col("choice").replace_strict(dict(enumerate(arms, start=1))))
    assert fit_nll(frame) == compute_expected_nll(frame, arms=arms)


def test_arms_option_confirms_a_label_that_resembles_a_marker():
    frame = replace_rows(simulate_plain(), MISSED_ROWS, choice=0, reward=0)
    assert fit_nll(frame, arms=3) == compute_expected_nll(frame, arms=(0, 1, 2))
    assert fit_nll(frame, arms=range(4)) == compute_expected_nll(frame, arms=(0, 1, 2, 3))
    named = simulate_plain().with_columns(pl.col("choice").replace_strict({1: "drug", 2: "none"}))
    with pytest.raises(InputError, match="'none' has rewards that vary"):
        fit_nll(named)
    assert fit_nll(named, arms=["drug", "none"]) == compute_expected_nll(simulate_plain())
