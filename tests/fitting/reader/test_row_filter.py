"""The `where` option."""

import polars as pl
import pytest

import tabrl
from tabrl import InputError
from tests.fitting.helpers import (
    IGNORE_UNUSED_COLUMNS,
    compute_expected_nll,
    fit_nll,
    insert_screens,
    simulate_parts,
    simulate_plain,
)

pytestmark = IGNORE_UNUSED_COLUMNS


def test_column_in_where_keeps_its_role_and_is_still_checked():
    frame = simulate_parts("subject", "abc")
    where = {"subject": ["a", "c"], "trial": range(1, 51)}
    selected = frame.filter(pl.col("subject") != "b", pl.col("trial") <= 50)
    assert fit_nll(frame.reverse(), where=where) == compute_expected_nll(selected, ["subject"])
    with pytest.raises(InputError, match="each value of 'mouse'"):
        fit_nll(frame.rename({"subject": "mouse"}), where={"mouse": ["a", "c"]})


def test_where_reports_a_value_that_selects_nothing():
    with pytest.raises(InputError, match=r"selects no row with 'tsak'.*\['task'\]"):
        fit_nll(insert_screens(simulate_plain(), [], "task"), where={"screen": "tsak"})


def test_filtered_export_equals_the_cleaned_file(shared):
    directory = shared / "data/regressions"
    where = {"stimulus": '<img src="a.png">'}
    filtered = tabrl.fit(directory / "screens.csv", "kalman-softmax", where=where)
    cleaned = tabrl.fit(directory / "screens_removed.csv", "kalman-softmax")
    assert filtered.to_frame().equals(cleaned.to_frame())
