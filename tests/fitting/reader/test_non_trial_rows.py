"""Detection of rows that are screens, and not missed trials."""

import polars as pl
import pytest

import tabrl
from tabrl import InputError
from tests.fitting.helpers import (
    FIXED_MODEL,
    IGNORE_UNUSED_COLUMNS,
    MISSED_ROWS,
    TRIAL_COUNT,
    compute_expected_nll,
    fit_nll,
    insert_screens,
    replace_rows,
    simulate_plain,
)

pytestmark = IGNORE_UNUSED_COLUMNS


@pytest.mark.parametrize("before_rows", [range(TRIAL_COUNT), range(0, TRIAL_COUNT, 30), [0]])
@pytest.mark.parametrize("has_trial", [True, False])
def test_screens_need_a_filter(before_rows, has_trial, tmp_path):
    frame = simulate_plain()
    export = insert_screens(frame, before_rows, "<p>+</p>").select(
        pl.all() if has_trial else pl.exclude("trial")
    )
    export.write_csv(tmp_path / "c.csv", null_value="null")
    for source in (tmp_path / "c.csv", export):
        with pytest.raises(InputError, match=r"may not be trials.*where=.*'screen'"):
            fit_nll(source)
        for options in ({"where": {"screen": "task"}}, {"drop_missed": True}):
            fits = tabrl.fit(source, FIXED_MODEL, **options)
            assert (fits.fits[0].nll, len(fits.trials())) == (
                compute_expected_nll(frame),
                TRIAL_COUNT,
            )


def test_screens_that_share_a_trial_number_are_detected():
    export = insert_screens(simulate_plain(), range(TRIAL_COUNT), "fixation", keeps_trial=True)
    with pytest.raises(InputError, match="may not be trials"):
        fit_nll(export.drop("screen"))


def test_missed_trials_with_a_status_column_are_trials():
    frame = simulate_plain().with_columns(status=pl.lit("ok"), rt=500 + pl.col("trial"))
    frame = replace_rows(frame, MISSED_ROWS, choice=None, reward=None, status="slow", rt=None)
    assert len(tabrl.fit(frame, FIXED_MODEL).trials()) == TRIAL_COUNT
    assert len(tabrl.fit(frame.drop("trial"), FIXED_MODEL).trials()) == TRIAL_COUNT
    half_missed = replace_rows(frame, range(0, TRIAL_COUNT, 2), choice=None)
    assert len(tabrl.fit(half_missed, FIXED_MODEL, drop_missed=False).trials()) == TRIAL_COUNT
